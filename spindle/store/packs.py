"""Nodes in the form that recall needs, a few thousand to a pack.

Inverting the terms is most of the work of loading a scope, and the texts are most of its bulk. So
writers keep packs as files. A reader takes the inverted terms from them, and reads a text only when
it shows one. The rows that no file has yet it packs for itself, in memory.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
import pyarrow as pa
from numpy.typing import NDArray

from spindle.store import cache
from spindle.store.schemas import ITEM_COLUMNS, ORDER
from spindle.store.snapshot import Snapshot
from spindle.store.texts import Texts, as_lines

TIMES = ("at", "stored_at", "told_start", "told_end")
GROUPS = ("source_id", "source", "document", "whole")
PACKED_COLUMNS = tuple({"serial", "sequence", "terms", "facets", *ITEM_COLUMNS, *TIMES, *GROUPS})

_MOST_ROWS = 8192  # bounds the memory that packing takes
_LOOSE_ROWS = 2048  # that may wait for a file; a reader packs them in about 50 ms
_LAYOUT = 2  # in the files' names; raise it when a pack changes, and the others are replaced
_NAME = re.compile(rf"(\d+)-(\d+)-(\d+)\.{_LAYOUT}\.pack")

Serials = NDArray[np.int64]


@dataclass(frozen=True)
class Pack:
    rows: pl.DataFrame  # what is ranked or filtered by, and where each row's line is in `texts`
    terms: pa.Table  # each `term` with the `rows` that have it, in order, and how many `times`
    facets: pa.Table
    texts: Texts

    @classmethod
    def of(cls, nodes: pl.DataFrame) -> "Pack":
        lines, places = as_lines(nodes)
        rows = nodes.select(
            *("serial", "id", "ref", "imported_from"),
            pl.col(GROUPS).fill_null(""),
            (pl.col(TIMES).dt.epoch("us") / 1e6).fill_null(np.nan),
            order=ORDER,
            turn=pl.col("author").is_not_null(),
            asks=pl.col("text").str.contains("[?？]"),
            length=pl.col("terms").list.len(),
            **places,
        )
        return cls(rows, _inverted(nodes["terms"]), _inverted(nodes["facets"]), Texts(lines))


def packed(nodes: pl.DataFrame) -> list[Pack]:
    return [Pack.of(rows) for rows in nodes.iter_slices(_MOST_ROWS)]


def read_packs(snapshot: Snapshot) -> Iterator[tuple[Pack, NDArray[np.bool_]]]:
    """All nodes in the order of their serials: each pack, and which of its rows are still there."""
    live = _live(snapshot)
    serials, done = live["serial"].to_numpy(), 0
    for file in _files(snapshot):
        start, end = file.among(serials)
        if done <= start < end and (fitting := _fitting(file, live[start:end])):
            yield from _from_tables(snapshot, serials[done:start])
            yield fitting
            done = end
    yield from _from_tables(snapshot, serials[done:])


def keep_up(writer: Snapshot, *, thorough: bool) -> None:
    """File the rows that have no pack, once there are enough. A `thorough` writer also replaces
    the files that are damaged, do not fit or hold a deleted row."""
    files = _files(writer)
    unseen = writer.commit.next_serial - (files[-1].last if files else 0)
    if unseen < _LOOSE_ROWS and not (thorough and files):
        return
    serials = writer.serials("nodes")
    kept = _sound(writer) if thorough else [f for f in files if 2 * f.left(serials) > f.rows]
    if len(serials) - sum(file.left(serials) for file in kept) < _LOOSE_ROWS:
        _remove_all_but(writer.folder, kept)
        return
    if kept and kept[-1].rows < _MOST_ROWS:
        kept.pop()  # it grows, rather than be followed by many small ones
    _remove_all_but(writer.folder, kept)
    edges = [0, *(at for file in kept for at in file.among(serials)), len(serials)]
    for start, end in zip(edges[::2], edges[1::2], strict=True):
        for pack, _ in _from_tables(writer, serials[start:end]):
            _write(pack, writer.folder)


def purge(writer: Snapshot) -> None:
    """Remove the packs that could hold a deleted row."""
    _remove_all_but(writer.folder, _sound(writer))


class _File(NamedTuple):
    """It holds all the rows that there were from serial `first` to `last`."""

    first: int
    last: int
    rows: int
    path: Path

    def among(self, serials: Serials) -> tuple[int, int]:
        start, end = serials.searchsorted([self.first, self.last + 1]).tolist()
        return start, end

    def left(self, serials: Serials) -> int:
        start, end = self.among(serials)
        return end - start


def _files(snapshot: Snapshot) -> list[_File]:
    """Less those that are ahead of it: a later commit's, or left from before a restored copy."""
    files = []
    with suppress(OSError):
        names = ((_NAME.fullmatch(p.name), p) for p in cache.files(snapshot.folder, "*.pack"))
        files = [_File(int(n[1]), int(n[2]), int(n[3]), path) for n, path in names if n]
    return sorted(file for file in files if file.last < snapshot.commit.next_serial)


