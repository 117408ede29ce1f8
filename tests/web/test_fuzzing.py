"""Seeded requests made from the OpenAPI document: none may give a 500, or an answer that it does not describe."""

from collections import Counter

import schemathesis
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

CHECKS = [not_a_server_error, status_code_conformance, content_type_conformance, response_schema_conformance]
REAL = {"view": "warp", "probe": "point", "action": "set-weight", "lab": "mlp", "name": "mnist", "format": "csv"}


def test_no_request_gives_a_500(server):
    document = schemathesis.openapi.from_url(f"{server.url}/openapi.json")
    answered = Counter()

    @settings(max_examples=15, suppress_health_check=list(HealthCheck))
    @given(st.data())
    def fuzz(strategy, data):
        case = data.draw(strategy)
        # Random names would all end at 404, so most requests are pointed at a real run or lab.
        if case.path_parameters and data.draw(st.integers(0, 3)) < 3:
            real = REAL | {"id": server.start(paused=True, params={"steps": 5}).split("/")[-1]}
            case.path_parameters = {name: real[name] for name in case.path_parameters}
        if isinstance(case.body, dict) and isinstance(case.body.get("lab"), str):
            case.body["lab"] = "mlp"
        response = case.call(headers=server.auth)
        answered[response.status_code] += 1
        case.validate_response(response, checks=CHECKS)
        if response.status_code == 201 and "step" in response.json():
            server.call("DELETE", f"/runs/{response.json()['id']}")

    for operation in (found.ok() for found in document.get_all_operations()):
        fuzz(st.one_of(operation.as_strategy(generation_mode=mode) for mode in schemathesis.GenerationMode))
    assert min(answered[status] for status in (200, 201, 404, 422)) > 0
