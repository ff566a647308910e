"""Finding scripts and recorded calls in a folder, and what a recording or a stored call holds."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from copy import copy
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from pytest_voiceeval.conversation.evidence import ConversationEvidence, Turn
from pytest_voiceeval.conversation.script import ANY_STEP, Script, read_recorded, read_script
from pytest_voiceeval.conversation.script_format import WrittenLine
from pytest_voiceeval.display import counted
from pytest_voiceeval.errors import AudioError, InputError
from pytest_voiceeval.files.documents import read_document
from pytest_voiceeval.files.fields import Place
from pytest_voiceeval.files.json_values import strings_in
from pytest_voiceeval.files.text import loose_name, read_limited
from pytest_voiceeval.suite.tools import TOOLS_FILE

if TYPE_CHECKING:
    from pytest_voiceeval.audio.reading import Clip

_DOCUMENT_SUFFIXES = (".yaml", ".yml", ".json")
AUDIO_SUFFIXES = (".wav", ".wave", ".flac", ".ogg", ".oga", ".opus", ".mp3", ".aif", ".aiff")
_UNREAD_SUFFIXES = (".m4a", ".aac", ".webm", ".wma")
_MARGIN_S = 0.1
_FURTHEST_LINE_S = 1.5


class ConversationFile(NamedTuple):
    path: Path
    is_recording: bool = False
    sidecar: Path | None = None

    def read(self) -> Script:
        return (
            read_recorded(self.path, self.sidecar) if self.is_recording else read_script(self.path)
        )


class Found(NamedTuple):
    files: list[ConversationFile]
    unused_audio: list[Path]
    """With one channel, and in no script: it may be a call that was recorded mixed."""


def find_conversations(root: Path, deep: bool = True) -> Found:
    paths = list(_files_under(root, deep))
    audio = [path for path in paths if path.suffix.lower() in AUDIO_SUFFIXES]
    # One that we cannot read is an error of its own, unless a converted copy stands beside it.
    stems = {path.with_suffix("") for path in audio}
    unread = (path for path in paths if path.suffix.lower() in _UNREAD_SUFFIXES)
    audio += [path for path in unread if path.with_suffix("") not in stems]
    audio_by_stem = {path.with_suffix(""): path for path in audio} | {path: path for path in audio}
    scripts, sidecar_by_audio, referred_to = [], {}, set()
    for path in (path for path in paths if path.suffix.lower() in _DOCUMENT_SUFFIXES):
        beside, top = audio_by_stem.get(path.with_suffix("")), _top_of(path)
        is_script = top.has("turns") or (
            top.has("caller") and isinstance(top.at("caller").value, dict)
        )
        if beside is not None and not is_script:
            sidecar_by_audio[beside] = path
        elif is_script or path.suffix.lower() != ".json":
            scripts.append(ConversationFile(path))
            referred_to |= _audio_named_in(path, top, audio)
    recordings, unused = [], []
    for path in (path for path in audio if path not in referred_to):
        if path in sidecar_by_audio or not _is_mono(path):
            recordings.append(ConversationFile(path, True, sidecar_by_audio.get(path)))
        else:
            unused.append(path)
    return Found(sorted([*scripts, *recordings], key=lambda file: file.path), unused)


def measure_recording(script: Script, evidence: ConversationEvidence) -> None:
    """Raises `AudioError`."""
    from pytest_voiceeval.audio.reading import open_channels
    from pytest_voiceeval.conversation.sounds import find_speech_on_both
    from pytest_voiceeval.conversation.timeline import recorded_turns
    from pytest_voiceeval.suite.authoring.excerpts import hold_same_speech

    assert script.recording is not None
    with open_channels(script.recording) as channels:
        remedy = "Record the caller and the agent on a channel each."
        if len(channels) != 2:
            raise AudioError(f"it has {counted(len(channels), 'channel')}. {remedy}")
        if hold_same_speech(*channels):
            raise AudioError(f"both of its channels hold the same sound. {remedy}")
        own, other = channels[script.caller_channel], channels[1 - script.caller_channel]
        caller, assistant = find_speech_on_both(own, other)
        evidence.duration_s = round(own.sample_count / own.sample_rate_hz, 3)
    if not caller:
        raise AudioError(
            "the caller's channel holds no speech. Its sidecar's `caller` names the side."
        )
    evidence.turns = recorded_turns(caller, assistant, evidence.duration_s)
    if not assistant:
        evidence.turns[-1].step = ANY_STEP
    evidence.caller_channel = script.caller_channel
    add_sidecar(script, evidence)


def add_sidecar(script: Script, evidence: ConversationEvidence) -> None:
    """Its calls and its words. Raises `InputError`."""
    if script.recorded_calls is not None:
        evidence.calls, evidence.sees_calls = [copy(call) for call in script.recorded_calls], True
    words_by_turn: dict[int, list[str]] = {}
    for line in sorted(script.transcript, key=lambda line: line.at):
        for speaker, words in (("caller", line.user), ("assistant", line.assistant)):
            if words.strip():
                position = _turn_of(line, speaker, evidence.turns)
                words_by_turn.setdefault(position, []).append(words.strip())
    for position, lines in words_by_turn.items():
        evidence.turns[position].words = " ".join(lines)


def _turn_of(line: WrittenLine, speaker: str, turns: Sequence[Turn]) -> int:
    distance_s_by_position = {
        position: max(turn.start_s - line.at, line.at - turn.end_s, 0.0)
        for position, turn in enumerate(turns)
        if turn.speaker == speaker and turn.act != "dial"
    }
    if min(distance_s_by_position.values(), default=math.inf) > _FURTHEST_LINE_S:
        silent = f"is a time at which the {speaker}'s channel is silent"
        raise line.place.at("at").error(f"{silent}. Check it, and the side that `caller` names.")
    return min(distance_s_by_position, key=distance_s_by_position.__getitem__)


def transcribe_turns(
    evidence: ConversationEvidence, tracks: Path | bytes, transcribe: Callable[[Clip], str]
) -> None:
    """Those whose words the agent did not send, or sent beyond what was heard."""
    from pytest_voiceeval.audio.reading import Clip, excerpt, open_channels

    with open_channels(tracks) as channels:
        for turn in filter(_lacks_words, evidence.turns):
            is_caller = turn.speaker == "caller"
            side = channels[evidence.caller_channel if is_caller else 1 - evidence.caller_channel]
            samples = excerpt(side, turn.start_s - _MARGIN_S, turn.end_s + _MARGIN_S)
            # A sound in which a recogniser finds no words is not known to be an empty reply.
            if words := transcribe(Clip(samples, side.sample_rate_hz)):
                turn.words, turn.is_transcribed = words, True


def _lacks_words(turn: Turn) -> bool:
    is_estimated = turn.is_cut and not turn.is_transcribed
    return turn.act in ("speech", "backchannel") and (turn.words is None or is_estimated)


def _files_under(root: Path, deep: bool) -> Iterator[Path]:
    for parent, children, names in os.walk(root):
        children[:] = sorted(child for child in children if deep and child[0] not in "._")
        visible = (
            name for name in names if not name.startswith(".") and name.lower() != TOOLS_FILE
        )
        yield from (Path(parent, name) for name in sorted(visible))


def _top_of(path: Path) -> Place:
    """Empty for a file that cannot be read, whose own item then says why."""
    try:
        return Place(path, 1, read_document(path))
    except InputError:
        return Place(path, 1, None)


def _audio_named_in(script: Path, top: Place, audio: list[Path]) -> set[Path]:
    if top.value is None:
        with suppress(InputError):
            text = loose_name(read_limited(script))
            return {path for path in audio if loose_name(path.name) in text}
    written = (text.strip().replace("\\", "/") for text in strings_in(top.value))
    named = {
        loose_name(os.path.normpath(script.parent / text))
        for text in written
        if text.lower().endswith((*AUDIO_SUFFIXES, *_UNREAD_SUFFIXES))
    }
    return {path for path in audio if loose_name(os.fspath(path)) in named} if named else set()


def _is_mono(path: Path) -> bool:
    """A file that cannot be read is not: its own item says what is wrong."""
    from pytest_voiceeval.audio.reading import open_channels

    try:
        with open_channels(path) as channels:
            return len(channels) == 1
    except AudioError:
        return False
