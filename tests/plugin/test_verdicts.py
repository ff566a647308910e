import json
import re
import subprocess
from xml.etree import ElementTree

import pytest

from tests.chat_server import Say, http_error, openai_whole
from tests.project import LEA, appointment, talk

PARALLEL = pytest.mark.parametrize("workers", ["0", "2"])


@pytest.fixture
def four_verdicts(project, server):
    project.write_suite(appointment("bon#1"), talk("doute#1"), appointment("faux#1"), talk("nul#1"))
    server.script = {
        "bon#1": [Say(calls=[LEA]), Say("C'est à quatorze heures trente.")],
        "doute#1": Say("Bonjour, allez en salle douze."),
        "faux#1": Say("Hello, please take a seat."),
        "nul#1": http_error(400, "too long"),
    }
    return project


@PARALLEL
def test_four_verdicts_in_the_terminal_junit_and_the_run(four_verdicts, workers):
    project = four_verdicts
    run = project.run("-n", workers)

    assert run.ret == 1
    assert run.parseoutcomes() == {"passed": 1, "review": 1, "failed": 1, "errors": 1}
    assert project.outcomes() == {
        "bon#1": "pass",
        "doute#1": "skipped",
        "faux#1": "failure",
        "nul#1": "error",
    }
    cases = project.cases()
    assert cases["doute#1"].get("message").startswith("review: reply.numbers")
    assert re.match("decision.call.*reply.language", cases["faux#1"].get("message"), re.DOTALL)
    assert "HTTP 400: too long" in cases["nul#1"].get("message")
    assert list(dict(sorted(project.verdicts().items())).values()) == [
        *("pass", "review", "fail", "error")
    ]
    suite = ElementTree.parse(project.path / "junit.xml").find("testsuite")
    totals = {item.get("name"): item.get("value") for item in suite.find("properties")}
    assert totals.items() >= {"voiceeval.review": "1", "voiceeval.model": "first-model"}.items()
    assert not suite.findall("testcase/properties")


@PARALLEL
@pytest.mark.parametrize("ci", ["true", ""])
def test_a_failure_is_explained_once_in_and_out_of_ci(four_verdicts, monkeypatch, workers, ci):
    monkeypatch.setenv("CI", ci)
    run = four_verdicts.run("-n", workers)

    assert sum(line.startswith("rerun: ") for line in run.outlines) == 2
    run.stdout.fnmatch_lines(
        ["*short test summary*", "FAILED *faux#1*", "ERROR *nul#1*", "=* 1 failed, *"],
        consecutive=True,
    )
    assert "rerun: " in four_verdicts.cases()["faux#1"].text


def test_results_and_summary_are_the_same_with_and_without_xdist(project, server):
    project.write_suite(*(appointment(f"s{n}", lang=("fr", "en")[n % 2]) for n in range(12)))
    server.script = {f"s{n}": Say(calls=[("guide_visitor", {})]) for n in range(5)}

    def summary(*arguments):
        text = project.run(*arguments).stdout.str().partition("= voiceeval =")[2]
        return re.sub(r"(?s)  time to.*?\n\n", "", text).partition("Stored in")[0]

    assert summary("--run-name", "one") == summary("--run-name", "two", "-n", "2") != ""
    assert project.checks("one") == project.checks("two")


def test_a_failure_explains_itself_and_the_summary_groups_causes(four_verdicts):
    run = four_verdicts.run()
    run.stdout.fnmatch_lines(
        [
            "suites/desk/samples.jsonl .RFE *",
            "decision.call: expected check_appointment, made no call",
            "  visitor    Bonjour, je suis Léa Roux.",
            '  expected   check_appointment(visitor_name="Léa Roux")',
            "  called     no call",
            "  reply      Hello, please take a seat.",
            "rerun: *pytest 'suites/desk/samples.jsonl::faux#1' --url http://127.0.0.1:*",
            "4 samples: 1 pass, 1 review, 1 fail, 1 error. Pass rate 25.0% (and 25.0% for review)*",
            "  check * all (95% interval)  review  fail",
            "  decision.call * 2/3  66.6% (20-94) * 0 * 1",
            "  first audio * ms *",
            "* 1  missed call to check_appointment * fr 1 * faux#1",
        ]
    )
    run.stdout.no_fnmatch_line("*Traceback*")
    run.stdout.no_fnmatch_line("*.py:*")


