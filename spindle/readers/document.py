"""The types that readers take and return, whatever the file's format."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime, tzinfo
from typing import Any, Literal, Protocol, TypeVar

from spindle.errors import NotADocument
from spindle.readers.limits import DEFAULT_LIMITS
from spindle.settings.sections import LimitSettings

T = TypeVar("T")

# By their path from the page that links to them. One that is too large to read is None.
Stylesheets = Mapping[str, str | None]
Content = Literal["text", "table", "code", "figure"]

STRUCK_TEXT = "struck-out text was left out"  # a warning
PASSWORD = ("protected by a password;", "save a copy without one")  # a cause and its remedy
LEGACY_TEXT = "text in TCVN3 or VNI is not set in a font of that encoding, and reads as nonsense;"
LEGACY_REMEDY = "convert it to Unicode with UniKey"


class NoText(NotADocument):
    """The file was read, and shows no text."""


@dataclass(frozen=True, slots=True)
class Block:
    """A heading, paragraph, list, table or stretch of code, in reading order.

    A table is Markdown, one row a line. A block never spans two pages. Where `line` is set the
    text keeps the file's own line breaks, so that a chunk can work out its lines.
    """

    text: str
    content: Content = "text"
    heading: int = 0  # 1 for the outermost heading, 0 for other blocks
    page: int | None = None  # from 1; a slide counts as a page
    line: int | None = None  # from 1; the first line of the block in a text file
    confidence: float = 1.0  # below 1 for OCR


@dataclass(frozen=True, slots=True)
class Record:
    """One row of a CSV, JSON or Parquet file that has a `text` field."""

    text: str
    ref: str | None = None  # the row's `id`
    title: str | None = None
    source: str | None = None
    author: str | None = None
    at: datetime | None = None  # aware
    line: int | None = None
    metadata: Mapping[str, Any] = field(default_factory=dict, hash=False)  # the row's other fields
    tags: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Document:
    """A file's content: blocks, or records. All text is NFC with `\\n` line ends."""

    extractor: str  # what read it, kept as provenance: "markdown", "pdfium+tesseract"
    title: str | None = None  # only if the file itself gives one that can be trusted
    blocks: tuple[Block, ...] = ()
    records: tuple[Record, ...] = ()
    warnings: tuple[str, ...] = ()  # nothing was lost: "page 39 is blank"
    failures: tuple[str, ...] = ()  # a part was left out: "line 7: no text"
    # Whether every failure is only a member that is empty or in no supported format, so that
    # reading the file again would gain nothing.
    is_exhausted: bool = False
    # What the file says about itself, as JSON values: front matter, a mail's headers. Each of its
    # passages gets both, and a record's own metadata takes precedence.
    metadata: Mapping[str, Any] = field(default_factory=dict, hash=False)
    tags: tuple[str, ...] = ()
    date_order: Literal["dmy", "mdy"] | None = field(default=None, compare=False)  # of its records
    # Whether another value of the `encoding` setting could give other text.
    depends_on_encoding: bool = field(default=False, compare=False)
    members: tuple["Member", ...] = ()  # of mail or an archive, which has no text of its own

    @property
    def contents(self) -> Iterator[Block | Record]:
        """Every block and record, including those of the members."""
        for document in (self, *(member.document for member in self.members)):
            yield from document.blocks
            yield from document.records


@dataclass(frozen=True, slots=True)
class Member:
    """A message, an attachment or a file in an archive. Its document has no members."""

    document: Document
    path: tuple[str, ...] = ()  # the file names and subjects that lead to it, outermost first
    author: str | None = None  # the sender of the message that it is, or is attached to
    at: datetime | None = None  # aware; when that message was sent


@dataclass(frozen=True, slots=True)
class PageImage:
    """The picture of a page that is sent to a vision model."""

    page: int
    jpeg: bytes


class VisionModel(Protocol):
    """A model that reads the pages of one file."""

    every_page: bool
    made_by: str  # kept as provenance
    seen: dict[int, tuple[Block, ...]]  # by page; complete once `look` is exhausted

    def look(self, pages: Iterable[tuple[T, PageImage | None]]) -> Iterator[T]:
        """Send each page's picture to the model, and yield the pages unchanged and in order."""


@dataclass(frozen=True, slots=True)
class ReadOptions:
    """The settings that affect how a file is read."""

    password: str | None = None
    encoding: str | None = None  # for text whose bytes do not show their own
    ocr: Literal["auto", "tesseract", "rapidocr", "off"] = "auto"
    ocr_languages: str | None = None  # as Tesseract spells them, "deu+eng"; None tells en from vi
    date_order: Literal["dmy", "mdy"] | None = None  # None refuses 03/04/2025
    timezone: tzinfo = UTC  # of a record's time that names none
    vision: VisionModel | None = None
    limits: LimitSettings = DEFAULT_LIMITS
    whole_page: bool = False  # read all of an HTML page, as a mail's body has no menus to skip
    lines_before: int = 0  # added to the lines that failures cite, where a file is read in parts
    stylesheets: Stylesheets | None = None  # of a web page; None looks for them beside it
