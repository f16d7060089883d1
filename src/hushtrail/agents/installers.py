"""The ways in which our hook gets into an agent: an entry in its JSON settings, or a plugin."""

import hashlib
import json
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from importlib import resources
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from hushtrail.errors import HushtrailError
from hushtrail.settings import json_hooks
from hushtrail.settings.files import Receipt, SettingsFile

_COMMAND_LINE = re.compile(r'^const COMMAND = (".*");\r?$', re.MULTILINE)
_DIGEST_LINE = "// sha256 of the above: "

Hook = dict[str, Any]


class Site(NamedTuple):
    """One file of an agent's, and our hook as it should stand there."""

    path: Path
    command: str
    is_ours: Callable[[str], bool]
    receipts: Path
    gate: str = ""  # the command for the event that can stop a call
    is_closed: bool = False


class Installed(NamedTuple):
    commands: Collection[str] = ()  # none if our hook is not there
    problem: str | None = None
    is_outdated: bool = False  # it works, but `setup` would write something else


class Installer(Protocol):
    """`add` and `remove` return whether they changed the file."""

    def add(self, site: Site) -> bool: ...

    def remove(self, site: Site) -> bool: ...

    def inspect(self, site: Site) -> Installed: ...


def by_event(hooks: Mapping[str, Hook], wanted: Mapping[str, Hook]) -> Installed:
    """Compare our installed hooks, each with its group's matcher, to those that are wanted."""
    commands = {hook["command"] for hook in hooks.values()}
    if absent := sorted(set(wanted) - set(hooks)):
        return Installed(commands, f"no hook for {', '.join(absent)}")
    for event, hook in hooks.items():
        if hook.get("matcher") not in (None, "", "*", ".*") or hook.get("if"):
            return Installed(commands, f"the hook for {event} has a matcher, and so misses events")
        if hook.get("async") or hook.get("asyncRewake"):
            return Installed(commands, f"the hook for {event} is not waited for")
    is_outdated = any(
        hooks[event].get(key) != hook.get(key)
        for event, hook in wanted.items()
        for key in {*hook, *hooks[event]} - {"matcher"}
    )
    return Installed(commands, None, is_outdated)


def group(
    command: str, timeout: int | None = None, matcher: str | None = None, **options: object
) -> dict[str, Any]:
    """An entry in the shape that Claude Code, Codex and Gemini CLI share."""
    options = {name: value for name, value in {"timeout": timeout, **options}.items() if value}
    hook = {"type": "command", "command": command, **options}
    return {**({"matcher": matcher} if matcher else {}), "hooks": [hook]}


class JsonHooks(NamedTuple):
    events: Collection[str]
    entry: Callable[[str, Site], dict[str, Any]]  # for an event
    required: Mapping[str, object] = {}

    def add(self, site: Site) -> bool:
        entries = {event: self.entry(event, site) for event in self.events}
        return json_hooks.add_hooks(
            site.path, entries, site.is_ours, required=self.required, receipts=site.receipts
        )

    def remove(self, site: Site) -> bool:
        return json_hooks.remove_hooks(site.path, site.is_ours, receipts=site.receipts)

    def inspect(self, site: Site) -> Installed:
        json_hooks.installed_commands(site.path, site.is_ours)  # which refuses a malformed file
        entries = {event: self.entry(event, site) for event in self.events}
        wanted = {event: entry.get("hooks", [entry])[0] for event, entry in entries.items()}
        return by_event({place.event: place.hook for place in our_hooks(site)}, wanted)


class Place(NamedTuple):
    event: str
    group_number: int
    hook_number: int
    hook: Hook  # with its group's matcher, if that has one


def our_hooks(site: Site) -> Iterator[Place]:
    events = json_hooks.read_settings(site.path).get("hooks")
    for event, entries in events.items() if isinstance(events, dict) else ():
        for group_number, entry in _numbered_objects(entries):
            matcher = {"matcher": entry["matcher"]} if "matcher" in entry else {}
            for hook_number, hook in _numbered_objects(entry.get("hooks", [entry])):
                if site.is_ours(str(hook.get("command"))):
                    yield Place(event, group_number, hook_number, hook | matcher)


def _numbered_objects(items: object) -> list[tuple[int, Hook]]:
    numbered = enumerate(items if isinstance(items, list) else ())
    return [(number, item) for number, item in numbered if isinstance(item, dict)]


class Plugin(NamedTuple):
    """A JavaScript module that is all ours: plugin_link.js, and then a package's plugin.js."""

    package: str

    def add(self, site: Site) -> bool:
        file = SettingsFile(site.path, site.receipts)
        with json_hooks.io_errors(site.path):
            old, new = file.read(), self._text(site)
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
        body, is_sealed, _ = (text or "").rpartition(_DIGEST_LINE)
        if is_sealed and text != _sealed(body):
            return Installed([command], "the plugin is edited")
        return Installed([command], None, text != self._text(site))

    def _text(self, site: Site) -> str:
        link = resources.files(__package__).joinpath("plugin_link.js").read_text("utf-8")
        own = resources.files(self.package).joinpath("plugin.js").read_text("utf-8")
        link = link.replace("const CLOSED = false", f"const CLOSED = {json.dumps(site.is_closed)}")
        return _sealed(link.replace('"HOOK COMMAND"', json.dumps(site.gate)) + "\n" + own)


def _sealed(text: str) -> str:
    """With a last line that tells an edited plugin from another version's."""
    return f"{text}{_DIGEST_LINE}{hashlib.sha256(text.encode()).hexdigest()}\n"


def _command_in(text: str | None, site: Site) -> str | None:
    if found := _COMMAND_LINE.search(text or ""):
        with suppress(ValueError):
            command = str(json.loads(found[1]))
            return command if site.is_ours(command) else None
    return None
