"""Which memories go into an exported MEMORY.md, in which section, and which are needed most."""

from collections import Counter, defaultdict
from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from enum import Enum
from typing import Any

import numpy as np

from spindle.context.visibility import ContextView
from spindle.index import LiveIndex
from spindle.index.filters import Filter
from spindle.index.integer_types import slots_in
from spindle.index.task_reports import possible_report
from spindle.language.profile_and_rules import is_rule
from spindle.store import lifecycle
from spindle.store.edges import DISTINCT, MAY_UPDATE, REVIEW_THRESHOLD, Edge, read_edges
from spindle.store.erasure.node_removal import summaries_over
from spindle.store.snapshot import Snapshot
from spindle.store.states import IN_FORCE, State, read_states

_RECENT_SUMMARIES = 5
_COLUMNS = (
    *("id", "text", "detail", "key", "title", "author", "at", "stored_at"),
    *("sequence", "position", "source_id"),
)


class ExportSection(Enum):
    """The sections of a MEMORY.md in their order, each with its heading."""

    TASKS = "Open tasks"
    PINNED = "Pinned"
    RULES = "Rules"
    PREFERENCES = "Preferences"
    DECISIONS = "Decisions"
    FACTS = "Facts"
    SOLUTIONS = "Solutions"
    SUMMARIES = "Recent summaries"


_SECTION_OF_KIND = {
    "preference": ExportSection.PREFERENCES,
    "decision": ExportSection.DECISIONS,
    "fact": ExportSection.FACTS,
    "project": ExportSection.FACTS,
    "solution": ExportSection.SOLUTIONS,
    "summary": ExportSection.SUMMARIES,
}
# Each round gets its room before the next. In a round the sections take turns of so many lines, so
# that neither dozens of tasks crowd out the rules, nor hundreds of facts a solution.
_ROUNDS = (
    {ExportSection.PINNED: 1},
    {ExportSection.RULES: 5, ExportSection.PREFERENCES: 3, ExportSection.TASKS: 2},
    {
        ExportSection.DECISIONS: 5,
        ExportSection.FACTS: 5,
        ExportSection.SOLUTIONS: 5,
        ExportSection.SUMMARIES: 5,
    },
)


@dataclass(frozen=True, slots=True)
class ExportLine:
    """A memory that may become one list item."""

    section: ExportSection | None  # None if it is shown only beside a memory that it may update
    id: str
    subject: str | None  # its key or title
    author: str | None
    text: str
    at: datetime
    has_detail: bool
    newer: tuple[str, ...]  # the memories that may update it, and those that may update them
    is_doubted: bool  # one of those probably updates it; short of that, the dates say enough
    report: str | None = None  # the id of what may have finished an open task


def select_lines(
    snapshot: Snapshot,
    coming: Sequence[Edge] = (),
    stale_among: Callable[[list[str]], set[str]] | None = None,
) -> list[ExportLine]:
    """Return a line for each memory that a MEMORY.md may show, the most needed first.

    `coming` are the updates, sure or possible, among notes that no night has compared yet.
    `stale_among` picks the inferred tasks to leave out; without it all are kept.
    """
    states = read_states(snapshot)
    updates = _possible_updates(snapshot, coming, states)
    newer = {id: lifecycle.all_newer(id, lambda old: updates.get(old, ())) for id in updates}
    doubted = {id for id, later in updates.items() if max(later.values()) >= REVIEW_THRESHOLD}
    hidden = _outdated_summaries(snapshot, states, updates)
    inferred = [id for id, state in states.items() if state.inferred and state.is_open_task]
    if inferred and stale_among:
        hidden |= stale_among(inferred)
    sections = {
        id: section
        for id, state in states.items()
        if (section := _section(state)) and (state.pinned or id not in hidden)
    }
    beside = {id for old in sections for id in newer.get(old, ())}
    vanished = set(snapshot.rows("sources", ["id"], status=["archived"])["id"])
    rows = snapshot.rows("nodes", _COLUMNS, id={*sections, *beside}).to_dicts()
    rows = [row for row in rows if row["source_id"] not in vanished]
    rows.sort(key=lambda row: _priority(row, states.get(row["id"], State(row["id"]))), reverse=True)
    stored = {row["id"] for row in rows}
    lines = [
        _line(row, sections.get(row["id"]), newer.get(row["id"], set()) & stored, doubted)
        for row in rows
    ]
    return _interleave_sections(lines)


