"""Turn a file of any supported format into a Document.

Each reader is imported when its format is first met, so a Markdown file never pays for the
libraries behind PDF or Word.
"""

import quopri
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from pkgutil import resolve_name

from spindle.decoding import decode
from spindle.errors import NotADocument, SpindleError, Unreadable
from spindle.language.normalise import clean
from spindle.readers.document import Document, NoText, ReadOptions
from spindle.readers.format_detection import (
    BinaryFormat,
    TextFormat,
    binary_format,
    is_quoted_printable,
    text_format,
)
from spindle.readers.limits import MILLION, require_within
from spindle.readers.plain_text import read_code, read_plain, refuse_legacy_vietnamese
from spindle.readers.stylesheets import files_beside, saved_stylesheets
from spindle.settings.sections import LimitSettings

__all__ = ["read", "read_text"]

Reader = Callable[[Path, ReadOptions], Document]

# The readers, as "module:function" in this package. Each of these takes the path and the options.
_BINARY_READERS: dict[BinaryFormat, str] = {
    "pdf": "pdf:read_pdf",
    "image": "image:read_image",
    "docx": "office.word:read_word",
    "pptx": "office.powerpoint:read_powerpoint",
    "xlsx": "office.excel:read_xlsx",
    "xls": "office.excel:read_xls",
    "opendocument": "office.opendocument:read_opendocument",
    "rtf": "office.rtf:read_rtf",
    "doc": "office.libreoffice:read_doc",
    "ppt": "office.libreoffice:read_ppt",
    "parquet": "parquet:read_parquet",
    "epub": "epub:read_epub",
}
# Each takes the decoded text and the options.
_TEXT_READERS: dict[TextFormat, str] = {
    "markdown": "markdown:read_markdown",
    "html": "html:read_html",
    "svg": "html:read_svg",
    "json": "json:read_json",
    "jsonl": "json:read_json_lines",
    "escaped": "json:read_escaped_code",
    "csv": "csv:read_csv",
    "notebook": "notebook:read_notebook",
    "subtitles": "subtitles:read_subtitles",
}
# Each takes the path, an `Unpacker` and a `Place`.
CONTAINERS: dict[BinaryFormat, str] = {
    "zip": "containers.archive:unpack_zip",
    "mail": "containers.mail:unpack_mail",
    "outlook": "containers.outlook:unpack_outlook",
}


def read(path: Path, options: ReadOptions, *, isolated: Reader | None = None) -> Document:
    """Read a file by its content. The extension decides only what the content leaves open.

    Raises `Unreadable` for anything that is wrong with the file. If `isolated` is given, it reads
    the formats whose native parsers could hang or crash.
    """
    with unreadable_on_error():
        document = _read(path, options, isolated)
    if not (any(document.contents) or document.failures):
        cause = "; ".join(("the file holds no text", *document.warnings))
        raise NoText(f"{cause};", "check that it was saved with its content")
    return document


@contextmanager
def unreadable_on_error() -> Iterator[None]:
    """Turn whatever a parser raises into `Unreadable`."""
    try:
        yield
    except (SpindleError, ImportError):  # a broken installation is not the file's fault
        raise
    except BaseException as error:
        # A panic in a Rust parser arrives as a BaseException that cannot be imported.
        if not isinstance(error, Exception) and type(error).__name__ != "PanicException":
            raise
        raise _as_unreadable(error) from None


def _read(path: Path, options: ReadOptions, isolated: Reader | None) -> Document:
    _check_file(path, options.limits)
    binary = binary_format(path, options.limits)
    if binary and binary in CONTAINERS:
        from spindle.readers.containers import read_container

        return read_container(binary, path, options, isolated)
    if binary:
        return (isolated or resolve_name(f"{__name__}.{_BINARY_READERS[binary]}"))(path, options)
    data = path.read_bytes()
    decoded = decode(
        quopri.decodestring(data) if is_quoted_printable(data) else data, options.encoding
    )
    text = clean(decoded.text)
    if not text.strip():
        raise NoText("the file is empty apart from white space;", "add text or remove it")
    kind = text_format(path, text)
    if kind == "html" and isolated:
        return isolated(path, options)
    if kind == "html":  # in a TCVN3 font the soft hyphen, which `clean` drops, is the letter ư
        text = clean(decoded.text.replace("\xad", "&shy;"))
        if options.stylesheets is None:
            sheets = saved_stylesheets(path.name, data, files_beside(path), options.encoding)
            options = replace(options, stylesheets=sheets)
    document = read_text(kind, text, options)
    shown = "\n".join(block.text for block in document.blocks) if kind == "html" else text
    refuse_legacy_vietnamese(shown, is_guessed=decoded.is_uncertain)
    warnings = decoded.warnings + document.warnings
    return replace(document, warnings=warnings, depends_on_encoding=decoded.is_uncertain)


def _check_file(path: Path, limits: LimitSettings) -> None:
    """Refuse all but a regular file of allowed size. Opening a pipe could block for ever."""
    status = path.stat()
    if stat.S_ISDIR(status.st_mode):
        raise Unreadable("this is a folder, not a file;", "name a file in it")
    if not stat.S_ISREG(status.st_mode):
        raise NotADocument(
            "not a regular file (a pipe, socket or device);", "save its output to a file"
        )
    if not status.st_size:
        raise NoText("the file is empty;", "add text or remove it")
    require_within(limits, "file_mb", status.st_size / MILLION)


def read_text(kind: TextFormat, text: str, options: ReadOptions) -> Document:
    """Read text that is decoded and cleaned."""
    if kind in ("code", "text"):
        return read_code(text) if kind == "code" else read_plain(text)
    document: Document = resolve_name(f"{__name__}.{_TEXT_READERS[kind]}")(text, options)
    return document


def _as_unreadable(error: BaseException) -> Unreadable:
    """Describe a parser's or the system's error without its message, which may quote the file."""
    match error:
        case FileNotFoundError() | NotADirectoryError():
            return Unreadable("no such file;", "check the path")
        case PermissionError():
            return Unreadable(
                "not permitted to read it;", "check its permissions, or close the program using it"
            )
        case OSError(strerror=str(reason)):
            return Unreadable(
                f"the system cannot read it ({reason.lower()});", "check the path and the disk"
            )
        case RecursionError():
            return Unreadable("it is nested too deeply to be read;", "flatten it")
        case MemoryError():
            return Unreadable("too large for this machine's memory;", "split it into smaller files")
    return Unreadable(
        f"the file is damaged or cut short ({type(error).__name__});", "save or download it again"
    )
