"""Rendered speech files in a run."""

from __future__ import annotations

import json
import math
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

from pytest_voiceeval.bundled import HARD_SENTENCES
from pytest_voiceeval.display import one_line, shown_path
from pytest_voiceeval.errors import RequestError, UsageError
from pytest_voiceeval.kinds import RENDER
from pytest_voiceeval.language.detection import detect_language
from pytest_voiceeval.render.discovery import RenderSubject, find_renders, read_list
from pytest_voiceeval.render.evidence import RenderEvidence
from pytest_voiceeval.results import Check, Result, Verdict
from pytest_voiceeval.runs.store import AUDIO_FOLDER, RENDER_AGAIN_FILE
from pytest_voiceeval.runs.takes import causes_of, to_render_again
from pytest_voiceeval.runs.tally import Row
from pytest_voiceeval.session.input_files import FoundFile, InputFile, Places
from pytest_voiceeval.session.pipeline import Context, Judgement, Pipeline, Subject, item_name
from pytest_voiceeval.suite.evidence import audio_name

_MOST_VOICE_SAMPLES = 15
_VoiceGroup = tuple[Path, str, Path | None]


class Renders(Pipeline[RenderSubject, Judgement]):
    kind = RENDER

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._renders_by_path: dict[Path, list[RenderSubject]] = {}
        self._input_files: Sequence[InputFile] = ()
        self._note = ""

    def locate(self, places: Places) -> list[Path]:
        return list(map(_located, self.settings.renders))

    def find(self, places: Places, named: Sequence[Path]) -> Iterator[FoundFile]:
        root_by_place = {}
        for place in places.under(RENDER.folder):
            folders = (place, *place.parents)
            root_by_place[place] = next(up for up in folders if up.name.lower() == RENDER.folder)
        for root in named:
            root_by_place |= dict.fromkeys(places.within([root]), root)
        for root in filter(Path.exists, dict.fromkeys(root_by_place.values())):
            is_folder = root.is_dir()
            found = (
                find_renders(root, root, bool(self.settings.tts)) if is_folder else read_list(root)
            )
            if root in named and not found:
                lacking = "audio in that folder" if is_folder else "sentence in that file"
                raise UsageError(f"--renders {shown_path(root)}: there is no {lacking}.")
            renders = [render for render in found if render.path not in self._renders_by_path]
            for render in renders:
                self._renders_by_path.setdefault(render.path, []).append(render)
                yield FoundFile(render.path, root, root.name.lower() == RENDER.folder)
            # A manifest or a sidecar on the command line stands for the renders that it describes.
            for place in filter(Path.is_file, root_by_place):
                if described := [one.path for one in renders if one.described_in == place]:
                    places.replace(place, [os.fspath(path) for path in dict.fromkeys(described)])

    def start(self) -> None:
        renders = [render for found in self._renders_by_path.values() for render in found]
        to_speak = [render for render in renders if render.is_to_be_spoken]
        if to_speak and self.context.services.voices is None and len(to_speak) == len(renders):
            remedy = "Add --tts, such as --tts piper/en_US-ljspeech-medium, to have them spoken."
            raise UsageError(f"{shown_path(to_speak[0].path)} has texts and no audio. {remedy}")

    def subjects(self, file: InputFile) -> Iterator[Subject[RenderSubject]]:
        for render in self._renders_by_path[file.path]:
            name = item_name(render.name)
            yield Subject(
                file,
                name,
                render,
                line_number=render.line if render.described_in == render.path else 1,
                labels=(("language", render.description.language or ""),),
                # If this were the end of the node id, `-v` would print `::` for each of its dots.
                title=f"{one_line(file.path.name)} ({name})",
            )

    def gather(self, subject: Subject[RenderSubject]) -> Judgement:
        """Sentences are spoken one at a time, so that none waits for another."""
        render = subject.content
        voices = self.context.services.voices if render.is_to_be_spoken else None
        if voices is None:
            return Judgement(self._judge(subject, render))
        text = render.description.expected_text or ""
        language = render.description.language or detect_language(text)
        try:
            content, timing = voices.voice(language).render(text, language)
        except RequestError as error:
            check = Check("render.model", Verdict.ERROR, str(error), cause=error.cause)
            return Judgement(self.result_with(subject, check))
        name = audio_name(content)
        with TemporaryDirectory() as folder:
            path = Path(folder, name)
            path.write_bytes(content)
            result = self._judge(subject, replace(render, audio=path))
        evidence = RenderEvidence.of(result)
        evidence.stored_audio, evidence.timing = name, timing
        if evidence.report:
            evidence.report.audio_path = f"{AUDIO_FOLDER}/{name}"
        return Judgement(result, {name: content})

    def score(self, gathered: Judgement) -> Judgement:
        return gathered

    def select(self, files: Sequence[InputFile]) -> None:
        self._input_files = files

    def finish(self, run_folder: Path, rows: Sequence[Row]) -> None:
        path = run_folder / RENDER_AGAIN_FILE
        rows = to_render_again(rows)
        subjects = (one for file in self._input_files for one in self.subjects(file))
        render_by_id = {subject.id: subject.content for subject in subjects} if rows else {}
        lines = [_line_to_render_again(render_by_id[row.id], row) for row in rows]
        # A run that cannot be stored has already said so.
        with suppress(OSError):
            path.unlink(missing_ok=True)
            if lines:
                path.write_text("".join(lines), "utf-8", "backslashreplace")
                self._note = f"To render again: {len(lines):,}, listed in {shown_path(path)}"

    def notes(self) -> list[str]:
        notes = [self._note] if self._note else []
        renders = (one for file in self._input_files for one in self._renders_by_path[file.path])
        if not self.settings.speaker_model and any(one.reference_audio for one in renders):
            notes.append("Each reference_audio went unchecked. Add --speaker-model resemblyzer.")
        return notes

    def _judge(self, subject: Subject[RenderSubject], render: RenderSubject) -> Result:
        from pytest_voiceeval.render.judging import RenderOptions, judge_render

        services = self.context.services
        options = RenderOptions(
            self.settings.loudness,
            services.recogniser,
            services.emotion_classifier,
            services.quality_model,
            services.speaker_model,
        )
        others = self._voice_samples.get(_voice_group(render), []) if options.speaker_model else []
        result = judge_render(
            render, subject.id, options, [one for one in others if one != render.audio]
        )
        evidence = RenderEvidence.of(result)
        evidence.name, evidence.take_of = _name_of(subject), render.description.take_of or ""
        return replace(result, evidence=evidence)

    def available_counts(self, files: Sequence[InputFile]) -> dict[str, int]:
        return {RENDER.folder: sum(map(len, self._renders_by_path.values()))}

    def needed_files(self) -> Iterable[Path]:
        return (one.described_in for found in self._renders_by_path.values() for one in found)

    @cached_property
    def _voice_samples(self) -> dict[_VoiceGroup, list[Path]]:
        """A few files of each group, the same on every worker, that stand for its voice."""
        groups: dict[_VoiceGroup, list[Path]] = {}
        for render, *_ in self._renders_by_path.values():
            if render.audio is not None:
                groups.setdefault(_voice_group(render), []).append(render.audio)
        return {
            key: paths[:: math.ceil(len(paths) / _MOST_VOICE_SAMPLES)]
            for key, paths in groups.items()
        }


