"""The routes that concern the whole server: its health, its scopes, signing in and tokens."""

from dataclasses import dataclass
from importlib.metadata import version
from typing import Literal

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from pydantic import Field, StrictBool

from spindle.api.access import Anyone, Owner
from spindle.api.bodies import Body
from spindle.api.guard import SIGN_IN
from spindle.api.refusals import Refusal
from spindle.api.tokens import NAME_PATTERN
from spindle.memory import scopes
from spindle.scheduler import lockfile
from spindle.token_file import Grant

VERSION = version("spindle-memory")

router = APIRouter(tags=["Server"])


@dataclass
class Health:
    """A sign of life."""

    status: Literal["ok"]
    version: str


@dataclass
class Session:
    """What the caller's token allows. With `scopes` of null it reaches every scope."""

    name: str
    scopes: tuple[str, ...] | None
    read_only: bool
    default_scope: str
    timezone: str
    prefect_ui: str | None


class SignInRequest(Body):
    """The code from a sign-in link."""

    code: str


@dataclass
class Token:
    """A token, which cannot be shown again."""

    token: str


@dataclass
class Link:
    """A link to the viewer, which signs in once."""

    url: str


class TokenRequest(Body):
    """A token to make."""

    name: str = Field(pattern=NAME_PATTERN, description="To revoke it by.")
    scopes: list[str] | None = Field(min_length=1, description="Null gives it every scope.")
    read_only: StrictBool = False


@router.get("/health")
async def health() -> Health:
    """Tell that the server is up."""
    return Health("ok", VERSION)


@router.get("/metrics", response_class=PlainTextResponse)
async def metrics(request: Request) -> Response:
    """Give counts in Prometheus's format."""
    counts = generate_latest(request.app.state.service.metrics.registry)
    return Response(counts, media_type=CONTENT_TYPE_LATEST)


@router.get("/v1/scopes")
def list_scopes(caller: Anyone) -> list[str]:
    """List the scopes that the token reaches and that hold something, even if they are damaged."""
    damaged: dict[str, str] = {}
    names = scopes(caller.service.store, on_error=damaged.__setitem__)
    return sorted(filter(caller.reaches, [*names, *damaged]))


@router.get("/v1/session")
def session(caller: Anyone) -> Session:
    """Tell what the token allows, and which scope to show first."""
    service, grant = caller.service, caller.grant
    reached = grant.scopes
    if service.only_scope:
        reached = tuple(filter(caller.reaches, [service.only_scope]))
    default = service.settings.scope
    if not caller.reaches(default):
        default = reached[0] if reached else ""
    serve = lockfile.running_server(service.store) if grant.scopes is None else None
    zone = service.settings.timezone
    return Session(grant.name, reached, grant.read_only, default, zone, serve and serve.ui)


@router.post(SIGN_IN)
async def sign_in(request: Request, body: SignInRequest) -> Token:
    """Exchange the code of a sign-in link for a token, which lasts until the server stops."""
    if token := request.app.state.service.tokens.redeem(body.code):
        return Token(token)
    cause = "This link was used before, or is over an hour old."
    raise Refusal(401, cause, "`spindle api --link` prints a new one.")


@router.post("/v1/sign-in-links")
async def new_sign_in_link(request: Request, service: Owner) -> Link:
    """Make a link to the viewer that signs in as the owner."""
    return Link(f"{request.base_url}#code={service.tokens.new_sign_in_code()}")


@router.get("/v1/tokens")
def list_tokens(service: Owner) -> list[Grant]:
    """List the named tokens."""
    return service.tokens.named.grants()


@router.post("/v1/tokens")
def add_token(service: Owner, body: TokenRequest) -> Token:
    """Make a named token."""
    return Token(service.tokens.named.add(body.name, body.scopes, read_only=body.read_only)[1])


@router.delete("/v1/tokens/{name}")
def revoke_token(service: Owner, name: str) -> None:
    """Revoke a named token."""
    service.tokens.named.revoke(name)
