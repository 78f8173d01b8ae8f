"""Read a PDF page's form fields, and its text layer as lines in the order that it draws them."""

import ctypes
import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from spindle.language.normalise import clean
from spindle.readers.layout.page import Box, PageContent, PageLine, PageWord
from spindle.readers.pdf.geometry import (
    MARK_RISE,
    MARK_SIZE,
    RAISED_DIGITS,
    char_origin,
    on_page,
    size_and_angle,
)
from spindle.readers.pdf.right_to_left import Word, right_to_left_lines

_TICKED = {raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON}
_TYPED = {raw.FPDF_FORMFIELD_TEXTFIELD, raw.FPDF_FORMFIELD_COMBOBOX, raw.FPDF_FORMFIELD_LISTBOX}

_SCRIPT_REACH = 1.0  # in ems: how far from the text before it a subscript may start
_WORD_SPACE = 0.15  # in ems: a narrower gap is kerning

_WRAP_HYPHEN = "\x02"  # pdfium's stand-in for a hyphen and the line end after it
_LINE = re.compile(f"[^\r\n{_WRAP_HYPHEN}]+{_WRAP_HYPHEN}?")
_WORD = re.compile(r"\S+")
_MEANINGLESS = re.compile("[\x80-\x9f\ue000-\uf8ff\ufffd\U000f0000-\U0010ffff]")
_SYMBOL_BULLET = re.compile("[\uf000-\uf0ff\x7f]")  # as Symbol and Wingdings fonts encode them
_LIGATURES = str.maketrans(
    {"ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl", "ﬅ": "st", "ﬆ": "st", "\x02": "-"}
)
# Declared weights are unreliable, so the name counts too. The last three are TeX's.
_BOLD_NAME = re.compile(rb"(?i:bold|black|heavy|demi)|-Medi\b|[BS]X(?:TI)?\d|CMB\d")
_BOLD_WEIGHT = 680  # pdfium derives weights from stem widths, which puts some italics above 600
# Digits that may be a footnote mark or a power: after a figure, a stop or a word, not a variable.
_FOOTNOTE_MARK = re.compile(r"(?:[0-9.,;:)”]|[^\W\d]{2})(?:\r\n)?(?=[0-9]{1,2}[.,;:)]?(?!\S))")
_DIGITS = re.compile("[0-9]+")
_MARK_REACH = 1.5  # in ems from the start of the character before it, at most
_SMALLEST_PICTURE = (100, 12)  # points wide and high; a few words need this, and most logos less
_AFTER_LATIN = re.compile("(?<=[A-Za-z])(?=[\u05d0-\u05ea\u0621-\u064a])")
_FORCE_BOLD = 1 << 18  # a font descriptor flag


@dataclass(frozen=True, slots=True)
class TextLayer:
    """A page's text, with the evidence on whether it can be trusted."""

    page: PageContent
    characters: str  # as the file has them, before any cleaning
    unmapped: int  # glyphs whose font does not say which character they are
    turn: int  # degrees clockwise at which the text is displayed
    covered: float  # the share of the page under images
    shapes: int  # drawn paths


@dataclass(frozen=True, slots=True)
class _GlyphRun:
    """A word, with its position and font."""

    text: str
    box: Box  # left, bottom, right, top
    size: float
    bold: bool
    angle: int  # degrees anticlockwise


def read_text_layer(page: pdfium.PdfPage, number: int) -> TextLayer:
    """Read a page's lines, turned so that most of its text is upright."""
    glyphs, pieces = _glyphs(page)
    frame = _Frame(page.get_bbox(), _main_angle(pieces))
    rotation = page.get_rotation()
    if rotation != frame.angle:  # pdfium orders text as displayed, which scrambles sideways lines
        page.set_rotation(frame.angle)
        glyphs, pieces = _glyphs(page)
        page.set_rotation(rotation)
    lines = tuple(_rejoin_lines(_line(piece, frame) for piece in pieces))
    images, shapes = _images_and_shapes(page)
    area = sum((right - left) * (top - bottom) for left, bottom, right, top in images)
    pictures = _free_pictures([frame.place(box) for box in images], lines, frame.size)
    return TextLayer(
        PageContent(number, lines, *frame.size, fields=_filled_fields(page), pictures=pictures),
        glyphs.characters,
        glyphs.unmapped,
        (rotation - frame.angle) % 360,
        area / math.prod(frame.size),
        shapes,
    )


