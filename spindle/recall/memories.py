"""The memories of a scope as arrays. A memory keeps its slot for as long as the index lives."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from spindle.recall.postings import Floats, Ints, Mask, Postings, grown
from spindle.store.items import ITEM_COLUMNS

_TIMES = ("at", "stored_at", "told_start", "told_end")
_GROUPS = ("source_id", "source", "document", "whole")
LOADED_COLUMNS = tuple({"serial", "vector", "terms", "tags", *ITEM_COLUMNS, *_TIMES, *_GROUPS})
# BLAS spreads a product over threads, which then spin and slow the embedder by milliseconds.
# Only a scan of more vectors than this wins that back.
_THREADED = 50_000


class Memories:
    def __init__(self, dimensions: int) -> None:
        self.slots: dict[str, int] = {}
        self.ids: list[str] = []
        self.terms = Postings()  # term → slots, weighted by how often it occurs there
        self.tags = Postings()
        self.codes: dict[str, dict[str | None, int]] = {group: {} for group in _GROUPS}
        self._frames: list[pl.DataFrame] = []
        self._arrays: dict[str, NDArray[Any]] = {
            "vector": np.zeros((0, dimensions), np.float32),
            "live": np.zeros(0, bool),
            "turn": np.zeros(0, bool),  # of a conversation
            "asks": np.zeros(0, bool),
            "length": np.zeros(0, np.float32),
            **{
                name: np.zeros(0, np.int64)
                for name in ("serial", "index", "frame", "row", *_GROUPS)
            },
            **{name: np.zeros(0, np.float64) for name in _TIMES},  # seconds; NaN for none
        }

    def __len__(self) -> int:
        return len(self.slots)

    def __getitem__(self, column: str) -> NDArray[Any]:
        """A column by slot. Those of `_GROUPS` are numbered, equal values alike."""
        return self._arrays[column][: len(self.slots)]

    @property
    def rows_held(self) -> int:
        """Replaced and removed ones too."""
        return sum(map(len, self._frames))

    def row(self, slot: int) -> dict[str, Any]:
        return self._frames[int(self["frame"][slot])].row(int(self["row"][slot]), named=True)

    def refs_like(self, part: str) -> list[tuple[int, str]]:
        """The slots whose `ref` has some text in it, with those refs."""
        having = pl.col("ref").str.contains(part, literal=True)
        rows = (
            row for frame in self._frames for row in frame.select("id", "ref").filter(having).rows()
        )
        return [(self.slots[id], ref) for id, ref in rows]

    def tagged(self, tag: str) -> Ints:
        return self.tags.find(hashed([tag]))[0].values

    def cosines(self, vector: Floats) -> Floats:
        vectors = self["vector"]
        return np.asarray(
            vectors @ vector if len(vectors) > _THREADED else np.vecdot(vectors, vector)
        )

    def among(self, group: str, values: Iterable[str]) -> Mask:
        codes = self.codes[group]
        chosen = np.zeros(len(codes), bool)
        chosen[[codes[value] for value in values if value in codes]] = True
        return np.take(chosen, self[group])

    def add(self, rows: pl.DataFrame) -> None:
        self.ids += [id for id in rows["id"].to_list() if id not in self.slots]
        slots = _numbered(rows["id"], self.slots)
        columns = {
            "vector": rows["vector"].to_numpy(),
            "live": True,
            "turn": rows["author"].is_not_null().to_numpy(),
            "asks": rows["text"].str.contains("[?？]").to_numpy(),
            "length": rows["terms"].list.len().to_numpy(),
            "serial": rows["serial"].to_numpy(),
            "index": rows["index"].fill_null(0).to_numpy(),
            "frame": len(self._frames),
            "row": np.arange(len(rows)),
            **{group: _numbered(rows[group], self.codes[group]) for group in _GROUPS},
            **{name: rows[name].to_physical().to_numpy() / 1e6 for name in _TIMES},
        }
        for name, values in columns.items():
            self._arrays[name] = grown(self._arrays[name], len(self.slots))
            self._arrays[name][slots] = values
        self._frames.append(rows.select(ITEM_COLUMNS).rechunk())
        self.terms.add(*_inverted(rows["terms"], slots))
        self.tags.add(*_inverted(rows["tags"], slots))

    def keep_only(self, serials: Ints) -> None:
        gone = self["live"] & ~np.isin(self["serial"], serials)
        self["live"][gone] = False
        self.terms.remove(gone)
        self.tags.remove(gone)


def hashed(terms: Sequence[str]) -> Ints:
    """Keys for `terms` and `tags`. Python's hash differs between processes, so none is stored."""
    return np.fromiter(map(hash, terms), np.int64, len(terms))


def _numbered(values: pl.Series, numbers: dict[Any, int]) -> Ints:
    return np.array([numbers.setdefault(value, len(numbers)) for value in values.to_list()], int)


def _inverted(lists: pl.Series, slots: Ints) -> tuple[Ints, Ints, Floats]:
    coded = lists.explode(empty_as_null=False).to_arrow().dictionary_encode()
    keys = hashed(coded.dictionary.to_pylist())[coded.indices.to_numpy()]
    owners = slots.astype(np.int32).repeat(lists.list.len().to_numpy())
    counted = pl.DataFrame({"key": keys, "slot": owners}).group_by("key", "slot").len()
    key, slot, count = counted.sort("key").get_columns()
    return key.to_numpy(), slot.to_numpy(), count.to_numpy()
