"""A persona of any format, read from its folder once, so that no link leads out of it."""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from pytest_voiceeval.errors import InputError
from pytest_voiceeval.files.text import loose_name, read_limited
from pytest_voiceeval.persona.names import (
    DATA_SUFFIXES,
    KNOWLEDGE_FOLDERS,
    OFFICE_SUFFIXES,
    PROSE_SUFFIXES,
    WORKSPACE_FOLDERS,
)
from pytest_voiceeval.persona.persona_json import (
    JsonPath,
    is_set,
    path_text,
    strings_in,
    value_at,
)
from pytest_voiceeval.results import Json, JsonObject

SOUL_FIELDS_BY_GROUP = {
    "identity": ("personaName", "slug", "bio", "role"),
    "character": ("personality", "speakingStyle", "background", "boundaries"),
    "aesthetic": ("emoji", "creature", "vibe"),
}
_CHARACTER_FILES = ("IDENTITY.md", "STYLE.md", "AGENTS.md")
_STATE_FILE = "state.json"
_READ_SUFFIXES = (*PROSE_SUFFIXES, *DATA_SUFFIXES, *OFFICE_SUFFIXES)
# `README.fr.md` and `LICENSE-MIT.txt`, but not `license-renewal.md` or `requirements.md`.
_FOR_PEOPLE = re.compile(
    r"(?:(?i:readme|licen[cs]e|copying|changelog|contributing)|NOTICE)"
    r"(?i:[._-](?:[a-z]{2}(?:[_-][a-z]{2,4})?|mit|apache|bsd|gpl))?\.\w+"
    r"|requirements(?:[_-](?:dev|test|docs))?\.txt"
)
_INCLUDE = re.compile(r"""\{%[-+]?\s*(?:include|extends|import|from)\s+["']([^"'\n]+)["']""")
_PATH = re.compile(r"(?<![\w./-])(?:\./)?(\.?[\w-]++(?:[./][\w-]++)++/?|[\w-]++/)")
_USUAL_GUIDE = "soul/behavior-guide.md"
_GROUP_BY_SOUL_FIELD = {
    "behaviorGuide": "character",
    **{name: group for group, names in SOUL_FIELDS_BY_GROUP.items() for name in names},
}


class PackFolder:
    """Files are named relative to the pack, with `/`. A name in another case is found too."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.outside_names: list[str] = []
        """The files asked for that lie outside the pack, and so count as absent."""
        self.dangling_names: list[str] = []
        """The files asked for that are links to nothing."""
        self._listings: dict[str, dict[str, os.DirEntry[str]]] = {}

    def has(self, name: str) -> bool:
        return self._find(name) is not None

    def read(self, name: str) -> str | None:
        """The file's text, or None if the pack has no such file."""
        entry = self._find(name)
        return None if entry is None else read_limited(Path(entry.path))

    def has_folder(self, name: str) -> bool:
        entry = self._reach(name)
        return entry is not None and os.path.isdir(entry)  # noqa: PTH112 - Path's version can raise

    def documents(self, only_in: Sequence[str] | None = None, under: str = "") -> Iterator[str]:
        """The agent's files at any depth, or at the top and in those folders. Also links out."""
        pending = [f"{under}/" if under else ""]
        while pending:
            prefix = pending.pop()
            has_data = under or not set(prefix.lower().split("/")).isdisjoint(KNOWLEDGE_FOLDERS)
            for name, entry in sorted(self._listing(os.fspath(self.path / prefix)).items()):
                if name != entry.name or name.startswith(".") or name == "node_modules":
                    continue
                if not os.path.isdir(entry):  # noqa: PTH112 - Path's version can raise
                    if is_document(name, _READ_SUFFIXES if has_data else PROSE_SUFFIXES):
                        yield prefix + name
                elif prefix or only_in is None or name.lower() in only_in:
                    if not entry.is_symlink():
                        pending.append(f"{prefix}{name}/")
                    elif not self._holds(entry):
                        yield prefix + name

    def place_for(self, name: str) -> Path:
        """Where to write the file: past any link, and in the case that the folder has."""
        path = os.fspath(self.path)
        for step in name.split("/"):
            path = os.fspath(self._entry(path, step) or Path(path, step))
        place = Path(os.path.realpath(path))
        if not place.is_relative_to(os.path.realpath(self.path)):
            raise InputError(self.path / name, "leads out of the pack, so it is not written.")
        return place

    def _find(self, name: str) -> os.DirEntry[str] | None:
        entry = self._reach(name)
        try:
            # Regular files only: reading a named pipe would never end.
            return entry if entry is not None and entry.is_file() else None
        except OSError as error:
            raise InputError(self.path / name, f"cannot be read: {error.strerror}") from error

    def _reach(self, name: str) -> os.DirEntry[str] | None:
        steps = name.split("/")
        if ".." in steps or not steps[0]:
            self._refuse(name)
            return None
        entry = None
        for step in steps:
            entry = self._entry(os.fspath(entry or self.path), step)
            if entry is None:
                return None
            if entry.is_symlink() and not Path(entry).exists():
                self.dangling_names.append(name)
                return None
            if entry.is_symlink() and not self._holds(entry):
                self._refuse(name)
                return None
        return entry

    def _entry(self, folder: str, name: str) -> os.DirEntry[str] | None:
        listing = self._listing(folder)
        return listing.get(name) or listing.get(loose_name(name))

    def _listing(self, folder: str) -> dict[str, os.DirEntry[str]]:
        if folder not in self._listings:
            self._listings[folder] = _list_folder(folder)
        return self._listings[folder]

    def _holds(self, link: os.DirEntry[str]) -> bool:
        return Path(os.path.realpath(link)).is_relative_to(os.path.realpath(self.path))

    def _refuse(self, name: str) -> None:
        if name not in self.outside_names:
            self.outside_names.append(name)


