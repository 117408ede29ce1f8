"""The pages, and signing in."""

from functools import partial
from itertools import groupby
from typing import Any
from urllib.parse import parse_qs

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import RedirectResponse
from fastapi.templating import Jinja2Templates

from neuroplay.keys import COOKIE_SECONDS, OWNER, Keys
from neuroplay.kit.descriptions import describe
from neuroplay.runtime import store
from neuroplay.web import lessons
from neuroplay.web.assets import TEMPLATES, import_map
from neuroplay.web.context import Runtime

FIRST_LAB = "mlp"

router = APIRouter(include_in_schema=False)
templates = Jinja2Templates(TEMPLATES)
templates.env.policies["json.dumps_kwargs"] = {}  # Jinja would sort keys, and fields have an order


def page(request: Request, name: str, status: int = 200, **context: Any) -> Response:
    base = request.scope["root_path"]
    shared = {"base": base, "import_map": import_map(base), "labs": request.app.state.runs.labs}
    return templates.TemplateResponse(request, f"{name}.html", shared | context, status)


@router.get("/")
def home(request: Request, runs: Runtime) -> Response:
    chapters = [(chapter, list(labs)) for (_, chapter), labs in groupby(runs.labs.values(), lambda lab: lab.chapter)]
    return page(request, "home", chapters=chapters, first=runs.labs[FIRST_LAB])


@router.get("/labs/{name}")
def lab_page(name: str, request: Request, runs: Runtime) -> Response:
    if name not in runs.labs:
        return page(request, "missing", 404)
    lab, order = runs.labs[name], list(runs.labs.values())
    following = order[order.index(lab) + 1 :][:1]
    description = describe(lab).model_dump(mode="json")
    return page(request, "lab", lab=lab, description=description, lesson=lessons.sections(name), following=following)


@router.get("/runs")
def history(request: Request) -> Response:
    return page(request, "history")


@router.get("/docs")
def api_docs(request: Request) -> Response:
    return page(request, "docs")


def signed_in(request: Request, workspace: str) -> Response:
    keys: Keys = request.app.state.keys
    base, public = request.scope["root_path"], request.app.state.settings.public_url
    response = RedirectResponse(f"{base}/labs/{FIRST_LAB}", 303)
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
    if request.state.workspace:
        return signed_in(request, request.state.workspace)
    error = code and "This link has been used already, or is more than a day old."
    return await run_in_threadpool(page, request, "signin", 401 if code else 200, error=error)


@router.post("/signin")
async def sign_in_by_key(request: Request) -> Response:
    key = parse_qs((await request.body()).decode("latin-1")).get("key", [""])[0]
    if workspace := request.app.state.keys.workspace_of_key(key.strip()):
        return signed_in(request, workspace)
    return await run_in_threadpool(page, request, "signin", 401, error="That is not this server's key.")
