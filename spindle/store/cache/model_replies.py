"""The cache of language models' replies, kept so that no call is paid for twice.

It is SQLite and not Lance, because each reply must be durable by itself, from any thread, without
the scope's lock. Each reply has an *owner*, by which `forget` finds it: the id of the source that
it was drawn from, `NOTES_OWNER` or `VECTORS_OWNER`.
"""

import sqlite3
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from math import inf
from pathlib import Path

from spindle.errors import SpindleError
from spindle.store.commit_record import read_commit
from spindle.store.erasure import kept_tombstones

NOTES_OWNER = ""  # owns what was drawn from more than one source
VECTORS_OWNER = "vectors"  # owns the vectors that a re-embedding has made so far

_FILE = "replies.sqlite"
_TIMEOUT = 60  # seconds
_INDEX_BY_OWNER = "CREATE INDEX IF NOT EXISTS by_owner ON replies (owner)"


class ReplyCache:
    """A scope's cached replies.

    Create it before reading the text that the replies will be drawn from: it stores nothing once a
    `forget` has run since then.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._erasures = self._erasures_now()
        self._used: set[str] = set()  # the keys that were looked up or stored

    def get(self, keys: Collection[str]) -> dict[str, bytes]:
        """Return the replies that are stored under any of these keys."""
        self._used.update(keys)
        if (self._folder / _FILE).exists():
            with suppress(sqlite3.Error, OSError), _connect(self._folder) as database:
                query = "SELECT key, reply FROM replies WHERE key = ?"
                return dict(row for key in keys for row in database.execute(query, [key]))
        return {}

    def of(self, owner: str) -> dict[str, bytes]:
        """Return all of an owner's replies, by key."""
        if (self._folder / _FILE).exists():
            with suppress(sqlite3.Error, OSError), _connect(self._folder) as database:
                database.execute(_INDEX_BY_OWNER)
                query = "SELECT key, reply FROM replies WHERE owner = ?"
                return dict(database.execute(query, [owner]))
        return {}

    def drop(self, owner: str) -> None:
        """Erase all of an owner's replies."""
        drop(self._folder, owner.__eq__)

    def drop_unused(self, owners: Collection[str]) -> None:
        """Erase those of some owners' replies that this object has neither looked up nor stored."""
        if owners and (self._folder / _FILE).exists():
            with _connect_to_erase(self._folder) as database:
                database.execute(_INDEX_BY_OWNER)
                query = "SELECT key FROM replies WHERE owner = ?"
                rows = [row for owner in owners for row in database.execute(query, [owner])]
                unused = [(key,) for (key,) in rows if key not in self._used]
                database.executemany("DELETE FROM replies WHERE key = ?", unused)

    def put(self, replies: Mapping[str, bytes], owner: str) -> None:
        """Store replies by key. A failure is ignored, so that a read-only store still answers."""
        self._used.update(replies)
        with suppress(sqlite3.Error, OSError):
            if self._erasures_now() != self._erasures:  # so a removed scope's folder stays away
                return
            for folder in (self._folder.parents[1], self._folder.parent, self._folder):
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            with _connect(self._folder) as database:
                # `forget` commits and then takes this lock, so it or this check sees the other.
                database.execute("BEGIN IMMEDIATE")
                if self._erasures_now() == self._erasures:
                    rows = [(key, owner, reply, time.time()) for key, reply in replies.items()]
                    database.executemany("INSERT OR REPLACE INTO replies VALUES (?,?,?,?)", rows)

    def _erasures_now(self) -> int:
        if (kept := kept_tombstones.read(self._folder)) is not None:  # the scope was removed
            return int(kept["erasures"][0])
        commit = read_commit(self._folder)
        return commit.erasures if commit else 0


def drop(folder: Path, is_gone: Callable[[str], bool], older_than_days: float = 0) -> int:
    """Erase the replies of the owners that `is_gone` accepts, and return how many there were."""
    before = time.time() - older_than_days * 86_400 if older_than_days else inf
    count = 0
    if (folder / _FILE).exists():
        with _connect_to_erase(folder) as database:
            database.execute("BEGIN IMMEDIATE")
            owners = database.execute("SELECT DISTINCT owner FROM replies").fetchall()
            gone = [(owner, before) for (owner,) in owners if is_gone(owner)]
            query = "DELETE FROM replies WHERE owner = ? AND at <= ?"
            count = database.executemany(query, gone).rowcount
    return count


@contextmanager
def _connect_to_erase(folder: Path) -> Iterator[sqlite3.Connection]:
    try:
        with _connect(folder) as database:
            yield database
    except sqlite3.OperationalError as error:
        raise SpindleError(f"Cannot erase from {folder / _FILE}: {error}.") from error
    except sqlite3.DatabaseError:  # the file is damaged, so erase all of it
        (folder / _FILE).unlink(missing_ok=True)


@contextmanager
def _connect(folder: Path) -> Iterator[sqlite3.Connection]:
    with closing(sqlite3.connect(folder / _FILE, _TIMEOUT)) as database, database:
        database.execute("PRAGMA secure_delete = ON")  # deleted text is overwritten
        database.execute("PRAGMA auto_vacuum = FULL")
        database.execute("CREATE TABLE IF NOT EXISTS replies (key PRIMARY KEY, owner, reply, at)")
        yield database
