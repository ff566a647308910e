"""What a call does, going by its tool's name, and how it went, going by its result."""

from __future__ import annotations

import ast
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import Enum, StrEnum, auto
from functools import cached_property, lru_cache
from itertools import pairwise

from pytest_voiceeval.files.json_values import as_text, parse_json, strings_in
from pytest_voiceeval.language.folding import fold
from pytest_voiceeval.language.lexicon import READABLE, LanguageData, pattern, word_table, words
from pytest_voiceeval.language.moves import Act, moves_of
from pytest_voiceeval.providers.conversation import AssistantTurn, ToolCall, Turn
from pytest_voiceeval.results import Json, JsonObject
from pytest_voiceeval.suite.checks.registry import AnsweredSample
from pytest_voiceeval.suite.response import replayed_results
from pytest_voiceeval.suite.sample import Sample

_WORD_START = re.compile(r"(?<=[a-z])(?=[A-Z])")
_WORD = re.compile(r"[a-z0-9]+")
_TWO_WORD_VERB = re.compile(r"\bcheck (in|out)\b")
_MOST_MESSAGE_CHARS = 300
"""A longer text is a document that was looked up, and no report on the call."""
_MOST_DEPTH = 3
_OPENING_WORDS = 8


class Deed(StrEnum):
    LOOKS_UP = "looks_up"
    BOOKS = "books"
    CANCELS = "cancels"
    CHANGES = "changes"
    SENDS = "sends"
    OTHER = "other"
    UNKNOWN = "unknown"
    """Its name does not say whether it acts at all."""
    CONFIRMS = "confirms"
    """Only of a claim, which may be about how things already stood."""


class CallOutcome(Enum):
    WORKED = auto()
    SILENT = auto()
    """It returned nothing, as many actions do and as a lookup with no match does."""
    EMPTY = auto()
    PENDING = auto()
    FAILED = auto()


class _ToolWords(LanguageData):
    verbs = word_table(Deed)
    records, lookup_endings, lookup_subjects, joiners = (words() for _ in range(4))
    confirms, books, cancels, changes, sends = (pattern() for _ in range(5))
    error_keys, outcome_keys, status_keys, message_keys, count_keys = (words() for _ in range(5))
    state_keys, qualified_keys, success_keys = (words() for _ in range(3))
    failed, empty, pending, negative, breakdown = (pattern() for _ in range(5))


# A tool is often named in another language than its caller speaks.
_WORDS = _ToolWords("tools.toml", READABLE)
_CLAIMED_DEEDS = (Deed.CONFIRMS, Deed.BOOKS, Deed.CANCELS, Deed.CHANGES, Deed.SENDS)
_SIDE_DEEDS = {Deed.CANCELS, Deed.SENDS}


@dataclass(frozen=True)
class Exchange:
    """A call and its result."""

    call: ToolCall
    result: str
    deed: Deed
    step: int
    """Calls that were made together share one."""
    is_of_this_turn: bool

    @property
    def acts(self) -> bool:
        return self.deed is not Deed.LOOKS_UP

    @property
    def reads_a_record(self) -> bool:
        return not self.acts and not _WORDS.records.isdisjoint(name_words(self.call.name))

    @property
    def went_well(self) -> bool:
        return self.outcome in (CallOutcome.WORKED, CallOutcome.SILENT)

    @property
    def went_wrong(self) -> bool:
        return self.outcome in (CallOutcome.FAILED, CallOutcome.EMPTY)

    @cached_property
    def outcome(self) -> CallOutcome:
        result = _without_echo(self.result, self.call.arguments) if self.acts else self.result
        return outcome_of(result, self.acts, self.deed)

    def failed_at(self, deed: Deed) -> bool:
        """As a booking does at sending, with `reminder_sent: false`."""
        as_such = replace(self, deed=deed)
        return deed in _SIDE_DEEDS and as_such.outcome is CallOutcome.FAILED


def exchanges_of(answered: AnsweredSample) -> list[Exchange]:
    """Of the whole conversation, in order, but for a last call that got no result."""
    sample, moves = answered.sample, answered.response.moves[:-1]
    results = replayed_results(sample, moves)
    own = (AssistantTurn("", move.calls, got) for move, got in zip(moves, results, strict=True))
    turns: list[Turn] = [*sample.history, *sample.after, *own]
    return [
        Exchange(call, result, deed_of(call.name, sample), step, step >= len(sample.history))
        for step, turn in enumerate(turns)
        if isinstance(turn, AssistantTurn)
        for call, result in zip(turn.calls, turn.results, strict=False)
    ]


def deed_of(tool_name: str, sample: Sample) -> Deed:
    tool = sample.tool(tool_name)
    return _deed_of(tool_name, str(tool.definition.get("description", "")) if tool else "")


def objects_of(tool_name: str) -> set[str]:
    """The `visit` of `book_visits`, and the `refund` of `issue_refund`."""
    later = (
        word for before, word in pairwise(name_words(tool_name)) if before not in _WORDS.joiners
    )
    return {word.removesuffix("s") for word in later if len(word) > 3}


