import os
import sys
from pathlib import Path

import click

from hushtrail.agents import AGENTS, installation
from hushtrail.agents.skill import Skill
from hushtrail.cli.output import complain, say
from hushtrail.errors import HushtrailError
from hushtrail.home.layout import Home
from hushtrail.hook.shield import is_on
from hushtrail.search.identity import trace_key
from hushtrail.settings import shield
from hushtrail.transport.link import HomeRoute

_QUESTION = "Tell your agents that they can search the web with `hushtrail search`?"
_SHIELD_QUESTION = "Keep secrets from the model, by replacing them in what tools return?"


@click.command("setup")
@click.option("--agent", "agents", multiple=True, metavar="NAME", help="Default: those installed.")
@click.option("--project", is_flag=True, help="Only for the project in this folder.")
@click.option("--tell-agent/--no-tell-agent", "tell", default=None,
              help="Add a skill about `hushtrail search`. Default: ask on a terminal.")  # fmt: skip
@click.option("--shield/--no-shield", "shields", default=None,
              help="Withhold secrets from the model. Default: ask on a terminal.")  # fmt: skip
def command(
    agents: tuple[str, ...], project: bool, tell: bool | None, shields: bool | None
) -> None:
    """Add Hushtrail's hooks to your agents' settings. It can be repeated."""
    home, folder = Home.default(), Path.cwd() if project else None
    changes = list(installation.setup(home, agents, folder))
    trace_key(home)  # now, since a search in a sandbox cannot write the home
    for change in changes:
        if change.error:
            complain(change.error)
        elif change.path is None:
            say(f"{change.dialect.title}: passed over, as it has no settings for one project.")
        else:
            done = "hooks added to" if change.changed else "already set up in"
            say(f"{change.dialect.title}: {done} {change.path}")
            if change.remaining:
                say(f"  One step remains. {change.remaining}")
    hooked = [change.dialect for change in changes if change.path and not change.error]
    skills = {dialect.title: installation.skill_of(home, dialect, folder) for dialect in hooked}
    has_failed = _is_wanted(tell, skills) and not _tell(skills)
    if shields is not None or (shields := _accepts_shield(home, changes)):
        path = shield.choose(home, AGENTS, shields)
        say(f"The shield is {'on' if shields else 'off'}{f', in {path}' if path else ''}.")
        if shields:
            say("  `hushtrail doctor` says what it covers in each agent.")
    if has_failed or any(change.error for change in changes):
        raise SystemExit(1)
    say("Start a new session and work as always. Then: hushtrail show last")


def _accepts_shield(home: Home, changes: list[installation.Change]) -> bool:
    can_shield = any(change.dialect.shield and not change.error for change in changes)
    if not (can_shield and sys.stdin.isatty() and sys.stdout.isatty()):
        return False
    if not shield.is_ours_to_choose() or is_on(HomeRoute(str(home.root))):
        return False
    return click.confirm(_SHIELD_QUESTION)


def _is_wanted(tell: bool | None, skills: dict[str, Skill]) -> bool:
    if tell is not None or all(os.path.exists(skill.path) for skill in skills.values()):
        return bool(tell)
    if sys.stdin.isatty() and sys.stdout.isatty():
        return click.confirm(_QUESTION)
    say("To tell your agents about `hushtrail search`, run this again with --tell-agent.")
    return False


def _tell(skills: dict[str, Skill]) -> bool:
    """Return whether every agent has the skill now."""
    is_done = True
    for title, skill in skills.items():
        try:
            done = "told" if skill.add() else "already told"
            say(f"{title}: {done} about `hushtrail search` in {skill.path}")
        except HushtrailError as error:
            complain(error)
            is_done = False
    return is_done
