"""A server with OpenAI's `/v1/audio/speech` route. The voice is `MODEL` or `MODEL@VOICE`."""

from __future__ import annotations

import json
from pathlib import Path
from typing import TYPE_CHECKING

from pytest_voiceeval.errors import AudioError
from pytest_voiceeval.providers.http import Body, Endpoint, TransientError
from pytest_voiceeval.providers.keys import with_key

if TYPE_CHECKING:
    from pytest_voiceeval.audio.reading import Clip
    from pytest_voiceeval.results import JsonObject

# The route requires a voice, and the servers that imitate it accept this one.
_DEFAULT_VOICE = "alloy"


class SpeechServer:
    def __init__(
        self, model_and_voice: str, url: str, timeout_s: float, retries: int, ca_file: Path | None
    ) -> None:
        address, key_name = with_key(url, "openai", "tts")
        self._endpoint = Endpoint(address, timeout_s, retries, key_name, ca_file=ca_file)
        self._model, _, self._voice = model_and_voice.partition("@")

    def speak(self, text: str, language: str, speed: float) -> Clip:
        request: JsonObject = {
            "model": self._model,
            "voice": self._voice or _DEFAULT_VOICE,
            "input": text,
            "response_format": "wav",
        }
        if speed != 1:
            request["speed"] = speed
        return self._endpoint.request("/audio/speech", _read_clip, json.dumps(request).encode())

    def close(self) -> None:
        self._endpoint.close()


def _read_clip(body: Body) -> Clip:
    from pytest_voiceeval.audio.reading import decode_audio

    try:
        return decode_audio(b"".join(body))
    except AudioError as error:
        raise TransientError(f"the voice's answer is {error}", "unreadable answer") from error
