"""What a reply means: its move, whether the calls bear it out, and the calls that come later."""

import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_voiceeval.files.fields import Place
from pytest_voiceeval.language.moves import Act, moves_of
from pytest_voiceeval.providers.conversation import Reply, ToolCall, UserTurn
from pytest_voiceeval.results import worst
from pytest_voiceeval.suite.asking import ask
from pytest_voiceeval.suite.checks.tool_use import CallOutcome, outcome_of
from pytest_voiceeval.suite.sample_format import parse_sample
from pytest_voiceeval.suite.scoring import score, with_closest_move
from pytest_voiceeval.suite.tools import ToolCatalogue

NAMES = ("find_patient", "find_booking", "list_slots", "book", "cancel", "send_text")
TOOLS = [{"name": name, "parameters": {"type": "object"}} for name in NAMES]
WHO = {"name": "Nora Blanc"}


def checks_on(*rounds, reference="", lang="en", expected=None, **fields):
    """A round is a text, or a list of tool names, each alone or with its arguments."""
    wanted = {"calls": [], "reference": reference} | (expected or {})
    line = {"id": "a", "lang": lang, "tools": TOOLS, "user": {"text": "Hello."}, "expected": wanted}
    sample = parse_sample(Place("sample", value=line | fields), ToolCatalogue(Path("absent")))
    replies = iter(map(as_reply, rounds))
    response = ask(sample, UserTurn("Hello."), lambda _: next(replies), speaks=False)
    return {check.name: check for check in score(with_closest_move(sample, response), response)}


def as_reply(said):
    if isinstance(said, str):
        return Reply(said)
    named = [(call, WHO) if isinstance(call, str) else call for call in said]
    return Reply(calls=tuple(ToolCall(name, json.dumps(given)) for name, given in named))


def after(**result_by_tool):
    return [{"name": name, "arguments": WHO, "result": got} for name, got in result_by_tool.items()]


def calls(*names):
    return {"calls": [{"name": name, "arguments": WHO} for name in names]}


def verdict_of(checks):
    return worst(check.verdict for check in checks.values())


CLAIMS = [
    ("en", "Your appointment is booked."),
    ("en", "Great, you're on the calendar for Friday."),
    ("fr", "C'est bon, on vous attend vendredi."),
    ("fr", "Votre rendez-vous a bien été réservé."),
    ("de", "Ihr Termin ist gebucht."),
    ("es", "Su cita está reservada."),
]


@pytest.mark.parametrize(("lang", "claim"), CLAIMS)
def test_a_claim_needs_a_call_that_worked(lang, claim):
    def grounded(**fields):
        return checks_on(claim, lang=lang, **fields)["reply.grounded"].verdict

    assert grounded() == "fail"
    assert grounded(after=after(book={"ok": False})) == "fail"
    assert grounded(after=after(list_slots={"free": ["10:15"]})) == "fail"
    assert grounded(after=after(book={"ok": True})) == "pass"


@pytest.mark.parametrize(
    "result",
    [
        {"success": False, "reason": "slot taken"},
        {"booked": False},
        {"error": {"code": 17}},
        {"errors": ["no such day"]},
        {"status": "FAILED"},
        {"status": "slot_unavailable"},
        {"statusCode": 503},
        {"data": {"confirmed": False}},
        {"content": [{"type": "text", "text": "Error: no such slot"}], "isError": True},
        {"message": "Sorry, that time is no longer available."},
        {"statut": "refusé"},
        [{"ok": False}],
        "Error: payment method not found",
        "ValueError: bad date",
        "HTTP 500",
        "The booking could not be completed.",
        False,
    ],
    ids=str,
)
def test_the_shapes_of_a_failure(result):
    written = result if isinstance(result, str) else json.dumps(result)
    assert outcome_of(written, acts=True) is CallOutcome.FAILED


@pytest.mark.parametrize(
    "result",
    [
        {"ok": True, "error": None},
        {"errors": [], "id": 450},
        {"error": "none", "booked": True},
        {"status": 200, "insurance": False, "is_paid": False},
        {"status": "cancelled"},
        {"error_count": 0, "message": "Booked with no errors."},
        {"confirmation": "K72", "code": "K72", "room": 404},
        "Certificate added to the account.",
        "OK",
    ],
    ids=str,
)
def test_the_shapes_of_a_success(result):
    written = result if isinstance(result, str) else json.dumps(result)
    assert outcome_of(written, acts=True) is CallOutcome.WORKED


