"""Which memories a backfill is for."""

from dataclasses import dataclass
from datetime import datetime

import polars as pl

from spindle.errors import InvalidInput
from spindle.store.naming import named_memories
from spindle.store.removal import summaries_over
from spindle.store.snapshot import Snapshot

_COLUMNS = ("id", "source_id", "at", "stored_at", "extractor", "confidence", "model", "prompt")


@dataclass(frozen=True)
class Selection:
    source: str | None = None
    since: datetime | None = None  # when it happened or, if it does not say, when it was stored
    before: datetime | None = None
    # For the nightly run, which takes up what is missing from recent days, and redoes nothing.
    stored_since: datetime | None = None

    def __post_init__(self) -> None:
        if self.since and self.before and self.since >= self.before:
            raise InvalidInput("`since` must be earlier than `before`.")

    @property
    def is_everything(self) -> bool:
        return self == Selection()

    def nodes(self, snapshot: Snapshot) -> pl.DataFrame:
        rows = snapshot.rows("nodes", _COLUMNS)
        if self.source is not None:
            ids, _, _ = named_memories(snapshot, self.source)
            rows = rows.filter(pl.col("id").is_in([*ids, *summaries_over(snapshot, ids)]))
        when = pl.coalesce("at", "stored_at").dt.epoch("us") / 1e6
        if self.since:
            rows = rows.filter(when >= self.since.timestamp())
        if self.before:
            rows = rows.filter(when < self.before.timestamp())
        if self.stored_since:
            rows = rows.filter(
                pl.col("stored_at").dt.epoch() / 1e6 >= self.stored_since.timestamp()
            )
        return rows
