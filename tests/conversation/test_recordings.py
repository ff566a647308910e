"""Recorded calls, scripts as files, and turning either into something to edit."""

import json

import numpy as np
import pytest
import soundfile
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_voiceeval.audio.reading import Clip
from pytest_voiceeval.conversation.captions import add_words
from pytest_voiceeval.conversation.evidence import ConversationEvidence, Turn
from pytest_voiceeval.conversation.importing import PastConversation, read_chat_log, write_script
from pytest_voiceeval.conversation.script import ANY_STEP, read_recorded, read_script
from pytest_voiceeval.conversation.sounds import find_speech, find_speech_on_both
from pytest_voiceeval.conversation.timeline import find_moments, with_assistant_turns
from pytest_voiceeval.conversation.turn_checks import turn_checks
from pytest_voiceeval.errors import InputError
from pytest_voiceeval.providers.telephony.line import Caption
from pytest_voiceeval.providers.telephony.playout import Playout
from pytest_voiceeval.providers.telephony.twilio import decode_mu_law, encode_mu_law
from tests.cascade_server import CascadeServer
from tests.chat_server import audio_file, voice
from tests.conversation.conftest import RATE_HZ, track

CALLER, AGENT = [(2, 4), (8, 9)], [(0.2, 1.4), (4.8, 7), (9.9, 11)]


def test_recordings_are_scored_with_no_server(calls):
    calls.record("good.wav", 12, CALLER, AGENT)
    calls.record("swapped.flac", 12, AGENT, CALLER)
    (calls.folder / "swapped.yaml").write_text("Caller: right\n")
    calls.record("slow.wav", 12, [(1, 2)], [(8, 10)])
    calls.record("deaf.wav", 12, [(1, 2), (4, 5.5)], [(2.5, 7), (8, 9)])
    calls.record("hasty.wav", 12, [(1, 6)], [(3, 5.5), (7, 8)])
    calls.record("mute.wav", 14, [(1, 2), (4, 6)], [(2.5, 3.2)])
    calls.record("nodding.wav", 12, [(1, 2), (4, 4.4)], [(2.5, 8)])
    calls.record("mixed.wav", 12, CALLER, CALLER)
    calls.record("unheeded.wav", 8, [(3, 4), (6, 7)], [(0.5, 2)])
    for name in ("phone.m4a", "good.m4a"):
        (calls.folder / name).write_bytes(b"\0\0\0\x18ftypM4A ")
    (calls.folder / "text.wav").write_text("not audio")
    (calls.folder / "mono.wav").write_bytes(audio_file(voice()))
    run = calls.run()
    error = {"conversation.audio": "error"}
    expected = {
        **{"good": {}, "swapped": {}, "nodding": {}, "mixed": error, "text": error},
        "slow": {"turn.latency": "fail"},
        "deaf": {"turn.barge_in": "fail"},
        "hasty": {"turn.talk_over": "fail"},
        "mute": {"turn.answered": "fail"},
        "unheeded": {"turn.answered": "review"},
        "phone": error,
    }
    assert {name: calls.faults(name) for name in expected} == expected
    values = [
        calls.check(name, f"turn.{check}")["value"]
        for name, check in (("good", "latency"), ("deaf", "barge_in"), ("hasty", "talk_over"))
    ]
    assert values == pytest.approx([0.9, 3.0, 2.5], abs=0.04)
    run.stdout.fnmatch_lines(["*not tested: conversations/mono.wav*"])


def test_a_recordings_sidecar_names_what_it_expects(calls):
    calls.record("a.wav", 12, CALLER, AGENT)
    sidecar = {"never_say": ["Thursday"], "outcome": {"calls": [{"name": "book"}]}}
    (calls.folder / "a.yaml").write_text(yaml.safe_dump(sidecar))
    calls.run().stderr.fnmatch_lines(["*a recording gives only sound*--asr*"])
    (calls.folder / "a.yaml").write_text(yaml.safe_dump(sidecar | {"calls": []}))
    with CascadeServer("Would Thursday be a good day for you?") as ears:
        calls.run("--asr=openai/ear", "--asr-url", ears.url)
    assert calls.faults("a") == {"reply.never_say": "fail", "conversation.outcome": "fail"}


