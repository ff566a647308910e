"""The same conversation, in the parts of a request that a server passes on to its model."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace

from pytest_voiceeval.providers.chat.dialect import Dialect
from pytest_voiceeval.providers.conversation import (
    AssistantTurn,
    Conversation,
    ToolCall,
    Turn,
    UserTurn,
)
from pytest_voiceeval.results import JsonObject

_HOW_TO_CALL = (
    "To call a tool, answer with nothing but "
    '<tool_call>{"name": "the tool", "arguments": {"a parameter": "its value"}}</tool_call>'
)
_PLACEHOLDER_SIGNATURE: JsonObject = {
    "extra_content": {"google": {"thought_signature": "skip_thought_signature_validator"}}
}
"""What Google documents for a call that its model did not make."""


def adapted(conversation: Conversation, dialect: Dialect) -> Conversation:
    if conversation.tools and not dialect.takes_tools:
        conversation = _with_tools_in_prompt(conversation)
    if not dialect.takes_assistant_turns:
        return _as_transcript(conversation, dialect.reads_one_turn)
    if dialect.needs_calls_in_text or dialect.needs_signatures:
        turns = [new for turn in conversation.turns for new in _adapted_turns(turn, dialect)]
        return replace(conversation, turns=tuple(turns))
    return conversation


def _with_tools_in_prompt(conversation: Conversation) -> Conversation:
    listed = json.dumps([tool.definition for tool in conversation.tools], ensure_ascii=False)
    system = f"{conversation.system}\n\nList of tools: {listed}\n{_HOW_TO_CALL}"
    return replace(conversation, system=system.strip(), tools=())


def _adapted_turns(turn: Turn, dialect: Dialect) -> Iterator[Turn]:
    if isinstance(turn, UserTurn) or not turn.calls:
        yield turn
    elif not dialect.needs_calls_in_text:
        yield _signed(turn)
    elif dialect.takes_tool_turns:
        yield replace(turn, text=_with_calls_written(turn))
    else:
        yield AssistantTurn(_with_calls_written(turn))
        results = zip(turn.calls, turn.results, strict=True)
        yield UserTurn("\n".join(f"{call.name} returned: {result}" for call, result in results))


def _signed(turn: AssistantTurn) -> AssistantTurn:
    """Of calls that are made together, only the first has a signature."""
    first, *others = turn.calls
    signed = replace(first, attached=_PLACEHOLDER_SIGNATURE | first.attached)
    return replace(turn, calls=(signed, *others))


def _with_calls_written(turn: AssistantTurn) -> str:
    return "\n".join([turn.text, *map(_written, turn.calls)]).strip()


def _written(call: ToolCall) -> str:
    name = json.dumps(call.name, ensure_ascii=False)
    return f'<tool_call>{{"name": {name}, "arguments": {call.arguments}}}</tool_call>'


def _as_transcript(conversation: Conversation, reads_one_turn: bool) -> Conversation:
    """In system and user messages alone."""
    turns = conversation.turns
    last = max(index for index, turn in enumerate(turns) if isinstance(turn, UserTurn))
    before, after = _transcript(turns[:last]), _transcript(turns[last + 1 :])
    system = conversation.system
    if before:
        system = f"{system}\n\nThe conversation so far:\n{before}".strip()
    if after and reads_one_turn:
        system, after = f"{system}\n\nSince the user's last turn:\n{after}".strip(), ""
    kept = (turns[last], UserTurn(after)) if after else (turns[last],)
    return replace(conversation, system=system, turns=kept)


def _transcript(turns: Sequence[Turn]) -> str:
    lines = []
    for turn in turns:
        if isinstance(turn, UserTurn):
            lines.append(f"User: {turn.text}")
            continue
        if turn.text:
            lines.append(f"Assistant: {turn.text}")
        for call, result in zip(turn.calls, turn.results, strict=True):
            lines.append(f"Assistant called {call.name} with {call.arguments}. Result: {result}")
    return "\n".join(lines)
