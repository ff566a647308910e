"""Totals over a run's results, and over the slices that their labels name."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from pytest_voiceeval.conversation.evidence import ConversationEvidence
from pytest_voiceeval.kinds import KIND_BY_NAME, KINDS, RENDER
from pytest_voiceeval.providers.conversation import Timing
from pytest_voiceeval.render.evidence import RenderEvidence, RenderFigures
from pytest_voiceeval.results import Result, Verdict, family_rank
from pytest_voiceeval.runs.statistics import Rate, rate_of, rate_of_dialogues
from pytest_voiceeval.suite.evidence import SampleEvidence

VERDICTS = (Verdict.PASS, Verdict.REVIEW, Verdict.FAIL, Verdict.ERROR)
EXACT_CHECK = "decision.exact"
SLICE_KEYS = ("suite", "language", "family", "kind", "tool", "condition")
NOUN_BY_KIND = {kind.name: kind.noun for kind in KINDS}
WORDS_REMEDY = "Give each its text, and add --asr local."
CLEAN = "clean"
"""The `condition` of a sample that is under none."""


class Mark(NamedTuple):
    """What totals need of a check."""

    name: str
    verdict: Verdict
    cause: str
    lacks_evidence: bool = False

    @property
    def family(self) -> str:
        return self.name.partition(".")[0]

    def counts(self, or_review: bool) -> bool:
        is_borderline = self.verdict is Verdict.REVIEW and not self.lacks_evidence
        return self.verdict is Verdict.PASS or (or_review and is_borderline)


class SampleIdentity(NamedTuple):
    """Hashes by which two results with one id are known to be of one sample."""

    visitor: int
    labelled: int
    """The visitor's words, and what is expected."""
    told: str
    """All that the model was told. It is empty where the sample was never asked."""


@dataclass(frozen=True, slots=True)
class Row:
    """What totals need of a result."""

    id: str
    kind: str
    verdict: Verdict
    marks: tuple[Mark, ...]
    labels: Mapping[str, str]
    """Those that many subjects share, so neither `dialogue` nor `sample`."""
    plain_id: str
    """The id without its condition."""
    dialogue: str
    """Subjects with the same one are not independent. It also names the suite."""
    repeat: int = 1
    is_exact: bool = False
    timing: Timing | None = None
    question: SampleIdentity | None = None
    retry_causes: tuple[str, ...] = ()
    waits: tuple[tuple[float, float], ...] = ()
    """Of a conversation: each turn's latency, and our own lag in it."""
    render: RenderFigures | None = None

    @classmethod
    def of(cls, result: Result) -> Row:
        evidence = SampleEvidence.of(result)
        labels = dict(result.labels)
        plain_id = labels.pop("sample", result.id)
        group = labels.pop("dialogue", "") or labels.get("pack", "")
        suite = labels.get("suite", "")
        timing = evidence.timing.with_lag(evidence.lag_s) if evidence.timing else None
        render = RenderEvidence.of(result) if result.kind == RENDER.name else None
        return cls(
            result.id,
            result.kind,
            result.verdict,
            _shared(
                tuple(Mark(c.name, c.verdict, c.cause, c.lacks_evidence) for c in result.checks)
            ),
            _shared_labels(tuple(labels.items())),
            plain_id,
            dialogue=sys.intern(f"{suite}/{group}" if group else f"{suite}//{plain_id}"),
            repeat=result.repeat,
            is_exact=any(c.name == EXACT_CHECK and c.value is True for c in result.checks),
            timing=render.timing if render else timing,
            question=_question(result, evidence.question_hash),
            retry_causes=tuple(retry.cause for retry in evidence.retries),
            waits=tuple(ConversationEvidence.of(result).waits),
            render=render.measures(result) if render else None,
        )

    @property
    def is_asked(self) -> bool:
        return KIND_BY_NAME[self.kind].is_asked

    @property
    def suite(self) -> str:
        return self.labels.get("suite", "")

    @property
    def language(self) -> str:
        return self.labels.get("language", "")

    @property
    def key(self) -> tuple[str, str, int]:
        return self.suite, self.id, self.repeat

    @property
    def passes(self) -> bool:
        """A review that a person accepted is stored as a pass."""
        return self.verdict is Verdict.PASS

    @property
    def is_unchecked(self) -> bool:
        """For review because evidence is missing."""
        reviews = (mark for mark in self.marks if mark.verdict is Verdict.REVIEW)
        return self.verdict is Verdict.REVIEW and any(mark.lacks_evidence for mark in reviews)

    @property
    def has_unchecked_words(self) -> bool:
        measures = self.render
        return measures is not None and measures.score is not None and measures.word_errors is None

    def counts(self, or_review: bool) -> bool:
        """Towards a gate."""
        is_borderline = self.verdict is Verdict.REVIEW and not self.is_unchecked
        return self.passes or (or_review and is_borderline)

    def fails_its_test(self, strict_review: bool) -> bool:
        return not self.passes and (strict_review or self.verdict is not Verdict.REVIEW)

    def lacks_evidence_for(self, check_name: str) -> bool:
        """A check that is absent, such as `audio.matches_text`, goes by the rest of its family."""
        own = [mark for mark in self.marks if mark.name == check_name]
        family = check_name.partition(".")[0]
        marks = own or [mark for mark in self.marks if mark.family == family]
        return any(mark.lacks_evidence for mark in marks)

    def check_outcomes(self, or_review: bool = False) -> dict[str, bool]:
        """Whether each check that applies passed. For `decision.exact`, whether it was exact."""
        return {
            mark.name: self.is_exact if mark.name == EXACT_CHECK else mark.counts(or_review)
            for mark in self.marks
            if mark.verdict not in (Verdict.SKIP, Verdict.ERROR)
        }


