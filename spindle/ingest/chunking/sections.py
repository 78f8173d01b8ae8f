"""A document's structure: the stretches that no chunk reaches across."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise

from spindle.ingest.chunking.divisions import unemphasised, with_divisions
from spindle.ingest.document import Block, Content, Document, Record
from spindle.language.legal import ARTICLE, division_level

_LONGEST_HEADING = 200  # characters of an article's first line that the heading path keeps
_SHORT = 200  # characters; a lead-in, snippet or caption this short means little alone
_TITLE_WITHIN = 12  # blocks; before a law's title come the issuer, the motto and the date
_LAW_TITLE = re.compile(
    r"(BỘ LUẬT|LUẬT|HIẾN PHÁP|PHÁP LỆNH|NGHỊ ĐỊNH|NGHỊ QUYẾT|THÔNG TƯ|QUYẾT ĐỊNH)(\s.*)?", re.DOTALL
)


@dataclass(frozen=True)
class Section:
    """Blocks of one content type under one heading, as one text."""

    title: str | None
    headings: tuple[str, ...]
    blocks: Sequence[Block]
    record: Record | None = None

    @cached_property
    def text(self) -> str:
        return "".join(self._pieces)

    @cached_property
    def starts(self) -> list[int]:
        """Each block's offset in `text`."""
        return [0, *accumulate(map(len, self._pieces[:-1]))]

    @cached_property
    def content(self) -> Content:
        body = [block for block in self.blocks if not block.heading] or self.blocks
        return max(body, key=lambda block: len(block.text)).content

    def context_parts(self) -> list[str]:
        """What a reader would need to place any chunk of this section."""
        parts = [self.title, *self.headings, self.record and self.record.author]
        # A table's later rows mean nothing without its header.
        parts += [b.text.partition("\n")[0] for b in self.blocks if b.content == "table"][:1]
        return list(dict.fromkeys(part for part in parts if part))

    def blocks_between(self, start: int, end: int) -> Sequence[Block]:
        return self.blocks[bisect_right(self.starts, start) - 1 : bisect_left(self.starts, end)]

    def lines_between(self, start: int, end: int) -> tuple[int, int] | None:
        first, last = self._line_at(start), self._line_at(end - 1)
        return (first, last) if first and last else None

    def _line_at(self, offset: int) -> int | None:
        if self.record:
            return self.record.line
        position = bisect_right(self.starts, offset) - 1
        line, breaks = self.blocks[position].line, self._line_breaks
        return line and line + bisect_left(breaks, offset) - bisect_left(
            breaks, self.starts[position]
        )

    @cached_property
    def _line_breaks(self) -> list[int]:
        return [match.start() for match in re.finditer("\n", self.text)]

    @cached_property
    def _pieces(self) -> list[str]:
        return [a.text + _joint(a, b) for a, b in pairwise(self.blocks)] + [self.blocks[-1].text]


def sections(blocks: Iterable[Block], title: str) -> list[Section]:
    """A heading stays with the text under it, so that none is lost and none is a hit alone."""
    found: list[Section] = []
    path: list[Block] = []
    current: list[Block] = []
    body = 0  # characters in `current` that are not headings

    def close() -> None:
        nonlocal current, body
        if current:
            found.append(Section(title, tuple(map(_label, path)), current))
        current, body = [], 0

    for block in with_divisions(blocks):
        if block.heading:
            if body or (path and block.heading <= path[-1].heading and _is_article(path[-1])):
                close()
            path = [above for above in path if not _ends(above, block)] + [block]
        elif body > _SHORT and len(block.text) > _SHORT and block.content != _last_long(current):
            close()
        current.append(block)
        body += 0 if block.heading else len(block.text)
    close()
    return found


def title_of(document: Document, name: str) -> str:
    """A Vietnamese law's title follows the national motto, and often spans two lines."""
    opening = [unemphasised(block.text) for block in document.blocks[:_TITLE_WITHIN]]
    for text, following in pairwise([*opening, ""]):
        if len(text) < _LONGEST_HEADING and (law := _LAW_TITLE.fullmatch(text)):
            subject = law[2] or (following if len(following) < _LONGEST_HEADING else "")
            return " ".join([law[1], *subject.replace("*", "").split()])
    return document.title or name


def _is_article(heading: Block) -> bool:
    return division_level(heading.text.partition("\n")[0]) == ARTICLE


def _last_long(blocks: list[Block]) -> Content:
    return next((b.content for b in reversed(blocks[-20:]) if len(b.text) > _SHORT), "text")


def _ends(above: Block, heading: Block) -> bool:
    """Whether a new heading ends an open one. Between two divisions of a law, their words decide:
    a chapter holds its articles even where both are set in one font."""
    levels = [division_level(block.text.partition("\n")[0]) for block in (above, heading)]
    if all(levels):
        return levels[0] >= levels[1]
    return above.heading >= heading.heading


def _label(heading: Block) -> str:
    return " ".join(heading.text[:_LONGEST_HEADING].split())


def _joint(before: Block, after: Block) -> str:
    if before.line and after.line:
        return "\n" * max(after.line - before.line - before.text.count("\n"), 1)
    runs_on = before.page != after.page and after.text[0].islower() and before.text[-1].isalpha()
    return " " if runs_on and not before.heading and after.text[1:2] != ")" else "\n\n"
