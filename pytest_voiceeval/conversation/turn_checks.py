"""`turn.*`: waiting, being talked over and not being heard, all taken from the sound."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace

from pytest_voiceeval.conversation.evidence import ConversationEvidence, Moment, MomentKind
from pytest_voiceeval.conversation.script import Script
from pytest_voiceeval.conversation.timeline import answer_to
from pytest_voiceeval.display import counted
from pytest_voiceeval.files.json_values import quoted
from pytest_voiceeval.results import Check, Verdict, unverified

NOT_TIMED = "the agent answers turn by turn, so nothing is timed"
FELL_BEHIND = "we fell behind"
_LATENCY_LIMITS_S = (2.0, 5.0)
_BARGE_IN_LIMITS_S = (0.7, 1.5)
_TALK_OVER_LIMITS_S = (0.5, 2.0)
"""Over the first is for review, and over the second fails."""
_MISLEADING_LAG_S = 0.25
"""A gap this long in the caller's audio can change what an agent does."""
_SEVERITY = {verdict: rank for rank, verdict in enumerate(Verdict)}


def turn_checks(script: Script, evidence: ConversationEvidence) -> Iterator[Check]:
    """Also gives each moment its own verdict, for the report."""
    if evidence.is_timed:
        yield _check_latency(script, evidence)
        yield _check_barge_in(evidence)
        yield _check_talk_over(evidence)
        if backchannels := _of_kind(evidence, "backchannel"):
            checks = [_assess_backchannel(moment) for moment in backchannels]
            for moment, check in zip(backchannels, checks, strict=True):
                moment.verdict = check.verdict
            yield worst_check(checks)
    else:
        for name in ("turn.latency", "turn.barge_in", "turn.talk_over"):
            yield Check(name, Verdict.SKIP, NOT_TIMED)
    yield _check_answered(script, evidence)
    if evidence.ending == "limit" or not (evidence.was_caller_done or evidence.ending):
        yield _check_length(script, evidence)


def worst_check(checks: Iterable[Check]) -> Check:
    """Missing evidence comes before a borderline review, since a gate may count only the latter."""

    def rank(check: Check) -> tuple[int, bool, float]:
        seconds = check.value if check.name.startswith("turn.") else None
        return (
            _SEVERITY[check.verdict],
            check.lacks_evidence,
            seconds if isinstance(seconds, float) else 0,
        )

    return max(checks, key=rank)


def clock(time_s: float) -> str:
    minutes, seconds = divmod(round(time_s, 1), 60)
    return f"{minutes:.0f}:{seconds:04.1f}"


def _check_latency(script: Script, evidence: ConversationEvidence) -> Check:
    checks = []
    for wait in _of_kind(evidence, "wait"):
        asked = evidence.turns[wait.turn]
        step = script.assistant_step(asked.step)
        within_s = step.within_s
        review_s, fail_s = _LATENCY_LIMITS_S
        if asked.act in ("speech", "keys"):
            limits_s = (review_s, fail_s if within_s is None else within_s)
        elif within_s is not None and step.has_own_limit:
            # A greeting or a reminder has no last sound to follow, and only its own limit.
            limits_s = (within_s, within_s)
        else:
            continue
        detail = f"the caller waited {wait.seconds:.2f} s at {clock(wait.start_s)}"
        checks.append(_against("turn.latency", wait, limits_s, detail, "slow answer"))
        wait.verdict = checks[-1].verdict
    if not checks:
        return Check("turn.latency", Verdict.SKIP, "no turn of the caller's got an answer")
    return _with_worst_value(checks)


def _check_barge_in(evidence: ConversationEvidence) -> Check:
    name, checks = "turn.barge_in", []
    for moment in _of_kind(evidence, "barge_in"):
        cut_in = f"the caller cut in at {clock(moment.start_s)}"
        detail = f"it spoke for {moment.seconds:.2f} s after {cut_in}"
        check = _against(name, moment, _BARGE_IN_LIMITS_S, detail, "does not stop for the caller")
        is_untested = moment.finding and check.verdict is Verdict.PASS
        checks.append(_untested(name, moment) if is_untested else check)
        moment.verdict = checks[-1].verdict
    return (
        _with_worst_value(checks)
        if checks
        else Check(name, Verdict.SKIP, "the caller never cut in")
    )


def _check_talk_over(evidence: ConversationEvidence) -> Check:
    name, moments = "turn.talk_over", _of_kind(evidence, "talk_over")
    if not moments:
        return Check(name, Verdict.PASS, "it never cut into the caller", 0.0)
    total_s = round(sum(moment.seconds for moment in moments), 3)
    longest = max(moments, key=lambda moment: moment.seconds)
    where = "at" if len(moments) == 1 else f"{len(moments)} times, longest at"
    detail = f"it cut into the caller for {total_s:.2f} s, {where} {clock(longest.start_s)}"
    verdict = _verdict(total_s, _TALK_OVER_LIMITS_S)
    for moment in moments:
        moment.verdict = verdict
    sure_s = sum(moment.seconds for moment in moments if moment.lag_s < _MISLEADING_LAG_S)
    if _verdict(sure_s, _TALK_OVER_LIMITS_S) is not verdict:
        return _blurred(name, detail, max(moment.lag_s for moment in moments), total_s)
    return Check(name, verdict, detail, total_s, _cause(verdict, "talks over the caller"))


