"""What the probes of all protocols share. Their requests hold nothing of any sample."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

from pytest_voiceeval.audio.wav import wav_header
from pytest_voiceeval.errors import ServerUnusableError
from pytest_voiceeval.providers.address import Address
from pytest_voiceeval.providers.chat.dialect import Dialect, ToolsIn
from pytest_voiceeval.providers.conversation import (
    AssistantTurn,
    Conversation,
    Reply,
    Tool,
    ToolCall,
    Turn,
    UserTurn,
)
from pytest_voiceeval.providers.extras import named_voice
from pytest_voiceeval.results import JsonObject

PROBE_OPENING = "This is a connection test."
PROBE_PROMPT = f"{PROBE_OPENING} Call no tool. Whatever you hear, say only: ready."
PROBE_SENTENCE = "The yellow train is leaving the station."
HALF_SECOND_OF_SILENCE = wav_header(8000, 16_000) + bytes(16_000)
PROBE_RETRIES = 5
"""Whatever --retries says. A server that loses a fifth of its requests fails 1 probe in 15,000."""
PROBE_BACKOFF_S = 0.4
"""At most, so that a dead server is soon known."""


def probe_speech() -> bytes:
    """`PROBE_SENTENCE`, in Piper's `ljspeech` voice."""
    return Path(__file__).with_name("probe_speech.wav").read_bytes()


def plain_tool(name: str, description: str) -> Tool:
    parameters: JsonObject = {"type": "object", "properties": {}}
    return Tool(name, {"name": name, "description": description, "parameters": parameters})


_TOOL = plain_tool("unused", "Never call this.")


class NoAudioError(ServerUnusableError):
    """The server could be asked in writing."""

    def __init__(self, address: Address, reason: str, other_remedy: str = "") -> None:
        self.reason = reason
        remedy = (
            "To send the visitor's words in its place, add --input text. "
            "To put a recogniser before it, add --input cascade."
        )
        super().__init__(f"the server at {address} {reason}. {remedy} {other_remedy}".strip())


@dataclass(frozen=True, slots=True)
class Needs:
    """What a run will ask of a server."""

    hears_audio: bool = True
    asks_for_speech: bool = True
    extra_body: JsonObject = field(default_factory=dict)
    tools_in: ToolsIn = "auto"
    insists_on_audio: bool = False
    """Even where the server seems to drop it."""

    def allows(self, dialect: Dialect) -> bool:
        """A voice that the server refuses must stop the run, not turn it into a silent one."""
        if dialect.speech == "none":
            return not self.names_voice
        return self.asks_for_speech

    def allows_tools(self, are_in_request: bool) -> bool:
        return self.tools_in in ("auto", "request" if are_in_request else "prompt")

    @property
    def names_voice(self) -> bool:
        return named_voice(self.extra_body) is not None or "speaker" in self.extra_body

    def conversation(self, dialect: Dialect, wav: bytes = HALF_SECOND_OF_SILENCE) -> Conversation:
        turns: list[Turn] = []
        if dialect.takes_assistant_turns:
            turns += [UserTurn("Are you there?"), AssistantTurn("Ready.")]
        turns.append(UserTurn(wav=wav) if self.hears_audio else UserTurn("Now?"))
        tools = (_TOOL,) if dialect.takes_tools else ()
        return Conversation(PROBE_PROMPT, tools, tuple(turns), self.extra_body)

    def conversation_after_a_call(self, dialect: Dialect) -> Conversation:
        before = self.conversation(dialect)
        call = AssistantTurn("", (ToolCall(_TOOL.name, "{}"),), ('{"done": true}',))
        return replace(before, turns=(before.turns[-1], call))


def says_nothing(reply: Reply) -> bool:
    """A model may answer the probe's silence with none, or call its tool. Either has no audio."""
    words = f"{reply.content}{reply.transcript}".strip()
    return reply.audio is None and (bool(reply.calls) or not words or _TOOL.name in words)


def unmet_need(
    address: Address, refusal: str, needs: Needs, is_met: Callable[[Needs], bool]
) -> ServerUnusableError | None:
    """Which need makes the server refuse, found by dropping each."""
    without_body, without_audio = replace(needs, extra_body={}), replace(needs, hears_audio=False)
    refuses = f"the server at {address} refuses what --body adds ({refusal})"
    body_fault = f"{refuses}. Correct it, or leave it out."
    if needs.extra_body and is_met(without_body):
        return ServerUnusableError(body_fault)
    if needs.hears_audio and is_met(without_audio):
        return NoAudioError(address, f"does not take audio ({refusal})")
    if needs.extra_body and needs.hears_audio and is_met(replace(without_audio, extra_body={})):
        remedy = "add --input text or --input cascade"
        return ServerUnusableError(f"{body_fault} It takes no audio either: {remedy}.")
    return None
