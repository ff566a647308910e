"""What commit 9f50303 stored, and the JSON that its commands gave, as kept in tests/released."""

import json
import shutil
from pathlib import Path

import pytest

from pytest_voiceeval.cli import main
from tests.chat_server import Say, voice
from tests.conftest import REPOSITORY
from tests.project import LEA

RECORDED = {"booked": "pass", "wrong": "fail", "accepted": "review", "rejected": "review"}


@pytest.fixture
def released(project):
    shutil.copytree(Path(__file__).with_name("released"), project.path, dirs_exist_ok=True)
    return project


def test_its_report_keeps_the_verdicts_the_gate_and_the_ratings(released):
    assert main(["report"]) == 0
    report = json.loads(Path("report/report.json").read_text())
    (run,) = report["runs"]
    assert report["headline"] == "R1 meets its gate"
    assert run["totals"] == {"pass": 1, "review": 2, "fail": 1, "error": 0}
    assert "a note" in Path("report/index.html").read_text("utf-8")


def test_it_replays_with_its_decisions(released):
    released.pytest("--replay=R1", "--run-name", "again")
    assert released.verdicts("again") == RECORDED | {"accepted": "pass", "rejected": "fail"}


def test_its_rejection_outlasts_a_change_of_sound(released, server):
    server.script["rejected"] = Say("Allez en salle treize.", samples=voice(1.1))
    released.run("--run-name", "R2")
    assert released.verdicts("R2")["rejected"] == "fail"


def test_it_is_a_baseline(released, server):
    server.script["booked"] = [Say(calls=[LEA]), Say("C'est à 14 h 30.")]
    assert released.run("--baseline", "R1").ret == 0


def test_it_is_resumed_and_its_results_stand(released, server):
    results = released.run_folder("R1") / "results.jsonl"
    *kept, lost = results.read_text().splitlines(keepends=True)
    results.write_text("".join(kept))
    run = released.run("--run-name", "R1", "--resume")
    run.stdout.fnmatch_lines(["Warning: another release scored those*"])
    assert server.asked_ids() == [json.loads(lost)["id"]]
    assert results.read_text().startswith("".join(kept))


def typed_keys(value, place=""):
    """Each key's path with the type of its value. A null, or an empty list, may hold anything."""
    if isinstance(value, dict):
        inner = (typed_keys(item, f"{place}.{key}") for key, item in value.items())
    elif isinstance(value, list):
        inner = (typed_keys(item, f"{place}[]") for item in value)
    else:
        inner = ()
    kind = "number" if type(value) in (int, float) else type(value).__name__
    return {place, *([] if value is None else [f"{place}: {kind}"])}.union(*inner)


ARGUMENTS_BY_COMMAND = {
    "analyze": [
        f"--audio={REPOSITORY}/renders/breathe.flac",
        f"--render-plan={REPOSITORY}/renders/breathe.plan.json",
        "--expected-text=Take a breath.",
        "--transcript=Take a break.",
        "--target-label=calm",
    ],
    "evaluate": [f"{REPOSITORY}/personas/front-desk", "--pack-content"],
    "compare": ["runs/R1", "runs/R1", "--json"],
    "report": [],
}


@pytest.mark.parametrize("command", ARGUMENTS_BY_COMMAND)
def test_a_commands_json_keeps_every_key_and_its_type(released, capsys, command):
    main([command, *ARGUMENTS_BY_COMMAND[command]])
    printed = capsys.readouterr().out
    now = Path("report/report.json").read_text("utf-8") if command == "report" else printed
    before = typed_keys(json.loads(Path("printed", f"{command}.json").read_text("utf-8")))
    assert len(before) > 50
    assert before - typed_keys(json.loads(now)) == set()
