"""Choose an engine, find which way up a page is, and judge what was read."""

import threading
from collections.abc import Iterable
from dataclasses import replace
from statistics import median

from PIL import Image

from spindle.errors import Unreadable
from spindle.ingest.document import ReadOptions
from spindle.ingest.readers.pages.ocr import rapid, tesseract
from spindle.ingest.readers.pages.ocr.engine import Engine
from spindle.ingest.readers.pages.ocr.picture import straightened, stroke_width
from spindle.ingest.readers.pages.ocr.vietnamese import looks_vietnamese, repaired
from spindle.ingest.readers.pages.page import Line, Page, mean_confidence

_MIN_CHARACTERS = 3  # engines find a letter or two in any photograph
_MIN_DOUBTFUL = 20  # characters; fewer, read without confidence, are the shapes in a photograph
_ILLEGIBLE_LINE = 0.6  # of the confidence below which a whole page counts as garbled
_MIN_PROSE = 6  # lines; among fewer, the second line of a heading could set the measure
_BOLD_STROKE = 1.2  # times the page's usual stroke width; bold faces are 1.3 to 1.8 times


class Recogniser:
    """OCR for the pages of one file. Several threads may use it at once."""

    def __init__(self, options: ReadOptions) -> None:
        self._options = options
        self._engine: Engine | None = None
        self._choosing = threading.Lock()

    def read(self, number: int, picture: Image.Image) -> tuple[Page, int | None]:
        """The page, and how many characters were seen on it, kept or not; None if OCR never ran."""
        try:
            with self._choosing:
                engine = self._engine = self._engine or _choose(self._options)
            picture, lines = _best_way_up(engine, picture)
        except Unreadable as error:
            return Page(number, failure=str(error)), None
        page = Page(number, tuple(lines), *picture.size, extractor=engine.name, scanned=True)
        page = _judged(page, engine)
        return replace(page, lines=_with_weights(page.lines, picture)), _characters(lines)


def _choose(options: ReadOptions) -> Engine:
    languages = options.ocr_languages
    if options.ocr == "off":
        raise Unreadable("OCR is turned off")
    if options.ocr == "rapidocr":
        return rapid.Rapid(languages)
    try:
        return tesseract.Tesseract(languages)
    except Unreadable:
        if options.ocr == "auto" and rapid.can_read(languages):
            return rapid.Rapid(languages)
        raise


def _best_way_up(engine: Engine, picture: Image.Image) -> tuple[Image.Image, list[Line]]:
    picture, sideways = straightened(picture)
    attempts: list[tuple[Image.Image, list[Line]]] = []
    for turn in (90, 270, 0, 180) if sideways else (0, 180, 90, 270):
        turned = picture.rotate(turn, expand=True)
        lines = engine.read(turned)
        if _characters(lines) >= _MIN_CHARACTERS:
            attempts.append((turned, lines))
            if _is_upright(lines, engine):
                break
        elif turn == 0 and not attempts:
            break  # turning will not make a photograph into text
    return max(attempts, key=lambda attempt: mean_confidence(attempt[1]), default=(picture, []))


def _is_upright(lines: list[Line], engine: Engine) -> bool:
    confidence = mean_confidence(lines)
    if confidence >= engine.doubtful_below:
        return True
    # Vietnamese read without its language data is doubtful however it is turned.
    return confidence >= engine.garbled_below and looks_vietnamese(line.text for line in lines)


def _judged(page: Page, engine: Engine) -> Page:
    nothing = replace(page, lines=())
    confidence = mean_confidence(page.lines)
    if looks_vietnamese(line.text for line in page.lines):
        if remedy := engine.vietnamese_remedy():
            return replace(nothing, failure=remedy)
        page = replace(page, lines=tuple(replace(ln, text=repaired(ln.text)) for ln in page.lines))
    if confidence < engine.doubtful_below and _characters(page.lines) < _MIN_DOUBTFUL:
        return replace(nothing, warning="no text found; it may be a photograph or a drawing")
    if confidence < engine.garbled_below:
        return replace(
            nothing, failure="OCR gave only garbled text; rescan it, or set the OCR languages"
        )
    floor = _ILLEGIBLE_LINE * engine.garbled_below
    kept = [line for line in page.lines if line.confidence >= floor and _characters([line])]
    if _characters(page.lines) - _characters(kept) >= _MIN_DOUBTFUL:
        page = replace(page, failure="some lines were illegible to OCR and are left out")
    if mean_confidence(kept) < engine.doubtful_below:
        page = replace(page, warning="OCR was unsure, so expect misread words")
    return replace(page, lines=tuple(kept))


def _characters(lines: Iterable[Line]) -> int:
    return sum(character.isalnum() for line in lines for character in line.text)


def _with_weights(lines: tuple[Line, ...], picture: Image.Image) -> tuple[Line, ...]:
    """Neither engine reports bold type, which is all that marks many headings."""
    if not lines:
        return lines
    strokes = [stroke_width(picture, line) for line in lines]
    # Where small print prevails the median is too thin, but lines in mid-sentence are not bold.
    prose = sorted(s for line, s in zip(lines, strokes, strict=True) if line.text[0].islower())
    usual = max(median(strokes), prose[len(prose) * 4 // 5] if len(prose) >= _MIN_PROSE else 0)
    return tuple(
        replace(line, bold=stroke >= _BOLD_STROKE * usual)
        for line, stroke in zip(lines, strokes, strict=True)
    )
