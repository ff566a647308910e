"""Every option of a run, with what it affects, for reruns, replay, resume, merge and compare."""

from __future__ import annotations

from enum import Enum, auto
from typing import NamedTuple


class Affects(Enum):
    NOTHING = auto()
    SUBJECTS = auto()
    """It names what is tested."""
    REQUESTS = auto()
    """Where they go and how they are made. Runs that differ in it can still be compared."""
    ANSWERS = auto()
    """A replay takes it from the run that got them."""
    VARIANTS = auto()
    """How often, and under what, each sample is asked. A node id holds it."""
    VERDICTS = auto()
    OUTCOMES = auto()
    """What becomes of a verdict."""
    WHOLE_RUN = auto()
    """A rerun turns it off, or it would fail one passing item, excuse one or leave it out."""


class Option(NamedTuple):
    name: str
    metavar: str
    """Empty for a switch."""
    help: str
    affects: Affects = Affects.NOTHING
    kinds: tuple[str, ...] = ()
    """Those of the subjects that it bears on, one by one."""
    repeats: bool = False
    holds_commas: bool = False
    """In a variable, only line breaks separate its values."""
    needs_subjects: bool = False
    """Typed on a command line that runs nothing of ours, it is a mistake."""
    kept_without: str = ""
    """A replay that is not given this option keeps what the run found, and so this setting."""
    stored_as: str = ""

    @property
    def key(self) -> str:
        """In a configuration file. In capitals, it is the environment variable."""
        return f"voiceeval_{self.name.replace('-', '_')}"

    @property
    def setting(self) -> str:
        """Among the settings of a stored run."""
        return self.stored_as or self.name.replace("-", "_")


_SAMPLES, _RENDERS, _PERSONAS = ("sample",), ("render",), ("persona",)

