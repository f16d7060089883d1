"""Put our hooks into Hermes's config.yaml and take them out, leaving its other text as it is."""

import json
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

import yaml

from hushtrail.agents.dialect import Json, object_of, objects_of
from hushtrail.agents.installers import Installed, Site, by_event
from hushtrail.errors import HushtrailError
from hushtrail.settings.files import Receipt, SettingsFile
from hushtrail.settings.json_hooks import io_errors
from hushtrail.settings.yaml_edit import Unsupported, YamlText


class YamlHooks(NamedTuple):
    events: Collection[str]
    timeouts: Mapping[str, int]

    def add(self, site: Site) -> bool:
        wanted = {event: [self._entry(event, site)] for event in self.events}
        file = SettingsFile(site.path, site.receipts)
        with _opened(file, site) as document:
            if _ours(document.value, site) == wanted:
                return False
            receipt = file.read_receipt() if _ours(document.value, site) else None
            _take_out(document, site, receipt or Receipt())
            receipt = receipt or Receipt(
                file=not site.path.exists(), folders=file.missing_folders()
            )
            receipt.hooks = "hooks" not in document.value
            receipt.events = set(self.events) - set(object_of(document.value, "hooks"))
            for event, (entry,) in wanted.items():
                document.append(["hooks", event], entry)
            file.write_receipt(receipt)
            file.write(document.text)
            return True

    def _entry(self, event: str, site: Site) -> Json:
        timeout = {"timeout": self.timeouts[event]} if event in self.timeouts else {}
        if event != "pre_tool_call":
            return {"command": site.command, **timeout}
        return {
            "command": site.gate,
            **timeout,
            **({"fail_closed": True} if site.is_closed else {}),
        }

    def remove(self, site: Site) -> bool:
        file = SettingsFile(site.path, site.receipts)
        with _opened(file, site) as document:
            if not (ours := _ours(document.value, site)):
                return False
            receipt = file.read_receipt() or Receipt(hooks=True, events=set(ours))
            _take_out(document, site, receipt)
            if receipt.file and not document.text.strip():
                file.delete(receipt.folders)
            else:
                file.write(document.text)
            file.delete_receipt()
            return True

    def inspect(self, site: Site) -> Installed:
        with _opened(SettingsFile(site.path, None), site) as document:
            ours = _ours(document.value, site)
        wanted = {event: self._entry(event, site) for event in self.events}
        return by_event({event: entries[0] for event, entries in ours.items()}, wanted)


def is_accepted(site: Site) -> bool:
    """Whether the user has agreed to each of our hooks as it now reads, or to all in advance."""
    with suppress(OSError, ValueError, yaml.YAMLError, AttributeError):
        config = yaml.safe_load(site.path.read_bytes())
        if config.get("hooks_auto_accept") is True:
            return True
        allowlist = json.loads((site.path.parent / "shell-hooks-allowlist.json").read_bytes())
        accepted = [(e.get("event"), e.get("command")) for e in objects_of(allowlist, "approvals")]
        ours = _ours(config, site).items()
        return all((event, entries[0]["command"]) in accepted for event, entries in ours)
    return False


def runs_unhooked_commands(config: bytes) -> bool:
    """A quick command, or one inside a skill, fires no hook and leaves nothing in the session."""
    if b"quick_commands" not in config and b"inline_shell" not in config:
        return False
    settings = _settings(config)
    quick = object_of(settings, "quick_commands")
    return bool(object_of(settings, "skills").get("inline_shell")) or any(
        object_of(quick, name).get("type") == "exec" for name in quick
    )


def screen_without_hooks(site: Site) -> str | None:
    with suppress(OSError):
        if object_of(_settings(site.path.read_bytes()), "display").get("interface") == "tui":
            return f"`display.interface: tui` in {site.path}"
    return None


def _settings(config: bytes) -> Json:
    with suppress(yaml.YAMLError, ValueError, RecursionError):
        if isinstance(settings := yaml.safe_load(config), dict):
            return settings
    return {}


@contextmanager
def _opened(file: SettingsFile, site: Site) -> Iterator[YamlText]:
    try:
        with io_errors(site.path):
            yield YamlText(file.read() or "")
    except Unsupported as error:
        raise HushtrailError(
            f"{site.path}, {error}. The file was left alone. Correct it, then try again.",
            "bad_settings",
        ) from None


def _is_ours(entry: Any, site: Site) -> bool:
    return isinstance(entry, dict) and site.is_ours(str(entry.get("command")))


def _ours(config: Json, site: Site) -> dict[str, list[Json]]:
    hooks = object_of(config, "hooks")
    found = {event: [e for e in objects_of(hooks, event) if _is_ours(e, site)] for event in hooks}
    return {event: entries for event, entries in found.items() if entries}


def _take_out(document: YamlText, site: Site, receipt: Receipt) -> None:
    for event in reversed(_ours(document.value, site)):
        entries = document.value["hooks"][event]
        if event in receipt.events and all(_is_ours(entry, site) for entry in entries):
            document.remove(["hooks"], event)
            continue
        for number in reversed(range(len(entries))):
            if _is_ours(entries[number], site):
                document.remove(["hooks", event], number)
    if receipt.hooks and "hooks" in document.value and not document.value["hooks"]:
        document.remove([], "hooks")
