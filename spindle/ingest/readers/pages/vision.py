"""Pages read as pictures by a language model. One that it fails on goes its usual way."""

import io
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from PIL import Image

from spindle.ingest.document import Block
from spindle.ingest.readers.markdown import markdown_blocks
from spindle.ingest.readers.pages.ocr.picture import is_blank
from spindle.ingest.readers.pages.ocr.queue import Scan
from spindle.ingest.readers.pages.page import Page
from spindle.models.gateway import ModelFault
from spindle.models.llm import Model, Query, Reply

LONGEST_SIDE = 2000  # pixels; providers scale a larger picture down

_QUALITY = 90
_LONGEST_PAGE = 40_000  # characters
_CONFIDENCE = 0.9  # a model gives none, and it can misread
_FIGURE = "[Figure]"


@dataclass(frozen=True, slots=True)
class Sight:
    """A page for the model, and what to do with it if the model fails."""

    picture: Image.Image
    otherwise: Page | Scan


class Vision:
    """For one file."""

    def __init__(self, model: Model, owner: str, *, every_page: bool) -> None:
        self.every_page = every_page
        self.seen = self.missed = 0  # of the pages that it was to read
        self._model, self._owner = model, owner

    def read(self, pages: Iterable[Page | Scan | Sight]) -> Iterator[Page | Scan]:
        for page, missed in self._model.each(self._read, pages):
            self.seen += isinstance(page, Page) and bool(page.blocks)
            self.missed += missed
            yield page

    def _read(self, page: Page | Scan | Sight) -> tuple[Page | Scan, bool]:
        if not isinstance(page, Sight):
            return page, False
        if is_blank(page.picture.convert("L")):  # a model would make something up
            return page.otherwise, False
        number = page.otherwise.number
        query = Query({}, lambda reply: _blocks(reply, number), _jpeg(page.picture))
        if blocks := self._model.ask("vision", lambda _: query, self._owner):
            made_by = f"vision ({self._model.name}, prompt {self._model.prompts['vision'].version})"
            return Page(number, blocks=blocks, extractor=made_by, scanned=True), False
        return page.otherwise, True


def _blocks(reply: Reply, number: int) -> tuple[Block, ...]:
    blocks = tuple(
        replace(
            block,
            content="figure" if block.text.startswith(_FIGURE) else block.content,
            page=number,
            line=None,
            confidence=_CONFIDENCE,
        )
        for block in markdown_blocks(reply.text("page", _LONGEST_PAGE))
    )
    if not any(character.isalnum() for block in blocks for character in block.text):
        raise ModelFault("its reply was empty")
    return blocks


def _jpeg(picture: Image.Image) -> bytes:
    picture = picture.convert("RGB")
    picture.thumbnail((LONGEST_SIDE, LONGEST_SIDE), Image.Resampling.LANCZOS)
    picture.save(file := io.BytesIO(), "JPEG", quality=_QUALITY)
    return file.getvalue()
