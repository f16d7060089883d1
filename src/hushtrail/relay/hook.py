"""One running hook, as the relay sees it. The relay opens none of the agent's files itself."""

import asyncio
import json
import os
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Protocol

from hushtrail.agents import AGENTS
from hushtrail.policy.survey import Survey, call_of
from hushtrail.protocol import steps
from hushtrail.protocol.requests import Answer, Request
from hushtrail.protocol.wire import Ticket
from hushtrail.transport import link

_READ_SECONDS = 3
_FACTS_SECONDS = 8


class SignerCall(Protocol):
    """Calls the signer as the user who runs the hook."""

    def __call__(
        self, request: Request[Answer], ticket: Ticket | None = None
    ) -> Awaitable[Answer]: ...


class HookGone(Exception):
    """The hook has ended or stalled. What it had already sent is recorded all the same."""


class Hook:
    def __init__(
        self,
        header: dict[str, str],
        payload: bytes,
        send: Callable[[bytes], None],
        receive: Callable[[], Awaitable[bytes]],
    ) -> None:
        self.agent = header["agent"]
        self.payload = payload
        self.size = int(header["size"])
        self.cwd, self.home = header["cwd"], header["home"]
        self.policy = header["policy"] or None
        if self.policy and self.policy.startswith("~/"):
            self.policy = self.home + self.policy[1:]
        self.hushtrail_home = header.get("hushtrail_home", "")
        self.trace = header.get("trace", "")  # HUSHTRAIL_TRACE, as the agent has it
        self.account = header.get("account") or os.path.basename(self.home.rstrip("/"))
        self.is_retry = header["attempt"] != "0"
        self.denial = ""  # the output for a call that is denied, even if it goes unrecorded
        self._surveys = "surveys" in header  # a hook that was installed earlier would fail
        self.is_shielded = header.get("shield") == "1"  # as the hook has it noted
        self._notes_shield = "shield" in header
        self._is_patient = "patient" in header
        self._id = header["id"]
        self._send = send
        self._receive = receive
        self._is_gone = False

    def ticket(self, purpose: str) -> Ticket:
        return Ticket(f"{self._id}/{purpose}".encode(), self.is_retry)

    async def read(self, path: str, offset: int, limit: int) -> tuple[int, bytes] | None:
        """A file's size and a part of it, or None if it cannot be read."""
        if "\0" in path:
            return None
        reply = await self._ask(link.READ + link.pack(path, str(offset), str(limit)), _READ_SECONDS)
        return (int.from_bytes(reply[:8], "big"), reply[8:]) if reply else None

    async def facts(self, cwd: str) -> dict[str, str | None]:
        with suppress(HookGone, ValueError, AttributeError):
            facts = json.loads(await self._ask(link.FACTS + link.pack(cwd), _FACTS_SECONDS))
            return {name: value for name, value in facts.items() if isinstance(value, str)}
        return {}

    async def effects(self, question: bytes) -> bytes:
        """A hook that is too old for surveys would not understand this question either."""
        return await self._ask(link.EFFECTS + question, _FACTS_SECONDS) if self._surveys else b""

    async def survey(self, use: steps.ToolUse, cwd: str) -> None:
        """Add to a call what its decision needs to know of the agent's disk."""
        survey = Survey(call_of(use, cwd), self.home, AGENTS)
        if survey.questions and self._surveys:
            with suppress(HookGone):
                use.seen = survey.answers(
                    await self._ask(link.SURVEY + survey.questions, _FACTS_SECONDS)
                )

    def answer(self, output: str, *, stay: bool = False) -> None:
        """Let the agent go on. With `stay`, a detached copy of the hook goes on reading."""
        self._send((link.ANSWER_AND_STAY if stay else link.ANSWER) + output.encode())

    def answer_spooled(self, output: str) -> None:
        self._send(link.SPOOLED + link.pack(output, self.denial))

    def note_shield(self, is_on: bool, *trap: str) -> None:
        if self._notes_shield:
            self._send(link.SHIELD + link.pack("on" if is_on else "", *trap))

    def keep_waiting(self, why: str) -> None:
        self._send(link.WAIT + why.encode())

    async def until_ended(self) -> None:
        """Only while no question is open: the hook then sends nothing."""
        with suppress(OSError, EOFError):
            while True:
                await self._receive()  # a late reply

    def say_busy(self) -> None:
        if self._is_patient:
            self._send(link.BUSY)

    def fail(self, message: str) -> None:
        """Have the hook note a gap and follow fail_mode."""
        self._send(link.FAILED + link.pack(message, self.denial))

    async def _ask(self, question: bytes, seconds: float) -> bytes:
        if not self._is_gone:
            with suppress(OSError, EOFError):
                self._send(question)
                async with asyncio.timeout(seconds):
                    return await self._receive()
        self._is_gone = True  # a late reply would be taken for the answer to the next question
        raise HookGone


def is_too_large(hook: Hook) -> bool:
    return hook.size > len(hook.payload)
