"""Putting the plugin together, for a run that has something of ours in it."""

from __future__ import annotations

import gc
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pytest

from pytest_voiceeval.audio.threads import use_one_blas_thread
from pytest_voiceeval.errors import UsageError, VoiceEvalError
from pytest_voiceeval.plugin import options
from pytest_voiceeval.plugin.input_files import InputFiles
from pytest_voiceeval.plugin.observers import observers_key
from pytest_voiceeval.plugin.search import find_input_files
from pytest_voiceeval.plugin.settings import Settings, read_settings
from pytest_voiceeval.plugin.worker_input import from_controller, is_worker
from pytest_voiceeval.runs.opening import open_run
from pytest_voiceeval.runs.store import StoredRun
from pytest_voiceeval.suite.attempt import Step


def activate(session: pytest.Session) -> None:
    config = session.config
    try:
        settings = read_settings(config)
        replayed = None if settings.replay is None else _open_replay(config, settings.replay)
        if replayed is not None:
            settings = _as_recorded(config, settings, replayed)
        inputs = find_input_files(config, settings, replayed, lambda line: _say(config, line))
        if inputs:
            _register(session, settings, inputs, replayed)
        elif flag := options.typed_without_subjects(config):
            remedy = "Add `--suite NAME`, or a path under `suites`, `renders` or `personas`."
            raise UsageError(f"{flag} is given, but nothing to test is named. {remedy}")
    except VoiceEvalError as error:
        raise pytest.UsageError(str(error)) from None


def _open_replay(config: pytest.Config, path: Path) -> StoredRun:
    suites = options.given(config, "suite")
    return open_run(path, suites.values if suites else None)


def _as_recorded(config: pytest.Config, settings: Settings, run: StoredRun) -> Settings:
    """A replay has the run's settings, except those that it is given."""
    recorded: dict[str, Any] = run.info.settings

    def switch(name: str) -> bool:
        key = name.replace("-", "_")
        return bool(getattr(settings, key) if options.given(config, name) else recorded.get(key))

    decisions = run.folder / recorded["decisions"] if recorded.get("decisions") else None
    return replace(
        settings,
        repeat=settings.repeat if settings.repeat > 1 else recorded.get("repeat", 1),
        conditions=settings.conditions or tuple(recorded.get("conditions", ())),
        require_audio=switch("require-audio"),
        strict_review=switch("strict-review"),
        # With no judge named, the run's own judgements are kept, as they were gated.
        judge_gate=switch("judge-gate") if settings.judge else settings.judge_gate,
        decisions=settings.decisions or (decisions if decisions and decisions.is_file() else None),
    )


def _register(
    session: pytest.Session, settings: Settings, inputs: InputFiles, replayed: StoredRun | None
) -> None:
    """Each kind of subject is imported only by a run that has it."""
    from pytest_voiceeval.plugin.models import build_models
    from pytest_voiceeval.plugin.outcomes import Outcomes
    from pytest_voiceeval.plugin.server import Server

    config, register = session.config, session.config.pluginmanager.register
    if is_worker(config) or "render" in inputs.kinds():
        use_one_blas_thread()
    options.share(config)
    _load_decisions(config, settings)
    server, models = Server(config, settings, replayed), build_models(config, settings)
    register(Outcomes(config, settings, inputs), "voiceeval-outcomes")
    register(_FrozenCollection(), "voiceeval-gc")
    config.stash[observers_key] = []
    steps: list[Step] = []
    if settings.judge or settings.judge_url or settings.judge_gate or settings.semantic:
        from pytest_voiceeval.plugin import judging

        judging.register(config, settings, steps)
    elif replayed and replayed.info.settings.get("judge_gate"):
        from pytest_voiceeval.plugin import judging

        judging.register_kept_gate(config, settings, replayed)
    kinds = inputs.kinds()
    if "sample" in kinds:
        from pytest_voiceeval.plugin.extensions import Extensions
        from pytest_voiceeval.plugin.samples import Samples

        register(Extensions(config, settings, server, steps), "voiceeval-extensions")
        register(Samples(settings, inputs, server, models, steps), "voiceeval-samples")
    if "render" in kinds:
        from pytest_voiceeval.plugin.renders import Renders

        register(Renders(inputs, models), "voiceeval-renders")
    if "persona" in kinds:
        from pytest_voiceeval.plugin.personas import Personas

        register(Personas(inputs, settings.min_score), "voiceeval-personas")
    if settings.shard:
        from pytest_voiceeval.plugin.sharding import Sharding

        register(Sharding(config, settings.shard), "voiceeval-sharding")
    if config.pluginmanager.has_plugin("dsession"):
        from pytest_voiceeval.plugin.remote import RemoteWorkers

        register(RemoteWorkers(config, settings, inputs), "voiceeval-remote")
    if not (is_worker(config) or config.option.collectonly or config.option.setuponly):
        from pytest_voiceeval.plugin.controller import Controller

        register(Controller(session, settings, inputs, server), "voiceeval-controller")


def _load_decisions(config: pytest.Config, settings: Settings) -> None:
    from pytest_voiceeval.plugin.items import settle_review_key
    from pytest_voiceeval.runs.decisions import DECISIONS_FILE, Decisions

    path = settings.decisions or config.rootpath / DECISIONS_FILE
    if text := from_controller(config, "decisions", lambda: Decisions.read(path)):
        decisions = Decisions.parse(text, path)
        find_words = partial(decisions.rejected_words_in, settings.runs_folder)
        decisions.add_words(from_controller(config, "rejected words", find_words))
        config.stash[settle_review_key] = decisions.apply


class _FrozenCollection:
    """The garbage collector would walk all the items again and again, for a tenth of the run."""

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        # A user's own tests get the collector that they know.
        if not any(isinstance(item, pytest.Function) for item in session.items):
            gc.freeze()


def _say(config: pytest.Config, line: str) -> None:
    terminal = config.pluginmanager.get_plugin("terminalreporter")
    if terminal is not None and not is_worker(config):
        terminal.write_line(f"voiceeval: {line}")
        terminal.flush()
