"""Put our hooks into an agent's JSON settings, and take them out again, touching nothing else.

`hooks.EVENT` is a list. Its items are groups, `{"matcher": ..., "hooks": [{"command": ...}]}`, or
for Cursor bare hooks, `{"command": ...}`.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hushtrail.errors import HushtrailError
from hushtrail.settings.files import Receipt, SettingsFile
from hushtrail.settings.jsonc import Malformed, Node
from hushtrail.settings.jsonc_edit import Document

IsOurs = Callable[[str], bool]
Entry = dict[str, Any]

_MATCH_ALL = (None, "", "*")


def add_hooks(
    path: Path,
    entries: Mapping[str, Entry],
    is_ours: IsOurs,
    *,
    required: Mapping[str, object] | None = None,
    receipts: Path | None = None,
) -> bool:
    """Make `entries` (one for each event) our only hooks. Return whether the file changed.

    `required` has top-level keys to add if they are missing. `receipts` is a folder in which to
    note what had to be created, so that `remove_hooks` can be exact.
    """
    file = SettingsFile(path, receipts)
    with _opened(path, file, is_ours) as (settings, original):
        for event in entries:  # before any edit, so that an error's line is the file's
            settings.check(event)
        if settings.ours():
            receipt = file.read_receipt() or settings.assumed_receipt()
        else:  # any receipt is of an install that is gone
            receipt = Receipt(file=original is None, folders=file.missing_folders())
        for key, value in (required or {}).items():
            settings.require(key, value, receipt)
        for event, entry in entries.items():
            settings.install(event, entry, receipt)
        settings.uninstall(receipt, keep=set(entries))
        if settings.document.text == (original or ""):
            return False
        file.write_receipt(receipt)  # first, so that no crash leaves hooks without one
        file.write(settings.document.text)
        return True


def remove_hooks(path: Path, is_ours: IsOurs, *, receipts: Path | None = None) -> bool:
    """Remove our hooks and what was created for them. Return whether the file changed.

    Without a receipt, the lists and the `hooks` object that this leaves empty are removed.
    """
    file = SettingsFile(path, receipts)
    with _opened(path, file, is_ours) as (settings, _):
        changed = bool(settings.ours())
        if changed:
            receipt = file.read_receipt() or settings.assumed_receipt()
            settings.uninstall(receipt, keep=set())
            settings.remove_scaffolding(receipt)
            if receipt.file and not settings.document.text.strip():
                file.delete(receipt.folders)
            else:
                file.write(settings.document.text)
        file.delete_receipt()
        return changed


def installed_commands(path: Path, is_ours: IsOurs) -> dict[str, str]:
    """Return our command for each event that has one."""
    with _opened(path, SettingsFile(path, None), is_ours) as (settings, _):
        commands: dict[str, str] = {}
        for place in settings.ours():
            commands.setdefault(place.event, place.command)
        return commands


def read_settings(path: Path) -> dict[str, Any]:
    with _opened(path, SettingsFile(path, None), lambda command: False) as (settings, _):
        value = settings.document.root and settings.document.root.value
        return value if isinstance(value, dict) else {}


@contextmanager
def _opened(
    path: Path, file: SettingsFile, is_ours: IsOurs
) -> Iterator[tuple["_Settings", str | None]]:
    """Yield the settings and the file's text, and turn failures into messages for people."""
    text = None
    try:
        with io_errors(path):
            text = file.read()
            yield _Settings(Document(text or ""), is_ours), text
    except Malformed as error:
        line = (text or "").count("\n", 0, error.offset) + 1
        raise HushtrailError(
            f"{path}, line {line}: {error.problem}. The file was left alone."
            " Correct it, then try again.",
            "bad_settings",
        ) from None


@contextmanager
def io_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        other = f" ({error.filename})" if error.filename not in (None, str(path)) else ""
        raise HushtrailError(
            f"Cannot work on {path}: {error.strerror}{other}. Check that it is a file, that you may"
            " write to its folder and that the disk has room, then try again.",
            "settings_io",
        ) from None


@dataclass(frozen=True)
class _Place:
    """Where one of our hooks is. For a bare hook, `hook` is `item` and `siblings` is `items`."""

    event: str
    command: str
    items: Node
    item: Node
    siblings: Node
    hook: Node

    @property
    def shared(self) -> bool:
        return self.hook is not self.item and len(self.siblings.children) > 1


