from concurrent.futures import ThreadPoolExecutor

from driving import Driver


def test_a_preview_is_the_finished_run_and_leaves_no_trace(server):
    before = server.call("GET", "/runs")["items"]
    params = {"steps": 300, "l2": 0.01}
    answer = server.call("POST", "/previews", lab="mlp", params=params, views={"output": {}, "point": {"x": 2}})
    run = Driver(**params).finish()
    assert (answer["run"]["status"], answer["metrics"]) == ("finished", run.curves)
    assert answer["views"] == {"output": run.ask("output"), "point": run.ask("point", x=2)}
    assert [item["id"] for item in server.call("GET", "/runs")["items"]] == [item["id"] for item in before]
    assert server.api.get(f"/api/runs/{answer['run']['id']}").status_code == 404


def test_of_previews_on_one_channel_only_the_last_is_answered_and_a_long_one_is_cut_short(server):
    body = {"lab": "mlp", "params": {"steps": 10**7}, "views": {"output": {}}, "channel": "slider"}
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda _: server.api.post("/api/previews", json=body), range(4)))
    assert sorted(answer.status_code for answer in answers) == [200, 409, 409, 409]
    (run,) = (answer.json()["run"] for answer in answers if answer.is_success)
    assert run["status"] == "stopped" and 0 < run["step"] < 10**7
