"""Reading a run's files, with one worker for all those that need it."""

import weakref
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from spindle import progress
from spindle.errors import Unreadable
from spindle.ingest.document import Document, Picture, ReadOptions
from spindle.ingest.isolation.messages import Advance, Job, Shown
from spindle.ingest.isolation.process import Worker
from spindle.ingest.readers import read


class IsolatedReader:
    """The worker starts with the first file that needs it, and again after a fault."""

    def __init__(self) -> None:
        self._worker: Worker | None = None

    def read(self, path: Path, options: ReadOptions) -> Document:
        return read(path, options, elsewhere=self._in_worker)

    def close(self) -> None:
        if self._worker:
            self._worker.end()
        self._worker = None

    def _in_worker(self, path: Path, options: ReadOptions) -> Document:
        try:
            result = _exchange(self._fit_worker(options), path, options)
        except BaseException:  # Ctrl-C too: the worker is still busy with this file
            self.close()
            raise
        if isinstance(result, Exception):
            raise result
        return result

    def _fit_worker(self, options: ReadOptions) -> Worker:
        if self._worker is None or not self._worker.is_fit():
            self.close()
            try:
                self._worker = Worker(options.limits)
            except OSError as error:
                raise Unreadable(f"no process can be started to read it: {error}") from None
            weakref.finalize(self, self._worker.end)  # a flow that fails never closes its run
            self._worker.await_start()
        self._worker.limits = options.limits
        return self._worker


def _exchange(worker: Worker, path: Path, options: ReadOptions) -> Document | Exception:
    vision = options.vision
    about = (vision.made_by, vision.every_page) if vision else None
    worker.send(Job(path, replace(options, vision=None), about))
    last: object = None

    def pictures() -> Iterator[tuple[None, Picture]]:
        nonlocal last
        while isinstance(last := _next_message(worker), Picture):
            yield None, last

    if vision:
        list(vision.look(pictures()))
        if isinstance(last, Shown):
            worker.send(vision.seen)
    result = last if isinstance(last, Document | Exception) else _next_message(worker)
    assert isinstance(result, Document | Exception)
    return result


def _next_message(worker: Worker) -> object:
    while isinstance(message := worker.receive(), Advance):
        progress.advance(message.step, message.done, message.total)
    return message
