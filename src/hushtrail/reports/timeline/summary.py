"""The lines that close a timeline: how the run ended, and what it came to."""

from collections import Counter
from collections.abc import Iterable, Iterator

from rich.text import Text

from hushtrail.evidence.calls import JoinedCall
from hushtrail.evidence.events import AnyEvent, PolicyDecision, RunFinal
from hushtrail.reports.timeline.calls import OUTCOMES, outcome_of
from hushtrail.reports.values import counted, elapsed, joined, local_time, words

_ENDINGS = {"idle": "closed for being idle", "policy_changed": "the policy changed"}
_ALARMS = {
    "trace.tamper": ("tampering alert", "bold red"),
    "error": ("error", "bold red"),
    "capture.gap": ("gap", "bold yellow"),
}


class Summary:
    def __init__(self) -> None:
        self._first = self._last = ""
        self._final: RunFinal | None = None
        self._types: Counter[str] = Counter()
        self._decisions: Counter[str] = Counter()
        self._outcomes: Counter[str] = Counter()
        self._scrubbed = 0

    def watch(self, events: Iterable[AnyEvent]) -> Iterator[AnyEvent]:
        """Pass the run's events through, taking note of each."""
        for event in events:
            self._types[event.type] += 1
            self._last = event.happened_at or self._last
            self._first = self._first or self._last
            if isinstance(event.data, RunFinal):
                self._final = event.data
            yield event

    def count_call(self, call: JoinedCall) -> None:
        self._decisions[call.verdict] += 1
        self._outcomes[outcome_of(call)] += 1

    def count_scrubbed(self, shown: Iterable[AnyEvent]) -> None:
        """Quiet records repeat others, so their secrets would be counted twice."""
        for event in shown:
            if event.data.redaction and not isinstance(event.data, PolicyDecision):
                self._scrubbed += event.data.redaction.count

    def lines(self) -> Iterator[Text]:
        if not self._types:
            yield Text("This run has no records.")
            return
        yield Text()
        yield self._ending()
        yield self._calls()
        if remarks := list(self._remarks()):
            yield Text(", ").join(remarks)

    def _ending(self) -> Text:
        first, last = local_time(self._first), local_time(self._last)
        clock = f"{last:%H:%M:%S}" if last else ""
        records = counted(self._types.total(), "record")
        if self._final is None:
            latest = clock and f"the latest at {clock}"
            return Text.assemble(("Still open", "bold yellow"), f": {joined(records, latest)}")
        reason = _ENDINGS.get(self._final.reason) or words(self._final.reason)
        lasted = elapsed(first, last)
        when = joined(
            clock and f"at {clock}",
            lasted and f"after {lasted}",
            "" if reason in ("", "ended") else f"({reason})",
            by=" ",
        )
        return Text.assemble(("Ended", "bold"), when and f" {when}", f", {records}")

    def _calls(self) -> Text:
        parts = []
        for outcome in OUTCOMES | dict(self._outcomes):  # the known ones first, in their order
            if count := self._outcomes[outcome]:
                _, said, style = OUTCOMES.get(outcome, ("", outcome, ""))
                parts.append(Text(f"{count:,} {said}", style))
        total = counted(self._outcomes.total(), "call")
        return Text.assemble(total, ": " if parts else "", Text(", ").join(parts))

    def _remarks(self) -> Iterator[Text]:
        for kind, (noun, style) in _ALARMS.items():
            if self._types[kind]:
                yield Text(counted(self._types[kind], noun), style)
        for decision, said in (("flag", "flagged"), ("ask", "held for approval")):
            if self._decisions[decision]:
                yield Text(f"{counted(self._decisions[decision], 'call')} {said}", "yellow")
        if self._scrubbed:
            yield Text(f"{counted(self._scrubbed, 'value')} scrubbed", "magenta")
