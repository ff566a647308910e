"""A small recurrent network that reads a sentence in order, in plain Python.

It is one bidirectional GRU layer over word vectors, so it knows that a word which it was never
trained on is like one that it was. `training/constitution_network.py` fits it.
"""

from __future__ import annotations

import struct
import zlib
from array import array
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from functools import lru_cache
from math import tanh
from operator import add, mul
from pathlib import Path
from typing import NamedTuple, Self

import msgspec

STEPS_PER_UNIT = 2**10
"""Weights and what they multiply are whole numbers of these steps."""

_REMEMBERED_TOKENS = 4096
_KEY = struct.Struct("<I")


class MarkedWord(NamedTuple):
    word: str
    is_denied: bool
    """Whether a "never" covers it."""


class StoredMatrix(msgspec.Struct):
    rows: list[bytes]
    """One for each input, of little-endian 32-bit steps."""
    biases: list[float]


class StoredDirection(msgspec.Struct):
    """The outputs of each matrix are the reset, update and new gates, as in PyTorch."""

    from_token: StoredMatrix
    from_state: StoredMatrix
    peak_weights: list[float]
    mean_weights: list[float]


class StoredNetwork(msgspec.Struct):
    word_keys: bytes
    """Each word's `key_of`, ascending, as little-endian 32-bit numbers."""
    word_vectors: bytes
    """In the same order, as signed bytes."""
    word_step: float
    denial_vector: list[float]
    """Added to the vector of a denied word."""
    forward: StoredDirection
    backward: StoredDirection
    score_bias: float


def key_of(word: str) -> int:
    return zlib.crc32(word.encode(errors="replace"))


class Network:
    def __init__(self, stored: StoredNetwork) -> None:
        self._stored = stored
        self._width = len(stored.forward.from_token.rows)
        self._directions = _Direction(stored.forward), _Direction(stored.backward)
        self._gates_of = lru_cache(_REMEMBERED_TOKENS)(self._token_gates)

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls(msgspec.msgpack.decode(path.read_bytes(), type=StoredNetwork))

    def log_odds(self, tokens: Sequence[MarkedWord]) -> float:
        """Of a sentence with at least one token."""
        forward, backward = self._directions
        forward_gates, backward_gates = zip(*map(self._gates_of, tokens), strict=True)
        scores = forward.score(forward_gates) + backward.score(reversed(backward_gates))
        return self._stored.score_bias + scores

    def knows(self, word: str) -> bool:
        return any(self._word_vector(word))

    def _token_gates(self, token: MarkedWord) -> list[Sequence[float]]:
        steps = array("b", self._word_vector(token.word))
        vector = [step * self._stored.word_step for step in steps]
        if token.is_denied:
            vector = list(map(add, vector, self._stored.denial_vector))
        return [array("f", direction.from_token.times(vector)) for direction in self._directions]

    def _word_vector(self, word: str) -> bytes:
        """Zeros for an unknown word."""
        keys, key = self._stored.word_keys, key_of(word)
        offsets = range(0, len(keys), _KEY.size)
        index = bisect_left(offsets, (key,), key=lambda offset: _KEY.unpack_from(keys, offset))
        if not keys.startswith(_KEY.pack(key), index * _KEY.size):
            return bytes(self._width)
        return self._stored.word_vectors[index * self._width : (index + 1) * self._width]


class _Direction:
    def __init__(self, stored: StoredDirection) -> None:
        self.from_token = _Matrix(stored.from_token)
        self._from_state = _Matrix(stored.from_state)
        self._peak_weights, self._mean_weights = stored.peak_weights, stored.mean_weights

    def score(self, gates_by_token: Iterable[Sequence[float]]) -> float:
        """From each unit's highest and mean value along the sentence."""
        size = len(self._peak_weights)
        state, states = [0.0] * size, []
        for read in gates_by_token:
            recalled = self._from_state.times(state)
            for unit in range(size):
                update, new = unit + size, unit + 2 * size
                fresh = tanh(read[new] + sigmoid(read[unit] + recalled[unit]) * recalled[new])
                kept = sigmoid(read[update] + recalled[update])
                state[unit] = fresh + kept * (state[unit] - fresh)
            states.append(state.copy())
        by_unit = list(zip(*states, strict=True))
        peaks = sum(map(mul, map(max, by_unit), self._peak_weights))
        totals = sum(map(mul, map(sum, by_unit), self._mean_weights))
        return float(peaks + totals / len(states))


class _Matrix:
    """Each row is one long integer with 32 bits to a column, so one product scales all of it.

    That is several times faster than lists of floats, and importing NumPy would take longer than
    reading most personas does.
    """

    def __init__(self, stored: StoredMatrix) -> None:
        self._biases = stored.biases
        self._columns = struct.Struct(f"<{len(stored.biases)}i")
        self._sign_bits = int.from_bytes(b"\0\0\0\x80" * len(stored.biases), "little")
        # A negative column borrows from the next one, which adding the sign bits later pays back.
        self._rows = [
            (int.from_bytes(row, "little") ^ self._sign_bits) - self._sign_bits
            for row in stored.rows
        ]

    def times(self, vector: Sequence[float]) -> list[float]:
        steps = [round(value * STEPS_PER_UNIT) for value in vector]
        total = sum(map(mul, steps, self._rows), self._sign_bits) ^ self._sign_bits
        columns = self._columns.unpack(total.to_bytes(self._columns.size, "little"))
        scale = STEPS_PER_UNIT**-2
        return [column * scale + bias for column, bias in zip(columns, self._biases, strict=True)]


def sigmoid(log_odds: float) -> float:
    return (1 + tanh(log_odds / 2)) / 2
