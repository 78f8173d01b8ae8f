"""Rebuild the lines that have Arabic or Hebrew from where their glyphs are drawn.

pdfium's own text will not do: it reverses parts of such a line, mirrors signs, and takes the move
to a vowel sign for a space or a new line.
"""

import ctypes
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from statistics import median
from typing import NamedTuple
from unicodedata import category

import numpy as np
import pypdfium2 as pdfium
import pypdfium2.raw as raw

from spindle.readers.layout.page import Box
from spindle.readers.pdf.geometry import (
    MARK_RISE,
    MARK_SIZE,
    RAISED_DIGITS,
    char_origin,
    is_mirrored,
    on_page,
    size_and_angle,
)
from spindle.readers.pdf.reading_order import GREATER, LESS, reading_order

_WORD_SPACE = 0.15  # in ems: a narrower gap is kerning
_INK_SPACE = 0.35  # in ems: the same after a glyph whose box ends where its ink does
_SAME_LINE = 0.5  # in ems between baselines, at most
_SIGN_PIXELS = 24  # the width at which a sign is rendered to see which way it points

_SCRIPT = "[\u0590-\u06ff\u0750-\u077f]"
_LETTER, _WORD = re.compile(_SCRIPT), re.compile(f"{_SCRIPT}{{2}}")
_RAISED = str.maketrans("0123456789", RAISED_DIGITS)
_LIGATURE = re.compile("ل[اأإآ]|الله")


class Word(NamedTuple):
    text: str
    box: Box  # left, bottom, right, top
    sample: int  # the index in pdfium's text of a character in its font


@dataclass(slots=True)
class _Glyph:
    """A glyph, or the glyphs that one ActualText spells out."""

    text: str
    index: int
    box: Box
    origin: tuple[float, float]
    size: float
    angle: int
    is_spelled_out: bool = False  # by an ActualText, so that its box ends where its ink does

    @property
    def edges(self) -> list[float]:
        return sorted(_upright(corner, self.angle)[0] for corner in (self.box[:2], self.box[2:]))

    @property
    def centre(self) -> float:
        return sum(self.edges) / 2

    @property
    def baseline(self) -> float:
        return _upright(self.origin, self.angle)[1]


@dataclass(frozen=True, slots=True)
class _Span:
    """The text objects under one ActualText, each as its box and origin."""

    text: str
    parts: list[tuple[Box, tuple[float, float]]]


def right_to_left_lines(
    textpage: pdfium.PdfTextPage, characters: str, lines: Sequence[range]
) -> dict[range, list[list[Word]]]:
    """Return the lines of words that replace each of pdfium's lines with right-to-left text.

    Where pdfium broke a line, its first part is replaced by the whole, and the others by nothing.
    """
    if not _WORD.search(characters):
        return {}
    spans, spaces = _spans_and_spaces(textpage.page)
    found = {line: list(_glyphs(textpage, characters, line, spans)) for line in lines}
    glyphs = [glyph for line in found.values() for glyph in line]
    spaces += [glyph.origin for glyph in glyphs if glyph.text.isspace()]
    _spell_ligatures(glyphs)
    _attach_marks(glyphs)
    words: dict[range, list[list[Word]]] = {
        line: [] for line in lines if not any(glyph.text.strip() for glyph in found[line])
    }
    for parts, drawn in _whole_lines(found):
        letters = [glyph for glyph in drawn if _LETTER.search(glyph.text)]
        # Tesseract draws right-to-left words mirrored, and already in reading order.
        if letters and not is_mirrored(textpage, letters[0].index):
            words |= {part: [] for part in parts}
            words[parts[0]] = [_words(textpage, row, spaces) for row in _rows(drawn)]
    return words


def _spans_and_spaces(page: pdfium.PdfPage) -> tuple[dict[int, _Span], list[tuple[float, float]]]:
    """Return each text object's ActualText by its address, and the origins of lone spaces.

    pdfium's text leaves out those spaces, and places an ActualText by its first object alone.
    """
    by_mark: dict[int, _Span] = {}
    spans, spaces = {}, []
    for item in page.get_objects(filter=[raw.FPDF_PAGEOBJ_TEXT]):
        box = on_page(item.get_bounds(), item.container)
        origin = on_page((0, 0, 0, 0), item)[:2]
        mark, text = _actual_text(item)
        if text.strip():
            spans[_address(item.raw)] = span = by_mark.setdefault(mark, _Span(text, []))
            span.parts.append((box, origin))
        elif not _area(box):
            spaces.append(origin)
    return spans, spaces


