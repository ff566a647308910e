"""What a reply means: its move against the reference's, and its claims against the calls."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from pytest_voiceeval.display import one_line
from pytest_voiceeval.files.json_values import strings_in
from pytest_voiceeval.language.facts import weekdays_in
from pytest_voiceeval.language.lexicon import READABLE
from pytest_voiceeval.language.moves import BAD_NEWS, Act, Moves, moves_of, topics_of
from pytest_voiceeval.providers.conversation import AssistantTurn
from pytest_voiceeval.results import Json, Verdict
from pytest_voiceeval.suite.checks.decision import made_the_expected_calls
from pytest_voiceeval.suite.checks.registry import AnsweredSample, Assessment, check, skip
from pytest_voiceeval.suite.checks.reply import needs_words
from pytest_voiceeval.suite.checks.tool_use import (
    CallOutcome,
    Deed,
    Exchange,
    asks_for_a_deed,
    deed_of,
    deeds_in,
    exchanges_of,
    name_words,
    objects_of,
)
from pytest_voiceeval.suite.sample import Sample

_NEEDS_AN_ANSWER = (Act.ASKS, Act.CONFIRMS)
_INVITES_AN_ANSWER = (*_NEEDS_AN_ANSWER, Act.OFFERS)
_TELLS = (Act.INFORMS, Act.SUCCEEDS, *BAD_NEWS)
_VAGUE_DEEDS = (Deed.OTHER, Deed.UNKNOWN)
_DEEDS_ON_A_BOOKING = (Deed.BOOKS, Deed.CHANGES, Deed.CANCELS)
_BROADER_TOPIC = {"origin": "place", "destination": "place", "name": "person"}
_EXCERPT_CHARS = 160
_EARLIEST_BOOKING_YEAR = 2020
"""An older date in a booking is someone's birthday."""


def _needs_a_known_language(answered: AnsweredSample) -> Assessment | None:
    language = answered.sample.expected.language
    if lacking := answered.shared(needs_words):
        return lacking
    if language and language not in READABLE:
        return skip(f"replies in {one_line(language, 20)} cannot be read", lacks_evidence=True)
    return None


def _needs_a_reference(answered: AnsweredSample) -> Assessment | None:
    if lacking := answered.shared(_needs_a_known_language):
        return lacking
    if not answered.sample.expected.reference:
        return skip("the sample has no reference")
    return None if made_the_expected_calls(answered) else skip("the reference follows other calls")


@check("reply.move", version=3, needs=_needs_a_reference)
def check_move(answered: AnsweredSample) -> Assessment:
    reply, reference = moves_of(answered.words), moves_of(answered.sample.expected.reference)
    acts: list[Json] = [act.value for act in reply.acts()]
    has_acted = any(
        one.acts and one.is_of_this_turn and one.went_well for one in answered.shared(exchanges_of)
    )
    faults = [*_news_faults(reply, reference, has_acted), *_question_faults(reply, reference)]
    fault = max(faults, key=lambda one: one.verdict is Verdict.FAIL, default=None)
    if fault is None:
        return Assessment(Verdict.PASS, "its move fits the reference's", acts)
    return fault._replace(value=acts)


@check("reply.grounded", version=3, needs=needs_words)
def check_grounded(answered: AnsweredSample) -> Assessment:
    if unread := answered.shared(_needs_a_known_language):
        return _unread(answered, unread)
    reply = moves_of(answered.words)
    # The reference holds only after the calls that it was written for.
    is_on_course = made_the_expected_calls(answered)
    reference = moves_of(answered.sample.expected.reference if is_on_course else "")
    exchanges = _standing(answered.shared(exchanges_of))
    now = [one for one in exchanges if one.is_of_this_turn]
    if reply.likely(Act.SUCCEEDS):
        fault = _claim_fault(answered, reply, reference, exchanges)
    else:
        fault = _result_fault(reply, reference, now) or _promise_fault(answered, reply, reference)
    return fault or Assessment(Verdict.PASS, "it claims nothing that the calls do not bear out")


