"""What a file's stages are given of the machine that they run on: this one, or a remote worker."""

import tempfile
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from queue import Empty, LifoQueue

from spindle.errors import SpindleError, Unreadable
from spindle.ingest.file_parts import part_bytes, read_part
from spindle.ingest.file_stages import FileState
from spindle.ingest.plan import cause_of
from spindle.ingest.run import IngestRun
from spindle.models.llm.shared_budget import BudgetShare, ShareUsage, WorkerSession
from spindle.readers.document import Document, ReadOptions, Stylesheets
from spindle.readers.isolation.supervisor import IsolatedReader
from spindle.readers.limits import MILLION, require_within
from spindle.readers.stylesheets import files_beside, saved_stylesheets
from spindle.store.source_changes import SourceChange


class _Readers:
    """Readers for any number of threads.

    A parser's process takes longer to start than most files take to read, so each is kept.
    """

    def __init__(self) -> None:
        self._all: list[IsolatedReader] = []
        self._idle: LifoQueue[IsolatedReader] = LifoQueue()

    def read(self, path: Path, options: ReadOptions) -> Document:
        try:
            reader = self._idle.get_nowait()
        except Empty:
            self._all.append(reader := IsolatedReader())
        try:
            return reader.read(path, options)
        finally:
            self._idle.put(reader)

    def close(self) -> None:
        for reader in self._all:
            reader.close()


class LocalHost:
    """The machine that has the store and the files. Its threads share the run's models."""

    def __init__(self, run: IngestRun) -> None:
        self._run, self.session, self._readers = run, run.session, _Readers()

    def state_of(self, file: SourceChange) -> FileState:
        """Return a planned file as its first stage takes it."""
        return self._run.state_of(file)

    def read(self, file: FileState, options: ReadOptions) -> Document:
        """Read a file where it is."""
        path = Path(file.change.after.path)
        if part := file.change.part:
            return read_part(part_bytes(path, part), part, options)
        return self._readers.read(path, options)

    def usage(self) -> None:
        """Return nothing, since the run's own session has counted it."""

    def close(self) -> None:
        """End the parsers' processes."""
        self._readers.close()


_WORKERS_READERS = _Readers()  # they last as long as the worker's process


class RemoteHost:
    """A worker's share of the budget, and the files that it is to read. It is sent with a task.

    It is not a dataclass, because Dask would print its text and keys.
    """

    def __init__(self, share: BudgetShare, files: Sequence[FileState], scratch: Callable[[], str]):
        self._share, self._scratch = share, scratch
        self._states = [(file, _copy(file)) for file in files]

    @cached_property
    def session(self) -> WorkerSession:
        """The models, made on the worker and kept for the task's retries."""
        return WorkerSession(self._share)

    def state_of(self, file: SourceChange) -> FileState:
        """Return a planned file as its first stage takes it."""
        return next(state for state, _ in self._states if state.change == file)

    def read(self, file: FileState, options: ReadOptions) -> Document:
        """Read a copy of a file, in a private folder of the worker's."""
        copy = next(copy for state, copy in self._states if state is file)
        if isinstance(copy, Unreadable):
            raise copy
        content, stylesheets = copy
        if file.change.part:
            return read_part(content, file.change.part, options)
        try:
            with tempfile.TemporaryDirectory(dir=self._scratch()) as folder:
                path = Path(folder, Path(file.change.after.path).name)
                path.write_bytes(content)
                return _WORKERS_READERS.read(path, replace(options, stylesheets=stylesheets))
        except OSError as error:
            raise SpindleError(
                f"A worker cannot write to its folder {self._scratch()}: {error.strerror}.",
                "Make room there, or start it with another --local-directory.",
            ) from None

    def usage(self) -> ShareUsage:
        """Return what the models spent, to be sent back with the task's result."""
        return self.session.usage_of_share()


def _copy(file: FileState) -> tuple[bytes, Stylesheets | None] | Unreadable:
    """Return the bytes of a file or its part, and a web page's stylesheets."""
    path, options = Path(file.change.after.path), file.options.reading
    try:
        if file.change.part:
            return part_bytes(path, file.change.part), None
        require_within(options.limits, "file_mb", path.stat().st_size / MILLION)
        data = path.read_bytes()
        return data, saved_stylesheets(path.name, data, files_beside(path), options.encoding)
    except (OSError, Unreadable) as error:  # it has changed since the plan was made
        return Unreadable(cause_of(error))
