"""What a context offers, most needed first: task chains, then what answers and its summaries, then
concept trees, then plain neighbours."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from spindle.language import facets
from spindle.recall import lookup
from spindle.recall.context.page import Line, Section
from spindle.recall.index import Index
from spindle.recall.index.graph import LINKED_BACK, SUMMARY_OF_BACK
from spindle.recall.question import Question
from spindle.results import Hit, Item, Step

_RELEVANT = 0.5  # of the best score; a weaker hit is a plain neighbour
_CHAIN = ("leads_to", "enables", "supports", "part_of")
# A long list of any of these would leave no room for what was asked about.
_OTHER_TASKS = 3
_SUMMARIES = 2
_CONCEPTS = 4
_BRANCHES = 3
_DEPTH = 2


def candidates(
    question: str, hits: Sequence[Hit], conversation: str | None, index: Index
) -> Iterator[Line]:
    """Lazily, since a budget seldom reaches the end."""
    slots = index.memories.slots
    asks = index.memories.with_facet(facets.QUESTION)  # they would only echo the question
    hits = [hit for hit in hits if slots[hit.id] not in asks]
    least = _RELEVANT * hits[0].score if hits else 0
    relevant = [hit for hit in hits if hit.found_by != "graph" and hit.score >= least]
    yield from _task_chains(hits, index)
    if conversation is not None and not lookup.latest_turns(index, conversation, 1):
        yield from (_line(Section.OVERVIEW, item, index) for item in _last_conversation(index))
    for hit in relevant:
        yield _line(Section.OVERVIEW if hit.tier == "L1" else Section.DETAIL, hit, index)
    for slot in islice(_summaries([slots[hit.id] for hit in relevant], index), _SUMMARIES):
        yield _line(Section.OVERVIEW, lookup.item(index, slot), index)
    for vertex in islice(_concepts(question, hits, index), _CONCEPTS):
        yield Line(Section.CONCEPTS, lookup.item(index, vertex))
        yield from _branches(Section.CONCEPTS, vertex, index, None)
    yield from (_line(Section.NEIGHBOURS, hit, index) for hit in hits)  # the page drops repeats


def _task_chains(hits: Sequence[Hit], index: Index) -> Iterator[Line]:
    """The open tasks that were hit, or whose chain was, and then the latest of the others."""
    is_open = index.states["open_task"]
    if not is_open.any():
        return
    found = np.array([index.memories.slots[hit.id] for hit in hits], int)
    arcs = index.graph.arcs_from(found[:_BRANCHES])
    chained = arcs.heads[((arcs.ways | 1) == LINKED_BACK) & (arcs.heads >= 0)]
    asked = [int(slot) for slot in dict.fromkeys((*found, *chained)) if is_open[slot]]
    rest = np.setdiff1d(np.flatnonzero(is_open), asked)
    others = rest[np.argsort(-index.memories["order"][rest])[:_OTHER_TASKS]].tolist()
    for group in (asked[: 2 * _OTHER_TASKS], others):
        yield from (Line(Section.TASKS, lookup.item(index, slot)) for slot in group)
        for slot in group:
            yield from _branches(Section.TASKS, slot, index, _CHAIN)


def _branches(
    section: Section, root: int, index: Index, relations: Sequence[str] | None
) -> Iterator[Line]:
    level, seen = [root], {root}
    for _ in range(_DEPTH):
        parents, level = level, []
        for parent in parents:
            for vertex, step in _links(parent, index, relations):
                if vertex not in seen:
                    seen.add(vertex)
                    # A concept supports many tasks, and makes no chain of them.
                    level += [vertex] * (vertex >= 0 or section is Section.CONCEPTS)
                    yield Line(section, lookup.item(index, vertex), index.id(parent), step)


def _line(section: Section, item: Item, index: Index) -> Line:
    linked = (
        _links(slot, index, None)
        if index.graph.is_linked(slot := index.memories.slots[item.id])
        else []
    )
    return Line(section, item, links=[step for _, step in linked])


def _links(vertex: int, index: Index, relations: Sequence[str] | None) -> list[tuple[int, Step]]:
    """The latest few of its typed relations."""
    arcs = index.graph.arcs_from(np.array([vertex]))
    linked = (arcs.ways | 1) == LINKED_BACK
    found = zip(
        *(part[linked].tolist() for part in (arcs.edges, arcs.heads, arcs.ways)), strict=True
    )
    wanted = [
        (head, edge, way)
        for edge, head, way in sorted(found, reverse=True)
        if (head < 0 or index.current[head])
        and (relations is None or index.graph.relation(edge) in relations)
    ]
    return [(arc[0], lookup.step(index, *arc)) for arc in wanted[:_BRANCHES]]


def _summaries(slots: Sequence[int], index: Index) -> Iterator[int]:
    arcs = index.graph.arcs_from(np.array(slots, int))
    above = arcs.ways == SUMMARY_OF_BACK
    ranked = arcs.heads[above][np.argsort(arcs.which[above], kind="stable")]
    return (slot for slot in dict.fromkeys(ranked.tolist()) if index.current[slot])


def _last_conversation(index: Index) -> list[Item]:
    """So that a new conversation starts where the one before left off."""
    slots = index.memories.with_facet(facets.STRETCH)
    slots = slots[index.current[slots]]
    return (
        [lookup.item(index, int(slots[index.memories["at"][slots].argmax()]))] if len(slots) else []
    )


def _concepts(question: str, hits: Sequence[Hit], index: Index) -> Iterator[int]:
    """Those that the question names, and the linked ones by which the graph found a hit."""
    graph = index.graph
    named = graph.by_key.known([*Question(question).phrases.values()]).values()
    walked = [graph.by_id[step.id] for hit in hits for step in hit.path if step.kind == "concept"]
    chosen = dict.fromkeys((*named, *filter(graph.is_linked, walked)))
    return (vertex for vertex in chosen if index.vertex(index.id(vertex)) is not None)
