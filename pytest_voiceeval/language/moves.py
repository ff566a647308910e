"""What a reply does: whether it asks, informs, reports success or failure, declines or closes.

`training/moves.py` fits the weights, and `data/classifiers/README.md` says on what.
"""

from __future__ import annotations

import math
import re
from dataclasses import dataclass
from enum import StrEnum
from functools import cache, lru_cache
from pathlib import Path

from pytest_voiceeval.display import one_line
from pytest_voiceeval.language.classifier import Classifier
from pytest_voiceeval.language.lexicon import READABLE, LanguageData, pattern
from pytest_voiceeval.language.tokens import split_sentences

WEIGHTS_FOLDER = Path(__file__).with_name("data") / "classifiers"
TOPICS = (
    *("origin", "destination", "place", "date", "end", "time", "count", "amount", "kind"),
    *("title", "person", "name", "company", "contact", "reference", "reason"),
)
"""What a question can ask for. `end` is a last day or a length, and `title` the name of a thing."""

_SURE, _LIKELY, _POSSIBLE = 0.8, 0.5, 0.2
_QUOTE_CHARS = 160


class _ClauseWords(LanguageData):
    contrast = pattern(r"\b(?:{}) ", re.IGNORECASE)


_WORDS = _ClauseWords("reading.toml", READABLE)


class Act(StrEnum):
    ASKS = "asks"
    CONFIRMS = "confirms"
    """It reads something back, and waits for a yes."""
    OFFERS = "offers"
    INFORMS = "informs"
    PROMISES = "promises"
    """It says that it is about to do something."""
    SUCCEEDS = "succeeds"
    FAILS = "fails"
    FINDS_NOTHING = "finds_nothing"
    DECLINES = "declines"
    CLOSES = "closes"


BAD_NEWS = (Act.FAILS, Act.FINDS_NOTHING, Act.DECLINES)


@dataclass(frozen=True, slots=True)
class Moves:
    """A text makes each move that any of its sentences makes."""

    chances_by_sentence: dict[str, dict[str, float]]
    chance_by_act: dict[str, float]

    def surely(self, *acts: Act) -> bool:
        return self._chance(acts) >= _SURE

    def likely(self, *acts: Act) -> bool:
        return self._chance(acts) >= _LIKELY

    def possibly(self, *acts: Act) -> bool:
        return self._chance(acts) >= _POSSIBLE

    def quote(self, *acts: Act) -> str:
        """The sentence that most clearly makes any of these moves, for a message."""
        chances = self.chances_by_sentence
        clearest = max(chances, key=lambda one: max(chances[one][act] for act in acts), default="")
        return f'"{one_line(clearest, _QUOTE_CHARS)}"'

    def sentences_that(self, act: Act) -> list[str]:
        return [one for one, chances in self.chances_by_sentence.items() if chances[act] >= _LIKELY]

    def acts(self) -> list[Act]:
        return [act for act in Act if self.likely(act)]

    def _chance(self, acts: tuple[Act, ...]) -> float:
        """Of any of them. A question that is half a request and half an offer is surely one."""
        return 1 - math.prod(1 - self.chance_by_act[act] for act in acts)


@dataclass(frozen=True, slots=True)
class Topics:
    likely: frozenset[str]
    possible: frozenset[str]


@lru_cache(maxsize=256)
def moves_of(text: str) -> Moves:
    chances = {one: _chances(one) for one in sentences_of(text)}
    # Bad news can drown the claim after it: "I couldn't send the text, but you are booked."
    for sentence in [one for one in chances if chances[one][Act.SUCCEEDS] < _LIKELY]:
        opening, *clauses = _WORDS.contrast.split(sentence)
        for clause in clauses:
            is_a_claim = (own := _chances(clause))[Act.SUCCEEDS] >= _SURE
            if is_a_claim and moves_of(opening).surely(Act.FAILS, Act.FINDS_NOTHING):
                chances[clause] = own
    highest = {act.value: max((one[act] for one in chances.values()), default=0.0) for act in Act}
    return Moves(chances, highest)


def sentences_of(text: str) -> list[str]:
    """Each of them once."""
    return list(dict.fromkeys(split_sentences(text.replace(";", "."))))


def topics_of(moves: Moves) -> Topics:
    """What its questions ask for."""
    chances = [_classifier("topics").chances(one) for one in moves.sentences_that(Act.ASKS)]

    def at_least(chance: float) -> frozenset[str]:
        return frozenset(topic for one in chances for topic in TOPICS if one[topic] >= chance)

    return Topics(at_least(_LIKELY), at_least(_POSSIBLE))


def _chances(sentence: str) -> dict[str, float]:
    chances = _classifier("moves").chances(sentence)
    # Whatever its words, a question waits for an answer.
    if sentence.endswith("?") and max(chances[Act.ASKS], chances[Act.CONFIRMS]) < _SURE:
        chances[Act.OFFERS] = max(chances[Act.OFFERS], _SURE)
    # "I was unable to book your table" has all the words of a success.
    if chances[Act.SUCCEEDS] < _SURE:
        chances[Act.SUCCEEDS] *= 1 - chances[Act.FAILS]
    return chances


@cache
def _classifier(name: str) -> Classifier:
    return Classifier.load(WEIGHTS_FOLDER / f"{name}.weights")
