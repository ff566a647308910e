"""What the controller works out once and tells each xdist worker, which may be on another host."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any, TypeVar

import pytest

T = TypeVar("T")

_WORKER_INPUT_KEY = "voiceeval_values"
_values_key = pytest.StashKey[dict[str, Any]]()


def is_worker(config: pytest.Config) -> bool:
    return hasattr(config, "workerinput")


def from_controller(config: pytest.Config, name: str, work_out: Callable[[], T]) -> T:
    """The value must survive JSON. A worker that was told nothing works it out for itself."""
    values = _values(config)
    if name not in values:
        values[name] = work_out()
    value: T = values[name]
    return value


def told(config: pytest.Config, name: str) -> Any:
    """`None` on the controller."""
    return _values(config).get(name) if is_worker(config) else None


def fill_worker_input(config: pytest.Config, worker_input: dict[str, Any]) -> None:
    worker_input[_WORKER_INPUT_KEY] = json.dumps(_values(config))


def _values(config: pytest.Config) -> dict[str, Any]:
    if _values_key not in config.stash:
        sent = getattr(config, "workerinput", {}).get(_WORKER_INPUT_KEY, "{}")
        config.stash[_values_key] = json.loads(sent)
    return config.stash[_values_key]
