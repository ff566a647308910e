"""From a conversation's evidence to its checks. Each assistant turn is scored as a sample is."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

from pytest_voiceeval.conversation.caller import STOCK_RESULT
from pytest_voiceeval.conversation.evidence import (
    AUDIO_CAPTION,
    CallMade,
    ConversationEvidence,
    Turn,
)
from pytest_voiceeval.conversation.outcome import OUTCOME_HOOK, as_exchange, check_outcome
from pytest_voiceeval.conversation.script import AssistantStep, Script
from pytest_voiceeval.conversation.timeline import answer_to
from pytest_voiceeval.conversation.turn_checks import clock, turn_checks, worst_check
from pytest_voiceeval.providers import conversation as chat
from pytest_voiceeval.results import Check, Verdict, unverified
from pytest_voiceeval.suite.checks.arguments import parse_arguments
from pytest_voiceeval.suite.checks.registry import AnsweredSample, JudgeReading
from pytest_voiceeval.suite.checks.tool_use import exchanges_of
from pytest_voiceeval.suite.response import Move, Response
from pytest_voiceeval.suite.sample import Expected, ExpectedCall, Sample
from pytest_voiceeval.suite.scoring import score, with_closest_move

_OF_A_CUT_TURN = ("reply.facts", "reply.never_say", "reply.leak", "reply.grounded")
"""Half a reply cannot be held to its reference, its language or its length."""
_UNNAMED_TOOL = "its own tools"
_ACT_TEXTS = {"silence": "(stays silent)", "hang_up": "(hangs up)"}


@dataclass(frozen=True, slots=True)
class AnsweredTurn:
    position: int
    turn: Turn
    step: AssistantStep
    sample: Sample
    response: Response

    @property
    def is_whole(self) -> bool:
        return self.turn.words is not None and not self.turn.is_cut


def answered_turns(
    script: Script, evidence: ConversationEvidence, read_audio: Callable[[str], bytes]
) -> Iterator[AnsweredTurn]:
    turns = evidence.turns
    steps_by_turn: dict[int, list[AssistantStep]] = {}
    for position, asked in enumerate(turns):
        if asked.step is not None and (answer := answer_to(turns, position)):
            steps_by_turn.setdefault(id(answer), []).append(script.assistant_step(asked.step))
    # A call whose turn is not known may have come before any of them.
    history: list[chat.Turn] = [*_as_history("", [c for c in evidence.calls if c.turn is None])]
    for position, turn in enumerate(turns):
        if turn.speaker == "caller":
            history += [chat.UserTurn(turn.words or "")] if turn.act in ("speech", "keys") else []
            continue
        calls = [call for call in evidence.calls if call.turn == position]
        audio = read_audio(turn.audio) if turn.audio else None
        for step in steps_by_turn.get(id(turn), [script.any_turn]):
            preliminary, decisive = _split_off_preliminaries(calls, script, step)
            sample = _as_sample(script, step, history, decisive, evidence)
            sample = replace(sample, after=tuple(_as_history("", preliminary)))
            response = _as_response(turn, decisive, audio, sample)
            yield AnsweredTurn(position, turn, step, with_closest_move(sample, response), response)
        history += _as_history(turn.words or "", calls)


def score_conversation(
    script: Script,
    evidence: ConversationEvidence,
    answered: Sequence[AnsweredTurn],
    readings: Sequence[JudgeReading | None],
    require_audio: bool,
) -> tuple[Check, ...]:
    outcome = check_outcome(script, evidence)
    checks_by_name: dict[str, list[Check]] = {}
    for one, reading in zip(answered, readings, strict=True):
        for check in _of_turn(one, evidence, reading, require_audio):
            check = _allowing_for_unseen_calls(check, script, evidence, outcome)
            checks_by_name.setdefault(check.name, []).append(_placed(check, one, evidence))
    for check in _of_steps_not_played(script, evidence):
        checks_by_name.setdefault(check.name, []).append(check)
    return (*turn_checks(script, evidence), outcome, *map(worst_check, checks_by_name.values()))


def describe(evidence: ConversationEvidence) -> tuple[tuple[str, str], ...]:
    """The conversation, as lines for a reader."""
    lines = []
    if evidence.duration_s is not None:
        how = "" if evidence.protocol == "recording" else f", over {evidence.protocol}"
        lines.append((AUDIO_CAPTION, f"{clock(evidence.duration_s)} long{how}"))
    for position, turn in enumerate(evidence.turns):
        lines += [("called", _call_text(call)) for call in evidence.calls if call.turn == position]
        if turn.act == "dial":
            continue
        words = _ACT_TEXTS.get(turn.act) or turn.words or "(no words known)"
        words = f"(presses {words})" if turn.act == "keys" else words + " (cut off)" * turn.is_cut
        lines.append((turn.speaker, f"{clock(turn.start_s)} {words}" if turn.sounds else words))
    lines += [("called", _call_text(call)) for call in evidence.calls if call.turn is None]
    return (*lines, *([("end state", evidence.state)] if evidence.state else []))


def _split_off_preliminaries(
    calls: Sequence[CallMade], script: Script, step: AssistantStep
) -> tuple[list[CallMade], list[CallMade]]:
    """On its way to a call, an agent may look things up, and may try again what went wrong."""
    moves = (step.expected, *step.expected.other_moves)
    names = {call.name for move in moves for call in move.calls}
    sample = Sample("", Expected(), script.language, tools=script.tools)
    preliminary: list[CallMade] = []
    decisive: list[CallMade] = []
    for position, call in enumerate(calls):
        exchange = as_exchange(call, sample)
        listed_count = max(sum(one.name == call.name for one in move.calls) for move in moves)
        is_retried = (
            exchange.went_wrong
            and sum(one.name == call.name for one in calls[position:]) > max(listed_count, 1)
            and any(_is_retry(call, later, exchange.acts) for later in calls[position + 1 :])
        )
        is_aside = not exchange.acts and not listed_count and any(c.name in names for c in calls)
        (preliminary if is_retried or is_aside else decisive).append(call)
    return preliminary, decisive


def _is_retry(call: CallMade, later: CallMade, acts: bool) -> bool:
    """An action with other arguments may be a second one, of which the first is still to do."""
    return later.name == call.name and (later.arguments == call.arguments or not acts)


def _of_turn(
    one: AnsweredTurn,
    evidence: ConversationEvidence,
    reading: JudgeReading | None,
    require_audio: bool,
) -> Iterator[Check]:
    families = {"reply", "judge"} if one.turn.words is not None else set()
    if one.step.names_calls and evidence.knows_turns_of_calls:
        families.add("decision")
    if not evidence.is_timed and (one.turn.audio or require_audio):
        families.add("audio")
    if one.turn.words is None and one.step.needs_words:
        detail = "the words of this turn are not known. Add --asr"
        yield unverified("reply.facts", detail, "words not known")
    for check in score(one.sample, one.response, require_audio, reading) if families else ():
        family = check.name.partition(".")[0]
        is_ungrounded = check.name == "reply.grounded" and check.verdict is Verdict.FAIL
        if is_ungrounded and _may_have_retried(one):
            check = replace(check, verdict=Verdict.REVIEW)
        is_moot = family == "reply" and one.turn.is_cut and check.name not in _OF_A_CUT_TURN
        if (
            family in families
            and not is_moot
            and (check.name, evidence.is_timed) != ("reply.cut", True)
        ):
            yield check


def _may_have_retried(one: AnsweredTurn) -> bool:
    """A tool failed, and then worked with other arguments."""
    exchanges = exchanges_of(AnsweredSample(one.sample, one.response))
    return any(
        first.call.name == second.call.name and first.went_wrong and second.went_well
        for first, second in combinations((it for it in exchanges if it.is_of_this_turn), 2)
    )


def _allowing_for_unseen_calls(
    check: Check, script: Script, evidence: ConversationEvidence, outcome: Check
) -> Check:
    """What a tool did or returned out of our sight cannot be held against a reply."""
    has_every_result = all(call.result is not None for call in evidence.calls)
    # A session that returns only words, and has no tool that we know of, keeps its calls to itself.
    keeps_calls = check.lacks_evidence and not evidence.calls and script.outcome.state is not None
    sees_calls = evidence.sees_calls and not (keeps_calls and check.cause == "claim with no call")
    if check.verdict in (Verdict.PASS, Verdict.SKIP) or (sees_calls and has_every_result):
        return check
    if check.name == "reply.numbers":
        return Check(
            check.name, Verdict.SKIP, "the tools' results, a source of numbers, are not known"
        )
    if check.name != "reply.grounded" or sees_calls:
        return check
    if script.outcome.state is not None and outcome.verdict is not Verdict.REVIEW:
        return Check(check.name, Verdict.SKIP, "the end state shows what was done")
    place = "the sidecar's `calls`" if script.recording else OUTCOME_HOOK
    detail = f"it claims something that only its calls could confirm. Report them in {place}"
    return unverified(check.name, detail, "claim not confirmed")


def _of_steps_not_played(script: Script, evidence: ConversationEvidence) -> Iterator[Check]:
    """Turn by turn, an agent can neither greet nor speak into a silence."""
    for position, asked in enumerate(evidence.turns):
        is_unplayed = not evidence.is_timed and asked.act in ("dial", "silence")
        lacks_answer = is_unplayed and not answer_to(evidence.turns, position)
        expected = script.assistant_step(asked.step).expected
        has_own_criteria = expected.criteria != script.any_turn.expected.criteria
        if lacks_answer and (expected.facts or expected.calls or has_own_criteria):
            detail = "this agent only replies, so what it says unprompted was not checked"
            yield unverified("reply.facts", detail, "turn not played")


def _placed(check: Check, one: AnsweredTurn, evidence: ConversationEvidence) -> Check:
    if check.verdict in (Verdict.PASS, Verdict.SKIP):
        return check
    number = sum(turn.speaker == "assistant" for turn in evidence.turns[: one.position + 1])
    place = f"at {clock(one.turn.start_s)}" if one.turn.sounds else f"in reply {number}"
    place += ", as transcribed" if one.turn.is_transcribed else ""
    place += ", in the part that was heard" if one.turn.is_cut else ""
    return replace(check, detail=f"{place}: {check.detail}")


def _as_sample(
    script: Script,
    step: AssistantStep,
    history: Sequence[chat.Turn],
    calls: Sequence[CallMade],
    evidence: ConversationEvidence,
) -> Sample:
    expected = step.expected
    if not (step.names_calls and evidence.knows_turns_of_calls):
        # Whatever it called is then the outcome's business, and no reason to doubt the reply.
        made = tuple(map(_as_expected, calls))
        others = tuple(replace(move, calls=made) for move in expected.other_moves)
        expected = replace(expected, calls=made, other_moves=others)
    asked = history[-1] if history and isinstance(history[-1], chat.UserTurn) else None
    results: dict[str, tuple[str, ...]] = {}
    for call in calls:
        results[call.name] = (*results.get(call.name, ()), _result_of(call))
    names = set(results)
    if evidence.sees_calls and not evidence.calls:
        # An agent that could have called these, and did not, has nothing behind a claim.
        names |= script.expected_tool_names
        # Unlike a session, which may return only words, a hook or a sidecar has said "no calls".
        names |= set() if evidence.knows_turns_of_calls else {_UNNAMED_TOOL}
    return Sample(
        id="",
        expected=expected,
        language=script.language,
        system=script.system,
        tools=script.tools,
        tools_without_schema=tuple(sorted(names - {tool.name for tool in script.tools})),
        history=tuple(history[:-1] if asked else history),
        visitor_text=asked.text if asked else "",
        tool_results=results,
        now=step.now,
    )


def _as_response(
    turn: Turn, calls: Sequence[CallMade], audio: bytes | None, sample: Sample
) -> Response:
    replies = [chat.Reply(turn.words or "", audio=audio, finish_reason=turn.finish_reason)]
    if calls:
        made = tuple(chat.ToolCall(call.name, call.arguments) for call in calls)
        replies.insert(0, chat.Reply(turn.words_with_calls, calls=made))
    if turn.is_spoken:
        # Call syntax that was said aloud is a leak, and no call.
        replies[-1] = replace(replies[-1], content="", transcript=turn.words or "")
    return Response(tuple(Move(reply, sample.tool_names) for reply in replies), audio is not None)


def _as_history(words: str, calls: Sequence[CallMade]) -> Iterator[chat.Turn]:
    if calls:
        made = tuple(chat.ToolCall(call.name, call.arguments) for call in calls)
        yield chat.AssistantTurn("", made, tuple(map(_result_of, calls)))
    if words:
        yield chat.AssistantTurn(words)


def _as_expected(call: CallMade) -> ExpectedCall:
    try:
        return ExpectedCall(call.name, parse_arguments(call.arguments))
    except ValueError:
        return ExpectedCall(call.name, {})


def _result_of(call: CallMade) -> str:
    return STOCK_RESULT if call.result is None else call.result


def _call_text(call: CallMade) -> str:
    return f"{call.name}({call.arguments})" + ("" if call.result is None else f" -> {call.result}")
