import subprocess
import sys
from contextlib import contextmanager

import httpx
import openai
import pytest

from tests.chat_server import Say, openai_stream
from tests.project import LEA, appointment, talk
from tests.servers.chat import SHAPES

VOICEEVAL = [sys.executable, "-m", "pytest_voiceeval"]


def voiceeval(project, *arguments):
    return project.pytester.run(*VOICEEVAL, *arguments, timeout=120)


@contextmanager
def serving(run):
    command = [*VOICEEVAL, "serve", run, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().split()[-1]
        finally:
            process.terminate()


@pytest.fixture
def desk(project, server):
    project.write_suite(appointment("right"), appointment("wrong"), talk("hello"))
    server.script["right"] = [Say(calls=[LEA]), Say("C'est à quatorze heures trente.")]
    return project


def test_collect_then_score(desk, server):
    collected = voiceeval(desk, "collect", "--suite", "desk", "--url", server.url, "--name", "R6")
    assert collected.ret == 1
    scored = voiceeval(desk, "score", "--log", "runs/R6", "--name", "again", "--min-pass", "60%")
    assert scored.ret == 0
    assert desk.checks("again") == desk.checks("R6")


@pytest.mark.parametrize(
    "arguments",
    [[], ["fly"], ["collect", "--suite", "desk"], ["score", "--log", "none"], ["serve", "none"]],
)
def test_a_usage_error_exits_2_with_no_traceback(desk, arguments):
    run = voiceeval(desk, *arguments)
    assert run.ret == 2
    assert run.errlines
    assert "Traceback" not in run.stderr.str()


@pytest.mark.parametrize("command", ["collect", "score", "serve", "demo"])
def test_help(project, command):
    voiceeval(project, command, "--help").stdout.fnmatch_lines([f"usage: voiceeval {command}*"])


@pytest.mark.parametrize("shape", [SHAPES[1], SHAPES[2], SHAPES[4]])
def test_a_playback_gives_the_same_results_and_audio(desk, server, shape):
    server.shape = shape
    desk.run("--run-name", "live")
    with serving("runs/live") as url:
        desk.pytest("--suite", "desk", "--url", url, "--run-name", "played")
    assert desk.checks("played") == desk.checks("live")
    live, played = (
        {p.name for p in desk.run_folder(n).glob("audio/*")} for n in ("live", "played")
    )
    assert played == live != set()


def test_a_playback_serves_other_clients_and_invents_nothing(desk, server):
    server.shape = openai_stream
    desk.run("--run-name", "live", "--input", "text")
    messages = [
        {"role": "system", "content": "hello"},
        {"role": "user", "content": "Bonjour, je suis Léa Roux."},
    ]
    with serving("live") as url, openai.OpenAI(base_url=f"{url}/v1", api_key="none") as client:
        assert client.models.list().data[0].id == "first-model"
        whole = client.chat.completions.create(model="m", messages=messages)
        chunks = client.chat.completions.create(model="m", messages=messages, stream=True)
        streamed = "".join(chunk.choices[0].delta.content or "" for chunk in chunks)
        assert whole.choices[0].message.content == streamed == "Bonjour, je vous écoute."

        with pytest.raises(openai.BadRequestError, match="no reply to this request was recorded"):
            client.chat.completions.create(model="m", messages=messages[1:])
        assert httpx.post(f"{url}/v1/chat/completions", content=b"[").status_code == 400
        assert httpx.get(f"{url}/v1/models", headers={"Host": "other.example"}).status_code == 403
        desk.pytest("--suite", "desk", "--url", url).stdout.fnmatch_lines(["*add --input text*"])
