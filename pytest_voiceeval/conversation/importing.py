"""A conversation that has taken place, as a script to edit: for samples, or to hold it again."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import yaml

from pytest_voiceeval.conversation.caller import STOCK_RESULT
from pytest_voiceeval.conversation.evidence import CallMade, ConversationEvidence, Turn
from pytest_voiceeval.conversation.script import Script
from pytest_voiceeval.display import shown_path
from pytest_voiceeval.errors import InputError, UsageError
from pytest_voiceeval.files.documents import read_document
from pytest_voiceeval.files.fields import Place
from pytest_voiceeval.files.json_values import parse_json
from pytest_voiceeval.files.text import read_lines
from pytest_voiceeval.language.detection import LANGUAGE_NAMES, detect_language
from pytest_voiceeval.providers.conversation import Tool, UserTurn
from pytest_voiceeval.results import Json, JsonObject
from pytest_voiceeval.suite.authoring.script_turns import as_written
from pytest_voiceeval.suite.checks.arguments import parse_arguments
from pytest_voiceeval.suite.sample_format import TurnReader, WrittenTurn
from pytest_voiceeval.suite.tools import ToolCatalogue

_MARGIN_S = 0.15
_HEADING = """\
# The `assistant` lines and the calls are what the agent did, right or wrong. Correct them to what
# it should do, and add the `facts` that each reply must carry.
"""
_KEPT_FOR_SAMPLES = ("family", "now", "never_say", "criteria")
_KEPT_TO_HOLD_AGAIN = (
    *_KEPT_FOR_SAMPLES,
    "parameters",
    "within",
    "end_of_turn",
    "limit",
    "outcome",
)
_JSON_TYPES = {bool: "boolean", int: "number", float: "number", list: "array", dict: "object"}


@dataclass(slots=True)
class PastConversation:
    evidence: ConversationEvidence
    audio_by_name: dict[str, bytes | Path] = field(default_factory=dict)
    script: Script | None = None
    """The one that it followed, if that is still as it was."""
    system: str = ""
    tools: Sequence[Tool] = ()
    has_parallel_calls: bool = False
    """The calls of one turn were made together, and not one after the other."""


def read_chat_log(path: Path) -> PastConversation:
    """Messages in the chat protocol's form: a list, an object with `messages`, or one a line."""
    shown = Path(shown_path(path))
    log = Place(
        shown, 1, _json_lines(shown) if ".jsonl" in path.name.lower() else read_document(shown)
    )
    if isinstance(log.value, list) and log.value and log.at(0).has("messages", "turns"):
        if len(log.value) > 1:
            raise log.fault(
                "holds several conversations. `voiceeval suite build` reads it as it is."
            )
        log = log.at(0)
    messages = next((log.at(key) for key in ("messages", "turns") if log.has(key)), log)
    reader, evidence = TurnReader({}), ConversationEvidence(turns=[Turn("caller", "dial")])
    for turn in reader.read(messages.read(list[WrittenTurn]), may_end_on_calls=True):
        if isinstance(turn, UserTurn):
            evidence.turns.append(Turn("caller", words=turn.text))
            continue
        results = turn.results or (None,) * len(turn.calls)
        for call, result in zip(turn.calls, results, strict=True):
            evidence.calls.append(
                CallMade(call.name, call.arguments, result, turn=len(evidence.turns))
            )
        evidence.turns.append(Turn("assistant", words="" if turn.calls else turn.text))
    if not any(turn.speaker == "assistant" for turn in evidence.turns):
        raise messages.fault("holds no message of the assistant's.")
    for position, message in enumerate(messages.value):
        parts = message.get("content") if isinstance(message.get("content"), list) else []
        if any(isinstance(part, dict) and part.get("type") == "tool_use" for part in parts):
            form = "Give calls as `tool_calls`, and results in messages with the role `tool`."
            raise messages.at(position).fault(f"has a `tool_use` block, which is not read. {form}")
    tools = ToolCatalogue(path.parent).read(log.at("tools") if log.has("tools") else None).tools
    system = "\n\n".join(reader.system_texts)
    return PastConversation(evidence, system=system, tools=tools, has_parallel_calls=True)


def write_script(past: PastConversation, path: Path, is_for_samples: bool) -> int:
    """Returns the number of the caller's clips, which go in a folder beside it."""
    writer = _Writer(past, f"{path.stem}-audio", is_for_samples)
    fields = writer.fields()
    files = {path.parent / name: content for name, content in writer.clip_by_name.items()}
    text = yaml.safe_dump(fields, sort_keys=False, allow_unicode=True, width=100)
    files[path] = (_HEADING + text).encode()
    if taken := next((file for file in files if file.exists()), None):
        raise UsageError(
            f"{shown_path(taken)} exists, and is never overwritten. Choose another --out."
        )
    try:
        for file, content in files.items():
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content)
    except OSError as error:
        raise UsageError(f"{shown_path(path)} cannot be written: {error.strerror}.") from error
    return len(writer.clip_by_name)


