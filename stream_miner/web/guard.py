"""Who may ask, and how much. Every request passes here before the framework sees it."""

import base64
import hmac
import re
from functools import lru_cache

from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from stream_miner.web.address import is_loopback

OPEN_PATHS = frozenset({"/healthz", "/readyz", "/metrics"})
# Of the URL, and again of the headers.
_MOST_BYTES = 32_768

_HOST = re.compile(rb"\[([\w:.]+)\](?::\d+)?|([\w.-]+)(?::\d+)?")
# No other site may embed an answer, and no browser may take one for a page or keep it.
_ANSWER_HEADERS = [
    (b"x-content-type-options", b"nosniff"),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"cache-control", b"no-store"),
]


class Guard:
    def __init__(self, app: ASGIApp, token: str | None, on_loopback: bool) -> None:
        self._app, self._on_loopback = app, on_loopback
        self._token = token.encode() if token else None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_ANSWER_HEADERS]
            await send(message)

        if scope["method"] == "HEAD" and scope["path"] in OPEN_PATHS:
            # Some load balancers probe so. The server, which keeps its own scope, leaves the body out.
            scope = {**scope, "method": "GET"}
        headers = dict(scope["headers"])
        refusal = _too_large(scope, headers) or self._not_allowed(scope["path"], headers)
        await (refusal or self._app)(scope, receive, send_with_headers)

    def _not_allowed(self, path: str, headers: dict[bytes, bytes]) -> Response | None:
        # A page elsewhere can point its own name at loopback, but its requests still carry that name.
        misdirected = self._on_loopback and not _names_loopback(headers.get(b"host", b"localhost"))
        if not misdirected and (path in OPEN_PATHS or (self._on_loopback and not self._token)):
            return None
        if self._token is None:
            return _refusal(403, "set http_token to serve this under any name or address but loopback's")
        if hmac.compare_digest(_offered_token(headers.get(b"authorization", b"")), self._token):
            return None
        challenge = {"www-authenticate": 'Basic realm="stream-miner", charset="UTF-8"'}
        return _refusal(401, "send http_token as a bearer token, or as the password of any user", challenge)


def _too_large(scope: Scope, headers: dict[bytes, bytes]) -> Response | None:
    hang_up = {"connection": "close"}
    if len(scope["raw_path"]) + len(scope["query_string"]) > _MOST_BYTES:
        return _refusal(414, f"a URL may have at most {_MOST_BYTES:,} bytes", hang_up)
    if sum(len(name) + len(value) for name, value in scope["headers"]) > _MOST_BYTES:
        return _refusal(431, f"headers may have at most {_MOST_BYTES:,} bytes", hang_up)
    if scope["method"] != "GET":
        return _refusal(405, "this API is read-only: use GET", hang_up | {"allow": "GET"})
    if headers.get(b"content-length", b"0") != b"0" or b"transfer-encoding" in headers:
        return _refusal(413, "a request may have no body", hang_up)
    return None


@lru_cache(maxsize=16)
def _names_loopback(host_header: bytes) -> bool:
    found = _HOST.fullmatch(host_header)
    return found is not None and is_loopback((found[1] or found[2]).decode())


def _offered_token(authorization: bytes) -> bytes:
    scheme, _, credentials = authorization.partition(b" ")
    if scheme.lower() == b"bearer":
        return credentials.strip()
    try:
        return base64.b64decode(credentials).partition(b":")[2] if scheme.lower() == b"basic" else b""
    except ValueError:
        return b""


def _refusal(status: int, reason: str, headers: dict[str, str] | None = None) -> Response:
    return JSONResponse({"detail": reason}, status, headers)