class _Glyphs:
    """The characters that pdfium finds on a page."""

    def __init__(self, textpage: pdfium.PdfTextPage) -> None:
        self._textpage, self._page = textpage, textpage.raw
        self.unmapped = 0
        # One at a time, since the indexes of pdfium's whole text drift from those of its boxes.
        self.characters = "".join(map(self._character, range(textpage.count_chars())))

    def lines(self) -> Iterator[list[_GlyphRun]]:
        """Yield the words of each line."""
        characters = self._with_raised_digits()
        lines = [range(*line.span()) for line in _LINE.finditer(characters)]
        rebuilt = right_to_left_lines(self._textpage, characters, lines)
        for words in (
            each for line in lines for each in rebuilt.get(line, [self._words(characters, line)])
        ):
            runs: list[_GlyphRun] = []
            for word, box, index in words:
                bullet = not runs and _SYMBOL_BULLET.fullmatch(word)
                if text := "•" if bullet else _legible(word):
                    size, angle = size_and_angle(self._page, index)
                    runs.append(_GlyphRun(text, box, size, self._is_bold(index), angle))
            if runs:
                yield runs

    def _words(self, characters: str, line: range) -> Iterable[Word]:
        for word in _WORD.finditer(characters, line.start, line.stop):
            start, end = self._box(word.start()), self._box(word.end() - 1)
            box = (
                min(start.left, end.left),
                min(start.bottom, end.bottom),
                max(start.right, end.right),
                max(start.top, end.top),
            )
            yield Word(word[0], box, word.start())

    def _with_raised_digits(self) -> str:
        """Return the text with raised digits as superscripts.

        Otherwise a footnote mark after 750 would make it 7501.
        """
        characters = list(self.characters)
        for mark in _FOOTNOTE_MARK.finditer(self.characters):
            before = mark.start() + len(mark[0].rstrip()) - 1
            digits = _DIGITS.match(self.characters, mark.end())
            if digits and self._is_raised(mark.end(), before):
                characters[slice(*digits.span())] = (RAISED_DIGITS[int(d)] for d in digits[0])
        return "".join(characters)

    def _is_raised(self, index: int, before: int) -> bool:
        size, _ = size_and_angle(self._page, before)
        if size_and_angle(self._page, index)[0] > MARK_SIZE * size:
            return False
        (x0, y0), (x1, y1) = char_origin(self._page, before), char_origin(self._page, index)
        return y1 - y0 >= MARK_RISE * size and math.dist((x0, y0), (x1, y1)) <= _MARK_REACH * size

    def _character(self, index: int) -> str:
        code = raw.FPDFText_GetUnicode(self._page, index)
        if code == ord(_WRAP_HYPHEN) and raw.FPDFText_IsHyphen(self._page, index):
            return _WRAP_HYPHEN
        # Without a map pdfium returns the font's own code, which is often right if it is ASCII.
        plain = ord(" ") <= code <= ord("~")
        if code > 0x10FFFF or (not plain and raw.FPDFText_HasUnicodeMapError(self._page, index)):
            self.unmapped += 1
            return "\x00"
        return chr(code)

    def _box(self, index: int) -> raw.FS_RECTF:
        box = raw.FS_RECTF()
        raw.FPDFText_GetLooseCharBox(self._page, index, box)
        return box

    def _is_bold(self, index: int) -> bool:
        name, flags = ctypes.create_string_buffer(256), ctypes.c_int()
        raw.FPDFText_GetFontInfo(self._page, index, name, len(name), flags)
        return bool(
            flags.value & _FORCE_BOLD
            or _BOLD_NAME.search(name.value)
            or raw.FPDFText_GetFontWeight(self._page, index) >= _BOLD_WEIGHT
        )


def _legible(word: str) -> str:
    """Join surrogate pairs, spell out ligatures, and drop characters that have no meaning."""
    paired = word.encode("utf-16", "surrogatepass").decode("utf-16", "ignore")
    spaced = _AFTER_LATIN.sub(" ", paired)  # the space is often lost where the direction changes
    return clean(_MEANINGLESS.sub("", spaced.translate(_LIGATURES)))


def _glyphs(page: pdfium.PdfPage) -> tuple[_Glyphs, list[list[_GlyphRun]]]:
    with closing(page.get_textpage()) as textpage:
        glyphs = _Glyphs(textpage)
        return glyphs, list(glyphs.lines())


def _main_angle(pieces: list[list[_GlyphRun]]) -> int:
    """Return the right angle at which most of the text runs."""
    lengths: Counter[int] = Counter()
    for piece in pieces:
        lengths[piece[0].angle] += sum(len(run.text) for run in piece)
    return max((0, 90, 180, 270), key=lengths.__getitem__)


@dataclass(frozen=True, slots=True)
class _Frame:
    """The page's coordinates, turned so that text at `angle` degrees anticlockwise is upright."""

    page: Box
    angle: int

    @property
    def size(self) -> tuple[float, float]:
        _, _, width, height = self.place(self.page)
        return width or 1.0, height or 1.0

    def place(self, box: Box) -> Box:
        """Convert a PDF box (left, bottom, right, top) to an upright (left, top, right, bottom)."""
        x0, y0, x1, y1 = self.page
        left, bottom, right, top = box
        return {
            0: (left - x0, y1 - top, right - x0, y1 - bottom),
            90: (bottom - y0, left - x0, top - y0, right - x0),
            180: (x1 - right, bottom - y0, x1 - left, top - y0),
            270: (y1 - top, x1 - right, y1 - bottom, x1 - left),
        }[self.angle]


