"""Build the nodes, concepts and edges that a note or a turn adds to the inbox."""

from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Any

from spindle.ids import make_id
from spindle.language.completion import CLOSING_THRESHOLD
from spindle.language.legal_citations import find_citations
from spindle.language.named_entities import article_key, mentioned_concepts
from spindle.language.search_terms import is_inflected_verb, task_terms
from spindle.results import Hit
from spindle.store.edges import CLOSES, MAY_CLOSE, REVIEW_THRESHOLD, Edge
from spindle.store.inbox import InboxEntry
from spindle.store.states import State

_MAX_CONCEPTS = 50
_SEARCHED_CHARACTERS = 20_000  # of a text, for its concepts
_MAX_ASSOCIATIONS = 3
_ACTIVATED_SCORE = 0.6  # a turn is linked to the hits that score at least this
_ASSOCIATION_WEIGHT = 0.3  # weak, until `confirm` says that the hit helped


def add_node(
    entry: InboxEntry, node: dict[str, Any], *, pinned: bool = False, inferred: bool = False
) -> None:
    """Add a node to an entry, with its state and the concepts that it mentions."""
    id, text = node["id"], node["text"][:_SEARCHED_CHARACTERS]
    entry.nodes.append(node)
    state = State(id, node["kind"], pinned, settled=False, inferred=inferred)
    entry.states.append(state._replace(restored_at=entry.stored_at))
    cited = {
        article_key(law, citation.article): citation.written
        for citation in find_citations(text)
        if (law := citation.law_key)
    }
    named = [
        pair for pair in (cited | mentioned_concepts(text)).items() if _is_a_name(pair[1], text)
    ]
    for key, name in named[:_MAX_CONCEPTS]:
        concept = {"id": make_id("concept", key), "key": key, "text": name}
        entry.concepts.append(concept | {"stored_at": node["stored_at"]})
        entry.edges.append(Edge(id, "mentions", concept["id"]))


def _is_a_name(name: str, text: str) -> bool:
    """Reject an opening "TODO" or verb, whose capital letter does not make it a name."""
    return bool(task_terms(name)) and not (text.startswith(name) and is_inflected_verb(name))


def link_turn(
    entry: InboxEntry, previous: str | None, hits: Sequence[Hit], closings: Mapping[str, float]
) -> None:
    """Link a turn to the `previous` one, to the best `hits` that it recalled, and to tasks.

    `closings` gives, by id, how likely it is that the turn finished each task.
    """
    id = entry.nodes[0]["id"]
    if previous:
        entry.edges.append(Edge(previous, "next", id))
    # A link to a recent turn keeps a task at the head of prompts, which its own end must not do.
    ended = (task for task, likelihood in closings.items() if likelihood >= REVIEW_THRESHOLD)
    linked = {previous, *ended}
    activated = (hit for hit in hits if hit.score >= _ACTIVATED_SCORE and hit.id not in linked)
    for hit in islice(activated, _MAX_ASSOCIATIONS):
        edge = Edge(id, "related_to", hit.id, _ASSOCIATION_WEIGHT, "rule", entry.stored_at)
        entry.edges.append(edge)
    entry.edges.extend(closing_edge(id, task, likelihood) for task, likelihood in closings.items())


def closing_edge(report: str, task: str, likelihood: float) -> Edge:
    """Return the edge from a report to a task: a closing if it is likely enough, else a doubt."""
    if likelihood >= CLOSING_THRESHOLD:
        return Edge(report, CLOSES, task)
    return Edge(report, MAY_CLOSE, task, likelihood)
