"""Where a run's responses come from. The controller learns it once, and tells the workers."""

from __future__ import annotations

import json
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import pytest

from pytest_voiceeval.errors import UsageError, VoiceEvalError
from pytest_voiceeval.plugin.models import open_recogniser, open_voices
from pytest_voiceeval.plugin.settings import Settings
from pytest_voiceeval.providers.chat.dialect import Dialect, ServerProfile
from pytest_voiceeval.providers.conversation import Target
from pytest_voiceeval.providers.extras import parse_body, parse_headers
from pytest_voiceeval.providers.probing import Needs
from pytest_voiceeval.runs.replay import Replayer
from pytest_voiceeval.runs.store import StoredRun
from pytest_voiceeval.suite.evidence import Asker, ModelWrapper, Source
from pytest_voiceeval.suite.response import words_to_speak

if TYPE_CHECKING:
    from pytest_voiceeval.plugin.own_target import OwnTarget
    from pytest_voiceeval.providers.asr import Recogniser
    from pytest_voiceeval.providers.http import Endpoint
    from pytest_voiceeval.providers.tts import Voices

WORKER_INPUT_KEY = "voiceeval_server"


class Server:
    def __init__(
        self, config: pytest.Config, settings: Settings, replayed: StoredRun | None
    ) -> None:
        self._config = config
        self._settings = settings
        self.replayed = replayed
        self.wrap_model: ModelWrapper | None = None
        self.own_target: OwnTarget | None = None
        """A Python callable from a hook, which takes the place of `--url`."""
        kept = {"judge": not settings.judge, "persona": settings.persona is None}
        kept_families = [family for family, is_kept in kept.items() if is_kept]
        self.replayer = None if replayed is None else Replayer(replayed, kept_families)
        told = getattr(config, "workerinput", {}).get(WORKER_INPUT_KEY)
        self._learned: ServerProfile | VoiceEvalError | None = None
        if told is not None:
            self._learned = ServerProfile.from_dict(json.loads(told))

    def profile(self) -> ServerProfile:
        """Raises `UsageError` or `ServerUnusableError`, the same one each time."""
        if self._learned is None:
            try:
                self._learned = self._learn()
            except VoiceEvalError as error:
                self._learned = error
        if isinstance(self._learned, VoiceEvalError):
            raise self._learned
        return self._learned

    @cached_property
    def source(self) -> Source:
        if self.replayer is not None:
            return self.replayer

        model = self._model()
        if self._settings.input_mode == "cascade":
            from pytest_voiceeval.providers.cascade import Cascade

            model = Cascade(self._recogniser(), model, self._voices, words_to_speak)
        return Asker(model, self._settings.input_mode, self.wrap_model, self._needs.extra_body)

    def _model(self) -> Target:
        if self.own_target is not None:
            return self.own_target

        from pytest_voiceeval.providers.targets import open_target

        model = open_target(self._endpoint, self.profile(), self._needs)
        self._config.add_cleanup(model.close)
        return model

    def _learn(self) -> ServerProfile:
        if self.replayed is not None:
            try:
                return ServerProfile.from_dict(self.replayed.info.server or {})
            except (LookupError, TypeError) as error:
                raise UsageError(f"the run {self.replayed.folder} holds no responses.") from error
        self._check_options()
        if self._settings.input_mode != "cascade":
            return self._learn_model()
        # Both are built first, so that a mistyped name is reported before anything is sent.
        self._recogniser()
        speaks = self._voices is not None
        return replace(self._learn_model(), speaks=speaks)

    def _learn_model(self) -> ServerProfile:
        if self.own_target is not None:
            name = self._settings.model or str(self.own_target)
            return ServerProfile(name, Dialect(), self.own_target.speaks)

        from pytest_voiceeval.providers.targets import learn_target

        return learn_target(self._endpoint, self._settings.model, self._needs)

    def _check_options(self) -> None:
        """Those that would otherwise be ignored, in a run that looks as if it used them."""
        settings, names_voice = self._settings, self._needs.names_voice
        is_cascade = settings.input_mode == "cascade"
        if settings.conditions and settings.input_mode == "text":
            raise UsageError(
                "--condition changes the visitor's audio, and --input text sends none. "
                "Use --input audio, or --input cascade for a text model."
            )
        if (settings.tts or settings.tts_url) and not is_cascade:
            raise UsageError("--tts is the voice of a cascade. Add --input cascade and --asr.")
        if names_voice and is_cascade:
            raise UsageError("a cascade's text model has no voice. Name it in --tts, not --body.")

    def _recogniser(self) -> Recogniser:
        recogniser = open_recogniser(self._config, self._settings)
        if recogniser is None:
            raise UsageError(
                "--input cascade needs a recogniser: add --asr whisper/base, "
                "or --asr openai/MODEL with --asr-url."
            )
        return recogniser

    @cached_property
    def _voices(self) -> Voices | None:
        return open_voices(self._config, self._settings)

    @cached_property
    def _needs(self) -> Needs:
        settings = self._settings
        return Needs(
            hears_audio=settings.input_mode == "audio",
            asks_for_speech=settings.input_mode != "cascade",
            extra_body=parse_body(settings.body_fields),
            tools_in=settings.tools_in,
            insists_on_audio=settings.insists_on_audio,
        )

    @cached_property
    def _endpoint(self) -> Endpoint:
        settings = self._settings
        if settings.address is None:
            raise UsageError(
                "samples need a server: add `--url http://HOST:PORT` (`--voiceeval-url` if another "
                "plugin has taken that spelling). To score a stored run, add `--replay RUN`."
            )

        from pytest_voiceeval.providers.targets import open_endpoint

        endpoint = open_endpoint(
            settings.address,
            settings.request_timeout_s,
            settings.retries,
            headers=parse_headers(settings.headers),
            ca_file=settings.ca_file,
        )
        self._config.add_cleanup(endpoint.close)
        return endpoint
