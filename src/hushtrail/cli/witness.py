"""hushtrail witness: cosign other logs' checkpoints."""

from contextlib import closing
from pathlib import Path

import click

from hushtrail.cli.output import say
from hushtrail.home.layout import Home
from hushtrail.web.server import server_extra
from hushtrail.witness.state import WitnessState

_name_option = click.option(
    "--name", help="The name in its key, such as witness.example.com. The first use fixes it."
)


@click.group("witness")
def command() -> None:
    """Cosign other logs' checkpoints, so that their operators cannot rewrite them."""


@command.command()
@click.option("--listen", default="127.0.0.1:8789", show_default=True, metavar="HOST:PORT")
@click.option("--log", "key_files", multiple=True, metavar="FILE",
              type=click.Path(exists=True, dir_okay=False, path_type=Path),
              help="Keys of logs to cosign. Default: witness/logs.vkeys in the home.")  # fmt: skip
@click.option("--public", is_flag=True, help="Also cosign any other log, under its first key.")
@_name_option
def serve(listen: str, key_files: tuple[Path, ...], public: bool, name: str | None) -> None:
    """Run the witness in the foreground. A key file is read again whenever it changes."""
    server_extra("the witness")
    from hushtrail.witness import server

    server.serve(listen, key_files, name, public, say)


@command.command()
@_name_option
def key(name: str | None) -> None:
    """Print the witness's public key."""
    with closing(WitnessState(Home.default(), name)) as memory:
        say(memory.key.verifier.vkey)
