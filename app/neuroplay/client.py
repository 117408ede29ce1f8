"""A Python client of the REST API and the stream. It imports no torch."""

import html
import json
import os
import time
from collections.abc import Iterator, Mapping, Sequence
from email.message import Message
from pathlib import Path
from typing import Any, Literal, Self

import httpx
from tqdm.auto import tqdm
from websockets.sync.client import connect

from neuroplay.errors import ApiError, Unavailable
from neuroplay.keys import owner_key
from neuroplay.settings import Settings

Json = dict[str, Any]
ACTIVE = ("queued", "running")
WAIT_SECONDS = 30  # for one request; a proxy would cut a longer one off


class Client:
    """With no arguments it takes NEUROPLAY_URL and NEUROPLAY_TOKEN, or else finds this user's own server."""

    def __init__(self, url: str | None = None, key: str | None = None, data_dir: str | Path | None = None) -> None:
        settings = Settings(data_dir=Path(data_dir)) if data_dir else Settings()
        files = (settings.local_address_file, settings.address_file)
        own = [file.read_text(encoding="utf-8") for file in files if file.exists()] or [settings.address(settings.port)]
        self.url = (url or os.environ.get("NEUROPLAY_URL") or own[0]).rstrip("/")
        is_own = self.url.replace("//localhost", "//127.0.0.1") in own
        if not (key or settings.token or is_own):  # the owner's file is for this server alone
            raise Unavailable(f"Give the key for {self.url}, as `key=` or in NEUROPLAY_TOKEN.")
        self.headers = {"authorization": f"Bearer {key or owner_key(settings)}"}
        self.direct = httpx.URL(self.url).host in ("localhost", "127.0.0.1", "::1")  # past any HTTP_PROXY
        timeout = httpx.Timeout(10, read=None)
        self.http = httpx.Client(
            base_url=f"{self.url}/api", headers=self.headers, timeout=timeout, trust_env=not self.direct
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.http.close()

    def request(self, method: str, path: str, **options: Any) -> httpx.Response:
        """Any call under /api. Over the limit on requests, it waits and tries again."""
        try:
            while (
                response := self.http.request(method, path, **options)
            ).status_code == 429 and "retry-after" in response.headers:
                time.sleep(float(response.headers["retry-after"]))
        except httpx.TransportError as error:
            raise Unavailable(f"No server answers at {self.url} ({error}). `neuroplay serve` starts one.") from None
        if response.is_success:
            return response
        explained = response.headers.get("content-type") == "application/problem+json"
        raise ApiError(response.status_code, response.json() if explained else {"detail": response.reason_phrase})

    def call(self, method: str, path: str, body: Mapping[str, Any] | None = None) -> Any:
        """The same, with JSON both ways. NumPy's and torch's numbers and arrays may stand in the body."""
        content = body and json.dumps(
            body, default=lambda value: value.tolist() if hasattr(value, "tolist") else list(value)
        )
        response = self.request(method, path, content=content or None, headers={"content-type": "application/json"})
        return response.json() if response.content else None

    def start(
        self,
        lab: str,
        preset: str | None = None,
        *,
        name: str | None = None,
        speed: float | None = None,
        paused: bool = False,
        **params: Any,
    ) -> "Run":
        body = {"lab": lab, "preset": preset, "params": params, "name": name, "speed": speed, "paused": paused}
        return Run(self, self.call("POST", "/runs", body))

    def run(self, id: str) -> "Run":
        return Run(self, self.call("GET", f"/runs/{id}"))

    def runs(self, search: str = "") -> Iterator["Run"]:
        """The history, newest first."""
        query: Json = {"search": search, "limit": 200}
        while True:
            page = self.request("GET", "/runs", params=query).json()
            yield from (Run(self, record) for record in page["items"])
            if page["next"] is None:
                return
            query["cursor"] = page["next"]

    def compare(self, *runs: "Run") -> Json:
        comparison: Json = self.request("GET", "/compare", params={"run": [run.id for run in runs]}).json()
        return comparison

    def sweep(self, lab: str, grid: Mapping[str, Sequence[Any]], preset: str | None = None, **params: Any) -> "Sweep":
        return Sweep(self, self.call("POST", "/sweeps", {"lab": lab, "preset": preset, "params": params, "grid": grid}))

    def upload(self, file: str | Path, **options: Any) -> str:
        """The id to give as `dataset`."""
        with Path(file).open("rb") as content:
            return str(
                self.request(
                    "POST", "/datasets", files={"file": content}, data={"options": json.dumps(options)}
                ).json()["id"]
            )


class Png(bytes):
    """A notebook shows it."""

    def _repr_png_(self) -> bytes:
        return bytes(self)


def table(head: Sequence[str], rows: Sequence[Sequence[Any]]) -> str:
    def cells(row: Sequence[Any], tag: str) -> str:
        words = (f"{cell:.4g}" if isinstance(cell, float) else html.escape(str(cell)) for cell in row)
        return "<tr>" + "".join(f"<{tag}>{word}</{tag}>" for word in words) + "</tr>"

    return f"<table>{cells(head, 'th')}{''.join(cells(row, 'td') for row in rows)}</table>"


class Run:
    """`record` is the run as of the last call. Controls return the run, so that they can be chained."""

    def __init__(self, client: Client, record: Json) -> None:
        self.client, self.record = client, record
        self.id: str = record["id"]
        self.path = f"/runs/{self.id}"

    def __repr__(self) -> str:
        return f"<Run {self.id} of {self.record['lab']}: {self.status} at step {self.step:,}>"

    def _repr_html_(self) -> str:
        return table([repr(self)[1:-1], ""], list(self.metrics.items()))

    @property
    def status(self) -> str:
        return str(self.record["status"])

    @property
    def step(self) -> int:
        return int(self.record["step"])

    @property
    def params(self) -> Json:
        return dict(self.record["params"])

    @property
    def metrics(self) -> dict[str, float | None]:
        return dict(self.record["metrics"])

    def update(self, method: str = "GET", path: str = "", body: Json | None = None) -> Self:
        self.record = self.client.call(method, self.path + path, body)
        return self

    def wait(self) -> Self:
        """Until it is neither queued nor running."""
        while self.update("GET", f"?wait={WAIT_SECONDS}").status in ACTIVE:
            pass
        return self

    def stream(self) -> Iterator[Json]:
        """The stream's messages, from step 0 until the run comes to rest."""
        url = f"ws{self.client.url.removeprefix('http')}/api{self.path}/stream"
        proxy: Literal[True] | None = None if self.client.direct else True
        with connect(url, additional_headers=self.client.headers, max_size=None, proxy=proxy) as socket:
            for message in map(json.loads, socket):
                self.record = message.get("run", self.record)
                yield message
                if message["type"] == "status" and self.status not in ACTIVE:
                    return

    def watch(self) -> Self:
        """Wait under a progress bar."""
        with tqdm(total=self.params["steps"], unit="step", desc=self.record["lab"]) as bar:
            for _ in self.stream():
                bar.total = self.params["steps"]
                bar.set_postfix(dict(list(self.metrics.items())[:2]), refresh=False)
                bar.update(self.step - bar.n)
        return self

    def edit(self, **params: Any) -> Self:
        return self.update("PATCH", body={"params": params})

    def pause(self) -> Self:
        return self.update("POST", "/pause")

    def resume(self) -> Self:
        return self.update("POST", "/resume")

    def advance(self, steps: int = 1) -> Self:
        """Take so many steps, and pause."""
        return self.update("POST", "/step", {"count": steps}).wait()

    def stop(self) -> Self:
        return self.update("POST", "/stop")

    def delete(self) -> None:
        self.client.call("DELETE", self.path)

    def fork(self, step: int = 0, **params: Any) -> "Run":
        return Run(self.client, self.client.call("POST", f"{self.path}/fork", {"step": step, "params": params}))

    def curves(self) -> dict[str, dict[str, list[Any]]]:
        return dict(self.client.call("GET", f"{self.path}/metrics"))

    def probe(self, name: str, /, **question: Any) -> Json:
        return dict(self.client.call("POST", f"{self.path}/probes/{name}", question))

    def view(self, name: str, at: int | None = None, /, **options: Any) -> Json:
        """A view or a probe, as it is now or as it was `at` a step."""
        body = {"step": self.update().step if at is None else at, "views": {name: options}}
        return dict(self.client.call("POST", f"{self.path}/rewind", body)["views"][name])

    def picture(self, name: str, at: int | None = None, /, **options: Any) -> Png:
        """The same as a PNG file. The name `curves` gives the metrics' charts."""
        return Png(
            self.client.request("POST", f"{self.path}/pictures/{name}", json={"step": at, "input": options}).content
        )

    def export(
        self, format: Literal["csv", "safetensors", "onnx", "script", "notebook"], folder: str | Path = "."
    ) -> Path:
        """Save it in the folder under the server's name for it, since a script may come as a zip."""
        response, header = self.client.request("GET", f"{self.path}/export/{format}"), Message()
        header["content-disposition"] = response.headers["content-disposition"]
        path = Path(folder, Path(header.get_filename(format)).name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(response.content)
        return path


class Sweep:
    def __init__(self, client: Client, record: Json) -> None:
        self.client, self.record = client, record
        self.id: str = record["id"]

    def __repr__(self) -> str:
        return f"<Sweep {self.id} of {self.record['lab']}: {self.record['status']}, {len(self.cells)} cells>"

    def _repr_html_(self) -> str:
        head = list(dict.fromkeys(name for row in self.rows() for name in row))
        return table(head, [[row.get(name, "") for name in head] for row in self.rows()])

    @property
    def cells(self) -> list[Json]:
        return list(self.record["cells"])

    def rows(self) -> list[Json]:
        """A flat row for each cell, as a data frame takes them."""
        grid = self.record["grid"]
        return [
            {n: cell["params"][n] for n in grid} | {"status": cell["status"]} | cell["metrics"] for cell in self.cells
        ]

    def wait(self, progress: bool = False) -> Self:
        path, status = f"/sweeps/{self.id}", "running"
        with tqdm(total=len(self.cells), unit="cell", desc=self.record["lab"], disable=not progress) as bar:
            while status in ACTIVE:
                brief = self.client.call("GET", f"{path}?brief=true&wait={0.5 if progress else WAIT_SECONDS}")
                status = brief["status"]
                bar.update(sum(cell["status"] not in ACTIVE for cell in brief["cells"]) - bar.n)
        self.record = self.client.call("GET", path)
        return self

    def watch(self) -> Self:
        """Wait under a progress bar."""
        return self.wait(progress=True)

    def stop(self) -> Self:
        self.record = self.client.call("POST", f"/sweeps/{self.id}/stop")
        return self

    def open(self, cell: int) -> Run:
        """Train that cell again as a run, with curves and views."""
        return Run(
            self.client,
            self.client.call("POST", "/runs", {"lab": self.record["lab"], "params": self.cells[cell]["params"]}),
        )