def _actual_text(item: pdfium.PdfObject) -> tuple[int, str]:
    """Return the address of the mark that spells out an object, and its text."""
    for index in range(raw.FPDFPageObj_CountMarks(item)):
        mark, length = raw.FPDFPageObj_GetMark(item, index), ctypes.c_ulong()
        if raw.FPDFPageObjMark_GetParamBlobValue(mark, b"ActualText", None, 0, length):
            value = (ctypes.c_ubyte * length.value)()
            raw.FPDFPageObjMark_GetParamBlobValue(mark, b"ActualText", value, len(value), length)
            encoding = {b"\xfe\xff": "utf-16", b"\xff\xfe": "utf-16", b"\xef\xbb": "utf-8-sig"}
            data = bytes(value)
            return _address(mark), data.decode(encoding.get(data[:2], "latin-1"), "ignore")
    return 0, ""


def _glyphs(
    textpage: pdfium.PdfTextPage, characters: str, line: range, spans: dict[int, _Span]
) -> Iterator[_Glyph]:
    """Yield a line's glyphs, without the spaces that pdfium adds."""
    drawn: dict[object, _Glyph] = {}
    for index in line:
        address = _address(raw.FPDFText_GetTextObject(textpage, index))
        text, origin = characters[index], char_origin(textpage, index)
        size, angle = size_and_angle(textpage, index)
        if span := spans.get(address):
            if span.parts:
                _, origin = max(span.parts, key=lambda part: _area(part[0]))
                box = _union([(*origin, *origin), *(box for box, _ in span.parts)])
                span.parts.clear()  # it is one glyph, however many characters pdfium has for it
                yield _Glyph(span.text, index, box, origin, size, angle, is_spelled_out=True)
        elif address and not raw.FPDFText_IsGenerated(textpage, index):
            ink = textpage.get_charbox(index)
            if text < " " and text.isspace():
                text = "\0"  # a font's own code, as for the stroke that stretches a word
            box = ink if _is_mark(text) else textpage.get_charbox(index, loose=True)
            drawn.setdefault(
                (origin, ink), _Glyph("", index, box, origin, size, angle)
            ).text += text
    yield from drawn.values()


def _spell_ligatures(glyphs: Sequence[_Glyph]) -> None:
    """Undo pdfium's reversal of the letters within one glyph, such as lam-alef.

    It reverses those that the font spells out, and not those that it spells out itself.
    """
    ligatures = [each for each in glyphs if not each.is_spelled_out and _WORD.search(each.text)]
    is_reversed = not any(_LIGATURE.fullmatch(each.text) for each in ligatures)
    for glyph in ligatures:
        if is_reversed or _is_mark(glyph.text[0]) or _LIGATURE.fullmatch(glyph.text[::-1]):
            glyph.text = glyph.text[::-1]


def _attach_marks(glyphs: Sequence[_Glyph]) -> None:
    """Move each vowel sign's text to the letter that it is drawn over or under."""
    letters = [glyph for glyph in glyphs if _LETTER.match(glyph.text) and not _is_mark(glyph.text)]
    if not letters:
        return
    left, right, baseline = np.array([(*each.edges, each.baseline) for each in letters]).T
    for mark in glyphs:
        if _LETTER.match(mark.text) and _is_mark(mark.text):
            aside = np.maximum(left - mark.centre, mark.centre - right)
            is_level = abs(baseline - mark.baseline) <= _SAME_LINE * mark.size
            away = np.where(is_level, 0, abs(baseline - mark.baseline))
            letters[np.argmin(aside + away)].text += mark.text
            mark.text = ""


def _whole_lines(found: dict[range, list[_Glyph]]) -> list[tuple[list[range], list[_Glyph]]]:
    """Join the successive lines that share a baseline, and drop their blank glyphs."""
    lines: list[tuple[list[range], list[_Glyph]]] = []
    for part, glyphs in found.items():
        drawn = [glyph for glyph in glyphs if glyph.text.strip()]
        if not lines or not _are_level(lines[-1][1], drawn):
            lines.append(([], []))
        lines[-1][0].append(part)
        lines[-1][1].extend(drawn)
    return lines


def _are_level(first: Sequence[_Glyph], second: Sequence[_Glyph]) -> bool:
    if not first or not second:
        return True
    ours, theirs = ({glyph.baseline for glyph in line} for line in (first, second))
    apart = min(abs(one - other) for one in ours for other in theirs)
    return first[0].angle == second[0].angle and apart <= _SAME_LINE * first[0].size


def _rows(glyphs: Sequence[_Glyph]) -> list[list[_Glyph]]:
    """Part the lines that pdfium ran together, as it does on a sideways page."""
    rows: list[list[_Glyph]] = []
    for glyph in sorted(glyphs, key=lambda glyph: -glyph.baseline):
        if not rows or not _are_level([glyph], rows[-1][-1:]):
            rows.append([])
        rows[-1].append(glyph)
    return rows


