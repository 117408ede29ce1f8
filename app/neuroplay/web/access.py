"""Who is calling, and which calls that allows. A link or a guest may make only the calls that are listed here."""

import re
from typing import NamedTuple

from starlette.requests import HTTPConnection

from neuroplay.errors import Forbidden, NotFound
from neuroplay.keys import OWNER, Keys
from neuroplay.runtime.links import Link
from neuroplay.runtime.workspaces import Workspaces

SUBPROTOCOL = "bearer"  # a browser's websocket can send no header but this one: ["bearer", KEY]

OWNERS = re.compile(r"\w+ (/metrics|/api/server(/.*)?|/api/workspaces/.*)|GET /api/workspaces")
GUESTS = re.compile(r"\w+ /api/(runs(/.*)?|previews|compare|link|submissions)|GET /api/(datasets|downloads)(/[^/]+)?")
LINKS = re.compile(r"GET /api/link|POST /api/workspaces")
VIEWERS = re.compile(
    r"GET /api/runs/[^/]+(/(metrics|edits|timeline|stream|views/[^/]+))?"
    r"|GET /api/(link|datasets/[^/]+)|POST /api/runs/[^/]+/(rewind|(probes|pictures)/[^/]+)"
)


class Caller(NamedTuple):
    workspace: str  # in which it looks things up
    link: Link | None = None  # if all that it holds is this link's token


class Access:
    def __init__(self, keys: Keys, workspaces: Workspaces) -> None:
        self.keys, self.workspaces = keys, workspaces

    def link(self, token: str) -> Link | None:
        link = self.workspaces.links.all.get(self.keys.link_of_token(token) or "")
        return link if link and link.valid else None

    def of_key(self, key: str) -> Caller | None:
        if workspace := self.keys.workspace_of_key(key) or self.workspaces.of_key(key):
            return self.if_valid(Caller(workspace))
        return Caller(link.workspace, link) if (link := self.link(key)) else None

    def if_valid(self, caller: Caller) -> Caller | None:
        return caller if self.workspaces.exists(caller.workspace) and (not caller.link or caller.link.valid) else None

    def identify(self, connection: HTTPConnection) -> Caller | None:
        """A key that was sent counts alone, so a page with a link's token never acts with its visitor's cookie."""
        scheme, _, key = connection.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            return self.of_key(key.strip())
        if (offered := connection.scope.get("subprotocols", []))[:1] == [SUBPROTOCOL]:
            return self.of_key(offered[-1])
        workspace = self.keys.workspace_of_cookie(connection.cookies.get(self.keys.cookie_name, ""))
        return self.if_valid(Caller(workspace)) if workspace else None

    def is_whole(self, caller: Caller | None) -> bool:
        """Whether it has a workspace of its own, with all that comes with one."""
        return bool(caller and not caller.link and not self.workspaces.link_of(caller.workspace))

    def permit(self, caller: Caller, method: str, path: str) -> None:
        call, link = f"{method} {path}", caller.link
        if link:
            self.workspaces.charge_request(link.id if link.workspace == OWNER else link.workspace)
            if link.terms.run and path.startswith("/api/runs/") and path.split("/")[3] != link.terms.run:
                raise NotFound("There is no such run. It may have been deleted.")
            if link.terms.run and not VIEWERS.fullmatch(call):
                raise Forbidden("This link only shows one run.")
            if not link.terms.run and not LINKS.fullmatch(call):
                raise Forbidden("This link's token only makes a workspace: POST /api/workspaces, and use that key.")
        elif caller.workspace != OWNER:
            self.workspaces.charge_request(self.workspaces.account(caller.workspace))
            if OWNERS.fullmatch(call):
                raise Forbidden("Only the server's owner may do this.")
            if not self.is_whole(caller) and not GUESTS.fullmatch(call):
                raise Forbidden("A visitor through a link may only train in that link's lab.")
