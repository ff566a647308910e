"""From the sounds on two tracks to turns, and from turns to the moments that are measured."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise

from pytest_voiceeval.conversation.evidence import (
    ConversationEvidence,
    Moment,
    MomentKind,
    Span,
    Turn,
)
from pytest_voiceeval.conversation.script import ANY_STEP, LONGEST_HESITATION_S
from pytest_voiceeval.providers.telephony.playout import UTTERANCE_GAP_S

_REACTION_S = 0.3
"""Two who start within this of each other have collided: neither could have heard the other."""
_RUNS_ON_S = 1.5
_SHORTEST_TALK_OVER_S = 0.4
"""Within the caller's turn, a shorter sound is the assistant's own "mm-hm"."""
_BACKCHANNEL_WINDOW_S = 1.0
_LONGEST_BACKCHANNEL_S = 0.7
_UNANSWERED_S = 5.0
"""In a recording, where no script says which turns call for an answer."""
_LAG_MARGIN_S = 0.3


def with_assistant_turns(
    caller_turns: Sequence[Turn], sounds: Sequence[Span], clearings: Sequence[Span] = ()
) -> list[Turn]:
    """Both sides' turns, in the order that they began. The first of `caller_turns` is the dial."""
    prompts = [turn for turn in caller_turns if turn.act not in ("backchannel", "hang_up")]
    spoken: list[tuple[Turn | None, Turn]] = []
    for start_s, end_s in _utterances(sounds, prompts, clearings):
        prompt = [turn for turn in prompts if _heard_from_s(turn) <= start_s][-1]
        is_within = _makes_sound(prompt) and start_s < prompt.end_s > end_s - _REACTION_S
        if spoken and spoken[-1][0] is prompt and not is_within:
            spoken[-1][1].sounds.append((start_s, end_s))
        else:
            spoken.append(
                (
                    None if is_within else prompt,
                    Turn("assistant", sounds=[(start_s, end_s)], is_spoken=True),
                )
            )
    turns = sorted([*caller_turns, *(turn for _, turn in spoken)], key=lambda turn: turn.start_s)
    position_by_id = {id(turn): position for position, turn in enumerate(turns)}
    for answered, turn in spoken:
        turn.answers = None if answered is None else position_by_id[id(answered)]
    return turns


def recorded_turns(caller: Sequence[Span], assistant: Sequence[Span], end_s: float) -> list[Turn]:
    speech = _joined(assistant)
    turns = [Turn("caller", "dial", sounds=[(0.0, 0.0)])]
    for span in _joined(caller, assistant):
        if _is_backchannel(span, speech):
            turns.append(Turn("caller", "backchannel", sounds=[span]))
        elif turns[-1].act == "speech" and _is_resumed(turns[-1].end_s, span[0], speech):
            turns[-1].sounds.append(span)
        else:
            turns.append(Turn("caller", sounds=[span]))
    turns = with_assistant_turns(turns, assistant)
    answered = {turn.answers for turn in turns}
    for position, turn in enumerate(turns):
        if turn.speaker == "caller" and turn.act == "speech":
            next_s = turns[position + 1].start_s if position + 1 < len(turns) else end_s
            if position in answered or next_s - turn.end_s >= _UNANSWERED_S:
                turn.step = ANY_STEP
    return turns


def answer_to(turns: Sequence[Turn], position: int) -> Turn | None:
    """An assistant that would not stop may have gone on into its answer without a pause."""
    if own := next((turn for turn in turns if turn.answers == position), None):
        return own
    asked = turns[position]
    earlier = (turn for turn in turns[:position] if turn.speaker == "assistant" and turn.sounds)
    return next((turn for turn in earlier if turn.end_s > asked.end_s + _RUNS_ON_S), None)


def find_moments(evidence: ConversationEvidence) -> list[Moment]:
    turns = evidence.turns
    speech = [span for turn in turns if turn.speaker == "assistant" for span in turn.sounds]
    moments: list[Moment] = []
    for position, turn in enumerate(turns):
        if turn.speaker == "caller" and turn.act != "hang_up":
            moments += _cutting_in(position, turn, speech, evidence.clearings)
            moments += _talk_overs(position, turn, speech)
            moments += _wait(position, turns, speech, evidence.duration_s or 0.0)
    for moment in moments:
        # A stall anywhere in the caller's turn leaves a gap that an agent can take for its end.
        from_s = min(moment.start_s, turns[moment.turn].start_s) - _LAG_MARGIN_S
        late_frames = evidence.late_frames
        lags_s = (late for due, late in late_frames if from_s <= due + late and due <= moment.end_s)
        moment.lag_s = max(lags_s, default=0.0)
    return moments


