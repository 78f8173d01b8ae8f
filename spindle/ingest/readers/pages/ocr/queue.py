"""Read the pages that need OCR side by side, and keep all pages in order."""

from collections import deque
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace

from PIL import Image

from spindle import progress
from spindle.cores import usable_cores
from spindle.ingest.document import ReadOptions
from spindle.ingest.readers.pages.ocr.picture import is_blank
from spindle.ingest.readers.pages.ocr.recognise import Recogniser
from spindle.ingest.readers.pages.page import Page

UNREAD_PICTURE = "any text inside its large picture was not read"

# OCR has found more than a stamp if it saw this much more text than the layer has.
_MORE_THAN_A_STAMP = 1.2
_STRAY_CHARACTERS = 15


@dataclass(frozen=True, slots=True)
class Scan:
    """A page that has to be read from its picture."""

    number: int
    picture: Image.Image
    reason: str | None = None  # why its text layer would not do
    short_layer: Page | None = None  # kept after all if the picture adds nothing to it


def read_in_order(pages: Iterable[Page | Scan], total: int, options: ReadOptions) -> list[Page]:
    """`pages` is drawn on only as fast as OCR goes, so few pictures are in memory at once."""
    recogniser = Recogniser(options)
    workers = usable_cores()
    done: list[Page] = []
    running: deque[Future[Page]] = deque()

    def finish(page: Page) -> None:
        done.append(page)
        progress.advance("pages", len(done), total)

    pool = ThreadPoolExecutor(workers, thread_name_prefix="ocr")
    try:
        for page in pages:
            if isinstance(page, Page):
                finish(page)
            else:
                running.append(pool.submit(_read, page, recogniser))
            while running and (len(running) > workers or running[0].done()):
                finish(running.popleft().result())
        while running:
            finish(running.popleft().result())
    finally:
        pool.shutdown(cancel_futures=True)
    return sorted(done, key=lambda page: page.number)


def _read(scan: Scan, recogniser: Recogniser) -> Page:
    layer = scan.short_layer
    if is_blank(scan.picture):
        return layer or Page(scan.number, warning="blank")
    page, seen = recogniser.read(scan.number, scan.picture)
    if layer and seen is not None:
        known = len(layer.text) + sum(map(len, layer.fields))
        if seen <= _MORE_THAN_A_STAMP * known + _STRAY_CHARACTERS:
            return layer
    if layer and seen is None and not scan.reason:  # a captioned figure, and no OCR to be had
        return replace(layer, warning=UNREAD_PICTURE)
    if page.failure and not page.lines and scan.reason:
        return replace(page, failure=f"{scan.reason}, and {page.failure}")
    return page
