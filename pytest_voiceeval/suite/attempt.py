"""One asking of one sample: its evidence so far, and the result that this gives."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

from pytest_voiceeval.results import Check, JsonObject, Result, ResultKey
from pytest_voiceeval.suite.reading import Entry, Suite
from pytest_voiceeval.suite.response import Response
from pytest_voiceeval.suite.sample import Sample
from pytest_voiceeval.suite.scoring import describe, score


class Variant(NamedTuple):
    """What tells apart the askings of one sample."""

    condition: str = ""
    repeat: int = 1


@dataclass(slots=True)
class Attempt:
    suite: Suite
    entry: Entry
    condition: str = ""
    repeat: int = 1
    sample: Sample | None = None
    question: JsonObject = field(default_factory=dict)
    """What identifies the question, so that a replay can tell when the suite has changed."""
    response: Response | None = None
    error: Check | None = None
    extra_checks: list[Check] = field(default_factory=list)
    extra_context: list[tuple[str, str]] = field(default_factory=list)
    extra_evidence: JsonObject = field(default_factory=dict)

    @property
    def key(self) -> ResultKey:
        sample_id = f"{self.entry.id}[{self.condition}]" if self.condition else self.entry.id
        return self.suite.name, sample_id, self.repeat

    def result(self, require_audio: bool) -> tuple[Result, dict[str, bytes]]:
        """The result, and the audio files that its evidence names."""
        checks: tuple[Check, ...] = () if self.error is None else (self.error,)
        context: tuple[tuple[str, str], ...] = ()
        evidence: JsonObject = {}
        files: dict[str, bytes] = {}
        if self.sample is not None:
            context = describe(self.sample, self.response)
            if self.response is not None:
                checks += score(self.sample, self.response, require_audio)
                evidence, files = self.response.to_evidence()
            if self.sample.tools_without_schema:
                evidence["tools_without_schema"] = list(self.sample.tools_without_schema)
            if self.sample.built_in_tools:
                evidence["built_in_tools"] = list(self.sample.built_in_tools)
        labels = self.entry.labels
        if self.condition:
            labels = labels | {"condition": self.condition, "sample": self.entry.id}
        result = Result(
            id=self.key[1],
            kind="sample",
            checks=(*checks, *self.extra_checks),
            labels=labels,
            context=(*context, *self.extra_context),
            evidence=self.question | evidence | self.extra_evidence,
            repeat=self.repeat,
        )
        return result, files


Step: TypeAlias = Callable[[Attempt], None]
"""Adds to an attempt once its response has come, or has failed to. It runs on an asking thread."""
