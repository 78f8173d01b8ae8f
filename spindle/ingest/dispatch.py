"""Sending a run's files to other machines, a few at a time, and taking their outcomes in order.

The order is the plan's, so that the commits are those of a local run.
"""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from spindle.errors import Unreadable
from spindle.ingest.limits import MILLION, require_within
from spindle.ingest.parcel import Parcel, Returned
from spindle.ingest.plan import cause_of
from spindle.ingest.run import IngestRun
from spindle.ingest.stages import Outcome, failure
from spindle.models.llm.loans import Lender, Loan
from spindle.store.changes import Change

# Files for each thread of the workers. With fewer, they idle behind a slow file or a commit.
_AHEAD = 4
_DEADLY = (
    "every worker that took it died, perhaps for want of memory; split it, or give the workers more"
)

Awaited = Callable[[], Returned | None]  # waits; None if the workers that took the parcel died


class Workers(Protocol):
    def threads(self) -> int:
        """How many files they can work on at once, which is at least one."""

    def send(self, parcel: Parcel) -> Awaited: ...


@dataclass
class _Flight:
    file: Change
    size: int = 0
    is_alone: bool = False  # it has the workers and the budget to itself
    pending: tuple[Awaited, Loan] | None = None
    outcome: Outcome | None = None  # None once it has landed: it is to be sent again, alone


class Dispatch:
    def __init__(self, run: IngestRun, workers: Workers) -> None:
        self._run, self._workers = run, workers
        self._lender = Lender(run.session)
        self._waiting = deque(run.files)
        self._flights: deque[_Flight] = deque()

    def outcomes(self) -> Iterator[Outcome]:
        """A file that went down with a worker may have been beside the one that killed it, and one
        that used up its share of the budget may fit in the whole. Each gets a turn alone."""
        while self._waiting or self._flights:
            self._fill()
            self._land(flight := self._flights.popleft())
            if flight.outcome is None:
                for other in self._flights:
                    self._land(other)
                self._land(flight := self._send(flight.file, 1, is_alone=True))
            assert flight.outcome is not None
            yield flight.outcome

    def _fill(self) -> None:
        most = _AHEAD * self._workers.threads() if self._waiting else 0
        while (places := min(most - len(self._flights), len(self._waiting))) > 0:
            sizes = _size(self._waiting[0]) + sum(flight.size for flight in self._flights)
            if self._flights and sizes > self._run.cluster.in_flight_mb * MILLION:
                return
            is_only = len(self._waiting) == 1 and not self._flights
            self._flights.append(self._send(self._waiting.popleft(), places, is_alone=is_only))

    def _send(self, file: Change, shares: int, *, is_alone: bool) -> _Flight:
        assignment = self._run.assignment(file)
        try:
            require_within(assignment.recipe.reading.limits, "file_mb", _size(file) / MILLION)
            content = Path(file.after.path).read_bytes()
        except (OSError, Unreadable) as error:  # it has changed since the plan was made
            return _Flight(file, outcome=Outcome(failures=[failure(file, cause_of(error))]))
        loan = self._lender.lend(file.after.id, shares)
        awaited = self._workers.send(Parcel(assignment, content, loan))
        return _Flight(file, len(content), is_alone, (awaited, loan))

    def _land(self, flight: _Flight) -> None:
        if flight.pending is None:
            return
        (awaited, loan), flight.pending = flight.pending, None
        if (returned := awaited()) is None:
            self._lender.write_off(loan)
            if flight.is_alone:
                flight.outcome = Outcome(failures=[failure(flight.file, _DEADLY)])
        elif self._lender.settle(loan, returned.bill, is_last_try=flight.is_alone):
            flight.outcome = returned.outcome


def _size(file: Change) -> int:
    with suppress(OSError):  # reading it will say why
        return Path(file.after.path).stat().st_size
    return 0