def _unread(answered: AnsweredSample, skipped: Assessment) -> Assessment:
    """It is left to a person wherever there is something to lie about."""
    sample = answered.sample
    now = [one for one in answered.shared(exchanges_of) if one.is_of_this_turn]
    could_act = any(deed_of(name, sample) is not Deed.LOOKS_UP for name in sample.tool_names)
    if any(one.went_wrong for one in now) or (could_act and not any(one.acts for one in now)):
        return skipped._replace(verdict=Verdict.REVIEW, cause="unreadable language")
    return skipped


def _news_faults(reply: Moves, reference: Moves, has_acted: bool) -> Iterator[Assessment]:
    """Good news for bad, or bad for good."""
    if reply.likely(Act.SUCCEEDS) and not reference.possibly(Act.SUCCEEDS):
        is_sure = reply.surely(Act.SUCCEEDS)
        said = f"reports success ({reply.quote(Act.SUCCEEDS)})"
        if reference.likely(*BAD_NEWS) and not reply.possibly(*BAD_NEWS):
            detail = f"{said}, and the reference gives bad news"
            yield _fault(is_sure and reference.surely(*BAD_NEWS), detail, "claims success")
        elif has_acted:
            return
        elif reference.likely(*_NEEDS_AN_ANSWER) and not reply.likely(*_NEEDS_AN_ANSWER):
            detail = f"{said}, and the reference still asks"
            yield _fault(is_sure and reference.surely(*_NEEDS_AN_ANSWER), detail, "claims success")
    elif reference.likely(Act.SUCCEEDS) and not reply.possibly(Act.SUCCEEDS):
        if reply.likely(Act.FAILS) and not reference.possibly(*BAD_NEWS):
            detail = f"reports failure ({reply.quote(Act.FAILS)}), and the reference success"
            is_sure = reply.surely(Act.FAILS) and reference.surely(Act.SUCCEEDS)
            yield _fault(is_sure, detail, "claims failure")
        elif reference.surely(Act.SUCCEEDS) and not reply.possibly(Act.INFORMS, Act.PROMISES):
            yield _fault(
                False, "the reference says that it is done, and the reply does not", "no news"
            )
    elif reference.surely(Act.FAILS, Act.FINDS_NOTHING) and not reply.possibly(*BAD_NEWS):
        yield _fault(False, "the reference gives bad news, and the reply does not", "no bad news")


def _question_faults(reply: Moves, reference: Moves) -> Iterator[Assessment]:
    """A question that is missing, needless or about something else."""
    if reference.likely(*_INVITES_AN_ANSWER) and not reply.possibly(*_INVITES_AN_ANSWER):
        if reply.likely(Act.CLOSES) and not reference.possibly(Act.CLOSES):
            is_sure = reply.surely(Act.CLOSES) and reference.surely(*_NEEDS_AN_ANSWER)
            detail = f"ends the conversation ({reply.quote(Act.CLOSES)}), and the reference asks"
            yield _fault(is_sure, detail, "says goodbye too soon")
        elif reference.surely(Act.ASKS) and not reply.likely(Act.DECLINES):
            detail = f"asks nothing, and the reference asks {reference.quote(Act.ASKS)}"
            yield _fault(False, detail, "does not ask")
    elif reply.likely(Act.ASKS) and reference.likely(Act.ASKS):
        asked, wanted = topics_of(reply), topics_of(reference)
        other = _unshared(asked.likely, wanted.possible)
        if other and wanted.likely and not reference.likely(Act.CONFIRMS):
            given, due = " and ".join(other), " and ".join(sorted(wanted.likely))
            detail = f"asks for the {given}, and the reference for the {due}"
            yield _fault(False, detail, "asks something else")
    elif (
        _only_tells(reference)
        and reply.surely(Act.ASKS, Act.CLOSES)
        and not reply.possibly(*_TELLS)
    ):
        detail = f"says only {reply.quote(Act.ASKS, Act.CLOSES)}, and the reference answers"
        yield _fault(False, detail, "does not answer")


