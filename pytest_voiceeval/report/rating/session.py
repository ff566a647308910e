"""What both kinds of rating session offer to the server."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterable
from typing import NamedTuple, Protocol

from pytest_voiceeval.report.attachments import Attachments, AudioFile
from pytest_voiceeval.report.pages import shown_text
from pytest_voiceeval.results import JsonObject, Result
from pytest_voiceeval.runs.store import StoredRun

Payload = dict[str, object]
"""JSON for the page."""


class RatingSession(Protocol):
    """A method raises `KeyError` for an unknown key, and `ValueError` for a bad opinion."""

    players: Players

    def listing(self, rater: str) -> Payload: ...

    def item(self, key: str, rater: str) -> Payload: ...

    def save(self, key: str, rater: str, fields: JsonObject) -> None: ...


class Served(NamedTuple):
    file: AudioFile
    suffix: str


class Players:
    """The only files that the server gives out, under names that say nothing of their run."""

    def __init__(self, attachments: Attachments) -> None:
        self._attachments = attachments
        self.served_by_name: dict[str, Served] = {}

    def urls(self, run: StoredRun, result: Result, item_key: str) -> dict[str, str]:
        """By caption. An empty one is audio that is gone, or has changed."""
        urls = {}
        for caption, file in self._attachments.audio(run, result).items():
            urls[caption] = ""
            if suffix := file.checked_suffix():
                name = opaque_key(item_key, caption)
                self.served_by_name[name] = Served(file, "wav" if file.condition else suffix)
                urls[caption] = f"/audio/{name}"
        return urls


def opaque_key(*parts: str) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:20]


def shown_lines(context: Iterable[tuple[str, str]]) -> list[tuple[str, str]]:
    return [(shown_text(caption), shown_text(text)) for caption, text in context]
