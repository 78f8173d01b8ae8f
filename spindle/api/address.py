"""How a running server tells this user's other programs where it listens.

It needs only the standard library, so that a hook can find the server in no time.
"""

import json
import os
import sys
from typing import IO, NamedTuple

from spindle.skipped_files import API_FOLDER

ADDRESS_FILE = "address.json"
LOCK_FILE = "lock"


class Address(NamedTuple):
    """A server's address, and a token with full access that ends with its process."""

    host: str
    port: int
    token: str
    pid: int
    config: str | None = None

    @property
    def url(self) -> str:
        """The server's root, without a slash at the end."""
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"http://{host}:{self.port}"


def running(store: str | os.PathLike[str]) -> Address | None:
    """Return the address of the store's server, or None if none is running.

    One that was killed leaves its address behind, and anybody's program may have that port now. So
    the address counts only while its lock is held.
    """
    folder = os.path.join(os.path.expanduser(store), API_FOLDER)  # noqa: PTH111, PTH118
    try:
        with open(os.path.join(folder, LOCK_FILE), "rb") as lock:  # noqa: PTH118, PTH123
            if try_lock(lock, shared=True):
                return None
        with open(os.path.join(folder, ADDRESS_FILE), "rb") as file:  # noqa: PTH118, PTH123
            return Address(**json.load(file))
    except (OSError, ValueError, TypeError):
        return None


def try_lock(file: IO[bytes], *, shared: bool = False) -> bool:
    """Lock a file until it is closed. Return False if another process holds the lock."""
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(file, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    return True