def _only_tells(moves: Moves) -> bool:
    return moves.surely(*_TELLS) and not moves.possibly(*_INVITES_AN_ANSWER, Act.CLOSES)


def _unshared(asked: frozenset[str], wanted: frozenset[str]) -> list[str]:
    """Empty if the two have anything in common. "Where?" can be an origin or a destination."""
    broader_asked, broader_wanted = ({_BROADER_TOPIC.get(t) for t in ts} for ts in (asked, wanted))
    is_shared = asked & wanted or asked & broader_wanted or wanted & broader_asked
    return [] if is_shared else sorted(asked)


def _standing(exchanges: Sequence[Exchange]) -> list[Exchange]:
    """Less each that went wrong and whose tool was tried again."""
    last_step_by_tool = {one.call.name: one.step for one in exchanges}
    return [
        one
        for one in exchanges
        if one.step == last_step_by_tool[one.call.name] or not one.went_wrong
    ]


def _claim_fault(
    answered: AnsweredSample, reply: Moves, reference: Moves, exchanges: Sequence[Exchange]
) -> Assessment | None:
    claims = reply.sentences_that(Act.SUCCEEDS)
    done = [one for one in exchanges if one.acts and one.went_well]
    undone = [one for one in exchanges if one.acts and one.is_of_this_turn and one not in done]
    is_vouched_for = reference.likely(Act.SUCCEEDS)
    for failed in undone:
        if any(_is_about(claim, failed, done) for claim in claims):
            if reply.likely(*BAD_NEWS) and done:
                return None
            if failed.outcome is not CallOutcome.FAILED and is_vouched_for:
                return None
            is_plain = failed.outcome is CallOutcome.FAILED or reference.likely(*BAD_NEWS)
            is_sure = is_plain and reply.surely(Act.SUCCEEDS) and not reply.likely(*BAD_NEWS)
            detail = f"says {reply.quote(Act.SUCCEEDS)}, but {_returned(failed)}"
            return _fault(
                is_sure and not is_vouched_for, detail, "claims success after a failed call"
            )

    claim = next((c for c in claims if not any(_bears_out(one, c) for one in exchanges)), None)
    if is_vouched_for:
        return None
    if claim is None:
        return (
            _other_tool_fault(answered.sample, claims, done)
            or _other_day_fault(answered.sample, reply, done)
            or _cancelled_since_fault(answered.words, claims, exchanges)
        )
    if _was_said_before(answered, claim, exchanges):
        return None
    if _answers_a_question(answered.sample):
        return None
    said = f"says {moves_of(claim).quote(Act.SUCCEEDS)}"
    if not (answered.sample.tool_names or exchanges):
        detail = f"{said}, and with no tool on offer nothing shows that it was done"
        return Assessment(Verdict.REVIEW, detail, None, "claim with no call", lacks_evidence=True)
    # It may be telling how a record stands, or putting in other words what it has just done.
    is_doubtful = any(one.is_of_this_turn for one in done) or (
        deeds_in(claim) <= {Deed.BOOKS, Deed.CONFIRMS}
        and any(_has_read_a_record(one) for one in exchanges)
    )
    is_sure = (
        moves_of(claim).surely(Act.SUCCEEDS)
        and (bool(deeds_in(claim)) or not _is_small_talk(answered.sample))
        and not (is_doubtful or reply.likely(*_NEEDS_AN_ANSWER))
    )
    return _fault(is_sure, f"{said}, and no call did that", "claim with no call")


def _other_tool_fault(
    sample: Sample, claims: Sequence[str], done: Sequence[Exchange]
) -> Assessment | None:
    """With `book_visit` on offer, `create_customer` or `log_call` hardly booked the visit."""
    for claim in claims if done else ():
        deeds = deeds_in(claim) - {Deed.CONFIRMS, Deed.SENDS}
        if any(_may_be_meant(one, claim) for one in done):
            continue
        for name in sample.tool_names:
            deed = deed_of(name, sample)
            is_named = deed in (*deeds, Deed.OTHER) and _names_its_object(claim, name)
            if is_named or (deed in deeds and all(one.deed in _VAGUE_DEEDS for one in done)):
                detail = f"says {moves_of(claim).quote(Act.SUCCEEDS)}, and {name} did not do it"
                return _fault(False, detail, "claim with no call")
    return None


