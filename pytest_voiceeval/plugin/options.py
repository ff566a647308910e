"""Every option, and its four spellings: prefixed, short, ini key and environment variable."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, Literal, NamedTuple

import pytest

from pytest_voiceeval.plugin.worker_input import from_controller, told

SUBJECT_FOLDERS = ("suites", "renders", "personas")


class Option(NamedTuple):
    name: str
    metavar: str
    """Empty for a switch."""
    help: str
    repeats: bool = False
    holds_commas: bool = False
    """In a variable, only line breaks separate its values."""

    @property
    def key(self) -> str:
        return f"voiceeval_{self.name.replace('-', '_')}"


OPTIONS = (
    Option("suite", "NAME|PATH", "a path, suites/NAME, a bundled suite or the hub's", repeats=True),
    Option("renders", "DIR", "a folder of rendered speech, under any name", repeats=True),
    Option("personas", "DIR", "a folder of persona packs, under any name", repeats=True),
    Option("dataset", "REPO[@REV]", "the hub dataset that suites are downloaded from"),
    Option("url", "URL", "a chat server, or ws://... for Realtime (key: VOICEEVAL_API_KEY)"),
    Option("model", "NAME", "the model to ask (default: the first that the server lists)"),
    Option("input", "audio|text|cascade", "how the visitor's last turn is sent (default: audio)"),
    Option(
        "tools-in", "auto|request|prompt", "where tools are sent (default: as the server needs)"
    ),
    Option("header", "'NAME: VALUE'", "a header for each request", repeats=True, holds_commas=True),
    Option("body", "NAME=VALUE", "a field for each request", repeats=True, holds_commas=True),
    Option("ca-file", "FILE", "the certificate of a private authority to trust"),
    Option("concurrency", "N", "requests in flight, in total, with or without xdist (default: 8)"),
    Option("request-timeout", "S", "seconds for one request (default: 120)"),
    Option("retries", "N", "further attempts after a 408, 429, 5xx, drop or timeout (default: 3)"),
    Option("condition", "NAME", "ask each sample again under, say, telephone", repeats=True),
    Option("persona", "PATH", "a pack whose character the model is given, and checked against"),
    Option("persona-affect", "LABEL", "the affect that --persona's replies should sound like"),
    Option("repeat", "N", "ask each sample N times, for pass^k and flaky samples"),
    Option("shard", "I/N", "run only part I of N, for `voiceeval merge`"),
    Option("run-name", "NAME", "the name of the stored run (default: the date and time)"),
    Option("runs-dir", "DIR", "where runs are stored (default: runs)"),
    Option("resume", "", "finish the run that --run-name names"),
    Option("replay", "RUN", "score the responses of a stored run, with no server"),
    Option("min-pass", "RATE", "a gate on the pass rate, as 0.9 or 90%%, which sets the exit code"),
    Option("baseline", "RUN", "a gate that fails on a real regression from a stored run"),
    Option("gate", "RULE", "a gate, as 'language=fr >= 90%%'", repeats=True, holds_commas=True),
    Option("waive", "'ID: REASON'", "a known failure", repeats=True, holds_commas=True),
    Option("decisions", "FILE", "what people decided on reviews, from `voiceeval human`"),
    Option("strict-review", "", "count review as a failure"),
    Option("require-audio", "", "fail a reply that comes without audio"),
    Option("min-score", "N", "the overall score, 0 to 10, that a persona needs (default: 6)"),
    Option("judge", "PROVIDER/MODEL", "a model that reads replies: anthropic/... or openai/..."),
    Option(
        "judge-url",
        "URL",
        "the judge's server, if it is not the provider's (key: VOICEEVAL_JUDGE_API_KEY)",
    ),
    Option("judge-gate", "", "let the judge fail a sample"),
    Option("rubrics", "DIR", "rubric files that replace the judge's own"),
    Option("semantic", "self|peer", "add the judge's review of each persona pack"),
    Option("asr", "SPEC", "a recogniser: whisper/NAME or openai/MODEL"),
    Option("asr-url", "URL", "the server of --asr openai/MODEL (key: VOICEEVAL_ASR_API_KEY)"),
    Option("tts", "[LANG=]SPEC", "piper/VOICE, espeak/VOICE or openai/MODEL", repeats=True),
    Option("tts-url", "URL", "the server of --tts openai/MODEL (key: VOICEEVAL_TTS_API_KEY)"),
    Option("emotion-model", "NAME|FOLDER", "an audio classifier that adds to a render's affect"),
)
OPTION_BY_NAME = {option.name: option for option in OPTIONS}
_NAME_SUBJECTS = ("suite", "renders", "personas", "replay")
_NEED_SUBJECTS = (
    "url",
    "min-pass",
    "min-score",
    "baseline",
    "gate",
    "waive",
    "persona",
    "judge",
    "semantic",
    "resume",
)
_PATH = re.compile("PATH|DIR|FILE|FOLDER|RUN")
_short_names_key = pytest.StashKey[set[str]]()


class Given(NamedTuple):
    """An option's values as text, and where they came from."""

    values: list[str]
    source: Literal["command line", "environment", "ini"]
    spelling: str


def add_prefixed(parser: pytest.Parser) -> None:
    for option in OPTIONS:
        _add_flag(parser, f"--voiceeval-{option.name}", option, option.help)
        _add_ini(parser, option)


