"""Conversations in a run."""

from __future__ import annotations

import json
import os
import uuid
from collections.abc import Iterable, Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from pytest_voiceeval.conversation.evidence import ConversationEvidence
from pytest_voiceeval.conversation.recordings import (
    ConversationFile,
    add_sidecar,
    find_conversations,
    measure_recording,
    transcribe_turns,
)
from pytest_voiceeval.conversation.scoring import answered_turns, describe, score_conversation
from pytest_voiceeval.conversation.script import Script
from pytest_voiceeval.conversation.timeline import find_moments
from pytest_voiceeval.display import counted, listed, one_line, shown_path
from pytest_voiceeval.errors import AudioError, InputError, RequestError, UsageError
from pytest_voiceeval.exchange import ConversationInfo
from pytest_voiceeval.files.hashes import content_hash
from pytest_voiceeval.kinds import CONVERSATION
from pytest_voiceeval.providers.redaction import Secrets
from pytest_voiceeval.results import Check, Result, Variant, Verdict
from pytest_voiceeval.runs.latency import LAG_REMEDY
from pytest_voiceeval.runs.store import (
    CONVERSATION_FOLDERS,
    CONVERSATION_HASHES,
    RunInfo,
    path_from_run,
)
from pytest_voiceeval.session.calling import ConversationAttempt, Switchboard
from pytest_voiceeval.session.input_files import FoundFile, InputFile, Places
from pytest_voiceeval.session.pipeline import (
    Context,
    Judgement,
    Pipeline,
    Subject,
    Variants,
    variant_name,
)
from pytest_voiceeval.suite.evidence import audio_name

if TYPE_CHECKING:
    from pytest_voiceeval.runs.gates.policy import Vocabulary
    from pytest_voiceeval.suite.checks.registry import JudgeReading
    from pytest_voiceeval.suite.judging import ReplyJudge

_LARGEST_STORED_RECORDING_BYTES = 100_000_000
_TELLING_LAG_S = 0.1


class _Item(NamedTuple):
    file_id: str
    file: ConversationFile
    variant: Variant

    @property
    def plain_id(self) -> str:
        return f"{self.file_id}::{CONVERSATION.name}"

    @property
    def id(self) -> str:
        return f"{self.file_id}::{variant_name(CONVERSATION.name, Variant(self.variant.condition))}"


@dataclass(slots=True)
class _Gathered:
    item: _Item
    attempt: ConversationAttempt | None = None
    error: Check | None = None
    readings: list[JudgeReading | None] = field(default_factory=list)
    kept_checks: tuple[Check, ...] = ()


