"""Printing. Stored text and file names are data: never markup, and never an escape sequence."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn
from rich.table import Column
from rich.text import Text

from spindle import progress
from spindle.results import Failure

out = Console(highlight=False, markup=False, emoji=False)
err = Console(highlight=False, markup=False, emoji=False, stderr=True)

_WIDTH = 100
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def plain(text: str, style: str = "") -> Text:
    return Text(_UNSAFE.sub("�", text), style)


def print_wrapped(paragraph: Text, indent: int, opening: str = "") -> None:
    """`opening` stands in for the indent of the first line."""
    for number, line in enumerate(paragraph.wrap(out, min(out.width, _WIDTH) - indent)):
        line.rstrip()
        out.print(Text(opening if opening and not number else " " * indent) + line)


def complain(message: str) -> None:
    _labelled("error", "bold red", message)


def warn(message: str) -> None:
    _labelled("warning", "yellow", short_path(message))


def print_failures(failures: Iterable[Failure]) -> None:
    for failure in failures:
        _labelled("failed", "bold red", f"{short_path(failure.input)}: {failure.cause}")


def _labelled(label: str, style: str, message: str) -> None:
    err.print(Text.assemble((f"{label}: ", style), plain(message)), soft_wrap=True)


def print_json(result: Any) -> None:
    def convert(value: Any) -> Any:
        return value.isoformat() if isinstance(value, datetime) else asdict(value)

    print(json.dumps(result, default=convert, ensure_ascii=False, indent=2))


def short_path(text: str) -> str:
    """Without the current folder at its start."""
    return text.removeprefix(str(Path.cwd() / "_")[:-1]) if Path.cwd().name else text


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


@contextmanager
def if_stopped(advice: str) -> Iterator[None]:
    """Whoever presses Ctrl-C during a write wants to know what became of it."""
    try:
        yield
    except KeyboardInterrupt:
        warn(f"Stopped. {advice}")
        raise


def resumable(command: str) -> AbstractContextManager[None]:
    return if_stopped(f"What was committed is stored; {command} again to go on from there.")


class _Bars:
    """One bar for the run, and one for the step that the file in hand has reached."""

    def __init__(self, bars: Progress, waiting_for: str) -> None:
        self._bars = bars
        self._run = bars.add_task(waiting_for, total=None, count="")
        self._step = bars.add_task("", total=None, count="", visible=False)

    def begin(self, name: str, done: int, total: int) -> None:
        label, count = plain(name).plain, f"{done + 1}/{total}"
        self._bars.update(self._run, description=label, completed=done, total=total, count=count)
        self._bars.reset(self._step, visible=False)
        if not err.is_terminal:  # a log file gets a line instead of a bar
            err.print(f"[{count}] {label}", soft_wrap=True)

    def advance(self, step: str, done: int, total: int) -> None:
        count = f"{done}/{total}"
        self._bars.update(
            self._step, description=step, completed=done, total=total, count=count, visible=True
        )


@contextmanager
def progress_bars(waiting_for: str) -> Iterator[None]:
    label = Column(width=36, no_wrap=True, overflow="ellipsis")
    bars = Progress(
        SpinnerColumn(),
        TextColumn("{task.description}", markup=False, table_column=label),
        BarColumn(bar_width=22),
        TextColumn("{task.fields[count]}"),
        TimeElapsedColumn(),
        console=err,
        transient=True,
        redirect_stdout=False,
        disable=not err.is_terminal,
    )
    with bars, progress.watched_by(_Bars(bars, waiting_for)):
        yield
