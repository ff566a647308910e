"""Each kind of gate, applied alone."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from fractions import Fraction

from pytest_voiceeval.results import ResultKey, Verdict
from pytest_voiceeval.runs.latency import LAG_REMEDY, latencies_s
from pytest_voiceeval.runs.policy import LatencyRule, MustPassRule, RateRule
from pytest_voiceeval.runs.robustness import consistency
from pytest_voiceeval.runs.selectors import Selector, Term, listed
from pytest_voiceeval.runs.statistics import Rate, percentile, rate_of
from pytest_voiceeval.runs.tally import Row, has_too_many_errors
from pytest_voiceeval.text.display import counted, one_line


@dataclass(frozen=True, slots=True)
class Finding:
    """What one gate found, and what it would excuse."""

    holds: bool
    detail: str
    covered: frozenset[ResultKey] = field(default_factory=frozenset)
    covered_checks: Term | None = None
    """Where there is one, it covers only these checks of its subjects."""
    is_skipped: bool = False
    is_inconclusive: bool = False


def rate_gate(rule: RateRule, rows: Sequence[Row], strict: bool, skipped_count: int) -> Finding:
    """Subjects that a mark skipped have no labels, and count against the overall rate alone."""
    selected, checks = rule.selector.select(rows), rule.selector.term("check")
    if absent := rule.selector.absent(selected):
        return _empty(absent)
    title, outcomes = "the pass rate", [(row.dialogue, row.passes(strict)) for row in selected]
    if checks is not None:
        title, outcomes = "the check's rate", _check_outcomes(checks, selected)
        if absent := _unchecked(checks, selected):
            return Finding(False, f"{absent} applied to no subject, so it has no rate")
    elif not rule.selector.terms:
        outcomes += [(f"skipped {number}", False) for number in range(skipped_count)]
    rate = rate_of(outcomes)
    if rule.needs_every_repeat:
        selected = [row for row in selected if row.kind == "sample"]
        repeated = consistency(selected, strict)
        if repeated is None:
            return Finding(False, "no sample was repeated, so there is no pass^k. Add --repeat")
        title, rate = f"pass^{repeated.repeat_count}", repeated.pass_every_time
    holds, detail = _against_minimum(f"{title} is {rate}", rate, rule.least, selected)
    return Finding(holds, detail, frozenset(row.key for row in selected), checks)


def must_pass_gate(rule: MustPassRule, rows: Sequence[Row], strict: bool) -> Finding:
    selected = rule.selector.select(rows)
    if absent := rule.selector.absent(selected):
        return _empty(absent)
    if failed := [row.id for row in selected if not row.passes(strict)]:
        return Finding(
            False, f"{len(failed):,} of {len(selected):,} did not pass: {listed(failed)}"
        )
    review_count = sum(row.verdict is Verdict.REVIEW for row in selected)
    reviews = f", {review_count:,} of them for review" if review_count else ""
    return Finding(True, f"{len(selected):,} of {len(selected):,} passed{reviews}")


def latency_gate(rule: LatencyRule, rows: Sequence[Row]) -> Finding:
    selected = [row for row in rule.selector.select(rows) if row.kind == "sample"]
    if absent := rule.selector.absent(selected):
        return _empty(absent)
    seconds = latencies_s(selected, rule.latency)
    if not seconds:
        return Finding(False, f"no sample has a time for {rule.latency}")
    # A request that timed out was the slowest of all.
    unanswered = [math.inf for row in selected if row.verdict is Verdict.ERROR and not row.timing]
    seconds += unanswered
    measured_s = percentile(seconds, rule.share)
    if has_too_many_errors(selected) or math.isinf(measured_s):
        return Finding(False, _errors(selected))
    holds = measured_s <= rule.most_s
    measured = (
        f"{math.ceil(round(measured_s * 1000, 3)):,} ms over {counted(len(seconds), 'sample')}"
    )
    side = "within" if holds else "over"
    detail = f"it is {measured}, {side} the limit of {rule.most_s * 1000:,g} ms"
    # Our lag only adds, so a time within the limit is the server's due.
    less_lag = latencies_s(selected, rule.latency, less_lag=True) + unanswered
    least_s = percentile(less_lag, rule.share)
    if least_s <= rule.most_s < measured_s:
        ours = f"up to {(measured_s - least_s) * 1000:,.0f} ms of that is our own lag"
        return Finding(False, f"{detail}, but {ours}. {LAG_REMEDY}", is_inconclusive=True)
    return Finding(holds, detail)


def gate_name(rule: RateRule | MustPassRule | LatencyRule) -> str:
    if isinstance(rule, LatencyRule):
        return _with_slice(f"p{float(rule.share * 100):g} {rule.latency}", rule.selector)
    if isinstance(rule, MustPassRule):
        return f"must-pass {rule.selector}"
    return _with_slice("pass^k", rule.selector) if rule.needs_every_repeat else str(rule.selector)


def _with_slice(name: str, selector: Selector) -> str:
    return f"{name} {selector}" if selector.terms else name


def _check_outcomes(checks: Term, rows: Sequence[Row]) -> list[tuple[str, bool]]:
    outcomes = []
    for row in rows:
        if passes := [ok for name, ok in row.check_outcomes().items() if checks.accepts(name)]:
            outcomes.append((row.dialogue, all(passes)))
    return outcomes


def _unchecked(checks: Term, rows: Sequence[Row]) -> str:
    return next((one_line(str(c)) for c in checks.each() if not any(map(c.selects, rows))), "")


def _against_minimum(
    measured: str, rate: Rate, least: Fraction, rows: Sequence[Row]
) -> tuple[bool, str]:
    minimum = f"the minimum of {float(least * 100):g}%"
    if Fraction(rate.passing, rate.total) < least:
        return False, f"{measured}, under {minimum}"
    if has_too_many_errors(rows):
        return False, f"{measured}, but {_errors(rows)}, which is more than 1%"
    return True, f"{measured}, which meets {minimum}"


def _errors(rows: Sequence[Row]) -> str:
    return f"{sum(row.verdict is Verdict.ERROR for row in rows):,} of {len(rows):,} ended in error"


def _empty(name: str) -> Finding:
    return Finding(False, f"nothing was checked for {one_line(name)}: it is not run, or is waived")
