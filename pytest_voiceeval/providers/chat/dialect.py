"""What one server takes, and what it does with it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal, Self, TypeAlias

Part: TypeAlias = Literal["system", "tools", "history", "calls", "results", "audio"]
"""Of a request. `calls` and `results` are those of earlier rounds."""
ToolsIn: TypeAlias = Literal["auto", "request", "prompt"]


@dataclass(frozen=True, slots=True)
class Dialect:
    streams: bool = True
    speech: Literal["pcm16", "wav", "default", "none"] = "pcm16"
    """The audio format to ask for. `default` names no format or voice."""
    takes_tools: bool = True
    takes_assistant_turns: bool = True
    protocol: Literal["chat", "realtime", "realtime-beta"] = "chat"
    takes_system: bool = True
    takes_tool_turns: bool = True
    reads_one_turn: bool = False
    """Of the turns, it passes on only the last."""
    needs_calls_in_text: bool = False
    needs_signatures: bool = False
    """It refuses a call that has no thought signature, as Gemini 3 does."""
    needs_top_level_voice: bool = False
    counts_tokens: bool = False
    """Asked to, it gives token counts in a stream."""
    detects_turns: bool = False
    """It answers when it hears the visitor stop, and cannot be told when that is."""


@dataclass(frozen=True, slots=True)
class ServerProfile:
    model: str
    dialect: Dialect
    speaks: bool
    ignored: tuple[Part, ...] = ()
    """What it takes with no complaint, and never shows to the model."""
    unconfirmed: tuple[Part, ...] = ()
    """What it takes, with no way to tell whether the model sees it."""
    tools_in: ToolsIn = "auto"

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> Self:
        return cls(
            fields["model"],
            Dialect(**fields["dialect"]),
            fields["speaks"],
            tuple(fields.get("ignored", ())),
            tuple(fields.get("unconfirmed", ())),
            fields.get("tools_in", "auto"),
        )

    def knowing(self, reaches_model: Mapping[Part, bool | None]) -> Self:
        return replace(
            self,
            ignored=tuple(part for part, does in reaches_model.items() if does is False),
            unconfirmed=tuple(part for part, does in reaches_model.items() if does is None),
        )

    def compromises(self) -> list[str]:
        """How requests differ from the suite as recorded, which a reader must be told."""
        dialect, notes = self.dialect, []
        if self.tools_in == "prompt":
            notes.append("The tools were listed in the system prompt, as --tools-in asks.")
        elif not dialect.takes_tools:
            notes.append(
                f"The server {self.objection_to('tools')} `tools`, so they were listed in the "
                "system prompt. --tools-in request sends them as recorded."
            )
        if not dialect.takes_assistant_turns:
            objection = self.objection_to("history")
            notes.append(
                f"The server {objection} assistant turns, so history was sent as a transcript."
            )
        elif dialect.needs_calls_in_text:
            notes.append("The server does not pass on earlier calls, so they were sent as text.")
        if not dialect.takes_system:
            notes.append(
                f"The server {self.objection_to('system')} the system message, so the system "
                "prompt opened the first user turn."
            )
        elif "system" in self.ignored:
            notes.append("Warning: the server ignores instructions, so its own prompt was tested.")
        if dialect.needs_signatures:
            notes.append("Recorded calls were sent with Google's placeholder thought signature.")
        if dialect.detects_turns:
            notes.append(
                "The server detects turns itself, so audio was sent in real time, and times count "
                "from the end of the visitor's speech."
            )
        if "audio" in self.ignored:
            notes.append(
                "Warning: the server seems to drop audio, which --input audio sent anyway."
            )
        return notes

    def objection_to(self, part: Part) -> str:
        return "ignores" if part in self.ignored else "refuses"
