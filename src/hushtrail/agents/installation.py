"""`setup` and `uninstall`: put our hooks in the agents' settings, and take them out."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from hushtrail.agents import hook_files
from hushtrail.agents.dialect import Dialect
from hushtrail.agents.installers import Site
from hushtrail.agents.registry import DIALECTS
from hushtrail.agents.skill import Skill
from hushtrail.errors import HushtrailError
from hushtrail.home.config import load_config
from hushtrail.home.layout import Home
from hushtrail.home.version import installed_version
from hushtrail.transport import config_file, environment, routes


class Change(NamedTuple):
    """What became of one agent's settings."""

    dialect: Dialect
    path: Path | None  # None if the agent has no settings for a project
    changed: bool
    error: HushtrailError | None = None
    remaining: str | None = None  # what the user has yet to do


def named(names: Sequence[str]) -> list[Dialect]:
    if unknown := [name for name in names if name.lower() not in DIALECTS]:
        known = ", ".join(DIALECTS)
        raise HushtrailError(f"there is no agent {unknown[0]!r}. Choose from {known}.", "usage")
    return [DIALECTS[name] for name in dict.fromkeys(name.lower() for name in names)]


def setup(home: Home, names: Sequence[str], project: Path | None) -> Iterator[Change]:
    """Hook the named agents, or else those that are installed, or else the first listed."""
    installed = [dialect for dialect in DIALECTS.values() if dialect.is_installed()]
    dialects = named(names) or installed or list(DIALECTS.values())[:1]
    home.create()
    hook_files.install(home, load_config(home, dev=True).fail_mode, installed_version())
    for dialect in dialects:
        path = dialect.settings_path(project)
        try:
            if path is None and names:
                message = f"{dialect.title} has no settings for one project. Leave out --project."
                raise HushtrailError(message, "usage")
            yield _add(home, dialect, path) if path else Change(dialect, None, False)
        except HushtrailError as error:
            yield Change(dialect, path, False, error)


def _add(home: Home, dialect: Dialect, path: Path) -> Change:
    site = wanted_site(home, dialect, path)
    changed = dialect.installer.add(site)
    consent = dialect.consent if changed else None
    remaining = switched_off(dialect, site) or dialect.obstacle(site) or consent
    return Change(dialect, path, changed, remaining=remaining)


def uninstall(home: Home, names: Sequence[str], project: Path | None) -> Iterator[Change]:
    for dialect in named(names) or DIALECTS.values():
        if path := dialect.settings_path(project):
            try:
                # The skill first, since it may be in a folder that was made for the hooks.
                had_skill = skill_of(home, dialect, project).remove()
                had_hooks = dialect.installer.remove(site_at(home, path))
                yield Change(dialect, path, had_hooks or had_skill)
            except HushtrailError as error:
                yield Change(dialect, path, False, error)


def skill_of(home: Home, dialect: Dialect, project: Path | None) -> Skill:
    return Skill(dialect, project, home.hook / "receipts")


def site_at(home: Home, path: Path) -> Site:
    """Without a command, which only adding needs."""
    return Site(path, "", hook_files.is_ours, home.hook / "receipts")


def wanted_site(home: Home, dialect: Dialect, path: Path) -> Site:
    """With the commands that today's fail_mode asks for."""
    is_closed = _fails_closed(home)
    command = hook_files.stable_command if dialect.pins_command else hook_files.command
    gate = hook_files.gate_command(home, dialect, is_closed=is_closed)
    site = site_at(home, path)
    return site._replace(command=command(home, dialect.name), gate=gate, is_closed=is_closed)


def _fails_closed(home: Home) -> bool:
    route = routes.Route(str(home.root), environment.variable("HUSHTRAIL_SIGNER"))
    if route.is_system or (route.is_remote and route.said_closed()):
        return True
    try:
        return load_config(home, dev=True).fail_mode == "closed"
    except HushtrailError:
        return config_file.asks_for_closed(route.home)


def switched_off(dialect: Dialect, site: Site) -> str | None:
    """What to do if one of the agent's settings turns our hooks off."""
    setting = dialect.switched_off(site)
    return setting and f"{dialect.title} does not run our hooks, because of {setting}. Take it out."
