"""The files of a scope's `cache` folder, which spare readers work and hold nothing of their own.

Only a writer makes or removes one. None is synced: one that is missing or fails its checksum is
passed over, and its rows are read from the tables.
"""

import struct
import zlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO

import pyarrow as pa

_FOOTER = struct.Struct("<QII")  # the length of the raw bytes, how many tables, and the checksum


def files(scope: Path, pattern: str) -> list[Path]:
    return list((scope / "cache").glob(pattern))


def clear(scope: Path, pattern: str = "*") -> None:
    for each in files(scope, pattern):
        each.unlink(missing_ok=True)


def path(scope: Path, name: str) -> Path:
    return scope / "cache" / name


def write(path: Path, tables: Sequence[pa.Table], raw: bytes = b"") -> None:
    """`raw` comes first in the file, so that a part of it can be read by its offset. A full disk
    is no error here."""
    sink = pa.BufferOutputStream()
    for table in tables:
        with pa.ipc.new_stream(sink, table.schema) as stream:
            stream.write_table(table)
    encoded = sink.getvalue()
    footer = _FOOTER.pack(len(raw), len(tables), zlib.crc32(encoded, zlib.crc32(raw)))
    with suppress(OSError):
        path.parent.mkdir(mode=0o700, exist_ok=True)
        with path.open("wb") as file:
            file.writelines([raw, encoded, footer])


def read(file: IO[bytes]) -> list[pa.Table] | None:
    whole = memoryview(file.read())
    if len(whole) < _FOOTER.size:
        return None
    body = whole[: -_FOOTER.size]
    start, count, checksum = _FOOTER.unpack(whole[-_FOOTER.size :])
    if not count or zlib.crc32(body) != checksum:
        return None
    source = pa.BufferReader(bytes(body[start:]))  # a copy, which lets go of the raw bytes
    return [pa.ipc.open_stream(source).read_all() for _ in range(count)]
