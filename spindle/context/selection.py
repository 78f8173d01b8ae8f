"""Which memories a question's context offers, in order of need.

First come the open tasks and their chains, then the strong hits, then the concepts with their
links, then the weaker hits. Room that is still left goes to more of the strong hits' text. A task
that was not asked about waits until the best hit has a line.
"""

import heapq
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice, repeat
from operator import itemgetter
from typing import TypeVar

import numpy as np

from spindle.context.excerpts import Surroundings
from spindle.context.line_format import NOTE_WIDTH, ContextLine, ContextSection, is_secret_in
from spindle.context.visibility import ContextView, Views
from spindle.index import lookup
from spindle.index.graph import ABOUT_BACK, LINKED, MENTIONS_BACK
from spindle.index.integer_types import RowNumber, Slot, Vertex, is_memory, memories_among
from spindle.language import facets
from spindle.language.search_terms import task_terms
from spindle.recall.cues import ParsedQuestion
from spindle.results import Hit, Item, Step
from spindle.store.edges import DISTINCT, DOUBTS

T = TypeVar("T")
_Tasks = list[tuple[ContextView, Slot]]

_ANSWER_SHARE = 0.5  # of the best score; a weaker hit is only a neighbour
_FIRST_SHARE = 0.5  # of the budget, for the best hit
_NIGHTS_CHAINS = ("leads_to", "enables", "supports")
_CHAIN_RELATIONS = (*_NIGHTS_CHAINS, "part_of")
_HIDDEN_RELATIONS = (DISTINCT, *DOUBTS)  # they are bookkeeping, or have a line of their own
_SECRET_CHECKS = 3  # memories that name a concept, which are searched for it as a secret
# A long list of any of these would leave no room for what was asked about.
_MAX_TASKS = 3
_MAX_CONCEPTS = 4
_MAX_BRANCHES = 3
_MAX_DEPTH = 2


def in_turns(by_scope: Iterable[Iterable[T]]) -> Iterator[T]:
    """Yield the first of each scope, then the second of each, and so on, so none is crowded out."""
    return (each for _, each in heapq.merge(*map(enumerate, by_scope), key=itemgetter(0)))


def worth_showing(hits: Sequence[Hit], views: Views) -> list[Hit]:
    """Return the hits without the turns that only ask, and the faded ones that do not answer.

    A summary is left out too if a memory matches better, since most of it is then on other things.
    """
    memories = {name: view.index.memories for name, view in views.items()}
    questions = {name: each.with_facet(facets.QUESTION) for name, each in memories.items()}
    named = ((hit, str(hit.scope)) for hit in hits)
    hits = [hit for hit, name in named if memories[name].slots[hit.id] not in questions[name]]
    first_detail = next((at for at, hit in enumerate(hits) if hit.kind != "summary"), len(hits))
    hits = [hit for at, hit in enumerate(hits) if hit.kind != "summary" or at < first_detail]
    return [hit for hit in hits if not hit.faded or _answers(hit, hits[0])]


