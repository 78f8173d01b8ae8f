"""Pages become a document, with an account of those that gave nothing."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import groupby

from spindle.errors import Unreadable
from spindle.ingest.document import Document
from spindle.ingest.readers.pages.layout.blocks import blocks_of
from spindle.ingest.readers.pages.layout.headings import Bookmark
from spindle.ingest.readers.pages.layout.running import without_running_lines
from spindle.ingest.readers.pages.layout.title import title_of
from spindle.ingest.readers.pages.page import Page


def assemble(
    pages: Sequence[Page],
    *,
    outline: Sequence[Bookmark] = (),
    stated_title: str = "",
    damage: str | None = None,
) -> Document:
    """`damage` is what is wrong with the file as a whole, though some pages may have been read."""
    pages = without_running_lines(pages)
    blocks = blocks_of(pages, outline)
    warnings = _grouped((page.number, page.warning) for page in pages)
    failures = _grouped((page.number, page.failure) for page in pages)
    if damage:
        failures = (damage, *failures)
    if not blocks:
        raise Unreadable(damage or "; ".join(failures or warnings) or "it holds no text")
    extractors = sorted(
        {page.extractor for page in pages if page.lines or page.fields or page.blocks}
    )
    return Document(
        extractor="+".join(extractors),
        title=title_of(stated_title, blocks),
        blocks=tuple(blocks),
        warnings=warnings,
        failures=failures,
    )


def _grouped(notes: Iterable[tuple[int, str | None]]) -> tuple[str, ...]:
    numbers = defaultdict(list)
    for number, note in notes:
        if note:
            numbers[note].append(number)
    return tuple(f"{_named(pages)}: {note}" for note, pages in numbers.items())


def _named(numbers: list[int]) -> str:
    """[1, 2, 3, 7] → "pages 1-3, 7"."""
    spans = []
    for _, run in groupby(enumerate(numbers), key=lambda pair: pair[1] - pair[0]):
        first, *rest = (number for _, number in run)
        spans.append(f"{first}-{rest[-1]}" if rest else str(first))
    return f"{'page' if len(numbers) == 1 else 'pages'} {', '.join(spans)}"
