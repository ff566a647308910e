"""A run on disk: `run.json`, `results.jsonl` and `audio/`. docs/runs.md gives the format."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

import msgspec

from pytest_voiceeval.errors import InputError, UsageError
from pytest_voiceeval.files.text import is_wide, read_lines, read_text
from pytest_voiceeval.results import Result, ResultKey

if TYPE_CHECKING:
    from filelock import BaseFileLock

FORMAT_VERSION = 1
RUN_FILE = "run.json"
RENDER_AGAIN_FILE = "render_again.jsonl"
RESULTS_FILE = "results.jsonl"
AUDIO_FOLDER = "audio"
CONVERSATION_FOLDERS = "conversation_folders"
"""In a run's settings, as paths from the run."""
CONVERSATION_HASHES = "conversation_files"
"""In a run's settings: by file, what `--resume` and `merge` must find unchanged."""
WAIVER_PREFIX = "waiver "
"""Waivers are stored with the gates, under names that start so."""
_LOCK_FILE = ".lock"
_MOST_RESULT_CHARS = 2**31 - 16
"""A result holds a whole reply, which may be far longer than a sample's line."""


@dataclass(frozen=True, slots=True)
class SuiteRecord:
    name: str
    path: str
    """From the run's folder, so that a project can be moved whole."""
    hash: str


class Gate(msgspec.Struct, frozen=True):
    """What one gate said."""

    name: str
    holds: bool
    detail: str
    is_skipped: bool = msgspec.field(default=False, name="skipped")
    """Nothing was decided: a shard leaves its gates to the merge, or a waiver matches nothing."""
    excused_count: int = 0
    """The failed subjects that it excuses and no earlier gate did."""
    is_inconclusive: bool = msgspec.field(default=False, name="inconclusive")
    """It does not hold, for want of evidence and through no fault of the subject's."""
    subjects: tuple[ResultKey, ...] = ()
    """If it holds, the failures that it covers and no earlier gate did. If it fails, those that
    count against it."""

    @property
    def is_waiver(self) -> bool:
        return self.name.startswith(WAIVER_PREFIX)

    @property
    def state(self) -> str:
        if self.is_skipped:
            return "skipped"
        if self.is_inconclusive:
            return "cannot conclude"
        return "holds" if self.holds else "fails"

    def __str__(self) -> str:
        state = "is skipped" if self.is_skipped else self.state
        return f"gate::{self.name} {state}: {self.detail}."


@dataclass(slots=True)
class RunInfo:
    format_version: int = FORMAT_VERSION
    name: str = ""
    status: Literal["running", "complete", "stopped"] = "running"
    started_at: str = ""
    finished_at: str | None = None
    model: str | None = None
    server: dict[str, Any] | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    suites: list[SuiteRecord] = field(default_factory=list)
    scorer_versions: dict[str, int] = field(default_factory=dict)
    selected_count: int = 0
    available_counts: dict[str, int] = field(default_factory=dict)
    """How many subjects each suite, the renders and the packs hold, whether selected or not."""
    skipped_counts: dict[str, int] = field(default_factory=dict)
    """By kind, the selected subjects that a mark skipped."""
    asked_at: str | None = None
    """For a replay, when the run that got its answers started."""
    shard: str | None = None
    """Such as `2/4`."""
    selection_hash: str | None = None
    whole_count: int | None = None
    """With the hash, the selection that all the shards share."""
    totals: dict[str, int] = field(default_factory=dict)
    gates: list[Gate] = field(default_factory=list)
    faults: dict[str, str] = field(default_factory=dict)
    """What failed the run as a whole, other than a gate."""
    pytest_html: str | None = None
    """The page of `--html`, as a path from the run."""

    @property
    def answered_at(self) -> str:
        """The same for all runs that score the same answers."""
        return self.asked_at or self.started_at

    @property
    def selection(self) -> str:
        """Such as `1 of 40 subjects`. It is empty unless some were left out."""
        available_count = sum(self.available_counts.values())
        selected_count = self.selected_count if self.whole_count is None else self.whole_count
        if selected_count >= available_count:
            return ""
        return f"{selected_count:,} of {available_count:,} subjects"

    def save(self, run_folder: Path) -> None:
        """Whole or not at all."""
        partial = run_folder / f"{RUN_FILE}.partial"
        partial.write_text(json.dumps(msgspec.to_builtins(self), indent=2) + "\n", encoding="ascii")
        partial.replace(run_folder / RUN_FILE)


def path_from_run(path: Path, run_folder: Path) -> str:
    """As a run stores it, so that a project can be moved with its runs."""
    try:
        return os.path.relpath(path, run_folder).replace(os.sep, "/")
    except ValueError:
        return path.as_posix()  # Another drive, on Windows.


def check_name_is_free(runs_folder: Path, name: str) -> None:
    if name and os.path.lexists(runs_folder / name):
        remedy = "Choose another name, or add --resume to finish it."
        raise UsageError(f"the run {runs_folder / name} exists, and is never overwritten. {remedy}")


def lock_run(folder: Path) -> BaseFileLock:
    """Makes the run ours to add to. The system lets go when the process ends, however it ends."""
    from filelock import FileLock, Timeout

    lock = FileLock(folder / _LOCK_FILE)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise UsageError(f"another process is writing the run {folder}. Let it end.") from None
    if (folder / RESULTS_FILE).is_file():
        _save_as_utf8(folder / RESULTS_FILE)
    return lock