def lines(
    question: str, hits: Sequence[Hit], conversation: str | None, views: Views, own_scope: str
) -> Iterator[ContextLine]:
    """Yield the lines, the most needed first. It is lazy, since a budget seldom reaches the end."""
    strong = [hit for hit in hits if _is_strong(hit, hits[0])]
    shares = {hit.id: _share(hit, rank) for rank, hit in enumerate(hits, 1)}
    found = {view: [hit for hit in hits if hit.scope == name] for name, view in views.items()}
    around = {
        view: Surroundings([view.slot(hit) for hit in own if hit.kind == "passage"], view)
        for view, own in found.items()
    }

    def line_for(hit: Hit, share: float, *, widest: bool = False) -> ContextLine:
        view = views[str(hit.scope)]
        section = ContextSection.OVERVIEW if hit.tier == "L1" else ContextSection.DETAIL
        line = _line(section if _answers(hit, hits[0]) else ContextSection.NEIGHBOURS, hit, view)
        if hit.kind != "passage":
            return replace(line, share=share)
        excerpts = around[view].excerpts(view.slot(hit), widest=widest)
        return replace(line, share=share, excerpts=excerpts)

    asked_tasks, other_tasks = _offered_tasks(found)
    yield from _task_chains(asked_tasks)
    if other_tasks:
        yield from (line_for(hit, 0) for hit in strong[:1])
        yield from _task_chains(other_tasks)
    if conversation is not None and (view := views.get(own_scope)):
        yield from _previous_conversation(conversation, view)
    yield from (line_for(hit, shares[hit.id]) for hit in strong)
    concepts = (zip(repeat(view), _concepts(question, own, view)) for view, own in found.items())
    for view, vertex in islice(in_turns(concepts), _MAX_CONCEPTS):
        if branches := list(_branches(ContextSection.CONCEPTS, vertex, view, None)):
            yield ContextLine(ContextSection.CONCEPTS, lookup.item(view.index, vertex))
            yield from branches
    yield from (line_for(hit, shares[hit.id]) for hit in hits if not _is_strong(hit, hits[0]))
    for hit in strong:
        if hit.kind == "passage" or len(hit.text) > NOTE_WIDTH:
            yield line_for(hit, 1, widest=True)


def _answers(hit: Hit, best: Hit) -> bool:
    return hit.found_by != "graph" and hit.score >= _ANSWER_SHARE * best.score


def _share(hit: Hit, rank: int) -> float:
    """Return the share of the budget that a hit may take.

    It falls faster for turns, since a long turn says many things and a question may need several.
    """
    return _FIRST_SHARE / (rank if hit.author else math.sqrt(rank))


def _is_strong(hit: Hit, best: Hit) -> bool:
    """Tell whether a hit answers, or is a passage that may be the second step to the answer."""
    if hit.kind == "passage":
        return hit.score >= _ANSWER_SHARE * best.score
    return _answers(hit, best)


def _previous_conversation(conversation: str, view: ContextView) -> Iterator[ContextLine]:
    """Yield the summary of the last conversation, if this one is new."""
    if not lookup.latest_turns(view.index, conversation, 1):
        for slot in view.last_conversation_summary():
            yield _line(ContextSection.OVERVIEW, lookup.item(view.index, slot), view)


def _offered_tasks(found: Mapping[ContextView, Sequence[Hit]]) -> tuple[_Tasks, _Tasks]:
    """Return the open tasks that were hit or are linked to a top hit, and the latest others."""
    tasks = {view: _open_tasks(hits, view) for view, hits in found.items() if view.open_tasks.any()}

    def first(count: int, part: int) -> _Tasks:
        by_scope = (zip(repeat(view), parts[part]) for view, parts in tasks.items())
        return list(islice(in_turns(by_scope), count))

    return first(2 * _MAX_TASKS, 0), first(_MAX_TASKS, 1) + first(_MAX_TASKS, 2)


def _task_chains(tasks: _Tasks) -> Iterator[ContextLine]:
    """Yield the tasks, then the lines that hang under each."""
    for view, slot in tasks:
        yield ContextLine(ContextSection.TASKS, lookup.item(view.index, slot))
    for view, slot in tasks:
        yield from _branches(ContextSection.TASKS, slot, view, _CHAIN_RELATIONS)


def _open_tasks(hits: Sequence[Hit], view: ContextView) -> tuple[list[Slot], ...]:
    """Return a scope's open tasks in three parts: those asked about, the pinned, and the rest."""
    index, is_open = view.index, view.open_tasks
    found = np.array([view.slot(hit) for hit in hits], int)
    arcs = index.graph.arcs_from(found[:_MAX_BRANCHES])
    linked = memories_among(arcs.heads[arcs.either_way(LINKED)])
    asked = np.array([slot for slot in dict.fromkeys((*found, *linked)) if is_open[slot]], int)
    rest = view.latest(is_open)
    rest = rest[~np.isin(rest, asked)]
    pinned = index.states["pinned"][rest]
    return view.fresh_tasks(asked), rest[pinned].tolist(), view.fresh_tasks(rest[~pinned])


