"""The backups that the night keeps of a scope, and erasing from them what the scope forgets.

    <backup.folder>/<scope's name>-<its birth>.spindle-backups/<number>-<date>.jsonl

The birth keeps a new store from rotating away the backups of a lost one, and the number orders the
files whatever the clock said. The scope's `backups.json` lists every such folder that it has used,
so that `forget` reaches them from a process with other settings.

A copy of the store has the same birth and list, but its scope's folder has another inode. So has
the original on a disk that numbers its files anew at each mount, so a scope also knows itself by
its path and the ctime of `backups.mark`, which a copy cannot keep. Only the scope that made a
folder adds backups to it or deletes them. Any other erases from them what it forgets, in case it
has replaced that scope, unless it can see that the scope still exists.

Each file's header names the tombstones that it is clear of. So an erasure that a crash or an
unplugged disk has interrupted is still seen to be due, and the next night finishes it.
"""

import json
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cache
from pathlib import Path

import filelock

from spindle.atomic_write import atomic_write
from spindle.errors import InvalidInput, SpindleError, Unreadable
from spindle.ids import digest, random_id
from spindle.settings import Settings
from spindle.skipped_files import BACKUPS_SUFFIX
from spindle.store.backups.file_format import (
    BackupHeader,
    TooNew,
    open_backup,
    read_header,
    verify_backup,
    write_backup,
)
from spindle.store.backups.forgotten import Erasures, after_erasures
from spindle.store.backups.saved_scope import read_scopes, write_saved_scope
from spindle.store.commit_record import read_commit
from spindle.store.scope import Scope
from spindle.store.snapshot import Snapshot
from spindle.store.source_lookup import is_within, resolve_path

_RECORD_COPIES, _LOCK = ("backups.json", "backups.spare.json"), "backups.lock"
_MARK = "backups.mark"  # an empty file that is never changed
_LOCK_TIMEOUT = 3600  # seconds; a large scope takes minutes to write
_FILE_NAME = re.compile(r"\d{4,}-\d{4}-\d\d-\d\d\.jsonl")
_PARTIAL_NAME = re.compile(r"\.spindle-\w+\.tmp")  # what a killed `atomic_write` leaves
_NAME_LENGTH = 40  # characters of a scope's name in that of its folder
_LEFT_WARNING = (
    "The backups in {} are not erased, since this scope is a copy and its original may still need "
    "them. If the original is gone, delete that folder."
)


@dataclass(frozen=True)
class BackupStatus:
    """What `doctor` says of a scope's backups."""

    last: datetime | None  # when the latest was made
    kept: list[Path]  # those that can be reached, the oldest first in each folder
    faults: list[SpindleError]


@dataclass
class _Record:
    """The content of `backups.json`."""

    folders: list[str] = field(default_factory=list)
    made_by: dict[str, int] = field(default_factory=dict)  # the inode of each one's scope folder
    marks: dict[str, str] = field(default_factory=dict)  # and that scope's `_mark`
    to_empty: list[str] = field(default_factory=list)  # those from before the scope was forgotten
    last: str | None = None
    spared: list[str] = field(default_factory=list)  # files that have what a repair lost