class _Writer:
    def __init__(self, past: PastConversation, audio_folder: str, is_for_samples: bool) -> None:
        self._past = past
        self._evidence = past.evidence
        self._audio_folder = audio_folder
        self._is_for_samples = is_for_samples
        self.clip_by_name: dict[str, bytes] = {}

    def fields(self) -> JsonObject:
        past, script = self._past, self._past.script
        detected = detect_language(" ".join(turn.words or "" for turn in self._evidence.turns))
        language = (script and script.language) or (
            detected if detected in LANGUAGE_NAMES else "en"
        )
        fields: JsonObject = {"language": language}
        if system := past.system or (script and script.system):
            fields["system"] = system
        if tools := self._tools():
            fields["tools"] = tools
        for key in _KEPT_FOR_SAMPLES if self._is_for_samples else _KEPT_TO_HOLD_AGAIN:
            if script and script.place.has(key):
                # Plain values, without the lines that they were read from.
                fields[key] = parse_json(json.dumps(script.place.at(key).value))
        return fields | {"turns": list(self._steps())}

    def _tools(self) -> list[Json]:
        """A tool that we only saw being called gets the schema that its arguments suggest."""
        known = self._past.tools or (self._past.script.tools if self._past.script else ())
        definitions = {tool.name: parse_json(json.dumps(tool.definition)) for tool in known}
        for call in self._evidence.calls if self._is_for_samples or not self._past.script else ():
            properties: JsonObject = {
                name: {"type": _JSON_TYPES.get(type(value), "string")}
                for name, value in _arguments_of(call).items()
            }
            parameters: JsonObject = {"type": "object", "properties": properties}
            definitions.setdefault(call.name, {"name": call.name, "parameters": parameters})
        return list(definitions.values())

    def _steps(self) -> Iterator[Json]:
        turns, last_reply = self._evidence.turns, None
        for position, turn in enumerate(turns):
            if turn.speaker == "caller":
                yield from self._caller_steps(turn, last_reply)
                last_reply = last_reply if turn.act == "backchannel" else None
            elif turn.answers is not None or not turn.sounds:
                made = (call for call in self._evidence.calls if call.turn == position)
                calls: list[Json] = [*map(_call_step, made)]
                if self._past.has_parallel_calls and len(calls) > 1:
                    calls = [{"calls": calls}]
                yield from calls
                yield from self._assistant_steps(turn)
                last_reply = turn

    def _caller_steps(self, turn: Turn, last_reply: Turn | None) -> Iterator[JsonObject]:
        step: JsonObject = {}
        if turn.act in ("speech", "backchannel"):
            step = {"user": turn.words}
        elif turn.act == "keys":
            step = {"user" if self._is_for_samples else "dtmf": turn.words}
        elif turn.act == "silence" and turn.sounds and not self._is_for_samples:
            step = {"silence": f"{turn.end_s - turn.start_s:.1f}s"}
        if not step or (turn.act == "backchannel" and (self._is_for_samples or not last_reply)):
            return
        if turn.act != "keys" and "user" in step and (clip := self._clip_of(turn)):
            step["audio"] = name = f"{self._audio_folder}/turn{len(self.clip_by_name) + 1:02}.wav"
            self.clip_by_name[name] = clip
        cuts_in = last_reply and turn.sounds and (turn.cuts_in or turn.start_s < last_reply.end_s)
        if last_reply and cuts_in and "silence" not in step and not self._is_for_samples:
            step["interrupt_after"] = f"{turn.start_s - last_reply.start_s:.1f}s"
            if turn.act == "backchannel":
                step["backchannel"] = True
        yield step

    def _assistant_steps(self, turn: Turn) -> Iterator[JsonObject]:
        if turn.words is None and self._is_for_samples:
            raise UsageError("samples need the agent's words. Add --asr whisper/base.")
        if turn.words == "":
            return
        step: JsonObject = {"assistant": turn.words}
        asked = self._evidence.turns[turn.answers or 0]
        if self._past.script is not None and asked.step is not None:
            script = self._past.script
            expected = script.assistant_step(asked.step).expected
            step["assistant"] = expected.reference or turn.words
            lists: dict[str, list[Json]] = {
                "facts": [forms[0] if len(forms) == 1 else list(forms) for forms in expected.facts],
                "never_say": [*expected.never_say[len(script.any_turn.expected.never_say) :]],
                "criteria": [*expected.criteria[len(script.any_turn.expected.criteria) :]],
            }
            step |= {key: values for key, values in lists.items() if values}
        yield step

    def _clip_of(self, turn: Turn) -> bytes | None:
        from pytest_voiceeval.audio.reading import Clip, encode_wav, excerpt, open_channels

        source = self._past.audio_by_name.get(turn.audio or self._evidence.audio or "")
        if source is None or not turn.sounds:
            return source if isinstance(source, bytes) else None
        with open_channels(source) as channels:
            side = channels[self._evidence.caller_channel]
            samples = excerpt(side, turn.start_s - _MARGIN_S, turn.end_s + _MARGIN_S)
            return encode_wav(Clip(samples, side.sample_rate_hz))


def _call_step(call: CallMade) -> JsonObject:
    result = as_written(STOCK_RESULT if call.result is None else call.result)
    return {"call": call.name, "arguments": _arguments_of(call), "result": result}


def _arguments_of(call: CallMade) -> JsonObject:
    try:
        return parse_arguments(call.arguments)
    except ValueError:
        return {}


def _json_lines(path: Path) -> list[Json]:
    values = []
    for number, line in enumerate(read_lines(path), start=1):
        try:
            values += [parse_json(line)] if line.strip() else []
        except ValueError as error:
            raise InputError(path, f"the line is {error}", number) from error
    return values
