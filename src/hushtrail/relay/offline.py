"""Serve hooks while a remote signer is away: decide by its snapshot, scrub, and spool."""

import hashlib
import re
import time
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TypeVar

from msgspec import Struct
from msgspec.structs import asdict, replace

from hushtrail.agents.dialect import Dialect, Follower, HookEvent
from hushtrail.client.spool import Spool
from hushtrail.errors import HushtrailError
from hushtrail.evidence.times import stamp
from hushtrail.files import write_durably
from hushtrail.policy import Decision, Places, Policy
from hushtrail.protocol import requests
from hushtrail.protocol.plain import plain, plain_text
from hushtrail.protocol.steps import (
    AnyStep,
    Claim,
    Complete,
    Decide,
    End,
    Note,
    Observe,
    Prompt,
    ToolUse,
)
from hushtrail.relay.hook import Hook
from hushtrail.relay.parser import Parser
from hushtrail.relay.relay import Relay
from hushtrail.relay.shield import SessionShield
from hushtrail.scrub import Scrubber, markers, mentions_dotenv, printer_of
from hushtrail.signer.arguments import touches_dotenv
from hushtrail.signer.calls import plain_call
from hushtrail.signer.runs import without_credentials
from hushtrail.transport import link
from hushtrail.transport.outages import session_hash

S = TypeVar("S", bound=Struct)

_MAX_SESSIONS = 512
_MAX_CALLS = 256
_CHUNK = 128 * 1024
_LEARNING_SECONDS = 30  # agents give a hook 60 at the least
_CONTENT = ("text", "value", "content", "result", "args")
_MARKER = re.compile(markers.TAG.encode() + b"[0-9a-f]{8}")
_NOT_RESTORED = "It holds a marker of the shield, which only the company's signer can restore."
_FORGOTTEN = (
    "the company's signer cannot be reached, and without it or a transcript this session's earlier "
    "secrets cannot be scrubbed. Connect to its network, or start a new session."
)
_NOT_HELD = "It needs approval, and the company's signer cannot be reached."


