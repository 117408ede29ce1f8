"""The command line. Heavy imports wait inside the commands, so that `token` and `--help` answer at once."""

import contextlib
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer
from pydantic import ValidationError

from neuroplay import __version__
from neuroplay.datasets import downloads, uploads
from neuroplay.datasets.reading import process
from neuroplay.datasets.reading.summary import Options
from neuroplay.errors import NotFound, Refused, TooLarge, Unavailable
from neuroplay.keys import OWNER, Keys, owner_key
from neuroplay.settings import Settings

app = typer.Typer(
    help="A neural network playground. With no command, it serves.",
    add_completion=False,
    pretty_exceptions_enable=False,
)

DataDir = Annotated[Path | None, typer.Option(help="Where runs, datasets and the owner's key are kept.")]
Device = Annotated[str | None, typer.Option(help="Where the larger models train: cpu, cuda or mps. Default: cpu.")]
Reading = Annotated[
    list[str] | None, typer.Option("--read", metavar="KEY=VALUE", help="How to read the file, such as decimal=,")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def configured(**flags: Any) -> Settings:
    """Flags that were given go before the environment."""
    try:
        return Settings(**{name: value for name, value in flags.items() if value is not None})
    except ValidationError as invalid:
        raise Refused.of(invalid, []) from None


@app.command()
def serve(
    host: Annotated[str | None, typer.Option(help="The address to listen on. Default: 127.0.0.1.")] = None,
    port: Annotated[int | None, typer.Option(help="The port; 0 takes any free one. Default: 8000.")] = None,
    data_dir: DataDir = None,
    workers: Annotated[int | None, typer.Option(help="Training processes. Default: one a core, up to 8.")] = None,
    no_browser: Annotated[bool, typer.Option("--no-browser", help="Print the link without opening it.")] = False,
    public_url: Annotated[
        str | None, typer.Option(help="The address that users see: the allowed Host, Origin and sub-path.")
    ] = None,
    history: Annotated[int | None, typer.Option(help="How many unnamed runs are kept. Default: 2000.")] = None,
    device: Device = None,
    mirror: Annotated[str | None, typer.Option(help="A folder or address with a sub-folder for each dataset.")] = None,
    slice_deadline: Annotated[
        float | None, typer.Option(help="Seconds after which a silent worker is replaced. Default: 60.")
    ] = None,
) -> None:
    """Serve the playground. Each option is also a variable, such as NEUROPLAY_PORT."""
    settings = configured(**locals() | {"no_browser": no_browser or None})
    from neuroplay.web.server import serve

    serve(settings)


@app.command()
def train(
    lab: Annotated[str, typer.Argument(help="A lab's id; see `neuroplay labs`.")],
    preset: Annotated[str | None, typer.Option(help="A preset's id; see `neuroplay labs LAB`.")] = None,
    assignments: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="A setting; JSON, or else text.")
    ] = None,
    as_json: AsJson = False,
    data_dir: DataDir = None,
    device: Device = None,
    file: Annotated[Path | None, typer.Option("--data", help="Your own table, text or zip of pictures.")] = None,
    reading: Reading = None,
) -> None:
    """Train one run here, without a server. Exits with 0 only if it finishes."""
    settings = configured(data_dir=data_dir, device=device)
    settings.share()
    values = dict(map(assignment, assignments or []))
    from neuroplay import terminal
    from neuroplay.kit import hardware
    from neuroplay.labs import catalogue, find
    from neuroplay.runtime.runs import new_run

    hardware.require(settings.device)
    chosen = find(catalogue(), lab)
    with read_file(file, reading) if file else contextlib.nullcontext() as dataset:
        for note in uploads.summary(dataset).notes if dataset else ():
            print(note, file=sys.stderr)
        run = new_run(chosen, preset, values | ({"dataset": dataset} if dataset else {}), OWNER, paused=False)
        terminal.train(run)
    if as_json:
        print(json.dumps(run.record.model_dump(mode="json"), indent=2))
    else:
        terminal.show_result(run.record)
    raise typer.Exit(0 if run.record.status == "finished" else 1)