def is_document(name: str, suffixes: tuple[str, ...] = PROSE_SUFFIXES) -> bool:
    """A text file that is not there for people, as a README is."""
    return name.lower().endswith(suffixes) and not _FOR_PEOPLE.fullmatch(posixpath.basename(name))


def _list_folder(folder: str) -> dict[str, os.DirEntry[str]]:
    """Entries by their own name, and by their loose name where that is free."""
    try:
        with os.scandir(folder) as entries:
            listing = {entry.name: entry for entry in entries}
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except OSError as error:
        raise InputError(folder, f"cannot be read: {error.strerror}") from error
    return {loose_name(name): listing[name] for name in sorted(listing)} | listing


class Format(NamedTuple):
    name: str
    title: str
    paths: Mapping[str, Sequence[JsonPath]] = {}
    """Where it has each of OpenPersona's Soul fields: the first path that holds anything."""
    is_prose: bool = False
    unread_keys: frozenset[str] = frozenset()
    """Those that the agent is never shown."""

    @property
    def is_openpersona(self) -> bool:
        return not (self.paths or self.is_prose)


class Pack(NamedTuple):
    folder: PackFolder
    file: str
    """The main one, such as `persona.json`."""
    format: Format
    source: str
    """Its text."""
    fields: JsonObject
    notes: tuple[str, ...] = ()
    assumed_files: frozenset[str] = frozenset()
    """Files that count as present, to score a fix before it is made."""

    @property
    def is_folder(self) -> bool:
        return self.format.name in ("openpersona", "workspace")

    @property
    def path(self) -> Path:
        return self.folder.path if self.is_folder else self.folder.path / self.file

    @property
    def slug(self) -> str:
        if self.is_folder:
            return self.folder.path.absolute().name.removeprefix("persona-")
        return Path(self.file).stem.removesuffix(".character")

    def has_file(self, name: str) -> bool:
        return name in self.assumed_files or self.folder.has(name)

    def soul(self, name: str) -> Json:
        """A Soul field, or None if it is not set."""
        values = (value_at(self.fields, path) for path in self._paths(name))
        return next(filter(is_set if self.format.is_openpersona else bool, values), None)

    def soul_text(self, name: str, separator: str = "; ") -> str:
        texts = (text.strip() for _, text in strings_in({name: self.soul(name)}))
        return separator.join(filter(None, texts))

    def soul_path(self, name: str) -> JsonPath:
        """Where a Soul field is written, or where it belongs in this persona's layout."""
        paths = self._paths(name)
        if not self.format.is_openpersona:
            filled = (path for path in paths if value_at(self.fields, path))
            return next(filled, paths[0] if paths else (name,))
        nested, flat = paths
        if is_set(value_at(self.fields, nested)):
            return nested
        return (
            flat if name in self.fields or not isinstance(self.fields.get("soul"), dict) else nested
        )

    def place_of(self, name: str) -> str:
        return path_text(self.soul_path(name))

    def _paths(self, name: str) -> Sequence[JsonPath]:
        if self.format.is_openpersona:
            return ("soul", _GROUP_BY_SOUL_FIELD[name], name), (name,)
        return self.format.paths.get(name, ())

    def entries(self, name: str) -> list[Json]:
        """A top-level list. Anything else in its place has no entries."""
        value = self.fields.get(name)
        return value if isinstance(value, list) else []

    @property
    def role(self) -> str | None:
        role = self.soul("role")
        return role if isinstance(role, str) else None

    @property
    def guide_names(self) -> list[str]:
        """The Markdown files that instruct the persona, whether they exist or not."""
        if not self.format.is_openpersona:
            return [self.file] if self.format.is_prose else []
        names = [_USUAL_GUIDE, "SKILL.md"]
        name = self.guide_file
        if name is not None and name.lower() not in (known.lower() for known in names):
            names.insert(1, name)
        return names

    @property
    def guide_file(self) -> str | None:
        """Where the behaviour guide is or belongs. None if it is a field."""
        if not self.format.is_openpersona:
            return self.file if self.format.is_prose else None
        declared = self.soul("behaviorGuide")
        if not isinstance(declared, str):
            return _USUAL_GUIDE
        if not declared.startswith("file:"):
            return None
        return posixpath.normpath(declared.removeprefix("file:").strip().replace("\\", "/"))

    @property
    def guide_text(self) -> str:
        if self.guide_file is None:
            return self.soul_text("behaviorGuide", "\n")
        return (self.folder.read(self.guide_file) or "").strip()

    @property
    def prose(self) -> str:
        """A prompt, or the files of a workspace that make the agent what it is."""
        others = map(self.folder.read, _CHARACTER_FILES if self.is_folder else ())
        return "\n\n".join(text.strip() for text in (self.source, *others) if text)

    def document_names(self) -> list[str]:
        """Every file that the agent may read, but for a main file that is JSON."""
        is_pack = self.format.is_openpersona
        if not (is_pack or self.format.is_prose):
            return list(dict.fromkeys(self._knowledge_files()))
        found: list[str] = []
        if self.is_folder:
            found += self.folder.documents(None if is_pack else WORKSPACE_FOLDERS)
            found += [_STATE_FILE] if is_pack and self.folder.has(_STATE_FILE) else []
        # A guide goes by its usual name, in whatever case it was saved.
        usual = {loose_name(name) for name in self.guide_names if name not in found}
        others = [name for name in found if loose_name(name) not in usual]
        names = list(dict.fromkeys([*self.guide_names, *others]))
        return names if is_pack else self._with_files_named_in(names)

    def _with_files_named_in(self, names: list[str]) -> list[str]:
        """Prose can send the agent to other files, and those to others."""
        known = set(map(loose_name, names))
        for name in names:
            for named in self._files_named_in(name):
                if loose_name(named) not in known:
                    known.add(loose_name(named))
                    names.append(named)
        return names

    def _files_named_in(self, name: str) -> Iterator[str]:
        try:
            text = self.folder.read(name) if name.lower().endswith(PROSE_SUFFIXES) else None
        except InputError:
            return  # The screen says that it could not read this one.
        for included in _INCLUDE.findall(text or ""):
            near = posixpath.normpath(posixpath.join(posixpath.dirname(name), included))
            yield near if self.folder.has(near) else posixpath.normpath(included)
        for written in dict.fromkeys(_PATH.findall(text or "")):
            if written.endswith("/") and self.is_folder and self.folder.has_folder(written[:-1]):
                yield from filter(is_document, self.folder.documents(under=written[:-1]))
            # Not data: "never reveal credentials.json" must not send that file to a judge.
            elif is_document(written) and self.folder.has(written):
                yield written

    def _knowledge_files(self) -> Iterator[str]:
        """Those that an Eliza character names, beside it or under `knowledge/`."""
        for entry in self.entries("knowledge"):
            written = (
                entry.get("path") or entry.get("directory") if isinstance(entry, dict) else entry
            )
            if not isinstance(written, str):
                continue
            is_named = isinstance(entry, dict)
            if not (is_named or written.lower().endswith(_READ_SUFFIXES)):
                continue
            beside = posixpath.normpath(written.replace("\\", "/"))
            for name in (posixpath.normpath(f"knowledge/{beside}"), beside):
                if self.folder.has_folder(name):
                    yield from self.folder.documents(under=name)
                    break
                if self.folder.has(name):
                    yield name
                    break
            else:
                # With spaces, it may be a fact that ends as a file's name does.
                yield from [beside] if is_named or " " not in written else []
