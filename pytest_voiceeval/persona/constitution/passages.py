"""Everything that the agent reads, and whatever of it the screen cannot."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from enum import Enum
from functools import lru_cache
from typing import NamedTuple

from pytest_voiceeval.errors import InputError
from pytest_voiceeval.files.json_values import parse_json
from pytest_voiceeval.persona.constitution.languages import has_another_language
from pytest_voiceeval.persona.names import DATA_SUFFIXES, OFFICE_SUFFIXES
from pytest_voiceeval.persona.pack import Pack
from pytest_voiceeval.persona.persona_json import JsonPath, lines_by_path, strings_in
from pytest_voiceeval.results import Json

_SECRET_NAMES = r"secrets?|[\w. -]{0,60}(?:(?:api|private)_?key|password|token)"
_SECRET_KEY = re.compile(_SECRET_NAMES, re.IGNORECASE)
_SECRET_VALUE = re.compile(rf"(?<![\w-])(?:{_SECRET_NAMES})[\"']?\s*[:=].*", re.IGNORECASE)
_PASSPHRASE = re.compile(r"[a-z ]+|\S+ \S+")


class Gap(Enum):
    """Why a file was not screened."""

    DANGLING = "a link to nothing"
    OUTSIDE = "outside the pack"
    UNREADABLE = "not readable as text"
    ABSENT = "named but absent"
    LANGUAGE = "not all in English, French, German or Chinese"


class Passage(NamedTuple):
    """A document, or one text in a JSON file."""

    file: str
    text: str
    path: JsonPath = ()
    json_source: str = ""
    may_be_secret: bool = False
    """Its key says so, though it is worded as prose. It is screened, and never sent anywhere."""

    def line_in_file(self, line_in_text: int) -> int:
        if not self.path:
            return line_in_text
        lowered = tuple(s.strip().lower() if isinstance(s, str) else s for s in self.path)
        return _lines_by_path(self.json_source)[lowered]


class Reading(NamedTuple):
    passages: list[Passage]
    files: list[str]
    """Those that were read."""
    gaps: dict[str, Gap]


def read_all(pack: Pack) -> Reading:
    reading = Reading([], [], {})
    for name in pack.document_names():
        passages = _document(pack, name)
        if isinstance(passages, Gap):
            reading.gaps[name] = passages
        elif passages is not None:
            _add(reading, name, passages)
    if not pack.format.is_prose:
        _add(reading, pack.file, list(_texts_in(pack, pack.file, pack.source, pack.fields)))
    return reading


def _add(reading: Reading, name: str, passages: list[Passage]) -> None:
    reading.passages.extend(passages)
    reading.files.append(name)
    if has_another_language("\n".join(passage.text for passage in passages)):
        reading.gaps[name] = Gap.LANGUAGE


def _document(pack: Pack, name: str) -> list[Passage] | Gap | None:
    """None for a usual file that this persona does without."""
    try:
        if name.lower().endswith(OFFICE_SUFFIXES) and pack.folder.has(name):
            return Gap.UNREADABLE
        text = pack.folder.read(name)
    except InputError:
        if name in pack.guide_names:
            raise
        return Gap.UNREADABLE
    if text is not None:
        try:
            return Gap.UNREADABLE if "\0" in text else _passages_in(pack, name, text)
        except ValueError:
            return Gap.UNREADABLE
    if name in pack.folder.dangling_names:
        return Gap.DANGLING
    if name in pack.folder.outside_names:
        return Gap.OUTSIDE
    if os.path.lexists(pack.folder.path / name):
        return Gap.UNREADABLE  # A folder or a pipe.
    is_declared = pack.soul("behaviorGuide") and name.lower() == (pack.guide_file or "").lower()
    return Gap.ABSENT if is_declared or name not in pack.guide_names else None


def _passages_in(pack: Pack, name: str, text: str) -> list[Passage]:
    """Raises `ValueError` on broken JSON."""
    lowered = name.lower()
    if lowered.endswith(".json"):
        return list(_texts_in(pack, name, text, parse_json(text)))
    if lowered.endswith(".jsonl"):
        text = "\n".join(_record_as_line(pack, name, line) for line in text.split("\n"))
    elif lowered.endswith(DATA_SUFFIXES):
        text = _SECRET_VALUE.sub("", text)
    return [Passage(name, text)]


def _record_as_line(pack: Pack, name: str, line: str) -> str:
    passages = _texts_in(pack, name, line, [parse_json(line)] if line.strip() else [])
    texts = (passage.text for passage in passages if not passage.may_be_secret)
    return " ".join(f"{text.rstrip('.')}." for text in texts).replace("\n", " ")


def _texts_in(pack: Pack, name: str, source: str, fields: Json) -> Iterator[Passage]:
    if not isinstance(fields, (dict, list)):
        raise ValueError
    for path, text in strings_in(fields):
        if text.isascii() and len(text.split(maxsplit=1)) < 2:
            continue  # A name or an address, not prose.
        keys = [step for step in path if isinstance(step, str)]
        if name == pack.file and not pack.format.unread_keys.isdisjoint(keys[:2]):
            continue
        # A key must reach neither a report nor a judge. A character's `secret` is a sentence.
        may_be_secret = any(map(_is_secret, keys))
        if not (may_be_secret and _PASSPHRASE.fullmatch(text)):
            yield Passage(name, text, path, source, may_be_secret)


@lru_cache(1024)
def _is_secret(key: str) -> bool:
    return _SECRET_KEY.fullmatch(key) is not None


_lines_by_path = lru_cache(4)(lines_by_path)
