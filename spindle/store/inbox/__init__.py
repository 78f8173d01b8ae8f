"""The inbox: a table where a note is durable, and visible to every reader, after one small append.

It is outside the commit record and has a lock of its own, so no compaction holds up a note. The
record's `filed` is the number of the last entry that has been flushed to the other tables.
"""

import os
import threading
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import filelock

from spindle.atomic_write import sync
from spindle.store.commit_record import COMMIT_FILE, Commit, read_commit
from spindle.store.crash_recovery import remove_partial_files, uninterrupted
from spindle.store.failures import describe
from spindle.store.fork_guard import refuse_after_fork
from spindle.store.inbox.entry import InboxEntry, decode_entry, encode_entry
from spindle.store.inbox.table import INBOX, InboxTable
from spindle.store.integrity import table_files
from spindle.store.integrity.table_files import DATA, MANIFESTS, list_names
from spindle.store.snapshot import LANCE_ERRORS, Inconsistent
from spindle.store.upkeep_and_purge import optimize

__all__ = ["Inbox", "InboxEntry", "InboxStamp"]

_LOCK_TIMEOUT = 60  # seconds; a holder needs milliseconds
_LOCK_POLL = 0.002


class InboxStamp(NamedTuple):
    """Identifies the state of an inbox, even among copies of it that have grown apart."""

    birth: str
    version: int
    checksum: int  # of that version's manifest


