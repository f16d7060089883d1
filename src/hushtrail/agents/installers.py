"""The ways in which our hook gets into an agent: an entry in its JSON settings, or a plugin."""

import json
import re
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from importlib import resources
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from hushtrail.errors import HushtrailError
from hushtrail.settings import json_hooks
from hushtrail.settings.files import Receipt, SettingsFile

_COMMAND_LINE = re.compile(r'^const COMMAND = (".*");\r?$', re.MULTILINE)


class Site(NamedTuple):
    """One file of an agent's, and our hook as it should stand there."""

    path: Path
    command: str
    is_ours: Callable[[str], bool]
    receipts: Path


class Installed(NamedTuple):
    commands: Collection[str] = ()  # none if our hook is not there
    problem: str | None = None


class Installer(Protocol):
    """`add` and `remove` return whether they changed the file."""

    def add(self, site: Site) -> bool: ...

    def remove(self, site: Site) -> bool: ...

    def inspect(self, site: Site) -> Installed: ...


def by_event(commands: Mapping[str, str], events: Collection[str]) -> Installed:
    absent = sorted(set(events) - set(commands))
    return Installed(set(commands.values()), f"no hook for {', '.join(absent)}" if absent else None)


def group(command: str, timeout: int | None = None, matcher: str | None = None) -> dict[str, Any]:
    """An entry in the shape that Claude Code, Codex and Gemini CLI share."""
    hook = {"type": "command", "command": command, **({"timeout": timeout} if timeout else {})}
    return {**({"matcher": matcher} if matcher else {}), "hooks": [hook]}


class JsonHooks(NamedTuple):
    events: Collection[str]
    entry: Callable[[str, str], dict[str, Any]]  # from an event and the command
    required: Mapping[str, object] = {}

    def add(self, site: Site) -> bool:
        entries = {event: self.entry(event, site.command) for event in self.events}
        return json_hooks.add_hooks(
            site.path, entries, site.is_ours, required=self.required, receipts=site.receipts
        )

    def remove(self, site: Site) -> bool:
        return json_hooks.remove_hooks(site.path, site.is_ours, receipts=site.receipts)

    def inspect(self, site: Site) -> Installed:
        return by_event(json_hooks.installed_commands(site.path, site.is_ours), self.events)


class Plugin(NamedTuple):
    """A JavaScript module that is all ours: plugin_link.js, and then a package's plugin.js."""

    package: str

    def add(self, site: Site) -> bool:
        file = SettingsFile(site.path, site.receipts)
        with json_hooks.io_errors(site.path):
            old, new = file.read(), self._text(site.command)
            if old is None:
                file.write_receipt(Receipt(file=True, folders=file.missing_folders()))
            elif _command_in(old, site) is None:
                raise HushtrailError(
                    f"{site.path} is not Hushtrail's, and was left alone."
                    " Rename it, then try again.",
                    "bad_settings",
                )
            if old != new:
                file.write(new)
            return old != new

    def remove(self, site: Site) -> bool:
        file = SettingsFile(site.path, site.receipts)
        with json_hooks.io_errors(site.path):
            if _command_in(file.read(), site) is None:
                return False
            file.delete((file.read_receipt() or Receipt()).folders)
            file.delete_receipt()
            return True

    def inspect(self, site: Site) -> Installed:
        with json_hooks.io_errors(site.path):
            text = SettingsFile(site.path, None).read()
        if (command := _command_in(text, site)) is None:
            return Installed()
        is_current = text == self._text(command)
        return Installed([command], None if is_current else "the plugin is edited or out of date")

    def _text(self, command: str) -> str:
        link = resources.files(__package__).joinpath("plugin_link.js").read_text("utf-8")
        own = resources.files(self.package).joinpath("plugin.js").read_text("utf-8")
        return link.replace('"HOOK COMMAND"', json.dumps(command)) + "\n" + own


def _command_in(text: str | None, site: Site) -> str | None:
    if found := _COMMAND_LINE.search(text or ""):
        with suppress(ValueError):
            command = str(json.loads(found[1]))
            return command if site.is_ours(command) else None
    return None
