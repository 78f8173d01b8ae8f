"""The command: it reads a folder of labelled turns, runs the parts, and prints one table."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from benchmarks.corpora import markdown_table
from benchmarks.months import statements, tasks
from benchmarks.months.figures import Figure

_PARTS = ("updates", "both-true", "tasks", "orders", "months", "profile")
_PROFILE_DAY = 130


def main(
    folder: Annotated[
        Path, typer.Argument(exists=True, file_okay=False, help="Has turns/, and perhaps months/.")
    ],
    only: Annotated[
        str | None, typer.Option(help=f"Parts to run, with commas: {', '.join(_PARTS)}.")
    ] = None,
    days: Annotated[
        str,
        typer.Option(
            help=f"Days to measure updates on. The profile is measured on day {_PROFILE_DAY}, "
            "or on the last of these if that is sooner."
        ),
    ] = "45,130,500",
    misses: Annotated[bool, typer.Option(help="Print each case that went wrong.")] = False,
) -> None:
    """Measure whether a memory is still true after months of light use, with a night each week."""
    if not all(day.strip().isdecimal() and int(day) > 0 for day in days.split(",")):
        raise typer.BadParameter(f"--days takes days such as 45,130, not {days!r}.")
    present = [part for part in _PARTS if _files(folder, part)]
    if not present:
        raise typer.BadParameter(f"{folder} has no labelled turns, such as turns/updates.jsonl.")
    parts = [part.strip() for part in only.split(",")] if only else present
    for part in parts:
        if part not in present:
            raise typer.BadParameter(f"{folder} has no {part!r}. It has {', '.join(present)}.")
    rows = []
    for part in parts:
        for figure in _run(part, _files(folder, part), [int(day) for day in days.split(",")]):
            rows.append(figure.row())
            if misses and figure.misses:
                print(figure.name, *figure.misses, sep="\n  ", end="\n\n", flush=True)
    print(markdown_table(["", "Result", "Target", "Met"], rows))


def _files(folder: Path, part: str) -> list[Path]:
    return sorted(folder.glob("months/*.jsonl" if part == "months" else f"turns/{part}.jsonl"))


def _run(part: str, files: Sequence[Path], days: Sequence[int]) -> Iterator[Figure]:
    if part == "months":
        return tasks.months({file.stem: _read(file) for file in files})
    rows = _read(files[0])
    if part == "updates":
        return statements.updates(rows, days)
    if part == "both-true":
        return statements.both_true(rows)
    if part == "profile":
        return statements.profile(rows, min(_PROFILE_DAY, max(days)))
    if part == "tasks":
        return tasks.tasks(rows)
    return tasks.orders(rows)


def _read(file: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in file.read_text("utf-8").splitlines() if line.strip()]


if __name__ == "__main__":
    typer.run(main)
