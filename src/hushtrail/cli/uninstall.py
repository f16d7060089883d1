from pathlib import Path

import click

from hushtrail.agents import installation
from hushtrail.cli.output import complain, say
from hushtrail.home.layout import Home


@click.command("uninstall")
@click.option("--agent", "agents", multiple=True, metavar="NAME", help="Default: all.")
@click.option("--project", is_flag=True, help="From the project in this folder.")
def command(agents: tuple[str, ...], project: bool) -> None:
    """Take Hushtrail's hooks out of your agents' settings. Recorded runs stay."""
    home = Home.default()
    changes = list(installation.uninstall(home, agents, Path.cwd() if project else None))
    for change in changes:
        if change.error:
            complain(change.error)
        elif change.changed:
            say(f"{change.dialect.title}: hooks removed from {change.path}")
    if any(change.error for change in changes):
        raise SystemExit(1)
    if not any(change.changed for change in changes):
        say("There were no hooks to remove." + ("" if project else " A project's need --project."))
    say(f"Your runs and keys stay in {home.root}. `hushtrail down` stops the signer.")
