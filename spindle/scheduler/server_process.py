"""The process of a Prefect server that Spindle starts. Its arguments are `HOME PORT`.

Port 0 makes it a temporary server. It listens before it loads Prefect, so that its parent learns
the address at once, and early requests wait instead of failing.
"""

import gc
import os
import socket
import sys
import threading
import time
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from spindle import telemetry
from spindle.scheduler.child_process import attach_to_parent
from spindle.scheduler.own_server import HOST, LOCAL_NAMES, read_password

if TYPE_CHECKING:
    from starlette.types import ASGIApp, Receive, Scope, Send

_EXPIRE_EVERY = 3600  # seconds
_SETTINGS = {
    "PREFECT_SERVER_DATABASE_MIGRATE_ON_START": "false",  # see prefect_database
    "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
    # Relative, so that the UI also works as localhost and through a tunnel to another port.
    "PREFECT_UI_API_URL": "/api",
    # By default each state of each task is a transaction. The server then falls behind a flow, and
    # loses what is still queued when it stops.
    "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_BATCH_SIZE": "1000",
    "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_FLUSH_INTERVAL": "1",
    "PREFECT_SERVER_SERVICES_EVENT_PERSISTER_BATCH_SIZE": "200",
}
_TEMPORARY_SETTINGS = {
    "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false",
    "PREFECT_SERVER_MEMOIZE_BLOCK_AUTO_REGISTRATION": "false",  # or they count as registered
    "PREFECT_SERVER_SERVICES_TRIGGERS_ENABLED": "false",
}


def main(home: Path, port: int) -> None:
    """Serve until the parent goes. `prefect server start` is avoided: it may switch the profile."""
    send = attach_to_parent()
    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        send(error=os.strerror(error.errno or 0).lower())
        return
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each reply waits 40 ms
    send(port=listener.getsockname()[1])

    is_temporary = port == 0
    database = home / f"prefect-{version('prefect')}.db"
    os.chdir(home)  # Prefect reads the .env and prefect.toml of the current folder
    os.environ.update(
        _SETTINGS | (_TEMPORARY_SETTINGS if is_temporary else {}),
        PREFECT_HOME=str(home),
        PREFECT_API_URL=f"http://{HOST}:{listener.getsockname()[1]}/api",
        PREFECT_API_AUTH_STRING=read_password(home),
        PREFECT_SERVER_API_AUTH_STRING=read_password(home),
        PREFECT_SERVER_DATABASE_CONNECTION_URL=f"sqlite+aiosqlite:///{database.name}",
        # Prefect otherwise copies its UI into site-packages, which may be read-only.
        PREFECT_UI_STATIC_DIRECTORY=str(home / "ui"),
    )
    telemetry.opt_out()

    gc.disable()  # loading makes a million objects and no garbage
    import uvicorn
    from prefect.server.api.server import create_app

    from spindle.scheduler.prefect_database import expire_history, prepare_database

    def keep_expiring() -> None:
        while True:
            time.sleep(_EXPIRE_EVERY)
            expire_history(database)

    prepare_database(database)
    expire_history(database)
    threading.Thread(target=keep_expiring, daemon=True).start()
    app = refusing_other_sites(create_app(ephemeral=is_temporary))
    gc.freeze()
    gc.enable()
    uvicorn.Server(uvicorn.Config(app, log_level="warning", lifespan="on")).run([listener])


def refusing_other_sites(app: "ASGIApp") -> "ASGIApp":
    """Wrap an app so that it refuses the requests and websockets of other sites' pages.

    Such a page gives itself away by its Origin or, if its name points at this machine, its Host.
    """
    from starlette.datastructures import Headers
    from starlette.responses import PlainTextResponse
    from starlette.websockets import WebSocketClose

    refusals: dict[str, ASGIApp] = {
        "http": PlainTextResponse(f"Open this server as {HOST} or localhost.", 403),
        "websocket": WebSocketClose(),
    }

    async def guarded(scope: "Scope", receive: "Receive", send: "Send") -> None:
        handler = app
        if refusal := refusals.get(scope["type"]):
            headers = Headers(scope=scope)
            site = f"http://{headers.get('host', '')}"
            if not _is_local(site) or headers.get("origin", site) != site:
                handler = refusal
        await handler(scope, receive, send)

    return guarded


def _is_local(site: str) -> bool:
    try:
        return urlsplit(site).hostname in LOCAL_NAMES
    except ValueError:
        return False


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