class _Session:
    """What must be known of a session in order to scrub it. It lives in memory only."""

    def __init__(self, policy: Policy, trace: Path) -> None:
        self.policy = policy
        self._trace = trace  # an empty file, which says that the session may have shown secrets
        self._is_traced = self._may_lack_secrets = trace.exists()
        self.scrubber = Scrubber(policy.custom_scrub)
        self.follower: Follower | None = None
        self.facts: dict[str, str | None] | None = None
        self._learned_to: dict[str, int] = {}
        self.removed: Counter[str] = Counter()  # from content, since it was last cleared
        self._after_dotenv = False
        self._calls: dict[str, ToolUse] = {}

    def overhear(self, step: AnyStep) -> None:
        if step.mark and step.mark.length:  # the transcript will teach it, if it is still there
            self._may_lack_secrets = True
        else:
            self.scrubbed(step)

    def leave_trace(self) -> None:
        """Tell whoever follows this session next, after a restart, that there is more to know."""
        knows_some = self.scrubber.learned.added or self.scrubber.printers.expects_more
        if (knows_some or self._may_lack_secrets) and not self._is_traced:
            self._trace.parent.mkdir(0o700, exist_ok=True)
            write_durably(self._trace, b"")
            self._is_traced = True

    def can_scrub(self, event: HookEvent) -> bool:
        has_read = any(self._learned_to.get(plain_text(file.path)) for file in event.transcripts)
        has_text = not all(isinstance(step, End) for step in event.steps)
        return has_read or not (self._may_lack_secrets and has_text)

    async def learn(self, hook: Hook, path: str) -> None:
        """Any event may repeat, bare, a secret that only an earlier line gives away."""
        at, held = self._learned_to.get(path, 0), bytearray()
        deadline = time.monotonic() + _LEARNING_SECONDS
        while time.monotonic() < deadline:
            size, data = await hook.read(path, at, _CHUNK) or (at, b"")
            if size < at:  # it was rewritten
                at, held = 0, bytearray()
                continue
            at, is_done = at + len(data), at + len(data) >= size or not data
            held += data
            if is_done or b"\n" in data:
                end = held.rfind(b"\n") + 1
                text = (held if is_done else held[:end]).decode(errors="replace")
                earlier, self._after_dotenv = self._after_dotenv, mentions_dotenv(text)
                self.scrubber.learn(text, dotenv=earlier or self._after_dotenv)
                del held[:end]
                self._learned_to[path] = at - len(held)
            if is_done:
                return
        raise HushtrailError("the transcript is too long to learn its secrets in time.")

    def scrubbed(self, step: AnyStep) -> AnyStep:
        if isinstance(step, Complete):
            return self._result(step)
        if isinstance(step, Decide):
            self._calls[step.call.call_id] = step.call
            if len(self._calls) > _MAX_CALLS:
                del self._calls[next(iter(self._calls))]
        if isinstance(step, Prompt | Observe):
            return self.fields(step, dotenv=step.dotenv)
        opaque = step.content if isinstance(step, Note) else None
        return self.fields(step, dotenv=opaque is not None and mentions_dotenv(str(opaque)))

    def _result(self, step: Complete) -> Complete:
        decided = self._calls.pop(step.call_id, None)
        use = step.call if step.call and step.call.args else decided
        dotenv = any(touches_dotenv(each.args) for each in (use, decided) if each)
        raw, failed = plain(step.result, set()), step.outcome not in ("ok", "done")
        if use and (printer := self.scrubber.printers.of(use.tool, use.args)):
            result = self.scrubber.result(raw, printer, dotenv=dotenv, failed=failed)
        else:
            result = self.scrubber.value(raw, dotenv=dotenv)
        claim = Claim(result.rules, sum(result.rules.values())) if result.rules else None
        return replace(self.fields(replace(step, result=None)), result=result.value, claim=claim)

    def fields(self, struct: S, *, dotenv: bool = False) -> S:
        """Content comes first, since it can show that a word in another field is a secret."""
        values = asdict(struct)
        if isinstance(struct, ToolUse):
            call = plain_call(struct, "")[0]
            values |= {"args": call.args, "seen": {}}
            dotenv = touches_dotenv(call.args)
            if call.kind == "write" and (secret_file := printer_of("read", dict(call.args))):
                self.scrubber.result(call.args.get("content"), secret_file)  # only to learn it
        for name in sorted(values, key=lambda name: name not in (*_CONTENT, "call")):
            if name in _CONTENT:
                scrubbed = self.scrubber.value(plain(values[name], set()), dotenv=dotenv)
                values[name] = scrubbed.value
                self.removed.update(scrubbed.rules)
            else:
                values[name] = self._label(values[name], is_id=name.endswith("_id"))
        return replace(struct, **values)

    def _label(self, value: Any, *, is_id: bool = False) -> Any:
        if isinstance(value, str):
            text = self.scrubber.text(value := plain_text(value)).text
            return hashlib.sha256(value.encode()).hexdigest() if is_id and text != value else text
        if isinstance(value, Struct):
            return self.fields(value)
        if isinstance(value, dict):
            return {name: self._label(each) for name, each in value.items()}
        return type(value)(map(self._label, value)) if isinstance(value, list | tuple) else value


