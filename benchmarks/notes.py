"""Whether updates come first and restatements merge: python -m benchmarks.notes [PAIRS…]

All the pairs of a file share one store with the example documents. The earlier notes go in, a
night runs, and the later ones go in three days after.
"""

import json
import tempfile
from collections import Counter
from pathlib import Path
from typing import Annotated, Any

import typer

from benchmarks.clock import SetClock
from benchmarks.corpora import markdown_table
from spindle import Memory

_HERE = Path(__file__).parent


def main(
    files: Annotated[list[Path] | None, typer.Argument(help="JSON Lines of pairs.")] = None,
    misses: Annotated[bool, typer.Option(help="Print each pair that went wrong.")] = False,
) -> None:
    columns = {}
    for file in files or sorted((_HERE / "labelled").glob("*pairs.jsonl")):
        pairs = [json.loads(line) for line in file.read_text("utf-8").splitlines()]
        with tempfile.TemporaryDirectory() as store:
            outcomes = _outcomes(pairs, Path(store))
        totals = Counter(name for name, _, _ in outcomes)
        passed = Counter(name for name, held, _ in outcomes if held)
        columns[file.name] = {name: f"{passed[name]} of {totals[name]}" for name in totals}
        for name, held, pair in outcomes if misses else ():
            if not held:
                print(f"not “{name}”: {pair['earlier']} → {pair['later']} ({pair['question']})")
    names = sorted({name for column in columns.values() for name in column}, reverse=True)
    rows = [[name, *(column.get(name, "") for column in columns.values())] for name in names]
    print(markdown_table(["", *columns], rows))


def _outcomes(pairs: list[dict[str, str]], store: Path) -> list[tuple[str, bool, Any]]:
    memory = Memory(store, clock=(clock := SetClock()))
    memory.ingest(_HERE.parent / "examples" / "ferry")
    earlier = [memory.remember(pair["earlier"]).id for pair in pairs]
    memory.sleep()
    clock.advance(days=3)
    later = [memory.remember(pair["later"]).id for pair in pairs]
    outcomes = []
    for when in ("before a night", "after it"):
        for pair, old, new in zip(pairs, earlier, later, strict=True):
            hits = [hit.id for hit in memory.recall(pair["question"], reinforce=False)]
            was, now = memory.get(old), memory.get(new)
            checks = {
                "update": {"the later is first": hits[:1] == [now.id]},
                "same": {},
                "different": {"the one asked about is first": hits[:1] == [was.id]},
            }[pair["relation"]]
            if when == "after it":
                checks |= {
                    "update": {"the earlier is superseded": was.superseded_by == now.id},
                    "same": {"they are one hit": was.id == now.id and was.id in hits},
                    "different": {
                        "both stay current": (was.id, now.id) == (old, new)
                        and was.status == now.status == "active"
                    },
                }[pair["relation"]]
            outcomes += [
                (f"{pair['relation']}: {n}, {when}", held, pair) for n, held in checks.items()
            ]
        memory.sleep()
    return outcomes


if __name__ == "__main__":
    typer.run(main)
