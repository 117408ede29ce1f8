"""A link's token grants what the link is for, and nothing else."""

import csv
import io

import httpx
import pytest
from test_workspaces import belongings, every_call, upload
from websockets.exceptions import ConnectionClosed

from driving import read_until

GOAL = {"metric": "val_accuracy", "at_least": 0.95, "max_weights": 60}
EASY = {"dataset": "circle", "steps": 600}


def link(server, kind, **terms):
    return server.call("POST", "/links", kind=kind, **terms)


def allowed(server, ids, caller):
    return {call for call, status in every_call(server, ids, caller) if status not in (401, 403, 404)}


def test_a_run_link_only_looks_at_that_run_until_it_is_revoked(server):
    ids, other = belongings(server), server.start(paused=True)
    made = link(server, "run", run=ids["runs"])
    viewer, run = server.holding(made["token"]), f"/runs/{ids['runs']}"
    reads = ["", "/metrics", "/edits", "/timeline", "/views/{view}"]
    questions = ["/rewind", "/probes/{probe}", "/pictures/{view}"]
    expected = {*(f"GET /api/runs/{{id}}{end}" for end in reads), *(f"POST /api/runs/{{id}}{end}" for end in questions)}
    assert allowed(server, ids, viewer) == {*expected, "GET /api/link"}
    assert viewer.api.get(f"/api{other}").status_code == 404
    for attempt in (viewer.api.get("/signin?code=x"), viewer.api.post("/signin", data={"key": made["token"]})):
        assert "set-cookie" not in attempt.headers
    with server.stream(run, additional_headers={}, subprotocols=["bearer", made["token"]]) as socket:
        assert read_until(socket, lambda message: "run" in message)[-1]["run"]["name"] == "secret"
        server.call("POST", f"/links/{made['id']}/revoke")
        with pytest.raises(ConnectionClosed, match="4401"):
            socket.recv(30)
    assert [viewer.api.get(path).status_code for path in (f"/api{run}", made["url"])] == [401, 404]


def test_a_run_link_shows_its_tables_columns_but_not_its_rows(server):
    dataset = upload(server).json()["id"]
    run = server.start("tabular", params={"dataset": dataset}, paused=True)
    seen = server.holding(link(server, "run", run=run[6:])["token"]).call("GET", f"/datasets/{dataset}")
    assert (len(seen["columns"]), seen["sample"]) == (5, [])


def test_an_experiment_link_lets_each_visitor_train_that_lab_in_private(server):
    ids = belongings(server)
    made = link(server, "experiment", lab="tabular", params={"dataset": ids["datasets"], "steps": 5})
    assert allowed(server, ids, server.holding(made["token"])) == {"GET /api/link", "POST /api/workspaces"}
    first, second = server.member(made["token"]), server.member(made["token"])
    run = first.start("tabular")
    assert first.wait(run).items() >= {"status": "finished", "params": first.call("GET", "/link")["params"]}.items()
    assert [who.api.get(f"/api{run}").status_code for who in (second, server)] == [404, 404]
    assert first.api.post("/api/runs", json={"lab": "mlp"}).status_code == 403
    assert first.api.get(f"/api{run}/export/script").status_code == 403  # it would hold the host's table
    private = {"lab": "tabular", "params": {"dataset": upload(server).json()["id"]}}
    assert first.api.post("/api/runs", json=private).status_code == 422
    assert allowed(server, ids, second) == {
        *(
            f"GET /api/{end}"
            for end in ("link", "runs", "compare", "datasets", "datasets/{id}", "downloads", "downloads/{name}")
        ),
        *(f"POST /api/{end}" for end in ("runs", "previews", "submissions")),
    }
    server.call("DELETE", f"/links/{made['id']}")
    assert first.api.get(f"/api{run}").status_code == 401


def test_a_token_that_was_tampered_with_is_worth_nothing(server):
    one, other = (link(server, "experiment", lab="mlp")["token"] for _ in range(2))
    for token in (one[:-1], one[:10], one[:10] + other[10:], one.upper()):
        assert server.holding(token).api.get("/api/link").status_code == 401


