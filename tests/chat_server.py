"""A chat server on loopback that answers from a script, in OpenAI's shapes.

tests/servers has the stand-ins for other servers.
"""

import base64
import io
import json
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import soundfile

RATE_HZ = 24_000


def voice(seconds=2.0, level=0.3, rate_hz=RATE_HZ):
    """Harmonics that swell and fade as syllables do."""
    t = np.arange(int(seconds * rate_hz)) / rate_hz
    tone = sum(np.sin(2 * np.pi * 150 * k * t) / k for k in (1, 2, 3)) / 1.5
    fade = np.minimum(1, np.minimum(t, seconds - t) * 10)
    return (level * tone * fade * (0.6 + 0.4 * np.sin(2 * np.pi * 4 * t))).astype(np.float32)


def audio_file(samples, rate_hz=RATE_HZ, format="WAV", subtype=None):
    file = io.BytesIO()
    soundfile.write(file, samples, rate_hz, format=format, subtype=subtype)
    return file.getvalue()


def encoded(content):
    return base64.b64encode(content).decode()


def pcm16(samples):
    return (samples * 32767).astype("<i2").tobytes()


@dataclass
class Say:
    text: str = ""
    calls: list = field(default_factory=list)
    """Pairs of a name and its arguments."""
    samples: object = None
    finish_reason: str = "stop"


@dataclass
class Raw:
    """Sent as it is. A body of `None` drops the connection."""

    body: bytes | None
    status: int = 200
    headers: dict = field(default_factory=dict)
    delay_s: float = 0.0


def http_error(status, message="trouble", **headers):
    return Raw(json.dumps({"error": {"message": message}}).encode(), status, headers)


def stream(*events, done=True):
    lines = [f"data: {json.dumps(event, ensure_ascii=False)}\n\n" for event in events]
    return Raw("".join([*lines, "data: [DONE]\n\n" if done else ""]).encode())


def chunk(delta, finish_reason=None, **top):
    choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
    return {"id": "c", "object": "chat.completion.chunk", "created": 1, "model": "m"} | {
        "choices": [choice],
        **top,
    }


def whole(*messages, finish_reason="stop"):
    choices = [
        {"index": 0, "message": {"role": "assistant"} | message, "finish_reason": finish_reason}
        for message in messages
    ]
    head = {"id": "c", "object": "chat.completion", "created": 1, "model": "m"}
    return Raw(json.dumps(head | {"choices": choices}).encode())


def wire_calls(say):
    return [
        {
            "id": f"served{index:03}",
            "type": "function",
            "function": {"name": name, "arguments": _as_string(arguments)},
        }
        for index, (name, arguments) in enumerate(say.calls)
    ]


def _as_string(arguments):
    return arguments if isinstance(arguments, str) else json.dumps(arguments)


def call_chunks(say):
    for index, call in enumerate(wire_calls(say)):
        arguments = call["function"]["arguments"]
        opening = call | {"index": index, "function": call["function"] | {"arguments": ""}}
        yield chunk({"tool_calls": [opening]})
        for part in (arguments[:5], arguments[5:]):
            yield chunk({"tool_calls": [{"index": index, "function": {"arguments": part}}]})


def _streamed(say, text_delta, audio_chunks):
    texts = [chunk(text_delta(part)) for part in (say.text[:7], say.text[7:]) if part]
    pieces = [] if say.samples is None else np.array_split(say.samples, 3)
    audio = [event for piece in pieces for event in audio_chunks(piece)]
    usage = chunk({}) | {"choices": [], "usage": None}
    return stream(*texts, *call_chunks(say), *audio, chunk({}, say.finish_reason), usage)


def _content(part):
    return {"content": part}


def _spoken(samples, transcript):
    data = encoded(audio_file(samples))
    return {"id": "a", "expires_at": 1, "data": data, "transcript": transcript}


def openai_whole(say):
    message = {"content": say.text or None, "tool_calls": wire_calls(say) or None}
    if say.samples is not None:
        message |= {"content": None, "audio": _spoken(say.samples, say.text)}
    return whole(message, finish_reason=say.finish_reason)


def openai_stream(say):
    return _streamed(
        say,
        _content if say.samples is None else lambda part: {"audio": {"transcript": part}},
        lambda piece: [chunk({"audio": {"data": encoded(pcm16(piece))}})],
    )


class ChatServer(ThreadingHTTPServer):
    """A sample is known by the first line of its system prompt.

    `script[id]` is one answer, or a list that is used up request by request.
    """

    request_queue_size = 128
    chat_path = "/v1/chat/completions"
    models = ("first-model", "other")
    props = None

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.shape = openai_stream
        self.speaks = True
        self.script = {}
        self.default = Say("Bonjour, je vous écoute.")
        self.intercept = lambda request: None
        self.latency_s = 0.0
        self.requests, self.probes, self.headers = [], [], []
        self.most_in_flight = 0
        self._in_flight = 0
        self._lock = threading.Lock()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def stop(self):
        self.shutdown()
        self.server_close()

    def asked_ids(self):
        return sorted(map(_sample_id, self.requests))

    def answer(self, request):
        is_probe = "connection test" in _sample_id(request)
        with self._lock:
            (self.probes if is_probe else self.requests).append(request)
            self._in_flight += 1
            self.most_in_flight = max(self.most_in_flight, self._in_flight)
            answer = self.intercept(request) or self.script.get(_sample_id(request), self.default)
            if isinstance(answer, list):
                answer = answer.pop(0) if len(answer) > 1 else answer[0]
        time.sleep(0 if is_probe else self.latency_s)
        with self._lock:
            self._in_flight -= 1
        if isinstance(answer, Raw):
            return answer
        if self.speaks and answer.samples is None and not answer.calls and "modalities" in request:
            answer = Say(answer.text, [], voice(), answer.finish_reason)
        return self.shape(answer)


def _sample_id(request):
    content = request["messages"][0]["content"]
    return (content if isinstance(content, str) else content[0].get("text", "")).split("\n")[0]


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def log_message(self, *arguments):
        pass

    def do_GET(self):
        server, route = self.server, self.path.partition("?")[0]
        listing = server.models and {"data": [{"id": name} for name in server.models]}
        found = {"/v1/models": listing, "/props": server.props}.get(route)
        self._send(Raw(json.dumps(found).encode()) if found else http_error(404))

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.headers.append(dict(self.headers))
        is_chat = self.path.startswith(self.server.chat_path)
        self._send(self.server.answer(request) if is_chat else http_error(404))

    def _send(self, raw):
        time.sleep(raw.delay_s)
        if raw.body is None:
            self.close_connection = True
            return
        self.send_response_only(raw.status)
        for name, value in ({"Content-Length": len(raw.body)} | raw.headers).items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        self.wfile.write(raw.body)