class Inbox:
    """A scope's inbox. It caches the entries that it last saw, so it never reads back its own."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._path = table_files.table_folder(folder, INBOX)
        self._locks: dict[int, filelock.BaseFileLock] = {}  # by process: a fork needs its own
        self._thread_lock = threading.Lock()
        self._handle: tuple[InboxStamp, InboxTable] | None = None
        # As of that stamp, the entries after that number.
        self._cached: tuple[InboxStamp, int, list[InboxEntry]] | None = None
        self._data_files: dict[str, tuple[int, int]] = {}  # sizes and times, as last seen

    def stamp(self, commit: Commit) -> InboxStamp:
        """Return a value that changes whenever the inbox does, without opening the table."""
        while True:
            if not (versions := table_files.versions_in(self._path / MANIFESTS)):
                raise Inconsistent("the inbox has no manifest")
            if (checksum := self._manifest_checksum(versions[-1])) is not None:
                return InboxStamp(commit.birth, versions[-1], checksum)
            if table_files.versions_in(self._path / MANIFESTS) == versions:  # not just trimmed
                raise Inconsistent("the inbox's manifest is missing")

    def extends(self, earlier: InboxStamp | None) -> bool:
        """Tell whether the inbox has only been added to since a stamp: not trimmed or restored."""
        return earlier is not None and self._manifest_checksum(earlier.version) == earlier.checksum

    def pending(self, commit: Commit) -> list[InboxEntry]:
        """Return the entries that this commit has not flushed.

        Raise RuntimeError, on which `Scope.read` starts again, if a later commit has flushed some
        or the inbox is damaged.
        """
        refuse_after_fork()
        with self._thread_lock:
            entries = self._unflushed(commit)
        latest = read_commit(self._folder)
        # A later flush may have trimmed some, and a re-embedding changes what their vectors mean.
        if latest is None or (latest.filed, latest.embedder) != (commit.filed, commit.embedder):
            raise RuntimeError("the inbox was flushed meanwhile")
        return entries

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other entries out, for a note that depends on earlier ones. It is reentrant."""
        refuse_after_fork()
        if (process := os.getpid()) not in self._locks:
            lock = filelock.FileLock(self._folder / "inbox.lock", timeout=_LOCK_TIMEOUT)
            self._locks.setdefault(process, lock)
        with self._locks[process].acquire(poll_interval=_LOCK_POLL):
            yield

    def append(self, commit: Commit, entry: InboxEntry) -> InboxEntry:
        """Add an entry and sync it. Return it with its number.

        Raise instead if the inbox is damaged, since nobody could read the entry back.
        """
        with self.locked(), self._thread_lock:
            files = self._look_at_data_files()
            entries = self._unflushed(commit)
            before = self.stamp(commit)
            table = self._table(before)
            number = table.number_at(before.version + 1)
            nodes = [node | {"sequence": number} for node in entry.nodes]
            entry = replace(entry, number=number, nodes=nodes)
            (self._path / DATA).mkdir(exist_ok=True)  # a clean-up or a copy drops it if empty
            uninterrupted(table.lance.add)(encode_entry(entry))
            after = self.stamp(commit)
            for name in set(list_names(self._path / DATA)) - files:
                sync(self._path / DATA / name)
                self._data_files[name] = _size_and_time(self._path / DATA / name)
            sync(self._path / DATA)
            sync(self._path / MANIFESTS / table_files.manifest_name(after.version))
            sync(self._path / MANIFESTS)
            table_files.keep_spares(self._folder, INBOX, after.version)
            self._handle, self._cached = (after, table), (after, commit.filed, [*entries, entry])
        return entry

    def trim(self, commit: Commit) -> None:
        """Delete the flushed entries, from the disk too, and merge the fragments of the rest."""
        with self.locked(), self._thread_lock:
            # A note that trims has no write lock, so its commit may be older than the last trim's.
            table = self._table(self.stamp(commit))
            filed = max(commit.filed, table.trimmed_to)
            self._handle = self._cached = None
            remove_partial_files(self._path)
            table = InboxTable.replace(self._folder, table.rows_after(filed), filed, table.offset)
            for path in self._path.rglob("*"):  # before the old version goes
                sync(path)
            optimize(table.lance, {"materialize_deletions_threshold": 0})
            for path in self._path.rglob("*"):
                sync(path)
            table_files.keep_spares(self._folder, INBOX, table.lance.version)

    def _unflushed(self, commit: Commit) -> list[InboxEntry]:
        while True:
            # The spare is made after its manifest, so it is looked at first.
            spares = table_files.versions_in(table_files.spare_folder(self._folder) / INBOX)
            stamp = self.stamp(commit)
            if spares and spares[-1] > stamp.version:
                raise Inconsistent("the inbox lacks its latest entries")
            cached_stamp, cached_from, entries = self._cached or (None, 0, [])
            if cached_from > commit.filed or not (
                cached_stamp == stamp or self.extends(cached_stamp)
            ):
                cached_stamp, entries = None, []
            entries = [entry for entry in entries if entry.number > commit.filed]
            if cached_stamp != stamp or cached_from != commit.filed:
                try:
                    entries += self._read_after(entries[-1].number if entries else 0, commit, stamp)
                except LANCE_ERRORS as error:
                    self._handle = None
                    if self.stamp(commit) == stamp:
                        raise self._as_damage(error) from error
                    continue  # it was trimmed under us
            self._cached = stamp, commit.filed, entries
            return entries

    def _read_after(self, last: int, commit: Commit, stamp: InboxStamp) -> list[InboxEntry]:
        """Return the unflushed entries after number `last`, if the commit fits the inbox."""
        table = self._table(stamp)
        if table.trimmed_to > commit.filed:
            raise Inconsistent(f"{COMMIT_FILE} is older than the inbox")
        if table.last_number < commit.filed:
            raise Inconsistent(f"the inbox is older than {COMMIT_FILE}")
        return [*map(decode_entry, table.rows_after(max(last, commit.filed)).to_pylist())]

    def _as_damage(self, error: Exception) -> Inconsistent:
        """Explain why Lance cannot read the inbox. If the disk is the cause, raise its error."""
        if isinstance(error, Inconsistent):
            return error
        for kind in (MANIFESTS, DATA):
            for name in list_names(self._path / kind):
                with suppress(FileNotFoundError):
                    if not (self._path / kind / name).read_bytes():
                        return Inconsistent(f"{self._path.name}/{kind}/{name} is empty")
        return Inconsistent(f"the inbox cannot be read ({describe(error)})")

    def _look_at_data_files(self) -> set[str]:
        """Return their names. If one has changed or gone since the last look, drop the caches."""
        folder = f"{self._path / DATA}{os.sep}"
        files = {name: _size_and_time(folder + name) for name in list_names(self._path / DATA)}
        if not self._data_files.items() <= files.items():
            self._handle = self._cached = None
        self._data_files = files
        return set(files)

    def _table(self, stamp: InboxStamp) -> InboxTable:
        if self._handle is None or self._handle[0] != stamp:
            self._handle = stamp, InboxTable.open(self._folder)
        return self._handle[1]

    def _manifest_checksum(self, version: int) -> int | None:
        try:
            path = self._path / MANIFESTS / table_files.manifest_name(version)
            return zlib.crc32(path.read_bytes())
        except FileNotFoundError:
            return None


def _size_and_time(path: str | Path) -> tuple[int, int]:
    status = os.stat(path)  # noqa: PTH116 - a `Path` for each file would double the cost
    return status.st_size, status.st_mtime_ns
