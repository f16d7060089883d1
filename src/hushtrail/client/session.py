"""The run of one session, and those that continue it. Safe to share among threads."""

import logging
import os
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from contextvars import ContextVar
from typing import Any, Literal

from hushtrail.client.channel import Channel
from hushtrail.client.fail_mode import FailMode
from hushtrail.client.sizes import TooLarge
from hushtrail.errors import HushtrailError
from hushtrail.evidence.canonical import canonical
from hushtrail.evidence.commitments import digest_of
from hushtrail.home.outages import gap_request
from hushtrail.protocol import requests, steps
from hushtrail.protocol.plain import plain, plain_text
from hushtrail.tools import may_discard_work
from hushtrail.transport import environment, host, outages

log = logging.getLogger("hushtrail")

_MAX_REOPENINGS = 8  # threads that all come late end one another's runs

# The session of the innermost `with client.run(...)` block.
current: ContextVar["Session | None"] = ContextVar("hushtrail_session", default=None)


class Session:
    def __init__(
        self,
        channel: Channel,
        start: requests.Start,
        *,
        hooked: tuple[str, str] | None = None,
        digest_results: bool = False,
        fail_mode: FailMode | None = None,
    ) -> None:
        """`hooked` is an agent and its id for a session, whose run the agent's hooks may have."""
        self.run_id = ""
        self.is_closed = False
        self.pid = os.getpid()
        self.fail_mode = fail_mode or FailMode(channel)
        self.unfinished: set[Callable[[], object]] = set()  # each records what it has, at the end
        self.asked: dict[str, steps.ToolUse] = {}  # the latest calls that models asked for
        self._channel = channel
        self._is_guest = hooked is not None
        self._name = hooked or (start.origin, os.urandom(16).hex())
        self._key = start.session = outages.session_hash(*self._name)
        self._start = start
        self._digest_results = digest_results
        self._wanted_whole: set[str] = set()
        self._owns_run = False
        self._is_late = False
        self._has_missed = False
        self._lock = threading.RLock()
        self._home = plain_text(os.path.expanduser("~"))

    def open(self, ended: str = "") -> str:
        """Find or start the run, unless there is one other than `ended`."""
        with self._lock:
            if self.run_id == ended:
                self.run_id = self._join() or self._begin()
            return self.run_id

    def _join(self) -> str:
        if not (self._is_guest or self._has_missed):  # for a gap, the signer starts a run itself
            return ""
        found = self._channel.call(requests.Find(self._key, joins=True))
        if found.run and found.run.run_id != self.run_id:
            self._owns_run = not self._is_guest
        self._is_late = (
            self._is_guest
            and found.has_ended
            and "hook" in self._channel.call(requests.SessionPast(self._key)).origins
        )
        self._start.is_afterthought = self._is_late
        return found.run.run_id if found.run else ""

    def _begin(self) -> str:
        run_id = self._channel.call(self._start).run_id
        self._owns_run = True
        self.fail_mode.ask()  # while it can be asked
        return run_id

    def report(self, *batch: steps.AnyStep) -> requests.Verdict | None:
        """Return once the steps are durable. What is past the limit is recorded as a gap."""
        try:
            return self._send(list(batch))
        except TooLarge as error:
            return self._send(steps.too_large(type(batch[0]).__name__.lower(), error.size))

    def _send(self, batch: list[steps.AnyStep]) -> requests.Verdict | None:
        run_id = self.run_id or self.open()
        for _ in range(_MAX_REOPENINGS):
            try:
                return self._send_to(run_id, batch)
            except HushtrailError as error:
                if error.code != "run_ended":
                    raise
            # It ended for being idle, or with its session. One that continues it takes the steps.
            run_id = self.open(ended=run_id)
        return self._send_to(run_id, batch)

    def _send_to(self, run_id: str, batch: list[steps.AnyStep]) -> requests.Verdict | None:
        if self._has_missed:
            self._sign_gaps()
        if self.is_closed or self._is_late:  # nothing would come to end this run
            batch = [*batch, steps.End()]
        return self._channel.call(requests.Report(run_id, batch, working_directory(), self._home))

    def withhold(self, passages: list[requests.Passage]) -> list[requests.Shielded]:
        run_id = self.open()
        try:
            return self._channel.call(requests.Withhold(run_id, passages))
        except HushtrailError as error:
            if error.code != "run_ended":
                raise
        return self._channel.call(requests.Withhold(self.open(ended=run_id), passages))

    def wait(self, verdict: requests.Verdict, seconds: float) -> requests.Verdict:
        """Wait for the answer to a held call. The verdict is still `ask` if none came."""
        deadline = time.monotonic() + seconds
        while verdict.approval_id:
            left = max(0.0, deadline - time.monotonic())
            verdict = self._channel.call(
                requests.AwaitApproval(self.run_id, verdict.approval_id, left)
            )
            if time.monotonic() >= deadline:
                break
        return verdict

    def decide(self, step: steps.Decide) -> requests.Verdict:
        self._survey(step.call)
        if verdict := self.report(step):
            if verdict.send_result:
                self._wanted_whole.add(step.call.call_id)
            return verdict
        self.fail_mode.ask()
        decision: Literal["flag", "deny"] = "flag" if self.fail_mode.is_open else "deny"
        reason = "The call is too large to decide on, so fail_mode decided."
        return requests.Verdict(step.call.call_id, decision, ["call.too_large"], [reason])

    def _survey(self, call: steps.ToolUse) -> None:
        """Look here for the work that a git command would throw away."""
        command = call.args.get("command") if isinstance(call.args, dict) else call.args
        if isinstance(command, str | list) and may_discard_work(str(command)):
            from hushtrail.hook.survey import look
            from hushtrail.policy.survey import Survey, call_of  # a shell parser is slow to import

            call.seen = Survey(call_of(call, working_directory()), self._home, ()).answered_by(look)

    def refusal(self, call: steps.ToolUse) -> requests.Verdict | None:
        """The denial of a call that could not be recorded, if the signer has one."""
        where = working_directory(), self._home
        with suppress(Exception):  # whatever kept it from being recorded may come again
            return self._channel.call(requests.Consult(self._key, call, *where, self._start.policy))
        return None

    def complete(self, step: steps.Complete) -> None:
        if self._digest_results and step.call_id not in self._wanted_whole:
            step.result = digest_of(canonical(step.result))
        self._wanted_whole.discard(step.call_id)
        self.report(step)

    def admits(self) -> bool:
        """Whether something that is to be recorded afterwards may begin."""
        if self.fail_mode.is_open or self.fail_mode.ask():
            return True
        self.note_miss(HushtrailError("the signer cannot be reached. Run `hushtrail doctor`."))
        return self.fail_mode.is_open

    def attempt(self, work: Callable[[], object]) -> bool:
        """Record something without raising. Return False if it failed and fail_mode is closed."""
        try:
            work()
        except Exception as error:
            self.note_miss(error)
            self.fail_mode.ask()
            return self.fail_mode.is_open
        return True

    def note_miss(self, error: Exception) -> None:
        """Leave a note that becomes a signed gap."""
        with self._lock:
            if not self._has_missed:  # other errors can quote what was to be recorded
                why = error if isinstance(error, HushtrailError) else type(error).__name__
                log.warning("hushtrail: not recording: %s", why)
            self._has_missed = True
            with suppress(OSError):
                outages.note(self._channel.route.notes_home, *self._name)

    def _sign_gaps(self) -> None:
        """Now, since the signer's own turn might come only after the run has ended."""
        with self._lock:
            if self._has_missed:
                self._channel.call(requests.LogSize())  # while it is down, the notes stay as one
                home = self._channel.route.notes_home
                for outage in outages.claim(home, self._key):
                    self._channel.call(*gap_request(outage))
                    outages.forget(home, outage)
                self._has_missed = False

    def end(self, reason: str, unchecked: Sequence[str] = ()) -> None:
        """End the run, unless it is the hooks'."""
        for finish in list(self.unfinished):
            finish()
        with self._lock:
            if self.is_closed:
                return
            if self._has_missed:
                self.open(ended=self.run_id)
                self._sign_gaps()
            if self._owns_run:
                try:
                    ending = steps.End(reason, list(unchecked))
                    self._channel.call(requests.Report(self.run_id, [ending]))
                except HushtrailError as error:
                    if error.code != "run_ended":
                        raise
            self.is_closed = True


def start_here(agent: str, model: str | None = None, **related: Any) -> requests.Start:
    """A run of this process, under the policy that HUSHTRAIL_POLICY names or else the signer's."""
    cwd = working_directory()
    facts = plain(host.facts(cwd) | {"model": model}, set())
    return requests.Start(
        plain(agent, set()), cwd=cwd, policy=named_policy(), facts=facts, **related
    )


def named_policy() -> str | None:
    return os.path.expanduser(environment.setting("POLICY")) or None


def working_directory() -> str:
    try:
        return plain_text(os.getcwd())
    except FileNotFoundError:
        return ""