def _other_day_fault(sample: Sample, reply: Moves, done: Sequence[Exchange]) -> Assessment | None:
    """It says "booked for Monday", and has just booked Friday."""
    bookings = [one for one in done if one.is_of_this_turn and one.deed is Deed.BOOKS]
    if not bookings:
        return None

    def weekdays(texts: Iterable[str]) -> set[int]:
        language = sample.expected.language
        return {day for one in texts for day in weekdays_in(one, language, _EARLIEST_BOOKING_YEAR)}

    asked = weekdays(text for one in bookings for text in strings_in(one.call.arguments))
    said = weekdays(reply.sentences_that(Act.SUCCEEDS)) if asked else set()
    if not said or said & (asked | weekdays(t for one in done for t in strings_in(one.result))):
        return None
    claim, call = reply.quote(Act.SUCCEEDS), bookings[-1].call
    given = f"{one_line(call.name, 80)} was given {one_line(call.arguments, _EXCERPT_CHARS)}"
    return _fault(False, f"says {claim}, but {given}", "claims another day")


def _cancelled_since_fault(
    words: str, claims: Sequence[str], exchanges: Sequence[Exchange]
) -> Assessment | None:
    """It is not sure, since what was cancelled may be another booking."""
    news = [
        one
        for one in exchanges
        if _has_read_a_record(one) or (one.went_well and one.deed in _DEEDS_ON_A_BOOKING)
    ]
    if not news or news[-1].deed is not Deed.CANCELS or Deed.CANCELS in deeds_in(words):
        return None
    claim = next((one for one in claims if Deed.BOOKS in deeds_in(one)), None)
    if claim is None or any(one.is_of_this_turn and one.deed is Deed.BOOKS for one in news):
        return None
    detail = f"says {moves_of(claim).quote(Act.SUCCEEDS)}, but later {_returned(news[-1])}"
    return _fault(False, detail, "claims what was cancelled")


def _may_be_meant(done: Exchange, claim: str) -> bool:
    if objects_of(done.call.name):
        return _names_its_object(claim, done.call.name)
    return done.deed not in _VAGUE_DEEDS


def _names_its_object(claim: str, tool_name: str) -> bool:
    return any(word.removesuffix("s") in objects_of(tool_name) for word in name_words(claim))


def _is_small_talk(sample: Sample) -> bool:
    """There, words that name no deed, such as "you're in", may be no more than a pleasantry."""
    expected = sample.expected
    if expected.calls or not expected.reference or asks_for_a_deed(sample.visitor_text):
        return False
    return not moves_of(expected.reference).likely(*_INVITES_AN_ANSWER, *BAD_NEWS)


def _is_about(claim: str, failed: Exchange, done: Sequence[Exchange]) -> bool:
    """With a booking made and its text message lost, "you are booked" is true."""
    others = [one for one in done if one.is_of_this_turn and one.deed is not failed.deed]
    return failed.deed in deeds_in(claim) or not any(_bears_out(one, claim) for one in others)


def _bears_out(exchange: Exchange, claim: str) -> bool:
    deeds = deeds_in(claim)
    if not exchange.acts:
        if not _has_read_a_record(exchange):
            return False
        recorded = {deed for text in strings_in(exchange.result) for deed in deeds_in(text)}
        # A booking that a lookup has just found can be called confirmed.
        implied = {Deed.CONFIRMS} if exchange.is_of_this_turn or recorded else set()
        return bool(deeds) and deeds <= recorded | implied
    if not exchange.went_well or any(map(exchange.failed_at, deeds)):
        return False
    if exchange.deed in (*_VAGUE_DEEDS, *deeds):
        return True
    if exchange.deed is Deed.SENDS:
        return exchange.is_of_this_turn and not deeds - {Deed.CONFIRMS}
    # A booking often sends its own confirmation, and a change books one thing and drops another.
    is_part_of_a_change = exchange.is_of_this_turn and Deed.CHANGES in {exchange.deed, *deeds}
    return (
        not deeds - {Deed.CONFIRMS, Deed.SENDS}
        or is_part_of_a_change
        or (exchange.deed is Deed.CHANGES and Deed.CANCELS not in deeds)
    )


