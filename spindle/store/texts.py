"""The texts of a pack, as lines of JSON that are read one at a time."""

import json
import os
import weakref
import zlib
from datetime import datetime
from itertools import accumulate
from typing import IO, Any, ClassVar

import polars as pl

from spindle.errors import SpindleError
from spindle.store.schemas import ITEM_COLUMNS

PLACE = ("start", "end", "checksum")  # of a row's line

_SHARE = 4  # a process gives packs one in so many of the files that it may have open


class DamagedPack(SpindleError):
    pass


def as_lines(nodes: pl.DataFrame) -> tuple[bytes, dict[str, pl.Series]]:
    """And the columns of `PLACE`."""
    whole = nodes[list(ITEM_COLUMNS)].write_ndjson().encode()
    lines = whole.splitlines(keepends=True)
    edges = [0, *accumulate(map(len, lines))]
    columns = edges[:-1], edges[1:], list(map(zlib.crc32, lines))
    return whole, dict(zip(PLACE, map(pl.Series, columns), strict=True))


class Texts:
    """In memory, or at the start of a file."""

    _in_files: ClassVar[weakref.WeakSet["Texts"]] = weakref.WeakSet()

    def __init__(self, lines: bytes | int) -> None:
        self._lines = lines
        if isinstance(lines, int):  # a descriptor, which outlives the file's removal
            weakref.finalize(self, os.close, lines)
            self._in_files.add(self)

    @classmethod
    def of(cls, file: IO[bytes], length: int) -> "Texts":
        # Windows could not remove a file that a reader holds open.
        if os.name != "nt" and len(cls._in_files) < os.sysconf("SC_OPEN_MAX") // _SHARE:
            return cls(os.dup(file.fileno()))
        file.seek(0)
        return cls(file.read(length))

    def read(self, start: int, end: int) -> bytes:
        if isinstance(self._lines, bytes):
            return self._lines[start:end]
        return os.pread(self._lines, end - start, start)

    def row(self, start: int, end: int, checksum: int) -> dict[str, Any]:
        if zlib.crc32(line := self.read(start, end)) != checksum:
            raise DamagedPack(
                "A file in the store's cache changed while it was in use. Nothing is lost; "
                "try again."
            )
        row: dict[str, Any] = json.loads(line)
        return row | {k: datetime.fromisoformat(row[k]) for k in ("at", "stored_at") if row[k]}
