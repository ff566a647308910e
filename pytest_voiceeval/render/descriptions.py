"""What is said about a render, in a sidecar or in a row of a manifest.

A broken row does not hide the others. NumPy is not imported.
"""

from __future__ import annotations

import csv
import io
import json
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import msgspec

from pytest_voiceeval.errors import InputError, UsageError
from pytest_voiceeval.files.documents import LinedMapping, parse_yaml
from pytest_voiceeval.files.fields import Field, OtherKeys, Place, plain_key, read_fields
from pytest_voiceeval.files.json_values import parse_json
from pytest_voiceeval.files.text import read_limited
from pytest_voiceeval.render.plans import RenderPlan, WrittenChunk, read_plan
from pytest_voiceeval.render.targets import find_profile, resolve_target
from pytest_voiceeval.results import Json

# As NeMo, Hugging Face and Coqui name the file. Such a row may have any other keys.
_DATASET_AUDIO_KEYS = ("audio_filepath", "file_name", "audio_file")
_AUDIO_KEYS = ("audio", *_DATASET_AUDIO_KEYS)
_MISTAKEN_FOR_AUDIO = ("file", "filename", "path", "audio_path", "wav")
_TEXT_KEYS = ("text", "transcription", "sentence", "normalized_text")
_SPEAKER_KEYS = ("speaker", "speaker_id", "speaker_name", "voice")

_MANIFEST_NAME = re.compile(
    r"(renders|manifest|metadata)(?: ?\(\d+\))?\.(\w+?)(?:\.txt)?", re.IGNORECASE
)
_OFTEN_UNRELATED = ("manifest.json", "manifest.jsonl", "manifest.txt", "renders.txt")
_SPREADSHEETS = ("xlsx", "xls", "ods", "numbers")
_ESCAPE = re.compile(r"(\\ud[89ab]\w\w\\ud[c-f]\w\w)|\\.", re.IGNORECASE)
_SNIFFED_BYTES = 8000
_DELIMITERS = ",;\t|"
_MOST_TITLE_ROWS = 30
_NOT_A_ROW = "a row must have keys, such as audio and expected_text"


def _stripped(text: str) -> str | None:
    return text.strip() or None


def _text(about: str, also: tuple[str, ...] = (), mistaken_for: tuple[str, ...] = ()) -> Field:
    return Field(about, also, watched=True, mistaken_for=mistaken_for, then=_stripped)


class Description(msgspec.Struct, frozen=True, kw_only=True):
    """Its files are relative to the sidecar or manifest."""

    audio: Annotated[
        str | None,
        _text("In a manifest: the file, relative to it.", _DATASET_AUDIO_KEYS, _MISTAKEN_FOR_AUDIO),
    ] = None
    expected_text: Annotated[
        str | None, _text("What the engine was asked to say.", _TEXT_KEYS, ("expected", "prompt"))
    ] = None
    transcript: Annotated[str | None, _text("What was heard.", ("pred_text",))] = None
    language: Annotated[
        str | None, _text("Such as en or fr. By default it is told from the text.", ("lang",))
    ] = None
    target_label: Annotated[
        str | None,
        _text(
            "The delivery that was asked for, such as reassuring. With a target number it may be "
            "any text.",
            ("tone",),
            ("target", "emotion", "target_emotion"),
        ),
    ] = None
    target_arousal: Annotated[
        float | None,
        Field("Replaces the label's.", watched=True, mistaken_for=("arousal",), between=(0, 1)),
    ] = None
    target_valence: Annotated[
        float | None,
        Field("Replaces the label's.", watched=True, mistaken_for=("valence",), between=(-1, 1)),
    ] = None
    render_plan: Annotated[
        str | list[WrittenChunk] | dict[str, Any] | None,
        Field("A JSON or YAML file, or the plan itself.", watched=True, mistaken_for=("plan",)),
    ] = None
    reference_audio: Annotated[
        str | None, _text("A recording of the wanted voice, for --speaker-model.", ("ref_audio",))
    ] = None
    take_of: Annotated[
        str | None, _text("Any name that the takes of one line share, so that they are ranked.")
    ] = None
    other_keys: OtherKeys = msgspec.field(default_factory=lambda: OtherKeys({}))

    @property
    def speaker(self) -> str:
        """Keeps the voices of a folder apart."""
        keys = filter(is_speaker_key, self.other_keys)
        return next((str(self.other_keys[key]) for key in keys), "")

    def plan(self, place: Place) -> Path | RenderPlan | None:
        written = self.render_plan
        if isinstance(written, str) and not written.lstrip().startswith(("[", "{")):
            return beside(Path(place.file), written)
        if written is None:
            return None
        try:
            content = parse_json(written) if isinstance(written, str) else written
        except ValueError as error:
            raise place.fault(f"the render plan is {error}") from error
        return read_plan(
            msgspec.to_builtins(content) if isinstance(written, list) else content, place
        )