@dataclass(slots=True)
class Cause:
    """The subjects that share one fault."""

    mark: Mark
    example_id: str
    count_by_language: Counter[str] = field(default_factory=Counter)

    @property
    def count(self) -> int:
        return self.count_by_language.total()


def rows_of(results: Iterable[Result]) -> list[Row]:
    """The standing row of each subject and repeat, sorted."""
    row_by_key = {row.key: row for row in map(Row.of, results)}
    return [row_by_key[key] for key in sorted(row_by_key)]


def pass_rate(rows: Iterable[Row]) -> Rate:
    return rate_of((row.dialogue, row.passes) for row in rows)


def check_rates(rows: Iterable[Row]) -> dict[str, Rate]:
    """Each check's passes over the subjects that it applies to."""
    rows_by_outcome: dict[tuple[tuple[Mark, ...], bool], list[Row]] = {}
    for row in rows:
        rows_by_outcome.setdefault((row.marks, row.is_exact), []).append(row)
    sizes: dict[str, Counter[str]] = {}
    passes: dict[str, Counter[str]] = {}
    for alike in sorted(
        rows_by_outcome.values(), key=lambda alike: -len(alike[0].check_outcomes())
    ):
        dialogues = [row.dialogue for row in alike]
        for name, passed in alike[0].check_outcomes().items():
            sizes.setdefault(name, Counter()).update(dialogues)
            passes.setdefault(name, Counter()).update(dialogues if passed else ())
    return {
        name: rate_of_dialogues([(passes[name].get(d, 0), size) for d, size in sizes[name].items()])
        for name in sorted(sizes, key=family_rank)
    }


def has_too_many_errors(rows: Sequence[Row]) -> bool:
    """More than 1%."""
    return sum(row.verdict is Verdict.ERROR for row in rows) * 100 > len(rows)


def count_verdicts(rows: Iterable[Row]) -> Counter[Verdict]:
    return Counter(row.verdict for row in rows)


def count_checks(rows: Iterable[Row]) -> dict[str, Counter[Verdict]]:
    """By check name, in the order that subjects run them."""
    counts: dict[str, Counter[Verdict]] = {}
    for marks, row_count in Counter(row.marks for row in rows).most_common():
        for mark in marks:
            counts.setdefault(mark.name, Counter())[mark.verdict] += row_count
    return counts


def group_causes(rows: Iterable[Row], verdict: Verdict) -> list[Cause]:
    """The commonest first. Two checks that see one fault in a subject count it once."""
    cause_by_text: dict[str, Cause] = {}
    for row in rows:
        if row.verdict is not verdict:
            continue
        mark_by_text = {m.cause or m.name: m for m in row.marks if m.verdict is verdict}
        for text, mark in mark_by_text.items():
            cause_by_text.setdefault(text, Cause(mark, row.id)).count_by_language[row.language] += 1
    return sorted(cause_by_text.values(), key=lambda cause: (-cause.count, cause.mark))


def _question(result: Result, told: str) -> SampleIdentity | None:
    context = dict(result.context)
    if "visitor" not in context:
        return None
    labelled = context["visitor"], context.get("expected")
    return SampleIdentity(hash(context["visitor"]), hash(labelled), told)


@lru_cache(maxsize=1024)
def _shared(marks: tuple[Mark, ...]) -> tuple[Mark, ...]:
    """Most subjects have the same marks, and one copy serves them all."""
    return marks


@lru_cache(maxsize=1024)
def _shared_labels(labels: tuple[tuple[str, str], ...]) -> Mapping[str, str]:
    return dict(labels)


def slice_values(row: Row, key: str) -> list[str]:
    """A sample that expects two tools is in the slice of each."""
    if key == "subject":
        return [row.kind]
    value = row.labels.get(key, "")
    if key == "condition" and row.is_asked:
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
