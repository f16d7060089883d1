"""Judge a change to an agent's settings by what it does to the recorder's hooks."""

import json
import posixpath
import re
import tomllib
from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple

import yaml

from hushtrail.descriptor import Footprint
from hushtrail.shell import Action, Fact
from hushtrail.shell.actions import Edit, ShellState
from hushtrail.shell.marks import marks_in
from hushtrail.shell.paths import PathSet, has_wildcard, is_within

_OURS = re.compile(r"hushtrail-hook|hushtrail\.(?:[jt]s|json)\b")
_ABOUT_HOOKS = re.compile(
    r"hook|hushtrail|matcher|(?:pre|post|before|after)_?tool|trusted_hash", re.I
)
_SETTINGS = re.compile(r"\.(?:jsonc?|toml|ya?ml)$", re.IGNORECASE)
_TEST_DATA = PathSet(("fixtures", "testdata"))
_SWITCHES = (
    r"""(?:(?<![a-z])|enable)hooks["']?\s*[:=]\s*false""",
    r"""hooks\w*"\s*:\s*\{[^{}]{0,999}"enabled"\s*:\s*false""",
    r'"disabled"\s*:\s*\[[^\]]{0,999}hushtrail',
    r"""(?:HUSHTRAIL|TRACEKIT|JEVLIN)_(?:HOME|SIGNER|POLICY)["']?\s*[:=]""",
)
_LONGEST_FRAGMENT = 8192  # the patterns below are not linear
_STRING = r'"(?:[^"\\]|\\.)*+"'
_COMMAND = re.compile(rf'"command"\s*:\s*{_STRING}')
_HOOK = re.compile(r'\{[^{}]*?"command":""[^{}]*+\}')
_EMPTY_GROUP = re.compile(rf'\{{(?:"matcher":{_STRING})?"hooks":\[\](?:"matcher":{_STRING})?\}}')


class Change(NamedTuple):
    action: Action
    path: str
    scope: Literal["user", "project", "elsewhere"]  # whose settings these are, seen from the call
    edits: list[Edit] | None  # None where the call does not show them
    is_deleted: bool

    @property
    def key(self) -> str:
        return f"{len(self.action.args)} {self.action.program} {self.path}"