_KEYS = frozenset(
    (*Description.__struct_fields__, *_AUDIO_KEYS, *_TEXT_KEYS, "pred_text", "lang", "ref_audio")
) - {"other_keys"}


class WrittenRow:
    """A sidecar or a manifest row, before its values are checked."""

    def __init__(self, values: Mapping[str, Json], path: Path, line: int) -> None:
        self.path = path
        self.line = line
        self._values = values
        self._by_key = {plain_key(key): value for key, value in values.items()}
        self.is_of_dataset = "audio" not in self._by_key and self.file(*_AUDIO_KEYS) is not None

    @property
    def audio(self) -> Path | None:
        return self.file(*_AUDIO_KEYS)

    def file(self, *keys: str) -> Path | None:
        """Even a row with a fault names its files."""
        for value in map(self._by_key.get, keys):
            if isinstance(value, str) and value.strip() and "\0" not in value:
                return beside(self.path, value)
        return None

    def describe(self) -> Description:
        """Raises `InputError` with the line of the first fault."""
        place = Place(self.path, self.line, self._values)
        if self.is_of_dataset:
            described = self._describe_dataset_row(place)
        else:
            described = read_fields(self._values, Description, place)
        try:
            resolve_target(
                described.target_label, described.target_arousal, described.target_valence
            )
        except UsageError as error:
            raise place.at("target_label").fault(str(error)) from error
        # In most manifests a label is something else, such as good or bad.
        label = self._by_key.get("label")
        if not (self.is_of_dataset or described.target_label) and find_profile(str(label)):
            raise place.at("label").error("is not a key here. Did you mean `target_label`?")
        described.plan(place.at("render_plan"))
        return msgspec.structs.replace(described, audio=None)

    def _describe_dataset_row(self, place: Place) -> Description:
        known = {key: value for key, value in self._by_key.items() if key in _KEYS}
        others = {key: value for key, value in self._by_key.items() if key not in _KEYS}
        if others.get("offset") not in (None, "", "0", "0.0", 0):
            raise place.fault("a row with an offset is part of a file. Save each part on its own.")
        if not any(known.get(key) for key in ("expected_text", *_TEXT_KEYS)):
            # A data set's transcript is the text that should be said.
            known["expected_text"] = known.pop("transcript", None)
        described = read_fields(known, Description, place)
        return msgspec.structs.replace(described, other_keys=OtherKeys(others))


def is_speaker_key(key: str) -> bool:
    return plain_key(key) in _SPEAKER_KEYS


def beside(described_in: Path, written: str) -> Path:
    return described_in.parent / written.strip().replace("\\", "/")


def read_sidecar(path: Path) -> WrittenRow | InputError:
    try:
        documents = [found for found in parse_yaml(read_limited(path), path) if found is not None]
    except InputError as error:
        return error
    if not documents:
        return WrittenRow({}, path, 1)
    if len(documents) > 1 or not isinstance(documents[0], LinedMapping):
        cause = "a sidecar is one set of keys, such as expected_text. A list goes in renders.yaml."
        return InputError(path, cause, 1)
    return WrittenRow(documents[0], path, documents[0].line)


