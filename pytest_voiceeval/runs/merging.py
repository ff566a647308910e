"""The shards of a run, joined into the run that one machine would have made."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import msgspec

from pytest_voiceeval.display import counted, listed, one_line, shown_path
from pytest_voiceeval.errors import InputError, UsageError
from pytest_voiceeval.files.json_values import canonical_json, quoted
from pytest_voiceeval.files.text import read_lines
from pytest_voiceeval.results import Json, ResultKey
from pytest_voiceeval.runs.gates.outcome import Baseline, RunOutcome, conclude
from pytest_voiceeval.runs.gates.policy import Policy
from pytest_voiceeval.runs.judge_totals import FAULT_NAME, JudgeTotals
from pytest_voiceeval.runs.pairing import lost_count
from pytest_voiceeval.runs.ratings import ratings_folder
from pytest_voiceeval.runs.store import (
    AUDIO_FOLDER,
    CONVERSATION_HASHES,
    RENDER_AGAIN_FILE,
    RESULTS_FILE,
    RunInfo,
    StoredRun,
    SuiteRecord,
    path_from_run,
)
from pytest_voiceeval.runs.takes import to_render_again
from pytest_voiceeval.runs.tally import Row, rows_of
from pytest_voiceeval.settings import affecting_results
from pytest_voiceeval.suite.locating import find_by_name

_MOST_SHARDS = 100_000


class RunFault(NamedTuple):
    """What fails a run as a whole, other than a gate."""

    holder: str
    name: str
    message: str


class _ListedRender(msgspec.Struct):
    """What merging needs of a line in the list of renders to make again."""

    take_of: str = ""


def merged_rows(runs: Sequence[StoredRun]) -> list[Row]:
    """Raises `UsageError` unless the runs are whole, alike and apart."""
    check_parts(runs)
    rows: list[Row] = []
    holder_by_key: dict[ResultKey, StoredRun] = {}
    for run in runs:
        own = rows_of(run.results())
        if missing_count := lost_count(run.info, own):
            lost = f"{name_of(run)} has lost {counted(missing_count, 'result')} since it was made"
            raise UsageError(f"{lost}. Copy it again, or finish it with --resume.")
        if doubled := [row for row in own if row.key in holder_by_key]:
            both = f"{name_of(holder_by_key[doubled[0].key])} and {name_of(run)}"
            ids = listed([row.id for row in doubled])
            raise UsageError(f"subjects are doubled: {both} both hold {ids}. Leave one run out.")
        holder_by_key |= dict.fromkeys((row.key for row in own), run)
        rows += own
    return sorted(rows, key=lambda row: row.key)


def merge(
    runs: Sequence[StoredRun],
    rows: Sequence[Row],
    folder: Path,
    policy: Policy,
    baseline: Baseline | None,
) -> tuple[RunOutcome, list[RunFault]]:
    """`rows` are from `merged_rows`. The run appears whole or not at all."""
    if os.path.lexists(folder):
        raise UsageError(f"{folder} exists, and is never overwritten. Choose another --out.")
    info = _merged_info(runs, folder)
    faults = list(_faults(runs))
    info.faults = {fault.name: fault.message for fault in faults}
    info.settings = info.settings | policy.to_settings()
    outcome = conclude(info, rows, policy, baseline)
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".merging-", dir=folder.parent) as aside:
            _write(runs, rows, info, Path(aside, "run"))
            Path(aside, "run").rename(folder)
    except OSError as error:
        raise UsageError(f"the merged run cannot be stored: {error}") from error
    return outcome, faults


def _merged_info(runs: Sequence[StoredRun], folder: Path) -> RunInfo:
    infos = [run.info for run in runs]
    selected_count = sum(info.selected_count for info in infos)
    if infos[0].shard is not None and selected_count != infos[0].whole_count:
        counts = f"{selected_count:,} subjects, where the whole run has {infos[0].whole_count}"
        raise UsageError(f"the shards hold {counts}. Run them again with the same options.")
    suites = {s.name: _moved(s, run, folder) for run in runs for s in run.info.suites}
    return replace(
        next((info for info in infos if info.server is not None), infos[0]),
        name=folder.name,
        started_at=min(info.started_at for info in infos),
        finished_at=max(info.finished_at or "" for info in infos),
        suites=list(suites.values()),
        selected_count=selected_count,
        available_counts={name: n for info in infos for name, n in info.available_counts.items()},
        skipped_counts=dict(sum((Counter(info.skipped_counts) for info in infos), Counter())),
        asked_at=min(info.answered_at for info in infos),
        pytest_html=None,
        shard=None,
        selection_hash=None,
        whole_count=None,
    )


def _faults(runs: Sequence[StoredRun]) -> Iterator[RunFault]:
    for run in runs:
        for name, message in run.info.faults.items():
            if name != FAULT_NAME:
                yield RunFault(name_of(run), name, str(message))
    # Only the whole run shows whether the judge answered anything.
    if runs[0].info.settings.get("judge_gate"):
        totals = JudgeTotals()
        for run in runs:
            for result in run.final_results():
                totals.add(result)
        for name, message in totals.gate_faults(is_shard=False).items():
            yield RunFault("The merged run", name, message)


def _moved(suite: SuiteRecord, run: StoredRun, folder: Path) -> SuiteRecord:
    """A shard that was copied from another machine no longer lies beside its suite."""
    path = Path(os.path.normpath(run.folder.absolute() / suite.path))
    found = path if path.is_file() else find_by_name(suite.name, [Path.cwd()])
    return suite if found is None else replace(suite, path=path_from_run(found, folder))


def _write(runs: Sequence[StoredRun], rows: Sequence[Row], info: RunInfo, folder: Path) -> None:
    folder.mkdir()
    with (folder / RESULTS_FILE).open("w", encoding="ascii", newline="\n") as lines:
        for run in runs:
            for result in run.final_results():
                print(result.to_line(), file=lines)
    for run in runs:
        for source in _files(run.folder / AUDIO_FOLDER, "*"):
            (folder / AUDIO_FOLDER).mkdir(exist_ok=True)
            shutil.copyfile(source, folder / AUDIO_FOLDER / source.name)
        for source in _files(ratings_folder(run.folder), "*.jsonl"):
            ratings_folder(folder).mkdir(exist_ok=True)
            with (ratings_folder(folder) / source.name).open("ab") as joined:
                joined.write(source.read_bytes().rstrip(b"\n") + b"\n")
    if listed_renders := "".join(_lines_to_render_again(runs, rows)):
        (folder / RENDER_AGAIN_FILE).write_text(listed_renders, "utf-8")
    info.save(folder)


def _lines_to_render_again(runs: Sequence[StoredRun], rows: Sequence[Row]) -> Iterator[str]:
    """A shard may list a line of which another shard holds a good take, or which it lists too."""
    unlisted = {row.render.take_of for row in to_render_again(rows) if row.render}
    for path in (path for run in runs for path in _files(run.folder, RENDER_AGAIN_FILE)):
        for number, line in enumerate(read_lines(path), start=1):
            try:
                take_of = msgspec.json.decode(line, type=_ListedRender).take_of
            except msgspec.DecodeError:
                cause = "the line is damaged. Copy the file again, or delete it."
                raise InputError(path, cause, number) from None
            if not take_of or take_of in unlisted:
                unlisted.discard(take_of)
                yield line.rstrip("\n") + "\n"


def _files(folder: Path, pattern: str) -> list[Path]:
    """A link is not followed: a shard from elsewhere could point it at any file."""
    return [path for path in folder.glob(pattern) if path.is_file() and not path.is_symlink()]


def check_parts(runs: Sequence[StoredRun]) -> None:
    """Raises one `UsageError` that names every fault."""
    if faults := [*_shard_faults(runs), *_unfinished(runs), *_disagreements(runs)]:
        raise UsageError("\n  ".join(["these runs cannot be merged:", *faults]))


def name_of(run: StoredRun) -> str:
    """By path, since shards from several machines often share a name."""
    return one_line(shown_path(run.folder.absolute()))


def _shard_faults(runs: Sequence[StoredRun]) -> Iterator[str]:
    shards = [run for run in runs if run.info.shard is not None]
    if not shards:
        return
    yield from (f"{name_of(run)} is not a shard." for run in runs if run.info.shard is None)
    numbered = [(*_read_shard(run), name_of(run)) for run in shards]
    totals = {total for _, total, _ in numbered}
    if len(totals) > 1:
        each = listed([f"{name} is {number}/{total}" for number, total, name in numbered], 20)
        yield f"They were split in different ways: {each}."
        return
    total = totals.pop()
    names_by_number: dict[int, list[str]] = {number: [] for number in range(1, total + 1)}
    for number, _, name in numbered:
        names_by_number[number].append(name)
    if missing := [f"{number}/{total}" for number, names in names_by_number.items() if not names]:
        subject = "Shard {} is" if len(missing) == 1 else "Shards {} are"
        yield f"{subject.format(listed(missing, 20))} missing."
    for number, names in names_by_number.items():
        if len(names) > 1:
            yield f"Shard {number}/{total} is doubled: {' and '.join(names)}."


def _read_shard(run: StoredRun) -> tuple[int, int]:
    number, _, total = str(run.info.shard).partition("/")
    if number.isdecimal() and total.isdecimal() and 1 <= int(number) <= int(total) <= _MOST_SHARDS:
        return int(number), int(total)
    raise UsageError(f"the `shard` of {name_of(run)} is damaged. Restore it from a copy.")


def _unfinished(runs: Sequence[StoredRun]) -> Iterator[str]:
    for run in runs:
        if run.info.status != "complete":
            shard = f" (shard {one_line(run.info.shard)})" if run.info.shard else ""
            yield f"{name_of(run)}{shard} did not finish. Finish it with --resume."


def _disagreements(runs: Sequence[StoredRun]) -> Iterator[str]:
    first_by_trait: dict[str, tuple[StoredRun, Json]] = {}
    told = set()
    for run in runs:
        for trait, value in _traits(run.info).items():
            first, first_value = first_by_trait.setdefault(trait, (run, value))
            if canonical_json(value) != canonical_json(first_value) and trait not in told:
                told.add(trait)
                both = (
                    f"{one_line(quoted(v), 80)} in {name_of(r)}"
                    for r, v in [(first, first_value), (run, value)]
                )
                yield f"They differ in {trait}: {', but '.join(both)}."


def _traits(info: RunInfo) -> dict[str, Json]:
    """What every part must share. A part with no samples knows no model or suite."""
    traits: dict[str, Json] = {"scorer versions": dict(info.scorer_versions)}
    traits |= {f"the suite {one_line(suite.name)}": suite.hash[:12] for suite in info.suites}
    if info.server is not None:
        traits["the model"] = info.model
        traits["whether the server speaks"] = info.server.get("speaks")
    if isinstance(tools_files := info.settings.get("tools_files"), dict):
        traits |= {f"the tools.json of {one_line(name)}": h for name, h in tools_files.items()}
    if isinstance(hashes := info.settings.get(CONVERSATION_HASHES), dict):
        traits |= {one_line(file_id): digest for file_id, digest in hashes.items()}
    if info.shard is not None:
        traits["the subjects selected"] = [info.whole_count, info.selection_hash]
    for name in (*(option.setting for option in affecting_results()), "strict_review"):
        traits[f"the setting `{name}`"] = info.settings.get(name) or None
    return traits