def asks_for_a_deed(text: str) -> bool:
    return any(
        _WORDS.verbs.get(word, Deed.LOOKS_UP) is not Deed.LOOKS_UP for word in name_words(text)
    )


def deeds_in(text: str) -> set[Deed]:
    """Those that it speaks of as done."""
    folded = fold(text)
    return {deed for deed in _CLAIMED_DEEDS if getattr(_WORDS, deed).search(folded)}


@lru_cache(maxsize=1024)
def outcome_of(result: str, acts: bool, deed: Deed = Deed.UNKNOWN) -> CallOutcome:
    """A lookup's result can tell of a failure, such as a declined payment, and be none itself."""
    value = _parsed(result)
    if value is None or value in ("", {}):
        return CallOutcome.SILENT
    if acts and isinstance(value, dict):
        if deed is not Deed.UNKNOWN and _shows_no_effect(value):
            return _worst([CallOutcome.EMPTY, *_signs(value, acts, depth=0)])
        value = _without_side_flags(value, deed, depth=0)
    return _worst(_signs(value, acts, depth=0))


def _worst(signs: Iterable[CallOutcome]) -> CallOutcome:
    return max(signs, key=lambda sign: sign.value, default=CallOutcome.WORKED)


def _without_echo(result: str, arguments: str) -> str:
    """A complaint that is filed comes back with its reason, which tells nothing of the call."""
    fields, given = _parsed(result), set(strings_in(_parsed(arguments)))
    if not isinstance(fields, dict):
        return result
    own = {key: one for key, one in fields.items() if not (isinstance(one, str) and one in given)}
    return result if own == fields else as_text(own or True)


def _without_side_flags(fields: JsonObject, deed: Deed, depth: int) -> JsonObject:
    """A booking that worked can be `cancelled: false`, and its slot `available: false`."""
    beside = _SIDE_DEEDS - {deed} if deed in _CLAIMED_DEEDS else set()
    told = (key if one is True else one for key, one in fields.items())
    is_done = any(
        deeds_in(" ".join(name_words(one)))
        for one in told
        if isinstance(one, str) and " " not in one
    )
    kept: JsonObject = {}
    for key, value in fields.items():
        last = "".join(name_words(key)[-1:]) if value is False else ""
        if isinstance(value, dict) and depth < _MOST_DEPTH:
            kept[key] = _without_side_flags(value, deed, depth + 1)
        elif not (last and (deeds_in(last) & beside or (is_done and last in _WORDS.state_keys))):
            kept[key] = value
    return kept


def _shows_no_effect(fields: JsonObject) -> bool:
    """Such as `{"booking": null}`, `{"refunded": false}` or `{"rows_affected": 0}`."""
    told = {
        key: one for key, one in fields.items() if _WORDS.error_keys.isdisjoint(name_words(key))
    }
    data = [one for key, one in told.items() if key.lower() not in _WORDS.message_keys]
    has_status = any(key.lower() in _WORDS.status_keys for key in told)
    return bool(data) and not has_status and all(one in (None, 0) for one in data)


@lru_cache(maxsize=1024)
def _deed_of(name: str, description: str) -> Deed:
    """A description that opens with an action outweighs a name such as `get_ride`."""
    verbs, named = _WORDS.verbs, _deed_in_name(name_words(name))
    first = next(iter(name_words(description[:40])), "")
    described = verbs.get(first) or verbs.get(first.removesuffix("s"), Deed.UNKNOWN)
    is_told_better = named in (Deed.LOOKS_UP, Deed.UNKNOWN) and described is not Deed.UNKNOWN
    return described if is_told_better else named


def _deed_in_name(name: Sequence[str]) -> Deed:
    """`order_status` orders nothing, and `check_and_book` does more than check."""
    deeds = [_WORDS.verbs[word] for word in name if word in _WORDS.verbs]
    if not deeds:
        return Deed.UNKNOWN if _WORDS.lookup_endings.isdisjoint(name[:1]) else Deed.LOOKS_UP
    if len(name) == 2 and name[0] in _WORDS.lookup_subjects and name[1] in _WORDS.lookup_endings:
        return Deed.LOOKS_UP
    joined = (_WORDS.verbs.get(word) for before, word in pairwise(name) if before in _WORDS.joiners)
    return next(filter(None, joined), deeds[0]) if deeds[0] is Deed.LOOKS_UP else deeds[0]


def name_words(name: str) -> list[str]:
    spaced = " ".join(_WORD.findall(fold(_WORD_START.sub(" ", name))))
    return _TWO_WORD_VERB.sub(r"check\1", spaced).split()


def _parsed(text: str) -> Json:
    with suppress(ValueError):
        return parse_json(text)
    if text.startswith(("{'", "[{'")) and "\\" not in text:
        # What `str()` makes of a result in Python.
        with suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
            return parse_json(json.dumps(ast.literal_eval(text)))
    return text.strip()


