"""`spindle context`"""

from functools import partial
from typing import Annotated

import typer

from spindle.cli import options
from spindle.cli.terminal import counted, err, out, plain, print_json


def context(
    question: Annotated[
        list[str] | None,
        typer.Argument(
            help="The question, or the work at hand. With none, a conversation's brief."
        ),
    ] = None,
    budget: options.Budget = 2000,
    conversation: options.Conversation = None,
    deep: options.Deep = False,
    reinforce: options.Reinforce = True,
    tags: options.Tags = None,
    as_of: options.AsOf = None,
    json: options.Json = False,
    store: options.Store = None,
    scope: options.Scope = None,
    config: options.Config = None,
) -> None:
    """Print standing notes, open tasks and what bears on a question, ready for a prompt."""
    with options.open_memory(store, scope, config) as memory:
        assemble = partial(
            memory.context,
            " ".join(question) if question else None,
            deep=deep,
            tags=tags,
            as_of=options.time_bound(as_of, memory, "--as-of", end=True),
        )
        found = assemble(budget, conversation=conversation, reinforce=reinforce)
        if not found.items:
            if assemble(reinforce=False).items:
                err.print(f"Nothing fits in {counted(budget, 'token')}.")
            else:
                options.say_nothing_found(memory)
    if json:
        print_json(found)
    elif found.items:
        out.print(plain(found.text), soft_wrap=True)
