"""What can change about a memory. It is kept apart from the text and the vector, which cannot."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

import polars as pl

from spindle.settings import EnergySettings, Fading
from spindle.store.schemas import frame
from spindle.store.snapshot import Snapshot
from spindle.store.writer import Writer


class State(NamedTuple):
    """A row of `states`. A passage has none until something happens to it."""

    id: str
    kind: str = "passage"
    pinned: bool = False
    done: bool = False
    settled: bool = True  # False until a night has consolidated it
    pruned: bool = False  # archived as chatter, so no summary needs it
    covered: bool = False  # a summary that has a summary of its own
    confirmed: int = 0
    superseded_by: str | None = None
    merged_into: str | None = None
    restored_at: float | None = None  # when its energy was last full
    archived_at: float | None = None
    dropped_at: float | None = None  # deleted, and held out of sight only for `undo`

    @property
    def status(self) -> str:
        if self.archived_at is not None:
            return "archived"
        return "superseded" if self.superseded_by else "done" if self.done else "active"

    @property
    def stands_alone(self) -> bool:
        """It is neither deleted nor a copy that another memory answers for."""
        return self.dropped_at is None and self.merged_into is None

    @property
    def is_open_task(self) -> bool:
        return self.kind == "task" and self.status == "active" and self.stands_alone

    def fading(self, energy: EnergySettings) -> Fading | None:
        """None for a passage, which lives as long as its source."""
        if self.kind == "passage":
            return None
        rate: Fading = energy.covered_summary if self.covered else getattr(energy, self.kind)
        return rate.held if self.pinned or self.is_open_task else rate


# `State`'s properties, for a frame of its rows.
STANDS_ALONE = pl.col("dropped_at").is_null() & pl.col("merged_into").is_null()
IS_ARCHIVED = pl.col("archived_at").is_not_null()
IS_CURRENT = STANDS_ALONE & ~IS_ARCHIVED & pl.col("superseded_by").is_null()  # active or done
IS_ACTIVE = IS_CURRENT & ~pl.col("done")


def read_states(snapshot: Snapshot, since: int = 0, **among: Collection[str]) -> dict[str, State]:
    rows = snapshot.rows("states", State._fields, since, **among)
    return {row[0]: State(*row) for row in rows.iter_rows()}


def write_states(writer: Writer, states: Iterable[State]) -> None:
    if rows := [state._asdict() for state in states]:
        writer.delete("states", writer.rows("states", ["serial"], id=[row["id"] for row in rows]))
        writer.append("states", frame("states", rows))
