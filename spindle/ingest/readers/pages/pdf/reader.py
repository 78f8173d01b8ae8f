"""Read a PDF, deciding for each page where its text comes from."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from spindle.errors import Unreadable
from spindle.ingest.document import Document, ReadOptions, Vision
from spindle.ingest.limits import require_within
from spindle.ingest.readers.pages.assemble import assemble
from spindle.ingest.readers.pages.ocr.queue import UNREAD_PICTURE, Scan, read_in_order
from spindle.ingest.readers.pages.page import Page
from spindle.ingest.readers.pages.pdf import soundness
from spindle.ingest.readers.pages.pdf.file import PdfFile
from spindle.ingest.readers.pages.pdf.tables import with_tables
from spindle.ingest.readers.pages.vision import LONGEST_SIDE, Sight, merged, shown


def read_pdf(path: Path, options: ReadOptions) -> Document:
    with PdfFile(path, options.password) as pdf:
        require_within(options.limits, "pages", pdf.page_count)
        routed: Iterable[Page | Scan] = (_route(pdf, n) for n in range(1, pdf.page_count + 1))
        if vision := options.vision:
            routed = shown(vision, (_for(vision, page, pdf) for page in routed))
        pages = read_in_order(routed, pdf.page_count, options)
        pages = [merged(vision, page) for page in pages] if vision else pages
        return assemble(
            with_tables(pages, pdf),
            outline=pdf.outline(),
            stated_title=pdf.title(),
            damage=pdf.damage,
        )


def _for(vision: Vision, page: Page | Scan, pdf: PdfFile) -> Page | Scan | Sight:
    """The model gets what the text layer does not tell: scans, broken text and large figures."""
    if isinstance(page, Scan) or page.warning == UNREAD_PICTURE or vision.every_page:
        with suppress(Unreadable):
            return Sight(pdf.colour_picture(page.number, LONGEST_SIDE), page)
    return page


def _route(pdf: PdfFile, number: int) -> Page | Scan:
    """The page from its text layer where that is sound, else its picture for OCR."""
    try:
        layer = pdf.text_layer(number)
        if fault := soundness.fault(layer):
            return Scan(number, pdf.picture(number), reason=fault)
        if soundness.may_be_a_stamp(layer):
            reason = "it is a scan" if soundness.is_all_picture(layer) else None
            return Scan(number, pdf.picture(number), reason, short_layer=layer.page)
    except Unreadable as error:
        return Page(number, failure=str(error))
    if soundness.is_mostly_a_figure(layer):
        return replace(layer.page, warning=UNREAD_PICTURE)
    return layer.page
