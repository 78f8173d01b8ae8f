"""Pages read as pictures by a language model.

A model can fail, skip text or describe the page instead. So each page is also read in the usual
way, and that reading stands in for the model's or beside it.
"""

import io
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from PIL import Image

from spindle.ingest.document import Block
from spindle.ingest.readers.markdown import markdown_blocks
from spindle.ingest.readers.pages.ocr.picture import is_blank
from spindle.ingest.readers.pages.ocr.queue import Scan
from spindle.ingest.readers.pages.page import Page, mean_confidence
from spindle.language.normalise import fold
from spindle.language.terms import WORD
from spindle.models.gateway import ModelFault
from spindle.models.llm import Model, Query, Reply

LONGEST_SIDE = 2000  # pixels; providers scale a larger picture down

_QUALITY = 90
_LONGEST_PAGE = 40_000  # characters
_CONFIDENCE = 0.9  # a model gives none, and it can misread
_SURE = 0.85  # the confidence from which the usual reading can check a model's
_TELLING = 10  # words that it needs for that
_MOST_LACKING = 0.3  # of them; running headers and OCR's slips make up less
_BOTH = (
    "the model left out much of the text, so the page is stored both as it and as Spindle read it"
)
_FIGURE = "[Figure]"


@dataclass(frozen=True, slots=True)
class Sight:
    """A page for the model."""

    picture: Image.Image
    usual: Page | Scan


class Vision:
    """For one file."""

    def __init__(self, model: Model, owner: str, *, every_page: bool) -> None:
        self.every_page = every_page
        self.seen: dict[int, tuple[Block, ...]] = {}  # by page
        self.missed = 0  # pages that it was to read, and did not
        self._model, self._owner = model, owner

    def read(self, pages: Iterable[Page | Scan | Sight]) -> Iterator[Page | Scan]:
        """Gives each page on, to be read in the usual way. `merged` then joins the two."""
        for page, blocks in self._model.each(self._read, pages):
            if blocks:
                self.seen[page.number] = blocks
            self.missed += blocks is None
            yield page

    def merged(self, page: Page) -> Page:
        if not (blocks := self.seen.get(page.number)):
            return page
        made_by = f"vision ({self._model.name}, prompt {self._model.prompts['vision'].version})"
        words = set(WORD.findall(fold(page.text)))
        lacking = words.difference(*(WORD.findall(fold(block.text)) for block in blocks))
        is_sure = mean_confidence(page.lines) >= _SURE and len(words) >= _TELLING
        if not is_sure or len(lacking) <= _MOST_LACKING * len(words):
            return Page(page.number, blocks=blocks, extractor=made_by, scanned=True)
        return replace(page, blocks=blocks, extractor=f"{page.extractor}+{made_by}", warning=_BOTH)

    def _read(self, page: Page | Scan | Sight) -> tuple[Page | Scan, tuple[Block, ...] | None]:
        if not isinstance(page, Sight):
            return page, ()
        if is_blank(page.picture.convert("L")):  # a model would make something up
            return page.usual, ()
        query = Query({}, lambda reply: _blocks(reply, page.usual.number), _jpeg(page.picture))
        return page.usual, self._model.ask("vision", lambda _: query, self._owner)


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
