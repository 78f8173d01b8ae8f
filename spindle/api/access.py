"""What a route asks for to reach a scope. Nothing else opens one for a request."""

from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Annotated
from unicodedata import normalize

from fastapi import Depends, Path, Request

from spindle.api.refusals import Refusal
from spindle.api.service import Service
from spindle.api.tokens import LOCAL, OWNER
from spindle.errors import InvalidInput, quoted
from spindle.memory import Memory
from spindle.token_file import Grant

SCOPE = "/v1/scopes/{scope:path}"  # a name may have slashes
_MAX_NAME_LENGTH = 500


@dataclass(frozen=True)
class Caller:
    """The server, and what the request's token allows there."""

    service: Service
    grant: Grant

    def reaches(self, scope: str) -> bool:
        """Tell whether the token may use a scope, and the server serves it."""
        only = self.service.only_scope
        return self.grant.reaches(scope) and only in (None, normalize("NFC", scope))

    def require(self, scopes: Iterable[str]) -> None:
        """Refuse a scope that is out of reach, in the same words whether it exists or not."""
        for scope in scopes:
            if not scope.strip() or len(scope) > _MAX_NAME_LENGTH:
                raise InvalidInput(f"A scope's name has 1 to {_MAX_NAME_LENGTH} characters.")
            if not self.reaches(scope):
                cause = f"This token does not reach scope {quoted(scope)} on this server."
                raise Refusal(403, cause, "Use one that does. GET /v1/session shows its scopes.")


@dataclass(frozen=True)
class ScopeAccess:
    """The scope that a request names, and that its token reaches."""

    caller: Caller
    name: str

    @property
    def read_only(self) -> bool:
        """Whether the token may change nothing, not even by reinforcing what it recalls."""
        return self.caller.grant.read_only

    def open(self, also: Sequence[str] | None = None) -> AbstractContextManager[Memory]:
        """Open the scope, to read `also` too if the token reaches them. This blocks."""
        self.caller.require(also or ())
        return self.caller.service.open_scopes.open(self.name, also or ())


# These are coroutines, since FastAPI would give a plain function a thread.
async def caller_of(request: Request) -> Caller:
    """Return the caller that `Guard` admitted."""
    return Caller(request.app.state.service, request.state.grant)


async def _owner(request: Request) -> Service:
    caller = await caller_of(request)
    if caller.grant not in (OWNER, LOCAL):
        raise Refusal(403, "Only the owner's token may do this.", "Use that of api.token.")
    return caller.service


_ScopeName = Annotated[str, Path(min_length=1, description="The scope's name, percent-encoded.")]


async def _reading(request: Request, scope: _ScopeName) -> ScopeAccess:
    caller = await caller_of(request)
    caller.require([scope])
    return ScopeAccess(caller, scope)


async def _writing(request: Request, scope: _ScopeName) -> ScopeAccess:
    access = await _reading(request, scope)
    if access.read_only:
        raise Refusal(403, "This token is read-only.", "Use one that may write.")
    return access


Anyone = Annotated[Caller, Depends(caller_of)]
Owner = Annotated[Service, Depends(_owner)]
Reading = Annotated[ScopeAccess, Depends(_reading)]
Writing = Annotated[ScopeAccess, Depends(_writing)]