OPTIONS = (
    Option(
        "suite",
        "NAME|PATH",
        "a path, suites/NAME, a bundled suite or the hub's",
        Affects.SUBJECTS,
        repeats=True,
    ),
    Option(
        "renders",
        "DIR",
        "a folder of rendered speech, under any name",
        Affects.SUBJECTS,
        repeats=True,
    ),
    Option(
        "personas",
        "DIR",
        "a folder of persona packs, under any name",
        Affects.SUBJECTS,
        repeats=True,
    ),
    Option("dataset", "REPO[@REV]", "the hub dataset that suites are downloaded from"),
    Option(
        "url",
        "URL",
        "a chat server, or ws://... for Realtime (key: VOICEEVAL_API_KEY)",
        Affects.REQUESTS,
        _SAMPLES,
        needs_subjects=True,
    ),
    Option(
        "model",
        "NAME",
        "the model to ask (default: the first that the server lists)",
        Affects.REQUESTS,
        _SAMPLES,
    ),
    Option(
        "input",
        "audio|text|cascade",
        "how the visitor's last turn is sent (default: audio)",
        Affects.ANSWERS,
        _SAMPLES,
    ),
    Option(
        "tools-in",
        "auto|request|prompt",
        "where tools are sent (default: as the server needs)",
        Affects.ANSWERS,
        _SAMPLES,
    ),
    Option("header", "'NAME: VALUE'", "a header for each request", repeats=True, holds_commas=True),
    Option(
        "body",
        "NAME=VALUE",
        "a field for each request",
        Affects.ANSWERS,
        _SAMPLES,
        repeats=True,
        holds_commas=True,
    ),
    Option(
        "ca-file",
        "FILE",
        "the certificate of a private authority to trust",
        Affects.REQUESTS,
        _SAMPLES,
    ),
    Option("concurrency", "N", "requests in flight, in total, with or without xdist (default: 8)"),
    Option(
        "request-timeout", "S", "seconds for one request (default: 120)", Affects.REQUESTS, _SAMPLES
    ),
    Option(
        "retries",
        "N",
        "further attempts after a 408, 429, 5xx, drop or timeout (default: 3)",
        Affects.REQUESTS,
        _SAMPLES,
    ),
    Option(
        "condition",
        "NAME",
        "ask each sample again under, say, telephone",
        Affects.VARIANTS,
        _SAMPLES,
        repeats=True,
        stored_as="conditions",
    ),
    Option(
        "persona",
        "PATH",
        "a pack whose character the model is given, and checked against",
        Affects.VERDICTS,
        _SAMPLES,
        needs_subjects=True,
        kept_without="persona",
    ),
    Option(
        "persona-affect",
        "LABEL",
        "the affect that --persona's replies should sound like",
        Affects.VERDICTS,
        _SAMPLES,
        kept_without="persona",
    ),
    Option(
        "repeat",
        "N",
        "ask each sample N times, for pass^k and flaky samples",
        Affects.VARIANTS,
        _SAMPLES,
    ),
    Option("shard", "I/N", "run only part I of N, for `voiceeval merge`", Affects.WHOLE_RUN),
    Option(
        "run-name",
        "NAME",
        "the name of the stored run (default: the date and time)",
        Affects.WHOLE_RUN,
    ),
    Option("runs-dir", "DIR", "where runs are stored (default: runs)"),
    Option(
        "resume", "", "finish the run that --run-name names", Affects.WHOLE_RUN, needs_subjects=True
    ),
    Option(
        "replay", "RUN", "score the responses of a stored run, with no server", Affects.SUBJECTS
    ),
    Option(
        "min-pass",
        "RATE",
        "a gate on the pass rate, as 0.9 or 90%%, which sets the exit code",
        Affects.WHOLE_RUN,
        needs_subjects=True,
    ),
    Option(
        "baseline",
        "RUN",
        "a gate that fails on a real regression from a stored run",
        Affects.WHOLE_RUN,
        needs_subjects=True,
    ),
    Option(
        "gate",
        "RULE",
        "a gate, as 'language=fr >= 90%%'",
        Affects.WHOLE_RUN,
        repeats=True,
        holds_commas=True,
        needs_subjects=True,
    ),
    Option(
        "waive",
        "'ID: REASON'",
        "a known failure",
        Affects.WHOLE_RUN,
        repeats=True,
        holds_commas=True,
        needs_subjects=True,
    ),
    Option(
        "decisions",
        "FILE",
        "what people decided on reviews, from `voiceeval human`",
        Affects.OUTCOMES,
        _SAMPLES + _RENDERS + _PERSONAS,
    ),
    Option(
        "strict-review",
        "",
        "count review as a failure",
        Affects.OUTCOMES,
        _SAMPLES + _RENDERS + _PERSONAS,
    ),
    Option(
        "require-audio", "", "fail a reply that comes without audio", Affects.VERDICTS, _SAMPLES
    ),
    Option(
        "min-score",
        "N",
        "the overall score, 0 to 10, that a persona needs (default: 6)",
        Affects.VERDICTS,
        _PERSONAS,
        needs_subjects=True,
    ),
    Option(
        "judge",
        "PROVIDER/MODEL",
        "a model that reads replies: anthropic/... or openai/...",
        Affects.VERDICTS,
        _SAMPLES + _PERSONAS,
        needs_subjects=True,
        kept_without="judge",
    ),
    Option(
        "judge-url",
        "URL",
        "the judge's server, if it is not the provider's (key: VOICEEVAL_JUDGE_API_KEY)",
        Affects.REQUESTS,
        _SAMPLES + _PERSONAS,
    ),
    Option(
        "judge-gate",
        "",
        "let the judge fail a sample",
        Affects.VERDICTS,
        _SAMPLES + _PERSONAS,
        kept_without="judge",
    ),
    Option(
        "rubrics",
        "DIR",
        "rubric files that replace the judge's own",
        Affects.VERDICTS,
        _SAMPLES + _PERSONAS,
        kept_without="judge",
    ),
    Option(
        "semantic",
        "self|peer",
        "add the judge's review of each persona pack",
        Affects.VERDICTS,
        _PERSONAS,
        needs_subjects=True,
    ),
    Option(
        "asr",
        "SPEC",
        "a recogniser: whisper/NAME or openai/MODEL",
        Affects.VERDICTS,
        _SAMPLES + _RENDERS,
        kept_without="asr",
    ),
    Option(
        "asr-url",
        "URL",
        "the server of --asr openai/MODEL (key: VOICEEVAL_ASR_API_KEY)",
        Affects.REQUESTS,
        _SAMPLES + _RENDERS,
    ),
    Option(
        "tts",
        "[LANG=]SPEC",
        "piper/VOICE, espeak/VOICE or openai/MODEL",
        Affects.ANSWERS,
        _SAMPLES,
        repeats=True,
    ),
    Option(
        "tts-url",
        "URL",
        "the server of --tts openai/MODEL (key: VOICEEVAL_TTS_API_KEY)",
        Affects.REQUESTS,
        _SAMPLES,
    ),
    Option(
        "emotion-model",
        "NAME|FOLDER",
        "an audio classifier that adds to a render's affect",
        Affects.VERDICTS,
        _RENDERS,
    ),
)
OPTION_BY_NAME = {option.name: option for option in OPTIONS}


def affecting(*effects: Affects, kind: str = "") -> list[Option]:
    return [
        option
        for option in OPTIONS
        if option.affects in effects and (not kind or kind in option.kinds)
    ]


def affecting_results(kind: str = "") -> list[Option]:
    """Two results that differ in one of these do not measure the same thing."""
    return affecting(Affects.ANSWERS, Affects.VARIANTS, Affects.VERDICTS, kind=kind)