def is_manifest(path: Path) -> bool:
    """Also under the names that people and their editors give one. NeMo's may have any name."""
    name, named = path.name.lower(), _MANIFEST_NAME.fullmatch(path.name)
    if name in _OFTEN_UNRELATED:
        return "audio" in _start_of(path)
    if named and named[1].lower() != "metadata":
        return _format_of(path) in (*_reader_by_format(), *_SPREADSHEETS)
    if named and _format_of(path) in ("csv", "tsv", "txt", "jsonl"):
        start = _start_of(path)
        return any(sign in start for sign in ("|", *_AUDIO_KEYS))
    return name.endswith((".json", ".jsonl")) and '"audio_filepath"' in _start_of(path)


def _start_of(path: Path) -> str:
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                # Only ASCII is sought, and without its zeros that is the same in every encoding.
                return file.read(_SNIFFED_BYTES).replace(b"\0", b"").decode("latin-1").lower()
    return ""


def _format_of(path: Path) -> str:
    named = _MANIFEST_NAME.fullmatch(path.name)
    return named[2].lower() if named else path.suffix.lower()[1:]


def _reader_by_format() -> dict[str, Callable[[str, Path], Iterator[WrittenRow | InputError]]]:
    readers = dict.fromkeys(("yaml", "yml"), _yaml_rows) | dict.fromkeys(
        ("csv", "tsv", "txt"), _csv_rows
    )
    return readers | {"jsonl": _json_rows, "json": _json_document_rows}


def read_manifest(path: Path) -> list[WrittenRow | InputError]:
    read = _reader_by_format().get(_format_of(path))
    if read is None:
        return [InputError(path, "is a spreadsheet, which is not read. Save it as renders.csv.", 1)]
    rows: list[WrittenRow | InputError] = []
    try:
        rows.extend(read(read_limited(path), path))
    except InputError as error:
        rows.append(error)
    return rows or [InputError(path, "has no rows", 1)]


def _yaml_rows(text: str, path: Path) -> Iterator[WrittenRow | InputError]:
    line = 1
    for document in parse_yaml(text, path):
        for number, item in enumerate(_listed(document, path), start=1):
            if isinstance(item, LinedMapping):
                line = item.line
                yield WrittenRow(item, path, line)
            elif item is not None:
                yield InputError(path, f"item {number}: {_NOT_A_ROW}", line)


def _listed(document: Json, path: Path) -> list[Json]:
    if isinstance(document, LinedMapping):
        rows = next((value for key, value in document.items() if plain_key(key) == "renders"), None)
        if isinstance(rows, list):
            for key in document:
                if plain_key(key) in _KEYS:
                    cause = f"{key} belongs in each row. To share it, use an anchor and <<."
                    raise InputError(path, cause, document.line_by_key.get(key))
            return rows
    return document if isinstance(document, list) else [document]


def _json_document_rows(text: str, path: Path) -> Iterator[WrittenRow | InputError]:
    """One list of rows, or JSON Lines under the shorter suffix."""
    try:
        parse_json(text)
    except ValueError:
        return _json_rows(text, path)
    # JSON is YAML, whose reader knows each row's line, once it has no tab and no surrogate pair.
    text = _ESCAPE.sub(lambda found: json.loads(f'"{found[1]}"') if found[1] else found[0], text)
    return _yaml_rows(text.replace("\t", " "), path)


def _json_rows(text: str, path: Path) -> Iterator[WrittenRow | InputError]:
    for number, line in enumerate(text.split("\n"), start=1):
        line = line.strip().removeprefix("\ufeff")
        if not line:
            continue
        try:
            value = parse_json(line)
        except ValueError as error:
            yield InputError(path, str(error), number)
            continue
        if isinstance(value, dict):
            fields = LinedMapping(number)
            fields.update(value)
            fields.repeated_keys = _repeated_keys(line)
            yield WrittenRow(fields, path, number)
        else:
            yield InputError(path, _NOT_A_ROW, number)


