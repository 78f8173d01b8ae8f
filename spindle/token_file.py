"""The file of the HTTP server's named tokens, which the server and `forget` both edit."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any
from unicodedata import normalize

import filelock

from spindle.atomic_write import atomic_write
from spindle.errors import SpindleError
from spindle.skipped_files import API_FOLDER


@dataclass(frozen=True)
class Grant:
    """What a token allows. With `scopes` of None it reaches every scope."""

    name: str
    scopes: tuple[str, ...] | None = None
    read_only: bool = False

    def reaches(self, scope: str) -> bool:
        """Tell whether the token may use a scope."""
        return self.scopes is None or normalize("NFC", scope) in self.scopes


class TokenFile:
    """A store's `tokens.json`, which holds each token's grant under the token's hash."""

    def __init__(self, store: Path) -> None:
        self.path = store / API_FOLDER / "tokens.json"

    def lock(self) -> filelock.BaseFileLock:
        """Return the lock that is held to change any of the store's tokens."""
        return filelock.FileLock(self.path.with_suffix(".lock"))

    def read(self) -> dict[str, Grant]:
        """Return the grants, oldest first."""

        def grant(entry: dict[str, Any]) -> Grant:
            scopes = None if entry["scopes"] is None else tuple(entry["scopes"])
            return Grant(entry["name"], scopes, entry["read_only"])

        try:
            return {key: grant(each) for key, each in json.loads(self.path.read_bytes()).items()}
        except FileNotFoundError:
            return {}
        except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
            raise SpindleError(
                f"Cannot read {self.path}.", "Restore it, or delete it and add the tokens again."
            ) from error

    @contextmanager
    def editing(self) -> Iterator[dict[str, Grant]]:
        """Yield the grants under the lock, and write them back if the block has changed them."""
        with self.lock():
            before = self.read()
            yield (grants := dict(before))
            if grants != before:
                with atomic_write(self.path) as file:
                    entries = {hashed: asdict(grant) for hashed, grant in grants.items()}
                    file.write(json.dumps(entries, indent=1).encode())

    def remove_scope(self, scope: str) -> list[str]:
        """Take a forgotten scope out of the tokens. Revoke those that reached no other, and return
        a warning for each."""
        warnings: list[str] = []
        try:
            if not self.path.exists():
                return warnings
            with self.editing() as grants:
                for hashed, grant in list(grants.items()):
                    if grant.scopes == (scope,):
                        del grants[hashed]
                        warnings.append(
                            f"The token {grant.name} reached only this scope, and is revoked."
                        )
                    elif grant.scopes:
                        others = tuple(each for each in grant.scopes if each != scope)
                        grants[hashed] = replace(grant, scopes=others)
        except (OSError, SpindleError) as error:
            raise SpindleError(
                f"Scope {scope!r} is erased, but its name cannot be taken out of {self.path}.",
                "Restore or delete that file, and forget the scope again.",
            ) from error
        return warnings
