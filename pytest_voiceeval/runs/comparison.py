"""Two runs, paired by subject: what changed, and whether chance can explain it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import TypeAlias

from pytest_voiceeval.display import counted, listed, one_line
from pytest_voiceeval.results import JsonObject, Verdict, family_rank
from pytest_voiceeval.runs.differences import differences
from pytest_voiceeval.runs.latency import LatencyChange, latency_changes
from pytest_voiceeval.runs.pairing import (
    Pair,
    coverage_obstacles,
    is_asked_differently,
    lost_checks,
    lost_count,
    pair_rows,
    run_obstacles,
    says_other_lines,
    share_answers,
)
from pytest_voiceeval.runs.render_changes import MeasureChange, measure_changes
from pytest_voiceeval.runs.statistics import Change, change_of
from pytest_voiceeval.runs.store import RunInfo, StoredRun
from pytest_voiceeval.runs.tally import SLICE_KEYS, WORDS_REMEDY, Row, rows_of, slice_values

FORMAT_VERSION = 1
OVERALL_LEVEL = 0.04
SLICES_LEVEL = 0.01
"""With `OVERALL_LEVEL`, the most often that equal models are called a regression."""
FEWEST_DIALOGUES = 5
"""With fewer, even breaking every one of them could be chance."""
LARGE_DROP = Fraction(1, 10)
"""It never holds, even where there are too few dialogues to call it a regression."""
_WHOLE_RUN_KEYS = ("subject", "verdict")

_Outcome: TypeAlias = tuple[str, bool, bool]
"""The dialogue, and whether the subject passed before and after."""


@dataclass(frozen=True, slots=True)
class SliceChange:
    key: str
    value: str
    change: Change
    regressed: bool = False

    @property
    def name(self) -> str:
        return f"{self.key}={self.value}"


@dataclass(frozen=True, slots=True)
class Comparison:
    overall: Change
    slices: tuple[SliceChange, ...]
    checks: dict[str, Change]
    """Each over the subjects that it applies to in both runs."""
    pairs: tuple[Pair, ...]
    broken: tuple[Pair, ...]
    """One pair for each subject that passes less often than it did."""
    fixed: tuple[Pair, ...]
    lost_checks: dict[str, int]
    """Those that ran in the base run and no longer do, each with its count of results."""
    measures: tuple[MeasureChange, ...] = ()
    """Of renders."""
    warnings: tuple[str, ...] = ()
    obstacles: tuple[str, ...] = ()
    """Why the absence of a regression would prove nothing, such as a run that stopped early."""

    @property
    def regressed(self) -> bool:
        has_fallen = self.overall.p_value <= OVERALL_LEVEL or any(s.regressed for s in self.slices)
        return has_fallen or bool(self.lost_checks) or any(m.regressed for m in self.measures)

    @property
    def latencies(self) -> list[LatencyChange]:
        """They are shown, and decide nothing: a latency has gates of its own."""
        return latency_changes(
            [pair.before for pair in self.pairs], [pair.after for pair in self.pairs]
        )

    @property
    def has_large_drop(self) -> bool:
        return any(_large_drops(self.overall, self.slices))

    @property
    def holds(self) -> bool:
        return not self.regressed and not self.obstacles

    @property
    def conclusion(self) -> str:
        """One clause, with no capital or full stop."""
        overall = self.overall
        counts = f"{len(self.broken):,} broken and {len(self.fixed):,} fixed"
        moved = f"the pass rate changed by {overall}, with {counts}"
        if overall.p_value <= OVERALL_LEVEL:
            return f"a regression: {moved}"
        if fallen := [part for part in self.slices if part.regressed]:
            worst = min(fallen, key=lambda part: part.change.p_value)
            return f"a regression in {one_line(worst.name)}, of {worst.change}; overall {moved}"
        if worse := [str(change) for change in self.measures if change.regressed]:
            return f"a regression in {', and in '.join(worse)}"
        if self.lost_checks:
            results = counted(max(self.lost_checks.values()), "result")
            lost = f"{listed(list(self.lost_checks))} ran before and no longer did, on {results}"
            return f"a regression: {lost}"
        if self.obstacles:
            return f"cannot conclude: {'; '.join(self.obstacles)}"
        return f"no regression: {moved}"

    def to_dict(self) -> JsonObject:
        return {
            "format_version": FORMAT_VERSION,
            "regressed": self.regressed,
            "holds": self.holds,
            "conclusion": self.conclusion,
            "broken": [pair.after.id for pair in self.broken],
            "fixed": [pair.after.id for pair in self.fixed],
            "overall": self.overall.to_dict(),
            "checks": {name: change.to_dict() for name, change in self.checks.items()},
            "slices": {
                part.name: part.change.to_dict() | {"regressed": part.regressed}
                for part in self.slices
            },
            "measures": {change.measure.name: change.to_dict() for change in self.measures},
            "latencies": {
                f"{one.percentile} {one.latency}": {
                    "before_s": one.before_s,
                    "after_s": one.after_s,
                }
                for one in self.latencies
            },
            "lost_checks": dict(self.lost_checks),
            "warnings": list(self.warnings),
            "obstacles": list(self.obstacles),
        }


def compare_runs(base: StoredRun, new: StoredRun, strict_review: bool = False) -> Comparison:
    base_rows, new_rows = rows_of(base.results()), rows_of(new.results())
    comparison = compare(base.info, base_rows, new.info, new_rows, strict_review)
    losses = [
        f"the run {one_line(info.name, 100)} has lost {counted(count, 'result')}"
        for info, rows in ((base.info, base_rows), (new.info, new_rows))
        if (count := lost_count(info, rows))
    ]
    return replace(comparison, obstacles=(*losses, *comparison.obstacles))


def compare(
    base: RunInfo,
    base_rows: Sequence[Row],
    new: RunInfo,
    new_rows: Sequence[Row],
    strict_review: bool = False,
) -> Comparison:
    comparison = compare_rows(base_rows, new_rows, strict_review)
    obstacles = [
        *run_obstacles(base, base_rows),
        *run_obstacles(new, new_rows),
        *coverage_obstacles(base_rows, new_rows, comparison.pairs, bool(new.selection)),
        *comparison.obstacles,
    ]
    has_samples = any(pair.after.is_asked for pair in comparison.pairs)
    if share_answers(base, new) and (has_samples or base.started_at == new.started_at):
        obstacles.insert(0, "both runs hold the same answers, so the run is its own baseline")
    warnings = (*differences(base, new), *comparison.warnings)
    return replace(comparison, warnings=warnings, obstacles=tuple(obstacles))


def compare_rows(base: Sequence[Row], new: Sequence[Row], strict_review: bool) -> Comparison:
    """An error in `new` counts against it. One in `base` is left out, or it would be a fix."""
    named_alike = pair_rows(base, new)
    matched = [pair for pair in named_alike if not says_other_lines(pair)]
    pairs = [pair for pair in matched if pair.before.verdict is not Verdict.ERROR]
    outcomes = [(after.dialogue, before.passes, after.passes) for before, after in pairs]
    overall = change_of(outcomes)
    slices = list(_slice_changes(pairs, outcomes))
    if not strict_review:
        slices += _reviews_that_now_fail(pairs)
    unit = "render" if all(pair.after.render for pair in pairs) else "dialogue"
    obstacles = list(_large_drops(overall, slices, unit))
    if not pairs:
        obstacles.append("the runs have no checked subject in common")
    elif overall.after.dialogue_count < FEWEST_DIALOGUES and overall.difference < 0:
        few = counted(overall.after.dialogue_count, unit)
        obstacles = [f"the pass rate fell, and chance cannot be told from a fault on {few}"]
    warnings = list(_left_out(len(base), len(new), len(matched), len(pairs)))
    if other_count := len(named_alike) - len(matched):
        renders = counted(other_count, "render")
        warnings.append(f"The expected text differs for {renders} of the same name, left unpaired.")
    if changed_count := sum(map(is_asked_differently, pairs)):
        results = counted(changed_count, "result")
        warnings.append(f"The prompt, tools or history differ for {results}.")
    if unheard_count := sum(any(row.has_unchecked_words for row in pair) for pair in pairs):
        renders = counted(unheard_count, "render")
        warnings.append(f"The words of {renders} were not compared. {WORDS_REMEDY}")
    broken, fixed = _broken_and_fixed(pairs, outcomes)
    return Comparison(
        overall=overall,
        slices=_mark_regressions(slices),
        checks=_check_changes(pairs),
        pairs=tuple(pairs),
        broken=broken,
        fixed=fixed,
        lost_checks=dict(sorted(lost_checks(pairs).items())),
        measures=tuple(measure_changes(pairs)),
        warnings=tuple(warnings),
        obstacles=tuple(obstacles),
    )


def _broken_and_fixed(
    pairs: Sequence[Pair], outcomes: Sequence[_Outcome]
) -> tuple[tuple[Pair, ...], tuple[Pair, ...]]:
    net_by_subject: Counter[tuple[str, str]] = Counter()
    example_by_direction: dict[tuple[tuple[str, str], int], Pair] = {}
    for pair, (_, passed, passes) in zip(pairs, outcomes, strict=True):
        if step := passes - passed:
            subject = pair.after.suite, pair.after.id
            net_by_subject[subject] += step
            example_by_direction.setdefault((subject, step), pair)
    nets = sorted(net_by_subject.items())
    broken = tuple(example_by_direction[subject, -1] for subject, net in nets if net < 0)
    fixed = tuple(example_by_direction[subject, 1] for subject, net in nets if net > 0)
    return broken, fixed


def _slice_changes(pairs: Sequence[Pair], outcomes: Sequence[_Outcome]) -> Iterator[SliceChange]:
    # Rows with equal labels share one mapping, so each such group is placed only once.
    groups: dict[tuple[str, int], tuple[Row, list[_Outcome]]] = {}
    for (_, after), outcome in zip(pairs, outcomes, strict=True):
        groups.setdefault((after.kind, id(after.labels)), (after, []))[1].append(outcome)
    for key in ("subject", *SLICE_KEYS):
        outcomes_by_value: dict[str, list[_Outcome]] = {}
        for example, alike in groups.values():
            for value in slice_values(example, key):
                outcomes_by_value.setdefault(value, []).extend(alike)
        if len(outcomes_by_value) == 1 and key in ("subject", "suite", "condition"):
            continue
        for value, part in sorted(outcomes_by_value.items()):
            yield SliceChange(key, value, change_of(part))


def _mark_regressions(slices: list[SliceChange]) -> tuple[SliceChange, ...]:
    """Tarone's rule: the level is shared only among slices with enough changes to reach it."""
    least_chances = [0.5 ** len(part.change.net_by_dialogue) for part in slices]
    share_count = 1
    while sum(least <= SLICES_LEVEL / share_count for least in least_chances) > share_count:
        share_count += 1
    level = SLICES_LEVEL / share_count
    return tuple(
        replace(part, regressed=part.change.difference < 0 and part.change.p_value <= level)
        for part in slices
    )