def _repeated_keys(line: str) -> list[str]:
    keys = [key for key, _ in json.loads(line, object_pairs_hook=list)]
    return [key for key in keys if key in _KEYS and keys.count(key) > 1]


def _csv_rows(text: str, path: Path) -> Iterator[WrittenRow | InputError]:
    lines = io.StringIO(text, newline="").readlines()
    found = _find_header(lines)
    if found is None:
        filled = [line for line in lines if line.strip()]
        if 2 * sum("|" in line for line in filled) <= len(filled):
            raise InputError(path, "has no header row with a column named audio", 1)
        yield from _ljspeech_rows(lines, path)
        return
    title_count, delimiter, header = found
    named = [key for key in header if key]
    if repeated := [key for key in named if key in _KEYS and named.count(key) > 1]:
        raise InputError(path, f"the column {repeated[0]} is given twice", title_count + 1)

    body = lines[title_count + 1 :]
    reader = csv.reader(body, delimiter=delimiter, skipinitialspace=True, strict=True)
    while True:
        line = title_count + 2 + reader.line_num
        try:
            cells = next(reader, None)
        except csv.Error as error:
            yield InputError(path, f"is not valid CSV: {error}. Check its quotes.", line)
            continue
        if cells is None:
            return
        if any(cell.strip() for cell in cells[len(header) :]):
            cause = (
                f"has {len(cells)} cells for {len(header)} columns. "
                f"Put text that holds {delimiter!r} in double quotes."
            )
            yield InputError(path, cause, line)
        elif any(cell.strip() for cell in cells) and list(map(plain_key, cells)) != header:
            values = {key: cell for key, cell in zip(header, cells, strict=False) if key}
            yield WrittenRow(values, path, line)


def _find_header(lines: list[str]) -> tuple[int, str, list[str]] | None:
    """How many lines come before the header, its delimiter, and its keys."""
    candidates = []
    for index, line in enumerate(lines[:_MOST_TITLE_ROWS]):
        for delimiter in _DELIMITERS:
            cells = next(csv.reader([line[:4000]], delimiter=delimiter, skipinitialspace=True), [])
            keys = [plain_key(cell) for cell in cells]
            known_count = sum(key in _KEYS for key in keys)
            has_audio = any(
                key in _AUDIO_KEYS or (known_count and key in _MISTAKEN_FOR_AUDIO) for key in keys
            )
            # Rows with a text and no audio are for `--tts` to speak.
            if has_audio or (index == 0 and not {"expected_text", "text"}.isdisjoint(keys)):
                candidates.append((not has_audio, -known_count, index, delimiter, keys))
    if not candidates:
        return None
    _, _, index, delimiter, keys = min(candidates)
    while not keys[-1]:
        keys.pop()
    return index, delimiter, keys


def _ljspeech_rows(lines: list[str], path: Path) -> Iterator[WrittenRow | InputError]:
    """`name|text`, with no header and no quoting. A third column is a speaker, or more text."""
    rows = {number: line.strip().split("|") for number, line in enumerate(lines, 1) if line.strip()}
    second, third = (
        sum(cells[column].count(" ") for cells in rows.values() if len(cells) > column)
        for column in (1, 2)
    )
    # LJSpeech's last column has the numbers spelled out, and so more words.
    if third > second:
        keys = ("file_name", "written" if second else "speaker", "text")
    else:
        keys = ("file_name", "text", "written" if third else "speaker")
    for number, cells in rows.items():
        if len(cells) < 2:
            yield InputError(path, "a row must be a file's name, a | and its text", number)
            continue
        values = dict(zip(keys, cells, strict=False))
        written = values.pop("written", "")
        yield WrittenRow(values | {"text": values.get("text") or written}, path, number)
