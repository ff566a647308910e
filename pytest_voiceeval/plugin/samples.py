"""Suite samples as test items."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import pytest

from pytest_voiceeval.errors import InputError, ServerUnusableError
from pytest_voiceeval.plugin import lanes
from pytest_voiceeval.plugin.ask_ahead import AskAhead
from pytest_voiceeval.plugin.input_files import InputFiles
from pytest_voiceeval.plugin.items import Judgement, SubjectFile, SubjectItem, keyword
from pytest_voiceeval.plugin.models import Models
from pytest_voiceeval.plugin.server import Server
from pytest_voiceeval.plugin.settings import Settings
from pytest_voiceeval.plugin.variants import Variants, variant_name
from pytest_voiceeval.plugin.worker_input import from_controller
from pytest_voiceeval.providers.conversation import Retry
from pytest_voiceeval.results import Check, JsonObject, Result
from pytest_voiceeval.suite.attempt import Attempt, Step, Variant
from pytest_voiceeval.suite.evidence import Source, gather
from pytest_voiceeval.suite.reading import Entry, Suite

_SELECTABLE_LABELS = ("language", "family", "kind", "tool")
_WINDOW_PER_THREAD = 4
"""Room for the other threads to go on while one sample is slow."""
_MOST_WAITING = 256


class Samples:
    """The hooks of a process that collects and asks samples."""

    def __init__(
        self,
        settings: Settings,
        inputs: InputFiles,
        server: Server,
        models: Models,
        steps: list[Step],
    ) -> None:
        self._settings = settings
        self._inputs = inputs
        self._server = server
        self._models = models
        self._steps = steps
        self._why_stopped = ""
        self.variants = Variants(inputs.config, settings)
        self._ask_ahead_by_item: dict[SampleItem, AskAhead[SampleItem, Attempt, Judgement]] = {}

    def pytest_collect_file(self, file_path: Path, parent: pytest.Collector) -> SuiteFile | None:
        input_file = self._inputs.at(file_path, "sample")
        if input_file is None:
            return None
        return SuiteFile.from_input(
            parent, input_file, suite=self._inputs.suites[file_path], samples=self
        )

    def pytest_collection_modifyitems(
        self, config: pytest.Config, items: list[pytest.Item]
    ) -> None:
        """`--replay RUN` alone means the samples that the run chose, not all of its suites."""
        replayer = self._server.replayer
        if replayer is None or not self._inputs.come_from_replay:
            return
        if not replayer.holds_its_selection:
            # What it lacks must show as errors, or part of a run would pass for all of it.
            return
        unasked = [
            item
            for item in items
            if isinstance(item, SampleItem)
            # A line that was broken since has lost its id, and may be one that the run chose.
            and not item.entry.problem
            and not replayer.has(item.new_attempt().key)
        ]
        if unasked:
            config.hook.pytest_deselected(items=unasked)
            dropped = set(unasked)
            items[:] = [item for item in items if item not in dropped]

    def judge(self, item: SampleItem) -> Judgement:
        if stored := self._finished.get(item.nodeid):
            return Judgement(Result.from_dict(stored))
        if self._server.replayer is not None and not self._steps:
            return self._score(self._gather(self._server.replayer, item))
        if not self._ask_ahead_by_item:
            self._plan(item.session)
        return self._ask_ahead_by_item[item].take(item)

    @cached_property
    def _finished(self) -> dict[str, JsonObject]:
        """By node id, the results that `--resume` keeps."""
        return from_controller(self._inputs.config, "finished", dict)

    @cached_property
    def _timeouts_s(self) -> dict[str, float]:
        """By node id, how long the run that is resumed waited in vain."""
        return from_controller(self._inputs.config, "timeouts", dict)

    def _score(self, attempt: Attempt) -> Judgement:
        return Judgement(*attempt.result(self._settings.require_audio))

    def _gather(self, source: Source, item: SampleItem) -> Attempt:
        """Once one sample has ended the run, those that were to be asked ahead are not."""
        if self._why_stopped:
            raise ServerUnusableError(self._why_stopped)
        try:
            attempt = gather(item.new_attempt(), source, self._models.recogniser)
            if attempt.response is not None and item.nodeid in self._timeouts_s:
                timed_out = Retry("timed out", self._timeouts_s[item.nodeid])
                attempt.response = attempt.response.after([timed_out])
            for step in self._steps:
                step(attempt)
        except ServerUnusableError as error:
            self._why_stopped = str(error)
            raise
        return attempt

    def _plan(self, session: pytest.Session) -> None:
        config, concurrency = session.config, self._settings.concurrency
        work = partial(self._gather, self._server.source)
        items = [item for item in session.items if isinstance(item, SampleItem)]
        count = lanes.lane_count(config, concurrency)
        for number, lane in enumerate(lanes.deal(items, count or 1)):
            thread_count = lanes.share_of(concurrency, number, count) if count else 1
            # With -x, little is asked that the run will not use.
            stops_early = count is None or config.getoption("maxfail", 0)
            spare = 0 if stops_early else min(thread_count * _WINDOW_PER_THREAD, _MOST_WAITING)
            ask_ahead: AskAhead[SampleItem, Attempt, Judgement] = AskAhead(
                work,
                self._score,
                [item for item in lane if self._is_sure_to_be_asked(item)],
                thread_count,
                window=thread_count + spare,
            )
            config.add_cleanup(ask_ahead.close)
            self._ask_ahead_by_item |= dict.fromkeys(lane, ask_ahead)

    def _is_sure_to_be_asked(self, item: SampleItem) -> bool:
        may_skip = any(marker.name in ("skip", "skipif", "xfail") for marker in item.iter_markers())
        return not may_skip and item.nodeid not in self._finished


class SuiteFile(SubjectFile):
    def __init__(self, *, suite: Suite, samples: Samples, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.suite = suite
        self.samples = samples

    def collect(self) -> Iterator[SampleItem]:
        try:
            for entry in self.suite.entries():
                for variant in self.samples.variants.of(entry.id):
                    name = variant_name(entry.id, variant)
                    yield SampleItem.from_parent(
                        self, name=name, file=self, entry=entry, variant=variant
                    )
        except InputError as error:
            raise self.CollectError(str(error)) from error


class SampleItem(SubjectItem):
    kind = "sample"

    def __init__(
        self, *, file: SuiteFile, entry: Entry, variant: Variant, **arguments: Any
    ) -> None:
        super().__init__(**arguments)
        self._samples = file.samples
        self.suite = file.suite
        self.entry = entry
        self.line_index = entry.line_number - 1
        self.variant = variant
        labels = [(name, entry.labels.get(name, "")) for name in _SELECTABLE_LABELS]
        self.select_by((*labels, ("condition", variant.condition)))
        self.extra_keyword_matches.add(keyword(entry.id))

    def judge(self) -> Judgement:
        return self._samples.judge(self)

    def new_attempt(self) -> Attempt:
        return Attempt(self.suite, self.entry, *self.variant)

    def result_with(self, check: Check) -> Result:
        attempt = self.new_attempt()
        attempt.error = check
        return attempt.result(require_audio=False)[0]
