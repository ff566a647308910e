"""The shape of a scoring rule and of a dimension. The rules themselves are in `dimensions`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Literal, NamedTuple

from pytest_voiceeval.persona.pack import Pack
from pytest_voiceeval.persona.requirements import Requirement
from pytest_voiceeval.persona.roles import Severity


class OnFailure(NamedTuple):
    """What a failed rule still earns, and the kind of message that it leaves."""

    points: int
    kind: Literal["issue", "suggestion"] | None


def issue(points: int = 0) -> OnFailure:
    return OnFailure(points, "issue")


def suggestion(points: int = 0) -> OnFailure:
    return OnFailure(points, "suggestion")


def silent(points: int = 0) -> OnFailure:
    return OnFailure(points, None)


class Rule(NamedTuple):
    requires: Requirement
    points: int
    message: str = ""
    """May use `{places}` and `{count}`: the paths or files at fault, and how many they are."""
    normal: OnFailure = suggestion()
    strict: OnFailure | None = None
    lenient: OnFailure | None = None
    instead: tuple[Callable[[Pack, Severity], bool], OnFailure] | None = None
    """A milder outcome, for a failure that meets this condition."""

    def failure(self, pack: Pack, severity: Severity) -> OnFailure:
        if self.instead is not None:
            applies, outcome = self.instead
            if applies(pack, severity):
                return outcome
        if severity == "strict":
            return self.strict or self.normal
        if severity == "lenient":
            return self.lenient or self.normal
        return self.normal


class Dimension(NamedTuple):
    name: str
    base_weight: float
    rules: tuple[Rule, ...]
    declared: Rule | None = None
    """For an optional dimension: while this fails, its outcome is the whole score."""
