"""Exporting a scope as a backup or a MEMORY.md, and refusing to overwrite the wrong file."""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import IO

from spindle import arguments
from spindle.atomic_write import atomic_write
from spindle.clock import Clock
from spindle.decoding import decode
from spindle.errors import InvalidInput, NotFound, SpindleError, Unreadable
from spindle.exchange.memory_md_format import PageSignature, fill_page, page_version
from spindle.exchange.memory_md_selection import select_lines, stale_tasks, with_reports
from spindle.ids import random_id
from spindle.index import LiveIndex
from spindle.language.normalise import clean
from spindle.night.settle_doubts import coming_updates
from spindle.results import Report
from spindle.settings import Settings
from spindle.store.backups.file_format import (
    BackupHeader,
    is_backup,
    open_backup,
    verify_backup,
    write_backup,
)
from spindle.store.scope import Scope, scan_scopes, scope_names
from spindle.store.scope_transfer import FlushedView
from spindle.store.source_lookup import is_within, resolve_path

_Objection = Callable[[Path], str | None]  # returns why an existing file must not be replaced


def export(
    scope: Scope,
    index: LiveIndex,
    settings: Settings,
    clock: Clock,
    path: str | Path,
    *,
    budget: int,
    all_scopes: bool,
    overwrite: bool,
) -> Report:
    """Write a MEMORY.md to a path that ends in .md, and a backup to any other."""
    target, budget = _destination(path, scope.store), arguments.budget(budget)
    if Path(path).suffix.lower() != ".md":
        return _export_backup(scope, clock(), target, all_scopes=all_scopes, overwrite=overwrite)
    if all_scopes:
        raise InvalidInput(
            "A MEMORY.md is of one scope.", "Give a .jsonl file to back up them all."
        )
    return _export_memory_md(scope, index, settings, clock(), target, budget, overwrite=overwrite)


def _export_backup(
    scope: Scope, now: datetime, path: Path, *, all_scopes: bool, overwrite: bool
) -> Report:
    names = scope_names(scope.store) if all_scopes else [scope.name]
    scopes = [Scope.at(scope.store, name) for name in names]
    births = {each.name: commit.birth for each in scopes if (commit := each.head())}
    if not births:
        raise _empty_scope_error(scope)
    header = BackupHeader(now.isoformat(), bool(all_scopes), births)
    objection = None if overwrite else partial(_backup_objection, new=header)
    with _replacing(path, objection) as file:
        lines = write_backup(file, header, scopes)
    line_types = {"scopes": "scope", "memories": "nodes", "edges": "edges", "sources": "sources"}
    counts = {name: lines.get(type, 0) for name, type in line_types.items()}
    return Report(random_id(), counts | {"bytes": path.stat().st_size})


def _export_memory_md(
    scope: Scope,
    index: LiveIndex,
    settings: Settings,
    now: datetime,
    path: Path,
    budget: int,
    *,
    overwrite: bool,
) -> Report:
    coming, stale = coming_updates(scope, settings, now), partial(stale_tasks, index, now)
    lines = scope.read(
        lambda snapshot: select_lines(FlushedView(snapshot, scope.inbox), coming, stale)
    )
    if lines is None:
        raise _empty_scope_error(scope)
    page = fill_page(with_reports(lines, index), scope.name, budget, settings.zone)
    objection = None if overwrite else partial(_memory_md_objection, scope=scope)
    with _replacing(path, objection, keep_mode=True) as file:
        file.write(page.text.encode())
    counts = {"memories": page.memories, "left_out": page.left_out, "tokens": page.tokens}
    return Report(random_id(), counts)


def _empty_scope_error(scope: Scope) -> NotFound:
    """Refuse an empty scope: a mistyped name must not give a file that looks like a backup."""
    readable, refused = scan_scopes(scope.store)
    names = sorted([*readable, *refused])
    others = f"It has the scopes: {', '.join(names)}." if names else "Check --store."
    return NotFound(f"The store {scope.store} has nothing in scope {scope.name!r}.", others)


def _destination(path: str | Path, store: Path) -> Path:
    """Validate the path, and resolve a link so that it still leads to the export afterwards."""
    target = resolve_path(path)
    if is_within(target, str(store)):
        raise InvalidInput(
            f"{path} is inside the store, where `forget` promises that no copy is left and a "
            "backup would be lost with it.",
            "Give a path outside it.",
        )
    # Unlike those of `Path`, these do not raise in a folder that cannot be entered.
    is_special = os.path.exists(path) and not os.path.isfile(path)  # noqa: PTH110, PTH113
    if is_special or os.path.isdir(target) or str(path).endswith(("/", os.sep)):  # noqa: PTH112
        raise InvalidInput(f"{path} is not a file.", "Give one, such as backup.jsonl or MEMORY.md.")
    return Path(target)


def _backup_objection(path: Path, new: BackupHeader) -> str | None:
    """Object unless the file is an intact backup of the same scopes.

    A scope of the same name in another store is another scope: a fresh install must not put its
    few notes in the place of the only backup.
    """
    if not is_backup(path):
        return "is not a backup that `spindle export` wrote"
    try:
        with open_backup(path) as file:
            old = verify_backup(file)
    except Unreadable:
        return "is a backup that has been altered, or is from a newer Spindle"
    if old.all_scopes != new.all_scopes:
        return f"is a backup of {'all scopes' if old.all_scopes else 'one scope'}"
    for name, birth in old.scopes.items():
        if name not in new.scopes:
            return f"is a backup of scope {name!r}"
        if new.scopes[name] != birth:
            return f"is a backup of scope {name!r} of another store"
    return None


def _memory_md_objection(path: Path, scope: Scope) -> str | None:
    """Object unless the file is this scope's export, and any edits to it have been imported.

    Other line endings are no edit, since git changes them.
    """
    text = clean(decode(path.read_bytes(), "utf-8").text)
    if (signature := PageSignature.of(text)) is None:
        return "was not written by `spindle export`"
    if signature.matches(text, scope.name):
        return None
    if scope.read(lambda snapshot: len(snapshot.rows("imports", key=[page_version(text)]))):
        return None
    return (
        "has been edited since it was exported (`spindle import` takes the edits in), or is of "
        "another scope"
    )


@contextmanager
def _replacing(
    path: Path, objection: _Objection | None, *, keep_mode: bool = False
) -> Iterator[IO[bytes]]:
    """Yield a private file that atomically replaces `path`, unless there is an objection.

    The objection is checked again at the end if the old file has changed meanwhile.
    """

    def require_no_objection() -> None:
        if objection and (reason := objection(path)):
            raise SpindleError(
                f"{path} {reason}, so it was left as it is.",
                "Give another path, or replace it with --force (overwrite=True).",
            )

    def approve(temporary: Path) -> None:
        if _file_identity(path) not in (before, None):
            require_no_objection()
        if keep_mode and before:
            shutil.copymode(path, temporary)

    try:
        if before := _file_identity(path):
            require_no_objection()
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(path, approve) as file:
            yield file
    except OSError as error:
        raise SpindleError(
            f"Cannot write {path}: {error.strerror}.", "Check the folder's permissions and space."
        ) from error


def _file_identity(path: Path) -> tuple[int, int, int] | None:
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    return status.st_ino, status.st_mtime_ns, status.st_size