def test_a_transcript_gives_a_recording_its_words(calls):
    booked = "Your appointment is booked for Friday."
    lines = [{"at": "0:02", "user": "Friday, please."}, {"at": 9.5, "assistant": booked}]
    made = {"name": "book", "arguments": {"day": "Friday"}, "result": {"ok": True}}
    failed, outcome = made | {"result": {"error": "taken"}}, {"calls": [{"name": "book"}]}
    for name, keys in {
        "good": {"calls": [made]},
        "retried": {"calls": [failed, made]},
        "twice": {"calls": [made, made]},
        "failed": {"calls": [failed]},
        "meant": {"calls": [failed], "outcome": {"calls": [failed]}},
        "idle": {"calls": [], "outcome": None},
        "liar": {"calls": []},
        "unseen": {"outcome": None},
        "misplaced": {"outcome": None, "transcript": [{"at": 6, "user": "Hello."}]},
    }.items():
        calls.record(f"{name}.wav", 12, CALLER, AGENT)
        sidecar = {"language": "en", "transcript": lines, "outcome": outcome} | keys
        (calls.folder / f"{name}.yaml").write_text(yaml.safe_dump(sidecar))
    calls.run()
    expected = {
        **{"good": {}, "retried": {}, "twice": {"conversation.outcome": "fail"}},
        "failed": {"conversation.outcome": "review", "reply.grounded": "fail"},
        "meant": {"reply.grounded": "fail"},
        "idle": {"reply.grounded": "fail"},
        "liar": {"conversation.outcome": "fail", "reply.grounded": "fail"},
        "unseen": {"reply.grounded": "review"},
        "misplaced": {"conversation.script": "error"},
    }
    assert {name: calls.faults(name) for name in expected} == expected


def test_a_recording_becomes_samples_with_the_callers_own_audio(calls):
    calls.record("a.wav", 12, CALLER, AGENT)
    command = ("suite", "import", "conversations/a.wav", "--out", "suites/a/script.yaml")
    calls.voiceeval(*command).stderr.fnmatch_lines(["*--asr*"])
    words = ("Hello there.", "I want to move it.", "Which day?", "Friday, please.", "It is done.")
    with CascadeServer(*words) as ears:
        assert calls.voiceeval(*command, "--asr=openai/ear", "--asr-url", ears.url).ret == 0
    assert calls.voiceeval("suite", "build", command[-1], "--out", "suites/a").ret == 0
    folder = calls.project.path / "suites" / "a"
    samples = [json.loads(line) for line in (folder / "samples.jsonl").read_text().splitlines()]
    assert [(s["user"]["text"], s["expected"]["reference"]) for s in samples] == [
        words[1:3],
        words[3:],
    ]
    clips = [soundfile.info(folder / sample["user"]["audio"]) for sample in samples]
    assert [clip.channels for clip in clips] == [1, 1]
    assert [clip.duration for clip in clips] == pytest.approx([2.3, 1.3], abs=0.1)
    calls.voiceeval(*command).stderr.fnmatch_lines(["*exists, and is never overwritten*"])


@pytest.mark.parametrize("layout", ["list", "object", "lines"])
def test_a_chat_log_becomes_a_script(calls, layout):
    call = {"id": "c", "function": {"name": "book", "arguments": '{"day": "Friday"}'}}
    messages = [
        {"role": "system", "content": "You book: appointments."},
        {"role": "user", "content": "no"},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c", "content": '{"ok": true}'},
        {"role": "assistant", "content": "Your appointment is booked for Friday at 14:30."},
    ]
    texts = {"list": [messages], "object": [{"messages": messages}], "lines": messages}[layout]
    log = calls.project.path / ("log.jsonl" if layout == "lines" else "log.json")
    log.write_text("\n".join(map(json.dumps, texts)))
    assert calls.voiceeval("suite", "import", log.name, "--out", "conversations/a.yaml").ret == 0
    script = read_script(calls.folder / "a.yaml")
    asked, answer = script.steps
    assert (script.system, asked.words, script.tools[0].name) == (
        messages[0]["content"],
        "no",
        "book",
    )
    assert answer.expected.calls[0].arguments == {"day": "Friday"}
    assert script.tool_results == {"book": ['{"ok": true}']}


