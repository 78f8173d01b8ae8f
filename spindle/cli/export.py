"""`spindle export`"""

import time
from typing import Annotated

import typer

from spindle.cli import options
from spindle.cli.display import print_outcome
from spindle.cli.terminal import counted, out, plain, print_json, progress_bars
from spindle.results import Report


def export(
    path: Annotated[
        str, typer.Argument(help="A file: MEMORY.md for an agent, or backup.jsonl for a backup.")
    ],
    budget: Annotated[int, typer.Option(help="A .md file has at most this many tokens.")] = 2000,
    all_scopes: Annotated[
        bool, typer.Option("--all-scopes", help="Back up every scope of the store.")
    ] = False,
    force: Annotated[
        bool, typer.Option("--force", help="Replace the file, whoever wrote or edited it.")
    ] = False,
    json: options.Json = False,
    store: options.Store = None,
    scope: options.Scope = None,
    config: options.Config = None,
) -> None:
    """Write a backup that `import` restores, or a short MEMORY.md for an agent without MCP."""
    started = time.monotonic()
    with progress_bars("exporting"), options.open_memory(store, scope, config) as memory:
        report = memory.export(path, budget=budget, all_scopes=all_scopes, overwrite=force)
    if json:
        print_json(report)
        return
    print_outcome(plain(f"Wrote {path}").plain, time.monotonic() - started, failed=False)
    out.print(f"  {_contents(report)}", soft_wrap=True)


def _contents(report: Report) -> str:
    counts = report.counts
    memories = counted(counts["memories"], "memory", "memories")
    if "tokens" in counts:
        more = f"; {counts['left_out']:,} left out, which a larger --budget takes in"
        return (
            f"{memories} in {counted(counts['tokens'], 'token')}{more * bool(counts['left_out'])}"
        )
    edges, scopes = counted(counts["edges"], "edge"), counted(counts["scopes"], "scope")
    return f"{memories} and {edges} of {scopes}, in {counts['bytes'] / 1e6:,.2f} MB"