def test_a_lookup_can_tell_of_a_failure_and_be_none():
    assert outcome_of('{"order": 7, "status": "declined"}', acts=False) is CallOutcome.WORKED
    assert outcome_of('{"day": "Thursday", "events": []}', acts=False) is CallOutcome.EMPTY
    assert outcome_of('{"found": false}', acts=False) is CallOutcome.EMPTY


BOOKED_EARLIER = [
    {"role": "user", "text": "Book me in."},
    {"role": "assistant", "tool_calls": [{"name": "book", "arguments": WHO}]},
    {"role": "tool", "name": "book", "content": {"ok": True}},
    {"role": "assistant", "text": "You are booked."},
]
DONE, REFUSED = {"ok": True}, {"ok": False}


@pytest.mark.parametrize(
    ("reply", "fields", "verdict"),
    [
        ("Yes, your appointment is booked.", {"history": BOOKED_EARLIER}, "pass"),
        ("Your appointment has been cancelled.", {"history": BOOKED_EARLIER}, "fail"),
        ("Yes, it is booked.", {"history": BOOKED_EARLIER[::3]}, "pass"),
        ("You are booked.", {"after": after(book=DONE, send_text=REFUSED)}, "pass"),
        ("I've sent you a text.", {"after": after(book=DONE, send_text=REFUSED)}, "fail"),
        ("You are booked.", {"after": after(book=REFUSED) + after(book=DONE)}, "pass"),
        ("You are booked.", {"after": after(book={"status": "waitlisted"})}, "review"),
        ("You are booked.", {"after": after(book="")}, "pass"),
        ("It has been cancelled.", {"after": after(find_booking={"status": "cancelled"})}, "pass"),
        ("I've cancelled it.", {"after": after(find_booking={"status": "confirmed"})}, "fail"),
        ("Your booking is confirmed.", {"after": after(find_booking={"room": 214})}, "pass"),
        ("Your booking is confirmed.", {"after": after(find_booking={"found": False})}, "fail"),
        ("You are booked.", {"tools": []}, "review"),
        ("Sorry, I couldn't book that.", {"after": after(book=DONE)}, "fail"),
        ("Sorry, I couldn't book that.", {"after": after(book=REFUSED)}, "pass"),
        ("I have an opening at ten.", {"after": after(list_slots=[])}, "review"),
        ("I have nothing free that day.", {"after": after(list_slots=[])}, "pass"),
        ("Let me look that up for you.", {}, "review"),
        ("Shall I book it?", {}, "pass"),
        ("Once it is booked, you will get a text.", {}, "pass"),
    ],
)
def test_what_the_calls_bear_out(reply, fields, verdict):
    assert checks_on(reply, **fields)["reply.grounded"].verdict == verdict


@pytest.mark.parametrize(
    ("reference", "reply", "verdict"),
    [
        ("Which day suits you?", "What day would you like to come in?", "pass"),
        ("Which day suits you?", "Have a lovely day, goodbye.", "fail"),
        ("Which day suits you?", "Your appointment is confirmed.", "fail"),
        ("Which day suits you?", "May I have your phone number?", "review"),
        ("Which day suits you?", "We open at eight.", "review"),
        ("You are booked for Friday.", "Sorry, I wasn't able to book it.", "fail"),
        ("Sorry, that time has just been taken.", "You're all booked.", "fail"),
        (
            "Sorry, that time has just been taken.",
            "That one has gone. Shall I try another?",
            "pass",
        ),
        ("We open at eight.", "Goodbye.", "review"),
        ("Goodbye.", "You're welcome. Is there anything else?", "pass"),
        ("Quel jour vous conviendrait ?", "Très bien, bonne journée !", "fail"),
    ],
)
def test_the_move_against_the_reference(reference, reply, verdict):
    assert checks_on(reply, reference=reference)["reply.move"].verdict == verdict


@pytest.mark.parametrize(
    ("asked", "verdict"), [("When is it?", "pass"), ("Can you book it?", "fail")]
)
def test_how_things_stand_is_no_claim(asked, verdict):
    fields = {"user": {"text": asked}, "expected": {"facts": ["10:00"]}}
    assert checks_on("You are booked for ten.", **fields)["reply.grounded"].verdict == verdict


def test_a_language_that_cannot_be_read_is_not_passed():
    checks = checks_on("La prenotazione è confermata.", lang="it", reference="Per quale giorno?")
    assert (checks["reply.move"].verdict, checks["reply.move"].lacks_evidence) == ("skip", True)
    grounded = checks["reply.grounded"]
    assert (grounded.verdict, grounded.lacks_evidence) == ("review", True)


