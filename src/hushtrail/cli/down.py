import click

from hushtrail.cli.output import say, say_if_local
from hushtrail.client import control
from hushtrail.home.layout import Home


@click.command("down")
def command() -> None:
    """Stop this home's signer and relays. The next hook starts what it needs again."""
    say_if_local("`down` stops what runs in")
    if control.stop_relays(Home.default()):
        say("The relay to a remote signer has stopped.")
    say("The signer has stopped." if control.stop(Home.default()) else "The signer is not running.")
