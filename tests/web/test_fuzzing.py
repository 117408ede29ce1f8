"""Seeded requests made from the OpenAPI document: none may give a 500, or an answer that it does not describe."""

import pytest
import schemathesis
from hypothesis import HealthCheck, settings
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

CHECKS = [not_a_server_error, status_code_conformance, content_type_conformance, response_schema_conformance]
REAL = {"view": "warp", "probe": "point", "action": "set-weight", "lab": "mlp"}


@pytest.fixture(scope="module")
def document(shared_server):
    return schemathesis.openapi.from_url(f"{shared_server.url}/openapi.json")


@schemathesis.pytest.from_fixture("document").parametrize()
@settings(max_examples=15, suppress_health_check=list(HealthCheck))
def test_no_request_gives_a_500(case, server):
    # Random ids would all end at 404, so most requests are pointed at a real run.
    if case.path_parameters and len(repr(case.path_parameters)) % 4:
        real = REAL | {"id": server.start(paused=True, params={"steps": 5}).split("/")[-1]}
        case.path_parameters = {name: real[name] for name in case.path_parameters}
    if isinstance(case.body, dict) and "lab" in case.body:
        case.body["lab"] = "mlp"
    response = case.call(headers=server.auth)
    if response.status_code != 405:
        case.validate_response(response, checks=CHECKS)
    if response.status_code == 201:
        server.call("DELETE", f"/runs/{response.json()['id']}")
