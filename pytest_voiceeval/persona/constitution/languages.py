"""Whether a text, or a line of it, is in a language that the screen has no words for."""

from __future__ import annotations

import re
from functools import cache

from pytest_voiceeval.persona.constitution.classifier import is_known_word
from pytest_voiceeval.persona.constitution.lexicon import fold, lexicon_of, settings_of
from pytest_voiceeval.persona.constitution.sentence import SPACED_LANGUAGES

_WORD = re.compile(r"[^\W\d_]+")
_CODE = re.compile(r"`[^`\n]*`|(?<!\S)\S*?\w[/_=.@\\][\w/]\S*")
# These two take milliseconds to compile, so that is left until a text needs them.
_IDEOGRAPH = "[\u3400-\u9fff]"
_OTHER_LETTER = "[\u0370-\u1dff\u3040-\u30ff\uac00-\ud7af]"
"""Greek to the scripts of South-East Asia, then kana and Hangul."""
_SPANISH_GRAMMAR = frozenset({"el", "los", "las", "y", "que", "de", "la", "con", "por", "para"})
_SAMPLED_CHARS = 4000
_LEAST_ENGLISH_SHARE = 0.15
# A greeting or an example in another language is shorter than these.
_LINE_WORDS, _LINE_OTHER_LETTERS = 12, 30
_PROSE_WORDS = 8


def has_another_language(text: str) -> bool:
    long_lines = filter(_is_long, text.split("\n"))
    return _is_foreign(text, 3, 1) or any(
        _is_foreign(line, _LINE_WORDS, _LINE_OTHER_LETTERS) for line in long_lines
    )


def _is_long(line: str) -> bool:
    if line.count(" ") >= _LINE_WORDS - 1:
        return True
    return _count(_OTHER_LETTER, line) >= _LINE_OTHER_LETTERS


def _count(letter: str, text: str) -> int:
    return 0 if text.isascii() else len(re.findall(letter, text))


def _is_foreign(text: str, least_words: int, least_other_letters: int) -> bool:
    text = text[:_SAMPLED_CHARS]
    words = _WORD.findall(text.lower())
    if sum(map(_english_grammar().__contains__, words)) >= _LEAST_ENGLISH_SHARE * len(words):
        return False
    text = _CODE.sub(" ", text)
    words = _WORD.findall(text)
    if _count(_OTHER_LETTER, text) >= max(len(words), least_other_letters):
        return True
    if len(words) < least_words or _count(_IDEOGRAPH, text) > len(words):
        return False
    # Names and headings show no language.
    prose = [fold(word) for word in words if word.islower() or text.isupper()]
    known_count = sum(map(is_known_word, prose))
    # Terse English has no grammar to show. The classifier knows Spanish words too.
    is_list = 3 * text.count(",") > len(words)
    least_share = 0.5 if is_list else 0.8
    if known_count >= least_share * len(prose) and len(_SPANISH_GRAMMAR.intersection(prose)) < 2:
        return False

    from pytest_voiceeval.language.detection import detect_language, is_common_word

    language = detect_language(text)
    if language is not None and language not in SPACED_LANGUAGES:
        return True
    # The detector takes a language that it does not know for the nearest, or for none.
    if len(prose) < _PROSE_WORDS or known_count > 0.5 * len(prose):
        return False
    return all(
        sum(is_common_word(word, code) or lexicon_of(code).knows(word) for word in prose)
        < 0.3 * len(prose)
        for code in SPACED_LANGUAGES
    )


@cache
def _english_grammar() -> frozenset[str]:
    """Without the words that other languages are full of."""
    return frozenset(settings_of("en")["common"]) - {"a", "no", "i", "do", "on", "an", "he", "my"}
