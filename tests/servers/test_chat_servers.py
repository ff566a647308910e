"""A right model passes `front_desk` behind each server, and a wrong setup is named."""

import json
from collections import Counter
from typing import ClassVar

import pytest

from pytest_voiceeval.cli import main
from tests.chat_server import Say, http_error
from tests.project import LEA, Project, appointment, talk
from tests.servers import chat
from tests.servers.ideal_model import spoken

SOME = ("-k", "fr-d001 or family_chained or family_missing_details")


@pytest.fixture
def desk(pytester, monkeypatch):
    servers = []
    monkeypatch.setenv("COLUMNS", "200")

    def desk(server_class, *arguments):
        servers.append(server_class())
        project = Project(pytester, servers[-1])
        project.output = project.pytest(
            "--suite", "front_desk", "--url", project.server.url, *arguments
        )
        return project

    yield desk
    for server in servers:
        server.stop()


def without(*parts):
    return type("Dropping", (chat.StandIn,), {"passes": chat.StandIn.passes - set(parts)})


def assert_all_pass(project, *lines):
    assert Counter(project.verdicts().values()).keys() == {"pass"}, project.output.stdout.str()
    assert project.output.ret == 0
    project.output.stdout.fnmatch_lines(lines)


def verdicts_of(project, check_name):
    checks = (check for checks in project.checks().values() for check in checks)
    return Counter(check["verdict"] for check in checks if check["name"] == check_name)


@pytest.mark.parametrize("options", [[], ["--body", "return_special_tokens=true"]])
def test_the_fork_passes_whole_with_and_without_its_markers(desk, options):
    project = desk(chat.LiquidFork, *options)
    assert_all_pass(project, "132 samples: 132 pass*")
    assert verdicts_of(project, "audio.quality")["pass"] > 100
    project.output.stdout.no_fnmatch_line("*system prompt*")


@pytest.mark.parametrize(
    ("server_class", "options", "lines"),
    [
        (chat.VllmWithoutParser, [], []),
        (chat.LiquidRunner, [], ["*ignores `tools`*", "*history was sent as a transcript*"]),
        (chat.LlamaCpp, ["--input", "text"], ["*ignores `tools`*", "*earlier calls*as text*"]),
        (chat.Mistral, [], ["*refuses the system message*first user turn*"]),
        (chat.Gemini, [], ["*placeholder thought signature*"]),
        (chat.VllmOmni, [], ["*does not say when it cuts*"]),
        (without("history"), [], ["*ignores assistant turns*"]),
        (without("results"), [], ["*earlier calls*as text*"]),
        (without("system"), [], ["*ignores the system message*"]),
        (without("tools", "calls", "results"), [], ["*ignores `tools`*", "*earlier calls*"]),
    ],
)
def test_a_right_model_passes(desk, server_class, options, lines):
    assert_all_pass(desk(server_class, *SOME, *options), *lines)


def test_a_server_that_passes_everything_on_gets_the_suite_as_recorded(desk):
    project = desk(chat.StandIn, *SOME)
    assert_all_pass(project)
    assert all(len(request["tools"]) == 6 for request in project.server.requests)
    project.output.stdout.no_fnmatch_line("The server [!r]*")


def test_gemini_gets_its_own_signature_back(desk):
    project = desk(chat.Gemini, "-k", "fr-d001")
    sent = json.dumps([request["messages"][-2:] for request in project.server.requests])
    assert chat.Gemini.SIGNATURE in sent
    assert chat.Gemini.PLACEHOLDER not in sent


def test_with_no_token_counts_props_tell(desk):
    class Uncounted(chat.LlamaCpp):
        def reply(self, say, request, prompt_tokens):
            return super().reply(say, request, 0)

    assert_all_pass(desk(Uncounted, *SOME, "--input", "text"), "*ignores `tools`*")


@pytest.mark.parametrize("passes_tools", [True, False])
def test_counts_that_never_change_prove_nothing(desk, passes_tools):
    class Constant(chat.StandIn):
        passes: ClassVar = chat.StandIn.passes - (set() if passes_tools else {"tools"})

        def reply(self, say, request, prompt_tokens):
            return super().reply(say, request, 1)

    project = desk(Constant, *SOME)
    assert_all_pass(project)
    assert all(("tools" in request) is passes_tools for request in project.server.requests)


def test_tools_in_forces_either_way(desk):
    listed = desk(chat.StandIn, *SOME, "--tools-in", "prompt")
    assert_all_pass(listed, "*as --tools-in asks*")
    assert not any("tools" in request for request in listed.server.requests)

    sent = desk(chat.LlamaCpp, "-k", "fr-d001", "--input", "text", "--tools-in", "request")
    assert all("tools" in request for request in sent.server.requests)
    sent.output.stdout.fnmatch_lines(["rerun: *--tools-in request*"])


def test_dropped_audio_stops_the_run_unless_the_user_insists(desk):
    project = desk(without("audio"))
    assert (project.output.ret, project.server.requests) == (1, [])
    project.output.stdout.fnmatch_lines(["*takes audio and drops it*--input text*"])

    insisting = desk(without("audio"), "-k", "fr-d001", "--input", "audio")
    assert insisting.server.requests
    insisting.output.stdout.fnmatch_lines(["Warning: the server seems to drop audio*"])


def test_audio_that_is_heard_and_not_counted_is_not_dropped(desk):
    class CountsText(chat.StandIn):
        def reply(self, say, request, prompt_tokens):
            return super().reply(say, request, 1 if chat.has_audio(request) else prompt_tokens)

    assert_all_pass(desk(CountsText, "-k", "fr-d001"))


