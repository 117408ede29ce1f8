"""The one gate for HTTP and websockets: Host, Origin, key and size on the way in, safety headers on the way out."""

import base64
import hashlib
import ipaddress
import re
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from neuroplay.datasets.reading.summary import MAX_BYTES
from neuroplay.keys import Keys
from neuroplay.settings import Settings
from neuroplay.web import problems
from neuroplay.web.assets import import_map
from neuroplay.web.limits import MAX_BODY_BYTES

# Everything under /api needs a key, but for the catalogue. Pages hold no user's data: they ask the API for it.
NEEDS_KEY = re.compile(r"/api/(?!labs(/|$))")
HOST = re.compile(r"(?:\[(?P<bracketed>[0-9a-f:.]+)\]|(?P<plain>[a-z0-9._-]+))(?::\d{1,5})?")
TAKES_FILE = re.compile(r"/api/(datasets|runs/[^/]+/predictions)")


class Guard:
    def __init__(self, app: ASGIApp, settings: Settings, keys: Keys) -> None:
        self.app, self.keys, self.prefix = app, keys, settings.prefix
        public = urlsplit(str(settings.public_url or ""))
        self.names = {"localhost", settings.host.lower(), public.hostname}
        self.origins = {f"{public.scheme}://{public.netloc}"} if settings.public_url else set()
        digest = base64.b64encode(hashlib.sha256(import_map(self.prefix).encode()).digest()).decode()
        self.headers = {
            "content-security-policy": f"default-src 'none'; script-src 'self' 'sha256-{digest}'; "
            "style-src 'self'; img-src 'self' data:; font-src 'self'; connect-src 'self'; "
            "base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
            "cross-origin-resource-policy": "same-origin",
            "referrer-policy": "same-origin",
            "x-content-type-options": "nosniff",
        }

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self.app(scope, receive, send)
        # A proxy may or may not have taken the sub-path off.
        path = scope["path"]
        if f"{path}/".startswith(f"{self.prefix}/"):
            path = path.removeprefix(self.prefix) or "/"
        scope["root_path"], scope["path"] = self.prefix, self.prefix + path
        received, limit = 0, MAX_BYTES + MAX_BODY_BYTES if TAKES_FILE.fullmatch(path) else MAX_BODY_BYTES
        too_large = HTTPException(413, f"The body is larger than the limit of {limit:,} bytes.")

        async def receive_within_limit() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > limit:
                raise too_large
            return message

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(self.headers)
                headers["cache-control"] = "no-cache" if path.startswith("/static/") else "no-store"
            await send(message)

        try:
            self.check(connection := HTTPConnection(scope), path)
            if int(connection.headers.get("content-length", 0)) > limit:
                raise too_large
        except HTTPException as refusal:
            answer = problems.respond(problems.details(refusal.status_code, refusal.detail), refusal.headers)
            return await answer(scope, receive, send_with_headers)
        return await self.app(scope, receive_within_limit, send_with_headers)

    def check(self, connection: HTTPConnection, path: str) -> None:
        headers = connection.headers
        host = headers.get("host", "").lower()
        if not self.is_ours(host):
            raise HTTPException(403, "This Host is not allowed. To serve under a name, give it in --public-url.")
        origin = headers.get("origin")
        if origin is not None and origin.lower() not in {f"http://{host}", f"https://{host}", *self.origins}:
            raise HTTPException(403, "This Origin is not allowed: only the site's own pages may call it.")
        connection.state.workspace = self.identify(connection)
        if connection.state.workspace is None and NEEDS_KEY.match(path):
            fix = "Send `Authorization: Bearer KEY` with the key that `neuroplay token` prints."
            raise HTTPException(401, f"A valid key is needed. {fix}", {"www-authenticate": "Bearer"})

    def is_ours(self, host: str) -> bool:
        """DNS rebinding needs a name that an attacker controls, so any bare address is safe."""
        if not (match := HOST.fullmatch(host)):
            return False
        name = match["bracketed"] or match["plain"]
        try:
            ipaddress.ip_address(name)
        except ValueError:
            return name in self.names
        return True

    def identify(self, connection: HTTPConnection) -> str | None:
        scheme, _, key = connection.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            return self.keys.workspace_of_key(key.strip())
        return self.keys.workspace_of_cookie(connection.cookies.get(self.keys.cookie_name, ""))
