"""What was measured of a render, as `analyze_chatterbox_emotions.voice_eval.v1` lays it out.

The field names are the format's keys. NumPy is not imported, so reports can read them quickly.
"""

from __future__ import annotations

from pathlib import PurePosixPath
from typing import Literal, NamedTuple, TypeAlias

from msgspec import UNSET, Struct, UnsetType, to_builtins

from pytest_voiceeval.audio.defects import Defect
from pytest_voiceeval.providers.conversation import Timing
from pytest_voiceeval.results import Evidence, Result, Verdict

PauseStatus: TypeAlias = Literal["ok", "too_short", "too_long", "missing", "not_judged"]


class TargetAffect(Struct, frozen=True):
    """The delivery that was asked for."""

    label: str
    arousal: float
    """From 0 to 1."""
    valence: float
    """From -1 to 1."""
    profile_source: Literal["explicit", "label_profile"] = "label_profile"


class ClassifierUse(Struct):
    available: bool
    reason: str


class Affect(Struct):
    predicted_label: str
    probabilities: dict[str, float]
    emotion_classifier: ClassifierUse
    target_match_score: float
    estimated_arousal: float
    estimated_valence: float
    warning: str
    cues: dict[str, float]
    arousal_reasons: list[str]
    """The cues that did most to make the arousal high, or low."""


class Prosody(Struct):
    duration_sec: float
    speech_time_sec: float
    speech_rate_wpm: float | None
    rms_db_median: float
    rms_db_std: float
    available: bool
    """Whether a pitch was found."""
    f0_median_hz: float | None
    f0_std_hz: float | None
    f0_range_semitones: float | None
    """From the 5th to the 95th percentile."""
    voiced_frame_count: int


class MeasuredPause(Struct):
    start_sec: float
    end_sec: float
    duration_ms: float


class PlannedPause(Struct):
    after_text: str
    planned_ms: int
    measured_ms: int | None
    error_ms: int | None
    start_sec: float
    """Where it was measured, or else about where the text puts it."""
    status: PauseStatus


class Pauses(Struct):
    threshold_dbfs: float
    min_pause_ms: int
    pause_count: int
    pause_spans: list[MeasuredPause]
    silence_ratio: float
    planned_pause_after_ms: list[int]
    measured_long_pause_ms: list[float]
    planned_pause_count: int
    measured_long_pause_count: int
    lead_silence_sec: float
    tail_silence_sec: float
    planned_pauses: list[PlannedPause]


class WordDifference(Struct):
    expected: str
    heard: str
    near_sec: float


class TimedWord(Struct):
    word: str
    start_sec: float
    end_sec: float


class Intelligibility(Struct):
    expected_text_present: bool
    expected_word_count: int
    transcript: str | None
    text_similarity: float | None
    asr_claim: Literal["not_measured", "caller_supplied_transcript_only", "requested_recogniser"]
    recogniser: str | None
    word_error_rate: float | None
    longest_wrong_run: int | None
    differences: list[WordDifference]
    words: list[TimedWord] | None = None
    """From a recogniser that knows when each was said."""


class Quality(Struct):
    peak_amplitude: float
    clipping_fraction: float
    artifact_flags: list[str]
    quality_score: float
    defects: list[Defect]
    header_note: str | None
    loudness_lufs: float | None = None
    true_peak_dbtp: float | None = None
    predicted_mos: float | None = None
    """From 1 to 5, with `--quality-model`."""


class SpeakerMatch(Struct):
    model: str
    reference_similarity: float | None = None
    folder_similarity: float | None = None
    self_similarity: float | None = None


class VoiceEval(Struct, kw_only=True, omit_defaults=True):
    """The report, less what follows from its checks. Unusable audio has no sections."""

    schema: str
    status: str
    verdict: Verdict
    overall_score: float
    mocked: bool
    live: bool
    audio_path: str
    sample_rate_hz: int | None = None
    language: str | UnsetType | None = UNSET
    section_scores: dict[str, float] | None = None
    target_affect: TargetAffect | None = None
    affect: Affect | None = None
    prosody: Prosody | None = None
    pauses: Pauses | None = None
    intelligibility: Intelligibility | None = None
    quality: Quality | None = None
    speaker: SpeakerMatch | None = None
    failed_gates: list[str]


class Outline(Struct):
    """What a small picture needs, at evenly spaced times."""

    waveform: list[int]
    """From 0 to 20."""
    pitch_hz: list[int]
    """0 where unvoiced."""


class RenderFigures(NamedTuple):
    """What renders are compared and ranked by. What was not measured is `None`."""

    name: str
    take_of: str
    speech_s: float
    word_errors: float | None
    quality: float | None
    similarity: float | None
    defects: int | None
    score: float | None
    text: str = ""
    """What it should say."""


class RenderEvidence(Evidence, kw_only=True, omit_defaults=True):
    report: VoiceEval | None = None
    outline: Outline | None = None
    """Only audio that could be measured has one."""
    audio_hash: str | None = None
    """Lets a person's decision lapse when the file changes."""
    name: str = ""
    """Its path within the folder of renders, without the suffix. Two folders are paired by it."""
    take_of: str = ""
    stored_audio: str = ""
    """Its file among the run's own audio, where `--tts` spoke it."""
    timing: Timing | None = None

    def measures(self, result: Result) -> RenderFigures:
        name = self.name or PurePosixPath(result.id.rpartition("::")[0]).stem
        text = _expected_text(result) or ""
        report = self.report
        if not (report and report.prosody and report.intelligibility and report.quality):
            return RenderFigures(name, self.take_of, 0.0, None, None, None, None, None, text)
        return RenderFigures(
            name,
            self.take_of,
            report.prosody.speech_time_sec,
            word_errors=report.intelligibility.word_error_rate,
            quality=report.quality.predicted_mos,
            similarity=report.speaker.reference_similarity if report.speaker else None,
            defects=len(report.quality.defects),
            score=report.overall_score,
            text=text,
        )

    def judged(self, result: Result) -> list[object]:
        """The same audio can be right for one text or target and wrong for another."""
        if not self.audio_hash:
            return []
        target = self.report and self.report.target_affect
        return [self.audio_hash, _expected_text(result), to_builtins(target)]


def _expected_text(result: Result) -> str | None:
    return dict(result.context).get("text")
