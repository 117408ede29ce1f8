import re
from pathlib import Path

import pytest

from driving import Driver
from neuroplay.labs import catalogue
from neuroplay.settings import Settings

ROOT = Path(__file__).parents[1]


def page(name):
    return (ROOT / "docs" / f"{name}.md").read_text(encoding="utf-8")


def test_the_example_lab_works():
    names = {}
    exec(re.search(r"```python\n(.*?)```", page("adding-a-lab"), re.DOTALL)[1], names)
    run = Driver(names["Coin"], "loaded").to(333).crash().finish()
    assert run.record.metrics["heads"] == pytest.approx(0.9, abs=0.04)
    assert sum(run.ask("tally")["values"]) == 1000


def test_every_lab_option_and_route_is_documented(server):
    assert [lab for lab in catalogue() if f"`{lab}`" not in page("labs")] == []
    assert [
        n for n in Settings.model_fields if n != "token" and f"`--{n.replace('_', '-')}`" not in page("server")
    ] == []
    ends = {path.rstrip("}").rsplit("/", 1)[1].lstrip("{") for path in server.api.get("/openapi.json").json()["paths"]}
    assert [end for end in ends if end not in page("api")] == []


def test_links_between_pages_lead_somewhere():
    for path in (ROOT / "README.md", *(ROOT / "docs").glob("*.md")):
        for target in re.findall(r"\]\(([^#)][^)#]*)", path.read_text(encoding="utf-8")):
            assert (path.parent / target).exists(), (path.name, target)