def test_a_chat_logs_parallel_calls_stay_together(tmp_path):
    made = [{"id": name, "function": {"name": name, "arguments": "{}"}} for name in ("a", "b")]
    messages = [{"role": "user", "content": "Hi."}, {"role": "assistant", "tool_calls": made}]
    (tmp_path / "log.json").write_text(json.dumps(messages))
    write_script(read_chat_log(tmp_path / "log.json"), tmp_path / "a.yaml", is_for_samples=True)
    _, step = yaml.safe_load((tmp_path / "a.yaml").read_text())["turns"]
    assert [call["call"] for call in step["calls"]] == ["a", "b"]


@pytest.mark.parametrize(
    ("messages", "cause"),
    [
        ([], "no message of the assistant"),
        ([{"role": "assistant", "content": [{"type": "tool_use", "name": "a"}]}], "`tool_use`"),
    ],
)
def test_a_chat_log_is_not_imported_in_part(tmp_path, messages, cause):
    (tmp_path / "log.json").write_text(json.dumps([{"role": "user", "content": "Hi."}, *messages]))
    with pytest.raises(InputError, match=cause):
        read_chat_log(tmp_path / "log.json")


def test_an_imported_caller_still_cuts_in_where_the_assistant_had_paused(tmp_path):
    turns = [
        Turn("caller", "dial", sounds=[(0.0, 0.0)]),
        Turn("assistant", sounds=[(0.5, 1.0)], answers=0),
        Turn("caller", words="Wait.", sounds=[(1.1, 2.0)], cuts_in=True),
    ]
    past = PastConversation(ConversationEvidence(turns=turns))
    write_script(past, tmp_path / "a.yaml", is_for_samples=False)
    assert read_script(tmp_path / "a.yaml").steps[1].interrupt_after_s == 0.6


def test_a_stereo_file_in_a_script_needs_its_channel(calls):
    calls.record("call.wav", 12, CALLER, AGENT)
    calls.write("a", {"user": "Hello.", "audio": "call.wav"}, {"assistant": None})
    with pytest.raises(InputError, match=r"a.yaml:\d+: .*different speaker on each channel"):
        read_script(calls.folder / "a.yaml")
    part = {"path": "call.wav", "channel": "left", "start": "0:01.5", "end": "4500ms"}
    calls.write("a", {"audio": part}, {"assistant": None})
    (phrase,) = read_script(calls.folder / "a.yaml").phrases
    assert len(phrase.recording) == 44 + 2 * 3 * RATE_HZ


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("turns:\n- user: Hi.\n- asistant:", r":3: .*Did you mean `assistant`"),
        ("turns:\n- user: Hi.\n- assistant:\n  fact: [a]", r":4: .*Did you mean `facts`"),
        ("turns:\n- assistant:\n  within: soon", r":3: .*must be a time"),
        ("turns:\n- user: Hi.\n  interrupt_after: 1s\n- assistant:", "needs an `assistant` step"),
        ("turns:\n- dtmf: 1x\n- assistant:", "must be keys of a telephone"),
        ("turns:\n- user: Hi.", "has nothing to test"),
        ("turns:\n- hang_up:\n- assistant:", "comes after `hang_up`"),
        ("turns:\n- audio: gone.wav\n- assistant:", "there is no gone.wav"),
        ("turns:\n- assistant:\n- silence: 10min", "longer than the `limit`"),
        ("turns:\n- assistant:\ncaller: {goal: a}", "takes the place of `turns`"),
        ("turns:\n- assistant:\noutcome: {never_call: [a]}", "Did you mean `never_calls`"),
        ("- user: Hi.", "is not a conversation"),
    ],
)
def test_a_faulty_script_gets_its_line_and_cause(tmp_path, text, cause):
    (tmp_path / "a.yaml").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_script(tmp_path / "a.yaml")