@pytest.mark.parametrize("folder", ["suites/desk", "my data/desk"])
def test_the_rerun_command_works_in_a_shell(project, server, folder):
    odd_id = "l'été [a]::$HOME <b>#2"
    project.write_suite(talk("other"), appointment(odd_id), folder=folder)
    run = project.pytest(
        "--suite", folder, "--url", server.url, "--input", "text", "--run-name", "a"
    )
    command = next(line for line in run.outlines if line.startswith("rerun: "))[7:]
    server.requests.clear()

    again = subprocess.run(command, shell=True, capture_output=True, text=True)

    assert "1 failed in" in again.stdout
    assert server.asked_ids() == [odd_id]
    assert server.requests[0]["messages"][-1]["content"] == "Bonjour, je suis Léa Roux."
    assert "été" in command


def test_review_alone_exits_0_unless_strict(project, server):
    project.write_suite(talk("a"))
    server.default = Say("Allez en salle douze.")
    assert project.run().ret == 0
    assert project.run("--strict-review").ret == 1
    assert "reply.numbers (review)" in project.cases()["a"].text


def test_a_server_with_no_audio_is_said_once_and_can_be_failed(project, server):
    project.write_suite(talk("a"), talk("b"))
    server.speaks = False
    run = project.run()
    assert run.ret == 0
    assert run.stdout.str().count("returns no audio") == 1
    audio_checks = [c for c in project.checks()["a"] if c["name"].startswith("audio.")]
    assert [check["verdict"] for check in audio_checks] == ["skip"] * 3

    project.run("--require-audio").assert_outcomes(failed=2)


@PARALLEL
def test_hostile_text_stays_text_in_every_report(project, server, workers):
    hostile = "\x1b[31m<script>alert(1)</script>]]>\x00\u202e"
    project.write_suite(appointment("a\ud800", system="a", family="<i>", user={"text": hostile}))
    server.shape = openai_whole
    server.default = Say(hostile + "\ud800", calls=[(hostile, {"<img src=x>": 1})])

    run = project.run("--input", "text", "--html=report.html", "-n", workers)

    run.assert_outcomes(failed=1)
    assert "\x1b" not in run.stdout.str()
    assert "\\x1b[31m<script>" in next(iter(project.cases().values())).text
    page = (project.path / "report.html").read_text("utf-8")
    assert "<script>alert" not in page
    assert "&lt;script&gt;alert" not in page.partition("data-jsonblob")[2]


def test_the_run_records_its_settings_and_timing(four_verdicts):
    four_verdicts.run("--run-name", "R6", "--model", "other")
    folder = four_verdicts.run_folder("R6")
    info = json.loads((folder / "run.json").read_text())
    assert info.items() >= {"format_version": 1, "status": "complete", "model": "other"}.items()
    assert info["suites"][0]["path"] == "../../suites/desk/samples.jsonl"
    assert info["scorer_versions"].keys() >= {"decision", "reply", "audio"}
    evidence = four_verdicts.results("R6")["bon#1"]["evidence"]
    timing = evidence["timing"]
    assert 0 < timing["first_token_s"] < timing["first_audio_s"] <= timing["total_s"]
    assert (folder / "audio" / evidence["rounds"][1]["audio"]).read_bytes().startswith(b"RIFF")
    assert (folder / "results.jsonl").stat().st_size < 20_000


def test_the_rerun_command_leaves_out_what_is_about_a_whole_run(project, server, monkeypatch):
    project.write_suite(talk("a"), talk("b"), talk("c"), talk("d"))
    project.pytester.makeini("[pytest]\nvoiceeval_min_pass = 50%\nvoiceeval_gate = must-pass a")
    monkeypatch.setenv("VOICEEVAL_SHARD", "2/2")
    monkeypatch.setenv("VOICEEVAL_RUN_NAME", "nightly")
    server.script = {"b": [Say("Hello, how can I help you?"), server.default]}
    run = project.run("--min-pass", "90%")
    command = next(line for line in run.outlines if line.startswith("rerun: "))[7:]

    again = subprocess.run(command, shell=True, capture_output=True, text=True)

    assert again.returncode == 0
    assert " 1 passed in" in again.stdout
