import click

from hushtrail.cli.output import say
from hushtrail.client import membership
from hushtrail.home.layout import Home
from hushtrail.transport.environment import has_joined


@click.command("leave")
@click.option("--discard", is_flag=True, help="Even if events of an outage are then lost.")
def command(discard: bool) -> None:
    """Undo `join`: forget the signer's token, keys and policy, and record on this machine again."""
    home = Home.default()
    if not has_joined(str(home.root)):
        say("This machine has not joined a signer.")
        return
    aside = membership.leave(home, discard=discard)
    say("Left. Runs are recorded on this machine again. The token is valid until it is revoked.")
    if aside:
        say(f"The credentials for other signers are now in {aside}, where they are not used.")
