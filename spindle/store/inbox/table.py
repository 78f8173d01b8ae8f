"""The inbox's Lance table: how its rows are numbered and read, and how it is started afresh.

An entry's number follows from the version that appended it, so it never repeats and costs no read.
The schema's metadata says how far the table has been trimmed, which shows when a commit record is
too old for it.
"""

from pathlib import Path
from typing import Any

import pyarrow as pa

from spindle.store.crash_recovery import uninterrupted
from spindle.store.schemas import INBOX_SCHEMA
from spindle.store.snapshot import connect

INBOX = "inbox"


class InboxTable:
    """An open inbox table."""

    def __init__(self, lance: Any) -> None:
        self.lance = lance
        metadata = lance.schema.metadata or {}
        self.trimmed_to = int(metadata.get(b"trimmed_to", 0))  # no entry up to this one is left
        self.offset = int(metadata.get(b"offset", 0))  # number minus version; a repair raises it

    @classmethod
    def open(cls, folder: Path) -> "InboxTable":
        """Open the latest version of a scope's inbox."""
        return cls(connect(folder).open_table(INBOX))

    @classmethod
    def replace(cls, folder: Path, rows: pa.Table, trimmed_to: int, offset: int) -> "InboxTable":
        """Make a version that has only these rows. Its older versions stay on disk."""
        schema = INBOX_SCHEMA.with_metadata({"trimmed_to": str(trimmed_to), "offset": str(offset)})
        data = rows.cast(schema) if len(rows) else None
        create = uninterrupted(connect(folder).create_table)
        return cls(create(INBOX, data, schema=schema, mode="overwrite"))

    def number_at(self, version: int) -> int:
        """Return the number that a version uses up."""
        return version + self.offset

    @property
    def last_number(self) -> int:
        """The highest number that has been used up. Asking Lance for it wakes its threads."""
        return self.number_at(int(self.lance.version))

    def rows_after(self, last: int) -> pa.Table:
        """Return the rows of the entries after number `last`, in order.

        Each entry is a fragment, and a filter would open them all. But if every version since
        `last` was an append, the entries are the table's last rows.
        """
        numbers, count = range(last + 1, self.last_number + 1), self.lance.count_rows()
        if not count or not numbers:
            return INBOX_SCHEMA.empty_table()
        if count >= len(numbers):
            rows = self.lance.search().offset(count - len(numbers)).to_arrow()
            if rows["number"].to_pylist() == list(numbers):
                return rows
        if last <= self.trimmed_to:  # unfiltered, so that a damaged number hides no entry
            return self.lance.search().to_arrow().sort_by("number")
        return self.lance.search().where(f"number > {last:d}").to_arrow().sort_by("number")