def _cutting_in(
    position: int, turn: Turn, speech: Sequence[Span], clearings: Sequence[Span]
) -> Iterator[Moment]:
    if not _makes_sound(turn) or (turn.act == "backchannel" and not turn.cuts_in):
        return
    kind: MomentKind = "backchannel" if turn.act == "backchannel" else "barge_in"
    under = [span for span in speech if span[0] < _heard_from_s(turn) and span[1] > turn.start_s]
    if not under:
        if turn.cuts_in:
            moment = Moment(kind, position, turn.start_s, turn.start_s, finding="missed")
            if _stopped_in_a_pause(turn.start_s, speech, clearings):
                moment.finding = "stopped" if kind == "backchannel" else ""
            yield moment
        return
    start_s, quiet_s = max(turn.start_s, under[0][0]), under[0][1]
    # The agent may have been in a pause of its own when it stopped.
    was_cleared = any(
        start_s <= at_s < quiet_s + UTTERANCE_GAP_S and (dropped_s or at_s < quiet_s + _REACTION_S)
        for at_s, dropped_s in clearings
    )
    has_run_out = not was_cleared and quiet_s <= (turn.queued_until_s or 0.0)
    moment = Moment(kind, position, start_s, quiet_s)
    if kind == "backchannel":
        moment.end_s = min(quiet_s, turn.end_s + _BACKCHANNEL_WINDOW_S)
        if quiet_s < turn.end_s + _BACKCHANNEL_WINDOW_S:
            moment.finding = (
                "stopped" if was_cleared else "ran_out" if has_run_out else "went_quiet"
            )
    elif turn.cuts_in and has_run_out:
        moment.finding = "ran_out"
    yield moment


def _stopped_in_a_pause(cut_in_s: float, speech: Sequence[Span], clearings: Sequence[Span]) -> bool:
    """It had more to say, and dropped that before its pause was over."""
    paused_s = max((end_s for _, end_s in speech if end_s <= cut_in_s), default=-math.inf)
    return any(
        cut_in_s <= at_s < paused_s + UTTERANCE_GAP_S and dropped_s > UTTERANCE_GAP_S
        for at_s, dropped_s in clearings
    )


def _talk_overs(position: int, turn: Turn, speech: Sequence[Span]) -> Iterator[Moment]:
    """A hesitation is still the caller's turn, so speaking in it counts."""
    for start_s, end_s in speech if turn.act == "speech" else ():
        is_brief = end_s < turn.end_s and end_s - start_s < _SHORTEST_TALK_OVER_S
        if _heard_from_s(turn) <= start_s < turn.end_s and not is_brief:
            yield Moment("talk_over", position, start_s, min(end_s, turn.end_s))


def _wait(
    position: int, turns: Sequence[Turn], speech: Sequence[Span], end_s: float
) -> Iterator[Moment]:
    turn = turns[position]
    if turn.step is None:
        return
    from_s = turn.end_s if _makes_sound(turn) else turn.start_s
    answer = answer_to(turns, position)
    if answer is None:
        later_s = (other.start_s for other in turns[position + 1 :] if other.start_s > from_s)
        yield Moment("unanswered", position, from_s, max(next(later_s, end_s), from_s))
    elif answer.answers == position:
        # The caller has not waited for as long as the assistant's last turn went on.
        from_s = max([from_s, *(stop for _, stop in speech if stop <= answer.start_s)])
        yield Moment("wait", position, from_s, max(answer.start_s, from_s))


def _utterances(
    sounds: Sequence[Span], caller_turns: Sequence[Turn], clearings: Sequence[Span]
) -> list[Span]:
    utterances = list(sounds[:1])
    for (_, quiet_s), (start_s, end_s) in pairwise(sounds):
        was_cleared = any(quiet_s - _REACTION_S <= at_s <= start_s for at_s, _ in clearings)
        was_answered = any(quiet_s <= t.start_s and t.end_s <= start_s for t in caller_turns)
        if was_cleared or was_answered or start_s - quiet_s >= UTTERANCE_GAP_S:
            utterances.append((start_s, end_s))
        else:
            utterances[-1] = (utterances[-1][0], end_s)
    return utterances


def _joined(sounds: Sequence[Span], other_side: Sequence[Span] = ()) -> list[Span]:
    return _utterances(sounds, [Turn("caller", sounds=[span]) for span in other_side], ())


def _is_backchannel(span: Span, speech: Sequence[Span]) -> bool:
    start_s, end_s = span
    goes_on = any(
        began < start_s and ended > end_s + _BACKCHANNEL_WINDOW_S for began, ended in speech
    )
    return goes_on and end_s - start_s <= _LONGEST_BACKCHANNEL_S


def _is_resumed(paused_s: float, resumed_s: float, speech: Sequence[Span]) -> bool:
    """After a pause that the assistant left alone, or had only just taken for the end."""
    between = [(began, ended) for began, ended in speech if began < resumed_s and ended > paused_s]
    if not between:
        return resumed_s - paused_s <= LONGEST_HESITATION_S
    return between[0][1] > resumed_s and resumed_s - between[0][0] < _REACTION_S


def _makes_sound(turn: Turn) -> bool:
    return turn.act in ("speech", "keys", "backchannel")


def _heard_from_s(turn: Turn) -> float:
    """An assistant that starts before this is not reacting to the turn."""
    return min(turn.start_s + _REACTION_S, turn.end_s) if _makes_sound(turn) else turn.start_s
