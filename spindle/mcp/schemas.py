"""The schemas of the tools' arguments and results, and conversions to them.

All of it lands in an agent's context, so unset fields are left out. Clients see the names of the
nested classes, and would be sent any docstring of theirs.
"""

from pathlib import PurePath
from typing import Any, Required, cast

from typing_extensions import TypedDict

from spindle.language.invisible import visible
from spindle.results import Hit, Item

_EXCERPT_LENGTH = 4000  # characters of a hit; a passage, or a table's row with its header, fits
_MAX_LINKS = 50
_MAX_LENGTH = 50_000  # characters of a text or a detail


class To(TypedDict):
    relation: str
    id: str


class Link(TypedDict):
    relation: str
    backward: bool
    id: str
    label: str


class Version(TypedDict):
    id: str
    at: str
    text: str


class Memo(TypedDict, total=False):
    id: Required[str]
    kind: Required[str]
    text: Required[str]
    scope: str
    status: str
    pinned: bool
    tags: list[str]
    key: str
    title: str
    heading: str
    document: str
    source: str
    pages: list[int]
    lines: list[int]
    author: str
    at: str
    superseded_by: str
    may_be_closed_by: str
    score: float
    found_by: str
    has_more: bool
    detail: str
    metadata: dict[str, Any]
    links: list[Link]
    history: list[Version]


class RecallResult(TypedDict):
    memories: list[Memo]


class Pair(TypedDict):
    id: str
    kind: str
    earlier: Memo
    later: Memo


class ListResult(TypedDict, total=False):
    memories: list[Memo]
    doubts: list[Pair]
    next_offset: int


class ContextResult(TypedDict):
    context: str
    tokens: int


class ObserveResult(TypedDict):
    context: str
    route: str
    stored: list[str]
    outcome: str


class Outcome(TypedDict):
    outcome: str


def as_memo(
    item: Item, *, whole: bool = False, names_scope: bool = False, shows_folder: bool = True
) -> Memo:
    """Convert an item, with an excerpt. `whole` adds the rest, the detail, metadata and links."""
    width, detail = _MAX_LENGTH if whole else _EXCERPT_LENGTH, item.detail or ""
    links = sorted(item.links, key=lambda step: step.kind == "concept")
    fields: dict[str, Any] = {
        name: getattr(item, name)
        for name in ("id", "kind", "pinned", "key", "title", "source", "author", "superseded_by")
    }
    fields |= {
        "may_be_closed_by": item.may_be_closed_by,
        "text": item.text[:width],
        "scope": names_scope and item.scope,
        "status": "faded" if item.faded else item.status != "active" and item.status,
        "document": item.document and str(item.document),
        "tags": list(item.tags),
        "heading": " › ".join(item.location.headings[-2:]),
        "pages": list(item.location.pages),
        "lines": list(item.location.lines or ()),
        "at": item.at and item.at.isoformat(timespec="minutes"),
        "has_more": len(item.text) > width or len(detail) > (_MAX_LENGTH if whole else 0),
    }
    if item.source and not shows_folder and PurePath(item.source).is_absolute():
        fields["source"] = PurePath(item.source).name
    if isinstance(item, Hit):
        fields |= {"score": round(item.score, 2), "found_by": item.found_by}
    if whole:
        fields["detail"] = detail[:_MAX_LENGTH]
        fields["metadata"] = dict(item.metadata)
        fields["links"] = [
            Link(relation=step.relation or "", backward=step.backward, id=step.id, label=step.label)
            for step in links[:_MAX_LINKS]
        ]
    return cast(Memo, {name: value for name, value in fields.items() if value})


def as_version(item: Item) -> Version:
    """Convert one of a memory's earlier values."""
    at = item.at.isoformat(timespec="minutes") if item.at else ""
    return Version(id=item.id, at=at, text=item.text[:_EXCERPT_LENGTH])


def without_invisible(reply: Any) -> Any:
    """Return a reply without invisible characters in any of its strings, at any depth."""
    if isinstance(reply, str):
        return visible(reply)
    if isinstance(reply, dict):
        return {visible(name): without_invisible(value) for name, value in reply.items()}
    if isinstance(reply, list):
        return [without_invisible(each) for each in reply]
    return reply
