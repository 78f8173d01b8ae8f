"""Writing the page: whole or not at all, for its owner alone, and over nobody else's file."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from spindle.errors import InvalidInput, SpindleError
from spindle.store.drafts import drafted

_OPENING = b"<!doctype html>\n<!-- Written by `spindle graph`"  # as `web/page.html` begins


def require_writable(path: Path, *, force: bool) -> None:
    with _explained(path):
        if not path.parent.is_dir():
            raise InvalidInput(f"There is no folder {path.parent}. Make it, or give another path.")
        if not path.exists():
            return
        if not path.is_file():
            raise InvalidInput(f"{path} is not a file. Give a path such as graph.html.")
        if not force and not _is_ours(path):
            raise InvalidInput(
                f"{path} exists, and `spindle graph` did not write it. "
                "Give another path, or --force to replace it."
            )


def write_page(path: Path, page: str, *, force: bool) -> None:
    with _explained(path), drafted(path, lambda _: require_writable(path, force=force)) as file:
        file.write(page.encode())


def _is_ours(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(_OPENING)) == _OPENING


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise SpindleError(f"Cannot write {path}: {error.strerror}. Give another path.") from error
