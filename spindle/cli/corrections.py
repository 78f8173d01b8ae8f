"""`spindle update`, `link`, `unlink` and `confirm`"""

from typing import Annotated

import typer
from rich.text import Text

from spindle.cli import options
from spindle.cli.display import summary_line
from spindle.cli.terminal import out, plain, print_json
from spindle.results import Item

_Tail = Annotated[str, typer.Argument(help="The id that the link starts from.")]
_Relation = Annotated[str, typer.Argument(help="Any name: part_of, supports, blocks, …")]
_Head = Annotated[str, typer.Argument(help="The id that it points at.")]


def update(
    id: options.Id,
    pinned: Annotated[
        bool | None,
        typer.Option("--pinned/--no-pinned", "--pin/--unpin", help="A pinned memory never fades."),
    ] = None,
    status: Annotated[str | None, typer.Option(help="active, done or archived.")] = None,
    kind: Annotated[str | None, typer.Option(help="Make it another kind.")] = None,
    text: Annotated[
        str | None, typer.Option(help="A correction, which supersedes it under a new id.")
    ] = None,
    json: options.Json = False,
    store: options.Store = None,
    scope: options.Scope = None,
    config: options.Config = None,
) -> None:
    """Correct, pin, close or archive a memory. With no option, revive it from the archive."""
    with options.open_memory(store, scope, config) as memory:
        _print(memory.update(id, pinned=pinned, status=status, kind=kind, text=text), json)


def link(
    tail: _Tail,
    relation: _Relation,
    head: _Head,
    json: options.Json = False,
    store: options.Store = None,
    scope: options.Scope = None,
    config: options.Config = None,
) -> None:
    """Join two memories, so that recalling one brings up the other."""
    with options.open_memory(store, scope, config) as memory:
        memory.link(tail, relation, head)
        _print(memory.get(tail), json, f"{relation} → ", memory.get(head))


def unlink(
    tail: _Tail,
    relation: _Relation,
    head: _Head,
    json: options.Json = False,
    store: options.Store = None,
    scope: options.Scope = None,
    config: options.Config = None,
) -> None:
    """Remove a link."""
    with options.open_memory(store, scope, config) as memory:
        start, end = memory.get(tail), memory.get(head)  # a concept may go with its last link
        memory.unlink(tail, relation, head)
        _print(
            start if start.kind == "concept" else memory.get(tail),
            json,
            f"no longer {relation} → ",
            end,
        )


def confirm(
    id: options.Id,
    origin: Annotated[
        str | None, typer.Option(metavar="ID", help="The memory that you were at.")
    ] = None,
    json: options.Json = False,
    store: options.Store = None,
    scope: options.Scope = None,
    config: options.Config = None,
) -> None:
    """Say that a hit helped, so that it ranks higher from now on."""
    with options.open_memory(store, scope, config) as memory:
        memory.confirm(id, origin)
        _print(memory.get(id), json)


def _print(item: Item, json: bool, relation: str = "", other: Item | None = None) -> None:
    if json:
        print_json(item)
        return
    out.print(Text.assemble(("✓ ", "bold green"), summary_line(item)), soft_wrap=True)
    if other:
        out.print(
            Text.assemble("  ", plain(relation, "green"), summary_line(other)), soft_wrap=True
        )