def _sound(writer: Snapshot) -> list[_File]:
    """Those that are undamaged, fit the tables and hold no deleted row."""
    if not (files := _files(writer)):
        return []
    serials = (live := _live(writer))["serial"].to_numpy()
    whole = (file for file in files if file.left(serials) == file.rows)
    return [file for file in whole if _fitting(file, live[slice(*file.among(serials))])]


def _write(pack: Pack, scope: Path) -> None:
    serials = pack.rows["serial"]
    path = cache.path(scope, f"{serials[0]}-{serials[-1]}-{len(serials)}.{_LAYOUT}.pack")
    lines = pack.texts.read(0, pack.rows["end"][-1])
    cache.write(path, [pack.rows.to_arrow(), pack.terms, pack.facets], lines)


def _live(snapshot: Snapshot) -> pl.DataFrame:
    return snapshot.rows("nodes", ["serial", "id"]).sort("serial")


def _fitting(file: _File, live: pl.DataFrame) -> tuple[Pack, NDArray[np.bool_]] | None:
    """A pack can be from a history that a restored copy of the tables does not share."""
    if (pack := _opened(file.path)) is None:
        return None
    there = np.isin(pack.rows["serial"].to_numpy(), live["serial"].to_numpy())
    return (pack, there) if pack.rows["id"].filter(there).equals(live["id"]) else None


def _opened(path: Path) -> Pack | None:
    try:
        with path.open("rb") as file:
            if (tables := cache.read(file)) is None:
                return None
            rows, terms, facets = tables
            texts = Texts.of(file, rows["end"][-1].as_py())
    except OSError:
        return None
    return Pack(pl.DataFrame(rows), terms, facets, texts)


def _remove_all_but(scope: Path, kept: list[_File]) -> None:
    for path in {*cache.files(scope, "*.pack")} - {file.path for file in kept}:
        path.unlink(missing_ok=True)


def _from_tables(snapshot: Snapshot, serials: Serials) -> Iterator[tuple[Pack, NDArray[np.bool_]]]:
    for nodes in snapshot.in_order("nodes", PACKED_COLUMNS, _MOST_ROWS, serials):
        yield Pack.of(nodes), np.ones(len(nodes), bool)


def _inverted(lists: pl.Series) -> pa.Table:
    arrow = lists.to_arrow()  # for one note, polars takes longer to wake its threads
    coded, owners = arrow.flatten().dictionary_encode(), arrow.value_parent_indices().to_numpy()
    pairs, times = np.unique(
        coded.indices.to_numpy().astype(np.int64) * _MOST_ROWS + owners, return_counts=True
    )
    offsets = pairs.searchsorted(np.arange(len(coded.dictionary) + 1) * _MOST_ROWS)
    rows, times = (pairs % _MOST_ROWS).astype(np.uint16), np.minimum(times, 255).astype(np.uint8)
    listed = (pa.ListArray.from_arrays(offsets, values) for values in (rows, times))
    return pa.table([coded.dictionary, *listed], ["term", "rows", "times"])
