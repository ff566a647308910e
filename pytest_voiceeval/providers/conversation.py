"""What is asked of a model and what it answers, whatever the protocol."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from typing import Literal, Protocol, TypeAlias

from pytest_voiceeval.results import Json, JsonObject

UNKNOWN_ENDING = "unknown"
"""The finish reason of a reply that its server may have cut without saying so."""
ServerFamily: TypeAlias = Literal["", "liquid", "vllm-omni"]


@dataclass(frozen=True, slots=True)
class Tool:
    name: str
    definition: JsonObject
    """The `function` object of the chat protocol: name, description and parameters."""

    @property
    def schema(self) -> JsonObject:
        parameters = self.definition.get("parameters")
        return parameters if isinstance(parameters, dict) else {}


@dataclass(frozen=True, slots=True)
class ToolCall:
    name: str
    arguments: str
    """As the model wrote them, which may not be valid JSON."""
    id: str = ""
    attached: JsonObject = field(default_factory=dict, compare=False, repr=False)
    """The server's own fields on the call, such as a thought signature, which it wants back."""


@dataclass(frozen=True, slots=True)
class UserTurn:
    text: str = ""
    wav: bytes | None = None
    recognised: str | None = field(default=None, compare=False)
    """What the agent's own recogniser made of `wav` in an earlier round."""


@dataclass(frozen=True, slots=True)
class AssistantTurn:
    text: str = ""
    calls: tuple[ToolCall, ...] = ()
    results: tuple[str, ...] = ()
    """What each call returned."""


Turn: TypeAlias = UserTurn | AssistantTurn


@dataclass(frozen=True, slots=True)
class Conversation:
    system: str
    tools: tuple[Tool, ...]
    turns: tuple[Turn, ...]
    extra_body: Mapping[str, Json] = field(default_factory=dict)
    """Further fields of this one request, such as `temperature`."""
    language: str = ""
    """The visitor's, for a cascade's recogniser and voice. No model is told."""


@dataclass(frozen=True, slots=True)
class Timing:
    """Seconds from sending the request."""

    total_s: float = 0.0
    first_token_s: float | None = None
    first_audio_s: float | None = None
    lag_s: float = 0.0
    """How much of any of these may be this process's own delay."""


@dataclass(frozen=True, slots=True)
class Retry:
    """An attempt that failed before the one that was answered."""

    cause: str
    spent_s: float


@dataclass(frozen=True, slots=True)
class Reply:
    """One response, as it came."""

    content: str = ""
    transcript: str = ""
    """The words of `audio`, where the server gives them apart from `content`."""
    calls: tuple[ToolCall, ...] = ()
    audio: bytes | None = None
    """A whole audio file."""
    finish_reason: str = ""
    timing: Timing = Timing()
    request_key: str = ""
    """Names the request, so that a playback can find this reply."""
    input_transcript: str | None = None
    """The visitor's turn as the model got it, where a recogniser stands before the model."""
    is_streamed: bool = False
    prompt_tokens: int | None = None
    server_family: ServerFamily = ""
    """Where the reply shows a server that needs treating apart."""
    retries: tuple[Retry, ...] = ()

    def after(self, retries: Sequence[Retry]) -> Reply:
        """The visitor waited through the failed attempts too."""
        if not retries:
            return self
        timing, spent_s = self.timing, sum(retry.spent_s for retry in retries)
        token_s, audio_s = (
            None if seconds is None else seconds + spent_s
            for seconds in (timing.first_token_s, timing.first_audio_s)
        )
        later = Timing(timing.total_s + spent_s, token_s, audio_s, timing.lag_s)
        return replace(self, timing=later, retries=(*retries, *self.retries))


@dataclass(frozen=True, slots=True)
class Recording:
    """What one model answered, ready to be played back."""

    model: str
    heard_audio: bool
    speaks: bool
    find_reply: Callable[[str], Reply | None]
    """By request key."""
    find_transcripts: Callable[[bytes], list[str]] = lambda _: []
    """What a cascade's recogniser made of a WAV file."""


class Model(Protocol):
    @property
    def speaks(self) -> bool:
        """Whether its replies are known to come with audio."""

    def ask(self, conversation: Conversation) -> Reply: ...


class Target(Protocol):
    """What a run tests. Safe to share between threads."""

    def session(self) -> AbstractContextManager[Model]:
        """For the rounds of one sample, on one thread."""
