"""This process's own delay, which would otherwise be taken for a server's latency.

A thread that waits for a reply needs the processor and the interpreter to note that bytes have
come. A heartbeat needs the same, so how late it wakes is how late they are.
"""

from __future__ import annotations

import threading
import time
from collections import deque
from dataclasses import replace
from itertools import takewhile
from typing import NamedTuple

from pytest_voiceeval.providers.conversation import Reply

_BEAT_S = 0.01
_USUAL_LATENESS_S = 0.01
"""Two of the interpreter's turns. Under this, a late beat is no stall."""
_WAITS_PER_REQUEST = 6
"""How often a timed request waits for the interpreter: to connect, to send and to read."""
_MOST_STALLS = 10_000


class _Stall(NamedTuple):
    start_s: float
    end_s: float


class LagMonitor:
    """Safe to share between threads."""

    def __init__(self) -> None:
        self._stalls: deque[_Stall] = deque(maxlen=_MOST_STALLS)
        self._lock = threading.Lock()
        self._is_closed = False
        self._due_s = time.perf_counter() + _BEAT_S
        threading.Thread(target=self._beat, name="voiceeval-lag", daemon=True).start()

    def close(self) -> None:
        self._is_closed = True

    def with_lag(self, reply: Reply, started_s: float) -> Reply:
        """`started_s` is the `perf_counter` from which the reply's times count."""
        ended_s = started_s + reply.timing.total_s
        with self._lock:
            stalls = list(takewhile(lambda stall: stall.end_s > started_s, self._stalls))
            if ended_s - self._due_s > _USUAL_LATENESS_S:
                stalls.append(_Stall(self._due_s, ended_s))  # The heartbeat is still waiting.
        overlaps_s = [
            min(stall.end_s, ended_s) - max(stall.start_s, started_s)
            for stall in stalls
            if stall.start_s < ended_s
        ]
        # Most stalls fall while the server is at work, and delay nothing.
        lag_s = sum(sorted(overlaps_s)[-_WAITS_PER_REQUEST:])
        return replace(reply, timing=replace(reply.timing, lag_s=lag_s))

    def _beat(self) -> None:
        while not self._is_closed:
            time.sleep(_BEAT_S)
            with self._lock:
                now_s = time.perf_counter()
                if now_s - self._due_s > _USUAL_LATENESS_S:
                    self._stalls.appendleft(_Stall(self._due_s, now_s))
                self._due_s = now_s + _BEAT_S
