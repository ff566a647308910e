"""A model's whole answer to one sample, and its stored form."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from pytest_voiceeval.providers.conversation import Reply, Retry, Timing, ToolCall
from pytest_voiceeval.results import Json, JsonObject
from pytest_voiceeval.suite.written_calls import SplitText, split_text

_SUFFIX_BY_MARK = {b"RIF": "wav", b"Ogg": "ogg", b"fLa": "flac", b"ID3": "mp3"}


@dataclass(frozen=True)
class Move:
    """One reply, with the calls in its text told apart from its words."""

    reply: Reply
    offered: tuple[str, ...] = ()
    """The names of the tools that the model could call."""

    @cached_property
    def content(self) -> SplitText:
        return split_text(self.reply.content, self.offered)

    @cached_property
    def transcript(self) -> SplitText:
        return split_text(self.reply.transcript, self.offered)

    @property
    def calls(self) -> tuple[ToolCall, ...]:
        return self.reply.calls or self.content.calls or self.transcript.calls

    @property
    def words(self) -> str:
        return self.transcript.words or self.content.words


@dataclass(frozen=True, slots=True)
class Response:
    moves: tuple[Move, ...]
    """The first is the decision under test. Each later one follows replayed tool results."""
    server_speaks: bool
    heard: str | None = None
    """The last reply's audio, as a recogniser transcribed it."""

    @property
    def input_transcript(self) -> str | None:
        return self.moves[0].reply.input_transcript

    def after(self, retries: Sequence[Retry]) -> Response:
        first, *later = self.moves
        return replace(self, moves=(replace(first, reply=first.reply.after(retries)), *later))

    def timing(self) -> Timing:
        """As the visitor would wait: through every round, with tools that take no time."""
        total_s, first_token_s, first_audio_s = 0.0, None, None
        for timing in (move.reply.timing for move in self.moves):
            if first_token_s is None and timing.first_token_s is not None:
                first_token_s = total_s + timing.first_token_s
            if first_audio_s is None and timing.first_audio_s is not None:
                first_audio_s = total_s + timing.first_audio_s
            total_s += timing.total_s
        lag_s = sum(move.reply.timing.lag_s for move in self.moves)
        return Timing(total_s, first_token_s, first_audio_s, lag_s)

    def to_evidence(self) -> tuple[JsonObject, dict[str, bytes]]:
        """The JSON, and the audio files that it names."""
        files: dict[str, bytes] = {}
        rounds: list[Json] = [_reply_to_dict(move.reply, files) for move in self.moves]
        evidence: JsonObject = {
            "server_speaks": self.server_speaks,
            "heard": self.heard,
            "timing": _timing_to_dict(self.timing()),
            "rounds": rounds,
        }
        if offered := self.moves[0].offered:
            evidence["tools"] = list(offered)
        if lag_s := round(self.timing().lag_s, 4):
            evidence["lag_s"] = lag_s
        if retries := [retry for move in self.moves for retry in move.reply.retries]:
            evidence["retries"] = _retries_to_list(retries)
        if self.input_transcript is not None:
            evidence["input_transcript"] = self.input_transcript
        return evidence, files

    @classmethod
    def from_evidence(
        cls, evidence: Mapping[str, Any], read: Callable[[str], bytes], offered: tuple[str, ...]
    ) -> Response:
        moves = (Move(reply_from_dict(fields, read), offered) for fields in evidence["rounds"])
        return cls(tuple(moves), evidence["server_speaks"], evidence.get("heard"))


def words_to_speak(reply: Reply, offered: tuple[str, ...]) -> str:
    """A cascade voices a reply, but not the words that come with a call."""
    move = Move(reply, offered)
    return "" if move.calls else move.words


def reply_from_dict(fields: Mapping[str, Any], read: Callable[[str], bytes]) -> Reply:
    return Reply(
        content=fields["content"],
        transcript=fields["transcript"],
        calls=tuple(ToolCall(**call) for call in fields["calls"]),
        audio=read(fields["audio"]) if fields["audio"] else None,
        finish_reason=fields["finish_reason"],
        timing=Timing(**fields["timing"], lag_s=fields.get("lag_s", 0.0)),
        request_key=fields["request_key"],
        input_transcript=fields.get("input_transcript"),
        retries=tuple(Retry(**retry) for retry in fields.get("retries", ())),
    )


def _reply_to_dict(reply: Reply, files: dict[str, bytes]) -> JsonObject:
    audio_name = None
    if reply.audio is not None:
        suffix = _SUFFIX_BY_MARK.get(reply.audio[:3], "bin")
        audio_name = f"{hashlib.sha256(reply.audio).hexdigest()[:32]}.{suffix}"
        files[audio_name] = reply.audio
    fields: JsonObject = {
        "request_key": reply.request_key,
        "content": reply.content,
        "transcript": reply.transcript,
        "calls": [{"name": c.name, "arguments": c.arguments, "id": c.id} for c in reply.calls],
        "audio": audio_name,
        "finish_reason": reply.finish_reason,
        "timing": _timing_to_dict(reply.timing),
    }
    if lag_s := round(reply.timing.lag_s, 4):
        fields["lag_s"] = lag_s
    if reply.retries:
        fields["retries"] = _retries_to_list(reply.retries)
    if reply.input_transcript is not None:
        fields["input_transcript"] = reply.input_transcript
    return fields


def _retries_to_list(retries: Iterable[Retry]) -> list[Json]:
    return [{"cause": retry.cause, "spent_s": round(retry.spent_s, 4)} for retry in retries]


def _timing_to_dict(timing: Timing) -> JsonObject:
    seconds = {
        "first_token_s": timing.first_token_s,
        "first_audio_s": timing.first_audio_s,
        "total_s": timing.total_s,
    }
    return {name: None if value is None else round(value, 4) for name, value in seconds.items()}
