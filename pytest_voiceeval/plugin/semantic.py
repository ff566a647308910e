"""The semantic reviews of a run's packs, asked for several at a time."""

from __future__ import annotations

import pytest

from pytest_voiceeval.persona.review.verdict import PackReviewer
from pytest_voiceeval.plugin.ask_ahead import AskAhead
from pytest_voiceeval.plugin.personas import SemanticItem
from pytest_voiceeval.plugin.settings import Settings
from pytest_voiceeval.providers.judge.client import Judge
from pytest_voiceeval.providers.judge.rubric import load_rubric
from pytest_voiceeval.results import Result


class SemanticReviews:
    def __init__(self, judge: Judge, settings: Settings) -> None:
        rubric = load_rubric("semantic", settings.rubrics)
        self._reviewer = PackReviewer(
            judge.ask, rubric, settings.semantic, settings.min_score, settings.judge_gate
        )
        self._judge = judge
        self._concurrency = settings.concurrency
        self._ask_ahead: AskAhead[SemanticItem, Result, Result] | None = None

    def take(self, item: SemanticItem) -> Result:
        # A worker cannot know which packs will be its own, and with -x the next may not be wanted.
        if hasattr(item.config, "workerinput") or item.config.getoption("maxfail", 0):
            return self._review(item)
        if self._ask_ahead is None:
            self._ask_ahead = self._plan(item.session)
        return self._ask_ahead.take(item)

    def _review(self, item: SemanticItem) -> Result:
        result = self._reviewer(item.path)
        self._judge.require_known()
        return result

    def _plan(self, session: pytest.Session) -> AskAhead[SemanticItem, Result, Result]:
        items = [item for item in session.items if isinstance(item, SemanticItem)]
        wanted = [item for item in items if not _may_be_skipped(item)]
        count = self._concurrency
        ask_ahead = AskAhead(self._review, lambda result: result, wanted, count, window=count)
        session.config.add_cleanup(ask_ahead.close)
        return ask_ahead


def _may_be_skipped(item: pytest.Item) -> bool:
    return any(marker.name in ("skip", "skipif", "xfail") for marker in item.iter_markers())
