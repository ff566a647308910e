"""Test cases that stand for the whole run. An exit code alone would leave JUnit all green."""

from __future__ import annotations

from typing import Literal, TypeAlias

import pytest

from pytest_voiceeval.plugin.items import item_name
from pytest_voiceeval.runs.gates.outcome import Gate

_Phase: TypeAlias = Literal["setup", "call", "teardown"]
_Outcome: TypeAlias = Literal["passed", "failed", "skipped"]


def log_gate(session: pytest.Session, gate: Gate) -> None:
    outcome: _Outcome = "skipped" if gate.is_skipped else "passed" if gate.holds else "failed"
    if gate.is_inconclusive:
        # JUnit then calls it an error, which says nothing of the subject.
        _log(
            session, "gate", item_name(gate.name), "setup", outcome, f"{gate.state}: {gate.detail}"
        )
    else:
        _log(session, "gate", item_name(gate.name), "call", outcome, gate.detail)


def is_gate(report: pytest.TestReport) -> bool:
    return report.nodeid.startswith("gate::")


def log_error(session: pytest.Session, name: str, message: str) -> None:
    _log(session, "voiceeval", name, "setup", "failed", message)


def _log(
    session: pytest.Session,
    group: str,
    name: str,
    deciding_phase: _Phase,
    outcome: _Outcome,
    message: str,
) -> None:
    node_id, location = f"{group}::{name}", (group, 0, f"{group}::{name}")
    hook = session.config.hook
    session.testscollected += 1
    hook.pytest_runtest_logstart(nodeid=node_id, location=location)
    phases: tuple[_Phase, ...] = ("setup", "call", "teardown")
    for phase in phases:
        if phase == "call" and deciding_phase == "setup":
            continue
        report = pytest.TestReport(node_id, location, {}, "passed", None, phase)
        if phase == deciding_phase and outcome == "passed":
            report.sections.append((group, message))
        elif phase == deciding_phase:
            report.outcome = outcome
            report.longrepr = (group, 1, message) if outcome == "skipped" else message
        hook.pytest_runtest_logreport(report=report)
    hook.pytest_runtest_logfinish(nodeid=node_id, location=location)

    # No item has this id, so `--lf` could never clear it. It alone is told that the case passed.
    last_failed = session.config.pluginmanager.get_plugin("lfplugin")
    if last_failed is not None:
        passed = pytest.TestReport(node_id, location, {}, "passed", None, "call")
        last_failed.pytest_runtest_logreport(passed)
