import struct

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_voiceeval.persona.constitution import classifier
from pytest_voiceeval.persona.constitution.network import (
    STEPS_PER_UNIT,
    MarkedWord,
    Network,
    StoredDirection,
    StoredMatrix,
    StoredNetwork,
    key_of,
)

WIDTH, UNITS, WORD_STEP = 6, 5, 1 / 32
WORDS = sorted(["say", "it", "is", "free"], key=key_of)


def random_network(rng):
    def matrix(inputs):
        rows = rng.integers(-STEPS_PER_UNIT, STEPS_PER_UNIT, (inputs, 3 * UNITS)).astype("<i4")
        return StoredMatrix([row.tobytes() for row in rows], rng.normal(size=3 * UNITS).tolist())

    def direction():
        return StoredDirection(matrix(WIDTH), matrix(UNITS), *rng.normal(size=(2, UNITS)).tolist())

    return StoredNetwork(
        word_keys=struct.pack(f"<{len(WORDS)}I", *map(key_of, WORDS)),
        word_vectors=rng.bytes(len(WORDS) * WIDTH),
        word_step=WORD_STEP,
        denial_vector=rng.normal(size=WIDTH).tolist(),
        forward=direction(),
        backward=direction(),
        score_bias=0.5,
    )


def textbook_log_odds(stored, tokens):
    def gates(matrix, vector):
        weights = np.array([np.frombuffer(row, "<i4") for row in matrix.rows]) / STEPS_PER_UNIT
        return (vector @ weights + matrix.biases).reshape(3, UNITS)

    table = np.frombuffer(stored.word_vectors, np.int8).reshape(-1, WIDTH) * WORD_STEP
    vector_by_word = dict(zip(WORDS, table, strict=True))
    denial = np.array(stored.denial_vector)
    vectors = [vector_by_word.get(word, 0) + is_denied * denial for word, is_denied in tokens]
    total = stored.score_bias
    for direction, ordered in (stored.forward, vectors), (stored.backward, vectors[::-1]):
        state, states = np.zeros(UNITS), []
        for vector in ordered:
            read, recalled = gates(direction.from_token, vector), gates(direction.from_state, state)
            reset, update = 1 / (1 + np.exp(-read[:2] - recalled[:2]))
            state = (1 - update) * np.tanh(read[2] + reset * recalled[2]) + update * state
            states.append(state)
        total += np.max(states, 0) @ direction.peak_weights
        total += np.mean(states, 0) @ direction.mean_weights
    return total


TOKENS = st.builds(MarkedWord, st.sampled_from(WORDS) | st.text(max_size=4), st.booleans())


@given(st.integers(0, 1000), st.lists(TOKENS, min_size=1, max_size=12))
def test_whole_number_arithmetic_agrees_with_a_textbook_gru(seed, tokens):
    stored = random_network(np.random.default_rng(seed))
    expected = textbook_log_odds(stored, tokens)
    assert Network(stored).log_odds(tokens) == pytest.approx(expected, abs=0.05)


def test_no_word_can_overflow_a_column_of_the_shipped_weights():
    stored = msgspec.msgpack.decode(classifier.NETWORK_WEIGHTS.read_bytes(), type=StoredNetwork)
    vectors = np.frombuffer(stored.word_vectors, np.int8).reshape(-1, len(stored.denial_vector))
    largest = np.abs(vectors).max(0) * stored.word_step + np.abs(stored.denial_vector)
    for direction in stored.forward, stored.backward:
        for matrix, inputs in (direction.from_token, largest), (direction.from_state, 1):
            weights = np.abs([np.frombuffer(row, "<i4") for row in matrix.rows])
            assert (weights.T * inputs * STEPS_PER_UNIT).sum(1).max() < 2**31
