"""Parts of a run, named by their subjects' labels."""

from __future__ import annotations

from collections.abc import Iterable

from pytest_voiceeval.runs.tally import Row

SLICE_KEYS = ("suite", "language", "family", "kind", "tool", "condition")
NOUN_BY_KIND = {"sample": "sample", "render": "render", "persona": "persona item"}
CLEAN = "clean"
"""The `condition` of a sample that is under none."""


def slice_values(row: Row, key: str) -> list[str]:
    """A sample that expects two tools is in the slice of each."""
    if key == "subject":
        return [row.kind]
    value = row.labels.get(key, "")
    if key == "condition" and row.kind == "sample":
        return [value or CLEAN]
    if not value:
        return []
    return value.split("+") if key == "tool" else [value]


def split_by(rows: Iterable[Row], key: str) -> dict[str, list[Row]]:
    """The rows of each value of one of `SLICE_KEYS`, or of `subject`, sorted by value."""
    rows_by_value: dict[str, list[Row]] = {}
    for row in rows:
        for value in slice_values(row, key):
            rows_by_value.setdefault(value, []).append(row)
    return dict(sorted(rows_by_value.items()))