class _Settings:
    """The hooks in a document. Nodes are looked up anew after each edit."""

    def __init__(self, document: Document, is_ours: IsOurs) -> None:
        self.document = document
        self._is_ours = is_ours
        if document.root and document.root.kind != "object":
            raise Malformed("the settings must be an object, in { }", document.root.start)
        hooks = self._hooks()
        if hooks and hooks.kind != "object":
            raise Malformed('"hooks" must be an object, in { }', hooks.start)
        for place in self.ours():
            self.check(place.event)

    def ours(self, event: str | None = None) -> list[_Place]:
        hooks = self._hooks()
        events = [items for items in hooks.children if items.kind == "array"] if hooks else []
        return [
            place
            for items in events
            if event in (None, items.key)
            for item in items.children
            for place in self._places(items, item)
        ]

    def assumed_receipt(self) -> Receipt:
        return Receipt(hooks=True, events={place.event for place in self.ours()})

    def require(self, key: str, value: object, receipt: Receipt) -> None:
        root = self._made_root(receipt)
        if root.get(key) is None:
            self.document.append(root, value, key)
            receipt.required[key] = value

    def install(self, event: str, entry: Entry, receipt: Receipt) -> None:
        while len(places := self.ours(event)) > 1:
            self._remove(places[-1])
        if places and self._update(places[0], entry):
            return
        hooks = self._made_hooks(receipt)
        if items := hooks.get(event):
            self.document.append(items, entry)
        else:
            self.document.append(hooks, [entry], event)
            receipt.events.add(event)

    def check(self, event: str) -> None:
        """Refuse an event that we could not add to. Other keys may be the agent's own options."""
        hooks = self._hooks()
        items = hooks.get(event) if hooks else None
        if items and items.kind != "array":
            raise Malformed(f'"hooks.{event}" must be a list, in [ ]', items.start)

    def uninstall(self, receipt: Receipt, keep: set[str]) -> None:
        """Remove our hooks from all other events, and the lists that we made for them."""
        while stale := [place for place in self.ours() if place.event not in keep]:
            self._remove(stale[-1])
        for event in receipt.events - keep:
            if self._remove_if_empty(self._hooks(), event):
                receipt.events.remove(event)

    def remove_scaffolding(self, receipt: Receipt) -> None:
        if receipt.hooks and self._remove_if_empty(self.document.root, "hooks"):
            receipt.hooks = False
        # Hooks that the user has put in our containers need the required keys as ours did.
        if not (receipt.hooks or receipt.events):
            for key, value in receipt.required.items():
                root = self.document.root
                if root and (member := root.get(key)) and member.value == value:
                    self.document.remove(root, member)
        root = self.document.root
        if receipt.root and root and _is_empty(root):
            self.document.remove_root(root)

    def _hooks(self) -> Node | None:
        return self.document.root.get("hooks") if self.document.root else None

    def _made_root(self, receipt: Receipt) -> Node:
        while self.document.root is None:
            self.document.add_root()
            receipt.root = True
        return self.document.root

    def _made_hooks(self, receipt: Receipt) -> Node:
        while (hooks := self._hooks()) is None:
            self.document.append(self._made_root(receipt), {}, "hooks")
            receipt.hooks = True
        return hooks

    def _places(self, items: Node, item: Node) -> Iterator[_Place]:
        group = item.get("hooks")
        siblings, hooks = (group, group.children) if group else (items, [item])
        for hook in hooks:
            command = hook.get("command")
            if command and isinstance(command.scalar, str) and self._is_ours(command.scalar):
                yield _Place(items.key or "", command.scalar, items, item, siblings, hook)

    def _update(self, place: _Place, entry: Entry) -> bool:
        """Bring a hook up to date where it stands, since Codex trusts hooks by their index.

        In a user's group whose matcher is not ours it would miss calls: remove it and say False.
        """
        node, wanted = place.item, entry
        if place.shared:
            matcher = place.item.get("matcher")
            if "hooks" not in entry or not _same(matcher and matcher.value, entry.get("matcher")):
                self._remove(place)
                return False
            node, wanted = place.hook, entry["hooks"][0]
        if node.value != wanted:
            self.document.replace(node, wanted)
        return True

    def _remove(self, place: _Place) -> None:
        if place.shared:
            self.document.remove(place.siblings, place.hook)
        else:
            self.document.remove(place.items, place.item)

    def _remove_if_empty(self, parent: Node | None, key: str) -> bool:
        """Return whether the member is gone."""
        member = parent.get(key) if parent else None
        if parent and member and _is_empty(member):
            self.document.remove(parent, member)
            return True
        return member is None


def _is_empty(node: Node) -> bool:
    return node.kind != "scalar" and not node.children and not node.commented


def _same(matcher: object, other: object) -> bool:
    return matcher == other or (matcher in _MATCH_ALL and other in _MATCH_ALL)
