import click

from hushtrail.cli import erase, tokens
from hushtrail.cli.output import counting, say, say_if_local, say_json
from hushtrail.client.channel import Channel, read_content
from hushtrail.home.layout import Home
from hushtrail.protocol import requests
from hushtrail.protocol.plain import MAX_INTEGER, plain_text
from hushtrail.reports.pages import find_run
from hushtrail.transport.environment import setting

_SEQ = click.IntRange(0, MAX_INTEGER)


@click.group("signer")
def command() -> None:
    """Run a signer, and work with its keys and its vault."""


command.add_command(tokens.command)


@command.command()
@click.option("--listen", metavar="HOST:PORT",
              help="Serve other machines too. Off loopback, signer.yaml needs `tls`.")  # fmt: skip
def serve(listen: str | None) -> None:
    """Run the signer in the foreground. Its vault and all grants are off by default."""
    from hushtrail.daemon import server

    def announce(address: str | None) -> None:
        say(f"The signer is ready, and serving {address or 'this machine only.'}")

    say_if_local("`signer serve` uses")
    server.serve(Home.default(), dev=False, on_ready=announce, listen=listen)


@command.command()
def migrate() -> None:
    """Make or upgrade the schema that `store` names, and move a SQLite ledger into it.

    If the signer's database user may not create tables, put the address of one that may in
    HUSHTRAIL_ADMIN_STORE.
    """
    from hushtrail.signer import migration

    say_if_local("`signer migrate` changes")
    with counting("rows moved") as progress:
        for done in migration.migrate(Home.default(), setting("ADMIN_STORE") or None, progress):
            say(done)


@command.command()
@click.option("--record", type=_SEQ, required=True, metavar="SEQ", help="Its seq in the log.")
@click.option("--field", default="", help="Another of its commitments, such as inputs[1].hash.")
def reveal(record: int, field: str) -> None:
    """Print one record's salt, with which an auditor can check its main content."""
    with Channel() as channel:
        say(channel.call(requests.Reveal(record, field)))


@command.command("rotate-key")
def rotate_key() -> None:
    """Hand the log on to a new signing key, and print it. Earlier bundles still verify."""
    with Channel() as channel:
        say(channel.call(requests.RotateKey()))


@command.command()
@click.option("--reason", default="request", help="What happened. It is signed into the ledger.")
def acknowledge(reason: str) -> None:
    """Accept that the store or the keyring was emptied or rolled back. Its record stays."""
    with Channel() as channel:
        losses = channel.call(requests.AcknowledgeLoss(plain_text(reason)))
    for line in [f"Acknowledged: {loss}" for loss in losses] or ["Nothing awaits that."]:
        say(line)


@command.group()
def content() -> None:
    """Read or erase what the vault keeps."""


@content.command()
@click.option("--run", required=True, metavar="RUN")
@click.option("--seq", "seqs", type=_SEQ, required=True, multiple=True, metavar="N...",
              help="Numbers within the run, as `show` gives them.")  # fmt: skip
@click.argument("more", type=_SEQ, nargs=-1, metavar="")
@click.option("--purpose", required=True, help="Why you read. It is signed into the ledger.")
def get(run: str, seqs: tuple[int, ...], more: tuple[int, ...], purpose: str) -> None:
    """Print records' content as JSON, one item a line, in the order asked for."""
    with Channel() as channel:
        run_id = find_run(channel, run).run_id
        request = requests.ContentGet(run_id, [*seqs, *more], plain_text(purpose))
        for item in read_content(channel, request):
            say_json(item)


content.add_command(erase.command)
