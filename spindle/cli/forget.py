"""`spindle forget`"""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from spindle.cli import options
from spindle.cli.display import origin
from spindle.cli.terminal import counted, err, out, plain, print_json, warn
from spindle.errors import InvalidInput, NotFound, SpindleError
from spindle.language.normalise import one_line

if TYPE_CHECKING:
    from spindle import Memory


def forget(
    id: Annotated[str | None, typer.Argument(help="A memory's id.", show_default=False)] = None,
    source: Annotated[str | None, typer.Option(help="A file, folder or record source.")] = None,
    everything: Annotated[bool, typer.Option("--everything", help="The whole scope.")] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")] = False,
    json: options.Json = False,
    store: options.Store = None,
    scope: options.Scope = None,
    config: options.Config = None,
) -> None:
    """Erase a memory, a source or a scope, from recall and from disk. Your own files stay."""
    if bool(id) + bool(source) + everything != 1:
        raise InvalidInput("Say what to forget: an id, --source NAME, or --everything.")
    with options.open_memory(store, scope, config) as memory:
        if not yes:
            _confirm(_described(memory, id, source))
        report = memory.forget(id, source=source, everything=everything)
    for warning in report.warnings:
        warn(warning)
    if json:
        print_json(report)
        return
    passages = _amount(report.counts["passages_forgotten"], report.counts["notes_forgotten"])
    sources = report.counts["sources_forgotten"]
    of_sources = f" of {counted(sources, 'source')}" if sources else ""
    out.print(f"Erased {passages}{of_sources}.")


def _described(memory: "Memory", id: str | None, source: str | None) -> str:
    """What no lookup finds may still have left something: a purge that was cut short, a summary,
    or a model's replies."""

    try:
        if id:
            item = memory.get(id)
            return f"“{one_line(item.text, 60)}” ({origin(item)})"
        kinds = [item.kind for item in memory.items(source=source)]
    except NotFound:
        head = options.scope_of(memory).head()
        if id and not (head and head.purge_due):
            raise
        return f"whatever is left of {id or source}"
    passages = _amount(kinds.count("passage"), len(kinds) - kinds.count("passage"))
    return f"{passages} of {source or f'scope {memory.scope!r}'}"


def _amount(passages: int, notes: int) -> str:
    parts = [counted(passages, "passage")] * bool(passages or not notes)
    return " and ".join(parts + [counted(notes, "note")] * bool(notes))


def _confirm(what: str) -> None:
    err.print(plain(f"Erase {what} for good? [y/N] "), end="", soft_wrap=True)
    answer = sys.stdin.readline()
    if not answer:
        err.print()
        raise InvalidInput("Nothing was erased, since nobody answered. Add --yes in a script.")
    if answer.strip().lower() not in ("y", "yes"):
        raise SpindleError("Nothing was erased.")
