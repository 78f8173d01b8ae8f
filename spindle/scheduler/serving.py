"""Bring `spindle serve` up: start or join a Prefect server, and register the deployments."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import IO, TYPE_CHECKING

import httpx

from spindle.errors import SpindleError
from spindle.scheduler import lockfile
from spindle.scheduler.connection import (
    Server,
    configured_server,
    require_answer,
    use_server,
    without_password,
)
from spindle.scheduler.own_server import OwnServer, new_serve_log, prepare_home
from spindle.scheduler.schedule import NightSchedule
from spindle.settings import Settings
from spindle.store.erasure.old_serve_log import remove_old_serve_log

if TYPE_CHECKING:
    from spindle.scheduler.serve_loop import ServeListener, ServeLoop

_DEFAULT_PORT = 4200


@contextmanager
def serving(
    store: Path,
    settings: Settings,
    listener: "ServeListener",
    *,
    only_scope: str | None,
    port: int | None,
    verbose: bool,
) -> Iterator["ServeLoop"]:
    """Yield the loop that executes the deployments' runs. Call it before Prefect is imported.

    The caller holds `lockfile.serve_lock`. With `verbose`, Prefect logs to stderr, not to a file.
    """
    schedule = NightSchedule(settings.night.at, settings.zone)
    defaults = {"store": str(store), "scope": settings.scope, "config": _config_argument(settings)}
    remove_old_serve_log(store)
    log = new_serve_log(store)
    with ExitStack() as stack:
        output = None if verbose else stack.enter_context(log.open("wb"))
        server, require_alive = stack.enter_context(_server(store, port, log, output))
        from prefect import get_client

        from spindle.scheduler.deployments import FlowRuns, deployed
        from spindle.scheduler.serve_loop import ServeLoop

        client = stack.enter_context(get_client(sync_client=True))
        try:
            ids = stack.enter_context(deployed(client, store, defaults, only_scope, schedule))
            runs = FlowRuns(client, server, ids, output)
            loop = ServeLoop(server, require_alive, runs, schedule, store, only_scope, listener)
        except httpx.HTTPError as error:
            first_line = str(error).partition("\n")[0]
            raise SpindleError(f"Prefect did not take the deployments: {first_line}") from error
        home = str(server.home) if server.home else None
        address = lockfile.ServerAddress(server.api, server.ui or "", home, only_scope)
        lockfile.write_address(store, address)
        stack.callback(lockfile.remove_address, store)
        yield loop


@contextmanager
def _server(
    store: Path, port: int | None, log: Path, output: IO[bytes] | None
) -> Iterator[tuple[Server, Callable[[], None]]]:
    """Join the user's server, or start one if there is none or a `port` is given.

    Yield it with a function that raises once a server that was started here has stopped.
    """
    if port is None and (server := configured_server()):
        use_server(server)
        require_answer(server, "Start it, or have `serve` start its own: give --port.")
        from prefect.settings import get_current_settings

        ui = without_password(get_current_settings().ui_url or server.api)
        yield replace(server, ui=ui), lambda: None
        return
    own = OwnServer(prepare_home(store), port or _DEFAULT_PORT, log, output)
    try:
        use_server(Server(own.api, home=own.home))
        own.wait_until_ready()
        yield Server(own.api, _ui_url(own.root), own.home), own.require_alive
    finally:
        own.stop()


def _ui_url(root: str) -> str:
    """Follow the root's redirect to the current UI. A link below the root opens the old one."""
    reply = httpx.get(root, headers={"Accept": "text/html"}, timeout=None, trust_env=False)
    return f"{root}{reply.headers.get('location', '')}".rstrip("/")


def _config_argument(settings: Settings) -> str | None:
    """Return a config file's absolute path, or a profile's name."""
    if settings.config is None:
        return None
    path = settings.config.expanduser()
    return str(path.absolute() if path.is_file() else path)
