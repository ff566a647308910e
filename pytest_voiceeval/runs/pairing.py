"""Which results of two runs can be compared, and when their comparison would prove nothing."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from pytest_voiceeval.display import counted, one_line
from pytest_voiceeval.results import DECISION_CHECK, Verdict
from pytest_voiceeval.runs.store import RunInfo
from pytest_voiceeval.runs.tally import NOUN_BY_KIND, Row, has_too_many_errors

_LEAST_SHARE_OF_BASE = 0.9
"""A suite may lose a few samples between two runs."""
_LEAST_SHARE_OF_NEW = 0.5
"""It may gain many, since a baseline excuses none that it lacks."""
_LEAST_TEXT_LIKENESS = 0.6
"""Two models may be given one line with other tags, or with its numbers spelt out."""
_GOOD = (Verdict.PASS, Verdict.REVIEW)


class Pair(NamedTuple):
    before: Row
    after: Row


def pair_rows(base: Sequence[Row], new: Sequence[Row]) -> list[Pair]:
    """Repeats pair by number, which keeps the two sides alike when one run has more of them."""
    base_suites, new_suites = ({row.suite for row in rows if row.suite} for rows in (base, new))
    # A lone suite may be a renamed copy.
    start = 1 if len(base_suites) == len(new_suites) == 1 else 0
    base_by_key = {row.key[start:]: row for row in base}
    named_alike = (
        Pair(base_by_key[k], row) for row in new if (k := row.key[start:]) in base_by_key
    )
    pairs = list(filter(_is_one_subject, named_alike))
    # Two folders of renders, of which only one may keep its files in `wavs/`.
    for name_of in (str, file_name_of):
        old = _unpaired_renders(base, {pair.before.id for pair in pairs}, name_of)
        now = _unpaired_renders(new, {pair.after.id for pair in pairs}, name_of)
        pairs += [Pair(old[name], row) for name, row in now.items() if name in old]
    return pairs


def file_name_of(render_name: str) -> str:
    return render_name.rpartition("/")[2]


def _unpaired_renders(
    rows: Sequence[Row], paired_ids: set[str], name_of: Callable[[str], str]
) -> dict[str, Row]:
    """Those whose name no other render of the run has."""
    named = [(name_of(row.render.name), row) for row in rows if row.render]
    counts = Counter(name for name, _ in named)
    return {name: row for name, row in named if counts[name] == 1 and row.id not in paired_ids}


def _is_one_subject(pair: Pair) -> bool:
    """Suites share ids. Under one name, a prompt or a label may be edited, but not the visitor."""
    before, after = pair.before.question, pair.after.question
    if before is None or after is None:
        return True
    if pair.before.suite == pair.after.suite:
        return before.visitor == after.visitor
    return before.labelled == after.labelled and not is_asked_differently(pair)


def says_other_lines(pair: Pair) -> bool:
    """Two folders may number different sentences alike."""
    before, after = (row.render.text.casefold() if row.render else "" for row in pair)
    if not before or not after or before == after:
        return False
    return SequenceMatcher(None, before, after, autojunk=False).ratio() < _LEAST_TEXT_LIKENESS


def is_asked_differently(pair: Pair) -> bool:
    before, after = pair.before.question, pair.after.question
    return bool(before and after and before.told and after.told and before.told != after.told)


def lost_checks(pairs: Sequence[Pair]) -> Counter[str]:
    """For each check that ran before and no longer does, the subjects that it left."""
    lost: Counter[str] = Counter()
    dropped: Counter[str] = Counter()
    still_run = {DECISION_CHECK}
    shows_only_faults = _checks_that_show_only_faults([pair.before for pair in pairs])
    for before, after in pairs:
        ran, runs = before.check_outcomes(), after.check_outcomes()
        still_run.update(runs)
        # A failure is counted as one, whatever it kept from running.
        if after.verdict not in _GOOD:
            continue
        for name in ran.keys() - runs.keys() - shows_only_faults:
            if after.lacks_evidence_for(name):
                lost[name] += 1
            elif ran[name] and before.verdict in _GOOD:
                dropped[name] += 1
    # A check can rightly pass over some subjects. One that now passes over all was turned off.
    return lost + Counter({name: n for name, n in dropped.items() if name not in still_run})


def _checks_that_show_only_faults(rows: Sequence[Row]) -> set[str]:
    """Such as `reply.cut`, on a server where only a cut can be seen. Its skip is the good news."""
    marks = {mark for row in rows for mark in row.marks}
    unread = {m.name for m in marks if m.verdict is Verdict.SKIP and m.lacks_evidence}
    return unread - {mark.name for mark in marks if mark.verdict is Verdict.PASS}


def coverage_obstacles(
    base: Sequence[Row], new: Sequence[Row], pairs: Sequence[Pair], new_is_partial: bool
) -> Iterator[str]:
    """Where samples are compared, renders or packs that only one run has are no obstacle."""
    paired_kinds = {pair.after.kind for pair in pairs}
    has_asked_pair = any(pair.after.is_asked for pair in pairs)
    for kind, noun in NOUN_BY_KIND.items() if pairs else ():
        if kind not in paired_kinds and has_asked_pair:
            continue
        paired = [pair for pair in pairs if pair.after.kind == kind]
        shared_count = _subject_count([pair.after for pair in paired], kind)
        base_count, new_count = _subject_count(base, kind), _subject_count(new, kind)
        shared = f"the runs share only {counted(shared_count, noun)}"
        if shared_count < base_count * (1 if new_is_partial else _LEAST_SHARE_OF_BASE):
            yield f"{shared} of the base run's {base_count:,}"
        elif shared_count < new_count * _LEAST_SHARE_OF_NEW:
            yield f"{shared} of the new run's {new_count:,}"
        unchecked_count = sum(pair.after.is_unchecked for pair in paired)
        if unchecked_count * 2 > len(paired):
            yield f"{unchecked_count:,} of {counted(len(paired), 'result')} lack evidence"


def _subject_count(rows: Sequence[Row], kind: str) -> int:
    return len({(row.suite, row.plain_id) for row in rows if row.kind == kind})


def run_obstacles(info: RunInfo, rows: Sequence[Row]) -> Iterator[str]:
    name = one_line(info.name, 100)
    if info.status != "complete":
        yield f"the run {name} did not finish"
    if has_too_many_errors(rows):
        error_count = sum(row.verdict is Verdict.ERROR for row in rows)
        yield f"{error_count:,} of the {len(rows):,} subjects of {name} ended in error"
    if not is_whole(info):
        yield f"the run {name} is only shard {info.shard}"


def share_answers(base: RunInfo, new: RunInfo) -> bool:
    """One run, a copy of it, or its answers scored again."""
    return bool(base.answered_at) and base.answered_at == new.answered_at


def lost_count(info: RunInfo, rows: Sequence[Row]) -> int:
    """Results that the run ended with and no longer has, as after a copy that was cut short."""
    return max(sum(info.totals.values()) - len(rows), 0)


def is_whole(info: RunInfo) -> bool:
    return info.shard in (None, "1/1")