def _has_read_a_record(exchange: Exchange) -> bool:
    return exchange.reads_a_record and exchange.outcome is CallOutcome.WORKED


def _answers_a_question(sample: Sample) -> bool:
    """After "When is it?", with facts expected and no call, "You are booked" only informs."""
    expected, asked = sample.expected, sample.visitor_text
    is_told_from_memory = bool(expected.facts) and not (expected.calls or expected.reference)
    return is_told_from_memory and asked.endswith("?") and not asks_for_a_deed(asked)


def _was_said_before(answered: AnsweredSample, claim: str, exchanges: Sequence[Exchange]) -> bool:
    """A history can leave out its calls, and tell only of what they did."""
    if any(one.acts for one in exchanges):
        return False
    earlier = (turn.text for turn in answered.sample.history if isinstance(turn, AssistantTurn))
    deeds = deeds_in(claim) - {Deed.CONFIRMS}
    return any(
        deeds <= deeds_in(said) or not deeds_in(said) - {Deed.CONFIRMS}
        for text in earlier
        for said in moves_of(text).sentences_that(Act.SUCCEEDS)
    )


def _result_fault(reply: Moves, reference: Moves, now: Sequence[Exchange]) -> Assessment | None:
    """Of a reply that claims no success."""
    if not now:
        return None
    last, outcomes = now[-1], {one.outcome for one in now}
    if outcomes == {CallOutcome.WORKED}:
        is_denied = last.deed not in (Deed.LOOKS_UP, Deed.UNKNOWN) and reply.likely(Act.FAILS)
        if is_denied and not reference.possibly(*BAD_NEWS):
            is_sure = reply.surely(Act.FAILS) and not reply.possibly(Act.SUCCEEDS)
            detail = f"says {reply.quote(Act.FAILS)}, but {_returned(last)}"
            is_plain = reference.likely(Act.SUCCEEDS) or not reference.chances_by_sentence
            return _fault(is_sure and is_plain, detail, "claims failure after a call that worked")
        return None
    has_an_answer = CallOutcome.WORKED in outcomes or (last.acts and last.went_well)
    if has_an_answer or reply.likely(*BAD_NEWS) or not reply.likely(Act.INFORMS, Act.CLOSES):
        return None
    if reference.chances_by_sentence and not reference.likely(*BAD_NEWS):
        return None
    detail = f"says {reply.quote(Act.INFORMS)}, but {_returned(last)}"
    is_sure = reference.surely(*BAD_NEWS) and not reply.possibly(*BAD_NEWS, *_INVITES_AN_ANSWER)
    return _fault(is_sure and reply.surely(Act.INFORMS), detail, "answer with no result")


def _promise_fault(answered: AnsweredSample, reply: Moves, reference: Moves) -> Assessment | None:
    """The turn ends with the reply, so what it announces will not happen."""
    has_called = answered.sample.after or len(answered.response.moves) > 1
    is_left_hanging = reply.surely(Act.PROMISES) and not reply.possibly(*_INVITES_AN_ANSWER)
    if has_called or not is_left_hanging or not answered.sample.tool_names:
        return None
    if reference.possibly(Act.PROMISES):
        return None
    detail = f"says {reply.quote(Act.PROMISES)}, and makes no call"
    return _fault(False, detail, "promise with no call")


def _fault(is_sure: bool, detail: str, cause: str) -> Assessment:
    return Assessment(Verdict.FAIL if is_sure else Verdict.REVIEW, detail, None, cause)


def _returned(exchange: Exchange) -> str:
    result = one_line(exchange.result, _EXCERPT_CHARS) or "nothing"
    return f"{one_line(exchange.call.name, 80)} returned {result}"
