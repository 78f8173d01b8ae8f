"""What a user means by the name of a source: a path, a folder, a file's name or a record's
`source`."""

import os
from collections.abc import Collection
from pathlib import Path
from unicodedata import normalize

from spindle.errors import InvalidInput, NotFound
from spindle.language.normalise import clean
from spindle.store.changes import Source, read_sources
from spindle.store.snapshot import Snapshot


def resolved(path: str | Path) -> str:
    """Unlike the methods of `Path`, this does not raise on a loop or on `~nobody`."""
    if not isinstance(path, str | os.PathLike) or not clean(str(path)).strip() or "\0" in str(path):
        raise InvalidInput(f"Give each file or folder as a path of its own, not {path!r}.")
    return os.path.realpath(os.path.expanduser(path))  # noqa: PTH111


def is_within(path: str, root: str) -> bool:
    # macOS decomposes what keyboards compose.
    path, root = normalize("NFC", path), normalize("NFC", root)
    return path == root or path.startswith(root.rstrip(os.sep) + os.sep)


def source_within(source: Source, root: str) -> bool:
    """By its path, or by the folder from which a link led to it."""
    return is_within(source.path, root) or bool(source.folder and is_within(source.folder, root))


def sources_named(name: str | Path, sources: Collection[Source], *, is_label: bool) -> list[Source]:
    """The sources at or under a path, or else the one whose path ends so.

    `is_label` says that records have this `source`. It then means those and no file: a
    conversation called "docs" must not take the folder docs/ with it.
    """
    root = resolved(name)
    if is_label:
        return []
    if inside := [source for source in sources if source_within(source, root)]:
        return inside
    found = [source for source in sources if clean(source.path).endswith(clean(f"{os.sep}{name}"))]
    if len(found) > 1:
        raise InvalidInput(
            f"{len(found)} sources are called {name}. Give the whole path, such as "
            f"{found[0].path} or {found[1].path}."
        )
    if not found:
        raise NotFound(f"No source here is called {name}. `spindle list sources` shows them.")
    return found


def named_passages(snapshot: Snapshot, name: str | Path) -> tuple[list[str], list[Source]]:
    """The ids of the passages that a name means, and the sources that it means whole."""
    records = snapshot.rows("nodes", ["id"], source=[clean(str(name))])["id"].to_list()
    sources = sources_named(name, read_sources(snapshot), is_label=bool(records))
    passages = snapshot.rows("nodes", ["id"], source_id=[source.id for source in sources])
    return records + passages["id"].to_list(), sources
