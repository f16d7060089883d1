"""Report one session's events together with what its transcripts have gained."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

from hushtrail.agents.dialect import Dialect, HookEvent, file_id, has_note
from hushtrail.protocol import requests
from hushtrail.protocol.plain import plain_text
from hushtrail.protocol.steps import AnyStep, End, Note
from hushtrail.protocol.wire import Ticket
from hushtrail.relay.effects import Observer
from hushtrail.relay.hook import Hook, HookGone, SignerCall
from hushtrail.relay.shield import SessionShield
from hushtrail.relay.transcript import Transcript, Unreported
from hushtrail.relay.turns import Turns

Pause = Callable[[], Awaitable[None]]

# What a hook reads before it answers. The rest is left to a detached copy of it.
_CHUNK = 256 * 1024
_NEW_BYTES = 1024 * 1024
_OLD_BYTES = 8 * 1024 * 1024  # hashed once, after a restart or a resume
_REHASHED_BYTES = 1024 * 1024
_DETACHED_CHUNK = 32 * 1024  # small, since other hooks wait while one is handled
_ENDING_SECONDS = 1.5
_LEARNING_SECONDS = 30  # agents give a hook 60 at the least
_LONGEST_LINE = 16 * 1024 * 1024  # a longer one is learned from in pieces
_LAG_PAUSES = (0.002, 0.005, 0.02, 0.05, 0.1, 0.3)  # for a transcript that is behind its hook
_SEARCH_PAUSES = (0.002, 0.005, *[0.01] * 30)  # Claude Code's lags by up to 90 ms


class Session:
    """Lives in memory only. After any failure it is dropped, and made again from the ledger."""

    def __init__(self, dialect: Dialect, name: str, opened: requests.Opened) -> None:
        self.memory = opened.memory
        self.is_dropped = False
        self.follower = dialect.follower()
        self.observer = Observer(opened.run_id)
        self.shield = SessionShield(dialect, opened)
        self.turns = Turns(dialect)
        self._dialect = dialect
        self.name = name
        self.opened = opened
        self._transcripts: dict[str, Transcript] = {}
        self._learned_to: dict[Transcript, int] = {}  # where that is ahead of the hash
        self._turn = asyncio.Lock()
        self._is_catching_up = False
        self._resumed_unseen = False  # it has resumed, and no hook has named its transcript since

    def transcripts_of(self, hook_event: HookEvent) -> list[Transcript]:
        found = []
        if not hook_event.transcripts:
            self._resumed_unseen |= hook_event.resumed
        for file in hook_event.transcripts:
            key = file_id(self.name, file)
            if key not in self._transcripts:
                marked, resumed = (
                    self.opened.marks.get(key),
                    hook_event.resumed or self._resumed_unseen,
                )
                new = Transcript(self._dialect, self.follower, file, key, marked, resumed)
                new.may_be_rewritten, self._resumed_unseen = self._resumed_unseen, False
                self._transcripts[key] = new
            self._transcripts[key].file = file
            found.append(self._transcripts[key])
        return found

    async def report(
        self, hook: Hook, call: SignerCall, hook_event: HookEvent
    ) -> requests.Verdict | None:
        async with self._turn:
            unreported = Unreported()
            with suppress(HookGone):
                await self._read_all(hook, call, hook_event, unreported)
                if hook_event.steps and not _is_ending(hook_event):
                    for transcript in self.transcripts_of(hook_event):
                        await self._learn_ahead(transcript, hook, call, unreported)
            if _is_ending(hook_event):
                await self.observer.finish()
            self.follower.settle(hook_event)
            transcripts = self.transcripts_of(hook_event)
            if _is_ending(hook_event) and any(t.has_unreported_lines for t in transcripts):
                unreported.steps.append(Note("capture.gap", {"reason": "transcript_unread"}))
            own = transcripts[0] if transcripts else None
            for step in hook_event.steps:
                step.mark, step.model = own.mark() if own else None, hook_event.model
            caught_up = not self._unlearned(own) if own and own.exists else None
            if hook.is_retry:  # the event may be recorded already, but not these lines
                await self._send(call, unreported, caught_up)
                unreported = Unreported()
            unreported.steps += hook_event.steps
            where = hook_event.cwd or hook.cwd, hook.home
            return await self._send(
                call, unreported, caught_up, hook.ticket("report"), where, hook_event
            )

    async def follow(self, hook: Hook, call: SignerCall, hook_event: HookEvent) -> None:
        """Report what the transcript has gained while this event's hook waits."""
        async with self._turn:
            for transcript in self.transcripts_of(hook_event)[-1:]:
                unreported = Unreported()
                await transcript.read(hook, call, _CHUNK, unreported)
                await self._send(call, unreported, None)

    async def _read_all(
        self, hook: Hook, call: SignerCall, hook_event: HookEvent, into: Unreported
    ) -> None:
        named = self.transcripts_of(hook_event)
        for transcript in named:
            transcript.may_be_rewritten |= has_note(hook_event, "context.compacted")
            await self._read_inline(transcript, hook, call, hook_event, into)
        for seconds in _SEARCH_PAUSES if hook_event.search else _LAG_PAUSES:
            may_grow = named and (named[-1].exists or hook_event.search)  # a subagent's own is last
            if not (may_grow and self.follower.awaits_lines(hook_event)):
                break
            await asyncio.sleep(seconds)
            await named[-1].read(hook, call, _CHUNK, into)
        if found := self.follower.found_transcripts():
            hook_event.transcripts += found
            for transcript in self.transcripts_of(hook_event)[len(named) :]:
                await self._read_inline(transcript, hook, call, hook_event, into)

    async def _read_inline(
        self,
        transcript: Transcript,
        hook: Hook,
        call: SignerCall,
        hook_event: HookEvent,
        into: Unreported,
    ) -> None:
        ending = _is_ending(hook_event)
        budget = _OLD_BYTES if transcript.length == 0 else 0
        start, deadline = transcript.length, time.monotonic() + _ENDING_SECONDS
        await transcript.read(hook, call, 0 if self._is_catching_up else _CHUNK, into)
        while transcript.behind:
            if ending and transcript.has_unreported_lines:
                has_room = time.monotonic() < deadline
            elif transcript.length < transcript.history:
                has_room = transcript.length < budget and not self._is_catching_up
            else:
                new = transcript.length - max(start, transcript.history)
                has_room = new < _NEW_BYTES and not self._is_catching_up
            if not has_room:
                return
            await transcript.read(hook, call, _CHUNK, into)
        is_short = transcript.length <= _REHASHED_BYTES
        if ending or (is_short and has_note(hook_event, "turn.end")):
            into.steps += filter(None, [await transcript.rehash(hook, lambda: asyncio.sleep(0))])

    def _unlearned(self, transcript: Transcript) -> int:
        return min(transcript.behind, abs(transcript.size - self._learned_to.get(transcript, 0)))

    async def _learn_ahead(
        self, transcript: Transcript, hook: Hook, call: SignerCall, unreported: Unreported
    ) -> None:
        """Recording old lines can wait. Their secrets cannot: this very event may repeat one."""
        if not self._unlearned(transcript):
            return
        await self._send(call, Unreported(text=unreported.text), None)
        unreported.text.clear()
        learned_to = self._learned_to.get(transcript, 0)
        at = max(transcript.length, learned_to if learned_to <= transcript.size else 0)
        deadline, held = time.monotonic() + _LEARNING_SECONDS, bytearray()
        while at < transcript.size and time.monotonic() < deadline:
            limit = min(_CHUNK, transcript.size - at)
            _, data = await hook.read(plain_text(transcript.file.path), at, limit) or (0, b"")
            if not data:
                return
            at += len(data)
            held += data
            if b"\n" in data or at == transcript.size or len(held) > _LONGEST_LINE:
                end = len(held) if at == transcript.size else held.rfind(b"\n") + 1 or len(held)
                await self._send(call, Unreported(text=[held[:end].decode(errors="replace")]), None)
                del held[:end]
                self._learned_to[transcript] = at - len(held)

    def has_detached_work(self, hook_event: HookEvent) -> bool:
        if self._is_catching_up or _is_ending(hook_event):
            return False
        return any(
            t.behind or _needs_rehash(t, hook_event) for t in self.transcripts_of(hook_event)
        )

    async def work_detached(
        self, hook: Hook, call: SignerCall, hook_event: HookEvent, pause: Pause
    ) -> None:
        """Catch up on long transcripts, and at a turn's end hash them again."""
        for transcript in self.transcripts_of(hook_event):
            if transcript.behind:
                await self._catch_up(transcript, hook, call, pause)
            elif _needs_rehash(transcript, hook_event):
                change = await transcript.rehash(hook, pause)
                await self._send(call, Unreported([change] if change else []), True)

    async def _catch_up(
        self, transcript: Transcript, hook: Hook, call: SignerCall, pause: Pause
    ) -> None:
        self._is_catching_up = True
        try:
            while transcript.behind and not self.is_dropped:
                async with self._turn:
                    unreported = Unreported()
                    await transcript.read(hook, call, _DETACHED_CHUNK, unreported)
                    await self._send(call, unreported, not self._unlearned(transcript))
                await pause()
        finally:
            self._is_catching_up = False

    async def _send(
        self,
        call: SignerCall,
        unreported: Unreported,
        caught_up: bool | None,
        ticket: Ticket | None = None,
        where: tuple[str, str] = ("", ""),
        hook_event: HookEvent | None = None,
    ) -> requests.Verdict | None:
        steps: list[AnyStep] = unreported.steps
        steps[:0] = self.shield.confirmed(steps, unreported.text, hook_event)
        if not steps and not unreported.text:
            return None
        learn = "\n".join(unreported.text)
        verdict = await call(
            requests.Report(self.opened.run_id, steps, *where, learn, caught_up), ticket
        )
        self.turns.note(steps, hook_event)
        return verdict


def _is_ending(hook_event: HookEvent) -> bool:
    return any(isinstance(step, End) for step in hook_event.steps)


def _needs_rehash(transcript: Transcript, hook_event: HookEvent) -> bool:
    return transcript.length > _REHASHED_BYTES and has_note(hook_event, "turn.end")
