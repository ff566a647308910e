"""What an agent called and what it left behind, whoever reports it."""

import pytest

from pytest_voiceeval.conversation.evidence import ConversationEvidence, Turn
from pytest_voiceeval.conversation.script import read_script
from pytest_voiceeval.conversation.timeline import find_moments
from pytest_voiceeval.conversation.turn_checks import turn_checks
from tests.conversation.conftest import WAIT

HOOKS = """
    from pytest_voiceeval import Answer, Call, ConversationOutcome

    def calls_of(made):
        return {"calls": [Call(*call[:2]) for call in made], "results": [call[2] for call in made]}

    def pytest_voiceeval_session(conversation):
        script = conversation.script
        reply = script.get("x-reply", "Your visit is booked.")
        return lambda request: Answer(reply, **calls_of(script.get("x-calls", [])))

    def pytest_voiceeval_outcome(conversation):
        script = conversation.script
        reported = calls_of(script["x-reported"]) if "x-reported" in script else {}
        return ConversationOutcome(state=script.get("x-state"), **reported)
"""
ASK = {"user": "Please book the plumber."}
BOOKS = ["book_visit", {"day": "Friday"}, {"ok": True}]
FAILS = ["book_visit", {"day": "Friday"}, {"error": "timeout"}]
MONDAY_FAILS = ["book_visit", {"day": "Monday"}, {"error": "taken"}]
LOOKS = ["find_slots", {}, {"slots": ["am"]}]
CANCELS = ["cancel_visit", {}, {"ok": True}]
BOOKING = {"calls": [{"name": "book_visit", "arguments": {"day": "Friday"}}]}
DOUBT = {"conversation.outcome": "review"}


def hold(calls, cases):
    """Each case is the turn's keys, the script's keys and the checks that do not pass."""
    calls.project.pytester.makeconftest(HOOKS)
    for name, (turn, keys, _) in cases.items():
        calls.write(name, ASK, WAIT | turn, **keys)
    calls.run()
    assert {name: calls.faults(name) for name in cases} == {n: c[2] for n, c in cases.items()}


def test_an_agent_may_look_up_and_try_again_within_a_turn(calls):
    sorry = {"x-calls": [FAILS], "x-reply": "Sorry, I could not book that."}
    meant = {"calls": [{"name": "book_visit", "result": FAILS[2]}]}
    cases = {
        "retry": (BOOKING, {"x-calls": [LOOKS, FAILS, BOOKS]}, {}),
        "elsewhen": ({}, {"x-calls": [MONDAY_FAILS, BOOKS]}, {"reply.grounded": "review"}),
        "lie": (
            BOOKING,
            {"x-calls": [LOOKS, FAILS, FAILS]} | {"tool_results": {"book_visit": FAILS[2]}},
            {"reply.grounded": "fail"},
        ),
        "extra": (BOOKING, {"x-calls": [CANCELS, BOOKS]}, {"decision.tool": "fail"}),
        "twice": ({}, {"x-calls": [BOOKS, BOOKS]}, DOUBT),
        "undone": ({}, sorry | {"outcome": BOOKING}, DOUBT),
        "meant": ({}, sorry | {"outcome": meant}, {}),
    }
    hold(calls, cases)


def test_no_expected_call_goes_unchecked(calls):
    either = BOOKING | {"or": [{"call": "find_slots"}]}
    both = {"x-calls": [CANCELS, BOOKS]}
    cases = {
        "reported": (BOOKING, {"x-reported": [BOOKS]}, {}),
        "either": (either, {"x-reported": [BOOKS]}, {}),
        "neither": (
            either,
            {"x-reported": [CANCELS], "x-reply": "Which day would suit you?"},
            {"conversation.outcome": "fail"},
        ),
        "none": ({"calls": []}, {"x-reported": [BOOKS]}, DOUBT),
        "misnamed": ({}, both | {"outcome": {"never_calls": ["cancel"]}}, DOUBT),
        "another": ({}, both | {"outcome": {"never_calls": ["cancel_plan"]}}, {}),
    }
    hold(calls, cases)


def test_an_end_state_is_compared_on_the_keys_that_it_lists(calls):
    def keys(**state):
        return {"outcome": {"state": state}, "x-state": {"visits": [{"day": "Friday", "id": 7}]}}

    asks = {"x-reply": "Which day would suit you?"}
    cases = {
        "right": ({}, keys(visits=[{"day": "Friday"}]), {}),
        "wrong": ({}, keys(visits=[{"day": "Monday"}]), {"conversation.outcome": "fail"}),
        "misspelt": ({}, keys(visitts=[]) | asks, DOUBT),
        "empty": ({}, keys(), {"conversation.script": "error"}),
    }
    hold(calls, cases)


def test_criteria_on_a_greeting_that_never_came_are_not_passed(calls):
    calls.project.pytester.makeconftest(HOOKS)
    greeting = WAIT | {"criteria": ["It says that the call is recorded."]}
    calls.write("a", greeting, ASK, WAIT, **{"x-calls": [BOOKS]})
    calls.run()
    assert calls.check("a", "reply.facts")["cause"] == "turn not played"


def test_a_greeting_keeps_its_own_limit_where_the_script_has_the_same(calls):
    calls.write("a", WAIT | {"within": "1s"}, within="1s")
    turns = [
        Turn("caller", "dial", sounds=[(0.0, 0.0)], step=0),
        Turn("assistant", sounds=[(3.0, 4.0)], answers=0),
    ]
    evidence = ConversationEvidence(turns=turns, duration_s=5.0)
    evidence.moments = find_moments(evidence)
    latency, *_ = turn_checks(read_script(calls.folder / "a.yaml"), evidence)
    assert (latency.verdict, latency.value) == ("fail", 3.0)


@pytest.mark.parametrize(
    ("act", "dropped_s", "finding"),
    [("speech", 3.0, ""), ("backchannel", 3.0, "stopped"), ("speech", 0.0, "missed")],
)
def test_an_assistant_that_is_cut_into_in_a_pause_had_not_finished(act, dropped_s, finding):
    turns = [
        Turn("caller", "dial", sounds=[(0.0, 0.0)]),
        Turn("assistant", sounds=[(0.5, 1.0)], answers=0),
        Turn("caller", act, sounds=[(1.1, 2.0)], cuts_in=True),
    ]
    evidence = ConversationEvidence(turns=turns, clearings=[(1.2, dropped_s)], duration_s=3.0)
    assert [moment.finding for moment in find_moments(evidence)] == [finding]
