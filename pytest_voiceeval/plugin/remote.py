"""xdist workers that do not share the controller's folder, as with `--tx ssh=...`.

The subjects' files are copied to the same relative paths on the worker, so that it finds them by
the same options and names them alike. Results and audio come back on the reports.
"""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import execnet
import pytest

from pytest_voiceeval.errors import VoiceEvalError
from pytest_voiceeval.options import OPTIONS
from pytest_voiceeval.plugin import options
from pytest_voiceeval.plugin.input_files import InputFiles
from pytest_voiceeval.plugin.path_values import joined
from pytest_voiceeval.plugin.settings import Settings
from pytest_voiceeval.plugin.worker_input import from_controller
from pytest_voiceeval.suite.reading import Suite
from pytest_voiceeval.suite.visitor_audio import find_audio


class RemoteWorkers:
    def __init__(self, config: pytest.Config, settings: Settings, inputs: InputFiles) -> None:
        self._config = config
        self._settings = settings
        self._inputs = inputs
        self._here = config.invocation_params.dir

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_setupnodes(self, specs: list[execnet.XSpec]) -> None:
        """xdist refuses any argument that is a path, so ours travel in the worker's input."""
        if not any(map(_is_remote, specs)):
            return
        config, given = self._config, self._config.invocation_params
        from_controller(config, "file_ids", self._inputs.file_id_by_shown_path)
        kept: list[str] = []
        paths = from_controller(config, "paths", list[str])
        for argument in _with_values_joined(config, given.args):
            (paths if self._names_subjects(argument) else kept).append(argument)
        config.invocation_params = type(given)(args=kept, plugins=given.plugins, dir=given.dir)

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_newgateway(self, gateway: execnet.Gateway) -> None:
        if _is_remote(gateway.spec) and self._needed:
            copier = _Copier(self._here, self._needed)
            copier.add_target(gateway, os.curdir)
            copier.send()

    def _names_subjects(self, argument: str) -> bool:
        path = self._here / argument.partition("::")[0]
        is_path = bool(argument) and argument in self._config.args
        return is_path and any(input_file.path.is_relative_to(path) for input_file in self._inputs)

    @cached_property
    def _needed(self) -> set[Path]:
        """What is outside the working folder must be at the same path on the worker."""
        settings = self._settings
        paths = {settings.replay, settings.persona, settings.rubrics, settings.ca_file}
        paths |= {input_file.path.parent for input_file in self._inputs}
        for suite in self._inputs.suites.values():
            paths.update(_audio_of(suite))
        for subjects in self._inputs.renders.values():
            paths.update(subject.described_in for subject in subjects)
        return {path for path in paths if path and self._here in path.parents} | {
            input_file.path for input_file in self._inputs if input_file.path.parent == self._here
        }


class _Copier(execnet.RSync):
    """Sends only what has changed, and deletes nothing."""

    def __init__(self, folder: Path, needed: set[Path]) -> None:
        super().__init__(folder, verbose=False)
        self._needed = needed
        self._on_the_way = {parent for path in needed for parent in path.parents}

    def filter(self, path: str) -> bool:
        place = Path(path)
        return place in self._on_the_way or not self._needed.isdisjoint((place, *place.parents))


def _is_remote(spec: Any) -> bool:
    return not spec.popen or bool(spec.chdir)


def _audio_of(suite: Suite) -> Iterator[Path]:
    for entry in suite.entries():
        # The sample's own item reports the fault.
        with suppress(VoiceEvalError):
            yield find_audio(suite.path, suite.sample(entry).visitor_audio)


def _with_values_joined(config: pytest.Config, arguments: tuple[str, ...]) -> Iterator[str]:
    names = [option.name for option in OPTIONS if option.metavar]
    flags = {f"--voiceeval-{name}" for name in names} | {options.flag(config, n) for n in names}
    return joined(arguments, flags)
