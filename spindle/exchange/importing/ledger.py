"""What earlier imports brought in.

The memories cannot tell, since a night may delete them. So each entry leaves digests, and no text,
in the `imports` table.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Set
from dataclasses import dataclass

import polars as pl

from spindle.ids import digest
from spindle.store.naming import file_id
from spindle.store.schemas import frame
from spindle.store.snapshot import Snapshot
from spindle.store.writer import Writer

_KINSHIP = 0.5  # the share of its wordings from which a file counts as a version of another


@dataclass(frozen=True)
class Ledger:
    rows: pl.DataFrame
    keys: Set[str]
    tombstones: frozenset[str]  # of what was forgotten

    @classmethod
    def read(cls, snapshot: Snapshot | None) -> "Ledger":
        if snapshot is None:
            return cls(frame("imports", []), set(), frozenset())
        rows = snapshot.rows("imports")
        return cls(rows, set(rows["key"]), frozenset(snapshot.rows("tombstones", ["key"])["key"]))

    def has(self, id: str) -> bool:
        return _entry_key(id) in self.keys

    def wordings(self, path: str, wanted: Collection[str]) -> Counter[str]:
        """How many entries with each wording came from this file, or from one that it was moved or
        copied from."""
        shared = pl.col("key").n_unique().over("file")
        is_kin = shared >= max(2, _KINSHIP * len(wanted))
        rows = self.rows.filter(pl.col("key").is_in(list(wanted)))
        rows = rows.filter(is_kin | (pl.col("file") == file_id(path)))
        return Counter(rows["key"])


def link_key(tail: str, relation: str, head: str) -> str:
    return digest("imported link", tail, relation, head)


def record(
    writer: Writer, path: str, entries: Iterable[tuple[str, str]], links: Iterable[str]
) -> None:
    """`entries` are ids with their wordings, and `links` are keys."""
    keys = [*links, *(key for id, wording in entries for key in (_entry_key(id), wording))]
    file = file_id(path)
    writer.append("imports", frame("imports", [{"key": key, "file": file} for key in keys]))


def _entry_key(id: str) -> str:
    return digest("imported", id)
