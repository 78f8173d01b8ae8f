"""The options that every command takes."""

from typing import TYPE_CHECKING, Annotated

import typer

import spindle

if TYPE_CHECKING:
    from spindle import Memory

_PANEL = "Which memory"

Store = Annotated[
    str | None,
    typer.Option(
        metavar="FOLDER",
        help="The store.",
        show_default="your data folder",
        rich_help_panel=_PANEL,
    ),
]
Scope = Annotated[
    str | None,
    typer.Option(
        metavar="NAME", help="The scope within it.", show_default="default", rich_help_panel=_PANEL
    ),
]
Config = Annotated[
    str | None,
    typer.Option(metavar="FILE", help="A TOML file, or a profile's name.", rich_help_panel=_PANEL),
]
Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]


def open_memory(store: str | None, scope: str | None, config: str | None) -> "Memory":
    return spindle.Memory(settings=spindle.Settings.given(store=store, scope=scope, config=config))


def nothing_found(memory: "Memory") -> str:
    """A mistyped store or scope must not look like a question without an answer."""
    from spindle.store.scope import scope_names

    scopes = scope_names(memory.store)
    if memory.scope in scopes:
        return "Nothing in memory matches."
    others = (
        f" It has the scopes: {', '.join(scopes)}." if scopes else " `spindle ingest` fills it."
    )
    return f"The store {memory.store} has nothing in scope {memory.scope!r}.{others}"