def _located(path: Path) -> Path:
    if path.is_dir() or (path.is_file() and path.suffix.lower() == ".txt"):
        return path
    if path.name == HARD_SENTENCES.name:
        return HARD_SENTENCES
    bundled = HARD_SENTENCES / f"sentences.{path.name}.txt"
    if path.parent.name == HARD_SENTENCES.name:
        if not bundled.is_file():
            codes = sorted(file.suffixes[0][1:] for file in HARD_SENTENCES.glob("*.txt"))
            raise UsageError(f"--renders {shown_path(path)}: the languages are {', '.join(codes)}.")
        return bundled
    if path.exists():
        remedy = "Give a folder, or a .txt file of sentences."
        raise UsageError(f"--renders {shown_path(path)}: not a folder. {remedy}")
    raise UsageError(f"--renders {shown_path(path)}: no such folder.")


def _name_of(subject: Subject[RenderSubject]) -> str:
    audio, root = subject.content.audio, subject.file.named_by
    if audio is None:
        return subject.content.name
    within = audio.relative_to(root) if audio.is_relative_to(root) else Path(audio.name)
    return within.as_posix().removesuffix(audio.suffix)


def _line_to_render_again(render: RenderSubject, row: Row) -> str:
    """It is a manifest's row, with why."""
    fields = {
        "audio": render.audio and shown_path(render.audio),
        "expected_text": render.description.expected_text,
        "language": render.description.language,
        "target_label": render.description.target_label,
        "take_of": render.description.take_of,
        "causes": causes_of(row),
    }
    return json.dumps({k: v for k, v in fields.items() if v}, ensure_ascii=False) + "\n"


def _voice_group(render: RenderSubject) -> _VoiceGroup:
    """The takes that should share a voice."""
    return (render.audio or render.path).parent, render.description.speaker, render.reference_audio
