"""Whether statements stay true: changed values, pairs that both hold, and the user's profile."""

import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.months.figures import Figure, failures, successes
from benchmarks.months.simulation import as_they_are_now, quotes, simulation
from spindle import Memory
from spindle.results import Item

Row = dict[str, Any]

_EXPORT_BUDGETS = (2000, 100_000)  # the default, and one that leaves nothing out
_DOUBTS = 20  # how many are asked for
_FUEL_BUDGETS = (
    "The Kingfisher's fuel budget is 400 litres a week.",
    "The Kingfisher's fuel budget is now 450 litres a week.",
)


@dataclass(frozen=True, slots=True)
class _Update:
    """A changed value, with the items that hold each side of it on the day of measuring."""

    row: Row
    old: list[Item]
    new: list[Item]

    def __str__(self) -> str:
        return _pair(self.row)

    def is_old_alone_in(self, page: str) -> bool:
        return quotes(page, self.old) and not quotes(page, self.new)


def updates(rows: Sequence[Row], days: Sequence[int]) -> Iterator[Figure]:
    """Say each value on its day, all in one scope, and measure on each of `days`."""
    said: dict[tuple[int, str], tuple[Item, ...]] = {}
    with simulation() as life:
        for day in range(max(days) + 1):
            life.live_until(day)
            for number, row in enumerate(rows):
                for side in ("earlier", "later"):
                    if row[f"day_{side}"] == day:
                        said[number, side] = life.say(row[side])
            if day not in days:
                continue
            with life.copy() as memory:
                changed = [
                    _update(memory, row, said[number, "earlier"], said[number, "later"])
                    for number, row in enumerate(rows)
                    if (number, "later") in said
                ]
                yield from _measure_updates(memory, changed, f"updates, day {day}")


def _update(memory: Memory, row: Row, earlier: Sequence[Item], later: Sequence[Item]) -> _Update:
    # A new value that was merged into the old one is lost, so its survivor does not stand for it.
    old_ids = {item.id for item in earlier}
    survivors = [item for item in as_they_are_now(memory, later) if item.id not in old_ids]
    return _Update(row, list(earlier), [*later, *survivors])


def _measure_updates(memory: Memory, changed: Sequence[_Update], name: str) -> Iterator[Figure]:
    not_first, alone_in_context = [], []
    for update in changed:
        question = update.row["question"]
        hits = memory.recall(question, reinforce=False)
        if not hits:
            not_first.append(f"{update}; nothing answers “{question}”")
        elif hits[0].id not in {item.id for item in update.new}:
            not_first.append(f"{update}; “{question}” gives {hits[0].kind} “{hits[0].text}”")
        if update.is_old_alone_in(memory.context(question, reinforce=False).text):
            alone_in_context.append(str(update))
    pages = [_memory_file(memory, budget) for budget in _EXPORT_BUDGETS]
    alone_in_export = [str(each) for each in changed if any(map(each.is_old_alone_in, pages))]
    yield successes(f"{name}: the new value is first", len(changed), not_first, at_least=90)
    yield failures(f"{name}: the old value alone in a context", len(changed), alone_in_context)
    yield failures(f"{name}: the old value alone in MEMORY.md", len(changed), alone_in_export)
    if review := getattr(memory, "review", None):  # so that a release without it can be compared
        doubts = review(_DOUBTS)
        true = {(old.id, new.id) for each in changed for old in each.old for new in each.new}
        false = [
            f"{doubt.kind}: {doubt.earlier.text} → {doubt.later.text}"
            for doubt in doubts
            if (doubt.earlier.id, doubt.later.id) not in true
        ]
        yield successes(f"{name}: listed doubts that are true pairs", len(doubts), false)


def _memory_file(memory: Memory, budget: int) -> str:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "MEMORY.md"
        memory.export(path, budget=budget)
        return path.read_text("utf-8")


def both_true(rows: Sequence[Row]) -> Iterator[Figure]:
    """Say the two sides of each pair in successive weeks, and look at both after the next night.

    The pairs share a scope. Each has authors of its own, and since a note never replaces or merges
    with one by another author, no pair can touch another.
    """
    sides: list[list[Item]] = [[] for _ in rows]
    with simulation() as life:
        for place, (side, day) in enumerate((("earlier", 4), ("later", 7))):
            life.live_until(day)
            for number, row in enumerate(rows):
                author = f"{row['authors'][place] if 'authors' in row else 'speaker'}{number}"
                conversation = f"{side} {number}"
                sides[number] += life.say(row[side], author=author, conversation=conversation)
        life.live_until(14)
        lost = [
            f"{_pair(row)}; {fate}"
            for row, items in zip(rows, sides, strict=True)
            if (fate := _loss(life.memory, items))
        ]
    yield failures("both true: a side is lost", len(rows), lost, at_most=1)
    yield _fuel_budget()


def _loss(memory: Memory, stored: Sequence[Item]) -> str | None:
    """Say how one of the items was hidden, or return None if all are active and separate."""
    found = as_they_are_now(memory, stored)
    if len(found) < len(stored):
        return "deleted"
    for before, now in zip(stored, found, strict=True):
        if now.id != before.id:
            return "merged"
        if now.status != "active":
            return now.status
    return None


def _fuel_budget() -> Figure:
    """Check the README's plain update, which a night that supersedes nothing would fail."""
    with simulation() as life:
        old, new = (life.memory.remember(text) for text in _FUEL_BUDGETS)
        life.memory.sleep()
        is_superseded = life.memory.get(old.id).superseded_by == new.id
    misses = [] if is_superseded else [" → ".join(_FUEL_BUDGETS)]
    return successes("both true: the README's fuel budget is superseded", 1, misses, at_least=100)


def profile(rows: Sequence[Row], day: int) -> Iterator[Figure]:
    """Say what the user tells of themselves over the first week, and look for it on `day`."""
    said = []
    with simulation() as life:
        for number, row in enumerate(rows):
            life.live_until(5 * number // len(rows))
            said.append(life.say(row["said"]))
        life.live_until(day)
        with life.copy() as memory:
            for column, target in (("direct", 90), ("implicit", 80)):
                misses = [
                    f"{row['said']}; asked “{row[column]}”"
                    for row, items in zip(rows, said, strict=True)
                    if not quotes(
                        memory.context(row[column], reinforce=False).text,
                        [*items, *as_they_are_now(memory, items)],
                    )
                ]
                name = f"profile, day {day}: in the context of the {column} question"
                yield successes(name, len(rows), misses, at_least=target)


def _pair(row: Row) -> str:
    return f"{row['earlier']} → {row['later']}"
