"""A conversation once it is read: what the caller does, and what is expected of the agent."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import TypeAlias

from pytest_voiceeval.conversation.evidence import Act, CallMade
from pytest_voiceeval.conversation.script_format import (
    WrittenAssistant,
    WrittenCaller,
    WrittenHangUp,
    WrittenKeys,
    WrittenLine,
    WrittenOutcome,
    WrittenScript,
    WrittenSidecar,
    WrittenSilence,
    WrittenStep,
    WrittenUser,
)
from pytest_voiceeval.display import shown_path
from pytest_voiceeval.files.documents import read_document
from pytest_voiceeval.files.fields import OtherKeys, Place
from pytest_voiceeval.files.hashes import content_hash, file_hash
from pytest_voiceeval.files.json_values import as_text
from pytest_voiceeval.language.detection import LANGUAGE_NAMES, detect_language
from pytest_voiceeval.providers.conversation import Tool
from pytest_voiceeval.results import JsonObject
from pytest_voiceeval.suite.authoring.excerpts import (
    AudioExcerpt,
    channel_index,
    existing_file,
    find_recording,
)
from pytest_voiceeval.suite.authoring.script_format import ShortCall, ShortCalls, in_long_form
from pytest_voiceeval.suite.authoring.script_turns import expected_call, flattened, other_move
from pytest_voiceeval.suite.sample import Expected, ExpectedCall
from pytest_voiceeval.suite.sample_format import WrittenCall, results_by_tool
from pytest_voiceeval.suite.tools import TOOLS_FILE, ToolCatalogue, read_tools_file

LONGEST_HESITATION_S = 3.0
ANY_STEP = -1
"""Stands for a turn that no script wrote, of which only the script's top level speaks."""
_END_OF_TURN_S = 1.5
_BACKCHANNEL = re.compile(r"\W*(m+[ -]?h+m+|m+h*m+|h+m+|uh[ -]?huh|hum([ -]hum)?|aj[aá])\W*", re.I)


@dataclass(frozen=True, slots=True)
class Phrase:
    """Words, a recording of them, or both."""

    text: str
    recording: Path | bytes | None = None
    pause_before_s: float = 0.0


@dataclass(frozen=True, slots=True)
class CallerStep:
    act: Act
    phrases: tuple[Phrase, ...] = ()
    keys: str = ""
    interrupt_after_s: float | None = None
    silence_after_s: float = 0.0

    @property
    def words(self) -> str:
        return " ".join(filter(None, [self.keys, *(phrase.text for phrase in self.phrases)]))


@dataclass(frozen=True, slots=True)
class AssistantStep:
    expected: Expected
    within_s: float | None = None
    end_of_turn_s: float = _END_OF_TURN_S
    utterance_count: int = 1
    """More where the script has several `assistant` steps in a row."""
    names_calls: bool = False
    """Even to say that there must be none."""
    now: datetime | None = None
    has_own_limit: bool = False

    @property
    def needs_words(self) -> bool:
        moves = (self.expected, *self.expected.other_moves)
        return any(move.facts or move.never_say or move.criteria for move in moves)


Step: TypeAlias = CallerStep | AssistantStep


@dataclass(frozen=True, slots=True)
class ExpectedOutcome:
    calls: tuple[ExpectedCall, ...] | None = None
    never_calls: tuple[str, ...] = ()
    state: JsonObject | None = None


