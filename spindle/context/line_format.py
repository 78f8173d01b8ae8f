"""How one memory is written as a line of a context, with its secrets masked.

Stored text is always a JSON string with no tag in it, so nothing that was stored can pass for a
heading or close the block. Nor does it have characters that a model reads and a person cannot see.
"""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import tzinfo
from enum import Enum
from functools import lru_cache
from pathlib import PurePath

from spindle.context.excerpts import Excerpt
from spindle.language.invisible import visible
from spindle.language.legal_citations import article_number
from spindle.language.normalise import one_line
from spindle.language.secret_masking import PLACEHOLDER, mask_secrets
from spindle.results import Hit, Item, Step
from spindle.store.edges import REVIEW_THRESHOLD

NOTE_WIDTH = 600  # characters that a note shows, unless it is given a share of the budget
_LABEL_WIDTH = 60
_CITED_WIDTH = 120
_HEADING_WIDTH = 120  # an article's title often says what its clauses are about
_MAX_SEARCHED = 12_000  # characters of a text that are searched for the part that was asked about


class ContextSection(Enum):
    """The sections of a context in the order in which they are printed, with their headings."""

    STANDING = "# Standing notes: pinned, or the user's own\n"
    TASKS = "# Open tasks\n"
    DECISIONS = "# Decisions and projects\n"
    LATELY = "# Lately\n"
    OVERVIEW = "# Overview\n"
    DETAIL = "# Episodes and details\n"
    CONCEPTS = "# Concepts\n"
    NEIGHBOURS = "# Neighbours\n"


@dataclass(frozen=True, slots=True)
class ContextLine:
    """A memory or a concept that is offered for a context."""

    section: ContextSection
    item: Item
    parent: str | None = None  # the id of the line that it is nested under
    via: Step | None = None  # the relation that leads to it from that line
    links: Sequence[Step] = ()
    # By id, the newer memories without which it is not shown, and how likely each is to replace it.
    needs: Mapping[str, float] = field(default_factory=dict)
    # These two are as of the time that the context speaks of.
    successor: str | None = None
    done: bool = False
    report: Item | None = None  # what may have finished an open task, to be quoted beside it
    # The share of the budget that it may take, beyond the least that it needs.
    share: float = 0
    excerpts: Sequence[Excerpt] = ()  # for a passage: what could be quoted, the smallest first
    joined: Sequence[Item] = ()  # the other hits that the quoted text has


def format_line(line: ContextLine, text: str, zone: tzinfo | None, *, names_scope: bool) -> str:
    """Return a line that quotes `text` for its memory. Both must be masked already."""
    item, pages = line.item, line.item.location.pages
    # Every prompt pays for the standing lines, so they leave out what their heading says.
    is_standing = line.section is ContextSection.STANDING
    if line.section is ContextSection.TASKS and not line.via:
        omits_kind = item.kind == "task"
    else:
        omits_kind = is_standing or item.kind in ("episode", "passage")
    has_author = item.author and not (is_standing and item.author == "user")
    name = item.title or (PurePath(item.source).name if item.source and not item.author else None)
    has_name = name and (item.title or item.kind in ("passage", "summary"))
    heading = _heading(item, text)
    words = [
        line.via and _arrow(line.via),
        *(f"[{each.id}]" for each in (item, *line.joined)),
        f"scope={_quote_unless_plain(item.scope or '')}" if names_scope else None,
        None if omits_kind else item.kind,
        item.at and f"{item.at.astimezone(zone):%Y-%m-%d}",
        has_name and f"in {quote(name or '', _LABEL_WIDTH)}",
        heading and f"under {quote(heading, _HEADING_WIDTH)}",
        pages and f"p. {pages[0]}",
        has_author and f"{_quote_unless_plain(item.author or '')}:",
        quote(text.replace("\n", " · ") if item.kind == "summary" else text, 2 * len(text)),
    ]
    if remarks := _remarks(line, zone):
        words.append(f"({'; '.join(remarks)})")
    return " ".join(word for word in words if word)


def cite(item: Item, zone: tzinfo | None) -> str:
    """Return the id, the day and the start of a memory that has no line of its own."""
    day = f" {item.at.astimezone(zone):%Y-%m-%d}" if item.at else ""
    return f"[{item.id}]{day} {quote(mask_item(item).text, _CITED_WIDTH)}"


