"""The versions of the scorers, by which two runs' verdicts are known to be comparable."""

from __future__ import annotations

from pytest_voiceeval.suite.scoring import family_versions


def scorer_versions() -> dict[str, int]:
    """Raise one when the same evidence can get another verdict from it."""
    return family_versions() | {"render": 1, "persona": 1}