def _assess_backchannel(moment: Moment) -> Check:
    name, at = "turn.backchannel", clock(moment.start_s)
    if moment.finding == "stopped":
        detail = f"it stopped for the caller's backchannel at {at}"
        return Check(name, Verdict.FAIL, detail, False, "stops for a backchannel")
    if moment.finding == "went_quiet":
        detail = f"it went quiet after the backchannel at {at}, and may have stopped for it"
        return Check(name, Verdict.REVIEW, detail, False, "may stop for a backchannel")
    if moment.finding:
        return _untested(name, moment)
    return Check(name, Verdict.PASS, f"it carried on through the backchannel at {at}", True)


def _check_answered(script: Script, evidence: ConversationEvidence) -> Check:
    name, turns = "turn.answered", evidence.turns
    awaited = [position for position, turn in enumerate(turns) if turn.step is not None]
    if evidence.is_timed:
        silences = _of_kind(evidence, "unanswered")
        if evidence.ending == "limit":
            silences = [one for one in silences if one.end_s < (evidence.duration_s or 0.0)]
        for moment in silences:
            moment.verdict = Verdict.FAIL
        missed = [(moment.turn, moment.lag_s) for moment in silences]
    else:
        asked = (position for position in awaited if turns[position].act in ("speech", "keys"))
        missed = [(position, 0.0) for position in asked if answer_to(turns, position) is None]
    left_count = len(script.assistant_steps) - len(awaited) + (not evidence.was_caller_done)
    if evidence.ending == "agent_hung_up" and (missed or left_count > 0):
        count = len(missed) + max(left_count, 0)
        when = f" at {clock(evidence.duration_s)}" if evidence.duration_s else ""
        detail = f"the agent hung up{when}, with {counted(count, 'turn')} still to answer"
        return Check(name, Verdict.FAIL, detail, count, "hung up early")
    if not missed:
        if not any(turn.speaker == "assistant" for turn in turns):
            return unverified(name, "the assistant never had a turn", "nothing was said")
        if script.recording and not awaited:
            detail = "nothing that the caller said got an answer before the recording ended"
            return unverified(name, detail, "nothing was answered")
        return Check(name, Verdict.PASS, "every turn got an answer", 0)
    position, lag_s = missed[0]
    first = turns[position]
    what = "greeting" if first.act == "dial" else f"answer to {quoted(first.words or 'the caller')}"
    detail = f"no {what}" + (f" at {clock(first.end_s)}" if first.sounds else "")
    if all(lag_s >= _MISLEADING_LAG_S for _, lag_s in missed):
        return _blurred(name, detail, lag_s, len(missed))
    return Check(name, Verdict.FAIL, detail, len(missed), "no answer")


def _check_length(script: Script, evidence: ConversationEvidence) -> Check:
    name, last = "conversation.length", evidence.turns[-1]
    if evidence.ending != "limit":
        detail = "the caller had used its `max_turns` and was not done"
        return unverified(name, detail, "goal not reached in time")
    limit = f"the `limit` of {script.limit_s:g} s"
    if last.speaker == "assistant" and last.end_s - last.start_s > script.limit_s / 2:
        detail = (
            f"it had spoken for {last.end_s - last.start_s:.0f} s when the call reached {limit}"
        )
        return Check(name, Verdict.FAIL, detail, evidence.duration_s, "never stops talking")
    detail = f"the call was ended at {limit}, so the rest was not tested. Raise it in the script"
    return unverified(name, detail, "call too long", evidence.duration_s)


def _against(
    name: str, moment: Moment, limits_s: tuple[float, float], detail: str, cause: str
) -> Check:
    verdict = _verdict(moment.seconds, limits_s)
    if verdict is not Verdict.PASS:
        detail += f", over {limits_s[verdict is Verdict.FAIL]:g} s"
    if _verdict(moment.seconds - moment.our_share_s, limits_s) is not verdict:
        return _blurred(name, detail, moment.lag_s, moment.seconds)
    return Check(name, verdict, detail, moment.seconds, _cause(verdict, cause))


def _with_worst_value(checks: list[Check]) -> Check:
    """Turns have limits of their own, so the worst verdict need not be the longest time's."""
    seconds = [check.value for check in checks if isinstance(check.value, float)]
    return replace(worst_check(checks), value=max(seconds, default=None))


def _verdict(seconds: float, limits_s: tuple[float, float]) -> Verdict:
    review_s, fail_s = limits_s
    if seconds > fail_s:
        return Verdict.FAIL
    return Verdict.REVIEW if seconds > review_s else Verdict.PASS


def _cause(verdict: Verdict, cause: str) -> str:
    return "" if verdict is Verdict.PASS else cause


def _blurred(name: str, detail: str, lag_s: float, value: float) -> Check:
    ours = f"our own audio was up to {lag_s * 1000:.0f} ms late then, so the agent is not blamed"
    return unverified(name, f"{detail}, but {ours}", FELL_BEHIND, value)


def _untested(name: str, moment: Moment) -> Check:
    state = "had finished" if moment.finding == "missed" else "was about to finish"
    detail = f"the assistant {state} when the caller spoke at {clock(moment.start_s)}"
    return unverified(name, f"{detail}. Lower `interrupt_after`", "cut in too late")


def _of_kind(evidence: ConversationEvidence, kind: MomentKind) -> list[Moment]:
    return [moment for moment in evidence.moments if moment.kind == kind]