def test_fixed_system_prompts_stop_the_run_in_the_servers_words(desk):
    project = desk(chat.OlderLiquidRunner)
    project.output.stdout.fnmatch_lines(["*Unsupported system prompt*Perform ASR*"])
    project.output.stdout.no_re_match_line(".*(not answering|does not take audio)")
    assert (project.output.ret, project.server.has_crashed) == (1, False)


@pytest.mark.parametrize("server_class", [chat.VllmOmni, chat.LiquidFork])
def test_a_cut_that_the_server_hides_is_counted_or_skipped(desk, server_class):
    replies = ("-k", "family_refusal")
    assert verdicts_of(desk(server_class, *replies), "reply.cut").keys() == {"skip"}
    cut = desk(server_class, *replies, "--body", "max_tokens=3")
    assert verdicts_of(cut, "reply.cut").keys() == {"review"}


def test_a_count_under_the_limit_is_no_cut(desk):
    project = desk(chat.VllmOmni, "-k", "family_refusal", "--body", "max_tokens=300")
    assert verdicts_of(project, "reply.cut").keys() == {"pass"}


@pytest.mark.parametrize("field", ["voice", "audio.voice", "speaker"])
def test_vllm_omni_gets_the_voice_where_it_reads_it(desk, field):
    project = desk(chat.VllmOmni, "-k", "fr-d001", "--body", f"{field}=ethan")
    assert set(map(chat.VllmOmni.speaker, project.server.requests)) == {"ethan"}


@pytest.mark.parametrize(
    ("server_class", "words"),
    [(chat.VllmOmni, "*Invalid speaker 'zoe'*"), (chat.LiquidFork, "*reads no voice*")],
)
def test_a_voice_that_would_not_be_used_stops_the_run(desk, server_class, words):
    project = desk(server_class, "--body", "voice=zoe")
    project.output.stdout.fnmatch_lines([words])
    assert (project.output.ret, project.server.requests) == (1, [])


def test_a_bare_call_is_a_call_in_a_replay(desk):
    project = desk(chat.LiquidFork, "-k", "fr-d001", "--run-name", "asked")
    assert project.pytest("--replay=runs/asked", "--run-name", "again").ret == 0
    assert project.checks("again") == project.checks("asked")


def test_the_summary_says_whose_tool_definitions_were_sent(project, server):
    project.write_suite(talk("named", tools=["guide_visitor"]), talk("defined"))
    project.run().stdout.fnmatch_lines(
        ["*definitions sent are pytest-voiceeval's*: guide_visitor.*"]
    )


def test_a_run_with_no_call_doubts_a_server_that_gives_no_sign(project, server):
    project.write_suite(appointment("one"))
    project.run().stdout.fnmatch_lines(["Warning: no tool was called*--tools-in prompt*"])
    server.script["one"] = [Say(calls=[LEA]), spoken("C'est à quatorze heures trente.")]
    project.run().stdout.no_fnmatch_line("Warning: no tool was called*")


def test_azures_url_is_used_as_it_is(project, server):
    server.chat_path = "/openai/deployments/desk/chat/completions?api-version=2025-01-01"
    project.write_suite(talk("one"))
    assert project.pytest("--suite", "desk", "--url", server.url + server.chat_path).ret == 0
    assert project.verdicts() == {"one": "pass"}


def test_tools_in_request_is_not_dropped_for_a_server_that_refuses_them(project, server):
    server.intercept = lambda request: "tools" in request and http_error(400, "needs --jinja")
    project.write_suite(talk("one"))
    run = project.run("--tools-in", "request")
    run.stdout.fnmatch_lines(["*refuses `tools`*needs --jinja*"])
    assert (run.ret, server.requests) == (1, [])


@pytest.mark.parametrize(
    ("server_class", "lines"),
    [
        (chat.LlamaCpp, ["*audio in*no: *mmproj*", "*tools*no: it ignores*", "*calls*as text"]),
        (chat.LiquidRunner, ["*tools*no: it ignores*", "*history*no: it refuses*", "*cuts*no: *"]),
        (chat.Gemini, ["*calls*thought signature*"]),
        (chat.Mistral, ["*audio in*yes: *", "*system*no: it refuses*"]),
        (chat.VllmOmni, ["*voice*top-level*", "*cuts*no: *max_tokens*"]),
        (without("audio"), ["*audio in*no: it takes audio and drops it*", "*--input text"]),
        (without("history"), ["*history*no: it ignores*"]),
    ],
)
def test_the_doctor_reports_each_finding(server_class, lines, capsys):
    server = server_class()
    try:
        assert main(["doctor", "--url", server.url]) == 0
    finally:
        server.stop()
    pytest.LineMatcher(capsys.readouterr().out.splitlines()).fnmatch_lines(lines)


def test_mending_a_cut_is_no_lost_check_where_only_cuts_can_be_seen(desk):
    options = ["-k", "family_refusal", "--body", "max_tokens=200"]
    project = desk(chat.LiquidFork, "--collect-only")
    right, asked = project.server.model, ["--suite", "front_desk", "--url", project.server.url]
    rambling = iter([spoken("I can't say that. " * 60)])
    project.server.model = lambda prompt: (
        right(prompt) if "connection test" in prompt else next(rambling, None) or right(prompt)
    )
    project.pytest(*asked, *options, "--run-name", "cut")
    assert verdicts_of(project, "reply.cut")["review"] == 1
    assert project.pytest(*asked, *options, "--baseline", "cut").ret == 0