class RotatingBackups:
    """The night's backups of one scope."""

    def __init__(self, scope: Scope, settings: Settings) -> None:
        self._scope, self._keep, self._zone = scope, settings.backup.keep, settings.zone
        folder = settings.backup.folder
        self._root = Path(resolve_path(folder)) if folder else None

    @property
    def are_in_use(self) -> bool:
        """Whether a folder is set for them, or the scope has some from when one was."""
        return bool(self._root or self._read_record().folders)

    def make(self, now: datetime) -> tuple[Path | None, list[str]]:
        """Write a backup if a folder is set, and only then delete the oldest.

        Return its path, and warnings about what is due in the scope's other folders.
        """
        with self._locked() as record:
            own = self._own_folder(record) if self._root else None
            warnings = []
            for folder in [Path(each) for each in record.folders]:
                try:
                    warnings += self._erase_in(folder, record, is_own=folder == own)
                except SpindleError as error:
                    if folder == own:
                        raise
                    warnings.append(f"`forget` cannot reach earlier backups. {error}")
            if own is None:
                return None, warnings
            path = self._write(own, now, record.spared)
            record.last = now.isoformat()
            self._save(record)
        return path, warnings

    def erase_forgotten(self) -> list[str]:
        """Take what the scope has forgotten out of all its backups, and return any warnings.

        Raise if a folder cannot be reached, once the others are done.
        """
        if not self.are_in_use:
            return []
        warnings, errors = [], []
        with self._locked() as record:
            for folder in list(record.folders):
                try:
                    warnings += self._erase_in(Path(folder), record)
                except SpindleError as error:
                    errors.append(error)
        if errors:
            causes = " ".join(error.cause for error in errors)
            raise SpindleError(
                f"It is erased from the store, but not yet from the backups. {causes}",
                f"{errors[0].remedy} Then `spindle sleep --only backup` finishes the erasure.",
            )
        return warnings

    def have_memory(self, id: str) -> bool:
        """Tell whether a backup that can be read has a memory, which the scope may have lost."""
        for folder in map(Path, self._read_record().folders):
            with suppress(OSError):
                if any(_has_memory(path, id) for path in self._own_backups(folder)):
                    return True
        return False

    def spare_latest(self) -> None:
        """Exempt the latest backups from rotation until they are restored, after a repair."""
        if self.are_in_use:
            with self._locked() as record:
                for folder in map(Path, record.folders):
                    with suppress(OSError):
                        record.spared += map(str, self._own_backups(folder)[-1:])
                self._save(record)

    def condemn_all(self) -> None:
        """Have the next erasure delete every backup, for a scope that is about to be forgotten."""
        if self.are_in_use:
            with self._locked() as record:
                record.to_empty = list(record.folders)
                self._save(record)

    def adopt(self, restored: Path) -> None:
        """Have `forget` reach the folder of a restored night's backup, if its scope seems lost.

        A backup that was spared after a repair rotates again from now on.
        """
        folder = Path(resolve_path(restored)).parent
        if (path := str(folder / restored.name)) in self._read_record().spared:
            with self._locked() as record:
                record.spared = [each for each in record.spared if each != path]
                self._save(record)
        is_nights = _FILE_NAME.fullmatch(restored.name) and folder.name.endswith(BACKUPS_SUFFIX)
        if is_nights and not any(map(_living_origin, _backups_in(folder))):
            with self._locked() as record:
                record.folders = list(dict.fromkeys([*record.folders, str(folder)]))
                self._save(record)

    def status(self) -> BackupStatus:
        """Look at the folders, and change nothing."""
        record, kept, faults = self._read_record(), list[Path](), list[SpindleError]()
        tombstones = None
        with suppress(SpindleError):  # a damaged scope is when its backups matter most
            tombstones = self._tombstones_digest()
        for folder in map(Path, record.folders):
            try:
                with _reaching(folder):
                    kept += (paths := self._own_backups(folder))
                    is_due = tombstones and not all(_is_clear_of(tombstones, p) for p in paths)
            except SpindleError as error:
                faults.append(error)
                continue
            if is_due:
                cause = f"The backups in {folder} may still hold what was forgotten or unlinked."
                faults.append(SpindleError(cause, "`spindle sleep --only backup` takes it out."))
        last = datetime.fromisoformat(record.last) if record.last else None
        return BackupStatus(last, kept, faults)

    def _own_folder(self, record: _Record) -> Path:
        """Return the folder for tonight's backup. It is made only once, so that a disk which is
        not mounted is an error, and not a new folder under its mount point."""
        known = [each for each in map(Path, record.folders) if each.parent == self._root]
        if made := [each for each in known if self._has_made(each, record)]:
            return self._claim(made[-1], record)
        if (folder := self._first_folder()) is None:
            raise SpindleError(f"Scope {self._scope.name!r} is gone from {self._scope.store}.")
        if known or os.path.exists(folder):  # noqa: PTH110
            folder = folder.with_name(self._folder_name(random_id()))
        if is_within(str(folder), str(self._scope.store)):
            raise InvalidInput(
                f"backup.folder, {self._root}, is inside the store, and would be lost with it.",
                "Set it to a folder outside the store.",
            )
        with _reaching(folder.parent, may_be_gone=False):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        record.folders.append(str(folder))
        return self._claim(folder, record)

    def _claim(self, folder: Path, record: _Record) -> Path:
        """Record that a folder is this scope's, by the inode and the mark as they are now."""
        with suppress(FileExistsError):
            (self._scope.folder / _MARK).touch(exist_ok=False)
        record.made_by[str(folder)] = self._scope.folder.stat().st_ino
        if mark := self._mark():
            record.marks[str(folder)] = mark
        self._save(record)
        return folder

    def _has_made(self, folder: Path, record: _Record) -> bool:
        """Either sign will do: a mount can change the inode, and a rename or `chmod` the mark."""
        is_same_inode = record.made_by.get(str(folder)) == self._scope.folder.stat().st_ino
        is_same_mark = (str(folder), self._mark()) in record.marks.items()
        return (is_same_inode or is_same_mark) and not self._is_shared(folder)  # a clone has both

    def _mark(self) -> str | None:
        """Return a digest of the scope's path and its mark's ctime, or None if it has no mark."""
        if sys.platform != "win32":  # where ctime is the time of creation, which a copy can keep
            with suppress(FileNotFoundError):
                ctime = (self._scope.folder / _MARK).stat().st_ctime_ns
                return digest(str(self._scope.folder), str(ctime))
        return None

    def _first_folder(self) -> Path | None:
        if not (self._root and (commit := self._scope.head())):
            return None
        return self._root / self._folder_name(commit.birth)

    def _folder_name(self, id: str) -> str:
        name = re.sub(r"\W+", "_", self._scope.name)[:_NAME_LENGTH]
        return f"{name}-{id}{BACKUPS_SUFFIX}"

    def _own_backups(self, folder: Path) -> list[Path]:
        """Return a folder's backups, less those of another scope that still exists."""
        return [path for path in _backups_in(folder) if not self._is_anothers(path)]

    def _is_shared(self, folder: Path) -> bool:
        with suppress(OSError):  # whoever goes on to use the folder reports that
            return any(map(self._is_anothers, _backups_in(folder)))
        return False

    def _is_anothers(self, path: Path) -> bool:
        origin = _living_origin(path)
        return origin is not None and not origin.samefile(self._scope.folder)

    def _write(self, folder: Path, now: datetime, spared: list[str]) -> Path:
        """Add a backup, in the place of any from the same day, and keep only the latest few."""
        scope, today = self._scope, now.astimezone(self._zone).date().isoformat()
        # The digest is read before the rows, so that it is never newer than they are.
        header = self._header(now.isoformat(), self._tombstones_digest())
        with _reaching(folder):
            earlier = _backups_in(folder)
            number = _number(earlier[-1]) + 1 if earlier else 1
            path = folder / f"{number:04}-{today}.jsonl"
            with atomic_write(path, _verify) as file:
                write_backup(file, header, [scope])
            earlier = [each for each in earlier if str(each) not in spared]
            kept = [*(each for each in earlier if not each.stem.endswith(today)), path]
            for old in set(earlier).difference(kept[-self._keep :]):
                old.unlink()
        return path

    def _erase_in(self, folder: Path, record: _Record, *, is_own: bool = False) -> list[str]:
        """Do the erasures that are due in a folder, and return any warnings."""
        warnings, tombstones = [], self._tombstones_digest()
        erasures = cache(lambda: self._scope.read(Erasures.read))
        with _reaching(folder):
            has_made = self._has_made(folder, record)
            for path in folder.iterdir():
                if _PARTIAL_NAME.fullmatch(path.name) and not self._is_shared(folder):
                    path.unlink()
            for path in self._own_backups(folder):
                if str(folder) not in record.to_empty:
                    if not _is_clear_of(tombstones, path) and (due := erasures()):
                        warnings += self._rewrite(path, due, tombstones, has_made=has_made)
                elif has_made:
                    path.unlink()
                else:
                    warnings = [_LEFT_WARNING.format(folder)]
            is_spent = not is_own and not _backups_in(folder)
        if is_spent:
            with suppress(OSError):  # it holds somebody's other files
                folder.rmdir()
            record.folders.remove(str(folder))
            record.made_by.pop(str(folder), None)
            record.marks.pop(str(folder), None)
        if is_spent or str(folder) in record.to_empty:
            record.to_empty = [each for each in record.to_empty if each != str(folder)]
            record.last = record.last if record.folders else None
            self._save(record)
        return warnings

    def _rewrite(
        self, path: Path, erasures: Erasures, tombstones: str, *, has_made: bool
    ) -> list[str]:
        try:
            with open_backup(path) as old:
                header = verify_backup(old)
                [saved] = read_scopes(old, self._scope.store)
        except TooNew:
            raise SpindleError(f"A newer Spindle wrote {path}.", "Upgrade Spindle.") from None
        except Unreadable:
            path.unlink()
            return [f"The backup {path} was damaged, so it was deleted and not rewritten."]
        origin = str(self._scope.folder) if has_made else header.origin  # its maker may live on
        header = replace(header, origin=origin, tombstones=tombstones)
        with atomic_write(path, _verify) as file:
            write_saved_scope(file, header, after_erasures(saved, erasures))
        return []

    def _header(self, at: str, tombstones: str) -> BackupHeader:
        births = {self._scope.name: commit.birth} if (commit := self._scope.head()) else {}
        return BackupHeader(at, False, births, str(self._scope.folder), tombstones)

    def _tombstones_digest(self) -> str:
        def keys(snapshot: Snapshot) -> list[str]:
            return snapshot.rows("tombstones", ["key"])["key"].sort().to_list()

        return digest(*self._scope.read(keys) or ())

    @contextmanager
    def _locked(self) -> Iterator[_Record]:
        """Keep out other nights and erasures, so that no backup from before one lands after it."""
        lock = filelock.FileLock(self._scope.folder / _LOCK, timeout=_LOCK_TIMEOUT)
        try:
            with lock:
                yield self._read_record()
        except filelock.Timeout as error:
            raise SpindleError(
                "Another process has been writing this scope's backups for an hour.",
                "Let it finish or stop it, then run `spindle sleep --only backup`.",
            ) from error
        except OSError as error:
            raise SpindleError(
                f"Cannot write to the store {self._scope.store}: {error.strerror}.",
                "Check the disk's space and permissions.",
            ) from error

    def _read_record(self) -> _Record:
        """Read `backups.json`. If both copies are lost, the settings lead to the latest folder."""
        for name in _RECORD_COPIES:
            with suppress(FileNotFoundError, ValueError, TypeError):
                return _Record(**json.loads((self._scope.folder / name).read_bytes()))
        folder = self._first_folder()
        return _Record([str(folder)] if folder and os.path.isdir(folder) else [])  # noqa: PTH112

    def _save(self, record: _Record) -> None:
        for name in _RECORD_COPIES:
            with atomic_write(self._scope.folder / name, mode=0o666) as file:
                file.write(json.dumps(vars(record), indent=1).encode())


