"""Record which paths changed during each turn, as git tells the hook's detached copy."""

import asyncio
import json
import time
from contextlib import suppress
from pathlib import PurePosixPath
from typing import NamedTuple

from hushtrail.agents.dialect import HookEvent, has_note
from hushtrail.hook.effects import SECONDS
from hushtrail.protocol import requests
from hushtrail.protocol.plain import plain_text
from hushtrail.protocol.steps import Effects, End, Prompt
from hushtrail.relay.hook import Hook, HookGone, SignerCall

_MAX_DEPTH = 32
_CLOCK_TICK_NS = 10_000_000  # files are stamped by a coarse clock
_CHANGED_SINCE = -1  # the stamp of a path that changed while git was being asked


class Look(NamedTuple):
    root: str
    is_baseline: bool
    as_of_ns: int
    done: asyncio.Event


class Observer:
    """One session's. A prompt starts a new baseline: what changed before it, the person changed."""

    def __init__(self, run_id: str) -> None:
        self._run_id = run_id
        self._is_new = True
        self._root: str | None = None
        self._head = ""
        self._stamps: dict[str, int] | None = None  # of the paths that were dirty at the last look
        self._latest = asyncio.Event()
        self._latest.set()
        self._one_at_a_time = asyncio.Lock()

    async def plan(self, hook: Hook, hook_event: HookEvent) -> Look | None:
        """The look that this event calls for. Give it to `observe` once the hook is answered."""
        is_first, self._is_new = self._is_new, False
        if any(isinstance(step, End) for step in hook_event.steps):
            return None
        if is_first:
            with suppress(HookGone):
                self._root = await _work_tree(hook, plain_text(hook_event.cwd or hook.cwd))
        ends_turn = has_note(hook_event, "turn.end")
        is_due = is_first or ends_turn or any(isinstance(step, Prompt) for step in hook_event.steps)
        if self._root is None or not is_due:
            return None
        self._latest = asyncio.Event()
        return Look(self._root, not ends_turn, time.time_ns() - _CLOCK_TICK_NS, self._latest)

    async def observe(self, look: Look, hook: Hook, call: SignerCall) -> None:
        try:
            async with self._one_at_a_time:
                question = [look.root, self._head, list(self._stamps or ())]
                step = self._compare(look, await hook.effects(json.dumps(question).encode()))
                if step:
                    await call(requests.Report(self._run_id, [step]))
        finally:
            look.done.set()

    async def finish(self) -> None:
        """Before the run ends, wait for the last turn's observation."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self._latest.wait(), SECONDS + 1)

    def _compare(self, look: Look, answer: bytes) -> Effects | None:
        before, self._stamps = self._stamps, None
        if not answer:
            return None
        self._head, dirty, stamps = json.loads(answer)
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


async def _work_tree(hook: Hook, cwd: str) -> str | None:
    """Found without git, so that a folder which is in no repository starts no process."""
    folder = PurePosixPath(cwd)
    for candidate in [folder, *folder.parents][:_MAX_DEPTH] if folder.is_absolute() else ():
        for sign in (".git/HEAD", ".git"):  # the second is a file in a linked work tree
            if await hook.read(str(candidate / sign), 0, 0):
                return str(candidate)
    return None
