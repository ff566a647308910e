import json
import random

import pytest

from pytest_voiceeval.cli import compare as command
from pytest_voiceeval.cli import main
from pytest_voiceeval.report.summary import summarise
from pytest_voiceeval.runs.comparison import compare_rows
from pytest_voiceeval.runs.robustness import condition_costs, consistency
from tests.runs.rows import many, result, rows, store


def compared(base, new):
    return compare_rows(rows(*base), rows(*new), strict_review=False)


def run_of(failed, count=60, dialogue_size=1):
    return [
        result(f"s{n:02}", "fail" if n in failed else "pass", dialogue=f"d{n // dialogue_size}")
        for n in range(count)
    ]


def test_the_same_drop_is_real_over_many_dialogues_and_not_in_one():
    assert compared(run_of(()), run_of(range(6))).regressed
    assert not compared(run_of((), dialogue_size=6), run_of(range(6), dialogue_size=6)).regressed


def test_churn_and_improvement_are_no_regression():
    assert not compared(run_of(range(8)), run_of(range(8, 18))).regressed
    assert not compared(run_of(range(20)), run_of(())).regressed


def test_a_gain_in_one_language_does_not_hide_a_loss_in_another():
    base = [*many(20, prefix="fr"), *many(20, "fail", prefix="en", language="en")]
    new = [*many(20, "fail", prefix="fr"), *many(20, prefix="en", language="en")]
    comparison = compared(base, new)
    assert comparison.overall.difference == 0
    assert [part.name for part in comparison.slices if part.regressed] == ["language=fr"]
    assert comparison.regressed


def test_a_drop_on_too_few_dialogues_does_not_hold():
    comparison = compared(many(4), many(4, "fail"))
    assert not comparison.holds
    assert "4 dialogues" in comparison.conclusion


def test_errors_in_the_base_do_not_pass_for_fixes():
    base = [*many(6), *many(30, "error", prefix="e")]
    comparison = compared(base, [*many(6, "fail"), *many(30, prefix="e")])
    assert (comparison.regressed, comparison.fixed) == (True, ())


def test_a_sample_is_broken_when_it_passes_less_often():
    base = [result("a"), result("a", repeat=2), result("b"), result("b", "fail", repeat=2)]
    new = [result("a"), result("a", "fail", repeat=2), result("b", "fail"), result("b", repeat=2)]
    comparison = compared(base, new)
    assert ([pair.after.id for pair in comparison.broken], comparison.fixed) == (["a"], ())


def test_equal_models_are_seldom_called_a_regression():
    draw = random.Random(5)
    passed, failed = (rows(*run_of(bad, 90, 3)) for bad in ((), range(90)))

    def run():
        hard = [draw.random() < 0.3 for _ in range(30)]
        return [(failed if hard[n // 3] or draw.random() < 0.1 else passed)[n] for n in range(90)]

    assert sum(compare_rows(run(), run(), False).regressed for _ in range(600)) <= 30


def test_flaky_samples_are_apart_from_those_that_never_pass_or_end_in_error():
    verdicts = {"a": "pass pass", "b": "pass fail", "c": "fail fail", "d": "pass error"}
    results = [
        result(name, verdict, repeat=repeat)
        for name, both in verdicts.items()
        for repeat, verdict in enumerate(both.split(), start=1)
    ]
    repeated = consistency(rows(*results))
    assert (repeated.pass_every_time.passing, repeated.pass_every_time.total) == (1, 4)
    assert ([sample.id for sample in repeated.flaky], repeated.never_pass_count) == (["b"], 1)


def test_a_condition_is_paired_with_clean_audio():
    clean = [*many(3), result("s3", "fail"), result("only-clean", "fail")]
    noisy = [*many(2, "fail", condition="noise:10"), result("s2", condition="noise:10")]
    noisy += [result("s3", "error", condition="noise:10")]
    (cost,) = condition_costs(rows(*clean, *noisy))
    assert (cost.change.before.passing, cost.change.after.passing, cost.change.after.total) == (
        3,
        1,
        3,
    )
    (section,) = summarise(rows(*clean, *noisy), False)
    assert section.headline.startswith("5 samples, asked 9 times")
    assert any(row[0] == "noise:10" and "-66.7" in row for t in section.tables for row in t.rows)


@pytest.fixture
def compare(tmp_path, monkeypatch, capsys):
    """Runs the command on runs/R5 and a new run."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("pytest_voiceeval.cli._import_command", lambda name: command)
    store(tmp_path / "runs/R5", run_of({59}), scorer_versions={"reply": 1})

    def run(results, *arguments, **info):
        store(tmp_path / "runs/R6", results, **info)
        return main(["compare", "runs/R5", "R6", *arguments]), capsys.readouterr()

    return run


def test_json_names_what_broke_and_what_was_fixed(compare):
    exit_code, printed = compare(run_of(range(9)), "--json")
    report = json.loads(printed.out)
    assert (exit_code, report["regressed"], report["fixed"]) == (1, True, ["s59"])
    assert report["broken"] == [f"s{n:02}" for n in range(9)]
    assert report["checks"]["decision.call"]["interval"][1] < 0
    assert report["slices"]["language=fr"]["change"] == pytest.approx(-8 / 60, abs=1e-6)


def test_other_suites_and_scorers_are_warned_of(compare):
    exit_code, printed = compare(run_of({1}), suite_hash="b" * 64, scorer_versions={"reply": 2})
    assert exit_code == 0
    for text in ("The suites differ", "reply was version 1, then 2", "No regression", "s01"):
        assert text in printed.out


@pytest.mark.parametrize("info", [{"status": "running"}, {"shard": "1/2"}])
def test_part_of_a_run_gives_no_conclusion(compare, info):
    exit_code, printed = compare(run_of((), 30), **info)
    assert exit_code == 1
    assert "Cannot conclude" in printed.out


def test_runs_with_nothing_in_common_are_a_usage_error(compare):
    exit_code, printed = compare(many(3, prefix="other"))
    assert exit_code == 2
    assert "no checked subject in common" in printed.err


def test_outside_text_stays_text(compare):
    results = [result("s01", checks={"x\x1b[2J": "fail"}, family="a\x1b[31m\nb")]
    assert "\x1b" not in compare(results, model="m\x1b]0;t\x07")[1].out