@contextlib.contextmanager
def read_file(file: Path, reading: list[str] | None) -> Iterator[str]:
    """The id of an upload that lasts for this command alone."""
    try:
        options = Options.model_validate(dict(map(assignment, reading or [])))
    except ValidationError as invalid:
        raise Refused.of(invalid, list(Options.model_fields)) from None
    dataset = uploads.new_id()
    process.prepare(file, file.name, options, uploads.folder(dataset))
    try:
        yield dataset
    finally:
        uploads.remove(dataset)


def assignment(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    if not equals:
        raise Refused({"--set": f"Write KEY=VALUE, such as learning_rate=0.1, not {text!r}."})
    try:
        return name.strip(), json.loads(value)
    except ValueError:
        return name.strip(), value


@app.command()
def labs(
    lab: Annotated[str | None, typer.Argument(help="Show this lab's settings, presets and metrics.")] = None,
    as_json: AsJson = False,
) -> None:
    """List the labs, or describe one."""
    from neuroplay import terminal
    from neuroplay.kit.descriptions import describe, summarize
    from neuroplay.labs import catalogue, find

    if lab is None:
        summaries = [summarize(item) for item in catalogue().values()]
        if as_json:
            print(json.dumps([summary.model_dump(mode="json") for summary in summaries], indent=2))
        else:
            terminal.show_labs(summaries)
    elif as_json:
        print(json.dumps(describe(find(catalogue(), lab)).model_dump(mode="json"), indent=2))
    else:
        terminal.show_lab(describe(find(catalogue(), lab)))


@app.command()
def token(
    link: Annotated[bool, typer.Option("--link", help="Print a single-use sign-in link instead.")] = False,
    data_dir: DataDir = None,
) -> None:
    """Print the owner's key, for `Authorization: Bearer KEY`."""
    settings = configured(data_dir=data_dir)
    key = owner_key(settings)
    if link:
        served = settings.address_file
        address = served.read_text(encoding="utf-8") if served.exists() else settings.address(settings.port)
        print(Keys(key).link(address))
    else:
        print(key)


data = typer.Typer(help="Download a dataset, or look at how a file is read.", no_args_is_help=True)
app.add_typer(data, name="data")


@data.command()
def fetch(
    name: Annotated[str, typer.Argument(help="mnist, fashion-mnist, cifar-10, shakespeare or text8.")],
    source: Annotated[
        str | None, typer.Option("--from", metavar="DIR_OR_URL", help="Where its files are, if not at its home.")
    ] = None,
    data_dir: DataDir = None,
) -> None:
    """Download a dataset and check its hash. An interrupted download goes on where it stopped."""
    settings = configured(data_dir=data_dir)
    settings.share()
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as progress:
        task = progress.add_task(name, total=downloads.find(name).megabytes * 1e6)
        downloads.fetch(name, source or settings.mirror_of(name), lambda count: progress.advance(task, count))
    print(f"{name} is in {downloads.folder(name)}")


@data.command()
def show(file: Path, reading: Reading = None, data_dir: DataDir = None) -> None:
    """Print, as JSON, how a table, a text or a zip of pictures is read."""
    configured(data_dir=data_dir).share()
    with read_file(file, reading) as dataset:
        print(json.dumps(uploads.summary(dataset).model_dump(mode="json"), indent=2))


def main() -> None:
    arguments = sys.argv[1:]
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    if arguments == ["--version"]:
        print(f"neuroplay {__version__}")
        return
    if not arguments or (arguments[0].startswith("-") and arguments[0] != "--help"):
        arguments.insert(0, "serve")
    try:
        app(arguments, prog_name="neuroplay")
    except (Refused, NotFound, TooLarge, Unavailable, OSError) as error:
        print(f"neuroplay: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, Refused | NotFound | TooLarge) else 1)
