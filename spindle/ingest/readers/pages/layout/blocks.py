"""Make blocks of the lines of all pages."""

from collections.abc import Iterator, Sequence

from spindle.ingest.document import Block
from spindle.ingest.readers.pages.layout import cues
from spindle.ingest.readers.pages.layout.headings import Bookmark, Piece, heading_levels
from spindle.ingest.readers.pages.layout.joining import Joiner
from spindle.ingest.readers.pages.layout.paragraphs import Paragraph, paragraphs_of
from spindle.ingest.readers.pages.page import Page, mean_confidence
from spindle.language.normalise import clean

_MAX_DIVISION_TITLE = 250  # characters; anything longer is the article's text, run in


def blocks_of(pages: Sequence[Page], outline: Sequence[Bookmark]) -> list[Block]:
    pieces = list(_pieces(pages))
    blocks = list(map(_block, pieces, heading_levels(pieces, outline)))
    blocks += [Block("\n".join(page.fields), page=page.number) for page in pages if page.fields]
    blocks += [block for page in pages for block in page.blocks]
    return sorted(blocks, key=lambda block: block.page or 0)


def _pieces(pages: Sequence[Page]) -> Iterator[Piece]:
    joiner = Joiner(line.text for page in pages for line in page.lines)
    before = None
    for page in pages:
        for paragraph in paragraphs_of(page, before):
            text = joiner.join([line.text for line in paragraph.lines])
            label = cues.division_label(text)
            if paragraph.division and len(text) > _MAX_DIVISION_TITLE and label != text:
                yield Piece(label, paragraph, page)
                yield Piece(text.removeprefix(label).strip(), Paragraph(paragraph.lines), page)
            else:
                yield Piece(text, paragraph, page)
        before = page.lines[-1] if page.lines else None


def _block(piece: Piece, heading: int) -> Block:
    lines = piece.paragraph.lines
    return Block(
        clean(piece.text),
        content="table" if lines[0].table else "text",
        heading=heading,
        page=piece.page.number,
        confidence=round(mean_confidence(lines), 3),
    )
