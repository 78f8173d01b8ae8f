"""Terminal output: messages, progress bars, JSON, and how memories and hits are shown.

Stored text and file names are data. They pass through `plain`, so that they never act as markup or
as an escape sequence.
"""

import json
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import asdict
from datetime import date
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn
from rich.table import Column
from rich.text import Text

from spindle import progress
from spindle.errors import InvalidInput, SpindleError
from spindle.language.hit_explanation import describe_path, describe_step
from spindle.language.invisible import visible
from spindle.language.normalise import one_line
from spindle.results import DOUBTFUL, Failure, Hit, Item, Report, Usage

out = Console(highlight=False, markup=False, emoji=False)
err = Console(highlight=False, markup=False, emoji=False, stderr=True)
DRY_RUN = "A dry run, which changed nothing"

_MAX_WIDTH = 100
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_EXCERPT_LENGTH = 600  # characters of a hit; `show` prints it all
_HARD_WRAP = re.compile(r"(?<=[\w,])\n(?=[a-zà-ỹ](?![.)]))")
_MAX_LINKS = 20  # that `show` prints without --all


def plain(text: str, style: str = "") -> Text:
    """Return text that is safe to print, with no control characters and no invisible ones."""
    return Text(visible(_UNSAFE.sub("�", text)), style)


def print_wrapped(paragraph: Text, indent: int, opening: str = "") -> None:
    """Print an indented, wrapped paragraph. `opening` replaces the first line's indent."""
    for number, line in enumerate(paragraph.wrap(out, min(out.width, _MAX_WIDTH) - indent)):
        line.rstrip()
        out.print(Text(opening if opening and not number else " " * indent) + line)


def print_error(message: str) -> None:
    """Print an error to stderr."""
    _print_labelled("error", "bold red", message)


def warn(message: str) -> None:
    """Print a warning to stderr."""
    _print_labelled("warning", "yellow", short_path(message))


def print_warnings(report: Report) -> None:
    """Print a report's warnings to stderr."""
    for warning in report.warnings:
        warn(warning)


def print_failures(failures: Iterable[Failure]) -> None:
    """Print each input that failed, and why, to stderr."""
    for failure in failures:
        _print_labelled("failed", "bold red", f"{short_path(failure.input)}: {failure.cause}")


def _print_labelled(label: str, style: str, message: str) -> None:
    err.print(Text.assemble((f"{label}: ", style), plain(message)), soft_wrap=True)


def print_json(result: Any) -> None:
    """Print a result as JSON, with dataclasses as objects and times in ISO 8601."""

    def convert(value: Any) -> Any:
        return value.isoformat() if isinstance(value, date) else asdict(value)

    print(json.dumps(result, default=convert, ensure_ascii=False, indent=2))


def short_path(text: str) -> str:
    """Remove the current folder from the start of a path."""
    return text.removeprefix(str(Path.cwd() / "_")[:-1]) if Path.cwd().name else text


def joined(*parts: object) -> str:
    """Join the parts with commas, leaving out those that are empty, zero or None."""
    return ", ".join(str(part) for part in parts if part)


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """Return a count with its noun, as in "1 file" or "2 files"."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


@contextmanager
def if_stopped(advice: str) -> Iterator[None]:
    """On Ctrl-C, tell the user what became of the write. It also works as a decorator."""
    try:
        yield
    except KeyboardInterrupt:
        warn(f"Stopped. {advice}")
        raise


def resumable(command: str) -> AbstractContextManager[None]:
    """On Ctrl-C, tell the user that running the command again resumes it."""
    return if_stopped(f"What was committed is stored; {command} again to go on from there.")


class _ProgressDisplay:
    """One bar for the run, and one for the current file's step."""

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
    """Show the progress that the library reports, and `waiting_for` until it reports any."""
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
    with bars, progress.watched_by(_ProgressDisplay(bars, waiting_for)):
        yield


def describe(item: Item, *, names_scope: bool = False) -> str:
    """Describe where a memory comes from and its state, as in "law.pdf, page 16"."""
    pages, lines = item.location.pages, item.location.lines
    parts = [item.kind if item.kind != "passage" else None, item.source and short_path(item.source)]
    parts += [item.ref and f"record {item.ref}", item.key]
    if pages:
        parts.append(_range("page", pages[0], pages[-1]))
    elif lines and not item.ref:
        parts.append(_range("line", *lines))
    parts += [item.author, f"{item.at:%Y-%m-%d}" if item.at else None]
    parts.append(str(item.document) if item.document else None)
    parts.append(f"OCR {item.confidence:.0%} sure" if item.confidence < DOUBTFUL else None)
    if item.status != "active":
        parts.append("faded" if item.faded else item.status)
    if item.may_be_closed_by:
        parts.append("may be finished")
    if item.pinned:
        parts.append("pinned")
    parts.append(" ".join(f"#{tag}" for tag in item.tags))
    return joined(names_scope and f"scope {item.scope}", *parts)


def summary_line(item: Item) -> Text:
    """Return a memory's id, description and first words on one line."""
    parts = [Text(item.id, "dim"), plain(describe(item), "bold"), plain(one_line(item.text, 70))]
    return Text("  ").join(parts)