def test_keys_keep_their_leading_zeros(tmp_path):
    (tmp_path / "a.yaml").write_text("turns:\n- dtmf: 007\n- assistant:\n- dtmf: 10#")
    assert [step.keys for step in read_script(tmp_path / "a.yaml").steps[::2]] == ["007", "10#"]


@settings(max_examples=25)
@given(st.floats(0.5, 2), st.floats(0.3, 2), st.sampled_from([0, 0.001, 0.01]))
def test_speech_is_found_over_line_noise(start_s, length_s, noise_rms):
    noise = np.random.default_rng(1).normal(0, noise_rms, 5 * RATE_HZ).astype(np.float32)
    (found,) = find_speech(Clip(track(5, (start_s, start_s + length_s)) + noise, RATE_HZ))
    assert found == pytest.approx((start_s, start_s + length_s), abs=0.04)
    assert find_speech(Clip(noise, RATE_HZ)) == []


def test_an_echo_of_the_other_side_is_no_speech():
    caller, agent = track(12, *CALLER), track(12, *AGENT)
    echoed = caller + 0.08 * np.roll(agent, RATE_HZ // 10)
    found, _ = find_speech_on_both(Clip(echoed, RATE_HZ), Clip(agent, RATE_HZ))
    assert np.array(found) == pytest.approx(np.array(CALLER), abs=0.04)


def test_audio_plays_in_turn_and_clearing_drops_the_rest():
    playout, second = Playout(8000, longest_s=10), b"\1\1" * 8000
    playout.add(second, 8000, arrived_s=0.5)
    playout.add(second, 8000, arrived_s=0.6)
    assert (playout.end_s, playout.clear(2.0), playout.end_s) == (2.5, 0.5, 2.0)
    playout.add(second * 100, 8000, arrived_s=3.0)
    assert playout.end_s == 10
    assert not playout.clip(2.0, 3.0).samples.any()


def test_words_go_to_the_sound_that_follows_a_clearing():
    dial, asked = Turn("caller", "dial", sounds=[(0, 0)]), Turn("caller", sounds=[(1, 2), (3, 6)])
    clearings = [(3.2, 2.0), (8.0, 4.0)]
    turns = with_assistant_turns([dial, asked], [(2.7, 3.2), (7, 8), (9, 10)], clearings)
    texts = {2.69: "Of course, which day? ", 6.99: "We are open on Monday too. ", 8.99: "Go on."}
    add_words(turns, [Caption(*caption) for caption in texts.items()], clearings)
    assert [turn.words for turn in turns[2:]] == ["Of", "We are open Go on."]


def test_mu_law_is_g711():
    assert decode_mu_law(b"\xff\x80\x00\xef").tolist() == [0, 32124, -32124, 132]
    codes = bytes(code for code in range(256) if code != 0x7F)
    assert encode_mu_law(decode_mu_law(codes)) == codes


@pytest.mark.parametrize(("late_s", "cause"), [(0.0, "slow answer"), (1.0, "we fell behind")])
def test_our_own_lag_is_not_blamed_on_the_agent(tmp_path, late_s, cause):
    dial, asked = (
        Turn("caller", "dial", sounds=[(0, 0)]),
        Turn("caller", sounds=[(1, 2)], step=ANY_STEP),
    )
    turns = with_assistant_turns([dial, asked], [(7.5, 9)])
    evidence = ConversationEvidence(turns=turns, duration_s=10, late_frames=[(1.9, late_s)])
    evidence.moments = find_moments(evidence)
    latency, *_ = turn_checks(read_recorded(tmp_path / "a.wav", None), evidence)
    assert (latency.cause, latency.lacks_evidence) == (cause, bool(late_s))
