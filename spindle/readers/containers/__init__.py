"""Read the files that hold other files: zip archives and mail.

Each member is written to a private temporary folder and read like any other file, so one that is
damaged, or that crashes its parser, fails alone. The limits hold for the outermost file as a whole.
"""

import re
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path, PurePosixPath
from pkgutil import resolve_name

from spindle.errors import NotADocument, Unreadable
from spindle.language.normalise import clean
from spindle.readers import CONTAINERS, Reader, read, unreadable_on_error
from spindle.readers.document import Document, Member, ReadOptions
from spindle.readers.format_detection import BinaryFormat, binary_format
from spindle.readers.limits import MILLION, require_within
from spindle.readers.stylesheets import Fetch, saved_stylesheets
from spindle.skipped_files import SKIPPED, has_credential_name, is_clutter_name

MAX_REPORTED = 50  # failures, or warnings; an old mailbox may have thousands of one kind
_SAFE_EXTENSION = re.compile(r"\w{1,20}")


@dataclass(frozen=True, slots=True)
class Place:
    """Where in the outermost file a member is."""

    path: tuple[str, ...] = ()  # as `Member.path`
    label: str = ""  # the same for a report, which may not quote a subject
    depth: int = 0
    author: str | None = None
    at: datetime | None = None
    headers: dict[str, str] = field(default_factory=dict)  # of the message that it belongs to

    def inside(self, name: str) -> "Place":
        """Return the place of a file that is in this one."""
        path, label = (*self.path, name), f"{self.label}{name}: "
        return replace(self, path=path, label=label, depth=self.depth + 1)


@dataclass
class Unpacker:
    """Collects the members of one file, at whatever depth, with their warnings and failures."""

    options: ReadOptions
    isolated: Reader | None
    members: list[Member] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    non_documents: int = 0  # of the failures, those of empty or unsupported files
    files: int = 0  # in zip archives, so far
    unpacked: int = 0  # bytes in zip archives, Office files included, so far

    def unpack(self, kind: BinaryFormat, path: Path, place: Place) -> None:
        """Add the members of an archive or of mail."""
        require_within(self.options.limits, "archive_nesting", place.depth + 1)
        resolve_name(f"spindle.readers.{CONTAINERS[kind]}")(path, self, place)

    def add_file(
        self, name: str, data: Callable[[], bytes], place: Place, beside: Fetch | None = None
    ) -> None:
        """Read a file that is in `place`, unless it would be skipped in a folder.

        `beside` fetches the files around it, among which a web page has its stylesheets.
        """
        path = PurePosixPath(clean(name).replace("\\", "/"))
        place = place.inside(str(path))
        if has_credential_name(path):
            self.warnings.append(place.label + SKIPPED)
        elif not any(is_clutter_name(part) for part in path.parts if part != ".."):
            with self.failing_alone(place):
                if document := self.read(path.name, data(), place, beside):
                    self.add(document, place)

    def read(
        self, name: str, data: bytes, place: Place, beside: Fetch | None = None
    ) -> Document | None:
        """Return the document in these bytes, or else add their members."""
        # Only the extension reaches the disk, since a member's name could lead anywhere.
        extension = name.rpartition(".")[2].strip()
        with tempfile.TemporaryDirectory(prefix="spindle-") as folder:
            path = Path(folder, f"a.{extension}" if _SAFE_EXTENSION.fullmatch(extension) else "a")
            path.write_bytes(data)
            if data.startswith(b"PK\x03\x04"):
                self.count_unpacked(path)
            kind = binary_format(path, self.options.limits)
            if not kind or kind not in CONTAINERS:
                encoding = self.options.encoding
                sheets = saved_stylesheets(name, data, beside, encoding) if beside else {}
                return read(path, replace(self.options, stylesheets=sheets), isolated=self.isolated)
            self.unpack(kind, path, place)
        return None

    def add(self, document: Document, place: Place) -> None:
        """Add a member, and report its warnings and failures as the outermost file's."""
        self.warnings += [place.label + warning for warning in document.warnings]
        self.failures += [place.label + failure for failure in document.failures]
        metadata = {**place.headers, **document.metadata}
        document = replace(document, warnings=(), failures=(), metadata=metadata)
        self.members.append(Member(document, place.path, place.author, place.at))

    def count_unpacked(self, path: Path) -> None:
        """Count a zip's contents towards the limit. `zipfile` unpacks no more than it declares."""
        with zipfile.ZipFile(path) as archive:
            unpacked = self.unpacked + sum(entry.file_size for entry in archive.infolist())
        require_within(self.options.limits, "unpacked_mb", unpacked / MILLION)
        self.unpacked = unpacked

    @contextmanager
    def failing_alone(self, place: Place) -> Iterator[None]:
        """Report an error in the block as a failure of this member."""
        try:
            with unreadable_on_error():
                yield
        except Unreadable as error:
            self.failures.append(f"{place.label}{error}")
            self.non_documents += isinstance(error, NotADocument)


def read_container(
    kind: BinaryFormat, path: Path, options: ReadOptions, isolated: Reader | None
) -> Document:
    """Read all that a file holds. No vision model is asked, as it knows a page only by number."""
    unpacker = Unpacker(replace(options, vision=None), isolated)
    unpacker.unpack(kind, path, Place())
    return Document(
        kind,
        warnings=_first(unpacker.warnings),
        failures=_first(unpacker.failures),
        is_exhausted=len(unpacker.failures) == unpacker.non_documents,
        members=tuple(unpacker.members),
        depends_on_encoding=any(each.document.depends_on_encoding for each in unpacker.members),
    )


def _first(messages: list[str]) -> tuple[str, ...]:
    rest = len(messages) - MAX_REPORTED
    return (*messages[:MAX_REPORTED], f"and {rest:,} more") if rest > 0 else tuple(messages)