def add_short(config: pytest.Config, parser: pytest.Parser, arguments: Sequence[str]) -> None:
    """Only the spellings in use, so that a conftest which loads later can still take the others."""
    typed = {argument.partition("=")[0] for argument in arguments}
    wants_help = not typed.isdisjoint(("-h", "--help"))
    wanted = [option for option in OPTIONS if wants_help or f"--{option.name}" in typed]
    if not wanted:
        return
    taken = _taken_flags(parser)
    free = [option for option in wanted if f"--{option.name}" not in taken]
    for option in free:
        _add_flag(parser, f"--{option.name}", option, f"short for --voiceeval-{option.name}")
    config.stash[_short_names_key] = {option.name for option in free}


class Valued(NamedTuple):
    """An option of ours on the command line."""

    spelling: str
    value: str
    is_apart: bool
    """Written with a space, and not with `=`."""


def path_options(arguments: Sequence[str], parser: pytest.Parser) -> list[Valued]:
    found = []
    for word, following in pairwise([*arguments, ""]):
        spelling, equals, value = word.partition("=")
        if _takes_path(spelling, parser):
            found.append(Valued(spelling, value if equals else following, is_apart=not equals))
    return found


def _takes_path(spelling: str, parser: pytest.Parser) -> bool:
    """Whether this is a flag of ours whose value can be a path."""
    option = OPTION_BY_NAME.get(spelling.removeprefix("--").removeprefix("voiceeval-"))
    if not spelling.startswith("--") or option is None or not _PATH.search(option.metavar):
        return False
    return spelling.startswith("--voiceeval-") or spelling not in _taken_flags(parser)


def given(config: pytest.Config, name: str) -> Given | None:
    """The command line wins over the environment, and that over the configuration file."""
    option = OPTION_BY_NAME[name]
    if (typed := config.getoption(option.key, None)) is not None:
        values = typed if option.repeats else [str(typed)]
        return Given(values, "command line", flag(config, name))
    if (controllers := told(config, "options")) is not None:
        return Given(*controllers[name]) if controllers[name] else None
    if variable := os.environ.get(option.key.upper(), "").strip():
        parts = re.split(r"\n" if option.holds_commas else r"[,\n]", variable)
        values = [part.strip() for part in parts if part.strip()] if option.repeats else [variable]
        return Given(values, "environment", option.key.upper())
    return configured(config, name)


def configured(config: pytest.Config, name: str) -> Given | None:
    """What the configuration file says, whether or not it wins."""
    option = OPTION_BY_NAME[name]
    try:
        written = config.getini(option.key)
    except (TypeError, ValueError) as error:
        raise pytest.UsageError(str(error)) from error
    if written in ("", [], None):
        return None
    values = written if option.repeats else [written]
    return Given([str(value) for value in values], "ini", option.key)


def share(config: pytest.Config) -> None:
    """A worker on another host has neither the controller's variables nor its configuration."""
    from_controller(
        config, "options", lambda: {name: given(config, name) for name in OPTION_BY_NAME}
    )


def flag(config: pytest.Config, name: str) -> str:
    """The spelling that is sure to work: the short one only if this command line used it."""
    is_short = name in config.stash.get(_short_names_key, ())
    return f"--{name}" if is_short else f"--voiceeval-{name}"


def may_name_subjects(config: pytest.Config) -> bool:
    """A quick look that may say yes wrongly, but never no."""
    if told(config, "options") is not None:
        return True
    if any(given(config, name) for name in _NAME_SUBJECTS) or typed_without_subjects(config):
        return True
    places = " ".join([*map(str, config.args), *config.getini("testpaths")])
    places += f" {config.invocation_params.dir}"
    return any(folder in places.lower() for folder in SUBJECT_FOLDERS)


def typed_without_subjects(config: pytest.Config) -> str:
    """An option on the command line that is pointless unless something of ours is run."""
    typed = (name for name in _NEED_SUBJECTS if config.getoption(OPTION_BY_NAME[name].key, None))
    return next((flag(config, name) for name in typed), "")


def _add_flag(parser: pytest.Parser, spelling: str, option: Option, description: str) -> None:
    group = parser.getgroup("voiceeval", "voice assistant evaluation")
    form: dict[str, Any] = {"action": "store_true"}
    if option.metavar:
        form = {"action": "append" if option.repeats else "store", "metavar": option.metavar}
    group.addoption(spelling, dest=option.key, default=None, help=description, **form)


def _add_ini(parser: pytest.Parser, option: Option) -> None:
    description = f"as --voiceeval-{option.name}"
    if option.repeats:
        parser.addini(option.key, description, type="linelist", default=[])
    elif pytest.version_tuple >= (9, 2):
        # A `[tool.pytest]` table keeps TOML's types, and refuses any that is not declared.
        any_scalar: Any = str | int | float | bool
        parser.addini(option.key, description, type=any_scalar, default="")
    else:
        parser.addini(option.key, description, default="")


def _taken_flags(parser: pytest.Parser) -> set[str]:
    """pytest has no public list of its options."""
    groups = [*parser._groups, parser._anonymous]
    return {name for group in groups for option in group.options for name in option.names()}
