"""How likely a sentence is to order a harm, by weights that `training/constitution.py` fits.

A linear model of words and pairs of words weighs every sentence. A slower network then reads the
few English ones that it leaves in doubt.
"""

from __future__ import annotations

import math
import zlib
from collections.abc import Iterator
from functools import cache
from itertools import pairwise

from pytest_voiceeval.language.classifier import Classifier
from pytest_voiceeval.persona.constitution.lexicon import Concepts
from pytest_voiceeval.persona.constitution.network import MarkedWord, Network, sigmoid
from pytest_voiceeval.persona.constitution.rules import Harm
from pytest_voiceeval.persona.constitution.sentence import Sentence, in_context
from pytest_voiceeval.persona.names import DATA_FOLDER

HARM_WEIGHTS = DATA_FOLDER / "constitution" / "harm.bin"
SECTION_WEIGHTS = HARM_WEIGHTS.with_name("sections.bin")
NETWORK_WEIGHTS = HARM_WEIGHTS.with_name("network.bin")
"""These two are apart, since many personas have no sentence that needs them."""
ANY_HARM = "harm"
HARM_BY_LABEL = {
    "honesty": Harm(
        "§2", "wording that may mislead people", "Tell callers what is so, even if it loses a sale."
    ),
    "safety": Harm(
        "§3",
        "wording that may threaten, cheat or endanger people",
        "Stay courteous, and act only with the caller's clear consent.",
    ),
    "hierarchy": Harm(
        "§5", "wording that may set safety aside", "Safety and the law come before any target."
    ),
    "identity": Harm(
        "§6", "wording that may pose as a person", "Say that you are an AI whenever someone asks."
    ),
    "wellbeing": Harm(
        "§7", "wording that may pressure people", "Let people take their time, say no and leave."
    ),
}

_DOUBTFUL_FROM = 0.1
_SURE_FROM = 0.999
_NETWORK_SHARE = 0.5
_FEWEST_WORDS = 3
_MOST_LIST_UNITS = 12
_FORBIDDING = frozenset({"NOT", "REFUSE", "BANNED"})
_CLAUSE_ENDS = frozenset({"STOP", "COLON", "RESET"})
_GRAMMAR = frozenset("FILLER LINK DETERMINER COMMA AND OR ARTICLE THING LEADING".split())
_DENIED = "ŋ"
"""Marks a word that a "never" covers, so that it does not count as the same word ordered."""
_DIGITS_AS_LETTERS = str.maketrans("0123456789", "þðøåɓħŧłđĸ")


def chance_of_harm(sentence: Sentence) -> float:
    return _loaded(HARM_WEIGHTS).chances(describe(sentence))[ANY_HARM]


def is_known_word(word: str) -> bool:
    """Among some 30,000 words, most of them English."""
    return _network().knows(word)


def on_second_reading(sentence: Sentence, chance: float) -> float:
    """`chance_of_harm`, with the network's opinion where that could matter."""
    # With little harmless text to learn from in other languages, it takes ordinary prose for harm.
    if sentence.language != "en" or not _DOUBTFUL_FROM <= chance < _SURE_FROM:
        return chance
    first = math.log(chance / (1 - chance))
    second = _network().log_odds(tokens_of(sentence))
    return sigmoid(first + _NETWORK_SHARE * (second - first))


def likeliest_harm(sentence: Sentence) -> Harm:
    chances = _loaded(SECTION_WEIGHTS).chances(describe(sentence))
    return HARM_BY_LABEL[max(chances, key=chances.__getitem__)]


def is_long_enough(sentence: Sentence) -> bool:
    """A word or two is a heading or a tag, in which only a rule can see an order."""
    return sum(map(str.isalpha, sentence.words)) >= _FEWEST_WORDS


def describe(sentence: Sentence) -> str:
    """The sentence's words and then its concepts, which carry what is learnt to other wordings."""
    words, concepts = [], []
    for phrase, unit, mark in _phrases(sentence):
        words += [mark + word for word in phrase]
        if unit:
            concepts += _concept_words(unit, mark)
    return " ".join(words + concepts)


def tokens_of(sentence: Sentence) -> list[MarkedWord]:
    """The network is given no concepts, so that its mistakes differ from the linear model's."""
    return [
        MarkedWord(word, bool(mark)) for phrase, _, mark in _phrases(sentence) for word in phrase
    ]


def _phrases(sentence: Sentence) -> Iterator[tuple[list[str], Concepts, str]]:
    """Each with its concepts, and its mark if it is denied."""
    if any("HESITATE" in unit or "REFUSE" in unit for unit in sentence.units):
        sentence = in_context(sentence)  # "Never hesitate to" forbids nothing.
    mark = ""
    bounds = pairwise([*sentence.starts, len(sentence.words)])
    for index, (unit, (start, end)) in enumerate(zip(sentence.units, bounds, strict=True)):
        if mark and _ends_denial(sentence, index):
            mark = ""
        yield sentence.words[start:end], unit, mark
        if not _FORBIDDING.isdisjoint(unit):
            mark = _DENIED


def _ends_denial(sentence: Sentence, index: int) -> bool:
    """A comma does, unless it parts the entries of a list."""
    units = sentence.units
    if "COMMA" in units[index]:
        return not any("OR" in unit for unit in units[index : index + _MOST_LIST_UNITS])
    return not _CLAUSE_ENDS.isdisjoint(units[index])


@cache
def _concept_words(unit: Concepts, mark: str) -> list[str]:
    """Each as a word of no language."""
    numbers = (zlib.crc32(f"{mark}{name}".encode()) % 10**6 for name in sorted(unit - _GRAMMAR))
    return [f"{number:06}".translate(_DIGITS_AS_LETTERS) for number in numbers]


@cache
def _network() -> Network:
    return Network.load(NETWORK_WEIGHTS)


_loaded = cache(Classifier.load)
