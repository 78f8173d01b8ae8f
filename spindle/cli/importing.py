"""`spindle import`"""

import time
from pathlib import Path
from typing import Annotated

import typer

from spindle.cli import options
from spindle.cli.display import print_outcome
from spindle.cli.prefect_runner import print_run_url, run_flow
from spindle.cli.terminal import (
    counted,
    out,
    print_failures,
    print_json,
    progress_bars,
    resumable,
    warn,
)
from spindle.clock import system_clock
from spindle.results import Report


def import_(
    paths: Annotated[
        list[str] | None,
        typer.Argument(help="Files and folders.", show_default="this project's old memories"),
    ] = None,
    even_forgotten: Annotated[
        bool, typer.Option("--even-forgotten", help="Take in again what `forget` erased.")
    ] = False,
    direct: options.Direct = False,
    verbose: options.Verbose = False,
    json: options.Json = False,
    store: options.Store = None,
    scope: options.Scope = None,
    config: options.Config = None,
) -> None:
    """Bring in a MEMORY.md, another tool's memories, old chats or a backup. Your files stay."""
    from spindle.exchange.importing.discovery import old_memories
    from spindle.exchange.importing.run import ImportRun
    from spindle.store.naming import resolved
    from spindle.store.scope import Scope

    started = time.monotonic()
    direct = direct or not (paths or old_memories(Path.cwd()))  # nothing to start Prefect for
    with (
        resumable("import"),
        progress_bars("looking for memories" if direct else "starting Prefect"),
        options.open_memory(store, scope, config) as memory,
    ):
        if direct:
            at = Scope.at(memory.store, memory.scope)
            run = ImportRun(at, memory.settings, system_clock, even_forgotten=even_forgotten)
            report = run.all_stages(paths or ())
        else:
            report = run_flow(
                "import_",
                verbose=verbose,
                paths=[resolved(path) for path in paths or ()],
                store=str(memory.store),
                scope=memory.scope,
                config=config,
                even_forgotten=even_forgotten,
            )
    for warning in report.warnings:
        warn(warning)
    print_failures(report.failures)
    if json:
        print_json(report)
    else:
        _print_summary(report, time.monotonic() - started)
        if not direct:
            print_run_url(report.run)
    raise typer.Exit(1 if report.failures else 0)


def _print_summary(report: Report, seconds: float) -> None:
    from spindle.exchange.importing.run import OUTCOMES

    counts = report.counts
    told = [f"{counts[name]:,} {name.replace('_', ' ')}" for name in OUTCOMES if counts[name]]
    headline = f"Read {counted(counts['files'], 'file')}: {', '.join(told) or 'no entries'}"
    print_outcome(headline, seconds, failed=bool(report.failures))
    if scopes := counts.get("scopes"):
        out.print(f"  Restored {counted(scopes, 'scope')} from a backup.")
    elif counts["added"]:
        out.print("  `spindle recall` finds them now; the next night merges and summarises them.")
