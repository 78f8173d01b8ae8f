"""The scope's files, by id."""

import polars as pl

from spindle.recall.arrays import Ints
from spindle.recall.index.ledger import Ledger
from spindle.store.changes import Source

SOURCE_COLUMNS = tuple(Source.__annotations__)


class Sources:
    def __init__(self) -> None:
        self.ledger = Ledger()
        self.by_id: dict[str, Source] = {}
        self.vanished: set[str] = set()
        self._ids: list[str] = []  # by row

    def add(self, rows: pl.DataFrame) -> None:
        self.ledger.add(rows["serial"].to_numpy())
        sources = [Source(*row) for row in rows[list(SOURCE_COLUMNS)].iter_rows()]
        self._ids += [source.id for source in sources]
        self.by_id |= {source.id: source for source in sources}
        self.vanished |= {source.id for source in sources if source.status == "archived"}

    def drop(self, serials: Ints) -> None:
        for number in self.ledger.drop(serials).tolist():
            del self.by_id[self._ids[number]]
            self.vanished.discard(self._ids[number])
