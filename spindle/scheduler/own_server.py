"""Start a Prefect server of Spindle's own: the one of `spindle serve`, or a temporary one.

Both kinds keep a store's runs in the same database, so `serve` shows what commands did without it.
The user's own Prefect, with its home folder and settings, has no part in either.
"""

import atexit
import os
import secrets
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import filelock
import platformdirs

from spindle import telemetry
from spindle.atomic_write import atomic_write
from spindle.errors import SpindleError
from spindle.ids import make_id
from spindle.scheduler.child_process import ChildProcess
from spindle.scheduler.lockfile import readable_name

HOST = "127.0.0.1"
LOCAL_NAMES = (HOST, "localhost", "::1")

_STARTUP_TIMEOUT = 300  # seconds; after an upgrade of Prefect, the first start copies the history
_CHOSEN_PASSWORD = "PREFECT_SERVER_API_AUTH_STRING"


def home_folder(store: Path) -> Path:
    """Return the folder of a store's Prefect database, password and logs.

    It is outside the store, because runs are named after files, and `forget` leaves no trace there.
    """
    store = store.resolve()
    name = f"{readable_name(store)}-{make_id(store)[:8]}"
    return platformdirs.user_data_path("spindle-prefect", appauthor=False) / name


def password_file(home: Path) -> Path:
    """Return the file that holds the server's password, as Prefect's `name:password`."""
    return home / "password"


def read_password(home: Path) -> str:
    """Return the password of the servers that use this folder."""
    try:
        return password_file(home).read_text(encoding="utf-8-sig").strip()
    except OSError as error:
        raise SpindleError(
            f"Cannot read {password_file(home)}: {error.strerror}.",
            "Run this as the user who runs `spindle serve`, or start that again.",
        ) from error


class OwnServer:
    """A server process on this machine. It has its address at once, and answers when it is ready.

    With no `port` it is temporary: it takes a free one, and has no UI, scheduler or automations.
    It writes to `output`, or else to stderr, and errors refer the user to the file `log`.
    """

    def __init__(self, home: Path, port: int | None, log: Path, output: IO[bytes] | None) -> None:
        self.home, self._log = home, log
        telemetry.opt_out()
        inherited = {k: v for k, v in os.environ.items() if not k.upper().startswith("PREFECT_")}
        self._process = ChildProcess(
            "spindle.scheduler.server_process", str(home), str(port or 0), env=inherited, log=output
        )
        message = self._process.message
        if "port" not in message:
            self.stop()
            raise _cannot_listen(port, message["error"]) if message else self._stopped()
        self.root = f"http://{HOST}:{message['port']}"
        self.api = f"{self.root}/api"

    @property
    def is_alive(self) -> bool:
        """Whether the process is still running."""
        return self._process.exit_code is None

    def require_alive(self) -> None:
        """Raise if the server has stopped."""
        if not self.is_alive:
            raise self._stopped()

    def wait_until_ready(self) -> None:
        """Wait for the first answer, or raise if the server does not start."""
        import httpx

        try:
            httpx.get(f"{self.api}/health", timeout=_STARTUP_TIMEOUT, trust_env=False)
        except httpx.HTTPError:
            raise SpindleError(
                "Prefect's server did not start.", f"See why in {self._log}, or with --verbose."
            ) from None

    def stop(self) -> None:
        """Stop the server, once it has stored what it was sent."""
        self._process.stop()

    def _stopped(self) -> SpindleError:
        return SpindleError(
            "Prefect's server stopped.", f"See why in {self._log}, or with --verbose."
        )


def prepare_home(store: Path) -> Path:
    """Create a store's `home_folder` with its password, and return it."""
    with _writing_home(store) as home, filelock.FileLock(home / "password.lock"):
        kept = read_password(home) if password_file(home).exists() else None
        password = os.environ.get(_CHOSEN_PASSWORD) or kept or f"spindle:{secrets.token_hex(16)}"
        if password != kept:
            with atomic_write(password_file(home)) as file:
                file.write(password.encode())
    return home


def new_serve_log(store: Path) -> Path:
    """Return an empty file in a store's `home_folder`, for the log of `spindle serve`."""
    with _writing_home(store) as home:
        (log := home / "serve.log").write_bytes(b"")
    return log


@contextmanager
def _writing_home(store: Path) -> Iterator[Path]:
    """Create a store's `home_folder`, for the owner only, and explain a failure to write there."""
    home = home_folder(store)
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        yield home
    except OSError as error:
        raise SpindleError(
            f"Cannot write to {home}, where Prefect's runs are kept: {error.strerror}.",
            "Make it writable, or set XDG_DATA_HOME to another folder.",
        ) from error


class _TemporaryServers:
    """This process's temporary servers. One is kept for the next flow on its store, until the
    process exits or needs one for another store."""

    def __init__(self) -> None:
        self._servers: dict[Path, OwnServer] = {}
        self._users = Counter[Path]()
        self._lock = threading.RLock()
        atexit.register(self._stop_all)  # Prefect sends its last events and logs before this

    def start(self, store: Path, *, verbose: bool = False) -> OwnServer:
        """Return the store's temporary server, which may not be ready yet."""
        with self._lock:
            home = home_folder(store)
            for other, server in list(self._servers.items()):
                if not server.is_alive or (other != home and not self._users[other]):
                    self._servers.pop(other).stop()
            if home not in self._servers:
                log = prepare_home(store) / "temporary.log"
                with log.open("wb") as output:
                    self._servers[home] = OwnServer(home, None, log, None if verbose else output)
            return self._servers[home]

    @contextmanager
    def using(self, store: Path) -> Iterator[OwnServer]:
        """Yield the store's temporary server when it is ready, and keep it up during the block."""
        with self._lock:
            server = self.start(store)
            self._users[server.home] += 1
        try:
            server.wait_until_ready()
            yield server
        finally:
            with self._lock:
                self._users[server.home] -= 1

    def _stop_all(self) -> None:
        for server in self._servers.values():
            server.stop()


temporary_servers = _TemporaryServers()


def _cannot_listen(port: int | None, cause: str) -> SpindleError:
    if port is None:
        return SpindleError(f"Prefect's server cannot listen on {HOST}: {cause}.", "Add --direct.")
    return SpindleError(
        f"Cannot listen on port {port}: {cause}.",
        "Give another --port. If a Prefect server is there, set "
        f"PREFECT_API_URL=http://{HOST}:{port}/api instead, to join it.",
    )
