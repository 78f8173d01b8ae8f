"""Putting what was worked out without the lock into the tables. The caller publishes."""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

from spindle.exchange.importing import ledger
from spindle.exchange.importing.entry import Placed
from spindle.exchange.importing.keys import settle_keys
from spindle.exchange.importing.ledger import Ledger
from spindle.exchange.importing.linking import Piece
from spindle.store.edges import Edge, edge_rows, existing, read_edges
from spindle.store.edits import rewrite_nodes
from spindle.store.filing import write_entries
from spindle.store.removal import remove_nodes, summaries_over
from spindle.store.schemas import frame
from spindle.store.snapshot import Snapshot
from spindle.store.tombstones import without_barred
from spindle.store.writer import Writer

_EXTRACTOR = "import"
_WORDING = ("text", "detail", "title", "headings", "terms", "facets", "vector")


def write_pieces(
    writer: Writer, path: str, pieces: Sequence[Piece], lifts: Collection[str], now: datetime
) -> tuple[int, int]:
    """Returns how many were added, and how many were forgotten meanwhile. The rest another import
    has brought meanwhile."""
    writer.delete("tombstones", writer.rows("tombstones", ["serial"], key=lifts))
    book = Ledger.read(writer)
    allowed = [piece for piece in pieces if not _is_forgotten(piece.placed, book)]
    there = existing(writer, [piece.placed.id for piece in allowed])
    fresh = [piece for piece in allowed if piece.placed.is_new and piece.placed.id not in there]
    _rewrite(writer, [piece for piece in allowed if piece.placed.is_outdated])

    entries = [piece.graph for piece in fresh]
    settle_keys(writer, entries, now)
    write_entries(writer, entries, _EXTRACTOR)
    concepts = {concept["id"] for entry in entries for concept in entry.concepts}
    stated = [
        edge._asdict() | {"extractor": _EXTRACTOR, "origin": piece.placed.id}
        for piece in fresh
        for edge in piece.stated
        if {edge.tail, edge.head} <= concepts
    ]
    writer.append("edges", frame("edges", stated))

    unlisted = [piece.placed for piece in fresh if not book.has(piece.placed.id)]
    # Words that came back have been counted under the id that they first had.
    wordings = [(each.id, each.wording if each.id == each.key else None) for each in unlisted]
    ledger.record(writer, path, wordings, ())
    return len(fresh), len(pieces) - len(allowed)


def write_links(writer: Writer, path: str, links: Mapping[str, Edge]) -> int:
    """Returns how many have both of their ends."""
    there = existing(writer, {end for edge in links.values() for end in (edge.tail, edge.head)})
    whole = {key: edge for key, edge in links.items() if {edge.tail, edge.head} <= there}
    writer.append("edges", edge_rows(_wanted(writer, list(whole.values())), _EXTRACTOR))
    ledger.record(writer, path, (), whole)
    return len(whole)


def new_places(
    snapshot: Snapshot, known: Sequence[Placed], given_up: Collection[str] = ()
) -> dict[str, dict[str, Any]]:
    """The columns to rewrite where an entry is on other lines now, or its file has moved. A copy
    of a file that is still there takes over only the memories which that one has `given_up`."""
    by_id = {placed.id: placed for placed in known}
    columns = ["id", "whole", "imported_from", "source", "lines"]
    rows = snapshot.rows("nodes", columns, whole=by_id.keys()).drop_nulls("imported_from")
    gone = {file for file in set(rows["imported_from"]) if not Path(file).exists()}
    places = {}
    for id, whole, file, source, lines in rows.iter_rows():
        placed = by_id[whole]
        here = {"source": placed.label, "lines": list(placed.entry.lines or ())}
        is_its_file = file in gone or file == placed.file or whole in given_up
        if is_its_file and here != {"source": source, "lines": lines}:
            places[id] = here | {"position": placed.index, "imported_from": placed.file}
    return places


def move(writer: Writer, known: Sequence[Placed], given_up: Collection[str]) -> None:
    """Note where the entries are now. A file that has vanished gives them up."""
    places = new_places(writer, known, given_up)
    files = set(writer.rows("nodes", ["imported_from"], id=places.keys())["imported_from"])
    ledger.drop_lines(writer, [f for f in files if not Path(f).exists()], places.keys())
    rewrite_nodes(writer, places)


def _rewrite(writer: Writer, pieces: Sequence[Piece]) -> None:
    """Give memories their lines' present wording. They keep their ids, dates and states."""
    nodes = {piece.placed.id: piece.graph.nodes[0] for piece in pieces}
    old = writer.rows("nodes", ["id", "text"], id=nodes.keys()).iter_rows()
    reworded = [id for id, text in old if text != nodes[id]["text"]]
    remove_nodes(writer, summaries_over(writer, reworded))  # the next night writes them again
    rewrite_nodes(writer, {id: {c: node[c] for c in _WORDING} for id, node in nodes.items()})


def _is_forgotten(placed: Placed, book: Ledger) -> bool:
    _, barring = without_barred(placed.entry.text, placed.label, book.tombstones)
    return placed.id in book.tombstones or bool(barring)


def _wanted(snapshot: Snapshot, edges: Sequence[Edge]) -> list[Edge]:
    """Those that are not stored yet, and have both of their ends."""
    there = existing(snapshot, {end for edge in edges for end in (edge.tail, edge.head)})
    stored = {edge.key for edge in read_edges(snapshot, tail={edge.tail for edge in edges})}
    fresh = {e.key: e for e in edges if {e.tail, e.head} <= there and e.key not in stored}
    return list(fresh.values())
