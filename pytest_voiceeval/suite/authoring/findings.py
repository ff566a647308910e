"""What is wrong with a suite."""

from __future__ import annotations

import difflib
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum


class Severity(StrEnum):
    FAULT = "fault"
    """A right model would be failed, or a wrong one passed."""
    WARNING = "warning"


@dataclass(frozen=True, slots=True)
class Problem:
    severity: Severity
    detail: str


def fault(detail: str) -> Problem:
    return Problem(Severity.FAULT, detail)


def warning(detail: str) -> Problem:
    return Problem(Severity.WARNING, detail)


def did_you_mean(name: str, known: Iterable[str]) -> str:
    close = difflib.get_close_matches(name, list(known), 1, 0.7)
    return f" Did you mean {close[0]}?" if close else ""
