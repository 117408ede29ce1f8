"""The command line. Heavy imports wait inside the commands, so that `token` and `--help` answer at once."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from pydantic import ValidationError

from neuroplay import __version__
from neuroplay.errors import NotFound, Refused, Unavailable
from neuroplay.keys import OWNER, Keys, owner_key
from neuroplay.settings import Settings

app = typer.Typer(
    help="A neural network playground. With no command, it serves.",
    add_completion=False,
    pretty_exceptions_enable=False,
)

DataDir = Annotated[Path | None, typer.Option(help="Where runs, datasets and the owner's key are kept.")]
Device = Annotated[str | None, typer.Option(help="Where the larger models train: cpu, cuda or mps. Default: cpu.")]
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
    run = new_run(find(catalogue(), lab), preset, values, OWNER, paused=False)
    terminal.train(run)
    if as_json:
        print(json.dumps(run.record.model_dump(mode="json"), indent=2))
    else:
        terminal.show_result(run.record)
    raise typer.Exit(0 if run.record.status == "finished" else 1)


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


data = typer.Typer(help="Datasets that have to be downloaded.", no_args_is_help=True)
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

    from neuroplay.datasets import downloads

    with Progress(console=Console(stderr=True), transient=True) as progress:
        task = progress.add_task(name, total=downloads.find(name).megabytes * 1e6)
        downloads.fetch(name, source or settings.mirror_of(name), lambda count: progress.advance(task, count))
    print(f"{name} is in {downloads.folder(name)}")


def main() -> None:
    arguments = sys.argv[1:]
    if arguments == ["--version"]:
        print(f"neuroplay {__version__}")
        return
    if not arguments or (arguments[0].startswith("-") and arguments[0] != "--help"):
        arguments.insert(0, "serve")
    try:
        app(arguments, prog_name="neuroplay")
    except (Refused, NotFound, Unavailable, OSError) as error:
        print(f"neuroplay: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, Refused | NotFound) else 1)
