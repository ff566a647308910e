"""Finding personas: the one that a slug or a path names, and all that a folder holds."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from pytest_voiceeval.errors import InputError
from pytest_voiceeval.files.text import read_text
from pytest_voiceeval.persona.formats import NoPersonaError, persona_in
from pytest_voiceeval.persona.names import (
    OFFICE_SUFFIXES,
    PERSONA_FILE,
    WORKSPACE_FILE,
    WORKSPACE_FOLDERS,
)
from pytest_voiceeval.persona.pack import PackFolder, is_document
from pytest_voiceeval.persona.persona_json import value_at

_MISNAMED_PACK = re.compile(r"persona(?: ?\(\d+\)\.json|(?: ?\(\d+\))?\.json\..*)")
"""Such as `persona.json.txt`, which a run refuses. As a prompt, it would pass unscored."""


class Location(NamedTuple):
    path: Path
    """A folder, or a persona's main file."""
    slug: str = ""
    """Of an installed pack."""


def locate_persona(target: str | os.PathLike[str]) -> Location:
    """A bare name is an installed slug first, as in OpenPersona, and a path here second."""
    name = os.fspath(target)
    if not name.strip():
        raise InputError('""', "names no persona. Give a slug, a folder or a file.")
    path = Path(name)
    is_slug = isinstance(target, str) and path.name == name and name != ".."
    try:
        if is_slug:
            for folder in _installed_folders(name):
                if folder.is_dir():
                    return Location(folder.absolute(), name)
        if path.exists():
            return _location_of(path)
    except OSError as error:
        raise InputError(path, f"cannot be read: {error.strerror}") from error
    if not is_slug:
        raise InputError(path, "no such folder or file.")
    places = [f"{_registry_path()} (personas.{name}.path)", *_installed_folders(name)]
    looked_in = "".join(f"\n  {place}" for place in [*places, path.absolute()])
    raise InputError(
        name, f"no such persona. Give its folder, or install it. Looked in:{looked_in}"
    )


def _location_of(path: Path) -> Location:
    # A prompt that is named on its own may well be a link to where the agent keeps it.
    is_own_link = path.is_symlink() and path.is_file() and path.name.lower() != PERSONA_FILE
    return Location(path.resolve() if ".." in path.parts or is_own_link else path.absolute())


def persona_files(place: Path, passed_over: list[InputError]) -> Iterator[Path]:
    """The main file of each persona at or under `place`. What is like one is `passed_over`."""
    if os.path.lexists(place) and not place.is_dir():
        yield from _files_of_their_own(place.parent, [place.name], passed_over)
    visited = set()
    for parent, children, files in os.walk(place, followlinks=True):
        name_by_lowered = {name.lower(): name for name in files}
        # What is inside a pack is no persona of its own, and a link can lead back to its parent.
        if PERSONA_FILE in name_by_lowered:
            yield Path(parent, name_by_lowered[PERSONA_FILE])
            children.clear()
            continue
        if (real_parent := os.path.realpath(parent)) in visited:
            children.clear()
            continue
        visited.add(real_parent)
        children[:] = sorted(c for c in children if not c.startswith(".") and c != "node_modules")
        if soul := name_by_lowered.get(WORKSPACE_FILE.lower()):
            files = [soul, *(name for name in files if not is_document(name))]
            children[:] = [child for child in children if child.lower() not in WORKSPACE_FOLDERS]
        yield from _files_of_their_own(Path(parent), sorted(files), passed_over)


def _files_of_their_own(
    parent: Path, names: list[str], passed_over: list[InputError]
) -> Iterator[Path]:
    folder = PackFolder(parent)
    for name in names:
        lowered = name.lower()
        if name.startswith(".") or _MISNAMED_PACK.fullmatch(lowered):
            continue
        if lowered == PERSONA_FILE or is_document(name):
            yield parent / name
        elif lowered.endswith((".json", ".png", ".charx", ".yaml", ".yml", *OFFICE_SUFFIXES)):
            try:
                persona_in(folder, name)
            except NoPersonaError as error:
                passed_over += [] if lowered.endswith(".png") else [error]
                continue
            except InputError:
                pass  # It may be a broken persona, which its items will report.
            yield parent / name


def _installed_folders(slug: str) -> list[Path]:
    folders = [
        _home("OPENPERSONA_HOME", ".openpersona") / "personas" / f"persona-{slug}",
        _home("OPENCLAW_HOME", ".openclaw") / "skills" / f"persona-{slug}",
    ]
    registered = _registered_folder(slug)
    return folders if registered is None else [registered, *folders]


def _registered_folder(slug: str) -> Path | None:
    try:
        registry = json.loads(read_text(_registry_path()))
    except (InputError, ValueError, RecursionError):
        return None  # As in OpenPersona, a missing or corrupt registry is an empty one.
    folder = value_at(registry, ("personas", slug, "path"))
    return Path(folder) if isinstance(folder, str) and folder else None


def _registry_path() -> Path:
    return _home("OPENPERSONA_HOME", ".openpersona") / "persona-registry.json"


def _home(variable: str, default_name: str) -> Path:
    return Path(os.environ.get(variable) or Path.home() / default_name)
