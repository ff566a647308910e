"""The body of a chat request."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterator, Sequence
from itertools import count
from typing import Any

import orjson
import pybase64

from pytest_voiceeval.providers.adapting import adapted
from pytest_voiceeval.providers.chat.dialect import Dialect
from pytest_voiceeval.providers.conversation import AssistantTurn, Conversation, UserTurn
from pytest_voiceeval.providers.extras import merged, named_voice, with_voice_at

Message = dict[str, Any]

_VOICE = "alloy"


def request_body(conversation: Conversation, model: str, dialect: Dialect) -> dict[str, Any]:
    conversation, extra = adapted(conversation, dialect), dict(conversation.extra_body)
    body: dict[str, Any] = {"model": model} if model else {}
    if tools := conversation.tools:
        body["tools"] = [{"type": "function", "function": tool.definition} for tool in tools]
    body["messages"] = messages(conversation)
    if conversation.system and not dialect.takes_system:
        body["messages"] = _with_system_in_first_turn(body["messages"])
    if dialect.streams:
        body["stream"] = True
    if dialect.streams and dialect.counts_tokens:
        body["stream_options"] = {"include_usage": True}
    if dialect.speech != "none":
        body["modalities"] = ["text", "audio"]
    if dialect.speech in ("pcm16", "wav"):
        body["audio"] = {"voice": _VOICE, "format": dialect.speech}
    if dialect.needs_top_level_voice and (voice := named_voice(extra)):
        body["voice"] = voice
    return merged(body, with_voice_at(extra, "audio")) if extra else body


def to_wire(body: dict[str, Any]) -> bytes:
    """The standard library takes 50 times as long over base64 audio."""
    try:
        return orjson.dumps(body)
    except TypeError:
        # A lone surrogate or a huge integer, which only the standard library takes.
        return json.dumps(body).encode()


def messages(conversation: Conversation) -> list[Message]:
    # Nine letters and digits, the only form of id that Mistral's template takes.
    fresh_ids = (f"call{number:05}" for number in count(1))
    written = [{"role": "system", "content": conversation.system}] if conversation.system else []
    for turn in conversation.turns:
        if isinstance(turn, UserTurn):
            written.append(_user_message(turn))
        else:
            written += _assistant_messages(turn, fresh_ids)
    return written


def request_key(sent: Sequence[Message]) -> str:
    """The same for the same conversation, whatever its call ids."""
    digest = hashlib.sha256()
    for message in sent:
        content = message.get("content") or ""
        pieces = [message["role"]]
        parts: list[Message] = [{"text": content}] if isinstance(content, str) else content
        for part in parts:
            pieces.append(part["input_audio"]["data"] if "input_audio" in part else part["text"])
        for call in message.get("tool_calls") or ():
            pieces += [call["function"]["name"], call["function"]["arguments"]]
        for piece in pieces:
            digest.update(piece.encode("utf-8", errors="replace"))
            digest.update(b"\0")
    return digest.hexdigest()[:32]


def _user_message(turn: UserTurn) -> Message:
    if turn.wav is None:
        return {"role": "user", "content": turn.text}
    audio = {"data": pybase64.b64encode_as_string(turn.wav), "format": "wav"}
    return {"role": "user", "content": [{"type": "input_audio", "input_audio": audio}]}


def _assistant_messages(turn: AssistantTurn, fresh_ids: Iterator[str]) -> list[Message]:
    if not turn.calls:
        return [{"role": "assistant", "content": turn.text}]
    calls, results = [], []
    for call, result in zip(turn.calls, turn.results, strict=True):
        call_id = call.id or next(fresh_ids)
        function = {"name": call.name, "arguments": call.arguments}
        calls.append({**call.attached, "id": call_id, "type": "function", "function": function})
        results.append({"role": "tool", "tool_call_id": call_id, "content": result})
    return [{"role": "assistant", "content": turn.text or None, "tool_calls": calls}, *results]


def _with_system_in_first_turn(written: list[Message]) -> list[Message]:
    """Where Mistral's own templates put it, for a model with no system role."""
    system, first, *later = written
    instructions, content = system["content"], first["content"]
    if first["role"] != "user":
        return [{"role": "user", "content": instructions}, first, *later]
    if isinstance(content, str):
        return [first | {"content": f"{instructions}\n\n{content}"}, *later]
    return [first | {"content": [{"type": "text", "text": instructions}, *content]}, *later]
