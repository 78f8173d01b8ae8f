"""The log that earlier releases of `spindle serve` kept in the store. It names scopes and files."""

from contextlib import suppress
from pathlib import Path


def remove_old_serve_log(store: Path) -> None:
    """Delete the log, if it is there."""
    with suppress(FileNotFoundError, PermissionError):  # Windows refuses while that `serve` runs
        (store / ".serve" / "prefect.log").unlink()
