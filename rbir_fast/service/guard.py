"""The checks that every request passes before any of its body is read."""

import asyncio
import collections
import functools
import hmac
import ipaddress
import re

from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from rbir_fast.service.settings import Settings
from rbir_fast.service.wire import refusal

_WRITING_METHODS = frozenset({"PUT", "DELETE"})
# These say nothing about the collection, and must load before a person can give the token.
_PUBLIC = re.compile(r"/(|health|openapi\.json|static/[\w.-]+)")
_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([\w.-]+))(?::\d+)?")
_RESPONSE_HEADERS = [
    (
        b"content-security-policy",
        b"default-src 'self'; img-src 'self' blob:; base-uri 'none'; form-action 'none'; "
        b"frame-ancestors 'none'; require-trusted-types-for 'script'",
    ),
    (b"x-content-type-options", b"nosniff"),
    (b"cross-origin-resource-policy", b"same-origin"),
]
_CHECK_AGAIN = b"cache-control", b"private, no-cache"


class Guard:
    """ASGI middleware. It runs on the event loop alone, so its counts need no lock."""

    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app, self._settings = app, settings
        self._names = {"localhost", *(name.lower() for name in settings.hosts)}
        self._in_progress: collections.Counter[str] = collections.Counter()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = message["headers"] = [*message["headers"], *_RESPONSE_HEADERS]
                if _CHECK_AGAIN[0] not in dict(headers):
                    headers.append(_CHECK_AGAIN)
            await send(message)

        path = scope["path"].removeprefix(scope.get("root_path", ""))
        # Counted apart, so that writes which wait for a lock never crowd out searches.
        kind = "write" if scope["method"] in _WRITING_METHODS else "read"
        kind = "public" if _PUBLIC.fullmatch(path) else kind
        try:
            self._admit(scope, kind)
        except HTTPException as error:
            answer = refusal(error.status_code, error.detail, error.headers)
            await answer(scope, receive, send_with_headers)
            return
        self._in_progress[kind] += 1
        try:
            await self._app(scope, self._capped(receive), send_with_headers)
        finally:
            self._in_progress[kind] -= 1

    def _admit(self, scope: Scope, kind: str) -> None:
        given = reversed(scope["headers"])  # Of a repeated header, the first counts.
        headers = {name.decode("latin-1"): value.decode("latin-1") for name, value in given}
        self._check_host(scope, headers.get("host", "").lower())
        if kind == "public":
            return
        _check_origin(headers)
        self._check_token(headers.get("authorization", ""))
        if kind == "write" and not self._settings.writable:
            raise HTTPException(403, "this server is read-only: start it with --writable")
        if (length := headers.get("content-length", "")).isdecimal():
            self._check_size(int(length))
        if self._in_progress[kind] >= self._settings.max_requests:
            raise HTTPException(503, "the server is busy: try again shortly")

    def _check_host(self, scope: Scope, host: str) -> None:
        """A page elsewhere can point its own name at this machine, but the name stays in Host."""
        protected = self._settings.token is not None
        local_address, _ = scope.get("server") or ("", None)
        if not protected and _is_loopback(local_address) is False:
            raise HTTPException(403, "without a token, only loopback addresses are served")
        name = (parts[1] or parts[2]) if (parts := _HOST.fullmatch(host)) else ""
        loopback = _is_loopback(name)
        if not (name in self._names or loopback or (protected and loopback is False)):
            raise HTTPException(403, f"the host {host!r} is not allowed: see --allow-host")

    def _check_token(self, authorization: str) -> None:
        if (token := self._settings.token) is None:
            return
        scheme, _, given = authorization.partition(" ")
        if scheme.lower() != "bearer" or not hmac.compare_digest(given.encode(), token.encode()):
            detail = "a valid token is needed, as `Authorization: Bearer TOKEN`"
            raise HTTPException(401, detail, {"WWW-Authenticate": "Bearer"})

    def _check_size(self, size: int) -> None:
        if size > (limit := self._settings.max_upload_bytes):
            raise HTTPException(413, f"the upload is above the limit of {limit:,} bytes")

    def _capped(self, receive: Receive) -> Receive:
        """Bound a body's size and time as it streams, since it need not declare its length."""
        size, seconds = 0, self._settings.upload_seconds
        deadline = asyncio.get_running_loop().time() + seconds

        async def receive_capped() -> Message:
            nonlocal size
            try:
                async with asyncio.timeout_at(deadline):
                    message = await receive()
            except TimeoutError:
                detail = f"the upload took more than {seconds:g} s"
                raise HTTPException(408, detail, {"Connection": "close"}) from None
            size += len(message.get("body", b""))
            self._check_size(size)
            return message

        return receive_capped


def _check_origin(headers: dict[str, str]) -> None:
    """Browsers send no Origin when a page embeds an image, but they do send Sec-Fetch-Site."""
    host = headers["host"]
    own = None, f"http://{host}", f"https://{host}"
    site = headers.get("sec-fetch-site", "none")
    if headers.get("origin") not in own or site not in {"same-origin", "none"}:
        raise HTTPException(403, "requests from pages of another origin are refused")


@functools.lru_cache(maxsize=64)
def _is_loopback(host: str) -> bool | None:
    """Return None for a name, which is no address at all."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return None
