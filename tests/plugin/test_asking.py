import json
import socket

import pytest

from pytest_voiceeval.providers.probing import PROBE_PROMPT
from tests.chat_server import Raw, Say, http_error, openai_stream, voice
from tests.project import talk
from tests.realtime_server import RealtimeServer

PARALLEL = pytest.mark.parametrize("workers", ["0", "2"])


def many(count):
    return [talk(f"s{n:03}") for n in range(count)]


@pytest.mark.parametrize(("workers", "concurrency"), [("0", 5), ("2", 5), ("2", 1)])
def test_concurrency_is_a_total_and_each_sample_is_asked_once(
    project, server, workers, concurrency
):
    count = 6 * concurrency
    project.write_suite(*many(count))
    server.latency_s = 0.15
    project.run("--concurrency", str(concurrency), "-n", workers).assert_outcomes(passed=count)
    assert server.most_in_flight == concurrency
    assert server.asked_ids() == [sample["id"] for sample in many(count)]
    assert len({json.dumps(probe) for probe in server.probes}) == len(server.probes)


@pytest.mark.parametrize("mode", ["worksteal", "loadfile", "loadgroup"])
def test_other_ways_to_distribute_ask_each_sample_once(project, server, mode):
    project.write_suite(*many(12))
    project.run("-n", "2", "--dist", mode).assert_outcomes(passed=12)
    assert len(server.requests) == 12


def test_samples_and_ordinary_tests_share_the_workers(project):
    project.write_suite(*many(3))
    project.pytester.makepyfile(
        test_other="import pytest\n@pytest.mark.parametrize('n', range(9))\ndef test_n(n): pass"
    )
    project.run("test_other.py", "-n", "2").assert_outcomes(passed=12)


def test_a_crashed_worker_costs_one_sample(project):
    project.write_suite(*many(40))
    project.pytester.makeconftest(
        "import os\ndef pytest_runtest_call(item):\n    if item.name == 's004': os._exit(1)"
    )
    assert project.run("-n", "2").ret == 1
    verdicts = project.verdicts()
    assert verdicts.pop("s004") == "error"
    assert list(verdicts.values()) == ["pass"] * 39


@PARALLEL
def test_a_dead_server_is_one_message(project, workers):
    project.write_suite(*many(50))
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unused.getsockname()[1]}"
        run = project.pytest("--suite", "desk", "--url", url, "-n", workers)
    assert run.ret == 1
    assert project.outcomes() == {"server": "error"}
    run.stdout.fnmatch_lines([f"the server at {url} is not answering: cannot connect*"])
    assert not (project.path / "runs").exists()


def test_a_wrong_key_is_one_message_that_does_not_hold_it(project, server, monkeypatch):
    project.write_suite(*many(50))
    monkeypatch.setenv("VOICEEVAL_API_KEY", "sk-secret-1")
    server.intercept = lambda request: http_error(401, "Incorrect API key: sk-secret-1")
    run = project.run()
    assert run.ret == 1
    assert server.headers[0]["Authorization"] == "Bearer sk-secret-1"
    assert (len(server.probes), len(server.requests)) == (1, 0)
    run.stdout.fnmatch_lines(["*refused access*Check the key in VOICEEVAL_API_KEY*"])
    assert "sk-secret-1" not in run.stdout.str() + (project.path / "junit.xml").read_text()


def test_a_secret_in_the_url_reaches_no_output_or_file(project, server):
    project.write_suite(talk("a"), talk("b", lang="en"))
    server.script["a"] = http_error(400, "bad key hunter2 or topsecret")
    url = server.url.replace("//", "//me:hunter2@") + "/v1?key=topsecret"
    run = project.pytest("--suite", "desk", "--url", url, "--html=report.html")
    run.assert_outcomes(failed=1, errors=1)
    files = [project.path / "junit.xml", project.path / "report.html"]
    files += project.run_folder().glob("*.json*")
    everything = run.stdout.str() + "".join(file.read_text("utf-8") for file in files)
    assert "hunter2" not in everything
    assert "topsecret" not in everything