def shortened(item: Item, width: int) -> str:
    """Return an item's text or, if it is longer than `width`, the part that was asked about."""
    if len(item.text) <= width:
        return item.text
    return one_line(_from_best_sentence(item, width), width)


def quote(text: str, width: int) -> str:
    """Return a text as a JSON string on one line, with anything that could open a tag escaped."""
    as_json = json.dumps(one_line(visible(text), width), ensure_ascii=False)
    return re.sub(r"<(?=\s*[/|\w])", r"\\u003c", as_json)


def mask_item(item: Item) -> Item:
    """Return an item without its secrets. Mask before cutting, since a cut can disguise one."""
    if isinstance(item, Hit):
        item = replace(item, path=tuple(_mask_step(step, item.text) for step in item.path))
    return replace(
        item,
        text=mask_text(item.text, item.key or item.title),
        detail=item.detail and mask_text(item.detail),
        title=item.title and mask_text(item.title),
        context=item.context and mask_text(item.context),
    )


@lru_cache(maxsize=1024)  # the standing lines and the open tasks come back with every turn
def mask_text(text: str, name: str | None = None) -> str:
    """Return a text without its invisible characters, which could split a secret, and its secrets.

    `name` is its key or title, such as "db.password".
    """
    return mask_secrets(visible(text), name).text


def is_secret_in(name: str, text: str) -> bool:
    """Return whether a text has a name only as a secret. A password can pass for a concept."""
    return name in text and name not in mask_text(text)


def _heading(item: Item, text: str) -> str | None:
    """Return the article or else the heading that a passage is under, unless its text has it."""
    if item.kind != "passage" or not (headings := item.location.headings):
        return None
    heading = next(filter(article_number, reversed(headings)), headings[-1])
    is_shown = heading == item.title or heading[:_LABEL_WIDTH] in one_line(text, _MAX_SEARCHED)
    return None if is_shown else mask_text(heading)


def _remarks(line: ContextLine, zone: tzinfo | None) -> list[str]:
    """Return what goes in brackets after a line's text."""
    item, remarks = line.item, []
    if line.done:
        remarks.append("done")
    if line.report:
        remarks.append(f"may be finished by {cite(line.report, zone)}")
    if item.status == "archived":
        remarks.append("long unused" if item.faded else "archived")
    if item.document:
        standing = str(replace(item.document, amendments=()))
        remarks.append(quote(mask_text(standing), 2 * _LABEL_WIDTH))
        for each in item.document.amendments:
            remarks.append(f"{quote(mask_text(each.label), 2 * _LABEL_WIDTH)} in [{each.id}]")
    if line.successor:
        remarks.append(f"superseded by [{line.successor}]")
    # Where an update is only just possible, both most likely hold, and the dates say enough.
    likely = (id for id, weight in line.needs.items() if weight >= REVIEW_THRESHOLD)
    remarks += [f"may be outdated by [{id}]" for id in likely if id != line.successor]
    remarks += [f"{_arrow(s)} [{s.id}]" for s in line.links if s.id != item.superseded_by]
    if item.detail:
        remarks.append("has detail")
    return remarks


def _from_best_sentence(item: Item, width: int) -> str:
    """Return a hit's text from the sentence that puts the most of the question's words in view."""
    if len(item.text) <= width or not isinstance(item, Hit) or not item.words:
        return item.text
    text, words = item.text[:_MAX_SEARCHED].lower(), [word.lower() for word in item.words]
    starts = [0, *(end.end() for end in re.finditer(r"[.!?;]\s+|\n", text))]
    best = max(starts, key=lambda at: sum(word in text[at : at + width] for word in words))
    return f"…{item.text[best:]}" if best else item.text


def _arrow(step: Step) -> str:
    relation = _quote_unless_plain(step.relation or "")
    return f"←{relation}" if step.backward else f"{relation}→"


def _quote_unless_plain(name: str) -> str:
    name = visible(name)
    return name if re.fullmatch(r"\w{1,30}", name) else quote(name, _LABEL_WIDTH)


def _mask_step(step: Step, text: str) -> Step:
    is_secret = step.kind == "concept" and is_secret_in(step.label, text)
    return replace(step, label=PLACEHOLDER if is_secret else mask_text(step.label))
