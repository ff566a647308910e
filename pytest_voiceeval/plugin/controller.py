"""The one process that stores, totals and gates a run. It works from reports alone, so a run is
the same with and without xdist."""

from __future__ import annotations

import json
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

import pytest

from pytest_voiceeval.errors import ServerUnusableError, UsageError, VoiceEvalError
from pytest_voiceeval.plugin import lanes
from pytest_voiceeval.plugin.extra_cases import log_error, log_gate
from pytest_voiceeval.plugin.input_files import InputFiles
from pytest_voiceeval.plugin.outcomes import PackedResult
from pytest_voiceeval.plugin.record import RunRecord
from pytest_voiceeval.plugin.server import WORKER_INPUT_KEY, Server
from pytest_voiceeval.plugin.settings import Settings
from pytest_voiceeval.plugin.terminal import TerminalSummary
from pytest_voiceeval.plugin.worker_input import fill_worker_input

if TYPE_CHECKING:
    from pytest_voiceeval.plugin.html import HtmlReport


class Controller:
    def __init__(
        self, session: pytest.Session, settings: Settings, inputs: InputFiles, server: Server
    ) -> None:
        self._session = session
        self._config = session.config
        self._settings = settings
        self._inputs = inputs
        self._server = server
        self._record = RunRecord(settings, inputs, server.replayed)
        self._has_started = False
        self._was_stopped = False
        self._uncollected_ids: list[str] = []
        self._html: HtmlReport | None = None
        plugins = self._config.pluginmanager
        plugins.register(TerminalSummary(self._record), "voiceeval-terminal")
        if self._config.getoption("htmlpath", None):
            from pytest_voiceeval.plugin import html

            self._html = html.HtmlReport(self._config, self._record)
            plugins.register(self._html, "voiceeval-html")

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        """A fault of the server's waits until we know that a sample is selected."""
        fill_worker_input(self._config, node.workerinput)
        if self._inputs.suites:
            node.workerinput["voiceeval_lanes"] = self._lane_count()
            with suppress(VoiceEvalError):
                node.workerinput[WORKER_INPUT_KEY] = json.dumps(self._server.profile().to_dict())

    @pytest.hookimpl(optionalhook=True, tryfirst=True)
    def pytest_xdist_make_scheduler(self, config: pytest.Config, log: Any) -> object | None:
        count = self._lane_count()
        if not self._inputs.suites or count is None:
            return None

        from pytest_voiceeval.plugin.scheduler import LaneScheduling

        return LaneScheduling(config, log, self._is_sample, count)

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self, ids: Sequence[str]) -> None:
        if not self._has_started:
            self._start(ids)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self._uncollected_ids.append(report.nodeid)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, object, object]:
        stops_for_errors = (
            session.testsfailed and not self._config.option.continue_on_collection_errors
        )
        if not self._config.pluginmanager.has_plugin("dsession") and not stops_for_errors:
            self._start([item.nodeid for item in session.items])
        try:
            return (yield)
        finally:
            if self._has_started:
                self._finish()

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        input_file = self._inputs.of(report.nodeid)
        if input_file is None:
            return
        packed = PackedResult.take_from(report)
        if packed is None:
            if not report.passed:
                with _ending_on_a_full_disk():
                    self._record.note_report_without_result(report, input_file)
            return
        if packed.ends_run:
            if self._was_stopped:
                report.longrepr = "stopped for the same reason"
            self._was_stopped = True
        with _ending_on_a_full_disk():
            self._record.add(report.nodeid, packed, report.failed)
        if self._html is not None:
            self._html.attach(report, packed.result, input_file.path)

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        # xdist takes any early stop for an interruption.
        if self._was_stopped and session.exitstatus == pytest.ExitCode.INTERRUPTED:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED
        for plugin in self._config.pluginmanager.get_plugins():
            # The JUnit writer. Totals set on a worker would be lost.
            if type(plugin).__name__ == "LogXML" and hasattr(plugin, "add_global_property"):
                for name, value in self._record.properties().items():
                    plugin.add_global_property(f"voiceeval.{name}", value)

    def _start(self, node_ids: Sequence[str]) -> None:
        subjects = [node_id for node_id in node_ids if self._inputs.of(node_id)]
        try:
            has_samples = any(map(self._is_sample, subjects))
            self._record.start(subjects, self._server.profile() if has_samples else None)
        except UsageError as error:
            raise pytest.UsageError(str(error)) from None
        except ServerUnusableError as error:
            log_error(self._session, "server", str(error))
            raise self._session.Failed("voiceeval stopped the run") from None
        self._has_started = True

    def _finish(self) -> None:
        record, session = self._record, self._session
        record.finish(self._uncollected_ids)
        for gate in record.gates:
            log_gate(session, gate)
        # They stay failures in every report. Only the exit code lets them go.
        session.testsfailed -= record.excused_count
        for name, message in record.faults().items():
            log_error(session, name, message)

    def _is_sample(self, node_id: str) -> bool:
        input_file = self._inputs.of(node_id)
        return input_file is not None and input_file.kind == "sample"

    def _lane_count(self) -> int | None:
        return lanes.lane_count(self._config, self._settings.concurrency)


@contextmanager
def _ending_on_a_full_disk() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        remedy = "What is stored is kept: make room, then add --resume"
        pytest.exit(f"the run cannot be stored: {error}. {remedy}", pytest.ExitCode.TESTS_FAILED)
