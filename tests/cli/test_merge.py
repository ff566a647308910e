import json
import sys

import pytest

from pytest_voiceeval.errors import UsageError
from pytest_voiceeval.runs.merging import merged_rows
from pytest_voiceeval.runs.store import StoredRun
from tests.project import appointment, talk
from tests.runs.rows import many, store


def voiceeval(project, *arguments):
    return project.pytester.run(sys.executable, "-m", "pytest_voiceeval", *arguments, timeout=120)


def info_of(project, name):
    return json.loads((project.run_folder(name) / "run.json").read_text())


def test_merged_shards_are_the_run_that_one_machine_makes(project):
    project.write_suite(appointment("wrong"), *(talk(f"s{n}") for n in range(9)))
    project.run("--run-name", "R5")
    gates = ["--min-pass=90%", "--baseline=R5", "--gate=family=small_talk >= 1", "--waive=s1: odd"]
    assert project.run("--run-name", "whole", *gates).ret == 1
    for number in (1, 2):
        project.run("--run-name", f"part{number}", "--shard", f"{number}/2", *gates)
        assert project.outcomes()["min-pass"] == "skipped"

    merged = voiceeval(project, "merge", "runs/part*", "--out", "runs/merged")
    assert merged.ret == 1
    merged.stdout.fnmatch_lines(["10 samples: 9 pass*", "gate::min-pass fails: * (8 of 9; *"])
    assert project.checks("merged") == project.checks("whole")
    whole, joined = info_of(project, "whole"), info_of(project, "merged")
    for key in whole.keys() - {"name", "started_at", "asked_at", "finished_at"}:
        assert joined[key] == whole[key], key
    audio = [{p.name for p in project.run_folder(n).glob("audio/*")} for n in ("whole", "merged")]
    assert audio[0] == audio[1] != set()

    again = ["merge", "part2", "part1", "--min-pass", "0.8", "--out"]
    assert voiceeval(project, *again, "runs/merged").ret == 2
    assert voiceeval(project, *again, "runs/lenient").ret == 0
    assert voiceeval(project, "merge", "part1", "--out", "runs/half").ret == 2
    assert not project.run_folder("half").exists()


def shard(tmp_path, name, written, **info):
    return StoredRun.open(store(tmp_path / name, many(2, prefix=name), shard=written, **info))


def test_missing_and_doubled_shards_are_named_together(tmp_path):
    runs = [
        shard(tmp_path, name, part) for name, part in (("a", "1/4"), ("b", "3/4"), ("c", "3/4"))
    ]
    with pytest.raises(UsageError, match=r"Shards 2/4, 4/4 are missing.\s+Shard 3/4 is doubled"):
        merged_rows(runs)


@pytest.mark.parametrize(
    ("written", "info", "cause"),
    [
        ("2/3", {}, "split in different ways"),
        (None, {}, "is not a shard"),
        ("2/2", {"status": "running"}, "did not finish"),
        ("2/2", {"model": "other"}, "differ in the model"),
        ("2/2", {"suite_hash": "b" * 64}, "differ in the suite desk"),
        ("2/2", {"selection_hash": "other"}, "differ in the subjects selected"),
        ("2/2", {"scorer_versions": {"reply": 9}}, "differ in scorer versions"),
        ("2/2", {"settings": {"repeat": 3}}, "differ in the setting `repeat`"),
    ],
)
def test_shards_of_different_runs_are_refused(tmp_path, written, info, cause):
    with pytest.raises(UsageError, match=cause):
        merged_rows([shard(tmp_path, "a", "1/2"), shard(tmp_path, "b", written, **info)])


def test_a_shard_that_was_cut_short_in_copying_is_refused(tmp_path):
    runs = [shard(tmp_path, "a", "1/2"), shard(tmp_path, "b", "2/2")]
    results = runs[1].folder / "results.jsonl"
    results.write_bytes(results.read_bytes()[:-20])
    with pytest.raises(UsageError, match="has lost 1 result"):
        merged_rows(runs)


def test_runs_that_are_not_shards_merge_only_if_they_do_not_overlap(tmp_path):
    first, second = shard(tmp_path, "a", None), shard(tmp_path, "b", None)
    assert len(merged_rows([first, second])) == 4
    with pytest.raises(UsageError, match="both hold a0, a1"):
        merged_rows([first, first])


def test_a_fault_of_a_whole_shard_fails_its_merge_and_its_report(project):
    project.write_suite(talk("a"), talk("b"))
    project.pytester.makepyfile(test_broken="import no_such_module")
    project.run("--run-name", "part1", "--shard", "1/2")
    assert (
        project.run("--run-name", "part2", "--shard", "2/2", "-n", "2", "test_broken.py").ret == 1
    )

    merged = voiceeval(project, "merge", "runs/part*", "--out", "runs/merged")
    assert merged.ret == 1
    merged.stdout.fnmatch_lines(["*part2 fails: pytest could not collect test_broken.py"])
    reported = voiceeval(project, "report", "--logs", "runs/merged")
    reported.stdout.fnmatch_lines(["merged fails: pytest could not collect test_broken.py."])