def test_only_an_embed_may_be_framed_and_its_page_holds_users_text_as_text(server):
    title = "</script><script>alert(1)</script>"
    embed, plain = (link(server, kind, lab="mlp", title=title) for kind in ("embed", "experiment"))
    pages = [embed["url"], plain["url"], f"/embed/{plain['token']}", f"/s/{embed['token']}", "/embed/../labs/mlp"]
    with httpx.Client(base_url=server.url, trust_env=False) as stranger:
        answers = [stranger.get(page) for page in pages]
    framed = ["frame-ancestors" not in answer.headers["content-security-policy"] for answer in answers]
    assert [answer.status_code for answer in answers] == [200, 200, 404, 404, 200]
    assert [a.status_code == 200 and f for a, f in zip(answers, framed, strict=True)] == [
        True,
        False,
        False,
        False,
        False,
    ]
    assert title not in answers[0].text


@pytest.mark.parametrize(
    ("terms", "field"),
    [({"kind": "run"}, "run"), ({"kind": "run", "run": ""}, "run"), ({"kind": "experiment", "lab": ""}, "lab"),
     ({"kind": "invitation", "params": {"a": 1}}, "params"),
     ({"kind": "assignment", "lab": "mlp"}, "goal"), ({"kind": "invitation", "lab": "mlp"}, "lab"),
     ({"kind": "embed", "lab": "mlp", "locked": ["nope"]}, "locked"),
     ({"kind": "embed", "lab": "mlp", "params": {"l2": -1}}, "l2"),
     ({"kind": "assignment", "lab": "mlp", "goal": GOAL | {"metric": "joy"}}, "goal"),
     ({"kind": "assignment", "lab": "mlp", "goal": {"metric": "val_loss"}}, "goal")],
)  # fmt: skip
def test_terms_that_make_no_sense_are_refused_by_name(server, terms, field):
    assert server.api.post("/api/links", json=terms).json()["errors"][0]["field"] == field


def test_locks_hold_on_every_way_to_change_a_setting(server):
    made = link(server, "assignment", lab="mlp", params=EASY | {"l2": 0.001}, hidden=["l2"], goal=GOAL)
    student = server.member(made["token"])
    run = student.start(paused=True)
    assert student.call("GET", run)["params"].items() >= {"dataset": "circle", "l2": 0.001}.items()
    for changed in ({"l2": 0}, {"points": [[0, 0, 1]]}):  # the data is locked unless the teacher says otherwise
        ways = [
            ("POST", "/runs", {"lab": "mlp"}),
            ("POST", "/previews", {"lab": "mlp"}),
            ("PATCH", run, {}),
            ("POST", f"{run}/fork", {}),
        ]
        for method, path, body in ways:
            errors = student.api.request(method, f"/api{path}", json=body | {"params": changed}).json()["errors"]
            assert errors == [{"field": next(iter(changed)), "message": "This setting is locked."}]


def test_the_server_checks_the_goal_and_a_pass_is_never_lost(server):
    made = link(server, "assignment", lab="mlp", params=EASY, goal=GOAL)
    student, name = server.member(made["token"]), "=HYPERLINK(1)"

    def hand_in(by_hand=False, **params):
        run = student.start(params={"steps": 600, "learning_rate": 0.03, **params}, paused=True)
        assert student.api.post("/api/submissions", json={"run": run[6:], "name": name}).status_code == 409
        if by_hand:
            student.call("POST", f"{run}/actions/set-weight", value=0.5)
        student.call("POST", f"{run}/resume")
        student.wait(run)
        return student.call("POST", "/submissions", run=run[6:], name=name)

    assert hand_in(hidden=[15])["reasons"] == ["The model has 61 weights and biases, and may have 60."]
    assert "has to be at least 0.95" in hand_in(hidden=[1])["reasons"][0]
    passed = hand_in(hidden=[14])
    assert (passed["passed"], passed["weights"]) == (True, 14 * 3 + 15)
    assert "by hand" in hand_in(by_hand=True, hidden=[14])["reasons"][0]
    server.call("POST", f"/links/{made['id']}/revoke")
    assert server.call("GET", f"/links/{made['id']}/results")["items"] == [passed | {"attempts": 4}]
    (row,) = csv.DictReader(
        io.StringIO(server.api.get(f"/api/links/{made['id']}/results?format=csv").content.decode("utf-8-sig"))
    )
    assert (row["name"], row["passed"], row["weights"]) == (f"'{name}", "true", "57")
