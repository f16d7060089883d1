"""Record what changed in the working tree during each turn, as the hook's detached copy sees it."""

import asyncio
import json
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import PurePosixPath
from typing import Any, NamedTuple, get_args

from hushtrail.agents.dialect import HookEvent, has_note
from hushtrail.changes.edits import holds_secrets
from hushtrail.evidence.times import stamp
from hushtrail.hook.git import SECONDS
from hushtrail.hook.tree import MAX_FILE_BYTES, Text, text_of
from hushtrail.protocol import requests
from hushtrail.protocol.plain import plain_text
from hushtrail.protocol.steps import Changed, Effects, End, NoText, Prompt
from hushtrail.relay.hook import Hook, HookGone, SignerCall
from hushtrail.relay.writers import CLOCK_TICK_NS, WRITERS

_MAX_DEPTH = 32
_READ_AT_ONCE = 16  # files
_BATCH_BYTES = 64 * 1024  # small, since other hooks wait while the signer works on one
_BASELINE_SECONDS = 2
_NO_TEXT: dict[str | None, NoText] = {why: why for why in get_args(NoText)}
_CHANGED_SINCE = -1  # the stamp of a path that changed while git was being asked


class Look(NamedTuple):
    root: str
    is_baseline: bool
    as_of_ns: int
    done: asyncio.Event
    turn_began_ns: int | None  # of the turn that it closes
    known: dict[str, Text]  # files that were read before the agent was answered


