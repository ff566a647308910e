"""Fits the recurrent half of the Constitution screen's classifier. `constitution.py` runs it."""

import struct
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import nn
from transformers import AutoModel, AutoTokenizer

from pytest_voiceeval.persona.constitution.lexicon import fold
from pytest_voiceeval.persona.constitution.network import (
    STEPS_PER_UNIT,
    MarkedWord,
    StoredDirection,
    StoredMatrix,
    StoredNetwork,
    key_of,
)

ENGLISH_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
VECTOR_WIDTH = 128
WORD_STEP = 1 / 8
UNIT_COUNT = 64
EPOCH_COUNT = 16
MINING_EPOCHS = (4, 10)
"""Before these, harmless text that the network takes for harm is given a larger share."""
BATCH_SIZE = 64
MOST_TOKENS = 40
LEARNING_RATE = 4e-3
WEIGHT_DECAY = 0.05
DROPOUT = 0.25
WORD_DROPOUT = 0.1


@dataclass(frozen=True)
class Lesson:
    tokens: Sequence[MarkedWord]
    is_harmful: bool
    share: float
    """Its chance of being drawn in an epoch."""


def word_vectors(words: Iterable[str]) -> dict[str, np.ndarray]:
    """For these and the English encoder's own: the main axes of what both make of a word alone."""
    common = AutoTokenizer.from_pretrained(ENGLISH_ENCODER).get_vocab()
    spelt = sorted({*words, *(word for word in common if word.isalpha() and word.isascii())})
    joined = np.hstack([_encoded(name, spelt) for name in (MULTILINGUAL_ENCODER, ENGLISH_ENCODER)])
    variances, axes = np.linalg.eigh(joined.T @ joined)
    reduced = joined @ axes[:, -VECTOR_WIDTH:] / variances[-VECTOR_WIDTH:] ** 0.25
    steps = np.round(_unit_rows(reduced) * VECTOR_WIDTH**0.5 / WORD_STEP)
    return dict(zip(map(fold, spelt), steps.astype(np.int8), strict=True))


def fit_network(lessons: Sequence[Lesson], vectors: dict[str, np.ndarray]) -> StoredNetwork:
    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    model = _Model(vectors)
    rows = [model.numbered(lesson.tokens[:MOST_TOKENS]) for lesson in lessons]
    targets = torch.tensor([float(lesson.is_harmful) for lesson in lessons])
    shares = np.array([lesson.share for lesson in lessons])
    harmless = np.flatnonzero((targets.numpy() == 0) & (shares < 1))
    loss = nn.BCEWithLogitsLoss(reduction="sum")
    optimiser = torch.optim.AdamW(model.parameters(), weight_decay=WEIGHT_DECAY, fused=True)
    for epoch in range(EPOCH_COUNT):
        if epoch in MINING_EPOCHS:
            model.eval()
            for batch, tokens in _batches(rows, harmless, 8 * BATCH_SIZE, rng):
                with torch.no_grad():
                    chances = model(tokens).sigmoid().numpy()
                shares[batch] = np.maximum(shares[batch], 2 * chances)
        model.train()
        optimiser.param_groups[0]["lr"] = LEARNING_RATE * min(1, 1.5 * (1 - epoch / EPOCH_COUNT))
        drawn = np.flatnonzero(rng.random(len(rows)) < shares)
        for batch, tokens in _batches(rows, drawn, BATCH_SIZE, rng):
            optimiser.zero_grad()
            (loss(model(tokens), targets[batch]) / BATCH_SIZE).backward()
            optimiser.step()
    return model.stored()


class _Model(nn.Module):
    def __init__(self, vectors: dict[str, np.ndarray]) -> None:
        super().__init__()
        self.vectors = vectors
        self.number_by_word = {word: number for number, word in enumerate(vectors, start=1)}
        table = np.stack([np.zeros(VECTOR_WIDTH), *vectors.values()]) * WORD_STEP
        self.word_table = torch.tensor(table, dtype=torch.float32)
        self.denial_vector = nn.Parameter(torch.randn(VECTOR_WIDTH) / 3)
        self.recurrent = nn.GRU(VECTOR_WIDTH, UNIT_COUNT, batch_first=True, bidirectional=True)
        self.score = nn.Linear(4 * UNIT_COUNT, 1)
        self.dropout = nn.Dropout(DROPOUT)

    def numbered(self, tokens: Sequence[MarkedWord]) -> np.ndarray:
        return np.array([(self.number_by_word.get(word, 0), denied) for word, denied in tokens])

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        words = self.word_table[tokens[..., 0]]
        if self.training:
            words = words * (torch.rand(*tokens.shape[:2], 1) > WORD_DROPOUT)
        states, _ = self.recurrent(self.dropout(words + tokens[..., 1:] * self.denial_vector))
        pooled = torch.cat([states.amax(1), states.mean(1)], dim=1)
        return self.score(self.dropout(pooled))[:, 0]

    def stored(self) -> StoredNetwork:
        vector_by_key = {key_of(word): vector for word, vector in self.vectors.items()}
        keys = sorted(vector_by_key)
        peak_weights, mean_weights = self.score.weight.reshape(2, 2, UNIT_COUNT).tolist()
        forward, backward = (
            StoredDirection(
                self._matrix(f"ih_l0{suffix}"),
                self._matrix(f"hh_l0{suffix}"),
                peak_weights[index],
                mean_weights[index],
            )
            for index, suffix in enumerate(["", "_reverse"])
        )
        return StoredNetwork(
            word_keys=struct.pack(f"<{len(keys)}I", *keys),
            word_vectors=b"".join(vector_by_key[key].tobytes() for key in keys),
            word_step=WORD_STEP,
            denial_vector=self.denial_vector.tolist(),
            forward=forward,
            backward=backward,
            score_bias=self.score.bias.item(),
        )

    def _matrix(self, name: str) -> StoredMatrix:
        weights = getattr(self.recurrent, f"weight_{name}").detach().numpy()
        rows = np.round(weights.T * STEPS_PER_UNIT).astype("<i4")
        biases = getattr(self.recurrent, f"bias_{name}").tolist()
        return StoredMatrix([row.tobytes() for row in rows], biases)


def _batches(
    rows: list[np.ndarray], chosen: np.ndarray, size: int, rng: np.random.Generator
) -> Iterable[tuple[list[int], torch.Tensor]]:
    """Each of sentences of one length, so that none is padded."""
    by_length = defaultdict(list)
    for index in rng.permutation(chosen):
        by_length[len(rows[index])].append(index)
    batches = [
        alike[start : start + size]
        for alike in by_length.values()
        for start in range(0, len(alike), size)
    ]
    rng.shuffle(batches)
    for batch in batches:
        yield batch, torch.from_numpy(np.stack([rows[index] for index in batch]))


def _encoded(model_name: str, words: list[str]) -> np.ndarray:
    tokenizer = AutoTokenizer.from_pretrained(model_name)
    model = AutoModel.from_pretrained(model_name).eval()
    parts = []
    for start in range(0, len(words), 256):
        batch = tokenizer(words[start : start + 256], padding=True, return_tensors="pt")
        with torch.no_grad():
            states = model(**batch).last_hidden_state
        mask = batch["attention_mask"][..., None]
        parts.append(((states * mask).sum(1) / mask.sum(1)).numpy())
    vectors = np.vstack(parts)
    return _unit_rows(vectors - vectors.mean(0))


def _unit_rows(matrix: np.ndarray) -> np.ndarray:
    return matrix / np.linalg.norm(matrix, axis=1, keepdims=True)