class Offline:
    def __init__(self, folder: str, spool: Spool, relay: Relay) -> None:
        self._traces = Path(folder, "sessions-with-secrets")
        self._relay = relay
        self._spool = spool
        self._parser = Parser(None)
        self._sessions: dict[str, _Session] = {}  # the least recently used first

    async def serve(self, hook: Hook, policy: Policy, places: Places, *, is_doubtful: bool) -> None:
        """An event `is_doubtful` if the signer may have recorded it."""
        dialect, event = await self._parser.parse(hook)
        if event.event == link.FAILED_OUTPUT:
            raise HushtrailError("only the signer can shield a command's output.", "unreachable")
        SessionShield(dialect, requests.Opened("", "", {}, None, policy.shield)).tell(hook, event)
        name = session_hash(dialect.name, event.session or "")
        session, cwd = self._session(name, policy), _cwd(hook, event)
        session.follower = session.follower or dialect.follower()
        session.follower.settle(event)
        verdicts = await _decide(dialect, hook, event, policy, places)
        for file in event.transcripts:
            await session.learn(hook, plain_text(file.path))
        if not session.can_scrub(event):
            raise HushtrailError(_FORGOTTEN, "unreachable")
        if session.facts is None:
            session.facts = await hook.facts(cwd)
            session.facts["repo"] = without_credentials(session.facts.get("repo") or "") or None
        if event.transcripts and event.steps and isinstance(event.steps[-1], End):
            event.steps.insert(-1, Note("capture.gap", {"reason": "transcript_unread"}))
        session.removed.clear()
        steps = [session.scrubbed(replace(step, model=event.model)) for step in event.steps]
        removed = dict(session.removed)
        facts = session.facts | {"model": event.model}
        start = requests.Start(dialect.name, "hook", None, event.resumed, cwd, facts=facts)
        start = replace(session.fields(start), session=name)
        told = [session.fields(verdict) for verdict in verdicts]
        late = requests.HandOver("", 0, stamp(time.time()), start, steps, told, policy.hash)
        late.removed = {} if any(isinstance(step, Complete) for step in steps) else removed
        ticket = hook.ticket("report")
        ticket.retry |= is_doubtful
        session.leave_trace()
        self._spool.add(late, ticket)
        if verdict := verdicts[-1] if verdicts else None:
            session.follower.answered(event, verdict)
        hook.answer_spooled(self._relay.output(dialect, hook, event, verdict, None))

    async def deny(self, hook: Hook, policy: Policy, places: Places) -> None:
        """For an event that goes unrecorded: its call is denied if the snapshot says so."""
        dialect, event = await self._parser.parse(hook)
        await _decide(dialect, hook, event, policy, places)

    def overhear(self, name: str, policy: Policy, steps: Iterable[AnyStep]) -> None:
        """Learn from what went to the signer, where no transcript would teach it again."""
        session = self._session(name, policy)
        for step in steps:
            session.overhear(step)
        session.leave_trace()

    def _session(self, name: str, policy: Policy) -> _Session:
        session = self._sessions.pop(name, None) or _Session(policy, self._traces / name)
        self._sessions[name] = session
        if session.policy is not policy:
            learned = session.scrubber.learned
            session.policy, session.scrubber = policy, Scrubber(policy.custom_scrub, learned)
        if len(self._sessions) > _MAX_SESSIONS:
            del self._sessions[next(iter(self._sessions))]
        return session


def _cwd(hook: Hook, event: HookEvent) -> str:
    return plain_text(event.cwd or hook.cwd).replace("\0", "")


async def _decide(
    dialect: Dialect, hook: Hook, event: HookEvent, policy: Policy, places: Places
) -> list[requests.Verdict]:
    """A denial is noted on the hook, so that it stands whatever fails afterwards."""
    verdicts, cwd = [], _cwd(hook, event)
    for step in event.steps:
        if isinstance(step, Decide):
            await hook.survey(step.call, cwd)
            rules = policy.decide(plain_call(step.call, cwd)[0], places)
            if _MARKER.search(hook.payload):  # as the hook itself will
                rules = Decision("deny", ("shield.marker",), (_NOT_RESTORED,), ())
            is_held = rules.decision == "ask"
            reasons = [*rules.reasons, _NOT_HELD] if is_held else [*rules.reasons]
            decision = "deny" if is_held else rules.decision
            verdicts.append(
                requests.Verdict(step.call.call_id, decision, [*rules.rule_ids], reasons)
            )
            if decision == "deny":
                hook.denial = dialect.reply(verdicts[-1])
    return verdicts
