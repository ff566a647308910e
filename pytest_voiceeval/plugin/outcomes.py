"""From a subject's verdict to pytest's report of it.

The outcome stays one of pytest's own, which other plugins rely on. Review is a skip with a label.
"""

from __future__ import annotations

import json
from collections.abc import Generator
from dataclasses import dataclass
from functools import cached_property

import pytest

from pytest_voiceeval.plugin.input_files import InputFiles
from pytest_voiceeval.plugin.items import Judgement, SubjectItem, strict_review_key
from pytest_voiceeval.plugin.rerun import RerunCommands
from pytest_voiceeval.plugin.settings import Settings
from pytest_voiceeval.report.explanation import explain, headline
from pytest_voiceeval.results import Result, Verdict

_LINE, _AUDIO, _ENDS_RUN = "voiceeval_result", "voiceeval_audio", "voiceeval_ends_run"
_IS_REVIEW = "voiceeval_is_review"


@dataclass(frozen=True)
class PackedResult:
    """A result on its way to the controller, in the plain types that xdist can carry."""

    line: str
    """ASCII JSON, as stored in `results.jsonl`."""
    audio_by_name: dict[str, bytes]
    ends_run: bool

    @cached_property
    def result(self) -> Result:
        return Result.from_dict(json.loads(self.line))

    @classmethod
    def take_from(cls, report: pytest.TestReport) -> PackedResult | None:
        """It is taken off, since pytest keeps every report until the run ends."""
        carried = vars(report)
        if _LINE not in carried:
            return None
        return cls(carried.pop(_LINE), carried.pop(_AUDIO), carried.pop(_ENDS_RUN))


class Outcomes:
    def __init__(self, config: pytest.Config, settings: Settings, inputs: InputFiles) -> None:
        self._strict_review = config.stash[strict_review_key] = settings.strict_review
        self._rerun = RerunCommands(config, settings, inputs)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if isinstance(item, SubjectItem) and item.judgement is not None:
            is_error = item.judgement.result.verdict is Verdict.ERROR
            if call.when == "call" or (call.when == "setup" and is_error):
                self._describe(report, item, item.judgement)
                item.judgement = None
        return report

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> Generator[None, None, None]:
        yield
        # On a worker, where the result has now been sent and nothing else takes it.
        PackedResult.take_from(report)

    @pytest.hookimpl(tryfirst=True)
    def pytest_report_teststatus(
        self, report: pytest.TestReport
    ) -> pytest.TestShortLogReport | None:
        if report.skipped and is_review(report):
            return pytest.TestShortLogReport("review", "R", ("REVIEW", {"yellow": True}))
        return None

    def _describe(self, report: pytest.TestReport, item: SubjectItem, judgement: Judgement) -> None:
        result = judgement.result
        carried = vars(report)
        carried[_LINE] = json.dumps(result.to_dict(), separators=(",", ":"))
        carried[_AUDIO], carried[_ENDS_RUN] = judgement.audio_by_name, judgement.ends_run
        if result.verdict is Verdict.PASS:
            return
        if result.verdict is Verdict.REVIEW and not self._strict_review:
            carried[_IS_REVIEW] = True
            reason = f"review: {headline(result)}"
            report.longrepr = (report.location[0], item.line_index + 1, reason)
        else:
            report.longrepr = explain(result, self._rerun.command(item))


def is_review(report: pytest.TestReport) -> bool:
    return hasattr(report, _IS_REVIEW)