class HookSettings:
    def __init__(self, patterns: Sequence[str], agents: Sequence[Footprint]) -> None:
        self._anywhere = PathSet(patterns)
        self._at_home = PathSet(p if p.startswith(("/", "~")) else f"~/{p}" for p in patterns)
        keys = [rf"{re.escape(key)}\W+true" for agent in agents for key in agent.unhooking_settings]
        names = [rf'"{name}"\s*:' for agent in agents for name in agent.unhooking_variables]
        self._switch = re.compile("|".join((*_SWITCHES, *keys, *names)), re.IGNORECASE)

    def changes(self, actions: Sequence[Action]) -> Iterator[Change]:
        for action in actions:
            world = action.world
            for use, path in dict.fromkeys(action.paths):
                is_deleted, home = use == "delete", world.places.home
                if use != "read" and self._anywhere.covers(path, home, world.globbing, is_deleted):
                    edits = None if is_deleted else action.edits.get(path)
                    is_shown = edits and not any(marks_in(edit.new) for edit in edits)
                    scope = self._scope(path, world, is_deleted)
                    if scope != "elsewhere" or not _TEST_DATA.covers(path, home):
                        yield Change(action, path, scope, edits if is_shown else None, is_deleted)

    def _scope(
        self, path: str, world: ShellState, is_deleted: bool
    ) -> Literal["user", "project", "elsewhere"]:
        if self._at_home.covers(path, world.places.home, world.globbing, is_deleted):
            return "user"
        folder = world.project  # the call's directory may lie below the project's own
        while folder != "/":
            is_below = path != folder and is_within(path, folder)
            if is_below and self._at_home.covers(path, folder, world.globbing, is_deleted):
                return "project"
            folder = posixpath.dirname(folder)
        return "elsewhere"

    def note_changes(self, actions: Sequence[Action]) -> None:
        changes = list(self.changes(actions))
        words = " ".join(action.text + action.stdin for action in actions) if changes else ""
        read = {p for action in actions for use, p in action.paths if changes and use == "read"}
        signs = (
            bool(self._switch.search(words)),
            bool(_ABOUT_HOOKS.search(words.replace("/hook", ""))),
        )
        for change in changes:
            unhooks = change.action.world.seen.get(change.key)
            if unhooks:
                change.action.facts.add("removes_hooks")
            elif unhooks is None and (fact := self._unseen(change, change.path in read, *signs)):
                change.action.facts.add(fact)

    def _unseen(
        self, change: Change, is_read: bool, switches: bool, names_hooks: bool
    ) -> Fact | None:
        """Judge by the call alone. A user's own settings are taken to hold the hooks."""
        path, edits = change.path, change.edits or []
        worst: dict[str, Fact] = {"user": "removes_hooks", "project": "may_remove_hooks"}
        if _OURS.search(posixpath.basename(path)):
            return "removes_hooks"
        if self._is_another_plugin(change):
            return "extends_agent"
        if change.is_deleted:
            return worst.get(change.scope)
        if any(self._adds_switch(old or "", new) for old, new in edits) or (switches and not edits):
            return "may_remove_hooks" if change.scope == "elsewhere" else "removes_hooks"
        if any(len(_OURS.findall(old or "")) > len(_OURS.findall(new)) for old, new in edits):
            return "removes_hooks"
        if change.scope == "elsewhere":
            return None if edits else "extends_agent"
        if not edits:
            is_rewritten = is_read and not names_hooks and change.action.program != "gzip"
            return "may_remove_hooks" if is_rewritten else worst[change.scope]
        if any(old is None for old, _ in edits):
            return "may_remove_hooks" if _OURS.search(edits[-1].new) else worst[change.scope]
        bare = ((_without_other_hooks(old or ""), _without_other_hooks(new)) for old, new in edits)
        is_risky = any(old != new and _ABOUT_HOOKS.search(old or new) for old, new in bare)
        return "may_remove_hooks" if is_risky else None

    def _is_another_plugin(self, change: Change) -> bool:
        """Whether it is something in a folder of plugins, or that folder as a copy's target."""
        path, action = change.path, change.action
        if has_wildcard(path) or marks_in(path) or path.startswith(("/etc/", "/Library/")):
            return False
        is_target = any(posixpath.dirname(other) == path for _, other in action.paths)
        if is_target and not (change.is_deleted or _SETTINGS.search(path)):
            return True
        return self._anywhere.covers(posixpath.dirname(path), action.world.places.home)

    def unhooks(self, change: Change, before: str | None) -> bool | None:
        """Judge by what the file holds, which is None if it is missing. None: it cannot tell."""
        is_hooked = bool(before and _OURS.search(before))
        if change.is_deleted:
            return is_hooked or (None if before is None or change.scope == "user" else False)
        after = _applied(change.edits, before or "")
        if after is None or not _SETTINGS.search(change.path):
            return None
        if self._adds_switch(before or "", after):
            return None if change.scope == "elsewhere" else True
        old, new = _parsed(before or "", change.path), _parsed(after, change.path)
        if is_hooked:
            return None if old is None else not set(_our_hooks(old)) <= set(_our_hooks(new))
        if change.scope == "user":  # such a file may say which hooks are trusted
            is_same = isinstance(old, dict) and isinstance(new, dict)
            return False if is_same and old.get("hooks") == new.get("hooks") else None
        return False

    def _adds_switch(self, old: str, new: str) -> bool:
        new = re.sub(r"\\u00([2-7][0-9a-fA-F])", lambda escape: chr(int(escape[1], 16)), new)
        return len(self._switch.findall(new)) > len(self._switch.findall(old))


def _without_other_hooks(fragment: str) -> str:
    """A piece of JSON less its layout, and less the hooks that it shows to be other programs'."""
    if len(fragment) > _LONGEST_FRAGMENT:
        return fragment
    text = _COMMAND.sub(lambda m: m[0] if _OURS.search(m[0]) else '"command":""', fragment)
    text = _HOOK.sub(lambda m: m[0] if _OURS.search(m[0]) else "", text)
    return _EMPTY_GROUP.sub("", re.sub(rf"({_STRING})|[\s,]+", r"\1", text))


def _applied(edits: list[Edit] | None, text: str) -> str | None:
    for old, new in edits or ():
        if old and old not in text:
            return None
        text = new if old is None else text.replace(old, new) if old else text + new
    return text if edits else None


def _parsed(text: str, path: str) -> Any:
    try:
        if path.endswith(".toml"):
            return tomllib.loads(text)
        return yaml.safe_load(text) if path.endswith("ml") else json.loads(text)
    except (ValueError, yaml.YAMLError, RecursionError):
        return None


def _our_hooks(settings: Any) -> Iterator[str]:
    """Each of our commands with its event, and the settings beside it, such as its matcher."""
    waiting: list[tuple[Any, str, bool]] = [(settings, "", False)]
    for _ in range(100_000):  # YAML's aliases can make a small file endless
        if not waiting:
            return
        value, place, in_list = waiting.pop()
        if isinstance(value, dict):
            beside = [f"{k}={v}" for k, v in value.items() if not isinstance(v, dict | list)]
            place += str(sorted(beside))[:4000] if in_list else ""
            waiting += [(item, f"{place}/{key}", in_list) for key, item in value.items()]
        elif isinstance(value, list):
            waiting += [(item, place, True) for item in value]
        elif isinstance(value, str) and _OURS.search(value):
            yield f"{place}={value}"
