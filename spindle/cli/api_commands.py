"""The commands for the HTTP server: `api` runs it, and `token` says who may call it."""

import json
import shlex
from contextlib import closing, suppress
from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import spindle
from spindle.cli import options
from spindle.cli.printing import err, out, plain, print_json
from spindle.cli.stop_signals import StopSignals
from spindle.errors import InvalidInput, SpindleError

if TYPE_CHECKING:
    from spindle.settings import Settings
    from spindle.token_file import Grant

_LINK_TIMEOUT = 60  # seconds; the server may still be starting

OnlyScope = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        help="Serve only this scope.",
        show_default="every scope",
        rich_help_panel=options.WHICH_MEMORY,
    ),
]


def api(
    port: Annotated[
        int | None,
        typer.Option(
            min=0,
            max=65535,
            metavar="NUMBER",
            help="The port, or 0 for any free one.",
            show_default="4280",
        ),
    ] = None,
    host: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="The address to listen on.", show_default="127.0.0.1"),
    ] = None,
    idle: Annotated[
        float | None,
        typer.Option(
            min=0,
            metavar="SECONDS",
            help="Stop after so long without a request, or at once if the store has a server.",
        ),
    ] = None,
    link: Annotated[
        bool, typer.Option("--link", help="Only print a new link to the running server's viewer.")
    ] = False,
    store: options.Store = None,
    scope: OnlyScope = None,
    config: options.Config = None,
) -> None:
    """Serve memory over HTTP, with the MCP tools and the viewer, and run nights that are due."""
    from spindle.api.listener import listening, store_folder

    given = {name: value for name, value in (("host", host), ("port", port)) if value is not None}
    settings = spindle.Settings.given(store=store, scope=scope, config=config, api=given or None)
    if link:
        print(_new_link(store_folder(settings)))
        return
    with StopSignals(), listening(settings, scope) as listener:
        if not listener.announce() and idle is not None and scope is None:
            err.print("The store has a server already.")
            return
        served = f"scope {scope}" if scope else "every scope"
        out.print(plain(f"Serving {served} of {listener.store}", "bold"), soft_wrap=True)
        print_ways_in(ways_in(settings, listener.address.url, listener.sign_in_link()))
        out.print("Ctrl-C stops it.", style="dim")
        from spindle.api.server import run

        run(listener, idle)


def ways_in(settings: "Settings", url: str, link: str) -> dict[str, str]:
    """Return how to reach the HTTP server from a browser and from a program."""
    from spindle.api.listener import store_folder
    from spindle.api.tokens import owner_token_file

    kept = f"cat {shlex.quote(str(owner_token_file(store_folder(settings))))}"
    return {
        "Viewer": link,
        "HTTP": f"{url}/v1/scopes/SCOPE/METHOD",
        "MCP": f"{url}/v1/scopes/SCOPE/mcp",
        "Token": "that of the setting api.token" if settings.api.token else kept,
    }


def print_ways_in(ways: dict[str, str]) -> None:
    """Print labels and their values in two columns."""
    for label, value in ways.items():
        out.print(plain(f"  {label:<11} {value}"), soft_wrap=True)


def _new_link(store: Path) -> str:
    from http.client import HTTPConnection, HTTPException

    from spindle.api.address import running

    if address := running(store):
        with (
            suppress(OSError, HTTPException),
            closing(HTTPConnection(address.host, address.port, _LINK_TIMEOUT)) as connection,
        ):
            headers = {"Authorization": f"Bearer {address.token}"}
            connection.request("POST", "/v1/sign-in-links", headers=headers)
            if (reply := connection.getresponse()).status == 200:
                return str(json.load(reply)["url"])
    raise SpindleError(
        f"No server for every scope is running on {store}.",
        "`spindle api` starts one. If yours has --scope, paste a token into its page instead.",
    )


class TokenAction(StrEnum):
    """What `spindle token` can do."""

    add = "add"
    list = "list"
    revoke = "revoke"


def token(
    action: Annotated[TokenAction, typer.Argument(help="What to do.")],
    name: Annotated[str | None, typer.Argument(help="The token's name, such as a user's.")] = None,
    scopes: Annotated[
        list[str] | None,
        typer.Option("--scope", metavar="NAME", help="A scope that it reaches. Repeatable."),
    ] = None,
    all_scopes: Annotated[
        bool, typer.Option("--all-scopes", help="It reaches every scope, also later ones.")
    ] = False,
    read_only: Annotated[bool, typer.Option("--read-only", help="It changes nothing.")] = False,
    as_json: options.Json = False,
    store: options.Store = None,
    config: options.Config = None,
) -> None:
    """Add, list or revoke tokens for the HTTP server. A running server follows at once."""
    from spindle.api.listener import store_folder
    from spindle.api.tokens import NamedTokens

    tokens = NamedTokens(store_folder(spindle.Settings.given(store=store, config=config)))
    if action != TokenAction.add and (scopes or all_scopes or read_only):
        raise InvalidInput("--scope, --all-scopes and --read-only are for `spindle token add`.")
    if action == TokenAction.list:
        _print_grants(tokens.grants(), as_json=as_json)
        return
    if name is None:
        raise InvalidInput(f"Name the token, as in `spindle token {action} ana`.")
    if action == TokenAction.revoke:
        tokens.revoke(name)
        err.print(plain(f"Revoked {name}."))
        return
    if bool(scopes) == all_scopes:
        raise InvalidInput("Say what the token reaches: either --scope NAME or --all-scopes.")
    grant, secret = tokens.add(name, scopes or None, read_only=read_only)
    if as_json:
        print_json(asdict(grant) | {"token": secret})
    else:
        print(secret)
        err.print("Keep it now: it cannot be shown again.", style="dim")


def _print_grants(grants: "list[Grant]", *, as_json: bool) -> None:
    if as_json:
        print_json(grants)
        return
    if not grants:
        err.print("There are no named tokens. `spindle token add` makes one.")
    for grant in grants:
        may = "reads" if grant.read_only else "reads and writes"
        reach = ", ".join(grant.scopes) if grant.scopes else "every scope"
        out.print(plain(f"{grant.name}  {may} {reach}"), soft_wrap=True)