class Conversations(Pipeline[_Item, _Gathered]):
    kind = CONVERSATION

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._file_by_path: dict[Path, ConversationFile] = {}
        self._script_by_path: dict[Path, Script | InputError] = {}
        self._roots: list[Path] = []
        self._come_from_replay = False
        self._switchboard = Switchboard(context)
        self._inputs: Sequence[InputFile] = ()
        self._stored_count = 0
        self._selected: list[InputFile] = []
        self._notes: list[str] = []
        self._late_count = self._frame_count = self._unread_count = 0

    def locate(self, places: Places) -> list[Path]:
        named, replayed = super().locate(places), self.context.replayed
        if (
            replayed is None
            or named
            or places.were_typed
            or self.settings.suites
            or not self._stored
        ):
            return named
        self._come_from_replay = True
        recorded = replayed.info.settings.get(CONVERSATION_FOLDERS) or ()
        stored = [Path(os.path.normpath(replayed.folder / folder)) for folder in recorded]
        usual = [folder / CONVERSATION.folder for folder in places.search_folders]
        if folders := [*filter(Path.is_dir, stored)] or [*filter(Path.is_dir, usual)][:1]:
            return folders
        moved = f"the conversations of the run {replayed.folder.name} are no longer where they were"
        raise UsageError(f"{moved}. Give their place with --conversations.")

    def find(self, places: Places, named: Sequence[Path]) -> Iterator[FoundFile]:
        root_by_place = {}
        for place in places.under(CONVERSATION.folder):
            folders = (place, *place.parents)
            root_by_place[place] = next(f for f in folders if f.name.lower() == CONVERSATION.folder)
        for root in named:
            root_by_place |= dict.fromkeys(places.within([root]), root)
        for root in filter(Path.is_dir, dict.fromkeys(root_by_place.values())):
            files, unused_audio = find_conversations(root)
            if root in named and not files:
                lacking = "there is no script or two-channel recording in that folder"
                raise UsageError(f"--conversations {shown_path(root)}: {lacking}.")
            self._roots.append(root)
            if unused_audio:
                names = listed([shown_path(path) for path in unused_audio])
                self._notes.append(
                    f"Warning: in no script, and with one channel, so not tested: {names}."
                )
            for file in files:
                self._file_by_path[file.path] = file
                yield FoundFile(file.path, root, root.name.lower() == CONVERSATION.folder)
                if file.sidecar in root_by_place:
                    places.replace(file.sidecar, [os.fspath(file.path)])

    def start(self) -> None:
        if self.context.replayed is None:
            _ = self.context.services.caller
            if self._switchboard.protocol == "chat":
                self._switchboard.server.find_own_target()

    def subjects(self, file: InputFile) -> Iterator[Subject[_Item]]:
        own = self._file_by_path[file.path]
        labels = self._labels(own)
        # A recording is the same however often it is read.
        for variant in [Variant()] if own.is_recording else self._variants.of(CONVERSATION.name):
            name = variant_name(CONVERSATION.name, variant)
            yield Subject(
                file,
                name,
                _Item(file.file_id, own, variant),
                labels=(*labels.items(), ("condition", variant.condition)),
                title=f"{one_line(file.path.name)} ({name})",
                waits=not (own.is_recording or self.context.replayed) or bool(self.settings.judge),
            )

    def is_wanted(self, subject: Subject[_Item]) -> bool:
        """`--replay RUN` alone means the conversations that the run chose."""
        replayed, item = self.context.replayed, subject.content
        if replayed is None or not self._come_from_replay or replayed.info.status != "complete":
            return True
        is_stored = (item.id, item.variant.repeat) in self._stored
        return is_stored or sum(replayed.info.totals.values()) > self._stored_count

    def gather(self, subject: Subject[_Item]) -> _Gathered:
        gathered = _Gathered(subject.content)
        try:
            gathered.attempt = attempt = self._new_attempt(subject.content)
            self._get_evidence(attempt, gathered)
            gathered.readings = self._judge_turns(attempt)
        except InputError as error:
            gathered.error = _error("script", str(error), "invalid script")
        except AudioError as error:
            detail = f"{shown_path(subject.file.path)}: {error}"
            gathered.error = _error("audio", detail, "no usable audio")
        except RequestError as error:
            gathered.error = _error("request", str(error), error.cause)
        if gathered.attempt is not None:
            gathered.attempt.evidence = self._without_keys(gathered.attempt.evidence)
        return gathered

    def score(self, gathered: _Gathered) -> Judgement:
        attempt = gathered.attempt
        if attempt is None:
            return Judgement(
                self._result(gathered.item, (gathered.error,) if gathered.error else ())
            )
        script, evidence = attempt.script, attempt.evidence
        if evidence.is_timed:
            evidence.moments = find_moments(evidence)
        if gathered.error is None and evidence.caller_fault:
            detail = f"the simulated caller strayed: {evidence.caller_fault}"
            gathered.error = _error("request", detail, "caller strayed")
        if gathered.error is not None:
            checks: tuple[Check, ...] = (gathered.error,)
        else:
            answered = list(answered_turns(script, evidence, attempt.audio_by_name.__getitem__))
            readings = gathered.readings or [None] * len(answered)
            checks = score_conversation(
                script, evidence, answered, readings, self.settings.require_audio
            )
            kept_names = {check.name for check in gathered.kept_checks}
            checks = (*(c for c in checks if c.name not in kept_names), *gathered.kept_checks)
        return Judgement(self._result(gathered.item, checks, evidence), attempt.audio_by_name)

    def result_with(self, subject: Subject[_Item], check: Check) -> Result:
        return self._result(subject.content, (check,))

    def prepare(self) -> None:
        has_scripts = not all(file.is_recording for file in self._file_by_path.values())
        if has_scripts and self._asks_chat_server:
            self._switchboard.server.profile()

    def select(self, files: Sequence[InputFile]) -> None:
        self._selected = list(files)
        if self.context.replayed is None:
            scripts = ((file.path, self._read(file.path)) for file in files)
            self._switchboard.refuse_unfit([(p, s) for p, s in scripts if isinstance(s, Script)])

    def available_counts(self, files: Sequence[InputFile]) -> dict[str, int]:
        self._inputs = files
        recorded = [file.is_recording for file in self._file_by_path.values()]
        script_count = recorded.count(False) * len(self._variants.of_all)
        return {CONVERSATION.folder: recorded.count(True) + script_count}

    def describe(self, info: RunInfo, run_folder: Path) -> None:
        info.settings[CONVERSATION_FOLDERS] = [
            path_from_run(root, run_folder) for root in self._roots
        ]
        files = self._inputs
        info.settings[CONVERSATION_HASHES] = {f.file_id: self._hash_of(f.path) for f in files}
        replayed, switchboard = self.context.replayed, self._switchboard
        if replayed is not None:
            info.model = replayed.info.model
            self._notes.insert(0, f"Replayed the conversations of {shown_path(replayed.folder)}.")
        elif not all(self._file_by_path[file.path].is_recording for file in self._selected):
            if self._asks_chat_server:
                profile = switchboard.server.profile()
                info.model, info.server = profile.model, profile.to_dict()
                self._notes += profile.compromises()
            info.model = info.model or self.settings.model or None
            place = (
                f"at {self.context.services.address}" if self.settings.url else "in this process"
            )
            how = f"over {switchboard.protocol}" if switchboard.is_live else "turn by turn"
            self._notes.insert(0, f"Called the agent {place}, {how}.")

    def add_names(self, vocabulary: Vocabulary) -> None:
        vocabulary.has_other_subjects = True
        for file in self._file_by_path.values():
            family = self._labels(file).get("family")
            vocabulary.values_by_key.setdefault("family", set()).update([family] if family else [])

    def needed_files(self) -> Iterable[Path]:
        return (path for root in self._roots for path in root.rglob("*") if path.is_file())

    def node_id(self, result: Result, files: Sequence[InputFile]) -> str:
        file_id = result.plain_id.partition("::")[0]
        return f"{file_id}::{variant_name(CONVERSATION.name, result.variant)}"

    def observe(self, result: Result) -> None:
        evidence = ConversationEvidence.of(result)
        self._frame_count += evidence.frame_count
        self._late_count += sum(late_s > _TELLING_LAG_S for _, late_s in evidence.late_frames)
        spoken = [turn for turn in evidence.turns if turn.speaker == "assistant"]
        self._unread_count += bool(spoken) and all(turn.words is None for turn in spoken)

    def notes(self) -> list[str]:
        notes = list(self._notes)
        if self._unread_count:
            unread = counted(self._unread_count, "conversation")
            notes.append(
                f"The agent's words are not known in {unread}, so reply.* "
                "was not checked. --asr adds them."
            )
        if self._late_count:
            late = f"{self._late_count:,} of {self._frame_count:,} frames went over 100 ms late"
            notes.append(
                f"Warning: this machine fell behind: {late}. No agent is blamed for it. "
                f"{LAG_REMEDY}."
            )
        return notes

    @property
    def _asks_chat_server(self) -> bool:
        switchboard = self._switchboard
        is_chat = self.context.replayed is None and switchboard.protocol == "chat"
        return is_chat and switchboard.server.is_named

    @cached_property
    def _variants(self) -> Variants:
        return Variants(self.context)

    @cached_property
    def _stored(self) -> dict[tuple[str, int], Result]:
        results = self.context.replayed.final_results() if self.context.replayed else []
        self._stored_count = len(results)
        return {(r.id, r.repeat): r for r in results if r.kind == CONVERSATION.name}

    @cached_property
    def _reply_judge(self) -> ReplyJudge | None:
        if (judge := self.context.services.judge) is None:
            return None

        from pytest_voiceeval.suite.judging import ReplyJudge

        return ReplyJudge.of(judge, self.settings.rubrics, self.settings.judge_gate)

    def _read(self, path: Path) -> Script | InputError:
        if path not in self._script_by_path:
            try:
                self._script_by_path[path] = self._file_by_path[path].read()
            except InputError as error:
                self._script_by_path[path] = error
        return self._script_by_path[path]

    def _labels(self, file: ConversationFile) -> dict[str, str]:
        script = self._read(file.path)
        labels = (
            {"language": script.language, "family": script.family}
            if isinstance(script, Script)
            else {}
        )
        return {name: value for name, value in labels.items() if value}

    def _hash_of(self, path: Path) -> str:
        """Of what it says and what it expects, however it was saved."""
        script = self._read(path)
        if isinstance(script, InputError):
            return ""
        return content_hash(json.dumps([script.place.value, script.question_hash()]).encode())[:16]

    def _new_attempt(self, item: _Item) -> ConversationAttempt:
        if isinstance(script := self._read(item.file.path), InputError):
            raise script
        call_id = f"CA{uuid.uuid4().hex}"
        info = ConversationInfo(item.plain_id, call_id, json.loads(json.dumps(script.place.value)))
        evidence = ConversationEvidence(question_hash=script.question_hash(), call_id=call_id)
        return ConversationAttempt(item.file.path, info, script, item.variant.condition, evidence)

    def _get_evidence(self, attempt: ConversationAttempt, gathered: _Gathered) -> None:
        script, switchboard = attempt.script, self._switchboard
        if self.context.replayed is not None:
            self._replay(attempt, gathered)
        else:
            # Until it is whole, a replay must not take it for the agent's doing.
            attempt.evidence.is_broken = True
            if script.recording is None:
                switchboard.hold(attempt)
            else:
                _read_recording(attempt, script.recording)
            switchboard.hooks.add_outcome(attempt.path, attempt.info, attempt.evidence)
            attempt.evidence.is_broken = False
        evidence, transcribe = attempt.evidence, switchboard.transcriber(script)
        if transcribe is not None and evidence.is_timed:
            tracks = script.recording or attempt.audio_by_name[evidence.audio or ""]
            transcribe_turns(evidence, tracks, transcribe)

    def _replay(self, attempt: ConversationAttempt, gathered: _Gathered) -> None:
        run, item = self.context.replayed, gathered.item
        assert run is not None
        stored = self._stored.get((item.id, item.variant.repeat))
        evidence = ConversationEvidence.of(stored) if stored else ConversationEvidence()
        if stored is None or evidence.is_broken or not evidence.turns:
            why = f" It ended in error: {stored.checks[0].detail}" if stored else ""
            raise RequestError(
                f"the run {run.folder.name} lacks this conversation.{why}", "not in the run"
            )
        if evidence.question_hash != attempt.evidence.question_hash:
            cause = f"the caller's side has changed since the run {run.folder.name}"
            raise RequestError(f"{cause}. Hold the conversation again.", "script changed")
        attempt.audio_by_name = {name: run.read_audio(name) for name in evidence.audio_names()}
        attempt.evidence = evidence = deepcopy(evidence)
        add_sidecar(attempt.script, evidence)
        # Decisions are applied afresh, since they may have changed.
        unsettled = {review.name: review.to_check() for review in evidence.settled}
        evidence.settled = ()
        if self.settings.judge:
            evidence.judge = {}
        elif evidence.judge:
            judged = [check for check in stored.checks if check.name.startswith("judge.")]
            if evidence.judged_criteria != attempt.script.criteria:
                judged = [check for check in judged if check.name != "judge.criteria"]
            gathered.kept_checks = tuple(unsettled.get(check.name, check) for check in judged)

    def _judge_turns(self, attempt: ConversationAttempt) -> list[JudgeReading | None]:
        if (reply_judge := self._reply_judge) is None:
            return []
        readings: list[JudgeReading | None] = []
        for one in answered_turns(
            attempt.script, attempt.evidence, attempt.audio_by_name.__getitem__
        ):
            reading = reply_judge.read(one.sample, one.response) if one.turn.words else None
            for rubric, answer in reply_judge.answers(reading) if reading else ():
                attempt.evidence.judge[f"{rubric.name} {one.position}"] = answer.to_record()
            readings.append(reading)
        attempt.evidence.judged_criteria = attempt.script.criteria
        reply_judge.judge.require_known()
        return readings

    def _without_keys(self, evidence: ConversationEvidence) -> ConversationEvidence:
        """An agent or a hook can say a key back in any of its strings."""
        services = self.context.services
        secrets = services.endpoint.secrets if self.settings.url else Secrets.of_environment()
        for turn in evidence.turns:
            turn.words = turn.words and secrets.hide_in_words(turn.words)
        for call in evidence.calls:
            call.name, call.arguments = map(secrets.hide_in_words, (call.name, call.arguments))
            call.result = call.result and secrets.hide_in_words(call.result)
        evidence.state = evidence.state and secrets.hide_in_words(evidence.state)
        return evidence

    def _result(
        self, item: _Item, checks: tuple[Check, ...], evidence: ConversationEvidence | None = None
    ) -> Result:
        evidence, labels = evidence or ConversationEvidence(), self._labels(item.file)
        if item.variant.condition:
            labels |= {"condition": item.variant.condition, "sample": item.plain_id}
        repeat = item.variant.repeat
        return Result(
            item.id, CONVERSATION.name, checks, labels, describe(evidence), evidence, repeat
        )


def _read_recording(attempt: ConversationAttempt, recording: Path) -> None:
    attempt.evidence.protocol, attempt.evidence.call_id = "recording", ""
    measure_recording(attempt.script, attempt.evidence)
    if recording.stat().st_size <= _LARGEST_STORED_RECORDING_BYTES:
        content = recording.read_bytes()
        attempt.evidence.audio = audio_name(content)
        attempt.audio_by_name[attempt.evidence.audio] = content


def _error(name: str, detail: str, cause: str) -> Check:
    return Check(f"{CONVERSATION.name}.{name}", Verdict.ERROR, detail, cause=cause)
