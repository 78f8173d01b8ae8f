"""The `sentence_vectors` column of `nodes`: its encoding, and filling it in where it is null.

They are in their memory's own row, so they are committed, copied and erased with it. The column is
empty if the memory needs none, and null if they have not been made, as in a store of format 3.
"""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from spindle.store.snapshot import Snapshot
from spindle.store.writer import Writer

SHORTEST_TEXT = 120  # characters; a shorter text says one thing, and its own vector shows that

_NUMBER = np.dtype("<f2")  # half the space of float32, and a cosine moves by less than 0.001


def pack(vectors: NDArray[np.floating]) -> bytes:
    """Return the column's value for some vectors."""
    return vectors.astype(_NUMBER).tobytes()


def unpack(column: pl.Series, dimensions: int) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
    """Return how many vectors each row has, and all of them in order."""
    packed = [value or b"" for value in column.to_list()]
    sizes = np.fromiter(map(len, packed), np.int64, len(packed))
    numbers = np.frombuffer(b"".join(packed), _NUMBER)
    counts = sizes // (dimensions * _NUMBER.itemsize)
    return counts, numbers.reshape(-1, dimensions).astype(np.float32)


def lacking_sentence_vectors(snapshot: Snapshot) -> list[str]:
    """Return the ids of the notes and turns that may need sentence vectors, and have none made."""
    condition = (
        "sentence_vectors IS NULL AND kind != 'summary'"
        " AND (kind != 'passage' OR author IS NOT NULL)"
        f" AND (character_length(text) >= {SHORTEST_TEXT} OR detail IS NOT NULL)"
    )
    found = snapshot.table("nodes").search().where(condition).select(["id"]).to_arrow()
    return list(found["id"].to_pylist())


def write_sentence_vectors(writer: Writer, made: pl.DataFrame) -> int:
    """Store the `sentence_vectors` of some rows, known by `id` and `serial`, and return how many.

    A row that was deleted or rewritten meanwhile is left out. The caller publishes.
    """
    rows = writer.rows("nodes", id=made["id"].to_list()).drop("sentence_vectors")
    rows = rows.join(made.select("serial", "sentence_vectors"), on="serial").sort("serial")
    writer.delete("nodes", rows)
    writer.append("nodes", rows)
    return len(rows)
