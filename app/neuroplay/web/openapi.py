"""The OpenAPI document: FastAPI's own, plus what it cannot see (the guard, problems, each lab's params)."""

from typing import Any

from fastapi import FastAPI
from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from neuroplay.datasets.reading.summary import Options
from neuroplay.labs import Catalogue
from neuroplay.web.guard import NEEDS_KEY
from neuroplay.web.problems import Problem

DESCRIPTION = """Train small neural networks and watch them learn.

Calls about runs need `Authorization: Bearer KEY`; `neuroplay token` prints the key. A browser that is signed
in can try them here as it is. Each lab's settings are listed under Schemas.

`WS /api/runs/{id}/stream` sends JSON messages of type `status`, `metrics`, `edits` and `diagnosis`, from step 0
or from `?cursor=`. For pictures send `{"type": "subscribe", "views": {"output": {}}}`, and answer each `view`
message with `{"type": "ack", "view": "output"}`.
"""


def complete(app: FastAPI, labs: Catalogue) -> dict[str, Any]:
    document = FastAPI.openapi(app)
    components = document["components"]
    models: list[type[BaseModel]] = [Problem, Options, *(lab.params_model for lab in labs.values())]
    _, extra = models_json_schema([(m, "validation") for m in models], ref_template="#/components/schemas/{model}")
    components["schemas"] |= extra["$defs"]
    components["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    for path, operations in document["paths"].items():
        for operation in operations.values():
            operation["security"] = [{"key": []}] if NEEDS_KEY.match(path) else []
    return document
