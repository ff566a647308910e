"""What, besides the model, differs between two runs and can move their results."""

from __future__ import annotations

from collections.abc import Iterator

from pytest_voiceeval.runs.store import RunInfo
from pytest_voiceeval.text.display import one_line
from pytest_voiceeval.text.json_values import quoted

VERDICT_SETTINGS = (
    "input",
    "tools_in",
    "require_audio",
    "min_score",
    "asr",
    "emotion_model",
    "judge",
    "judge_gate",
    "persona",
    "persona_affect",
    "semantic",
    "repeat",
    "conditions",
)


def differences(base: RunInfo, new: RunInfo) -> Iterator[str]:
    """Each as a sentence."""
    if {suite.hash for suite in base.suites} != {suite.hash for suite in new.suites}:
        yield f"The suites differ: {_suites(base)}, then {_suites(new)}."
    for name in sorted(base.scorer_versions.keys() & new.scorer_versions.keys()):
        before, after = base.scorer_versions[name], new.scorer_versions[name]
        if before != after:
            versions = one_line(f"{name} was version {before}, then {after}")
            remedy = "`voiceeval score --log RUN` scores a run again."
            yield f"The scorer versions differ: {versions}. {remedy}"
    for name in VERDICT_SETTINGS:
        if name in base.settings and name in new.settings:
            was, now = base.settings[name], new.settings[name]
            if was != now and (was or now):
                values = one_line(f"{quoted(was)}, then {quoted(now)}")
                yield f"The setting `{name}` differs: {values}."


def _suites(info: RunInfo) -> str:
    return one_line(", ".join(f"{s.name} ({s.hash[:8]})" for s in info.suites)) or "none"
