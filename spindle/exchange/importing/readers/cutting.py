"""Cutting Markdown, or a plain log, into headings and the texts of entries."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from textwrap import dedent

from markdown_it import MarkdownIt

from spindle.exchange.importing.readers import stamps
from spindle.ingest.document import Block
from spindle.ingest.readers.markdown import markdown_blocks

_PARSER = MarkdownIt("commonmark").disable("inline")
_MARKER = re.compile(r" {0,3}(?:[-*+•]|\d{1,9}[.)])(?:\s+|$)")
_NOTATION = re.compile(r"\s*(?:[-*+] +)?`?\[Node:")
_FENCE = re.compile(r"\s*(?:```|~~~)")
_WHOLE_SENTENCE = re.compile(r"[^\sa-z].*[.!?。]\s*")
_LIST_OF_SENTENCES = 3  # lines; so many whole sentences are notes, and no wrapped paragraph


@dataclass(frozen=True)
class Cut:
    text: str
    lines: tuple[int, int]
    heading: int = 0  # its level
    is_bullet: bool = False


def cuts(text: str) -> list[Cut]:
    lines = text.split("\n")
    found: list[Cut] = []
    for block in markdown_blocks(text):
        first, own = block.line or 1, block.text.split("\n")
        last = first + len(own) - 1
        if block.heading:
            found.append(Cut(block.text, (first, first), block.heading))
        elif block.content == "text" or _is_fenced_notation(own):
            found += _entries(block, first)
        elif block.content == "code" and found and not found[-1].heading:
            before = found[-1]
            added = "\n".join(lines[before.lines[1] : last]).rstrip()
            found[-1] = replace(
                before, text=f"{before.text}\n{added}", lines=(before.lines[0], last)
            )
        else:
            found.append(Cut(block.text, (first, last)))
    return found


def _is_fenced_notation(lines: list[str]) -> bool:
    inside = [line for line in lines if line.strip() and not _FENCE.match(line)]
    return bool(inside) and all(map(_NOTATION.match, inside))


def _entries(block: Block, first: int) -> Iterator[Cut]:
    lines = block.text.split("\n")
    if block.content == "code":
        lines = ["" if _FENCE.match(line) else line for line in lines]
    for start, end in pairwise([*sorted(_starts(lines)), len(lines)]):
        marker = _MARKER.match(lines[start].lstrip())
        opening = lines[start].lstrip()[marker.end() if marker else 0 :]
        rest = "\n".join(lines[start + 1 : end]).rstrip()
        if text := f"{opening}\n{dedent(rest) if marker else rest}".strip():
            last = first + start + (rest.count("\n") + 1 if rest else 0)
            yield Cut(text, (first + start, last), is_bullet=bool(marker))


def _starts(lines: list[str]) -> set[int]:
    """The lines on which an entry begins."""
    starts = {0}
    if _MARKER.match(lines[0]):
        items = (t for t in _PARSER.parse("\n".join(lines)) if t.type == "list_item_open")
        starts |= {item.map[0] for item in items if item.level == 1 and item.map}
    elif len(lines) >= _LIST_OF_SENTENCES and all(map(_WHOLE_SENTENCE.fullmatch, lines)):
        return set(range(len(lines))) if lines[0][0] != ">" else starts
    is_fenced = False
    for number, line in enumerate(lines):
        is_fenced ^= bool(_FENCE.match(line))
        if not is_fenced and (
            line[:1] == "•" or _NOTATION.match(line) or _is_logged(number, lines)
        ):
            starts.add(number)
    return starts


def _is_logged(number: int, lines: list[str]) -> bool:
    """A wrapped sentence may also have a date at the start of a line."""
    if not stamps.LEADING.match(lines[number]):
        return False
    return bool(stamps.LEADING.match(lines[0])) or not lines[number - 1][-1:].islower()