@dataclass(frozen=True, slots=True)
class Script:
    place: Place
    language: str
    family: str
    any_turn: AssistantStep
    outcome: ExpectedOutcome
    steps: tuple[Step, ...] = ()
    simulated_caller: WrittenCaller | None = None
    system: str = ""
    tools: tuple[Tool, ...] = ()
    tool_results: Mapping[str, Sequence[str]] = field(default_factory=dict)
    parameters: JsonObject = field(default_factory=dict)
    limit_s: float = 0.0
    recording: Path | None = None
    """Of a call that has already taken place."""
    caller_channel: int = 0
    recorded_calls: tuple[CallMade, ...] | None = None
    transcript: tuple[WrittenLine, ...] = ()

    @property
    def assistant_steps(self) -> list[AssistantStep]:
        return [step for step in self.steps if isinstance(step, AssistantStep)]

    @property
    def phrases(self) -> list[Phrase]:
        return [one for step in self.steps if isinstance(step, CallerStep) for one in step.phrases]

    @property
    def needs_words(self) -> bool:
        steps = (self.any_turn, *self.assistant_steps)
        return self.simulated_caller is not None or any(step.needs_words for step in steps)

    @property
    def needs_calls(self) -> bool:
        in_outcome = self.outcome.calls is not None or bool(self.outcome.never_calls)
        return in_outcome or any(step.names_calls for step in self.assistant_steps)

    @property
    def expected_tool_names(self) -> set[str]:
        of_turns = (call for step in self.assistant_steps for call in step.expected.calls)
        return {call.name for call in (*(self.outcome.calls or ()), *of_turns)}

    @property
    def criteria(self) -> list[list[str]]:
        steps = (self.any_turn, *self.assistant_steps)
        moves = (move for step in steps for move in (step.expected, *step.expected.other_moves))
        return [list(move.criteria) for move in moves if move.criteria]

    def assistant_step(self, index: int | None) -> AssistantStep:
        step = self.any_turn if index is None or index == ANY_STEP else self.steps[index]
        assert isinstance(step, AssistantStep)
        return step

    def question_hash(self) -> str:
        """Covers what the agent is told, and no label: a corrected label can be scored again."""
        caller = self.simulated_caller
        told = [
            [self.system, [tool.definition for tool in self.tools], dict(self.tool_results)],
            [self.parameters, caller and [caller.goal, caller.knows]],
            [_as_told(step) for step in self.steps],
            [_recording_hash(self.recording), self.caller_channel],
        ]
        return content_hash(json.dumps(told, sort_keys=True).encode())


def read_script(path: Path) -> Script:
    """Raises `InputError`."""
    top = _top_of(path)
    written: WrittenScript = top.read(WrittenScript)
    if written.turns and written.caller:
        raise top.at("caller").error("takes the place of `turns`. Keep one of them.")
    spoken = " ".join(step.user or "" for step in written.turns if isinstance(step, WrittenUser))
    detected = detect_language(spoken) if not written.language else None
    tools = _read_tools(written.tools, path)
    script = replace(
        _with_expectations(written, tools),
        language=written.language or (detected if detected and detected in LANGUAGE_NAMES else ""),
        simulated_caller=written.caller,
        system=written.system,
        parameters=written.parameters,
        limit_s=written.limit,
    )
    any_turn = replace(script.any_turn, end_of_turn_s=written.end_of_turn or _END_OF_TURN_S)
    reader = _StepReader(any_turn, tools)
    for step in written.turns:
        reader.add(step)
    reader.finish()
    script = replace(script, any_turn=any_turn, steps=tuple(reader.steps))
    if not (script.assistant_steps or written.caller):
        raise top.at("turns").error("has nothing to test. Add an `assistant` step.")
    if reader.silent_s >= written.limit:
        raise top.at("turns").error(f"is silent for longer than the `limit` of {written.limit:g} s")
    in_outcome = in_long_form(written.outcome.calls or []) if written.outcome else []
    results = _results_of(in_outcome) | _results_of(reader.written_calls)
    return replace(script, tool_results=results | results_by_tool(written.tool_results))


def read_recorded(recording: Path, sidecar: Path | None) -> Script:
    """Raises `InputError`."""
    top = _top_of(sidecar) if sidecar else Place(shown_path(recording), None, {})
    written: WrittenSidecar = top.read(WrittenSidecar)
    made = (
        CallMade(call.expected().name, as_text(call.expected().arguments), call.result_text())
        for call in in_long_form(written.calls or [])
    )
    in_outcome = in_long_form(written.outcome.calls or []) if written.outcome else []
    return replace(
        _with_expectations(written, ()),
        tool_results=_results_of(in_outcome),
        recording=recording,
        caller_channel=channel_index(written.caller),
        transcript=tuple(written.transcript),
        recorded_calls=None if written.calls is None else tuple(made),
    )


