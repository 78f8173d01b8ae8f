"""The checks that every request passes before it is routed: Host, Origin, token, rate and size.

They are made here, and not by each route, so that a new route is closed unless it is opened.
"""

import json
import math
import time
from contextlib import ExitStack
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from spindle.api.logs import log, request_warnings
from spindle.api.refusals import Refusal, as_refusal
from spindle.api.service import Service
from spindle.api.tokens import LOCAL
from spindle.errors import quoted
from spindle.token_file import Grant

SIGN_IN = "/v1/sign-in"
LOOPBACK = ("127.0.0.1", "localhost", "::1")
_UPLOAD_ROUTES = ("/ingest", "/import_from")
_MAX_WARNING = 1000  # characters; a proxy refuses a reply with long headers


class Guard:
    """ASGI middleware. It leaves the token's `Grant` in the request's state, and counts replies."""

    def __init__(self, app: ASGIApp, service: Service) -> None:
        self._app, self._service, self._settings = app, service, service.settings.api
        self._hosts = {*LOOPBACK, self._settings.host.lower(), *self._settings.hosts}
        self._is_on_every_address = self._settings.host in ("0.0.0.0", "::")
        self._rate = _RateLimit(self._settings.requests_per_minute)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        began, status = time.monotonic(), 0
        request_warnings.set(warnings := list[str]())

        async def reply(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                self._add_headers(MutableHeaders(scope=message), scope["path"], warnings)
            await send(message)

        try:
            await self._admit(scope, receive, reply)
        except ClientDisconnect:
            return
        except Exception as error:  # noqa: BLE001 - the edge of the server
            if not isinstance(error, Refusal):
                log.exception("A request to %s failed.", _route(scope))
            if not status:
                await as_refusal(error, self._service).response()(scope, receive, reply)
        self._service.metrics.record(_route(scope), status, time.monotonic() - began)

    async def _admit(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers, path = Headers(scope=scope), scope["path"]
        self._check_site(headers)
        with ExitStack() as stack:
            if path.startswith("/v1/") and path != SIGN_IN:
                grant = scope.setdefault("state", {})["grant"] = self._authenticate(headers)
                if grant is not LOCAL:
                    self._rate.spend(grant.name)
                stack.enter_context(self._service.metrics.in_use())
            await self._app(scope, self._limited(receive, headers, path), send)

    def _check_site(self, headers: Headers) -> None:
        """Refuse another site's page, which shows in its Origin or, after DNS rebinding, Host."""
        host, origin = headers.get("host", "").lower(), headers.get("origin")
        try:
            name = urlsplit(f"//{host}").hostname
        except ValueError:
            name = None
        # Only a name can be rebound, and a container's probe knows it only by its address.
        if name not in self._hosts and not (self._is_on_every_address and _is_ip_address(name)):
            cause = f"This server does not answer to the name {quoted(host)}."
            raise Refusal(403, cause, "Use 127.0.0.1, or add the name to the setting api.hosts.")
        if origin not in (None, f"http://{host}", f"https://{host}", *self._settings.origins):
            cause = f"Pages of {quoted(origin)} may not call this server."
            raise Refusal(403, cause, "Add the origin to the setting api.origins.")

    def _authenticate(self, headers: Headers) -> Grant:
        scheme, _, token = headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not token.strip():
            cause = "The request has no token."
        elif grant := self._service.tokens.find(token.strip()):
            return grant
        else:
            cause = "The token is unknown, or was revoked."
        remedy = "Send the header Authorization: Bearer TOKEN. `spindle token add` makes a token."
        raise Refusal(401, cause, remedy, {"WWW-Authenticate": "Bearer"})

    def _limited(self, receive: Receive, headers: Headers, path: str) -> Receive:
        """Refuse a large body by its stated length or, if it is chunked, once it has passed it."""
        is_upload = path.startswith("/v1/scopes/") and path.endswith(_UPLOAD_ROUTES)
        setting = "upload_mb" if is_upload else "body_mb"
        megabytes, received = getattr(self._settings, setting), 0

        def check(size: int) -> None:
            if size > megabytes * 1e6:
                remedy = f"Send less at once, or raise the setting api.{setting}."
                raise Refusal(413, f"The request is over {megabytes:g} MB.", remedy)

        async def counting() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            check(received)
            return message

        check(int(headers.get("content-length", 0)))
        return counting

    def _add_headers(self, headers: MutableHeaders, path: str, warnings: list[str]) -> None:
        headers["X-Content-Type-Options"] = "nosniff"
        headers["Referrer-Policy"] = "no-referrer"
        if path.startswith("/v1/"):
            headers["Cache-Control"] = "no-store"
        if warnings:
            text = self._service.without_paths(" ".join(dict.fromkeys(warnings)))
            headers["Spindle-Warning"] = json.dumps(text[:_MAX_WARNING])


class _RateLimit:
    """A token bucket for each name, which holds a minute's requests."""

    def __init__(self, per_minute: int) -> None:
        self._per_minute = per_minute
        self._buckets: dict[str, tuple[float, float]] = {}  # requests left, and when

    def spend(self, name: str) -> None:
        now, per_second = time.monotonic(), self._per_minute / 60
        left, then = self._buckets.get(name, (self._per_minute, now))
        left = min(self._per_minute, left + (now - then) * per_second)
        if left < 1:
            wait = math.ceil((1 - left) / per_second)
            raise Refusal(
                429,
                f"This token has made over {self._per_minute:,} requests in a minute.",
                f"Wait {wait} s, or raise the setting api.requests_per_minute.",
                {"Retry-After": str(wait)},
            )
        self._buckets[name] = left - 1, now


def _is_ip_address(name: str | None) -> bool:
    try:
        ip_address(name or "")
    except ValueError:
        return False
    return True


def _route(scope: Scope) -> str:
    """Return the name of the route that matched. The path has a scope's name, or anything."""
    return getattr(scope.get("route"), "name", None) or "none"