def _branches(
    section: ContextSection, root: Vertex, view: ContextView, relations: Sequence[str] | None
) -> Iterator[ContextLine]:
    """Yield the lines that hang under a task or a concept, breadth first."""
    index, level, seen = view.index, [root], {root}
    for _ in range(_MAX_DEPTH):
        parents, level = level, []
        for parent in parents:
            for vertex, step in _links(parent, view, relations):
                if vertex in seen or (section is ContextSection.TASKS and _is_stale(vertex, view)):
                    continue
                seen.add(vertex)
                # A concept supports many tasks, and makes no chain of them.
                if is_memory(vertex) or section is ContextSection.CONCEPTS:
                    level.append(vertex)
                yield ContextLine(section, lookup.item(index, vertex), index.id(parent), step)


def _is_stale(vertex: Vertex, view: ContextView) -> bool:
    is_open_task = is_memory(vertex) and view.open_tasks[vertex]
    return bool(is_open_task) and not view.fresh_tasks(np.array([vertex]))


def _line(section: ContextSection, item: Item, view: ContextView) -> ContextLine:
    slot = view.slot(item)
    links = _links(slot, view, None) if view.index.graph.is_linked(slot) else []
    return ContextLine(section, item, links=[step for _, step in links])


def _links(
    vertex: Vertex, view: ContextView, relations: Sequence[str] | None
) -> list[tuple[Vertex, Step]]:
    """Return the latest few links of a vertex whose other end may be shown."""
    graph = view.index.graph
    arcs = graph.arcs_from(np.array([vertex]))
    linked = arcs.either_way(LINKED)
    columns = (column[linked].tolist() for column in (arcs.edges, arcs.heads, arcs.types))
    wanted = (
        (head, edge, arc_type)
        for edge, head, arc_type in sorted(zip(*columns, strict=True), reverse=True)
        if (relation := graph.relation(edge)) not in _HIDDEN_RELATIONS
        and (relations is None or relation in relations)
        and not _is_idle_chain(edge, (vertex, head), view)
        and (view.offered[head] if head >= 0 else _may_show_concept(head, view))
    )
    return [(arc[0], lookup.step(view.index, *arc)) for arc in islice(wanted, _MAX_BRANCHES)]


def _is_idle_chain(edge: RowNumber, ends: tuple[Vertex, Vertex], view: ContextView) -> bool:
    """Tell whether a night chained a task to a bare concept, or to work on something else."""
    index = view.index
    if index.graph.relation(edge) not in _NIGHTS_CHAINS or index.graph.made_by(edge) != "rule":
        return False
    terms = [task_terms(index.memories.row(end)["text"]) for end in ends if is_memory(end)]
    return len(terms) < len(ends) or terms[0].isdisjoint(terms[1])


def _concepts(question: str, hits: Sequence[Hit], view: ContextView) -> Iterator[Vertex]:
    """Yield the concepts that the question names, then the linked ones on the hits' paths."""
    index, graph = view.index, view.index.graph
    named = ParsedQuestion(question).concepts(index)
    walked = [graph.by_id[step.id] for hit in hits for step in hit.path if step.kind == "concept"]
    for concept in dict.fromkeys((*named, *filter(graph.is_linked, walked))):
        if index.vertex(index.id(concept)) is not None and _may_show_concept(concept, view):
            yield concept


def _may_show_concept(concept: Vertex, view: ContextView) -> bool:
    """Return whether a memory in view names a concept, and as more than a secret."""
    if view.filter.tags:  # a concept has none
        return False
    index, vertices = view.index, np.array([concept])
    arcs = (index.graph.arcs_from(vertices, arc_type=each) for each in (ABOUT_BACK, MENTIONS_BACK))
    naming = np.concatenate([memories_among(each.heads) for each in arcs])
    naming = naming[view.findable[naming]]
    name = index.graph.concept(concept).name
    texts = (index.memories.row(slot)["text"] for slot in naming[:_SECRET_CHECKS].tolist())
    return bool(len(naming)) and not any(is_secret_in(name, text) for text in texts)
