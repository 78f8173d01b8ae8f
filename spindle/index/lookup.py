"""Reading memories out of the index without a search: `get`, `items`, `history`, and links."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from datetime import date
from typing import Any

import numpy as np

from spindle.errors import InvalidInput, NotFound
from spindle.index.filters import Filter
from spindle.index.graph import Arcs
from spindle.index.integer_types import RowNumber, Slot, Vertex, is_memory, slots_in
from spindle.index.memories import KINDS
from spindle.index.scope_index import Index
from spindle.index.successors import last_successors
from spindle.index.task_reports import possible_report
from spindle.language import facets
from spindle.language.normalise import clean, one_line
from spindle.results import Item, Step
from spindle.store.edges import MAY_REPEAT, MAY_UPDATE, REVIEW_THRESHOLD, Edge
from spindle.store.items import TIERS, item_fields, unknown_id
from spindle.store.states import STATUSES

_LABEL_LENGTH = 80  # characters of a memory that name it on a path
_MOST_STEPS = 4096  # that an index remembers


def resolve(index: Index | None, id: object, scope: str) -> tuple[Index, Vertex]:
    """Return the index and the vertex for an id, or raise `NotFound`.

    A merged memory's id gives its survivor. `scope` is named in the error.
    """
    id = id.id if isinstance(id, Item) else id
    vertex = index.vertex(clean(str(id)).strip()) if index else None
    if index is None or vertex is None:
        raise unknown_id(str(id), scope)
    if is_memory(vertex) and not index.listed[vertex := index.survivor(vertex)]:
        raise unknown_id(str(id), scope)
    return index, vertex


def id_or_opening_of(index: Index | None, name: str) -> str:
    """Return the id of the first passage of the file with a name, or else the name as it is."""
    if index is None or isinstance(name, Item) or index.vertex(str(name)) is not None:
        return name
    with suppress(NotFound):
        passages = items(index, Filter(("passage",), source=name))
        if len(files := {passage.source for passage in passages}) > 1:
            raise InvalidInput(f"{name} has {len(files)} documents.", "Name one file.")
        return passages[0].id if passages else name
    return name


def get(index: Index | None, id: object, scope: str) -> Item:
    """Return the memory or concept with an id, with its `links`, less the unlikely updates."""
    index, vertex = resolve(index, id, scope)
    arcs = index.graph.arcs_from(np.array([vertex]))
    weak = arcs.edges[arcs.weights < REVIEW_THRESHOLD].tolist()
    unlikely = {edge for edge in weak if index.graph.relation(edge) in (MAY_UPDATE, MAY_REPEAT)}
    links = [
        step(index, head, edge, arc_type)
        for arc_type, head, edge in sorted(_as_tuples(arcs))
        if (head < 0 or index.listed[head]) and edge not in unlikely
    ]
    return replace(item(index, vertex), links=tuple(dict.fromkeys(links)))


def item(index: Index, vertex: Vertex) -> Item:
    """Return the memory or concept at a vertex, without its links."""
    if is_memory(vertex):
        return Item(**fields(index, vertex))
    id, name, stored_at = index.graph.concept(vertex)
    at = stored_at.astimezone(index.zone)
    scope = index.commit.scope if index.commit else None
    return Item(id=id, text=name, kind="concept", tier=TIERS["concept"], scope=scope, stored_at=at)


def fields(index: Index, slot: Slot, day: date | None = None) -> dict[str, Any]:
    """Return the keyword arguments for a memory's `Item` or `Hit`.

    Its document stands as on `day`, which defaults to today.
    """
    row = index.memories.row(slot)
    state, energy = index.states.of(row["id"]), None
    if state.kind != "passage":
        energy = round(float(index.energy(slice(slot, slot + 1))[0]), 2)
    found = item_fields(row, state, index.sources.by_id.get(row["source_id"]), energy, index.zone)
    found["scope"] = index.commit.scope if index.commit else None
    if state.is_open_task:
        found["may_be_closed_by"] = possible_report(index, slot)
    if index.documents:
        day = day or index.clock().astimezone(index.zone).date()
        found["document"] = index.documents.describe(slot, row["title"], day)
    return found


def step(index: Index, vertex: Vertex, edge: RowNumber | None = None, arc_type: int = 0) -> Step:
    """Return the step of a path that reaches a vertex along an edge, or that starts there."""
    if (known := index.steps.get(key := (vertex, edge, arc_type))) is None:
        if len(index.steps) >= _MOST_STEPS:
            index.steps.clear()
        known = index.steps[key] = _make_step(index, *key)
    return known


def _make_step(index: Index, vertex: Vertex, edge: RowNumber | None, arc_type: int) -> Step:
    relation, backward = None if edge is None else index.graph.relation(edge), bool(arc_type % 2)
    if not is_memory(vertex):
        concept = index.graph.concept(vertex)
        return Step(concept.id, "concept", concept.name, relation, backward)
    row = index.memories.row(vertex)
    opened = [each for each in row["headings"] or () if each[:_LABEL_LENGTH] in row["text"]]
    label = (row["ref"] and row["title"]) or (opened[-1] if opened else row["text"])
    kind = KINDS[index.states["kind"][vertex]]
    return Step(row["id"], kind, one_line(label, _LABEL_LENGTH), relation, backward)


def edges_of(index: Index, vertex: Vertex) -> list[Edge]:
    """Return the edges that touch a vertex, as the store has them."""
    graph, arcs = index.graph, index.graph.arcs_from(np.array([vertex]))
    edges = []
    for (arc_type, other, edge), weight in zip(
        _as_tuples(arcs), arcs.weights.tolist(), strict=True
    ):
        tail, head = map(index.id, (other, vertex) if arc_type % 2 else (vertex, other))
        restored = None if np.isnan(graph.restored[edge]) else float(graph.restored[edge])
        relation, made_by = graph.relation(edge), graph.made_by(edge)
        edges.append(Edge(tail, relation, head, round(weight, 4), made_by, restored))
    return edges


def items(
    index: Index,
    filter: Filter,
    status: str | None = None,
    page: slice = slice(None),
    *,
    newest_first: bool = False,
) -> list[Item]:
    """Return a page of a listing: passages by source and position, then the rest by time.

    With `newest_first` the rest come first, from the latest, and the passages keep their order.
    """
    if filter == Filter(("concept",)):
        concepts = (item(index, vertex) for vertex in index.graph.concepts().tolist())
        wanted = [found for found in concepts if status in (None, found.status)]
        return sorted(wanted, key=lambda found: found.text)[page]

    def order(slot: Slot) -> tuple[bool, str, float, int, str]:
        row = index.memories.row(slot)
        if file := index.sources.by_id.get(row["source_id"]):
            return newest_first, file.path, 0, row["position"], ""
        at, number = (row["at"] or row["stored_at"]).timestamp(), int(index.memories["order"][slot])
        if newest_first:
            return False, "", -at, -number, row["id"]
        return True, "", at, number, row["id"]

    mask = filter.narrow(index.listed, index)
    if status is not None:
        mask = mask & (index.shown_statuses == STATUSES.index(status))
    return [item(index, slot) for slot in sorted(slots_in(mask), key=order)[page]]


def tags(index: Index) -> list[str]:
    """Return the tags of the listed memories and of the files, in lower case and sorted."""
    memories, listed = index.memories, index.listed
    found = {tag for tag in memories.tags if listed[memories.with_facet(tag)].any()}
    found.update(facets.tag(tag) for file in index.sources.by_id.values() for tag in file.tags)
    return sorted(tag.removeprefix(facets.TAG) for tag in found)


def history(index: Index | None, id_or_key: str, scope: str) -> list[Item]:
    """Return every value that a memory or a key has had, oldest first."""
    if index and index.vertex(id_or_key) is not None:
        _, vertex = resolve(index, id_or_key, scope)
        if not is_memory(vertex):  # a concept has no history
            return [item(index, vertex)]
        slots = [vertex]
    else:
        slots = index.memories.with_facet(facets.keyed(id_or_key)).tolist() if index else []
    if index is None or not slots:
        raise NotFound(
            f"No memory in scope {scope!r} has the id or key {id_or_key!r}.",
            "`spindle list` shows them.",
        )
    return [item(index, slot) for slot in _versions(slots, index)]


def _versions(slots: list[Slot], index: Index) -> list[Slot]:
    """Return the memories with all that they replaced or were replaced by, oldest first."""
    replaced: dict[Slot, list[Slot]] = defaultdict(list)
    for slot in slots_in((index.states["superseded_by"] | index.states["merged_into"]) > 0):
        if (later := index.replaced_by(slot)) is not None:
            replaced[later].append(slot)
    current = set(last_successors(np.array(slots), index))
    found, earlier = set(current), current
    while earlier := {old for slot in earlier for old in replaced[slot]} - found:
        found |= earlier

    def order(slot: Slot) -> tuple[bool, float, int]:
        at, number = index.last_said(slot)
        return slot in current, index.memories["stored_at"][slot] if np.isnan(at) else at, number

    return sorted((slot for slot in found if index.listed[slot]), key=order)


def latest_turns(index: Index, conversation: str | None, count: int) -> list[Slot]:
    """Return the last `count` turns of a conversation, oldest first."""
    slots = index.memories.with_facet(facets.conversation(conversation))
    slots = slots[index.states["status"][slots] != STATUSES.index("deleted")]
    return list(slots[np.argsort(index.memories["order"][slots])[-count:]].tolist())


def _as_tuples(arcs: Arcs) -> list[tuple[int, Vertex, RowNumber]]:
    return list(zip(arcs.types.tolist(), arcs.heads.tolist(), arcs.edges.tolist(), strict=True))
