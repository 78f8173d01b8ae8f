"""Which memories a MEMORY.md has, and which of them it needs most."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from enum import Enum

from spindle.store.removal import summaries_over
from spindle.store.snapshot import Snapshot
from spindle.store.states import State, read_states

_RECENT_SUMMARIES = 5
# Sections take turns of this many lines, so that hundreds of facts leave room for a solution.
_TURN = 5
_COLUMNS = (
    "id",
    "text",
    "detail",
    "key",
    "title",
    "author",
    "at",
    "stored_at",
    "sequence",
    "position",
    "source_id",
)


class Section(Enum):
    TASKS = "Open tasks"
    PINNED = "Pinned"
    PREFERENCES = "Preferences"
    DECISIONS = "Decisions"
    FACTS = "Facts"
    SOLUTIONS = "Solutions"
    SUMMARIES = "Recent summaries"


_BY_KIND = {
    "preference": Section.PREFERENCES,
    "decision": Section.DECISIONS,
    "fact": Section.FACTS,
    "project": Section.FACTS,
    "solution": Section.SOLUTIONS,
    "summary": Section.SUMMARIES,
}


@dataclass(frozen=True, slots=True)
class Line:
    section: Section
    id: str
    label: str | None  # its key or title, and who said it
    text: str
    at: datetime
    has_detail: bool


def current_lines(snapshot: Snapshot) -> list[Line]:
    """The most needed first."""
    states = read_states(snapshot)
    hidden = _quoting_the_past(snapshot, states)
    sections = {
        id: section
        for id, state in states.items()
        if (section := _section(state)) and (state.pinned or id not in hidden)
    }
    vanished = set(snapshot.rows("sources", ["id"], status=["archived"])["id"])
    ranked = []
    for row in snapshot.rows("nodes", _COLUMNS, id=sections.keys()).iter_rows(named=True):
        if row["source_id"] not in vanished:
            id, at = row["id"], row["at"] or row["stored_at"]
            author = None if row["author"] == "user" else row["author"]
            label = ", ".join(filter(None, (row["key"] or row["title"], author))) or None
            line = Line(sections[id], id, label, row["text"], at, bool(row["detail"]))
            ranked.append(
                ((*_worth(states[id]), at, row["sequence"] or row["position"] or 0, id), line)
            )
    return _in_turns([line for _, line in sorted(ranked, key=lambda pair: pair[0], reverse=True)])


def _section(state: State) -> Section | None:
    if state.status != "active" or state.faded:
        return None
    if state.is_open_task:
        return Section.TASKS
    if state.pinned:
        return Section.PINNED
    return None if state.covered else _BY_KIND.get(state.kind)


def _quoting_the_past(snapshot: Snapshot, states: dict[str, State]) -> set[str]:
    """The summaries over a note that no longer holds. An episode that has faded is not one."""
    past = [
        id
        for id, state in states.items()
        if state.superseded_by
        or ((state.status == "archived" or state.faded) and state.kind != "episode")
    ]
    turns = snapshot.rows("nodes", ["whole"], id=past)["whole"]
    return summaries_over(snapshot, {*past, *turns})


def _worth(state: State) -> tuple[bool, int, float]:
    """Pinned, then confirmed, then lately stored or used. A summary goes by its date alone."""
    if state.kind == "summary":
        return state.pinned, 0, 0
    return state.pinned, state.confirmed, state.restored_at or 0


def _in_turns(lines: list[Line]) -> list[Line]:
    """Every open task and pinned memory comes before the rest."""
    order, seen, placed = list(Section), Counter[Section](), []
    for line in lines:
        place = seen[line.section]
        seen[line.section] += 1
        if line.section is not Section.SUMMARIES or place < _RECENT_SUMMARIES:
            can_wait = line.section not in (Section.TASKS, Section.PINNED)
            placed.append(((can_wait, place // _TURN, order.index(line.section)), line))
    return [line for _, line in sorted(placed, key=lambda pair: pair[0])]
