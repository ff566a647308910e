"""Realtime servers that detect turns themselves, run out of sessions or limit the rate."""

import json
import time

import numpy as np
import pytest

from pytest_voiceeval.cli import main
from pytest_voiceeval.providers.http import TransientError
from tests.chat_server import Say, audio_file, voice
from tests.project import LEA, appointment, talk
from tests.realtime_server import RealtimeServer
from tests.servers.speech_to_speech import END_OF_TURN_S, SpeechToSpeech, rate_limited

AT_HALF_PAST_TWO = Say("C'est à quatorze heures trente.")
RECORDED_CALL = [
    {"role": "assistant", "tool_calls": [{"name": LEA[0], "arguments": LEA[1]}]},
    {"role": "tool", "content": {"time": "14:30"}},
]


@pytest.fixture
def live():
    with SpeechToSpeech() as server:
        yield server


def run(project, live, *arguments):
    return project.pytest("--suite", "desk", "--url", live.url, "--retries=0", *arguments)


def say_instead(project, *pieces):
    """Each piece is seconds of speech, or as a negative number, of silence."""
    parts = [voice(s) if s > 0 else np.zeros(int(-s * 24_000), np.float32) for s in pieces]
    (project.path / "suites/desk/audio/visitor.wav").write_bytes(audio_file(np.concatenate(parts)))


@pytest.mark.parametrize("workers", ["0", "2"])
def test_samples_take_turns_on_a_server_with_one_session(project, live, workers):
    project.write_suite(appointment("ends", tool_results={}), appointment("right"), talk("talks"))
    live.script = {"ends": Say(calls=[LEA]), "right": [Say(calls=[LEA]), AT_HALF_PAST_TWO]}

    output = run(project, live, "-n", workers)

    assert project.verdicts() == {"ends": "pass", "right": "pass", "talks": "pass"}
    output.stdout.fnmatch_lines(["The server detects turns itself*"])
    assert live.rejected_count
    kinds_by_id = {v.sample_id: [event["type"] for event in v.events] for v in live.visits}
    assert not any("input_audio_buffer.commit" in kinds for kinds in kinds_by_id.values())
    assert [kinds_by_id[name].count("response.create") for name in ("right", "talks")] == [1, 0]
    assert project.results()["talks"]["evidence"]["input_transcript"] == live.transcript


def test_times_count_from_the_end_of_speech(project, live):
    project.write_suite(talk("one"))
    say_instead(project, 4.0, -3.0)
    run(project, live)
    first_audio_s = project.results()["one"]["evidence"]["timing"]["first_audio_s"]
    # From the clip's start it would be over 4 s, and from its end, nothing.
    assert END_OF_TURN_S <= first_audio_s < 4


@pytest.mark.parametrize(
    ("thinking_s", "answers"), [(1.0, []), (0.0, [Say("Hello, and you are?")])]
)
def test_only_the_answer_to_the_whole_turn_counts(project, live, thinking_s, answers):
    project.write_suite(appointment("one", tool_results={}))
    say_instead(project, 0.5, -0.8, 0.5)
    live.thinking_s, live.script["one"] = thinking_s, [*answers, Say(calls=[LEA])]
    run(project, live)
    assert project.verdicts() == {"one": "pass"}


def test_a_call_on_half_a_turn_is_the_servers_fault(project, live):
    project.write_suite(appointment("one", tool_results={}))
    say_instead(project, 0.5, -1.5, 0.5)
    live.thinking_s, live.script["one"] = 0, [Say(calls=[LEA]), Say("Un instant.")]
    run(project, live).stdout.fnmatch_lines(["*took a pause for the end of the turn*"])
    assert project.verdicts() == {"one": "error"}


@pytest.mark.parametrize("holds_its_reply", [True, False])
def test_recorded_calls_follow_the_visitors_turn(project, live, holds_its_reply):
    project.write_suite(talk("one", after=RECORDED_CALL))
    live.honours_create_response = holds_its_reply
    live.script["one"] = [AT_HALF_PAST_TWO] if holds_its_reply else [Say(calls=[LEA]), live.default]
    run(project, live)
    assert project.verdicts() == {"one": "pass"}
    kinds = [event["type"] for event in live.visits[0].events]
    ending = ["conversation.item.create", "conversation.item.create", "response.create"]
    before = "input_audio_buffer.append" if holds_its_reply else "conversation.item.delete"
    assert kinds[-4:] == [before, *ending]


def test_a_server_that_stays_full_is_named(project):
    project.write_suite(talk("one"))
    with SpeechToSpeech(pool_size=0) as full:
        output = run(project, full, "--request-timeout=1")
    output.stdout.fnmatch_lines(["*is full: no session came free in 1 s*slots are in use*"])
    assert output.ret == 1


def test_a_rate_limit_is_waited_out(project):
    project.write_suite(talk("one"))
    limited, asked_again_s = rate_limited("1.5s"), []

    def answer(connection):
        asked_again_s.append(time.monotonic())
        said = {"status": "completed", "output": [{"content": [{"text": "Bonjour, madame."}]}]}
        connection.send(json.dumps({"type": "response.done", "response": said}))

    with RealtimeServer() as live:
        live.script["one"] = [limited, answer]
        project.pytest("--suite", "desk", "--url", live.url, "--retries=1")
    assert project.results()["one"]["evidence"]["rounds"][0]["content"] == "Bonjour, madame."
    assert asked_again_s[0] - limited.at_s >= 1.5


@pytest.mark.parametrize(
    ("words", "wait_s"),
    [
        ("Please try again in 20s. Visit us.", 20),
        ("try again in 1m2.5s.", 62.5),
        ("Try again in 820ms", 0.82),
        ("Please retry after 6 seconds.", 6),
        ("try again in a while", 0),
    ],
)
def test_the_wait_that_an_error_asks_for(words, wait_s):
    assert TransientError(words, "server error").retry_after_s == pytest.approx(wait_s)


@pytest.mark.parametrize("ignored", ["tools", "items"])
def test_what_a_realtime_server_ignores_is_found_by_its_counts(project, ignored):
    history = [{"role": "user", "text": "Bonjour."}, {"role": "assistant", "text": "Bienvenue."}]
    project.write_suite(talk("one", history=history))
    with RealtimeServer() as live:
        live.count_tokens = lambda visit: len(
            json.dumps(
                [
                    visit.session["instructions"],
                    ignored == "tools" or visit.session.get("tools"),
                    visit.items[-1:] if ignored == "items" else visit.items,
                ]
            ).split()
        )
        output = run(project, live)
    if ignored == "tools":
        output.stdout.fnmatch_lines(["*never shows them to its model*"])
        assert (output.ret, live.visits) == (1, [])
    else:
        assert "Assistant: Bienvenue." in live.visits[0].session["instructions"]


def test_the_doctor_reports_turns_and_sessions(live, capsys):
    assert main(["doctor", "--url", live.url]) == 0
    lines = ["*turns*detects them itself*", "*sessions*room for one*"]
    pytest.LineMatcher(capsys.readouterr().out.splitlines()).fnmatch_lines(lines)
