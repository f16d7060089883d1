"""What has been recorded of a session before, and so where and what an import adds."""

from collections.abc import Sequence
from functools import cached_property

from hushtrail.agents.history import Source
from hushtrail.agents.tools import identity_of
from hushtrail.client.channel import Channel
from hushtrail.importer.entries import IsNew
from hushtrail.importer.recorded import Recorded
from hushtrail.protocol.requests import Resolve, SessionPast
from hushtrail.protocol.steps import AnyStep, Called, Complete, Message
from hushtrail.reports.pages import run_events
from hushtrail.transport.outages import session_hash


class Past:
    def __init__(self, channel: Channel, sources: Sequence[Source]) -> None:
        self._channel, self._main = channel, sources[0]
        self._has_subagents = len(sources) > 1
        name = self._main.thread.session or ""
        self.session = session_hash(self._main.agent, name)
        past = channel.call(SessionPast(self.session))
        self.marks, self._runs = past.marks, past.runs
        self.is_hooked = bool(set(past.origins) - {"import"})
        self._is_open = bool(past.runs) and channel.call(Resolve(past.runs[0])).ended is None
        self._is_live = self._is_open and past.origins[0] != "import"
        # A new run of the session would end the one that hooks are writing.
        self._aside = session_hash(self._main.agent, f"{name}/history")
        self.goes_to = self._aside if self._is_live else self.session

    def interrupted_run(self) -> str | None:
        """Going on in the same run lets the calls that it left open get their results."""
        return self._runs[0] if self._is_open and not self._is_live else None

    @cached_property
    def lacks(self) -> IsNew:
        """The runs are read only for a session that has new lines, and before any is sent."""
        recorded = self._recorded() if self._runs or self._main.relatives else None
        repeats = _Repeats() if self._has_subagents else None
        return lambda step, file, length: (
            not (repeats and repeats.holds(step, file))
            and (recorded is None or recorded.lacks(step, length))
        )

    def _recorded(self) -> Recorded:
        channel, main = self._channel, self._main
        recorded = Recorded(hooks_every_call=main.history.dialect.descriptor.hooks_every_call)
        for run_id in reversed(self._runs):
            recorded.add_run(run_events(channel, run_id), is_marked=not self.is_hooked)
        if self._is_live:
            recorded.expect_hooks()
        others = [session_hash(main.agent, name) for name in main.relatives]
        for session in [*others, self._aside] if self.is_hooked else others:
            for run_id in channel.call(SessionPast(session)).runs:
                events = run_events(channel, run_id)
                recorded.add_run(events, is_relative=session != self._aside)
        return recorded


class _Repeats:
    """Notices a call that an earlier file of the same import had too."""

    def __init__(self) -> None:
        self._first_in: dict[int, str] = {}
        self._repeated: set[tuple[str, str]] = set()

    def holds(self, step: AnyStep, file: str) -> bool:
        if isinstance(step, Complete):
            return (file, step.call_id) in self._repeated
        calls = step.calls if isinstance(step, Message) else ()
        calls = (step.call,) if isinstance(step, Called) else calls
        is_repeat = any(self._first_in.setdefault(identity_of(use), file) != file for use in calls)
        if is_repeat and isinstance(step, Called):
            self._repeated.add((file, step.call.call_id))
        return is_repeat
