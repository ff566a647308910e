"""The entry point. Every pytest run in the environment imports it, so it only adds options and
looks at the command line. The rest loads when a run names something of ours."""

from __future__ import annotations

import sys
from collections.abc import Generator, Sequence
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType

import pytest

from pytest_voiceeval.plugin import hookspecs, options

_MARKERS = {
    "sample": "a suite sample; select with, for example, -m \"sample(language='fr')\"",
    "render": "a rendered speech file",
    "persona": "a dimension, the Constitution screen or the overall score of a persona pack",
}


def pytest_addhooks(pluginmanager: pytest.PytestPluginManager) -> None:
    pluginmanager.add_hookspecs(hookspecs)


def pytest_addoption(parser: pytest.Parser) -> None:
    options.add_prefixed(parser)


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_load_initial_conftests(
    early_config: pytest.Config, parser: pytest.Parser, args: list[str]
) -> Generator[None, None, None]:
    if given := options.path_options(args, parser):
        from pytest_voiceeval.plugin.path_values import keep_from_pytest

        keep_from_pytest(early_config, parser, args, given)
    yield
    options.add_short(early_config, parser, args)


def pytest_configure(config: pytest.Config) -> None:
    for name, description in _MARKERS.items():
        config.addinivalue_line("markers", f"{name}: {description} (pytest-voiceeval)")


@pytest.hookimpl(tryfirst=True)
def pytest_sessionstart(session: pytest.Session) -> None:
    if not options.may_name_subjects(session.config):
        return
    finder = _PlainFinder()
    sys.meta_path.insert(0, finder)
    session.config.add_cleanup(finder.remove)

    from pytest_voiceeval.plugin.activation import activate

    activate(session)


class _PlainFinder:
    """pytest rewrites the asserts in every module of a plugin's package. Where it cannot cache
    that, as in most containers, it would compile all of ours from source on every run."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        return PathFinder.find_spec(name, path) if name.startswith("pytest_voiceeval.") else None

    def remove(self) -> None:
        sys.meta_path[:] = [finder for finder in sys.meta_path if finder is not self]