def _save_as_utf8(path: Path) -> None:
    """Lines cannot be added to a file that PowerShell has saved again as UTF-16."""
    with path.open("rb") as file:
        if not is_wide(file.read(4)):
            return
    partial = path.with_name(f"{path.name}.partial")
    partial.write_bytes(read_text(path).encode())
    partial.replace(path)


class RunWriter:
    """Each result is on disk before the next is taken, so a killed run keeps what it had."""

    def __init__(
        self, runs_folder: Path, name: str, info: RunInfo, held_lock: BaseFileLock | None = None
    ) -> None:
        """With the lock of an existing run, it adds to that run."""
        try:
            self.folder = runs_folder / name if held_lock else _new_folder(runs_folder, name)
            self._lock = held_lock or lock_run(self.folder)
            self._results = (self.folder / RESULTS_FILE).open("ab")
        except (OSError, ValueError) as error:
            if isinstance(error, FileExistsError):
                check_name_is_free(runs_folder, name)
            remedy = "Give --runs-dir a folder that can be written."
            raise UsageError(f"the run cannot be stored ({error}). {remedy}") from error
        self._audio_folder = self.folder / AUDIO_FOLDER
        self._audio_names: set[str] = set()
        self._is_resumed = held_lock is not None
        self.info = info
        info.name, info.started_at = self.folder.name, info.started_at or now()

    def add(self, line: str, audio_by_name: Mapping[str, bytes]) -> None:
        """The audio goes first, so that no line names a file that is not whole."""
        for name, content in audio_by_name.items():
            if not self._audio_names:
                self._audio_folder.mkdir(exist_ok=True)
            if name not in self._audio_names:
                self._write_audio(self._audio_folder / name, content)
                self._audio_names.add(name)
        self._results.write(line.encode("ascii") + b"\n")
        self._results.flush()

    def _write_audio(self, path: Path, content: bytes) -> None:
        # An earlier result may name this very file, and a kill must not find it half rewritten.
        if not (self._is_resumed and path.is_file() and path.stat().st_size == len(content)):
            path.write_bytes(content)

    def finish(self, is_complete: bool) -> None:
        self.info.status = "complete" if is_complete else "stopped"
        self.info.finished_at = now()
        try:
            self._results.close()
            self.info.save(self.folder)
        finally:
            self._lock.release()


@dataclass(frozen=True, slots=True)
class StoredRun:
    folder: Path
    info: RunInfo

    @classmethod
    def open(cls, folder: Path) -> Self:
        if folder.name in (RUN_FILE, RESULTS_FILE):
            folder = folder.parent
        path = folder / RUN_FILE
        if not path.is_file():
            raise UsageError(
                f"{folder} is not a stored run: it has no {RUN_FILE}. {_runs_by(folder)}"
            )
        try:
            stored = json.loads(read_text(path))
            if stored["format_version"] > FORMAT_VERSION:
                cause = f"has format {stored['format_version']}, which is newer than this release"
                raise UsageError(f"{path} {cause}. Upgrade pytest-voiceeval.")
            info = msgspec.convert(stored, RunInfo)
        except (InputError, ValueError, LookupError, TypeError, RecursionError) as error:
            raise UsageError(f"{path} is damaged ({error}). Restore it from a copy.") from error
        return cls(folder, info)

    def results(self) -> Iterator[Result]:
        """In the order written, so a later result for a subject replaces an earlier one."""
        path = self.folder / RESULTS_FILE
        try:
            for number, line in enumerate(read_lines(path, _MOST_RESULT_CHARS), start=1):
                try:
                    if line.strip():
                        yield Result.from_dict(json.loads(line))
                except (ValueError, RecursionError) as error:
                    # A run that was killed can end in half a line.
                    if line.endswith("\n") or len(line) > _MOST_RESULT_CHARS:
                        remedy = "Delete that line, or restore the file from a copy."
                        raise UsageError(f"{path}:{number}: not a result. {remedy}") from error
        except InputError as error:
            raise UsageError(str(error)) from error

    def final_results(self) -> list[Result]:
        """The standing result of each subject, in the order of their keys."""
        result_by_key = {result.key: result for result in self.results()}
        return [result_by_key[key] for key in sorted(result_by_key)]

    def read_audio(self, name: str) -> bytes:
        path = self.folder / AUDIO_FOLDER / Path(name).name
        try:
            return path.read_bytes()
        except OSError as error:
            raise InputError(path, f"the stored audio cannot be read: {error.strerror}") from error


def _new_folder(runs_folder: Path, name: str) -> Path:
    """Making the folder is what claims the name, so two processes cannot share one."""
    runs_folder.mkdir(parents=True, exist_ok=True)
    if name:
        (runs_folder / name).mkdir()
        return runs_folder / name
    dated = datetime.now().strftime("%Y-%m-%d_%H-%M-%S")
    for number in count(1):
        folder = runs_folder / (dated if number == 1 else f"{dated}_{number}")
        try:
            folder.mkdir()
        except FileExistsError:
            continue
        break
    return folder


def _runs_by(folder: Path) -> str:
    names = sorted(path.parent.name for path in folder.parent.glob(f"*/{RUN_FILE}"))
    return f"Runs there: {', '.join(names[-5:])}." if names else "Give a folder such as runs/NAME."


def now() -> str:
    """To the millisecond, since a report orders runs by it and two can end in one second."""
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
