"""Drawing a note's piece of the short-term graph."""

from collections.abc import Sequence
from datetime import datetime
from itertools import islice
from typing import Any

from spindle.ids import make_id
from spindle.language import facets
from spindle.language.citations import citations
from spindle.language.mentions import article_key, mentioned
from spindle.language.work import is_inflected_verb, subject
from spindle.recall import lookup
from spindle.recall.index import Index
from spindle.results import Hit
from spindle.store.edges import Edge, handed_over
from spindle.store.inbox import Entry
from spindle.store.states import State

_MOST_CONCEPTS = 50
_READ = 20_000  # characters that are searched for them
_MOST_ASSOCIATIONS = 3
_ACTIVATED = 0.6  # the score from which a turn counts as having activated a memory
_ASSOCIATION = 0.3  # its weight: weak, until `confirm` says that it helped


def add_node(entry: Entry, node: dict[str, Any], *, pinned: bool = False) -> None:
    """With its state, and the concepts that it mentions."""
    id, text = node["id"], node["text"][:_READ]
    entry.nodes.append(node)
    entry.states.append(State(id, node["kind"], pinned, settled=False, restored_at=entry.stored_at))
    cited = {article_key(c.laws[0], c.article): c.written for c in citations(text) if c.laws}
    named = [pair for pair in (cited | mentioned(text)).items() if _is_a_name(pair[1], text)]
    for key, name in named[:_MOST_CONCEPTS]:
        concept = {"id": make_id("concept", key), "key": key, "text": name}
        entry.concepts.append(concept | {"stored_at": node["stored_at"]})
        entry.edges.append(Edge(id, "mentions", concept["id"]))


def _is_a_name(name: str, text: str) -> bool:
    """Notes open with "TODO" or a verb, and a capital there makes no concept."""
    return bool(subject(name)) and not (text.startswith(name) and is_inflected_verb(name))


def associate(entry: Entry, hits: Sequence[Hit], previous: str | None) -> None:
    """Tie a turn to the one before it, and to the memories that it activated."""
    id = entry.nodes[0]["id"]
    if previous:
        entry.edges.append(Edge(previous, "next", id))
    activated = (hit for hit in hits if hit.score >= _ACTIVATED and hit.id != previous)
    for hit in islice(activated, _MOST_ASSOCIATIONS):
        entry.edges.append(Edge(id, "related_to", hit.id, _ASSOCIATION, "rule", entry.stored_at))


def holders(key: str, index: Index) -> list[int]:
    """The memories that have a key's value today: one, unless a user has revived another."""
    slots = index.memories.with_facet(facets.keyed(key))
    heirs = {heir for slot in slots.tolist() if index.listed[heir := index.heir(slot)]}
    return sorted(heirs, key=index.last_said)


def supersede(entry: Entry, old: int, index: Index) -> None:
    """The note takes over the older one's links and its pin."""
    new, id = entry.states[0], index.id(old)
    entry.patches[id] = {"superseded_by": new.id}
    entry.states[0] = new._replace(pinned=new.pinned or index.states.of(id).pinned)
    entry.edges.append(Edge(new.id, "supersedes", id, made_by="user"))
    entry.edges.extend(handed_over(lookup.edges_of(index, old), id, new.id))


def take_key(entry: Entry, old: int, at: datetime, index: Index) -> None:
    """A value that is dated before the current one joins the history, and displaces nothing."""
    if at.timestamp() >= index.memories["at"][old] or index.memories["at"][old] > entry.stored_at:
        supersede(entry, old, index)
        return
    note = entry.states[0] = entry.states[0]._replace(superseded_by=index.id(old))
    entry.edges.append(Edge(index.id(old), "supersedes", note.id, made_by="user"))