@contextmanager
def _reaching(folder: Path, *, may_be_gone: bool = True) -> Iterator[None]:
    """Explain a failure to read or write a folder of backups."""
    try:
        yield
    except OSError as error:
        remedy = "Check that its disk is connected, and its space and permissions."
        if may_be_gone and isinstance(error, FileNotFoundError):
            remedy = "Connect its disk or, if it is gone for good, create it as an empty folder."
        raise SpindleError(f"Cannot reach {folder}: {error.strerror}.", remedy) from error


def _backups_in(folder: Path) -> list[Path]:
    """Return a folder's backups, the oldest first. Other files are never touched."""
    return sorted((p for p in folder.iterdir() if _FILE_NAME.fullmatch(p.name)), key=_number)


def _number(path: Path) -> int:
    return int(path.name.partition("-")[0])


def _verify(path: Path) -> None:
    with open_backup(path) as file:
        verify_backup(file)


def _has_memory(path: Path, id: str) -> bool:
    quoted = json.dumps(id).encode()
    with suppress(ValueError), path.open("rb") as file:
        rows = (json.loads(line) for line in file if quoted in line)
        return any(row.get("type") == "nodes" and row.get("id") == id for row in rows)
    return False


def _is_clear_of(tombstones: str, path: Path) -> bool:
    with suppress(Unreadable):
        return read_header(path).tombstones == tombstones
    return False


def _living_origin(path: Path) -> Path | None:
    """Return the folder of the scope that wrote a backup, if that scope is still there."""
    with suppress(SpindleError):  # the backup or the scope is damaged
        header = read_header(path)
        commit = read_commit(Path(header.origin)) if header.origin else None
        if header.origin and commit and commit.birth in header.scopes.values():
            return Path(header.origin)
    return None
