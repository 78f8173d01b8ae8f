"""The work that follows a commit: trim the inbox, purge forgotten text from the disk, compact the
tables, and update the caches.

None of it changes what a reader sees. It runs under the write lock, and whatever a crash leaves
undone is finished by a later writer, at the latest by the next night.
"""

import os
import warnings
from collections.abc import Callable
from datetime import timedelta
from pathlib import Path
from typing import Any

from spindle.atomic_write import sync
from spindle.store import usage_log
from spindle.store.cache import index_segments, model_replies, vector_index
from spindle.store.commit_record import Commit
from spindle.store.crash_recovery import remove_partial_files, remove_partial_records, uninterrupted
from spindle.store.integrity.table_files import MANIFESTS, manifest_name, table_folder
from spindle.store.schemas import COLUMNS
from spindle.store.snapshot import LANCE_ERRORS
from spindle.store.writer import Writer

# Each commit adds a fragment to a table, and a hundred of them make reading 4 times slower.
_COMPACT_EVERY = 48
_OVERDUE = 4  # after this many times as many commits, even a writer in a hurry compacts
# Fragments this long are left alone, so that the cost of compacting depends only on what is new.
_FRAGMENT_ROWS = 32_768
_COMMITTED_TAG = "committed"
_DATED_FOLDERS = ("data", "_deletions", "_indices", "_transactions")  # of a Lance table
_BACKDATED_BY = 60  # seconds; more than any file system rounds a time by


class Upkeep:
    """The upkeep of a scope, for as long as one writer holds its lock.

    A writer that is `hurried`, because a note is waiting for it, only trims the inbox.
    """

    def __init__(
        self, writer: Writer, trim_inbox: Callable[[Commit], None], *, hurried: bool = False
    ) -> None:
        self._writer = writer
        self._trim_inbox = trim_inbox
        self._hurried = hurried
        self._trimmed_to = writer.commit.filed

    def run(self, *, full: bool = False) -> None:
        """Do what is due. `full` trims and compacts in any case, and repairs the caches.

        A failure is raised only if the caller relies on the work: a purge, or full upkeep.
        """
        writer = self._writer
        if writer.has_changes:  # compacting would commit them
            writer.discard()
        is_purging = writer.commit.purge_due and not self._hurried
        interval = _COMPACT_EVERY * _OVERDUE if self._hurried else _COMPACT_EVERY
        try:
            if full or writer.commit.purge_due or writer.commit.filed != self._trimmed_to:
                self._trimmed_to = writer.commit.filed
                self._trim_inbox(writer.commit)
            if is_purging or writer.commit.uncompacted >= (1 if full else interval):
                _compact(writer)
            if not self._hurried:
                _update_caches(writer, repair=full)
        except LANCE_ERRORS:
            if full or (is_purging and writer.commit.purge_due):
                raise
            # The commit stands, and a caller who was told otherwise would make it twice.
            writer.discard()


@uninterrupted
def optimize(table: Any, options: dict[str, int]) -> None:
    """Merge a Lance table's fragments, and delete every older version that has no tag."""
    _optimize(table, options)
    if _expire_files_from_the_future(table):
        _optimize(table, options)


def _expire_files_from_the_future(table: Any) -> bool:
    """Make Lance's next clean-up take what it spared for being too new. Tell if there is any.

    It goes by the clock: it keeps versions that are dated after now, and files that are dated after
    the versions that it keeps. So once the clock has gone back it would keep forgotten text.
    """
    folder, versions = Path(table.uri), table.list_versions()
    latest = max(versions, key=lambda each: each["version"])
    kept = {latest["version"], *(tag["version"] for tag in table.tags.list().values())}
    stale = {each["version"] for each in versions} - kept
    for version in stale:
        for name in (f"{version}.manifest", manifest_name(version)):  # Lance has two ways
            (folder / MANIFESTS / name).unlink(missing_ok=True)
    written = latest["timestamp"].timestamp()
    files = [path for name in _DATED_FOLDERS for path in (folder / name).rglob("*")]
    newer = [path for path in files if path.is_file() and path.stat().st_mtime > written]
    for path in newer:
        sync(path)  # a commit finds the files to sync by their times
        os.utime(path, (max(written - _BACKDATED_BY, 0),) * 2)
    return bool(stale or newer)


def _optimize(table: Any, options: dict[str, int]) -> None:
    with warnings.catch_warnings():
        # It warns of other users of the table. The lock keeps writers out, and readers retry.
        warnings.filterwarnings("ignore", "optimize\\(cleanup_older_than=0\\)")
        table.optimize(
            cleanup_older_than=timedelta(0), delete_unverified=True, compaction_options=options
        )


def _compact(writer: Writer) -> None:
    """Compact every table. If a purge is due, leave no deleted row in any file.

    Lance compacts and cleans up in one call, which would delete the version that the record names.
    So a tag holds that version until the record has moved on. A second pass then finds nothing to
    compact, and deletes it.
    """
    options = {"target_rows_per_fragment": _FRAGMENT_ROWS}
    if writer.commit.purge_due:
        options["materialize_deletions_threshold"] = 0
        _purge_caches(writer)
        usage_log.purge(writer)
    remove_partial_records(writer.folder)
    for name in COLUMNS:
        remove_partial_files(table_folder(writer.folder, name))
    while True:
        for name in COLUMNS:
            table, committed = writer.table(name), writer.commit.versions[name]
            tags = table.tags
            set_tag = tags.update if _COMMITTED_TAG in tags.list() else tags.create
            uninterrupted(set_tag)(_COMMITTED_TAG, committed)
            optimize(table, options)
            if table.version != committed:
                writer.mark_changed(name)
        if not writer.has_changes:
            break
        writer.record()
    writer.record(uncompacted=0, purge_due=False)


def _purge_caches(writer: Writer) -> None:
    """Delete the model replies and index segments that could hold forgotten text."""
    owners = set(writer.rows("tombstones", ["source_id"])["source_id"])
    owners |= {model_replies.NOTES_OWNER, model_replies.VECTORS_OWNER}
    is_empty = not writer.count("nodes")
    model_replies.drop(writer.folder, lambda owner: is_empty or owner in owners)
    index_segments.purge_segments(writer)


def _update_caches(writer: Writer, *, repair: bool) -> None:
    index_segments.update_segments(writer, repair=repair)
    may_be_large = writer.next_serial >= vector_index.FROM_ROWS
    if may_be_large and vector_index.update_index(writer.table("nodes")):
        writer.mark_changed("nodes")
        writer.record()
        _compact(writer)
