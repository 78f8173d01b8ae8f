"""The SQLite database of Spindle's own Prefect servers.

Prefect builds a database by replaying every migration that it ever had, which takes longer than all
the rest of a first ingest. Here the tables are made straight from its models instead. Such a
database cannot be migrated, so each version of Prefect has a file of its own, into which the rows
of the one before are copied. Going back to an older Prefect works the same way.
"""

import logging
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import filelock
import sqlalchemy
from prefect.server.database.orm_models import Base

_JOURNALS = ("-journal", "-wal", "-shm")  # SQLite's files beside a database
_HISTORY_DAYS = 30  # runs name scopes and files, which the user may have forgotten since
_TIMEOUT = 60  # seconds; as long as Prefect waits for the database
# The tables, other than `flow_run`, whose rows do not all go with a flow run.
_HISTORY = ("task_run", "log", "artifact", "artifact_collection", "events", "event_resources")


def prepare_database(path: Path) -> None:
    """Create the database unless it exists, with the history of the latest one beside it."""
    with filelock.FileLock(path.with_name("database.lock")):
        if path.exists():
            if not _is_damaged(path):
                return
            path.replace(path.with_name("damaged.db"))  # a lost history must not stop an ingest
        draft = path.with_name("draft.db")
        _remove(draft)
        _create_tables(draft)
        others = path.parent.glob("prefect-*.db")
        earlier = max(others, key=lambda other: other.stat().st_mtime, default=None)
        is_copied = earlier is not None and _copy_rows(earlier, draft)
        _remove(path)  # a journal that outlived its database would be applied to this one
        draft.replace(path)
        if earlier and is_copied:
            _remove(earlier)


def expire_history(path: Path) -> None:
    """Erase the old runs from the database, and delete old databases that were left beside it.

    Prefect's own service for this does not run in a temporary server, and leaves the deleted bytes
    in the file. A failure is only logged, so that it stops no run.
    """
    try:
        for other in set(path.parent.glob("*.db")) - {path, path.with_name("draft.db")}:
            if time.time() - other.stat().st_mtime > _HISTORY_DAYS * 86_400:
                _remove(other)
        with closing(sqlite3.connect(path, _TIMEOUT)) as database:
            _erase_old_rows(database)
    except (sqlite3.Error, OSError) as error:
        logging.getLogger(__name__).warning("Old runs are still in %s: %s.", path, error)


def _erase_old_rows(database: sqlite3.Connection) -> None:
    # Whole days, so the file is vacuumed once a day at most.
    day = f"date('now', '-{_HISTORY_DAYS} days')"
    database.execute("PRAGMA foreign_keys = ON")
    with database:
        database.execute(  # a run may be scheduled far ahead
            f"DELETE FROM flow_run WHERE updated < {day} "
            f"AND coalesce(expected_start_time, updated) < {day}"
        )
        for table in _HISTORY:
            database.execute(f"DELETE FROM {table} WHERE updated < {day}")
    if database.total_changes:
        database.execute("VACUUM")  # earlier versions of the rows lie in free pages
        database.execute("PRAGMA wal_checkpoint(TRUNCATE)")


def _is_damaged(path: Path) -> bool:
    try:
        with closing(sqlite3.connect(path)) as database:
            return database.execute("SELECT 1 FROM sqlite_master").fetchone() is None
    except sqlite3.DatabaseError as error:
        return error.sqlite_errorcode in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def _create_tables(path: Path) -> None:
    for table in Base.metadata.tables.values():  # the models declare some indexes twice
        table.indexes = set({index.name: index for index in table.indexes}.values())
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA synchronous = OFF")  # or each of 200 statements waits for the disk
        Base.metadata.create_all(sqlalchemy.create_engine("sqlite://", creator=lambda: database))
        database.execute("PRAGMA synchronous = FULL")
        # Prefect would set this, but two servers that do so at once can lock each other out.
        database.execute("PRAGMA journal_mode = WAL")


def _copy_rows(source: Path, target: Path) -> bool:
    """Copy the columns that both databases have, or nothing. Return whether that worked."""
    columns = "SELECT name FROM pragma_table_info(?, ?)"
    try:
        with closing(sqlite3.connect(target)) as database, database:
            database.execute("ATTACH ? AS earlier", [str(source)])
            for table in Base.metadata.tables:
                shared = database.execute(
                    f"{columns} INTERSECT {columns}", [table, "main", table, "earlier"]
                )
                if names := ", ".join(f'"{name}"' for (name,) in shared):
                    database.execute(
                        f'INSERT INTO main."{table}" ({names}) '
                        f'SELECT {names} FROM earlier."{table}"'
                    )
    except sqlite3.DatabaseError as error:
        logging.getLogger(__name__).warning("The runs in %s were left there: %s.", source, error)
        return False
    return True


def _remove(database: Path) -> None:
    for suffix in ("", *_JOURNALS):
        Path(f"{database}{suffix}").unlink(missing_ok=True)