class _StepReader:
    """Joins the written steps into whole turns."""

    def __init__(self, any_turn: AssistantStep, tools: Sequence[Tool]) -> None:
        self._any_turn = any_turn
        self._tools = tools
        self._pending_calls: list[WrittenCall] = []
        self.steps: list[Step] = []
        self.written_calls: list[WrittenCall] = []
        self.silent_s = 0.0

    def add(self, written: WrittenStep) -> None:
        last = self.steps[-1] if self.steps else None
        if isinstance(last, CallerStep) and last.act == "hang_up":
            raise written.place.error("comes after `hang_up`, which ends the call")
        if isinstance(written, ShortCall):
            self._pending_calls.append(written.in_long_form())
        elif isinstance(written, ShortCalls):
            self._pending_calls += in_long_form(written.tool_calls)
        elif isinstance(written, WrittenAssistant):
            self._add_assistant(written)
        else:
            self.finish()
            self._add_caller(written)

    def finish(self) -> None:
        """Calls with no words after them still make a turn of the assistant's."""
        if self._pending_calls:
            place = self._pending_calls[0].place
            self._add_assistant(
                WrittenAssistant(assistant=None, place=place, own_keys=OtherKeys({}))
            )

    def _add_assistant(self, written: WrittenAssistant) -> None:
        calls = [*self._pending_calls, *in_long_form(written.calls or [])]
        others = [call for other in written.other_moves for call in other.written_calls()]
        self._pending_calls, self.written_calls = [], [*self.written_calls, *calls, *others]
        position = self._open_assistant_position()
        before = self._any_turn if position is None else self.steps[position]
        assert isinstance(before, AssistantStep)
        earlier = before.expected
        own = replace(
            earlier,
            calls=(*earlier.calls, *(expected_call(call, self._tools) for call in calls)),
            reference=f"{earlier.reference} {written.assistant or ''}".strip(),
            facts=earlier.facts + written.facts,
            never_say=earlier.never_say + flattened(written.never_say),
            criteria=earlier.criteria + written.criteria,
        )
        moves = (_inheriting(other_move(other, self._tools), own) for other in written.other_moves)
        step = AssistantStep(
            replace(own, other_moves=(*earlier.other_moves, *moves)),
            within_s=before.within_s if written.within is None else written.within,
            end_of_turn_s=written.end_of_turn or before.end_of_turn_s,
            utterance_count=before.utterance_count + (position == len(self.steps) - 1),
            names_calls=before.names_calls or bool(calls or others) or written.calls is not None,
            now=datetime.fromisoformat(written.now) if written.now else before.now,
            has_own_limit=before.has_own_limit or written.within is not None,
        )
        if position is None:
            self.steps.append(step)
        else:
            self.steps[position] = step

    def _open_assistant_position(self) -> int | None:
        """That of the assistant's turn which is still going on: a backchannel does not end it."""
        for position, step in reversed(list(enumerate(self.steps))):
            if isinstance(step, AssistantStep):
                return position
            if step.act != "backchannel":
                break
        return None

    def _add_caller(
        self, written: WrittenUser | WrittenKeys | WrittenSilence | WrittenHangUp
    ) -> None:
        last = self.steps[-1] if self.steps else None
        if isinstance(written, WrittenSilence):
            self.silent_s += written.silence
            if isinstance(last, CallerStep) and last.act != "backchannel":
                self.steps[-1] = replace(
                    last, silence_after_s=last.silence_after_s + written.silence
                )
            else:
                self.steps.append(CallerStep("silence", silence_after_s=written.silence))
            return
        after_s = written.interrupt_after
        if after_s is not None and self._open_assistant_position() is None:
            raise written.place.at("interrupt_after").error("needs an `assistant` step before it")
        if isinstance(written, WrittenKeys):
            self.steps.append(CallerStep("keys", keys=written.dtmf, interrupt_after_s=after_s))
        elif isinstance(written, WrittenHangUp):
            if written.hang_up is not False:
                self.steps.append(CallerStep("hang_up", interrupt_after_s=after_s))
        elif isinstance(last, CallerStep) and _is_hesitating(last):
            phrase = replace(_phrase(written), pause_before_s=last.silence_after_s)
            self.steps[-1] = replace(last, phrases=(*last.phrases, phrase), silence_after_s=0.0)
        else:
            self.steps.append(CallerStep(_act_of(written), (_phrase(written),), "", after_s))


