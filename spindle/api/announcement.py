"""The server's side of `address`: holding the lock, and writing the address while it is held."""

import json
import time
from contextlib import ExitStack
from pathlib import Path

from spindle.api.address import ADDRESS_FILE, LOCK_FILE, Address, try_lock
from spindle.atomic_write import atomic_write
from spindle.errors import SpindleError
from spindle.skipped_files import API_FOLDER


def private_folder(store: Path) -> Path:
    """Create the folder for the server's files, which only the store's owner can enter."""
    try:
        for folder in (store, store / API_FOLDER):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise SpindleError(
            f"Cannot write to the store {store}: {error.strerror}.", "Check --store."
        ) from error
    return store / API_FOLDER


class Announcement:
    """Several servers may run on a store, and one at a time is the one that hooks find."""

    def __init__(self, store: Path, address: Address) -> None:
        self._folder, self._address = private_folder(store), address
        self._held: ExitStack | None = None

    def try_to_make(self) -> bool:
        """Announce this server, unless another is announced. Return whether this one is."""
        if self._held:
            return True
        with ExitStack() as held:
            # `address.running` tests the lock, so servers settle their race on a second one.
            if not try_lock(held.enter_context((self._folder / "claim").open("ab"))):
                return False
            with atomic_write(self._folder / ADDRESS_FILE) as file:
                file.write(json.dumps(self._address._asdict()).encode())
            # Taken after the write, so that it never vouches for a killed server's address.
            lock = held.enter_context((self._folder / LOCK_FILE).open("ab"))
            while not try_lock(lock):
                time.sleep(0.001)  # a hook is testing it
            held.callback((self._folder / ADDRESS_FILE).unlink, missing_ok=True)
            self._held = held.pop_all()
        return True

    def withdraw(self) -> None:
        """Stop being found, so that the next hook starts a new server."""
        if self._held:
            self._held.close()
            self._held = None