@PARALLEL
@pytest.mark.parametrize("death", [http_error(401), Raw(None)], ids=["key revoked", "drops"])
def test_a_server_that_dies_midway_ends_the_run(project, server, workers, death):
    project.write_suite(*many(300))
    server.latency_s = 0.02
    server.intercept = lambda request: death if len(server.requests) > 20 else None
    run = project.run("--retries", "0", "--min-pass", "0", "-n", workers)
    assert run.ret == 1
    assert len(server.requests) < 60
    assert list(project.verdicts().values()).count("error") < 15
    assert "fail" not in project.verdicts().values()
    assert project.outcomes()["min-pass"] == "failure"
    assert '"stopped"' in (project.run_folder() / "run.json").read_text()


def test_many_refused_samples_do_not_end_a_run_on_a_healthy_server(project, server):
    project.write_suite(*many(20))
    server.script = {sample["id"]: http_error(400) for sample in many(15)}
    project.run("--concurrency", "1").assert_outcomes(passed=5, errors=15)


def test_a_server_that_takes_no_audio_names_the_input_option(project, server):
    project.write_suite(*many(20))
    refusal = http_error(500, "audio input is not supported")
    server.intercept = lambda request: refusal if "input_audio" in str(request) else None
    run = project.run()
    assert run.ret == 1
    assert server.requests == []
    assert "add --input text" in project.cases()["server"].text
    project.run("--input", "text").assert_outcomes(passed=20)


@PARALLEL
def test_bad_lines_are_errors_and_the_rest_still_run(project, workers):
    project.write_suite(
        talk("good"),
        '{"id": "cut", "lang"',
        talk("good"),
        talk("mute", user={"audio": "audio/gone.wav"}),
        talk("typed", history="Bonjour"),
        talk("last"),
    )
    project.run("-n", workers).assert_outcomes(passed=2, errors=4)
    texts = {name: case.text for name, case in project.cases().items() if case != "pass"}
    assert "samples.jsonl:2: not valid JSON" in texts["line-2"]
    assert "samples.jsonl:3: the id good is already on line 1" in texts["good@line-3"]
    assert "samples.jsonl:4: the audio audio/gone.wav is missing" in texts["mute"]
    assert "samples.jsonl:5: `history`" in texts["typed"]
    assert project.verdicts()["good"] == "pass"


@pytest.mark.parametrize("to_silence", [Say(), Say(calls=[("unused", {})])])
def test_a_probe_that_gets_no_words_does_not_hide_a_lost_voice(project, server, to_silence):
    def answer_silence(request):
        is_probe = "connection test" in request["messages"][0]["content"]
        return openai_stream(to_silence) if is_probe and "input_audio" in str(request) else None

    project.write_suite(talk("spoken"), talk("mute"))
    server.intercept = answer_silence
    server.script = {"mute": openai_stream(server.default)}
    project.run()
    assert project.outcomes() == {"spoken": "pass", "mute": "failure"}


def test_a_realtime_probe_that_gets_a_call_asks_again(project):
    project.write_suite(talk("a"))
    with RealtimeServer() as server:
        server.script = {PROBE_PROMPT: [Say(calls=[("unused", {})]), server.default]}
        project.pytest("--suite", "desk", "--url", server.url)
    assert project.results()["a"]["evidence"]["server_speaks"] is True


def test_a_server_that_speaks_at_times_is_not_said_to_be_mute(project, server):
    project.write_suite(talk("spoken"), talk("mute"))
    server.speaks = False
    server.script = {"spoken": Say(server.default.text, samples=voice())}
    project.run().stdout.fnmatch_lines(["Warning: 1 sample got no audio though others did*"])


def test_a_quota_that_is_used_up_is_not_blamed_on_the_address(project, server):
    project.write_suite(talk("a"))
    server.intercept = lambda request: http_error(429, "quota", Retry_After="0")
    project.run().stdout.fnmatch_lines(["*HTTP 429: quota*Check the key's quota*"])
