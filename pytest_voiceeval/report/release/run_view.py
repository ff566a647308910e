"""One run, with everything that the report says of it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from pytest_voiceeval.report.release.causes import CauseGroup, cause_groups
from pytest_voiceeval.report.release.confusion import Confusion, confusion_of
from pytest_voiceeval.report.release.standing import Standing, standing_of
from pytest_voiceeval.results import Result, Verdict
from pytest_voiceeval.runs.comparison import Comparison, compare, is_whole, lost_count
from pytest_voiceeval.runs.gates import Outcome, stored_outcome
from pytest_voiceeval.runs.latency import lag_warning
from pytest_voiceeval.runs.robustness import (
    ConditionCost,
    Consistency,
    condition_costs,
    consistency,
)
from pytest_voiceeval.runs.slices import SLICE_KEYS, split_by
from pytest_voiceeval.runs.statistics import Rate
from pytest_voiceeval.runs.store import RunInfo, StoredRun
from pytest_voiceeval.runs.tally import (
    Row,
    check_rates,
    count_verdicts,
    has_too_many_errors,
    pass_rate,
)

_NOUN_BY_KIND = {"sample": "sample", "render": "render", "persona": "persona item"}


@dataclass(eq=False)
class RunView:
    name: str
    """Unique within the report."""
    path: Path
    run: StoredRun
    results: list[Result]
    baseline: RunView | None = None

    @property
    def info(self) -> RunInfo:
        return self.run.info

    @property
    def strict_review(self) -> bool:
        return bool(self.info.settings.get("strict_review"))

    @cached_property
    def rows(self) -> list[Row]:
        """In step with `results`."""
        return [Row.of(result) for result in self.results]

    @cached_property
    def counts(self) -> Counter[Verdict]:
        return count_verdicts(self.rows)

    @cached_property
    def rate(self) -> Rate:
        return pass_rate(self.rows, self.strict_review)

    @cached_property
    def check_rates(self) -> dict[str, Rate]:
        """A persona item is one check, and its pack's bars show it better."""
        return check_rates(row for row in self.rows if row.kind != "persona")

    @cached_property
    def slice_rates(self) -> dict[str, dict[str, Rate]]:
        """By label and then by value."""
        return {
            key: {
                value: pass_rate(rows, self.strict_review)
                for value, rows in split_by(self.rows, key).items()
            }
            for key in ("subject", *SLICE_KEYS)
        }

    @cached_property
    def outcome(self) -> Outcome:
        return stored_outcome(self.info, self.rows)

    @cached_property
    def comparison(self) -> Comparison | None:
        base = self.baseline
        if base is None:
            return None
        return compare(base.info, base.rows, self.info, self.rows, self.strict_review)

    @cached_property
    def causes(self) -> list[CauseGroup]:
        return cause_groups(self.results, self.rows)

    @cached_property
    def confusion(self) -> Confusion | None:
        return confusion_of(self.results)

    @cached_property
    def condition_costs(self) -> list[ConditionCost]:
        return condition_costs(self.rows, self.strict_review)

    @cached_property
    def consistency(self) -> Consistency | None:
        return consistency(self.rows, self.strict_review)

    @cached_property
    def lag_warning(self) -> str:
        return lag_warning(self.rows)

    def count_of(self, group: CauseGroup) -> int:
        """How many of this run's subjects have another run's cause."""
        return self._count_by_cause.get((group.verdict, group.cause), 0)

    @cached_property
    def _count_by_cause(self) -> dict[tuple[Verdict, str], int]:
        return {(group.verdict, group.cause): group.count for group in self.causes}

    def of_kind(self, kind: str) -> list[Result]:
        return [result for result in self.results if result.kind == kind]

    @cached_property
    def noun(self) -> str:
        kinds = {row.kind for row in self.rows}
        if any(row.repeat > 1 for row in self.rows):
            return "result"
        return _NOUN_BY_KIND.get(kinds.pop(), "subject") if len(kinds) == 1 else "subject"

    @cached_property
    def standing(self) -> Standing:
        return standing_of(self)

    @property
    def is_sound(self) -> bool:
        """Fit to be a baseline."""
        is_finished = self.info.status == "complete" and not lost_count(self.info, self.rows)
        return is_finished and is_whole(self.info) and not has_too_many_errors(self.rows)

    @property
    def gates_on_baseline(self) -> bool:
        """Then its gate has said what the comparison would."""
        base = self.baseline
        return base is not None and base.path.name == _gate_baseline_name(self)


def choose_baselines(views: Sequence[RunView], baseline: RunView | None) -> None:
    """Unless one is named: that of the run's gate, else the last sound run that overlaps it."""
    ids = [{row.id for row in view.rows} for view in views]
    for index, view in enumerate(views):
        name = _gate_baseline_name(view)
        gated = [other for other in views if other.path.name == name and other is not view]
        earlier = [views[at] for at in range(index) if ids[at] & ids[index] and views[at].is_sound]
        if baseline is not view:
            view.baseline = baseline or next(reversed(gated or earlier), None)


def _gate_baseline_name(view: RunView) -> str:
    gates = view.info.settings.get("gates")
    stored = gates.get("baseline") if isinstance(gates, dict) else None
    return str(stored or "").rpartition("/")[2]
