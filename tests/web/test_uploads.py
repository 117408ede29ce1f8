import csv
import io
import json

import pytest

from samples import as_csv, shop


def post(server, path, content, name="shop.csv", **options):
    return server.api.post(f"/api{path}", files={"file": (name, content)}, data={"options": json.dumps(options)})


def test_upload_train_rename_and_delete_without_harm_to_the_run(server):
    response = post(server, "/datasets", as_csv(shop(100)), "C:\\Users\\me\\<b>é.csv")
    dataset = response.json()
    assert (response.status_code, dataset["kind"], dataset["rows"], dataset["name"]) == (201, "table", 100, "<b>é.csv")
    assert dataset["columns"][2].items() >= {"name": "price", "type": "number", "missing": 0}.items()
    path, folder = f"/datasets/{dataset['id']}", server.data / "datasets/uploads" / dataset["id"]
    server.call("PATCH", path, name="Shop")
    assert server.call("GET", "/datasets")["items"][0]["name"] == "Shop"
    run = server.start("tabular", params={"dataset": dataset["id"]}, paused=True)
    server.call("DELETE", path)
    assert server.api.get(f"/api{path}").status_code == 404
    assert (
        server.api.post("/api/runs", json={"lab": "tabular", "params": {"dataset": dataset["id"]}}).status_code == 422
    )
    server.call("POST", f"{run}/resume")
    assert server.wait(run)["metrics"]["test_accuracy"] > 0.85
    assert folder.exists()
    server.call("DELETE", run)
    server.call("DELETE", f"/datasets/{post(server, '/datasets', 'a,b' + chr(10) + '1,2').json()['id']}")  # and tidy
    assert not folder.exists()


def test_a_refused_file_names_its_field_and_leaves_nothing(server):
    before = set((server.data / "datasets/uploads").glob("*"))
    for content, options, field in (("a;b\n1.234;x\n", {}, "decimal"), ("a\n1\n", {"decimal": "x"}, "decimal")):
        response = post(server, "/datasets", content, **options)
        assert (response.status_code, response.json()["errors"][0]["field"]) == (422, field)
    assert set((server.data / "datasets/uploads").glob("*")) == before
    huge = post(server, "/datasets", bytes(102 * 10**6))
    assert (huge.status_code, "101,048,576" in huge.json()["detail"]) == (413, True)


def test_predictions_for_a_second_file_keep_its_rows_and_hold_no_formula(server):
    training = as_csv(shop(200)).replace("yes", "=1+1")
    run = server.start("tabular", params={"dataset": post(server, "/datasets", training).json()["id"]})
    server.wait(run)
    second = "note;PRICE;city;units;date\n@cmd;8500,5;Rome;;2023-02-01\n-2;100;OSLO;7;\n"
    response = post(server, f"{run}/predictions", second.encode("utf-16"))
    header, first, last = csv.reader(io.StringIO(response.content.decode("utf-8-sig")))
    assert header == ["note", "PRICE", "city", "units", "date", "predicted paid", "probability"]
    assert (first[:2], first[5], last[0], last[5]) == (["'@cmd", "8500,5"], "'=1+1", "-2", "no")
    typed = server.call("POST", f"{run}/probes/predict", row={"price": 100, "city": "Oslo", "units": 7})
    assert float(last[6]) == pytest.approx(typed["values"][0], abs=1e-4)
    assert "no column “date”" in post(server, f"{run}/predictions", "price,city\n1,Oslo\n").json()["detail"]
