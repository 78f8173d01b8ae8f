"""Whether the list of open tasks is true: tasks that close, orders, and months of chat."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any

from benchmarks.months.figures import Figure, failures, successes
from benchmarks.months.simulation import Simulation, as_they_are_now, simulation
from spindle import Memory
from spindle.results import Item

Row = dict[str, Any]

_WEEK = timedelta(days=7)


def tasks(rows: Sequence[Row]) -> Iterator[Figure]:
    """Open all the tasks in one scope, say the later turns on other days, and run a night.

    A row may have a `role` for its later turn. A turn that opened no task counts as wrong.
    """
    with simulation() as life:
        opened = [life.say(row["opens"]) for row in rows]
        for number, row in enumerate(rows):
            life.live_until(2 + 3 * number // len(rows))
            if row["later"]:
                life.say(row["later"], row.get("role", "user"))
        life.live_until(7)
        endings = [_ending(life.memory, items) for items in opened]
    wrong, closed_wrongly = [], []
    for row, ending in zip(rows, endings, strict=True):
        case = f"{row['opens']} → {row['later']}; {ending}"
        if ending != ("closed" if row["closed"] else "open"):
            wrong.append(case)
        if ending == "closed" and not row["closed"]:
            closed_wrongly.append(case)
    staying_open = sum(not row["closed"] for row in rows)
    yield successes("tasks: right", len(rows), wrong, at_least=85)
    yield failures("tasks: closed wrongly", staying_open, closed_wrongly)


def _ending(memory: Memory, stored: Sequence[Item]) -> str:
    found = [item for item in as_they_are_now(memory, stored) if item.kind == "task"]
    if not found:
        return "never a task"
    return "open" if any(item.status == "active" for item in found) else "closed"


def orders(rows: Sequence[Row]) -> Iterator[Figure]:
    """Have the assistant carry out each order in its next turn, and list the tasks that are left.

    They are listed before a night as well, since that is when they would head the next prompt.
    """
    with simulation() as life:
        for row in rows:
            life.say(row["user"])
            life.say(row["assistant"], "assistant")
        for when, day in (("at once", 0), ("after a night", 7)):
            life.live_until(day)
            left = [item.text for item in _open_tasks(life.memory)]
            yield failures(f"orders: tasks left open, {when}", len(rows), left)


def months(personas: Mapping[str, Sequence[Row]]) -> Iterator[Figure]:
    """Replay each persona's chat in a scope of its own, and judge its last list of open tasks."""
    totals: dict[str, list[Figure]] = defaultdict(list)
    for persona, rows in personas.items():
        for figure in _replay(rows):
            totals[figure.name].append(figure)
            yield replace(figure, name=f"months, {persona}: {figure.name}", at_least=None)
    for name, figures in totals.items():
        count, total = sum(each.count for each in figures), sum(each.total for each in figures)
        yield Figure(f"months, in all: {name}", count, total, at_least=figures[0].at_least)


def _replay(rows: Sequence[Row]) -> Iterator[Figure]:
    """Judge the list as it stands, without its marked tasks, and once the doubts are settled."""
    closed = {conversation for row in rows for conversation in row.get("closes", ())}
    with simulation() as life:
        said = _say_month(life, rows)
        origins = {item.id: row for row, items in zip(rows, said, strict=True) for item in items}
        truly_open = [
            (row["text"], {item.id for item in as_they_are_now(life.memory, items)})
            for row, items in zip(rows, said, strict=True)
            if row["label"] == "opens" and row["conversation"] not in closed
        ]
        listed = _open_tasks(life.memory)
        yield from _list_figures("listed", listed, truly_open)
        unmarked = [task for task in listed if not task.may_be_closed_by]
        yield from _list_figures("listed with no doubt", unmarked, truly_open)

        asked, unreal = 0, []
        while doubts := [each for each in life.memory.review(1000) if each.kind == "done"]:
            for doubt in doubts:
                ends = origins[doubt.later.id].get("closes", ())
                is_real = origins[doubt.earlier.id]["conversation"] in ends
                life.memory.settle(doubt.id, is_real)
                asked += 1
                if not is_real:
                    unreal.append(f"{doubt.earlier.text} → {doubt.later.text}")
        yield successes("doubts about tasks that are real", asked, unreal)
        yield from _list_figures("listed after settling", _open_tasks(life.memory), truly_open)


def _say_month(life: Simulation, rows: Sequence[Row]) -> list[tuple[Item, ...]]:
    """Observe each turn at its time, with a night each week and one at the end."""
    said, next_night = [], datetime.fromisoformat(rows[0]["at"]) + _WEEK
    for row in rows:
        life.clock.now = datetime.fromisoformat(row["at"])
        if life.clock.now >= next_night:
            life.memory.sleep()
            next_night += _WEEK
        items = life.memory.observe(row["text"], conversation=row["conversation"]).items
        said.append(tuple(item for item in items if item.status == "active"))
    life.clock.advance(hours=8)
    life.memory.sleep()
    return said


def _list_figures(
    which: str, listed: Sequence[Item], truly_open: Sequence[tuple[str, set[str]]]
) -> Iterator[Figure]:
    open_ids, listed_ids = {id for _, ids in truly_open for id in ids}, {t.id for t in listed}
    not_open = [task.text for task in listed if task.id not in open_ids]
    not_listed = [text for text, ids in truly_open if not ids & listed_ids]
    yield successes(f"tasks {which} that are open", len(listed), not_open, at_least=75)
    yield successes(f"open tasks that are {which}", len(truly_open), not_listed, at_least=75)


def _open_tasks(memory: Memory) -> list[Item]:
    return memory.items(kind="task", status="active")
