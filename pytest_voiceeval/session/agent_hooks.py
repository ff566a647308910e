"""The hooks of a conversation: an agent in this process, and a report of what an agent did."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing, suppress
from copy import deepcopy
from functools import partial
from pathlib import Path
from typing import Any

from pytest_voiceeval.conversation.evidence import CallMade, ConversationEvidence
from pytest_voiceeval.conversation.outcome import OUTCOME_HOOK
from pytest_voiceeval.conversation.script import CallerStep, Script
from pytest_voiceeval.conversation.turn_by_turn import Said
from pytest_voiceeval.exchange import ConversationInfo, ConversationOutcome, Request
from pytest_voiceeval.files.json_values import canonical_json, parse_json
from pytest_voiceeval.session.hooks import HookRunner, HookThread, checked_answer
from pytest_voiceeval.session.pipeline import Host

SESSION_HOOK = "pytest_voiceeval_session"


class ConversationHooks:
    def __init__(self, host: Host, timeout_s: float) -> None:
        self._host = host
        self._runner = HookRunner(timeout_s)

    def has(self, name: str, path: Path | None = None) -> bool:
        return bool(getattr(self._host.hooks(path), name).get_hookimpls())

    def open_session(self, path: Path, info: ConversationInfo, script: Script) -> SessionAgent:
        def start() -> object:
            hooks = self._host.hooks(path)
            return hooks.pytest_voiceeval_session(config=self._host.config, conversation=info)

        return SessionAgent(self._runner.new_thread(SESSION_HOOK), start, script)

    def add_outcome(
        self, path: Path, info: ConversationInfo, evidence: ConversationEvidence
    ) -> None:
        if not self.has(OUTCOME_HOOK, path):
            return
        hook = self._host.hooks(path).pytest_voiceeval_outcome
        with closing(self._runner.new_thread(OUTCOME_HOOK)) as thread:
            report = partial(hook, config=self._host.config, conversation=info)
            thread.call(report, partial(_add_outcome, evidence))


class SessionAgent:
    """All of its calls are on one thread, as a database connection needs, or on one event loop."""

    def __init__(self, thread: HookThread, start: Callable[[], object], script: Script) -> None:
        self._thread = thread
        self._start = start
        self._script = script
        self._session: Any = None
        self._messages: list[dict[str, Any]] = []

    def greet(self) -> Said | None:
        self._session = self._thread.call(self._start, _checked_session)
        if not hasattr(self._session, "greet"):
            return None
        return self._thread.call(self._session.greet, lambda it: self._said(it) if it else None)

    def answer(self, step: CallerStep, wav: bytes | None) -> Said:
        script = self._script
        self._messages.append({"role": "user", "content": step.words})
        tools = deepcopy([tool.definition for tool in script.tools])
        messages = deepcopy(self._messages)
        request = Request(
            system=script.system,
            tools=tools,
            text=step.words,
            wav=wav,
            messages=messages,
            keys=step.keys,
        )
        return self._thread.call(partial(self._session, request), self._said)

    def close(self) -> None:
        with closing(self._thread):
            ending = getattr(self._session, "aclose", None) or getattr(self._session, "close", None)
            if ending is not None and not self._thread.is_stuck:
                self._thread.call(ending, lambda _: None)

    def _said(self, returned: object) -> Said:
        answer = checked_answer(returned)
        self._messages.append({"role": "assistant", "content": answer.text})
        calls = _calls_made(answer.calls, answer.results)
        return Said(answer.text, calls, answer.audio, hangs_up=bool(answer.hangs_up))


def _checked_session(session: object) -> object:
    if not callable(session):
        raise TypeError(f"it must return a function, not {type(session).__name__}")
    return session


def _add_outcome(evidence: ConversationEvidence, outcome: object) -> None:
    if outcome is None:
        return
    if not isinstance(outcome, ConversationOutcome):
        raise TypeError(f"it must return a ConversationOutcome, not {type(outcome).__name__}")
    if outcome.state is not None:
        evidence.state = _as_json(dict(outcome.state))
    if outcome.calls is None:
        return
    unclaimed = list(evidence.calls)
    for call in _calls_made(outcome.calls, outcome.results):
        # An agent may have told us of the same call as it made it.
        seen = next((other for other in unclaimed if _are_alike(call, other)), None)
        if seen is None:
            evidence.calls.append(call)
            evidence.knows_turns_of_calls = False
        else:
            unclaimed = [other for other in unclaimed if other is not seen]
            seen.result = call.result if seen.result is None else seen.result
    evidence.sees_calls = True


def _are_alike(one: CallMade, other: CallMade) -> bool:
    with suppress(ValueError):
        arguments = {canonical_json(parse_json(call.arguments)) for call in (one, other)}
        return one.name == other.name and len(arguments) == 1
    return False


def _calls_made(
    calls: Iterable[tuple[str, Mapping[str, Any]] | Mapping[str, Any]], results: Sequence[Any]
) -> list[CallMade]:
    made = []
    for position, call in enumerate(calls):
        result = results[position] if position < len(results) else None
        if isinstance(call, Mapping):
            name, arguments = call["name"], call.get("arguments") or {}
            result = call.get("result", result)
        else:
            name, arguments = call
        text = result if result is None or isinstance(result, str) else _as_json(result)
        made.append(CallMade(str(name), _as_json(dict(arguments)), text))
    return made


def _as_json(value: object) -> str:
    """Dates, decimals and ids come as their text."""
    return json.dumps(value, ensure_ascii=False, default=str, allow_nan=False)
