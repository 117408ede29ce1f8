"""Ways for a browser to get its cookie: the owner's link, a key, an invitation, or an open server."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import RedirectResponse

from neuroplay.errors import Forbidden
from neuroplay.keys import COOKIE_SECONDS, OWNER, Keys
from neuroplay.runtime import store
from neuroplay.runtime.workspaces import OPEN
from neuroplay.web.context import Doors, Runtime
from neuroplay.web.limits import MAX_NAME_LENGTH
from neuroplay.web.pages import FIRST_LAB, ended, page

router = APIRouter(include_in_schema=False)


def signed_in(request: Request, workspace: str, response: Response | None = None) -> Response:
    keys: Keys = request.app.state.keys
    base, public = request.scope["root_path"], request.app.state.settings.public_url
    response = response or RedirectResponse(f"{base}/labs/{FIRST_LAB}", 303)
    response.set_cookie(
        keys.cookie_name,
        keys.cookie(workspace),
        COOKIE_SECONDS,
        path=base or "/",
        secure=bool(public and public.scheme == "https"),
        httponly=True,
        samesite="strict",
    )
    return response


@router.get("/signin")
async def sign_in_by_code(request: Request, runs: Runtime, code: str = "") -> Response:
    nonce = request.app.state.keys.nonce_of_code(code)
    if nonce and await runs.database.do(partial(store.spend, nonce)):
        return signed_in(request, OWNER)
    if code and request.state.caller:
        return signed_in(request, request.state.caller.workspace)
    error = code and "This link has been used already, or is more than a day old."
    return page(request, "signin", 401 if code else 200, error=error)


@router.post("/signin")
async def sign_in_by_key(request: Request, access: Doors, key: Annotated[str, Form()] = "") -> Response:
    if (caller := access.of_key(key.strip())) and access.is_whole(caller):
        return signed_in(request, caller.workspace)
    return page(request, "signin", 401, error="That is not a key of this server.")


@router.get("/join/{token}")
async def invitation(token: str, request: Request, access: Doors) -> Response:
    """Nothing is made yet, since chat programs open links to preview them."""
    link = access.link(token)
    return page(request, "join", title=link.terms.title) if link and link.terms.kind == "invitation" else ended(request)


@router.post("/join/{token}")
async def accept_invitation(token: str, request: Request, access: Doors, name: Annotated[str, Form()] = "") -> Response:
    if not ((link := access.link(token)) and link.terms.kind == "invitation"):
        return ended(request)
    if request.state.caller:  # a new cookie would cut this browser off from the runs that it has
        return signed_in(request, request.state.caller.workspace)
    access.workspaces.charge_request(link.id)
    workspace, key = await access.workspaces.add(name.strip()[:MAX_NAME_LENGTH] or None, link.id)
    return signed_in(request, workspace.id, page(request, "join", key=key, first=FIRST_LAB))


@router.post("/join")
async def walk_in(request: Request, access: Doors) -> Response:
    """The page asks for this itself. A visit from another site comes without the cookie, and must not replace it."""
    if request.state.caller:
        return Response(status_code=204)
    if not access.workspaces.settings.open:
        raise Forbidden("This server takes only those who are invited.")
    access.workspaces.charge_request(OPEN)
    workspace, _ = await access.workspaces.add(None, OPEN)
    return signed_in(request, workspace.id, Response(status_code=204))
