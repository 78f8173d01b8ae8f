"""`spindle recall`"""

from typing import Annotated

import typer

from spindle.cli import options
from spindle.cli.display import print_hit
from spindle.cli.terminal import print_json

_FILTERS = "Filters"


def recall(
    question: Annotated[
        list[str], typer.Argument(help="In any words, with or without diacritics.")
    ],
    limit: options.Limit = 5,
    alpha: Annotated[
        float | None, typer.Option(help="Similarity's share of the score; 1 leaves the graph out.")
    ] = None,
    min_score: Annotated[
        float | None, typer.Option(help="Drop hits below this; 0 always gives the nearest.")
    ] = None,
    deep: options.Deep = False,
    conversation: options.Conversation = None,
    reinforce: options.Reinforce = True,
    explain: Annotated[bool, typer.Option("--explain", help="Show each score's parts.")] = False,
    kind: options.Kinds = None,
    tags: options.Tags = None,
    author: Annotated[
        str | None, typer.Option(help="Only what this author said.", rich_help_panel=_FILTERS)
    ] = None,
    source: Annotated[
        str | None,
        typer.Option(help="Only this file, folder or record source.", rich_help_panel=_FILTERS),
    ] = None,
    since: options.Since = None,
    before: options.Before = None,
    as_of: options.AsOf = None,
    json: options.Json = False,
    store: options.Store = None,
    scope: options.Scope = None,
    config: options.Config = None,
) -> None:
    """Find what answers a question, by meaning, by word and by association."""
    with options.open_memory(store, scope, config) as memory:
        hits = memory.recall(
            " ".join(question),
            limit=limit,
            alpha=alpha,
            min_score=min_score,
            deep=deep,
            conversation=conversation,
            reinforce=reinforce,
            kind=kind,
            tags=tags,
            author=author,
            source=source,
            since=options.time_bound(since, memory, "--since"),
            before=options.time_bound(before, memory, "--before"),
            as_of=options.time_bound(as_of, memory, "--as-of", end=True),
        )
        if not hits:
            options.say_nothing_found(memory)
    if json:
        print_json(hits)
        return
    share = memory.settings.recall.alpha if alpha is None else alpha
    for rank, hit in enumerate(hits, 1):
        print_hit(rank, hit, explain=explain, alpha=share)
