"""`spindle ask`"""

from typing import Annotated

import typer
from rich.text import Text

from spindle.cli import options
from spindle.cli.display import origin, print_usage, unwrapped
from spindle.cli.terminal import err, out, plain, print_json, print_wrapped


def ask(
    question: Annotated[list[str], typer.Argument(help="In quotes or not.")],
    deep: options.Deep = False,
    json: options.Json = False,
    store: options.Store = None,
    scope: options.Scope = None,
    config: options.Config = None,
) -> None:
    """Answer from memory, with citations. With no language model, print the best excerpts."""
    with options.open_memory(store, scope, config) as memory:
        answer = memory.ask(" ".join(question), deep=deep)
        if options.scope_of(memory).head() is None:
            options.say_nothing_found(memory)
    if json:
        print_json(answer)
        return
    is_prose = answer.by == "excerpts" and all(item.content == "text" for item in answer.citations)
    print_wrapped(plain(unwrapped(answer.text) if is_prose else answer.text), 0)
    for number, item in enumerate(answer.citations):
        cited = Text.assemble("" if number else "\n", (f"[{item.id}] ", "dim"), plain(origin(item)))
        out.print(cited, soft_wrap=True)
    print_usage(answer.usage, err)
