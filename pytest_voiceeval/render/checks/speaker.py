"""Whether a take keeps the voice of its reference, of its folder, and of its own other parts.

Similarities are cosines between a speaker model's embeddings.
"""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from pytest_voiceeval.errors import AudioError, InputError
from pytest_voiceeval.providers.listening import (
    WINDOWS_PER_OVERLAP,
    SpeakerModel,
    VoicePrint,
    unit_length,
)
from pytest_voiceeval.render.evidence import SpeakerMatch
from pytest_voiceeval.results import Check, Verdict, unverified

_SAME_AS_ONE, _SAME_AS_MANY, _SAME_AS_ITSELF = 0.72, 0.76, 0.62
_SURELY_ANOTHER = 0.55
_FEWEST_OTHERS = 2
_MOST_BOUNDARIES = 60


def judge_speaker(
    model: SpeakerModel,
    own: VoicePrint | None,
    reference_audio: str | os.PathLike[str] | None,
    other_takes: Sequence[Path],
    has_several_voices: bool,
) -> tuple[SpeakerMatch, list[Check]]:
    """Raises `InputError` for a reference that cannot be used."""
    figures = SpeakerMatch(model.name)
    reference = _reference_print(model, Path(reference_audio)) if reference_audio else None
    if own is None:
        detail = "too little speech to tell whose voice it is"
        if reference is not None:
            return figures, [unverified("speaker.reference", detail, "too short for a voice")]
        return figures, [Check("speaker.self", Verdict.SKIP, detail, lacks_evidence=True)]
    if has_several_voices:
        return figures, [Check("speaker.self", Verdict.SKIP, "it is meant to have several voices")]
    checks = [
        _check_reference(own, reference, figures),
        _check_folder(own, list(_prints(model, other_takes)), figures),
        _check_itself(own, figures),
    ]
    return figures, checks


def _reference_print(model: SpeakerModel, path: Path) -> VoicePrint:
    try:
        found = model.print_of_file(path)
    except AudioError as error:
        raise InputError(path, f"the reference audio is unusable: {error}") from error
    if found is None:
        raise InputError(path, "the reference audio has too little speech. Give 3 s or more.")
    return found


def _prints(model: SpeakerModel, paths: Sequence[Path]) -> Iterator[VoicePrint]:
    for path in paths:
        # Such a file fails as a render of its own.
        with suppress(AudioError):
            if found := model.print_of_file(path):
                yield found


def _check_reference(own: VoicePrint, reference: VoicePrint | None, figures: SpeakerMatch) -> Check:
    if reference is None:
        return Check("speaker.reference", Verdict.SKIP, "no reference_audio")
    value = figures.reference_similarity = round(float(own.whole @ reference.whole), 3)
    detail = f"similarity {value:.3f} to the reference voice"
    if value >= _SAME_AS_ONE:
        return Check("speaker.reference", Verdict.PASS, detail, value)
    verdict = Verdict.FAIL if value < _SURELY_ANOTHER else Verdict.REVIEW
    detail += f", under {_SAME_AS_ONE}"
    return Check("speaker.reference", verdict, detail, value, "not the reference voice")


def _check_folder(own: VoicePrint, others: Sequence[VoicePrint], figures: SpeakerMatch) -> Check:
    if len(others) < _FEWEST_OTHERS:
        return Check("speaker.folder", Verdict.SKIP, "the folder has too few other takes")
    voices = np.stack([other.whole for other in others])
    are_alike = voices @ voices.T >= _SAME_AS_ONE
    usual = voices[are_alike[are_alike.sum(axis=1).argmax()]]
    if 2 * len(usual) <= len(voices):
        detail = "the folder has no main voice. Give each take a `speaker` to group them"
        return Check("speaker.folder", Verdict.SKIP, detail, lacks_evidence=True)
    value = figures.folder_similarity = round(float(own.whole @ unit_length(usual.sum(axis=0))), 3)
    detail = f"similarity {value:.3f} to the folder's main voice"
    if value >= _SAME_AS_MANY:
        return Check("speaker.folder", Verdict.PASS, detail, value)
    detail += f", under {_SAME_AS_MANY}"
    return Check("speaker.folder", Verdict.REVIEW, detail, value, "not the folder's voice")


def _check_itself(own: VoicePrint, figures: SpeakerMatch) -> Check:
    """Each stretch against the rest, less the windows that overlap it."""
    count = len(own.embeddings)
    edges = np.unique(np.linspace(0, count, _MOST_BOUNDARIES).round().astype(int))
    starts, stops = (edges[side] for side in np.triu_indices(len(edges), 1))
    befores = np.maximum(starts - WINDOWS_PER_OVERLAP + 1, 0)
    afters = np.minimum(stops + WINDOWS_PER_OVERLAP - 1, count)
    fits = befores + count - afters >= np.maximum(stops - starts, 2)
    if not fits.any():
        return Check("speaker.self", Verdict.SKIP, "too short to compare its parts")
    sums = np.cumsum(np.vstack([np.zeros_like(own.whole), own.embeddings]), axis=0)
    inside = unit_length(sums[stops] - sums[starts])
    outside = unit_length(sums[befores] + sums[count] - sums[afters])
    similarities = np.where(fits, (inside * outside).sum(axis=1), 1)
    least = similarities.argmin()
    value = figures.self_similarity = round(float(similarities[least]), 3)
    if value >= _SAME_AS_ITSELF:
        return Check(
            "speaker.self", Verdict.PASS, f"its parts have a similarity of {value:.2f}", value
        )
    middle_s = (own.times_s[starts[least]] + own.times_s[stops[least] - 1]) / 2
    detail = f"the voice around {middle_s:.1f} s has a similarity of only {value:.2f} to the rest"
    return Check("speaker.self", Verdict.REVIEW, detail, value, "voice changes")
