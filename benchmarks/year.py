"""A simulated year of synthetic turns, with a night after each day:
python -m benchmarks.year [--plot FILE]"""

import tempfile
from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from benchmarks import workdays
from benchmarks.clock import SetClock
from benchmarks.corpora import markdown_table
from spindle import Memory
from spindle.results import Item
from spindle.store.scope import Scope

_RECALLED_EVERY = 14  # days
_SAMPLED_EVERY = 7
_GROUPS = {"episode": "episodes", "summary": "summaries", "task": "tasks"}
_LASTING = "facts, preferences, milestones"
_LIVE = (_LASTING, "tasks", "summaries", "episodes")


def main(
    days: int = 365, plot: Annotated[Path | None, typer.Option(help="A picture to write.")] = None
) -> None:
    with tempfile.TemporaryDirectory() as store:
        memory = Memory(store, clock=(clock := SetClock()))
        events = list(workdays.EVENTS.items())
        planted = {
            "facts": workdays.FACTS,
            "preferences": workdays.PREFERENCES,
            "open tasks": workdays.OPEN_TASKS,
            "events that are recalled": [text for _, text in events[::2]],
            "events that are not": [text for _, text in events[1::2]],
        }
        ids = {
            name: [memory.observe(t).items[0].id for t in texts] for name, texts in planted.items()
        }
        history = {}
        for day in range(days):
            for role, text in workdays.workday(day) if day % 7 < 5 else ():
                memory.observe(text, role, conversation=f"day {day}")
            for question, _ in events[::2] if day % _RECALLED_EVERY == 0 else ():
                memory.recall(question, limit=1)
            clock.advance(hours=18)
            memory.sleep()
            clock.advance(hours=6)
            if (days - day - 1) % _SAMPLED_EVERY == 0:
                history[day + 1] = _census(memory)
        quarters = list(history)[::-13][::-1]
        rows = [[name, *(f"{history[day][name]:,}" for day in quarters)] for name in history[days]]
        print(markdown_table(["Day", *map(str, quarters)], rows))
        alive = {
            name: [memory.get(id).status == "active" for id in each] for name, each in ids.items()
        }
        rows = [[name, f"{sum(each)} of {len(each)}"] for name, each in alive.items()]
        print(markdown_table(["Observed on the first day", "Still active"], rows))
        print(markdown_table(["Summaries", "Made", "Lead down to"], _levels(memory)))
    if plot:
        _plot(history, plot)


def _census(memory: Memory) -> Counter[str]:
    items = memory.items()
    live = {item.id: item for item in items if item.status != "archived"}
    counts = Counter(dict.fromkeys(_LIVE, 0))
    counts.update(_GROUPS.get(item.kind, _LASTING) for item in live.values())
    counts["all live memories"] = len(live)
    edges = Scope.at(memory.store, memory.scope).read(lambda s: s.rows("edges", ["tail", "head"]))
    pairs = [] if edges is None else edges.rows()
    counts["edges between them"] = sum(tail in live and head in live for tail, head in pairs)
    counts["archived"] = len(items) - len(live)
    return counts


def _levels(memory: Memory) -> list[list[str]]:
    def descend(item: Item) -> tuple[int, int]:
        """Its level, and how many other memories lie at the bottom."""
        if item.kind != "summary":
            return 0, 1
        links = memory.get(item.id).links
        below = [
            descend(memory.get(s.id))
            for s in links
            if s.relation == "summary_of" and not s.backward
        ]
        return 1 + max(level for level, _ in below), sum(count for _, count in below)

    made, reached = Counter[int](), Counter[int]()
    for level, count in map(descend, memory.items(kind="summary")):
        made[level] += 1
        reached[level] += count
    return [[f"level {n}", f"{made[n]:,}", f"{reached[n]:,} memories"] for n in sorted(made)]


def _plot(history: dict[int, Counter[str]], path: Path) -> None:
    from matplotlib.figure import Figure

    axes = (figure := Figure((8, 4), layout="constrained")).subplots()
    days = list(history)
    colours = ("#264653", "#e76f51", "#e9c46a", "#2a9d8f")
    axes.stackplot(
        days, *([c[name] for c in history.values()] for name in _LIVE), labels=_LIVE, colors=colours
    )
    stored = [counts["all live memories"] + counts["archived"] for counts in history.values()]
    axes.plot(days, stored, "--", color="grey", label="with the archive")
    axes.set(
        xlabel="day",
        ylabel="memories",
        xlim=(0, days[-1]),
        title="Live memories in a simulated year",
    )
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="upper left", reverse=True, frameon=False)
    figure.savefig(path, dpi=110)


if __name__ == "__main__":
    typer.run(main)