def _words(
    textpage: pdfium.PdfTextPage, glyphs: Sequence[_Glyph], spaces: Sequence[tuple[float, float]]
) -> list[Word]:
    """Return a line's words in reading order, parted by drawn spaces and by gaps."""
    baseline = median(glyph.baseline for glyph in glyphs)
    size = median(glyph.size for glyph in glyphs)
    places = (_upright(space, glyphs[0].angle) for space in spaces)
    breaks = [x for x, y in places if abs(y - baseline) <= _SAME_LINE * size]
    drawn: list[tuple[str, _Glyph]] = []
    for glyph in sorted(glyphs, key=lambda glyph: glyph.centre):
        if drawn:
            before = drawn[-1][1]
            is_ink = spaces and before.is_spelled_out
            widest = (_INK_SPACE if is_ink else _WORD_SPACE) * glyph.size
            is_spaced = any(before.centre < x <= glyph.centre for x in breaks)
            if is_spaced or glyph.edges[0] - before.edges[1] > widest:
                drawn.append((" ", glyph))
        text = _as_shown(textpage, glyph)
        if glyph.size <= MARK_SIZE * size and glyph.baseline - baseline >= MARK_RISE * size:
            text = text.translate(_RAISED)
        drawn.append((text, glyph))
    words = []
    read = reading_order([text for text, _ in drawn])
    for is_space, group in groupby(read, lambda each: each[1] == " "):
        if not is_space:
            indexes, texts = zip(*group, strict=True)
            parts = [drawn[index][1] for index in indexes]
            named = next((part for part in parts if part.text[0].isalnum()), parts[0])
            words.append(
                Word("".join(texts).strip(), _union(part.box for part in parts), named.index)
            )
    return words


def _as_shown(textpage: pdfium.PdfTextPage, glyph: _Glyph) -> str:
    """Return a glyph's text, with a sign such as `<` pointing the way that it does on the page.

    Only its picture tells: it touches no word, and its character is as unreliable as a bracket's.
    """
    signs = LESS + GREATER
    if len(glyph.text) > 1 or glyph.text not in signs:
        return glyph.text
    box = glyph.box if glyph.is_spelled_out else textpage.get_charbox(glyph.index)
    ink = np.rot90(_ink(textpage.page, box), -round(glyph.angle / 90))
    top = ink[: len(ink) // 3].sum(axis=0)  # the upper arm ends on the side that is open
    half = len(top) // 2
    opening = top[-half:].sum() - top[:half].sum()
    if not opening:
        return glyph.text
    return (LESS if opening > 0 else GREATER)[signs.index(glyph.text) % len(LESS)]


def _ink(page: pdfium.PdfPage, box: Box) -> np.ndarray:
    """Render a part of the unturned page, as each pixel's difference from the background."""
    left, bottom, right, top = box
    x0, _, _, y1 = page.get_bbox()
    if not _area(box):
        return np.zeros((_SIGN_PIXELS, _SIGN_PIXELS))
    across, down = _SIGN_PIXELS / (right - left), _SIGN_PIXELS / (top - bottom)
    matrix = raw.FS_MATRIX(across, 0, 0, down, (x0 - left) * across, (top - y1) * down)
    area = raw.FS_RECTF(0, 0, _SIGN_PIXELS, _SIGN_PIXELS)
    bitmap = pdfium.PdfBitmap.new_native(_SIGN_PIXELS, _SIGN_PIXELS, raw.FPDFBitmap_BGR)
    bitmap.fill_rect((255, 255, 255, 255), 0, 0, _SIGN_PIXELS, _SIGN_PIXELS)
    rotation = page.get_rotation()
    page.set_rotation(0)
    raw.FPDF_RenderPageBitmapWithMatrix(bitmap, page, matrix, area, 0)
    page.set_rotation(rotation)
    grey = bitmap.to_numpy().mean(axis=2)
    bitmap.close()
    return np.asarray(abs(grey - np.median(grey)))


def _is_mark(text: str) -> bool:
    return all(category(character) == "Mn" for character in text)


def _upright(point: tuple[float, float], angle: int) -> tuple[float, float]:
    """Return how far along and above a point is, for text at some degrees anticlockwise."""
    (x, y), cos, sin = point, math.cos(math.radians(angle)), math.sin(math.radians(angle))
    return x * cos + y * sin, y * cos - x * sin


def _union(boxes: Iterable[Box]) -> Box:
    left, bottom, right, top = zip(*boxes, strict=True)
    return min(left), min(bottom), max(right), max(top)


def _area(box: Box) -> float:
    return (box[2] - box[0]) * (box[3] - box[1])


def _address(handle: ctypes.c_void_p) -> int:
    return ctypes.cast(handle, ctypes.c_void_p).value or 0
