"""Each written line that the scorers were changed to suit keeps its verdict."""

import json
from importlib import import_module
from pathlib import Path

import yaml

from tests.conftest import REPOSITORY


def wrong_verdicts():
    """A fault must fail under its own check, and a harmless rewording under none."""
    benchmark = import_module("suite_verdicts")
    trials = list(benchmark.written_trials(benchmark.read_set("regression")))
    assert len(trials) > 3000
    wrong = {}
    for trial in trials:
        verdict, _ = benchmark.verdict_on(trial)
        if (verdict == "fail") != (trial.check is not None):
            given = trial.calls[0]["arguments"] if trial.calls else trial.reply
            wrong[f"{trial.kind}: {json.dumps(given, ensure_ascii=False)}"] = verdict
    return wrong


def test_each_regression_line(monkeypatch):
    """A known mistake that is mended must leave the list, so that it cannot come back."""
    monkeypatch.syspath_prepend(REPOSITORY / "benchmarks")
    known = yaml.safe_load(Path(__file__).with_name("scoring_mistakes.yaml").read_bytes())
    assert wrong_verdicts() == known