def _is_hesitating(step: CallerStep) -> bool:
    return step.act == "speech" and step.silence_after_s <= LONGEST_HESITATION_S


def _act_of(written: WrittenUser) -> Act:
    if written.interrupt_after is None:
        if written.backchannel:
            raise written.place.at("backchannel").error("needs `interrupt_after`, to say when")
        return "speech"
    looks_like_one = written.backchannel is None and _BACKCHANNEL.fullmatch(written.user or "")
    return "backchannel" if written.backchannel or looks_like_one else "speech"


def _phrase(written: WrittenUser) -> Phrase:
    text = (written.user or "").strip()
    audio = (
        written.audio if isinstance(written.audio, AudioExcerpt) else AudioExcerpt(written.audio)
    )
    if audio.path.strip():
        return Phrase(text, find_recording(audio, written.place.at("audio")))
    if not any(map(str.isalnum, text)):
        raise written.place.error("has neither words nor `audio`")
    return Phrase(text)


def _inheriting(move: Expected, outer: Expected) -> Expected:
    return replace(
        move,
        language=move.language or outer.language,
        never_say=outer.never_say + move.never_say,
        criteria=move.criteria or outer.criteria,
    )


def _with_expectations(written: WrittenScript | WrittenSidecar, tools: Sequence[Tool]) -> Script:
    if written.outcome is not None and written.outcome.state == {}:
        raise written.place.at("outcome").at("state").error("lists no key, so it checks nothing")
    expected = Expected(
        language=written.language, never_say=flattened(written.never_say), criteria=written.criteria
    )
    now = datetime.fromisoformat(written.now) if written.now else None
    return Script(
        place=written.place,
        language=written.language,
        family=written.family,
        any_turn=AssistantStep(expected, written.within, now=now),
        outcome=_outcome(written.outcome, tools),
        tools=tuple(tools),
    )


def _outcome(written: WrittenOutcome | None, tools: Sequence[Tool]) -> ExpectedOutcome:
    if written is None:
        return ExpectedOutcome()
    calls = tuple(expected_call(call, tools) for call in in_long_form(written.calls or []))
    return ExpectedOutcome(
        None if written.calls is None else calls, written.never_calls, written.state
    )


def _results_of(calls: Iterable[WrittenCall]) -> dict[str, list[str]]:
    results: dict[str, list[str]] = {}
    for call in calls:
        if (result := call.result_text()) is not None:
            results.setdefault(call.expected().name, []).append(result)
    return results


def _read_tools(written: Place | None, script: Path) -> tuple[Tool, ...]:
    if written is not None and str(written.value).lower().endswith(".json"):
        return tuple(read_tools_file(existing_file(written.value, written)).values())
    known, unknown, _ = ToolCatalogue(script.parent).read(written)
    if written is not None and unknown:
        remedy = f"Write it out, or put it in a {TOOLS_FILE} beside the script."
        raise written.error(f"names {unknown[0]}, which has no schema. {remedy}")
    return known


def _top_of(path: Path) -> Place:
    shown = Path(shown_path(path))
    top = Place(shown, 1, read_document(shown, typed=True))
    if not isinstance(top.value, dict):
        raise top.fault("is not a conversation. `voiceeval init` writes an example.")
    return top


def _as_told(step: Step) -> object:
    if isinstance(step, AssistantStep):
        return step.utterance_count
    phrases = [
        [one.text, _recording_hash(one.recording), one.pause_before_s] for one in step.phrases
    ]
    return [step.act, phrases, step.keys, step.interrupt_after_s, step.silence_after_s]


def _recording_hash(recording: Path | bytes | None) -> str | None:
    if isinstance(recording, Path):
        return file_hash(recording)
    return content_hash(recording) if recording else None