def _check_changes(pairs: Sequence[Pair]) -> dict[str, Change]:
    outcomes_by_name: dict[str, list[_Outcome]] = {}
    for before, after in pairs:
        passed_before = before.check_outcomes()
        for name, passes in after.check_outcomes().items():
            if name in passed_before:
                outcome = after.dialogue, passed_before[name], passes
                outcomes_by_name.setdefault(name, []).append(outcome)
    names = sorted(outcomes_by_name, key=lambda name: (family_rank(name), name))
    return {name: change_of(outcomes_by_name[name]) for name in names}


def _left_out(base_count: int, new_count: int, matched_count: int, kept: int) -> Iterator[str]:
    for count, reason in (
        (base_count - matched_count, "only in the base run"),
        (new_count - matched_count, "only in the new run"),
        (matched_count - kept, "that ended in error in the base run"),
    ):
        if count:
            yield f"Not compared: {counted(count, 'result')} {reason}."


def _large_drops(
    overall: Change, slices: Sequence[SliceChange], unit: str = "dialogue"
) -> Iterator[str]:
    """Of the whole run, of each kind of subject, and of the share that does not fail."""
    measured = [("the pass rate", overall)]
    measured += [(f"the rate of {s.name}", s.change) for s in slices if s.key in _WHOLE_RUN_KEYS]
    for title, change in measured:
        dropped_count = change.before.passing - change.after.passing
        if dropped_count > 0 and dropped_count >= LARGE_DROP * change.after.total:
            dialogues = counted(change.after.dialogue_count, unit)
            yield f"{title} changed by {change}, and {dialogues} cannot tell that from chance"
            return


def _reviews_that_now_fail(pairs: Sequence[Pair]) -> Iterator[SliceChange]:
    """A review that becomes a failure leaves the pass rate as it was."""
    if any(before.verdict is Verdict.REVIEW for before, _ in pairs):
        outcomes = [
            (after.dialogue, not before.fails_its_test(False), not after.fails_its_test(False))
            for before, after in pairs
        ]
        yield SliceChange("verdict", "pass,review", change_of(outcomes))