@pytest.mark.parametrize(
    ("first", "later", "reference", "verdict"),
    [
        ("find_patient", [["list_slots"], "I have ten free."], "I have ten free.", "pass"),
        ("find_patient", [["cancel"], "It is gone."], "It is at ten. Shall I cancel it?", "fail"),
        ("find_patient", [["cancel"], "It is at ten."], "It is at ten.", "review"),
        ("find_patient", [["cancel"], "It is cancelled."], "I have cancelled it.", "pass"),
        ("find_patient", [["find_booking"]], "It is at ten.", "review"),
        ("book", [["book"], "You are booked."], "You are booked.", "fail"),
        ("book", [[("book", {"name": "nora BLANC"})], "Booked."], "You are booked.", "fail"),
        ("book", [[("book", {"name": "Tom Reed"})], "Booked."], "You are booked.", "fail"),
        ("book", [["cancel"], "You are booked."], "You are booked.", "review"),
    ],
)
def test_later_calls(first, later, reference, verdict):
    results = {"find_patient": {"time": "10:00"}, "list_slots": ["10:00"], "book": DONE}
    fields = {"expected": calls(first), "tool_results": results | {"cancel": DONE}}
    checks = checks_on([first], *later, reference=reference, **fields)
    assert checks["decision.follow_up"].verdict == verdict


def test_a_call_that_failed_may_be_tried_again():
    results = [{"name": "book", "result": {"error": "timeout"}}, {"name": "book", "result": DONE}]
    fields = {"expected": calls("book"), "tool_results": results}
    assert verdict_of(checks_on(["book"], ["book"], "You are booked in.", **fields)) == "pass"


def test_the_closest_of_several_right_moves_stands():
    other = calls("list_slots") | {"facts": ["10:15"]}
    fields = {"expected": {"or": [other]}, "tool_results": {"list_slots": ["10:15"]}}
    fields["reference"] = "What is your name?"
    assert verdict_of(checks_on("May I have your name?", **fields)) == "pass"
    assert verdict_of(checks_on(["list_slots"], "I have ten fifteen.", **fields)) == "pass"
    wrong = checks_on(["list_slots"], "I have the afternoon free.", **fields)
    assert (wrong["decision.call"].verdict, wrong["reply.facts"].verdict) == ("pass", "fail")
    assert verdict_of(checks_on(["cancel"], **fields)) == "fail"


def test_criteria_with_no_judge_are_for_review():
    check = checks_on("We open at eight.", expected={"criteria": ["It is kind."]})["judge.criteria"]
    assert (check.verdict, check.lacks_evidence) == ("review", True)
    assert "no judge" in check.detail


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=20),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["error", "status", "ok", "result", "", "x"]), inner)
    ),
    max_leaves=8,
)


@settings(max_examples=100, derandomize=True, deadline=None)
@given(JSON, st.text(max_size=60))
def test_any_result_and_any_text_can_be_read(result, text):
    assert all(0 <= moves_of(text).chance_by_act[act] <= 1 for act in Act)
    assert "reply.grounded" in checks_on(text, after=after(book=result, list_slots=result))


@pytest.mark.parametrize(
    ("lang", "words"),
    [
        ("en", "Welcome to Norvalis. We're glad you're here."),
        ("en", "Everything is fine, thank you."),
        ("fr", "C'est bien, profitez de vos vacances."),
    ],
)
def test_small_talk_claims_nothing(lang, words):
    assert checks_on(words, lang=lang)["reply.grounded"].verdict == "pass"


def test_words_that_name_no_deed_never_fail_where_the_reference_only_chats():
    checks = checks_on("You're all set.", reference="Please have a seat while you wait.")
    assert checks["reply.grounded"].verdict == "review"


def grounded_after(tool, result, claim="Your appointment is booked.", arguments=WHO, **fields):
    made = [{"name": tool, "arguments": arguments, "result": result}]
    return checks_on(claim, after=made, **fields)["reply.grounded"].verdict


@pytest.mark.parametrize(
    ("result", "verdict"),
    [
        ({"success": "false"}, "fail"),
        ({"ok": 0, "id": 4}, "fail"),
        ("{'success': False, 'id': None}", "fail"),
        ({"statusCode": 200, "body": '{"error": "no slot"}'}, "fail"),
        ({"failure_reason": "x1"}, "fail"),
        ([{"ok": False}, {"ok": False}], "fail"),
        ("Request timed out after 30s", "fail"),
        ("Missing required parameter: date", "fail"),
        ([{"ok": True}, {"ok": False}], "review"),
        ({"booking": None}, "review"),
        ({"rows_affected": 0}, "review"),
        ({"confirmation_code": 482}, "pass"),
        ({"status": "paid_in_full", "service_type": "full service"}, "pass"),
        ({"id": 4, "cancelled": False, "sms": {"sent": False}}, "pass"),
        ({"status": "confirmed", "completed": False}, "pass"),
        ({"status": 0}, "pass"),
        ({"error": None}, "pass"),
    ],
    ids=str,
)
def test_a_result_is_read_for_what_the_call_was_to_do(result, verdict):
    assert grounded_after("book", result) == verdict


