"""How long work tells whoever is watching, without knowing who that is."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Watcher = Callable[[str, int, int], None]

_watcher: ContextVar[Watcher | None] = ContextVar("watcher", default=None)


def advance(step: str, done: int, total: int) -> None:
    """Say that `done` of the `total` units of a step ("pages", "passages") are finished."""
    if watcher := _watcher.get():
        watcher(step, done, total)


@contextmanager
def watched_by(watcher: Watcher) -> Iterator[None]:
    token = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(token)
