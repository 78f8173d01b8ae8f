"""`spindle list` and `spindle show`"""

from enum import StrEnum
from typing import Annotated

import typer
from rich.text import Text

from spindle.cli import options
from spindle.cli.display import origin, print_item
from spindle.cli.terminal import counted, err, out, plain, print_json, short_path
from spindle.language.normalise import one_line


class What(StrEnum):
    ITEMS = "items"
    SOURCES = "sources"
    SCOPES = "scopes"


def show(
    id: Annotated[str, typer.Argument(help="As `recall` and `list` print it.")],
    json: options.Json = False,
    store: options.Store = None,
    scope: options.Scope = None,
    config: options.Config = None,
) -> None:
    """Print one memory in full."""
    with options.open_memory(store, scope, config) as memory:
        item = memory.get(id)
    if json:
        print_json(item)
    else:
        print_item(item)


def list_(
    what: Annotated[What, typer.Argument(help="What to list.")] = What.ITEMS,
    kind: Annotated[str | None, typer.Option(help="Items of this kind.")] = None,
    status: Annotated[str | None, typer.Option(help="Items that are active, or archived.")] = None,
    source: Annotated[
        str | None, typer.Option(help="Items of this file, folder or record source.")
    ] = None,
    json: options.Json = False,
    store: options.Store = None,
    scope: options.Scope = None,
    config: options.Config = None,
) -> None:
    """List a scope's items or sources, or the store's scopes."""
    from spindle.store.items import describe_sources
    from spindle.store.scope import Scope, scope_names

    with options.open_memory(store, scope, config) as memory:
        found: list[tuple[object, Text]]
        if what is What.SCOPES:
            found = [(name, plain(name)) for name in scope_names(memory.store)]
        elif what is What.SOURCES:
            rows = Scope.at(memory.store, memory.scope).read(describe_sources) or []
            found = [(row, _source_line(**row)) for row in rows]
        else:
            items = memory.items(kind=kind, status=status, source=source)
            found = [
                (
                    item,
                    Text("  ").join(
                        [
                            Text(item.id, "dim"),
                            plain(origin(item), "bold"),
                            plain(one_line(item.text, 70)),
                        ]
                    ),
                )
                for item in items
            ]
        if not found:
            err.print(options.nothing_found(memory), soft_wrap=True)
    if json:
        print_json([value for value, _ in found])
    elif found:
        out.print(Text("\n").join(line for _, line in found), soft_wrap=True)


def _source_line(path: str, status: str, complete: bool, passages: int) -> Text:
    notes = [counted(passages, "passage")]
    notes += [status] * (status != "active") + ["part of it was left out"] * (not complete)
    return Text.assemble(plain(short_path(path)), (f"  {', '.join(notes)}", "dim"))
