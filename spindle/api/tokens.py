"""Who may call the server: the owner's token, named tokens, and the viewer's sign-in codes."""

import hashlib
import re
import secrets
import time
from collections.abc import Collection
from contextlib import AbstractContextManager
from pathlib import Path
from unicodedata import normalize

from pydantic import SecretStr

from spindle.api.announcement import private_folder
from spindle.atomic_write import atomic_write
from spindle.errors import InvalidInput, NotFound, SpindleError, quoted
from spindle.skipped_files import API_FOLDER
from spindle.token_file import Grant, TokenFile

NAME_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9._@-]{0,99}$"
_CODE_SECONDS = 3600


# No named token can have these names, which `NAME_PATTERN` refuses.
OWNER = Grant("(owner)")
LOCAL = Grant("(this machine)")


def owner_token_file(store: Path) -> Path:
    """Return the file that has the owner's token, unless `api.token` is set."""
    return store / API_FOLDER / "token"


class NamedTokens:
    """The tokens that the owner gives out. Only their hashes are stored.

    The file is read again when it changes, so a running server refuses a revoked token at once.
    """

    def __init__(self, store: Path) -> None:
        self._store, self._file = store, TokenFile(store)
        self._cached: tuple[object, dict[str, Grant]] = (None, {})

    def add(
        self, name: str, scopes: Collection[str] | None = None, *, read_only: bool = False
    ) -> tuple[Grant, str]:
        """Make a token. Return what it allows and the token itself, which is not kept."""
        if not re.fullmatch(NAME_PATTERN, name):
            raise InvalidInput(
                f"A token cannot be called {quoted(name)}.",
                "Use up to 100 letters, digits and ._@-, starting with a letter or a digit.",
            )
        if scopes is not None and not (scopes and all(scope.strip() for scope in scopes)):
            raise InvalidInput("A token's scopes need names.", "Name at least one.")
        names = tuple(dict.fromkeys(normalize("NFC", scope) for scope in scopes or ()))
        grant, token = Grant(name, names or None, read_only), _new_token()
        with self._editing() as grants:
            if any(each.name == name for each in grants.values()):
                raise SpindleError(
                    f"There is already a token called {name}.", "Revoke it, or use another name."
                )
            grants[_hash(token)] = grant
        return grant, token

    def revoke(self, name: str) -> None:
        """End a token for good."""
        with self._editing() as grants:
            hashes = [hashed for hashed, grant in grants.items() if grant.name == name]
            if not hashes:
                raise NotFound(
                    f"No token is called {quoted(name)}.", "`spindle token list` shows them."
                )
            del grants[hashes[0]]

    def grants(self) -> list[Grant]:
        """List what each token allows, oldest first."""
        return list(self._current().values())

    def find(self, token: str) -> Grant | None:
        """Return what a token allows, or None if it is unknown or revoked."""
        return self._current().get(_hash(token))

    def _current(self) -> dict[str, Grant]:
        try:
            status = self._file.path.stat()
        except FileNotFoundError:
            return {}
        version = (status.st_ino, status.st_mtime_ns, status.st_size)
        if (cached := self._cached)[0] != version:
            cached = self._cached = version, self._file.read()
        return cached[1]

    def _editing(self) -> AbstractContextManager[dict[str, Grant]]:
        private_folder(self._store)
        return self._file.editing()


class Tokens:
    """Every token that one server accepts.

    `process_token` is for this user's hooks and viewer, and is worth nothing once the server ends.
    """

    def __init__(self, store: Path, owner_token: SecretStr | None) -> None:
        self.named = NamedTokens(store)
        self.process_token = _new_token()
        owners = owner_token.get_secret_value() if owner_token else _kept_owner_token(store)
        self._fixed = {_hash(owners): OWNER, _hash(self.process_token): LOCAL}
        self._codes: dict[str, float] = {}  # when each expires, by its hash

    def find(self, token: str) -> Grant | None:
        """Return what a token allows. Hashes are compared, so the time taken tells nothing."""
        return self._fixed.get(_hash(token)) or self.named.find(token)

    def new_sign_in_code(self) -> str:
        """Return a code for a link. It works once, so a link in a log or a history is harmless."""
        code, now = secrets.token_urlsafe(18), time.time()
        self._codes = {each: end for each, end in self._codes.items() if end > now}
        self._codes[_hash(code)] = now + _CODE_SECONDS
        return code

    def redeem(self, code: str) -> str | None:
        """Return the token for a sign-in code, or None if the code is unknown, used or old."""
        return self.process_token if self._codes.pop(_hash(code), 0) > time.time() else None


def _kept_owner_token(store: Path) -> str:
    path = owner_token_file(store)
    private_folder(store)
    with TokenFile(store).lock():
        if not (path.exists() and (token := path.read_text().strip())):
            token = _new_token()
            with atomic_write(path) as file:
                file.write(f"{token}\n".encode())
    return token


def _new_token() -> str:
    return f"spindle_{secrets.token_urlsafe(32)}"


def _hash(token: str) -> str:
    """A fast hash is enough for 256 random bits."""
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