def print_item(item: Item, *, whole: bool, names_scope: bool = False) -> None:
    """Print a memory in full. With `whole`, the list of its links is not cut."""
    energy = "" if item.energy is None else f"  energy {item.energy:g}"
    out.print(
        Text.assemble(
            plain(describe(item, names_scope=names_scope), "bold"), (f"  {item.id}{energy}", "dim")
        ),
        soft_wrap=True,
    )
    for line in (
        *_trail_and_text(item, item.text),
        *([plain(f"\n{item.detail}")] if item.detail else []),
    ):
        out.print(line, soft_wrap=True)
    if item.metadata:
        metadata = json.dumps(item.metadata, ensure_ascii=False)
        out.print(Text.assemble(("\nMetadata: ", "cyan"), plain(metadata)), soft_wrap=True)
    if item.context:
        out.print(
            Text.assemble(("\nA model's context: ", "cyan"), plain(item.context)), soft_wrap=True
        )
    # Concepts last, since a passage can name dozens.
    links = sorted(item.links, key=lambda step: step.kind == "concept")
    for number, step in enumerate(shown := links if whole else links[:_MAX_LINKS]):
        line = Text.assemble(
            plain(f"↳ {describe_step(step)} ", "green"), (step.id, "dim"), " ", plain(step.label)
        )
        out.print(Text("" if number else "\n") + line, soft_wrap=True)
    if more := len(links) - len(shown):
        out.print(f"  … and {more:,} more, with --all", style="dim")


def print_hit(
    rank: int, hit: Hit, *, explain: bool, alpha: float, names_scope: bool = False
) -> None:
    """Print a hit, and how it was found or, with `explain`, the parts of its score."""
    is_cited = any(cue.startswith("clause") for cue in hit.cues)
    text = (
        hit.text
        if len(hit.text) <= _EXCERPT_LENGTH or is_cited
        else hit.text[:_EXCERPT_LENGTH].rsplit(" ", 1)[0] + " …"
    )
    figures = (f"  {hit.score:.2f}  {hit.id}", "dim")
    heading = plain(describe(hit, names_scope=names_scope), "bold")
    out.print(Text.assemble(f"{rank}. ", heading, figures), soft_wrap=True)
    reasons = _explanation(hit, alpha) if explain else [_reason(hit)]
    if hit.content == "text":
        text = unwrap(text)
    body = _trail_and_text(hit, re.sub(r"\n\s*\n", "\n", text))
    for paragraph in (*body, *(plain(reason, "green") for reason in reasons)):
        print_wrapped(paragraph, 3)
    out.print()


def unwrap(prose: str) -> str:
    """Remove the line breaks that a file had in mid-sentence."""
    return _HARD_WRAP.sub(" ", prose)


def require_yes(question: str, otherwise: str) -> None:
    """Ask a question. Unless the answer is yes, raise an error that says `otherwise`."""
    err.print(plain(f"{question} [y/N] "), end="", soft_wrap=True)
    if not (answer := sys.stdin.readline()):
        err.print()
        raise InvalidInput(f"{otherwise}, since nobody answered.", "Add --yes in a script.")
    if answer.strip().lower() not in ("y", "yes"):
        raise SpindleError(f"{otherwise}.")


def print_done(line: Text | str) -> None:
    """Print a line with a check mark."""
    out.print(Text.assemble(("✓ ", "bold green"), line), soft_wrap=True)


def print_outcome(headline: str, seconds: float, *, failed: bool) -> None:
    """Print how a run ended, and how long it took."""
    mark = ("✗ ", "bold red") if failed else ("✓ ", "bold green")
    out.print(Text.assemble(mark, headline, (f" ({seconds:.1f} s)", "dim")), soft_wrap=True)


def print_usage(usage: Usage | None, console: Console) -> None:
    """Print what the language models cost, if any was used."""
    if usage:
        console.print(f"  {usage}", style="dim", soft_wrap=True)


def _trail_and_text(item: Item, text: str) -> list[Text]:
    """Return a memory's title and headings, unless its text opens with them, and the text."""
    opening = [" ".join(line.split()) for line in text[:800].split("\n")]
    is_imported = item.kind != "passage" and item.location.headings  # its title is made of them
    places = dict.fromkeys((None if is_imported else item.title, *item.location.headings))
    trail = [place for place in places if place and place not in opening]
    return [plain(" › ".join(trail), "cyan"), plain(text)] if trail else [plain(text)]


def _reason(hit: Hit) -> str:
    if hit.why:
        return f"↳ {hit.why}"
    evidence = [*hit.cues, *([f"words ({', '.join(hit.words)})"] if hit.words else [])]
    matched = f"matches by {', '.join(evidence) or 'meaning'}"
    if hit.found_by == "direct":
        return f"↳ {matched}"
    if hit.found_by == "both":
        return f"↳ {matched}; also linked to “{one_line(hit.path[0].label, 40)}”"
    return f"↳ found by the graph: {describe_path(hit.path)}"


def _explanation(hit: Hit, alpha: float) -> list[str]:
    uses_graph = abs(alpha * hit.similarity + (1 - alpha) * hit.activation - hit.score) < 1e-4
    formula = f"{alpha:g} × similarity {hit.similarity:.2f}"
    formula += f" + {1 - alpha:g} × activation {hit.activation:.2f}"
    if not uses_graph:
        formula = "similarity alone (no edges to follow)"
    return [
        f"score  {hit.score:.2f} = {formula}",
        f"words  {', '.join(hit.words) or 'none of those in the question'}",
        *([f"cues   {', '.join(hit.cues)}"] if hit.cues else []),
        f"graph  {describe_path(hit.path) or 'reached from no other match'}",
    ]


def _range(noun: str, first: int, last: int) -> str:
    return f"{noun} {first}" if first == last else f"{noun}s {first}–{last}"