def _line(runs: list[_GlyphRun], frame: _Frame) -> PageLine:
    boxes = [frame.place(run.box) for run in runs]
    sizes: Counter[float] = Counter()
    for run in runs:
        sizes[run.size] += len(run.text)
    size = sizes.most_common(1)[0][0]
    _, top, _, bottom = next(box for run, box in zip(runs, boxes, strict=True) if run.size == size)
    worded = [run for run in runs if any(map(str.isalpha, run.text))] or runs
    return PageLine(
        text=" ".join(run.text for run in runs),
        left=min(box[0] for box in boxes),
        top=top,
        right=max(box[2] for box in boxes),
        bottom=bottom,
        size=size,
        bold=all(run.bold for run in worded),
        rotated=runs[0].angle != frame.angle,
        words=tuple(
            PageWord(run.text, box[0], box[2]) for run, box in zip(runs, boxes, strict=True)
        ),
    )


def _rejoin_lines(pieces: Iterator[PageLine]) -> list[PageLine]:
    """Rejoin the lines that pdfium breaks before and after a superscript or subscript."""
    lines: list[PageLine] = []
    for piece in pieces:
        if lines and _continues_line(lines[-1], piece):
            lines[-1] = _extended(lines[-1], piece)
        else:
            lines.append(piece)
    return lines


def _continues_line(line: PageLine, piece: PageLine) -> bool:
    if line.rotated or piece.rotated or not line.level_with(piece):
        return False
    return piece.left >= line.right - _SCRIPT_REACH * line.size


def _extended(line: PageLine, piece: PageLine) -> PageLine:
    touches = piece.left - line.right < _WORD_SPACE * line.size
    closes = piece.text[0] in f".,;:){RAISED_DIGITS}"
    return line.followed_by(piece, "" if touches and closes else " ")


def _images_and_shapes(page: pdfium.PdfPage) -> tuple[list[Box], int]:
    """Return the box of each image, and the number of drawn paths."""
    images, shapes = [], 0
    for item in page.get_objects(filter=[raw.FPDF_PAGEOBJ_IMAGE, raw.FPDF_PAGEOBJ_PATH]):
        if item.type == raw.FPDF_PAGEOBJ_PATH:
            shapes += 1
            continue
        images.append(on_page((0.0, 0.0, 1.0, 1.0), item))  # an image is a unit square
    return images, shapes


def _free_pictures(
    images: list[Box], lines: tuple[PageLine, ...], page: tuple[float, float]
) -> tuple[Box, ...]:
    """Return the pictures that could hold words, and that have no text laid over them."""
    joined: list[Box] = []
    for left, top, right, bottom in sorted(images, key=lambda box: (round(box[0]), box[1])):
        box = max(left, 0), max(top, 0), min(right, page[0]), min(bottom, page[1])
        if joined and math.dist(joined[-1][2:], (box[2], box[1])) < 1:  # printers cut it in strips
            box = (*joined.pop()[:2], *box[2:])
        joined.append(box)
    upright = [(line.centre, line.middle) for line in lines if not line.rotated]
    return tuple(
        (left, top, right, bottom)
        for left, top, right, bottom in joined
        if right - left >= _SMALLEST_PICTURE[0]
        and bottom - top >= _SMALLEST_PICTURE[1]
        and not any(left < x < right and top < y < bottom for x, y in upright)
    )


def _filled_fields(page: pdfium.PdfPage) -> tuple[str, ...]:
    """Return what was typed or ticked in the page's form, each as "name: value"."""
    if not page.formenv:
        return ()
    fields = []
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        widget = raw.FPDFPage_GetAnnot(page, index)
        try:
            fields.append(_form_field(page.formenv, widget))
        finally:
            raw.FPDFPage_CloseAnnot(widget)
    return tuple(dict.fromkeys(filter(None, fields)))  # each button of a group gives its value


def _form_field(form: object, widget: object) -> str | None:
    def text(getter: Callable[..., int]) -> str:
        length = getter(form, widget, None, 0)
        buffer = ctypes.create_string_buffer(length)
        getter(form, widget, ctypes.cast(buffer, ctypes.POINTER(raw.FPDF_WCHAR)), length)
        return " ".join(clean(buffer.raw.decode("utf-16-le", "ignore")).split())

    kind = raw.FPDFAnnot_GetFormFieldType(form, widget)
    if kind not in _TICKED | _TYPED:
        return None
    secret = raw.FPDFAnnot_GetFormFieldFlags(form, widget) & raw.FPDF_FORMFLAG_TEXT_PASSWORD
    value = text(raw.FPDFAnnot_GetFormFieldValue)
    if not value or secret or (kind in _TICKED and value == "Off"):
        return None
    name = text(raw.FPDFAnnot_GetFormFieldAlternateName) or text(raw.FPDFAnnot_GetFormFieldName)
    return f"{name}: {value}" if name else value
