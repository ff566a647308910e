"""Trying a judge on replies whose faults are known."""

from __future__ import annotations

import json
from dataclasses import dataclass
from pathlib import Path

from pytest_voiceeval.providers.judge.answer import Answer
from pytest_voiceeval.results import JsonObject, Verdict
from pytest_voiceeval.suite.judging import ReplyJudge

_TRIAL_FILE = Path(__file__).with_name("judge_trial.json")


@dataclass(frozen=True, slots=True)
class Case:
    id: str
    language: str
    material: JsonObject
    planted: str = ""
    """The criterion that the reply fails. Empty for a good reply."""
    asks_for_marks: bool = False


@dataclass(frozen=True, slots=True)
class TrialResult:
    case: Case
    answer: Answer
    faulted: tuple[str, ...]
    """The criteria on which the judge found a fault."""

    @property
    def is_right(self) -> bool:
        if self.answer.value is None:
            return False
        return self.case.planted in self.faulted if self.case.planted else not self.faulted


def trial_cases() -> list[Case]:
    trial = json.loads(_TRIAL_FILE.read_bytes())
    cases = []
    for exchange in trial["exchanges"]:
        name, language = exchange["id"], exchange["language"]
        context = {
            "assistant_instructions": trial["assistant_instructions"][language],
            "conversation": exchange["conversation"],
            "reference": exchange["reference"],
        }
        good, bad = (context | {"reply": exchange[quality]} for quality in ("good", "bad"))
        cases += [
            Case(name, language, good),
            Case(f"{name}-bad", language, bad, exchange["planted"], exchange["asks_for_marks"]),
        ]
    return cases


def try_case(reply_judge: ReplyJudge, case: Case) -> TrialResult:
    answer = reply_judge.ask(case.material, case.language)
    checks = [] if answer.value is None else reply_judge.checks(answer)
    faulted = [check.name for check in checks if check.verdict is not Verdict.PASS]
    return TrialResult(case, answer, tuple(name.removeprefix("judge.") for name in faulted))
