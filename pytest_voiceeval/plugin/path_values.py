"""`--replay PATH` must mean what `--replay=PATH` does.

pytest picks its root folder, its configuration and its first conftests before it knows any plugin's
options, and takes the value for a test. It has no hook that early, so it is started again.
"""

from __future__ import annotations

import os
import shlex
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path

import pytest

from pytest_voiceeval.plugin import options


def keep_from_pytest(
    config: pytest.Config,
    parser: pytest.Parser,
    arguments: list[str],
    mistaken: Sequence[tuple[str, str]],
) -> None:
    here = config.invocation_params.dir
    places = [Path(os.path.normpath(here / value)) for _, value in mistaken]
    if here not in config.rootpath.parents and all(here in place.parents for place in places):
        # The root is right, and only the choice of conftests would differ.
        anchors = config.known_args_namespace.file_or_dir
        for _, value in mistaken:
            if value in anchors:
                anchors.remove(value)
        return
    config.pluginmanager.register(_Restart({flag for flag, _ in mistaken}))
    # Nothing of the wrong root is loaded or acted on.
    arguments[:] = ["--noconftest"]
    config.known_args_namespace = parser.parse_known_args(arguments)


class _Restart:
    def __init__(self, flags: set[str]) -> None:
        self._flags = flags

    @pytest.hookimpl(tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> int:
        given = config.invocation_params
        with pytest.MonkeyPatch.context() as patch:
            if added := options.added_arguments():
                patch.setenv("PYTEST_ADDOPTS", shlex.join(joined(added, self._flags)))
            return pytest.main(list(joined(given.args, self._flags)), given.plugins)


def joined(arguments: Iterable[object], flags: Collection[str]) -> Iterator[str]:
    """`--suite PATH` as `--suite=PATH`."""
    words = map(str, arguments)
    for word in words:
        yield f"{word}={next(words, '')}" if word in flags else word
