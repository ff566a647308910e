"""What `--persona` and users' hooks add to the asking of samples."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import pytest

from pytest_voiceeval.errors import InputError, UsageError
from pytest_voiceeval.plugin.hook_calls import SampleHooks
from pytest_voiceeval.plugin.server import Server
from pytest_voiceeval.plugin.settings import Settings
from pytest_voiceeval.providers.conversation import Conversation, Model, Reply
from pytest_voiceeval.suite.attempt import Attempt, Step

if TYPE_CHECKING:
    from pytest_voiceeval.runs.in_character import InCharacter

Change: TypeAlias = Callable[[Conversation, Attempt], Conversation]


class Extensions:
    def __init__(
        self, config: pytest.Config, settings: Settings, server: Server, steps: list[Step]
    ) -> None:
        self._server = server
        self._steps = steps
        self._changes: list[Change] = []
        if settings.persona is not None:
            in_character = _in_character(config, settings, settings.persona)
            self._changes.append(lambda conversation, _: in_character.prompted(conversation))
            steps.append(in_character)
        elif settings.persona_affect:
            raise UsageError("--persona-affect needs --persona, the pack.")
        has_target_hook = config.hook.pytest_voiceeval_target.get_hookimpls()
        if has_target_hook and settings.address is None and server.replayed is None:
            from pytest_voiceeval.plugin.own_target import find_own_target

            server.own_target = find_own_target(config, settings)

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        """Only now is every conftest loaded."""
        hooks = SampleHooks(session)
        if hooks.has_request_hook():
            self._changes.append(hooks.change_request)
        if hooks.has_score_hook():
            self._steps.append(hooks.add_checks)
        if self._changes:
            self._server.wrap_model = lambda model, attempt: _Changed(model, attempt, self._changes)


@dataclass(frozen=True, slots=True)
class _Changed:
    model: Model
    attempt: Attempt
    changes: list[Change]

    @property
    def speaks(self) -> bool:
        return self.model.speaks

    def ask(self, conversation: Conversation) -> Reply:
        for change in self.changes:
            conversation = change(conversation, self.attempt)
        return self.model.ask(conversation)


def _in_character(config: pytest.Config, settings: Settings, path: Path) -> InCharacter:
    from pytest_voiceeval.persona.character import read_character
    from pytest_voiceeval.persona.pack import read_pack
    from pytest_voiceeval.render.inputs.affect_targets import resolve_target
    from pytest_voiceeval.runs.in_character import InCharacter, affect_named_by

    folder = path.parent if path.is_file() else path
    if not folder.is_dir():
        raise UsageError(f"--persona {path}: no such pack. Give its folder or its persona.json.")
    try:
        character = read_character(read_pack(folder), folder)
    except InputError as error:
        raise UsageError(f"--persona: {error}") from error
    label = settings.persona_affect
    target = resolve_target(label, None, None) if label else affect_named_by(character)
    if not settings.judge:
        return InCharacter(character, target)

    from pytest_voiceeval.plugin.judging import judge_key
    from pytest_voiceeval.providers.judge.rubric import load_rubric

    judging = config.stash[judge_key], load_rubric("style", settings.rubrics)
    return InCharacter(character, target, judging, settings.judge_gate)
