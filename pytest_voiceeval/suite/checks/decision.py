"""`decision.*`: the model's first move against the expected calls."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from pytest_voiceeval.providers.conversation import ToolCall
from pytest_voiceeval.results import Check, Verdict, worst
from pytest_voiceeval.suite.checks.arguments import (
    ArgumentVerdict,
    compare_arguments,
    parse_arguments,
)
from pytest_voiceeval.suite.sample import ExpectedCall, Role, Sample
from pytest_voiceeval.text.json_values import canonical_json

_OF_CALLS = ("decision.tool", "decision.identity", "decision.arguments", "decision.exact")
_COST_BY_VERDICT = {Verdict.PASS: 0, Verdict.REVIEW: 1, Verdict.FAIL: 1000}


def check_decision(sample: Sample, calls: Sequence[ToolCall]) -> list[Check]:
    expected = sample.expected.calls
    whether = _check_call(sample, calls)
    if not expected or not calls:
        reason = "no call was made" if expected else "no call is expected"
        return [whether, *(Check(name, Verdict.SKIP, reason) for name in _OF_CALLS)]

    exact = _check_exact(expected, calls)
    wanted, made = _names(expected), _names(calls)
    if wanted != made:
        detail = f"expected {wanted}, called {made}{_unoffered(sample)}"
        tool = Check("decision.tool", Verdict.FAIL, detail, False, f"{made} instead of {wanted}")
        skipped = (Check(name, Verdict.SKIP, "the tools differ") for name in _OF_CALLS[1:3])
        return [whether, tool, *skipped, exact]

    findings = _compare_calls(sample, calls)
    identities = [finding for finding in findings if finding.role is Role.IDENTITY]
    identity = Check("decision.identity", Verdict.SKIP, "no argument names a person or company")
    return [
        whether,
        Check("decision.tool", Verdict.PASS, f"called {made}", True),
        _summarise("decision.identity", identities) if identities else identity,
        _summarise("decision.arguments", findings),
        exact,
    ]


def _check_call(sample: Sample, calls: Sequence[ToolCall]) -> Check:
    name, expected = "decision.call", sample.expected.calls
    if bool(expected) == bool(calls):
        return Check(name, Verdict.PASS, "called a tool" if calls else "made no call", True)
    if calls:
        detail = f"expected no call, called {_names(calls)}"
        return Check(name, Verdict.FAIL, detail, False, f"needless call to {_names(calls)}")
    detail = f"expected {_names(expected)}, made no call{_unoffered(sample)}"
    return Check(name, Verdict.FAIL, detail, False, f"missed call to {_names(expected)}")


def _names(calls: Iterable[ToolCall | ExpectedCall]) -> str:
    return " + ".join(sorted(call.name for call in calls))


def _unoffered(sample: Sample) -> str:
    """A typo in the suite looks just like a wrong decision, unless we point to it."""
    offered = sample.tool_names
    absent = [call for call in sample.expected.calls if call.name not in offered]
    return f" (the sample's `tools` do not offer {_names(absent)})" if absent else ""


def _compare_calls(sample: Sample, calls: Sequence[ToolCall]) -> list[ArgumentVerdict]:
    findings = []
    for name in sorted({call.name for call in calls}):
        made = [call.arguments for call in calls if call.name == name]
        wanted = [call for call in sample.expected.calls if call.name == name]
        table = [[compare_arguments(call, written, sample) for written in made] for call in wanted]
        for row, column in enumerate(_best_pairing(table)):
            findings += table[row][column]
    return findings


def _best_pairing(table: list[list[list[ArgumentVerdict]]]) -> list[int]:
    """Parallel calls to one tool can come in any order."""
    if len(table) == 1:
        return [0]

    from scipy.optimize import linear_sum_assignment

    def cost(findings: list[ArgumentVerdict]) -> int:
        return sum(_COST_BY_VERDICT[finding.verdict] for finding in findings)

    _, columns = linear_sum_assignment([[cost(cell) for cell in row] for row in table])
    return [int(column) for column in columns]


def _summarise(name: str, findings: list[ArgumentVerdict]) -> Check:
    verdict = worst(finding.verdict for finding in findings)
    if verdict in (Verdict.PASS, Verdict.SKIP):
        return Check(name, Verdict.PASS, "as expected", True)
    faults = [finding for finding in findings if finding.verdict is verdict]
    detail = "; ".join(fault.detail for fault in faults)
    lacks_evidence = verdict is Verdict.REVIEW and any(fault.lacks_evidence for fault in faults)
    return Check(name, verdict, detail, False, faults[0].cause, lacks_evidence)


def _check_exact(expected: Sequence[ExpectedCall], calls: Sequence[ToolCall]) -> Check:
    wanted = sorted((call.name, canonical_json(call.arguments)) for call in expected)
    try:
        made = sorted(
            (call.name, canonical_json(parse_arguments(call.arguments))) for call in calls
        )
    except ValueError:
        made = []
    detail = "identical before normalising" if wanted == made else "differs before normalising"
    return Check("decision.exact", Verdict.PASS, detail, wanted == made)
