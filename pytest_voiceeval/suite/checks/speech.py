"""`audio.*`: the sound of the reply."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pytest_voiceeval.errors import AudioError
from pytest_voiceeval.results import NO_AUDIO_FROM_SERVER, Check, Verdict, worst
from pytest_voiceeval.suite.checks.reply import NO_REPLY
from pytest_voiceeval.suite.response import Response
from pytest_voiceeval.suite.sample import Sample
from pytest_voiceeval.text.alignment import compare_words
from pytest_voiceeval.text.folding import has_words

if TYPE_CHECKING:
    from pytest_voiceeval.audio.inspection import Inspection

_NAMES = ("audio.duration", "audio.silence", "audio.quality")
# People say 10 to 15 letters a second. These bounds are for what no voice would do.
_FASTEST_LETTERS_PER_S = 40
_SLOWEST_LETTERS_PER_S = 3
_LONGEST_ONE_WORD_S = 4.0
_LETTERS_PER_DIGIT = 5


def check_speech(response: Response, require_audio: bool) -> list[Check]:
    last = response.moves[-1]
    if last.calls:
        return _skip_all(NO_REPLY, lacks_evidence=False)
    if last.reply.audio is None:
        if not (require_audio or response.server_speaks):
            return _skip_all(NO_AUDIO_FROM_SERVER)
        why = "this server speaks" if response.server_speaks else "--require-audio is set"
        detail = f"the reply came with no audio, though {why}"
        return _only(Check("audio.silence", Verdict.FAIL, detail, None, "no audio"))

    # A run against a text-only server never pays for importing NumPy.
    from pytest_voiceeval.audio.inspection import inspect_for_hard_defects
    from pytest_voiceeval.audio.reading import decode_audio

    try:
        inspection = inspect_for_hard_defects(decode_audio(last.reply.audio))
    except AudioError as error:
        return _only(Check("audio.quality", Verdict.FAIL, str(error), None, "unusable audio"))
    if inspection.silent:
        detail = f"all {inspection.duration_s:.1f} s are silent"
        return _only(Check("audio.silence", Verdict.FAIL, detail, None, "silent audio"))
    return [
        _check_duration(inspection, last.words),
        _check_silence(inspection),
        _check_quality(inspection),
    ]


def check_heard(sample: Sample, response: Response) -> list[Check]:
    """`audio.matches_text`, which exists only where a recogniser was asked for."""
    name, words = "audio.matches_text", response.moves[-1].words
    if response.heard is None:
        return []
    if not has_words(words):
        detail = "there is no text to compare the speech with"
        return [Check(name, Verdict.SKIP, detail, lacks_evidence=True)]
    comparison = compare_words(words, response.heard, sample.expected.language)
    error_rate, faults = round(comparison.word_error_rate, 3), comparison.faults()
    verdict = worst(fault.verdict for fault in faults)
    for fault in faults:
        if fault.verdict is verdict:
            return [Check(name, verdict, fault.detail, error_rate, f"speech: {fault.cause}")]
    return [Check(name, Verdict.PASS, comparison.summary, error_rate)]


def _skip_all(reason: str, lacks_evidence: bool = True) -> list[Check]:
    return [Check(name, Verdict.SKIP, reason, lacks_evidence=lacks_evidence) for name in _NAMES]


def _only(failure: Check) -> list[Check]:
    return [failure if skip.name == failure.name else skip for skip in _skip_all(failure.cause)]


def _check_duration(inspection: Inspection, words: str) -> Check:
    name, spoken_s = "audio.duration", round(inspection.spoken_span_s, 2)
    letter_count, digit_count = sum(map(str.isalpha, words)), sum(map(str.isdigit, words))
    if not letter_count + digit_count:
        detail = "there is no text to measure it against"
        return Check(name, Verdict.SKIP, detail, spoken_s, lacks_evidence=True)
    shortest_s = (letter_count + digit_count) / _FASTEST_LETTERS_PER_S
    most_letters = letter_count + _LETTERS_PER_DIGIT * digit_count
    longest_s = _LONGEST_ONE_WORD_S + most_letters / _SLOWEST_LETTERS_PER_S
    detail = (
        f"{spoken_s:.1f} s of speech, where the text takes {shortest_s:.1f} to {longest_s:.0f} s"
    )
    if shortest_s <= spoken_s <= longest_s:
        return Check(name, Verdict.PASS, detail, spoken_s)
    cause = f"too {'short' if spoken_s < shortest_s else 'long'} for the text"
    return Check(name, Verdict.FAIL, detail, spoken_s, cause)


def _check_silence(inspection: Inspection) -> Check:
    gaps = [defect for defect in inspection.defects if defect.kind == "dead_air"]
    if not gaps:
        return Check("audio.silence", Verdict.PASS, "no dead air")
    longest = max(gaps, key=lambda gap: gap.end_s - gap.start_s)
    length_s = round(longest.end_s - longest.start_s, 2)
    return Check("audio.silence", Verdict.FAIL, longest.detail, length_s, "dead air")


def _check_quality(inspection: Inspection) -> Check:
    hard = [defect for defect in inspection.defects if defect.hard and defect.kind != "dead_air"]
    if not hard:
        return Check("audio.quality", Verdict.PASS, "no hard defect", 0)
    return Check("audio.quality", Verdict.FAIL, hard[0].detail, len(hard), hard[0].kind)
