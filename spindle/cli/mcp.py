"""`spindle mcp`"""

from spindle.cli import options
from spindle.cli.serve import presence
from spindle.cli.terminal import err, plain


def mcp(
    store: options.Store = None, scope: options.Scope = None, config: options.Config = None
) -> None:
    """Serve one scope to an agent, by the Model Context Protocol on stdin and stdout."""
    from spindle.mcp.chores import Chores
    from spindle.mcp.server import build

    with options.open_memory(store, scope, config) as memory:
        chores = Chores(
            memory,
            lambda line: err.print(plain(f"spindle: {line}"), soft_wrap=True),
            lambda: presence.address_of(memory.store) is not None,
        )
        server = build(memory, chores)
        chores.start()
        server.run("stdio")
