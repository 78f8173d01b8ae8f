"""`spindle context`"""

from typing import Annotated

import typer

from spindle.cli import options
from spindle.cli.terminal import counted, err, out, plain, print_json


def context(
    question: Annotated[list[str], typer.Argument(help="The question, or the work at hand.")],
    budget: options.Budget = 2000,
    conversation: options.Conversation = None,
    deep: options.Deep = False,
    reinforce: options.Reinforce = True,
    json: options.Json = False,
    store: options.Store = None,
    scope: options.Scope = None,
    config: options.Config = None,
) -> None:
    """Print open tasks and what bears on a question, ready for a prompt."""
    with options.open_memory(store, scope, config) as memory:
        asked = " ".join(question)
        found = memory.context(
            asked, budget, conversation=conversation, deep=deep, reinforce=reinforce
        )
        if not found.items:
            if memory.context(asked, deep=deep, reinforce=False).items:
                err.print(f"Nothing fits in {counted(budget, 'token')}.")
            else:
                options.say_nothing_found(memory)
    if json:
        print_json(found)
    elif found.items:
        out.print(plain(found.text), soft_wrap=True)