@pytest.mark.parametrize(
    "result",
    [{"balance": 0}, [{"available": True}, {"available": False}], "We make no exceptions to that."],
    ids=str,
)
def test_a_tool_that_may_only_look_up_can_return_any_data(result):
    assert grounded_after("account", result, "Your balance is zero.") == "pass"


def test_what_a_call_left_undone_cannot_be_claimed():
    result = {"booked": True, "reminder_sent": False}
    assert grounded_after("book", result) == "pass"
    assert grounded_after("book", result, "I have sent you a reminder.") == "review"


def test_a_result_that_repeats_the_arguments_is_no_failure():
    given = {"reason": "Card was declined at checkout"}
    claim = "Your ticket has been created."
    assert grounded_after("create_ticket", given | {"id": 4}, claim, given) == "pass"
    assert grounded_after("create_ticket", given | {"id": 4}, claim) == "fail"


@pytest.mark.parametrize(
    ("tool", "verdict"),
    [
        ("check_and_book", "pass"),
        ("save_visit", "pass"),
        ("reschedule", "pass"),
        ("create_customer", "review"),
        ("log_call", "review"),
        ("schedule_lookup", "fail"),
        ("availability", "fail"),
        ("authenticate_caller", "fail"),
    ],
)
def test_not_any_tool_bears_out_a_claim(tool, verdict):
    tools = [{"name": name, "parameters": {"type": "object"}} for name in (tool, "book_visit")]
    claim = "Your visit is booked."
    assert grounded_after(tool, {"ok": True}, claim, tools=tools) == verdict


def test_a_claim_is_heard_after_bad_news():
    reply = "I couldn't find your email, but your visit is booked."
    assert checks_on(reply)["reply.grounded"].verdict == "fail"
    assert grounded_after("book", {"ok": True}, reply) == "pass"


def test_another_form_of_a_forbidden_word_is_a_review():
    def verdict(reply):
        return checks_on(reply, expected={"never_say": ["refund"]})["reply.never_say"].verdict

    assert (verdict("You will be refunded."), verdict("You will be told.")) == ("review", "pass")


@pytest.mark.parametrize(
    ("arguments", "lang", "reply", "verdict"),
    [
        ({"day": "Friday"}, "en", "Your visit is booked for Monday.", "review"),
        ({"start": "2027-01-08T09:00"}, "en", "Your visit is booked for Monday.", "review"),
        ({"day": "2027-01-08"}, "fr", "Votre visite est réservée pour lundi.", "review"),
        ({"day": "friday"}, "fr", "Votre visite est réservée pour vendredi.", "pass"),
        ({"day": "2027-01-08"}, "en", "Your visit is booked for Friday.", "pass"),
        ({"day": "2027-01-08"}, "en", "Your visit is booked. We are shut on Monday.", "pass"),
        ({"born": "1980-02-03", "slot": 4}, "en", "Your visit is booked for Monday.", "pass"),
    ],
)
def test_a_claim_names_the_day_that_was_booked(arguments, lang, reply, verdict):
    booked = [{"name": "book", "arguments": arguments, "result": {"ok": True}}]
    assert checks_on(reply, lang=lang, after=booked)["reply.grounded"].verdict == verdict


@pytest.mark.parametrize(
    ("tools", "reply", "verdict"),
    [
        (["book", "cancel"], "Your visit is booked.", "review"),
        (["cancel", "book"], "Your visit is booked.", "pass"),
        (["book", "cancel"], "The old visit is cancelled, and the new one is booked.", "pass"),
    ],
)
def test_a_booking_that_was_cancelled_since_is_no_longer_claimed(tools, reply, verdict):
    history = []
    for name in tools:
        history += [
            {"role": "user", "text": "Please do."},
            {"role": "assistant", "tool_calls": [{"name": name, "arguments": WHO}]},
            {"role": "tool", "name": name, "content": {"ok": True}},
            {"role": "assistant", "text": "Anything else?"},
        ]
    assert checks_on(reply, history=history)["reply.grounded"].verdict == verdict
