"""Read an EPUB book, chapter by chapter in the order of its spine."""

import re
import zlib
from dataclasses import replace
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from spindle import progress
from spindle.decoding import decode
from spindle.errors import Unreadable
from spindle.language.normalise import clean
from spindle.readers.document import Block, Document, ReadOptions
from spindle.readers.html import UNTITLED, read_html
from spindle.readers.office.package import Part
from spindle.readers.stylesheets import fetch_stylesheets

# XHTML may close these at once, which to an HTML parser opens them until the end of the file.
_EMPTY_RAW_TEXT = re.compile(r"<(?:title|script|style|textarea|iframe)\b[^<>]*/>")


def read_epub(path: Path, options: ReadOptions) -> Document:
    """Read a book's chapters, and report those that are missing or damaged."""
    with ZipFile(path) as archive:
        book = Part(archive)
        roots = book.at("META-INF/container.xml").xml.findall(".//rootfile")
        package = book.at(roots[0].attrib["full-path"])
        items = {item.get("id"): item for item in package.xml.iter("item")}
        chapters = [
            package.at(item.attrib["href"])
            for item in (items[entry.get("idref")] for entry in package.xml.iter("itemref"))
            if "nav" not in item.get("properties", "") and "html" in item.get("media-type", "html")
        ]
        encrypted = book.at("META-INF/encryption.xml").xml.iter("CipherReference")
        if any(book.at(each.get("URI", "")) in chapters for each in encrypted):  # not just fonts
            raise Unreadable("the book is protected by DRM;", "use a copy without it")
        blocks, warnings, failures = list[Block](), set[str](), list[str]()
        for done, part in enumerate(chapters, 1):
            try:
                chapter = _chapter(part, options)
                blocks += chapter.blocks
                warnings.update(chapter.warnings)
            except (KeyError, BadZipFile, zlib.error):
                failures += [f"{part.name}: this chapter is missing or damaged; get a fresh copy"]
            progress.advance("chapters", done, len(chapters))
    title = " ".join(clean(package.xml.findtext(".//title", "")).split())
    authors = [clean(each.text).strip() for each in package.xml.iter("creator") if each.text]
    return Document(
        "epub",
        title if title and not UNTITLED.fullmatch(title) else None,
        tuple(blocks),
        warnings=tuple(warnings),
        failures=tuple(failures),
        metadata={"author": ", ".join(authors)} if authors else {},
    )


def _chapter(part: Part, options: ReadOptions) -> Document:
    text = _EMPTY_RAW_TEXT.sub("", decode(part.archive.read(part.name), options.encoding).text)
    sheets = fetch_stylesheets(text, lambda path, size: part.at(path).data[:size])
    return read_html(text, replace(options, whole_page=True, stylesheets=sheets))
