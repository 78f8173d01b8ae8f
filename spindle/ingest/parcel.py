"""A file on its way to another machine, and what is done with it there."""

import tempfile
import threading
from pathlib import Path
from typing import NamedTuple

from spindle.errors import SpindleError
from spindle.ingest.isolation.reader import IsolatedReader
from spindle.ingest.stages import Assignment, FileRun, Outcome, Stages
from spindle.models.llm.loans import Bill, Borrower, Loan


class Returned(NamedTuple):
    outcome: Outcome
    bill: Bill


class _PerThread(threading.local):
    """A parser's process takes longer to start than most files take to read, so it is kept."""

    def __init__(self) -> None:
        self.reader = IsolatedReader()


_KEPT = _PerThread()


class Parcel:
    """No dataclass, whose text and keys Dask would print and Prefect would walk through."""

    def __init__(self, assignment: Assignment, content: bytes, loan: Loan) -> None:
        self.name = assignment.file.name
        self._assignment, self._content, self._loan = assignment, content, loan

    def work(self, stages: Stages, scratch: Path) -> Returned:
        """Parsers want a path, so the file is in a private folder under `scratch` meanwhile."""
        session = Borrower(self._loan)
        try:
            with tempfile.TemporaryDirectory(dir=scratch) as folder:
                path = Path(folder, Path(self._assignment.file.after.path).name)
                path.write_bytes(self._content)
                run = FileRun(self._assignment, path, session, _KEPT.reader)
                return Returned(run.outcome_of(stages), session.bill())
        except OSError as error:
            raise SpindleError(
                f"A worker cannot write to its folder {scratch}: {error.strerror}. Make room "
                "there, or start it with another --local-directory."
            ) from None