class Observer:
    """One session's. A prompt starts a new baseline: what changed before it, the person changed."""

    def __init__(self, run_id: str) -> None:
        self._run_id = run_id
        self._is_new = True
        self._root: str | None = None
        self._note = b""  # the hook's, with the text of each dirty file
        self._stamps: dict[str, int] | None = None  # of the paths that were dirty at the last look
        self._turn_began_ns: int | None = None
        self._latest = asyncio.Event()
        self._latest.set()
        self._one_at_a_time = asyncio.Lock()

    async def plan(self, hook: Hook, hook_event: HookEvent) -> Look | None:
        """The look that this event calls for. Give it to `observe` once the hook is answered."""
        is_first, self._is_new = self._is_new, False
        if any(isinstance(step, End) for step in hook_event.steps):
            return None
        cwd = plain_text(hook_event.cwd or hook.cwd)
        if is_first:
            with suppress(HookGone):
                self._root = await _work_tree(hook, cwd)
        if self._root is None:
            return None
        now, began = time.time_ns() - CLOCK_TICK_NS, self._turn_began_ns
        if WRITERS.note(self._run_id, hook_event.steps, cwd):
            await self._before_a_write(self._root, hook, now)
            return None
        ends_turn = has_note(hook_event, "turn.end")
        if not (is_first or ends_turn or any(isinstance(s, Prompt) for s in hook_event.steps)):
            return None
        self._turn_began_ns, self._latest = None if ends_turn else now, asyncio.Event()
        known = await self._read_written(self._root, hook, began) if ends_turn and began else {}
        return Look(self._root, not ends_turn, now, self._latest, began, known)

    async def _before_a_write(self, root: str, hook: Hook, now: int) -> None:
        """A person's lines can be told from the call's only if the baseline comes before it."""
        if self._turn_began_ns is None:  # no prompt began this turn
            self._turn_began_ns, self._latest = now, asyncio.Event()
            with suppress(HookGone):
                await self._look(Look(root, True, now, self._latest, None, {}), hook)
            self._latest.set()
        elif not self._latest.is_set():
            with suppress(TimeoutError):
                await asyncio.wait_for(self._latest.wait(), _BASELINE_SECONDS)

    async def _read_written(self, root: str, hook: Hook, began: int) -> dict[str, Text]:
        """The person may type in these very files while git is still being asked."""
        known = {}
        paths = [p for p in WRITERS.written_by(self._run_id, began) if p.startswith(f"{root}/")]
        with suppress(HookGone):
            for path in paths[-_READ_AT_ONCE:]:
                if part := await hook.read(path, 0, MAX_FILE_BYTES + 1):
                    known[path[len(root) + 1 :]] = text_of(part[1])
        return known

    async def observe(self, look: Look, hook: Hook, call: SignerCall) -> None:
        try:
            effects, changes = await self._look(look, hook)
            for batch in _batches(changes):
                await call(requests.Report(self._run_id, [*batch]))
            if effects:
                await call(requests.Report(self._run_id, [effects]))
        finally:
            look.done.set()

    async def finish(self) -> None:
        """Before the run ends, wait for the last turn's observation."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self._latest.wait(), SECONDS + 1)

    async def _look(self, look: Look, hook: Hook) -> tuple[Effects | None, list[Changed]]:
        async with self._one_at_a_time:
            before, self._stamps, note, self._note = self._stamps, None, self._note, b""
            question = json.dumps([look.root, look.turn_began_ns is not None, look.known]).encode()
            answer, _, self._note = (await hook.effects(question + b"\0" + note)).partition(b"\0")
            if not answer:
                return None, []
            dirty, stamps, changes = json.loads(answer)
            effects = self._compare(look, before, dirty, stamps)
        return effects, list(self._own(look, stamps, changes))

    def _compare(
        self, look: Look, before: dict[str, int] | None, dirty: list[str], stamps: dict[str, int]
    ) -> Effects | None:
        self._stamps = {path: stamps[path] for path in dirty}
        changed = [path for path, stamp in stamps.items() if (before or {}).get(path) != stamp]
        is_baseline = look.is_baseline or before is None
        if is_baseline:  # the agent is at work already, and its changes are not to pass for old
            late = {path for path in changed if stamps[path] > look.as_of_ns}
            self._stamps |= dict.fromkeys(late, _CHANGED_SINCE)
            changed = [path for path in changed if path not in late]
            if before is not None and not changed:
                return None
        return Effects("git", sorted(map(plain_text, changed)), is_baseline)

    def _own(self, look: Look, stamps: dict[str, int], changes: list[Any]) -> Iterator[Changed]:
        """Leave out what a person or another session is more likely to have changed."""
        began = look.turn_began_ns or 0
        for path, before, after in changes:
            old, new, at = Text(*before), Text(*after), stamps[path]
            is_late = at > look.as_of_ns + CLOCK_TICK_NS // 2
            if is_late and path not in look.known:
                continue
            if look.is_baseline:  # the turn was broken off, and nothing says when
                if not WRITERS.was_in_a_call(self._run_id, began, at):
                    continue
            elif WRITERS.is_anothers(self._run_id, began, f"{look.root}/{path}", at):
                continue
            step = Changed(look.root, plain_text(path), "modified", stamp(began / 1e9))
            step.occurred_at = stamp((at if at and not is_late else look.as_of_ns) / 1e9)
            if "missing" in (old.no_text, new.no_text):
                step.status = "added" if old.no_text == "missing" else "deleted"
            why: NoText | None = "secret" if holds_secrets(path) else _NO_TEXT.get(new.no_text)
            step.no_text = why or _NO_TEXT.get(old.no_text)
            if not step.no_text:
                step.old, step.new = plain_text(old.text), plain_text(new.text)
            yield step


def _batches(changes: list[Changed]) -> Iterator[list[Changed]]:
    batch, size = list[Changed](), 0
    for step in changes:
        batch.append(step)
        size += len(step.old) + len(step.new) + len(step.path)
        if size >= _BATCH_BYTES or step is changes[-1]:
            yield batch
            batch, size = [], 0


async def _work_tree(hook: Hook, cwd: str) -> str | None:
    """Found without git, so that a folder which is in no repository starts no process."""
    folder = PurePosixPath(cwd)
    for candidate in [folder, *folder.parents][:_MAX_DEPTH] if folder.is_absolute() else ():
        for sign in (".git/HEAD", ".git"):  # the second is a file in a linked work tree
            if await hook.read(str(candidate / sign), 0, 0):
                return str(candidate)
    return None