def stale_tasks(live_index: LiveIndex, now: datetime, ids: Sequence[str]) -> set[str]:
    """Return the inferred tasks among `ids` that a context would not offer any more."""
    with live_index.view() as index:
        if index is None:
            return set()
        slots = {id: slot for id in ids if (slot := index.memories.slots.get(id)) is not None}
        view = ContextView(index, Filter(), now)
        fresh = set(view.fresh_tasks(np.array([*slots.values()], np.int64)))
    return {id for id, slot in slots.items() if slot not in fresh}


def with_reports(lines: Sequence[ExportLine], live_index: LiveIndex) -> list[ExportLine]:
    """Return the lines, each open task with the report that may have finished it."""
    with live_index.view() as index:
        if index is None:
            return list(lines)
        tasks = slots_in(index.states["open_task"])
        reports = {index.id(task): possible_report(index, task) for task in tasks}
    return [replace(line, report=reports.get(line.id)) for line in lines]


def _line(
    row: Mapping[str, Any], section: ExportSection | None, newer: set[str], doubted: set[str]
) -> ExportLine:
    may_be_a_rule = section in (ExportSection.DECISIONS, ExportSection.FACTS)
    if may_be_a_rule and is_rule(row["text"], row["title"]):
        section = ExportSection.RULES
    return ExportLine(
        section,
        row["id"],
        row["key"] or row["title"],
        None if row["author"] == "user" else row["author"],
        row["text"],
        row["at"] or row["stored_at"],
        bool(row["detail"]),
        tuple(sorted(newer)),
        bool(newer) and row["id"] in doubted,
    )


def _section(state: State) -> ExportSection | None:
    if state.status != "active" or state.faded:
        return None
    if state.pinned:
        return ExportSection.PINNED
    if state.is_open_task:
        return ExportSection.TASKS
    return None if state.covered else _SECTION_OF_KIND.get(state.kind)


def _possible_updates(
    snapshot: Snapshot, coming: Sequence[Edge], states: Mapping[str, State]
) -> dict[str, dict[str, float]]:
    """Apply `lifecycle.possible_updates` to every doubted memory, and return those that have any.

    A later note counts even if it has faded, and a doubt about a merged copy is its survivor's.
    """

    def state(id: str) -> State:
        return states.get(id, State(id))

    distinct = defaultdict(set)
    for edge in read_edges(snapshot, relation=[DISTINCT]):
        distinct[edge.tail].add(edge.head)
        distinct[edge.head].add(edge.tail)
    updates: dict[str, dict[str, float]] = defaultdict(dict)
    for edge in (*read_edges(snapshot, relation=[MAY_UPDATE]), *coming):
        old = state(edge.head).merged_into or edge.head
        found = lifecycle.possible_updates(
            [(edge.tail, edge.weight)],
            distinct[edge.head],
            replaced_by=lambda id: state(id).replaced_by,
            counts=lambda id: state(id).status in IN_FORCE,
        )
        for new in found.keys() - {old}:
            updates[old][new] = max(updates[old].get(new, 0), found[new])
    return dict(updates)


def _outdated_summaries(
    snapshot: Snapshot, states: Mapping[str, State], doubted: Container[str]
) -> set[str]:
    """Return the summaries over a note that may no longer hold. A faded episode still does."""
    outdated = [
        id
        for id, state in states.items()
        if state.superseded_by
        or id in doubted
        or state.is_hidden_by_user
        or (state.faded and state.kind != "episode")
    ]
    turns = snapshot.rows("nodes", ["whole"], id=outdated)["whole"]
    return summaries_over(snapshot, {*outdated, *turns})


def _priority(row: Mapping[str, Any], state: State) -> tuple[Any, ...]:
    """Rank by confirmations, then by last use, then by date. A summary goes by date alone."""
    use = (0, 0) if state.kind == "summary" else (state.confirmed, state.restored_at or 0)
    # Of one file's lines the first come first, since people put there what matters most.
    order = row["sequence"] or -(row["position"] or 0)
    return *use, row["at"] or row["stored_at"], order, row["id"]


def _interleave_sections(lines: list[ExportLine]) -> list[ExportLine]:
    """Order the lines as `_ROUNDS` says. Those with no section of their own come last."""
    turns = {
        section: (round, size, order)
        for round, sizes in enumerate(_ROUNDS)
        for order, (section, size) in enumerate(sizes.items())
    }
    seen, placed, beside = Counter[ExportSection | None](), [], []
    for line in lines:
        place = seen[line.section]
        seen[line.section] += 1
        is_old_summary = line.section is ExportSection.SUMMARIES and place >= _RECENT_SUMMARIES
        if line.section is None or is_old_summary:
            beside.append(replace(line, section=None))
        else:
            round, size, order = turns[line.section]
            placed.append(((round, place // size, order), line))
    return [line for _, line in sorted(placed, key=lambda pair: pair[0])] + beside
