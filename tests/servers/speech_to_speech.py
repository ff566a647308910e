"""A stand-in for Hugging Face's speech-to-speech 1.1.0, from `api/openai_realtime/` there.

It echoes `turn_detection: null` and detects turns anyway. A commit does nothing, new speech cancels
a response, and a client beyond its pool is told so and closed.
"""

import base64
import json
import threading
import time
from contextlib import suppress

import numpy as np

from tests.chat_server import RATE_HZ
from tests.realtime_server import RealtimeServer

SPEECH_RMS = 0.01
END_OF_TURN_S = 0.3


class SpeechToSpeech(RealtimeServer):
    def __init__(self, pool_size=1):
        super().__init__()
        self.thinking_s = 0.1
        self.honours_create_response = True
        self.transcript = "Bonjour, je suis Léa Roux."
        self.rejected_count = 0
        self._pool = threading.Semaphore(pool_size)

    def _handle(self, connection):
        if not self._pool.acquire(blocking=False):
            self.rejected_count += 1
            message = "All 1 session slots are in use. Disconnect an existing client first."
            error = {"type": "session_limit_reached", "message": message}
            self._send(connection, "error", error=error)
            connection.close(1008, "All session slots are in use")
            return
        try:
            super()._handle(connection)
        finally:
            self._pool.release()

    def _react(self, connection, visit):
        event, state = visit.events[-1], visit.state
        assert not self._complaint(event)
        if event["type"] == "input_audio_buffer.append":
            self._listen(connection, visit, base64.b64decode(event["audio"]))
        elif event["type"] == "response.create" and state.get("response"):
            error = {"type": "conversation_already_has_active_response", "message": "In progress."}
            self._send(connection, "error", error=error)
        elif event["type"] == "response.create":
            self._respond(connection, visit)

    def _listen(self, connection, visit, pcm):
        state, item = visit.state, {"item_id": "heard"}
        samples = np.frombuffer(pcm, "<i2") / 32768
        for frame in np.array_split(samples, max(len(samples) * 25 // RATE_HZ, 1)):
            is_speech = np.sqrt(np.mean(frame**2)) > SPEECH_RMS
            state["quiet_s"] = 0 if is_speech else state.get("quiet_s", 0) + len(frame) / RATE_HZ
            if is_speech and not state.get("hears"):
                state["hears"] = True
                self._cancel(connection, state)
                self._send(
                    connection, "input_audio_buffer.speech_started", audio_start_ms=0, **item
                )
            elif state.get("hears") and state["quiet_s"] >= END_OF_TURN_S:
                state["hears"] = False
                self._end_turn(connection, visit, item)

    def _end_turn(self, connection, visit, item):
        self._send(connection, "input_audio_buffer.speech_stopped", audio_end_ms=0, **item)
        self._send(connection, "input_audio_buffer.committed", **item)
        heard = {"transcript": self.transcript, "usage": {"type": "duration", "seconds": 1}}
        kind = "conversation.item.input_audio_transcription.completed"
        self._send(connection, kind, content_index=0, **heard, **item)
        detection = visit.session["audio"]["input"].get("turn_detection") or {}
        if detection.get("create_response", True) or not self.honours_create_response:
            self._respond(connection, visit)

    def _cancel(self, connection, state):
        if timer := state.pop("response", None):
            timer.cancel()
            cancelled = {"status": "cancelled", "status_details": {"reason": "turn_detected"}}
            self._send(connection, "response.done", response=cancelled)

    def _respond(self, connection, visit):
        def finish():
            if visit.state.pop("response", None):
                with suppress(Exception):
                    self._answer(connection, visit)

        self._send(connection, "response.created", response={"status": "in_progress"})
        visit.state["response"] = threading.Timer(self.thinking_s, finish)
        visit.state["response"].start()


def rate_limited(wait):
    """As OpenAI reports it."""

    def answer(connection):
        message = f"Rate limit reached on tokens per min. Please try again in {wait}. Visit us."
        error = {"type": "tokens", "code": "rate_limit_exceeded", "message": message}
        response = {"status": "failed", "status_details": {"type": "failed", "error": error}}
        answer.at_s = time.monotonic()
        connection.send(json.dumps({"type": "response.done", "response": response}))

    return answer
