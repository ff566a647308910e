"""From a sample and its response to checks, and to the lines that explain them."""

from __future__ import annotations

from collections.abc import Iterable

from pytest_voiceeval.providers.conversation import AssistantTurn, ToolCall
from pytest_voiceeval.results import Check, JsonObject
from pytest_voiceeval.suite.checks.arguments import parse_arguments
from pytest_voiceeval.suite.checks.decision import check_decision
from pytest_voiceeval.suite.checks.reply import check_reply
from pytest_voiceeval.suite.checks.speech import check_heard, check_speech
from pytest_voiceeval.suite.response import Response
from pytest_voiceeval.suite.sample import Sample
from pytest_voiceeval.text.json_values import quoted

NO_CALL = "no call"


def score(sample: Sample, response: Response, require_audio: bool = False) -> tuple[Check, ...]:
    checks = (
        *check_decision(sample, response.moves[0].calls),
        *check_reply(sample, response),
        *check_speech(response, require_audio),
        *check_heard(sample, response),
    )
    if response.input_transcript is None:
        return checks

    from pytest_voiceeval.suite.checks.hearing import with_hearing

    return with_hearing(sample, response, checks)


def describe(sample: Sample, response: Response | None) -> tuple[tuple[str, str], ...]:
    chained = [call for t in sample.after if isinstance(t, AssistantTurn) for call in t.calls]
    expected = [_call_text(call.name, call.arguments) for call in sample.expected.calls]
    heard = None if response is None else response.input_transcript
    lines = [
        ("visitor", sample.visitor_text or f"(only audio: {sample.visitor_audio})"),
        ("heard as", "" if heard is None else heard or "(no words)"),
        ("after", _calls_text(chained)),
        ("expected", ", ".join(expected) or NO_CALL),
    ]
    if response is not None:
        first, *later = response.moves
        lines += [
            ("called", _calls_text(first.calls) or NO_CALL),
            ("then", _calls_text(call for move in later for call in move.calls)),
            ("reference", sample.expected.reference),
            ("reply", response.moves[-1].words),
            ("heard", response.heard or ""),
        ]
    return tuple((caption, text) for caption, text in lines if text)


def _calls_text(calls: Iterable[ToolCall]) -> str:
    texts = []
    for call in calls:
        try:
            texts.append(_call_text(call.name, parse_arguments(call.arguments)))
        except ValueError:
            texts.append(f"{call.name}({call.arguments})")
    return ", ".join(texts)


def _call_text(name: str, arguments: JsonObject) -> str:
    return f"{name}({', '.join(f'{key}={quoted(value)}' for key, value in arguments.items())})"
