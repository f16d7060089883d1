"""What a run changed: as its working tree showed it or, where nobody looked, as its calls do."""

import re
from bisect import bisect_right
from collections.abc import Iterator

from msgspec import Struct

from hushtrail.analysis.loader import load_view
from hushtrail.analysis.run_view import RunView
from hushtrail.changes.diff import differences, lines_of, patch_of
from hushtrail.changes.edits import actions_in, edits_in
from hushtrail.descriptor import Descriptor
from hushtrail.errors import HushtrailError
from hushtrail.evidence import events
from hushtrail.evidence.events import AnyEvent, Event, FileChanged, holds
from hushtrail.hook.tree import MAX_PATHS
from hushtrail.policy import Call
from hushtrail.reports.pages import ReadContent, VaultItem

_AT_ONCE = 100
_NO_CWD = "/project"  # as the analysis takes it
_NEEDS_QUOTES = re.compile(r'["\\\x00-\x1f\x7f]')
_WHY_NO_TEXT = {
    "binary": "it is binary",
    "secret": "it holds secrets",
    "too_large": "it is too large",
    "unreadable": "it could not be read",
    "erased": "its text has left the vault",
    "not_retained": "the vault did not keep its text",
    "forbidden": "its text takes the content_read grant",
}


class FilePatch(Struct):
    run_seq: int
    path: str
    status: str
    added: int
    removed: int
    patch: str = ""
    no_text: str | None = None
    from_call: bool = False  # its line numbers count from the start of the edit

    @property
    def why_no_text(self) -> str:
        return _WHY_NO_TEXT.get(self.no_text or "", self.no_text or "")

    def lines(self) -> Iterator[str]:
        """As git writes a patch. What has no text is a remark, which `git apply` passes over."""
        if self.no_text or not (self.patch or self.status != "modified"):
            why = self.why_no_text or "only in its secrets"
            yield f"# {_quoted(self.path)} was {self.status}: {why}\n"
            return
        old, new = _quoted(f"a/{self.path}"), _quoted(f"b/{self.path}")
        yield f"diff --git {old} {new}\n"
        if self.status != "modified":
            yield f"{'new' if self.status == 'added' else 'deleted'} file mode 100644\n"
        if self.patch:
            yield f"--- {'/dev/null' if self.status == 'added' else old}\n"
            yield f"+++ {'/dev/null' if self.status == 'deleted' else new}\n"
            yield from lines_of(self.patch)


def _quoted(path: str) -> str:
    if not _NEEDS_QUOTES.search(path):
        return path
    return '"' + _NEEDS_QUOTES.sub(lambda found: f"\\{ord(found[0]):03o}", path) + '"'


def patches_of(
    run: list[AnyEvent], read: ReadContent, agents: tuple[Descriptor, ...], *, with_text: bool
) -> tuple[list[FilePatch], int]:
    """In the order of the run, and the number of calls that cannot be read."""
    changed = [event for event in run if holds(event, FileChanged)]
    patches = list(_observed(changed, read, with_text))
    prompts = [e.run_seq for e in run if holds(e, events.UserPrompt) and not e.data.agent_id]
    looked = {  # by turn, the last record before which the tree was compared
        bisect_right(prompts, _turn_end_before(run, e)): e.run_seq
        for e in run
        if holds(e, events.EffectsObserved) and not e.data.baseline
    }
    if any(holds(e, events.EffectsObserved) and e.data.count >= MAX_PATHS for e in run):
        looked = {}  # too many files were dirty for their text to be noted
    unseen = {
        e.run_seq
        for e in run
        if holds(e, events.ToolCall) and e.run_seq > looked.get(bisect_right(prompts, e.run_seq), 0)
    }
    if not unseen:
        return patches, 0
    view = load_view(run, read, agents)
    late = {call.seq: call for call in view.calls if call.seq in unseen and call.data.content}
    for seq, item in _items(read, list(late)):
        if isinstance(args := item.get("content"), dict):
            call = late[seq]
            call.actions = actions_in(Call(call.tool, call.kind, args, view.start.cwd or _NO_CWD))
            call.has_all_args = True
    # A turn that was broken off has its changes after the next prompt.
    covered = {(bisect_right(prompts, p.run_seq) - n, p.path) for p in patches for n in (0, 1)}
    patches += (
        each
        for each in _from_calls(view, unseen)
        if (bisect_right(prompts, each.run_seq), each.path) not in covered
    )
    edits = (c for c in view.calls if c.seq in unseen and c.kind in ("write", "edit"))
    unread = sum(call.took_effect and not call.has_all_args for call in edits)
    return sorted(patches, key=lambda each: each.run_seq), unread


def _turn_end_before(run: list[AnyEvent], event: AnyEvent) -> int:
    """An observation can be recorded after the next prompt."""
    earlier = range(event.run_seq, -1, -1)
    return next((seq for seq in earlier if holds(run[seq], events.TurnEnd)), event.run_seq)


def _observed(
    changed: list[Event[FileChanged]], read: ReadContent, with_text: bool
) -> Iterator[FilePatch]:
    items = dict(_items(read, [e.run_seq for e in changed if with_text or e.data.path is None]))
    for event in changed:
        data, item = event.data, items.get(event.run_seq, {})
        content = item.get("content", {})
        path = content.get("path") or data.path or f"(record {event.run_seq})"
        patch = FilePatch(event.run_seq, path, data.status, data.added, data.removed)
        patch.patch, patch.no_text = content.get("patch", ""), data.no_text or item.get("state")
        yield patch


def _items(read: ReadContent, seqs: list[int]) -> Iterator[tuple[int, VaultItem]]:
    for start in range(0, len(seqs), _AT_ONCE):
        page = seqs[start : start + _AT_ONCE]
        try:
            yield from read(page).items()
        except HushtrailError as error:
            if error.code != "forbidden":
                raise
            yield from ((seq, {"state": "forbidden"}) for seq in page)


def _from_calls(view: RunView, seqs: set[int]) -> Iterator[FilePatch]:
    cwd = (view.start.cwd or _NO_CWD).replace("\\", "/").rstrip("/")
    texts: dict[str, str] = {}  # of the files that the run wrote whole, for true line numbers
    for call in view.calls:
        for path, edits in edits_in(call.actions) if call.seq in seqs and call.took_effect else ():
            for old, new in edits:
                before = texts.pop(path, None)
                if old is None:
                    texts[path] = new
                elif old and before and old in before:
                    old, new = before, before.replace(old, new, 1)
                    texts[path] = new
                else:
                    old, new, before = _ended(old), _ended(new), None
                status = "added" if old is None and before is None else "modified"
                sides = lines_of(before or old or ""), lines_of(new)
                gaps = differences(*sides)
                removed, added = (sum(gap[n + 1] - gap[n] for gap in gaps) for n in (0, 2))
                name = path.rpartition(f"{cwd}/")[2].lstrip("/")
                if gaps:
                    patch = patch_of(*sides, gaps)
                    yield FilePatch(call.seq, name, status, added, removed, patch, from_call=True)


def _ended(text: str) -> str:
    return text if not text or text.endswith("\n") else text + "\n"
