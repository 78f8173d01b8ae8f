"""Unpack a zip archive."""

import stat
import struct
import sys
import zipfile
import zlib
from contextlib import suppress
from functools import partial
from pathlib import Path, PurePosixPath

from spindle.decoding import decode
from spindle.errors import Unreadable
from spindle.language.normalise import clean
from spindle.readers.containers import Place, Unpacker
from spindle.readers.document import ReadOptions
from spindle.readers.limits import MILLION, require_within

_ENCRYPTED, _UTF8_NAME = 0x1, 0x800  # flags
_UNICODE_PATH = 0x7075  # the extra field in which WinRAR and Info-ZIP keep the true name
_AES = 99  # a compression method


def unpack_zip(path: Path, unpacker: Unpacker, place: Place) -> None:
    """Add each file of an archive. Folders, links and empty files hold no text."""
    options = unpacker.options
    if not place.depth:  # an inner archive was counted as it was taken out
        unpacker.count_unpacked(path)
    with zipfile.ZipFile(path) as archive:
        entries = [
            entry
            for entry in archive.infolist()
            if entry.file_size and not stat.S_ISLNK(entry.external_attr >> 16)
        ]
        require_within(options.limits, "members", unpacker.files + len(entries))
        unpacker.files += len(entries)
        if entries and all(entry.flag_bits & _ENCRYPTED for entry in entries):
            entry_data(archive, entries[0], options)  # one refusal, and not one for each file
        named = list(zip(entry_names(entries, options.encoding), entries, strict=True))
        by_path = {_as_path(name): entry for name, entry in named}

        def fetch(folder: PurePosixPath, relative: str, size: int) -> bytes:
            if entry := by_path.get(folder / _as_path(relative)):
                with suppress(Unreadable, zipfile.BadZipFile, zlib.error):  # it fails by itself
                    return entry_data(archive, entry, options, size)
            return b""

        for name, entry in named:
            data = partial(entry_data, archive, entry, options)
            unpacker.add_file(name, data, place, partial(fetch, _as_path(name).parent))


def entry_data(
    archive: zipfile.ZipFile, entry: zipfile.ZipInfo, options: ReadOptions, size: int = sys.maxsize
) -> bytes:
    """Unpack one entry, or its first `size` bytes, within the limit on a file's size."""
    require_within(options.limits, "file_mb", entry.file_size / MILLION)
    if entry.compress_type == _AES:
        raise Unreadable("encrypted with AES;", "unpack it with its password first")
    # `zipfile` bounds what it unpacks at once only for these, and few archives use another.
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise Unreadable("packed by a method other than deflate;", "unpack it first")
    try:
        with archive.open(entry, pwd=(options.password or "").encode()) as file:
            # With no size, a lying header could fill the memory.
            return file.read(min(size, entry.file_size))
    except RuntimeError:
        if options.password:
            raise Unreadable("encrypted, and the password given does not open it") from None
        raise Unreadable(
            "encrypted;", "give its password with --password or SPINDLE_INGEST__PASSWORD"
        ) from None


def entry_names(entries: list[zipfile.ZipInfo], encoding: str | None) -> list[str]:
    """Return the entries' names.

    macOS writes UTF-8 without saying so, and Windows its own code page. The unmarked names are
    decoded together, since one is too short to show its encoding.
    """
    names = {entry: _unicode_name(entry) for entry in entries}
    unmarked = [entry for entry in entries if not names[entry]]
    with suppress(Unreadable, UnicodeError, ValueError):  # then they stay as the format defines
        raw = "\n".join(entry.filename for entry in unmarked).encode("cp437")
        names |= dict(zip(unmarked, decode(raw, encoding).text.split("\n"), strict=True))
    return [name or entry.filename for entry, name in names.items()]


def _as_path(name: str) -> PurePosixPath:
    return PurePosixPath(clean(name).replace("\\", "/"))


def _unicode_name(entry: zipfile.ZipInfo) -> str | None:
    extra = entry.extra
    while len(extra) >= 4:
        kind, size = struct.unpack_from("<HH", extra)
        if kind == _UNICODE_PATH:
            return extra[9 : 4 + size].decode(errors="replace")  # after a version and a checksum
        extra = extra[4 + size :]
    return entry.filename if entry.flag_bits & _UTF8_NAME else None
