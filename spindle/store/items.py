"""Stored rows as `Item`s."""

from collections.abc import Collection, Mapping
from typing import Any

from spindle.errors import InvalidInput, NotFound
from spindle.results import Item, Location
from spindle.store.changes import Source, read_sources
from spindle.store.snapshot import Snapshot

TIERS = {
    **dict.fromkeys(("fact", "decision", "milestone", "summary", "concept"), "L1"),
    **dict.fromkeys(("preference", "project", "task", "episode"), "L2"),
    **dict.fromkeys(("solution", "passage"), "L3"),
}
STATUSES = ("active", "archived")

_AS_STORED = (
    *("id", "kind", "pinned", "key", "ref", "text", "detail", "title", "author", "at"),
    *("stored_at", "superseded_by", "content", "confidence"),
)
ITEM_COLUMNS = (*_AS_STORED, "status", "source", "source_id", "pages", "headings", "lines", "index")


def unknown_id(id: str, scope: str) -> NotFound:
    return NotFound(f"No memory in scope {scope!r} has the id {id!r}. `spindle list` shows them.")


def require_one_of(what: str, value: str | None, accepted: Collection[str]) -> None:
    if value is not None and value not in accepted:
        raise InvalidInput(f"No {what} is called {value!r}. Give one of: {', '.join(accepted)}.")


def item_fields(row: Mapping[str, Any], source: Source) -> dict[str, Any]:
    lines = tuple(row["lines"]) or None
    return {name: row[name] for name in _AS_STORED} | {
        "tier": TIERS[row["kind"]],
        "status": source.status if row["status"] == "active" else row["status"],
        "source": row["source"] or source.path,
        "location": Location(tuple(row["pages"]), tuple(row["headings"]), lines, row["index"]),
    }


def read_passages(snapshot: Snapshot, **among: Collection[str]) -> list[Item]:
    """By source, and in their order within it."""
    rows = snapshot.rows("nodes", ITEM_COLUMNS, **among)
    sources = {s.id: s for s in read_sources(snapshot, id=set(rows["source_id"]))}
    ordered = sorted(rows.to_dicts(), key=lambda r: (sources[r["source_id"]].path, r["index"]))
    return [Item(**item_fields(row, sources[row["source_id"]])) for row in ordered]


def describe_sources(snapshot: Snapshot) -> list[dict[str, Any]]:
    passages = dict(snapshot.rows("nodes", ["source_id"])["source_id"].value_counts().rows())
    return [
        {
            "path": s.path,
            "status": s.status,
            "complete": s.complete,
            "passages": passages.get(s.id, 0),
        }
        for s in sorted(read_sources(snapshot), key=lambda source: source.path)
    ]


def read_concepts(snapshot: Snapshot, **among: Collection[str]) -> list[Item]:
    rows = snapshot.rows("concepts", ["id", "text", "stored_at"], **among).sort("text")
    return [Item(**row, kind="concept", tier=TIERS["concept"]) for row in rows.to_dicts()]
