"""Fetch the stylesheets that were saved with a page, and put a page's styles in cascade order.

They are fetched first and travel in `ReadOptions`, since a page is often parsed away from its
folder. Fetching parses no HTML, so it is safe outside the worker process.
"""

import html
import posixpath
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote
from xml.etree.ElementTree import Element

from spindle.decoding import decode
from spindle.errors import Unreadable
from spindle.readers.document import Stylesheets
from spindle.readers.limits import MILLION
from spindle.skipped_files import is_credential_file

MAX_BYTES = 10 * MILLION  # for one page; a large site has a few million, and parsing is slow
MAX_SHEETS = 200  # for one page; this also bounds how deep imports can nest
TOO_LARGE = "its stylesheets are too large or too many to read, so hidden text may have been kept"

# Given a path relative to the page, it returns at most so many bytes, or none for a missing file.
Fetch = Callable[[str, int], bytes]

_PAGE_EXTENSIONS = (".html", ".htm", ".xhtml", ".shtml")
_NOT_A_DESKTOP = re.compile(r"print|speech|max-(?:device-)?width|width\s*<|prefers-|portrait")
_NOT_RELATIVE = re.compile(r"[a-z][\w+.-]*:|/|$", re.IGNORECASE)
_LINK = re.compile(r"<link\b[^<>]*>", re.IGNORECASE)
_HREF = re.compile(r"""\shref\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s>]+))""", re.IGNORECASE)
_IMPORT = re.compile(
    r"""@import\s*(?:url\(\s*)?(?:"([^"]*)"|'([^']*)'|([^\s"')]+))([^;{<]*)""", re.IGNORECASE
)
_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)", re.DOTALL)


def saved_stylesheets(name: str, data: bytes, fetch: Fetch, encoding: str | None) -> Stylesheets:
    """Return the stylesheets that a file has in and under its folder, if it is a web page."""

    def within_folder(path: str, size: int) -> bytes:
        return b"" if path.partition("/")[0] == ".." else fetch(path, size)

    if name.lower().endswith(_PAGE_EXTENSIONS):
        with suppress(Unreadable):  # it is no text, and its reader will tell
            return fetch_stylesheets(decode(data, encoding).text, within_folder)
    return {}


def fetch_stylesheets(page: str, fetch: Fetch) -> Stylesheets:
    """Return the stylesheets that a page may link to or import."""
    links = (tag for tag in _LINK.findall(page) if re.search(r"(?i)stylesheet|\.css", tag))
    hrefs = (html.unescape("".join(url.groups(""))) for tag in links if (url := _HREF.search(tag)))
    paths = [*map(_path, hrefs), *(_path("".join(url)) for *url, _ in _IMPORT.findall(page))]
    sheets: dict[str, str | None] = {}
    room = MAX_BYTES
    for path in paths:
        if not path or path in sheets or not (data := fetch(path, room + 1)):
            continue
        if len(data) > room or len(sheets) == MAX_SHEETS:
            return sheets | {path: None}
        room -= len(data)
        sheets[path] = css = data.decode("utf-8-sig", errors="replace")
        paths += _imports(css, path)
    return sheets


def files_beside(page: Path) -> Fetch:
    """Return a `Fetch` for the regular files in and under a page's folder."""

    def fetch(path: str, size: int) -> bytes:
        with suppress(OSError, RuntimeError, ValueError):  # also a loop of links, or a NUL
            folder = page.resolve().parent
            file = (folder / path).resolve()
            if file.is_relative_to(folder) and file.is_file() and not is_credential_file(file):
                with file.open("rb") as opened:
                    return opened.read(size)
        return b""

    return fetch


def screen_styles(page: Element, sheets: Stylesheets) -> Iterator[str]:
    """Yield each stylesheet that applies to a desktop browser with scripts, in cascade order."""
    unread = dict(sheets)

    def with_imports(css: str | None, path: str) -> Iterator[str]:
        if css:
            for imported in _imports(css, path):
                yield from with_imports(unread.pop(imported, None), imported)
            yield css

    unused = {inner for each in page.iter("noscript") for inner in each.iter()}
    for each in page.iter():
        is_style = each.tag in ("style", "link") and each not in unused
        if not (is_style and is_for_desktop(each.get("media", ""))):
            continue
        if each.tag == "style":
            yield from with_imports(each.text, "")
        elif _is_enabled(each):
            path = _path(each.get("href", ""))
            yield from with_imports(unread.pop(path, None), path)


def is_for_desktop(media: str) -> bool:
    """Tell whether any of a list of media queries may hold on a desktop's screen."""
    return not all(map(_NOT_A_DESKTOP.search, media.lower().split(",")))


def _is_enabled(link: Element) -> bool:
    relations = link.get("rel", "stylesheet").lower().split()
    return "stylesheet" in relations and not ("alternate" in relations or "disabled" in link.attrib)


def _imports(css: str, path: str) -> list[str]:
    """Return the paths of the sheets that the one at a path imports for a desktop's screen."""
    found = _IMPORT.findall(_COMMENT.sub("", css))
    return [_path("".join(url), path) for *url, media in found if is_for_desktop(media)]


def _path(url: str, within: str = "") -> str:
    """Return the path from the page to a URL in one of its files, or "" unless it is relative."""
    path = unquote(re.split("[?#]", url.strip())[0]).replace("\\", "/")
    if _NOT_RELATIVE.match(path):
        return ""
    return posixpath.normpath(posixpath.join(posixpath.dirname(within), path))
