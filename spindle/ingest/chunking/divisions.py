"""The chapters and articles of a law as headings, however the file sets them."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from spindle.ingest.document import Block
from spindle.language.legal import ARTICLE, division_level

_BELOW_ANY_HEADING = 6  # Markdown's and HTML's deepest level
_EMPHASISED = re.compile(r"\s*(\*{1,3}|_{1,3})(.+?)\1(.*)", re.DOTALL)
_NUMBER_ALONE = re.compile(r"\S+ ?[\w.]+\s*")


def with_divisions(blocks: Iterable[Block]) -> list[Block]:
    """Make a heading of each "Điều 5." or "Article 5" that the file set as plain text."""
    found: list[Block] = []
    quotation = _Quotation()
    for block in blocks:
        if found and _is_title_of(block, found[-1]):
            found[-1] = replace(found[-1], text=f"{found[-1].text}\n{unemphasised(block.text)}")
        elif block.heading:
            found.append(replace(block, heading=0) if quotation.holds(block.text) else block)
        elif block.content == "text":
            found += _split(block, quotation)
        else:
            found.append(block)
    return found


def unemphasised(text: str) -> str:
    """ "**Điều 5.** Tên" → "Điều 5. Tên"."""
    marked = _EMPHASISED.fullmatch(text)
    return marked[2] + marked[3] if marked else text


class _Quotation:
    """An amending law quotes whole articles of another, and they are not its own."""

    def __init__(self) -> None:
        self._open = False

    def holds(self, line: str) -> bool:
        line = unemphasised(line).strip()
        inside = self._open or (line.startswith(("“", '"')) and bool(division_level(line[1:])))
        self._open = inside and not line.rstrip(".;,* ").endswith(("”", '"'))
        return inside


def _split(block: Block, quotation: _Quotation) -> Iterator[Block]:
    lines = block.text.split("\n")
    start = 0
    for number, line in enumerate(lines):
        level = 0 if quotation.holds(line) else division_level(unemphasised(line))
        if not level or (number > start and _is_wrapped_reference(line, lines[number - 1])):
            continue
        yield from _block_of(block, lines[start:number], start)
        below = lines[number + 1 : number + 2]
        heading = [line, *(below if below and _names_it(below[0], line) else ())]
        for made in _block_of(block, list(map(unemphasised, heading)), number):
            yield replace(made, heading=_BELOW_ANY_HEADING + level)
        start = number + len(heading)
    yield from _block_of(block, lines[start:], start)


def _is_wrapped_reference(line: str, above: str) -> bool:
    """ "… theo quy định tại" and, on the next line, "Điều 22."."""
    ends_a_sentence = _NUMBER_ALONE.fullmatch(line) or line.rstrip().endswith((".", ";", ","))
    return above.rstrip()[-1:].islower() and bool(ends_a_sentence)


def _names_it(line: str, division: str) -> bool:
    """ "QUY TẮC GIAO THÔNG" under "Chương II"."""
    alone = len(division.split()) <= 2
    return alone and line.isupper() and "\n" not in line and not division_level(unemphasised(line))


def _is_title_of(block: Block, before: Block) -> bool:
    is_chapter = before.heading and 0 < division_level(before.text) < ARTICLE
    return bool(is_chapter) and block.content == "text" and _names_it(block.text, before.text)


def _block_of(block: Block, lines: list[str], offset: int) -> Iterator[Block]:
    if (text := "\n".join(lines)).strip():
        yield replace(block, text=text, line=block.line and block.line + offset)
