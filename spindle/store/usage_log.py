"""The log of what recall found, as ids in a plain file, until a night restores their energy.

Losing a line only lets a memory fade a little sooner. So appending is neither locked nor synced,
and a store that cannot be written to is no error. A log that grows long is condensed to what a
night needs of it, so its size follows the scope's and not the number of recalls.
"""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import filelock

from spindle.atomic_write import atomic_write
from spindle.energy_formula import DAY
from spindle.ids import random_id
from spindle.store.edges import EdgeKey, existing_ids
from spindle.store.snapshot import Snapshot

_CURRENT, _NIGHT_LOCK = "usage.jsonl", "night.lock"
_MAX_BYTES = 4 << 20  # some 12,000 recalls; the one that fills it waits while it is condensed


class RecallUse(NamedTuple):
    """One line of the log."""

    at: float
    hits: dict[str, list[EdgeKey]]  # each hit's id, and the edges on the path to it
    tally: dict[str, int] | None = None  # for `stats`; only a recall has one


def record(folder: Path, uses: Iterable[RecallUse]) -> None:
    """Append to the log, unless it cannot be written, and condense it if it is full."""
    with suppress(OSError):
        with (folder / _CURRENT).open("ab", 0) as file:
            file.write(_as_lines(uses))
            is_full = file.tell() > _MAX_BYTES
        if is_full:
            _condense(folder)


def rotate(folder: Path) -> list[Path]:
    """Start a new log. Return the old files, for a night to read and to delete once it commits."""
    with suppress(OSError):
        (folder / _CURRENT).rename(folder / f"usage-{random_id()}.jsonl")
    return list(folder.glob("usage-*.jsonl"))


def files(folder: Path) -> list[Path]:
    """Return all of the log's files, current and rotated."""
    return list(folder.glob("usage*.jsonl"))


def read(paths: Iterable[Path]) -> Iterator[RecallUse]:
    """Yield the lines of some of the log's files."""
    for path in paths:
        with suppress(FileNotFoundError), path.open("rb") as lines:
            for line in lines:
                with suppress(ValueError, TypeError):  # a line that a crash cut short
                    at, hits, *tally = json.loads(line)
                    yield RecallUse(
                        at, {id: [(a, r, b) for a, r, b in hits[id]] for id in hits}, *tally
                    )


def total_tallies(uses: Iterable[RecallUse]) -> Counter[str]:
    """Add up the counts that `stats` reports."""
    total = Counter[str]()
    for use in uses:
        total.update(use.tally)
    return total


def last_path(folder: Path, id: str) -> list[EdgeKey]:
    """Return the edges by which a memory was last recalled, if that was since the last night."""
    uses = [use for use in read(files(folder)) if id in use.hits]
    return max(reversed(uses), key=lambda use: use.at).hits[id] if uses else []


def without_dangling_edges(uses: Sequence[RecallUse], snapshot: Snapshot) -> list[RecallUse]:
    """Return the recalls without the edges that have lost an end. A user may have named one."""
    ends = {end for use in uses for path in use.hits.values() for a, _, b in path for end in (a, b)}
    existing = existing_ids(snapshot, ends)

    def kept(path: list[EdgeKey]) -> list[EdgeKey]:
        return [key for key in path if {key[0], key[2]} <= existing]

    return [use._replace(hits={id: kept(path) for id, path in use.hits.items()}) for use in uses]


def purge(snapshot: Snapshot) -> None:
    """Rewrite the log's files that have an edge which has lost an end."""
    for path in files(snapshot.folder):
        uses = list(read([path]))
        if (kept := without_dangling_edges(uses, snapshot)) != uses:
            with atomic_write(path, mode=0o666) as file:
                file.write(_as_lines(kept))


def _condense(folder: Path) -> None:
    """Replace all of the log's files by a short one, unless a night may be reading them."""
    with suppress(filelock.Timeout), filelock.FileLock(folder / _NIGHT_LOCK, timeout=0):
        old = rotate(folder)
        with atomic_write(folder / f"usage-{random_id()}.jsonl", mode=0o666) as file:
            file.write(_as_lines(_condensed(read(old))))
        for path in old:
            path.unlink(missing_ok=True)


def _condensed(uses: Iterable[RecallUse]) -> list[RecallUse]:
    """Keep the last recall of each memory and edge, each day's first and last, and the tallies."""
    ordered = sorted(uses, key=lambda use: use.at)
    last_of_day = {use.at // DAY: use.at for use in ordered}
    first_of_day = {use.at // DAY: use.at for use in reversed(ordered)}
    moments = {*first_of_day.values(), *last_of_day.values()}
    seen, kept = set[str | EdgeKey](), list[RecallUse]()
    for use in reversed(ordered):
        hits = {id: path for id, path in use.hits.items() if not seen.issuperset([id, *path])}
        seen.update(hits, *hits.values())
        if hits or use.at in moments:
            moments.discard(use.at)
            kept.append(RecallUse(use.at, hits, None if kept else dict(total_tallies(ordered))))
    return kept[::-1]


def _as_lines(uses: Iterable[RecallUse]) -> bytes:
    return "".join(json.dumps(use, separators=(",", ":")) + "\n" for use in uses).encode()
