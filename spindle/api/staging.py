"""Where uploaded files lie while they are read.

A source is known by its path. An upload therefore always has the same path, so that a second one
of that name updates the first. It is deleted once read, so that `forget` leaves no copy.
"""

import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO
from unicodedata import normalize

import filelock

from spindle.api.announcement import private_folder
from spindle.errors import InvalidInput, quoted
from spindle.ids import make_id
from spindle.skipped_files import API_FOLDER, UPLOADS

_SHOWN_AS = "uploads"  # the folder that a client sees its files in
_BAD_PART = re.compile(r"\.{0,2}|.*[\x00-\x1f\\:\ud800-\udfff].*", re.DOTALL)
_MAX_NAME_BYTES = 250


@contextmanager
def staged(store: Path, scope: str, files: Sequence[tuple[str, IO[bytes]]]) -> Iterator[list[Path]]:
    """Write named files to a scope's staging folder, and delete them after the block."""
    names = _checked([name for name, _ in files])
    folder = _folder(store, scope)
    with _lock(private_folder(store), folder):
        try:
            paths = [folder / _SHOWN_AS / name for name in names]
            shutil.rmtree(folder, ignore_errors=True)
            for path, (_, content) in zip(paths, files, strict=True):
                path.parent.mkdir(parents=True, exist_ok=True)
                with path.open("wb") as file:
                    shutil.copyfileobj(content, file)
            yield paths
        finally:
            shutil.rmtree(folder, ignore_errors=True)


def remove_leftovers(store: Path) -> None:
    """Delete the uploads that a killed server was reading."""
    for folder in (store / API_FOLDER / UPLOADS).glob("*/"):
        with suppress(filelock.Timeout), _lock(store / API_FOLDER, folder).acquire(timeout=0):
            shutil.rmtree(folder, ignore_errors=True)


def staging_pattern(store: Path) -> re.Pattern[str]:
    """Match what precedes `uploads/NAME` in an upload's path. `source` finds it without that."""
    # The store may have been elsewhere then: take a path that opens a JSON string, or is one word.
    place = rf'{re.escape(str(store))}|(?<=")/[^"]*?|(?<!\S)/[^\s"]*?'
    return re.compile(rf"(?:{place})/{re.escape(API_FOLDER)}/{UPLOADS}/[a-z2-7]{{13}}/")


def _folder(store: Path, scope: str) -> Path:
    return store / API_FOLDER / UPLOADS / make_id("scope", normalize("NFC", scope))


def _lock(private: Path, folder: Path) -> filelock.BaseFileLock:
    """Scopes share 32 locks, so that no file is left for a scope that was forgotten."""
    return filelock.FileLock(private / f"upload-{folder.name[0]}.lock")


def _checked(given: Sequence[str]) -> list[str]:
    names = [normalize("NFC", name) for name in given]
    for name in names:
        is_long = len(name.encode(errors="replace")) > _MAX_NAME_BYTES
        if is_long or any(_BAD_PART.fullmatch(part) for part in name.split("/")):
            raise InvalidInput(
                f"An upload cannot be called {quoted(name)}.",
                f"Give a name such as policies/leave.pdf, of up to {_MAX_NAME_BYTES} bytes.",
            )
    folders = {parent.as_posix() for name in names for parent in Path(name).parents}
    if len(set(names)) < len(names) or not folders.isdisjoint(names):
        raise InvalidInput("Two of the uploads have the same name.", "Rename one.")
    return names
