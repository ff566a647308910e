"""A chat server on loopback that gives recorded replies."""

from __future__ import annotations

import json
import time
from collections.abc import Iterator
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

import pybase64

from pytest_voiceeval.audio.wav import wav_header
from pytest_voiceeval.errors import VoiceEvalError
from pytest_voiceeval.providers.chat.request import Message, request_key
from pytest_voiceeval.providers.chat.speech import PcmFormat
from pytest_voiceeval.providers.conversation import UNKNOWN_ENDING, Recording, Reply
from pytest_voiceeval.providers.http import MOST_REPLY_BYTES
from pytest_voiceeval.providers.probing import HALF_SECOND_OF_SILENCE, PROBE_OPENING

_HOST = "127.0.0.1"


class PlaybackServer(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, recording: Recording, port: int) -> None:
        super().__init__((_HOST, port), _Handler)
        self.recording = recording

    @property
    def url(self) -> str:
        return f"http://{_HOST}:{self.server_port}"


class _Handler(BaseHTTPRequestHandler):
    server: PlaybackServer
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self) -> None:
        with suppress(ConnectionError):
            super().handle()

    def log_message(self, format: str, *args: object) -> None:
        """A line per request would bury the address."""

    def do_GET(self) -> None:
        if self._is_for("/models"):
            model = {"id": self.server.recording.model, "object": "model", "created": 0}
            self._send_json(200, {"object": "list", "data": [model | {"owned_by": "playback"}]})

    def do_POST(self) -> None:
        if not self._is_for("/chat/completions"):
            return
        try:
            size_bytes = int(self.headers.get("Content-Length", "0"))
            request = json.loads(self.rfile.read(min(max(size_bytes, 0), MOST_REPLY_BYTES)))
            self._send_reply(self._find_reply(request["messages"]), request)
        except VoiceEvalError as error:
            self._send_error(400, str(error))
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            self._send_error(400, "this is not a chat completion request")

    def _is_for(self, route: str) -> bool:
        # A web page can reach loopback through a name of its own, and must not read the run.
        host = self.headers.get("Host", _HOST).partition(":")[0]
        if host not in (_HOST, "localhost"):
            self._send_error(403, "this playback answers on loopback only")
        elif self.path.partition("?")[0].removeprefix("/v1") != route:
            self._send_error(404, "this playback has GET /v1/models and POST /v1/chat/completions")
        else:
            return True
        return False

    def _find_reply(self, messages: list[dict[str, Any]]) -> Reply:
        recording = self.server.recording
        contents = [message.get("content") for message in messages]
        parts = [part for content in contents if isinstance(content, list) for part in content]
        if any("input_audio" in part for part in parts) and not recording.heard_audio:
            raise VoiceEvalError("this run was recorded from text, so audio is not supported")
        if str(contents[0]).startswith(PROBE_OPENING):
            return Reply("Ready.", audio=HALF_SECOND_OF_SILENCE if recording.speaks else None)
        for form in _recorded_forms(messages, recording):
            if reply := recording.find_reply(request_key(form)):
                return reply
        how = "audio" if recording.heard_audio else "text"
        raise VoiceEvalError(f"no reply to this request was recorded (with --input {how})")

    def _send_reply(self, reply: Reply, request: dict[str, Any]) -> None:
        message = _message(reply, request)
        usual = "tool_calls" if reply.calls else "stop"
        finish_reason = (
            None if reply.finish_reason == UNKNOWN_ENDING else reply.finish_reason or usual
        )
        head = {"id": "playback", "created": int(time.time()), "model": self.server.recording.model}
        if reply.input_transcript is not None:
            head["input_transcript"] = reply.input_transcript
        if request.get("stream"):
            events = "".join(
                f"data: {event}\n\n" for event in _events(head, message, finish_reason)
            )
            self._send(200, "text/event-stream", events.encode())
        else:
            choice = {"index": 0, "message": message, "finish_reason": finish_reason}
            self._send_json(200, head | {"object": "chat.completion", "choices": [choice]})

    def _send_error(self, status: int, message: str) -> None:
        # The request's body may be unread.
        self.close_connection = True
        self._send_json(status, {"error": {"message": message, "type": "invalid_request_error"}})

    def _send_json(self, status: int, body: dict[str, Any]) -> None:
        self._send(status, "application/json", json.dumps(body).encode())

    def _send(self, status: int, content_type: str, content: bytes) -> None:
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(content)))
        if self.close_connection:
            self.send_header("Connection", "close")
        self.end_headers()
        self.wfile.write(content)


def _recorded_forms(messages: list[Message], recording: Recording) -> Iterator[list[Message]]:
    """The messages as they came, then as a cascade's text model would have got them."""
    yield messages
    for index, message in enumerate(messages):
        parts = message.get("content")
        if isinstance(parts, list) and len(parts) == 1 and "input_audio" in parts[0]:
            wav = pybase64.b64decode(parts[0]["input_audio"]["data"])
            for transcript in recording.find_transcripts(wav):
                yield [*messages[:index], message | {"content": transcript}, *messages[index + 1 :]]


def _message(reply: Reply, request: dict[str, Any]) -> dict[str, Any]:
    message: dict[str, Any] = {"role": "assistant", "content": reply.content or None}
    if reply.calls:
        message["tool_calls"] = [
            {
                "index": index,
                "id": call.id,
                "type": "function",
                "function": {"name": call.name, "arguments": call.arguments},
            }
            for index, call in enumerate(reply.calls)
        ]
    if "audio" not in (request.get("modalities") or ()):
        message["content"] = reply.content or reply.transcript or None
    elif reply.audio is not None or reply.transcript:
        audio = reply.audio or b""
        if (request.get("audio") or {}).get("format") == "pcm16":
            # Audio in any other format keeps its header, so that nothing is resampled.
            plain_header = wav_header(max(len(audio) - 44, 0) // 2, PcmFormat().sample_rate_hz)
            audio = audio.removeprefix(plain_header) or audio
        data = pybase64.b64encode_as_string(audio)
        message["audio"] = {
            "id": "a",
            "expires_at": 0,
            "data": data,
            "transcript": reply.transcript,
        }
    return message


def _events(
    head: dict[str, Any], message: dict[str, Any], finish_reason: str | None
) -> Iterator[str]:
    for delta, reason in ((message, None), ({}, finish_reason)):
        choice = {"index": 0, "delta": delta, "finish_reason": reason}
        yield json.dumps(head | {"object": "chat.completion.chunk", "choices": [choice]})
    yield "[DONE]"