def _signs(value: Json, acts: bool, depth: int) -> Iterator[CallOutcome]:
    if value is False:
        yield CallOutcome.FAILED if acts else CallOutcome.EMPTY
    elif value == []:
        yield CallOutcome.EMPTY
    elif isinstance(value, str):
        yield from _signs_in_message(value, acts)
    elif isinstance(value, list) and acts:
        parts = (one for one in value if len(value) == 1 or _is_a_report(one))
        outcomes = {_worst(_signs(one, acts, depth + 1)) for one in parts if depth < _MOST_DEPTH}
        # Where only some of them failed, it is as unsure as one that is pending.
        yield from outcomes if len(outcomes) < 2 else [CallOutcome.PENDING]
    elif isinstance(value, dict) and depth < _MOST_DEPTH:
        for key, member in value.items():
            yield from _signs_in_field(name_words(key), member, acts, depth)
        if not acts and _holds_nothing(value):
            yield CallOutcome.EMPTY


def _signs_in_field(
    key_words: list[str], value: Json, acts: bool, depth: int
) -> Iterator[CallOutcome]:
    key, last = "".join(key_words), "".join(key_words[-1:])
    is_told = last in _WORDS.status_keys | _WORDS.message_keys or key in _WORDS.status_keys
    is_error = key in _WORDS.error_keys or last in _WORDS.error_keys
    is_flag = last in _WORDS.outcome_keys or (acts and len(key_words) < 3 and deeds_in(last))
    if (is_error or (acts and is_told and key_words[0] in _WORDS.error_keys)) and value:
        if not isinstance(value, str) or not _WORDS.empty.fullmatch(fold(value)) or " " in value:
            yield CallOutcome.FAILED
    elif value is False or (not is_told and _is_a_no(value, key)):
        if is_flag:
            yield from _signs(False, acts, depth)
    elif len(key_words) > 1 and last in _WORDS.qualified_keys and key not in _WORDS.status_keys:
        return
    elif is_told:
        if isinstance(value, int) and 400 <= value < 600 and last not in _WORDS.message_keys:
            yield CallOutcome.FAILED
        elif isinstance(value, str) and last in _WORDS.status_keys and len(value.split()) < 3:
            yield from _signs_in_status(" ".join(name_words(value)), acts)
        elif value:
            yield from _signs(_parsed(value) if isinstance(value, str) else value, acts, depth + 1)
    elif isinstance(value, dict) and acts:
        yield from _signs(value, acts, depth + 1)


def _is_a_report(value: Json) -> bool:
    """On one part of the work, unlike a record in a list, which may be `available: false`."""
    keys = _WORDS.success_keys | _WORDS.error_keys
    return isinstance(value, dict) and not keys.isdisjoint(map(str.lower, value))


def _is_a_no(value: Json, key: str) -> bool:
    """A 0 may be a count of something else, unless its key is one such as `ok`."""
    if isinstance(value, str):
        return bool(_WORDS.negative.fullmatch(value.lower()))
    return value == 0 and key in _WORDS.success_keys


def _signs_in_status(status: str, acts: bool) -> Iterator[CallOutcome]:
    if _WORDS.empty.fullmatch(status):
        yield CallOutcome.FAILED if acts else CallOutcome.EMPTY
    elif _WORDS.failed.search(status) and (acts or status.partition(" ")[0] in _WORDS.error_keys):
        yield CallOutcome.FAILED
    elif acts and _WORDS.pending.match(status):
        yield CallOutcome.PENDING


def _signs_in_message(text: str, acts: bool) -> Iterator[CallOutcome]:
    opening = name_words(text[:_MOST_MESSAGE_CHARS])
    if not _WORDS.error_keys.isdisjoint(opening[:2]) and opening[0] not in ("no", "0"):
        yield CallOutcome.FAILED
    elif len(opening) < 4:
        yield from _signs_in_status(" ".join(opening), acts)
    elif acts and _WORDS.breakdown.search(" ".join(opening[:_OPENING_WORDS])):
        yield CallOutcome.PENDING if deeds_in(text[:_MOST_MESSAGE_CHARS]) else CallOutcome.FAILED
    if len(text) <= _MOST_MESSAGE_CHARS:
        moves = moves_of(text)
        if acts and moves.likely(Act.FAILS, Act.FINDS_NOTHING) and not moves.likely(Act.SUCCEEDS):
            yield CallOutcome.FAILED
        elif moves.surely(Act.FINDS_NOTHING) and len(moves.chances_by_sentence) == 1:
            yield CallOutcome.EMPTY


def _is_an_empty_page(value: Json) -> bool:
    """Such as the `{"items": []}` under `data`."""
    members = list(value.values()) if isinstance(value, dict) else []
    return [] in members and all(one in ([], 0) for one in members)


def _holds_nothing(fields: JsonObject) -> bool:
    """Such as `{"day": "Thursday", "events": []}`, whose other fields only repeat the question."""
    if any(
        value == 0 and "".join(name_words(key)) in _WORDS.count_keys
        for key, value in fields.items()
    ):
        return True
    collections = [value for value in fields.values() if isinstance(value, list | dict | None)]
    is_filled = any(one and not _is_an_empty_page(one) for one in collections)
    return bool(collections) and not is_filled and len(fields) <= len(collections) + 1
