"""A clock that a benchmark sets."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta


@dataclass
class SetClock:
    now: datetime = datetime(2025, 1, 6, 9, tzinfo=UTC)  # a Monday morning

    def __call__(self) -> datetime:
        return self.now

    def advance(self, **amounts: float) -> None:
        self.now += timedelta(**amounts)
