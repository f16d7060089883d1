"""What the timeline says about one call or event."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from hushtrail.evidence.events import AnyEvent, PolicyDecision, RuleCount, ToolCall
from hushtrail.reports.pages import VaultItem
from hushtrail.reports.readable import Section, in_clear, readable
from hushtrail.reports.values import joined, words

Styled = tuple[str, str]  # text that is already safe to print, and its style
Items = Mapping[int, VaultItem]  # by run_seq; empty unless the vault was asked

_STATES = {"not_retained": "not retained", "too_large": "too large to keep", "erased": "erased"}


@dataclass
class Entry:
    """A headline behind a mark, and what is shown beneath it."""

    mark: Styled
    headline: list[Styled]
    notes: list[Styled] = field(default_factory=list)
    bodies: list[Section] = field(default_factory=list)
    continued: list[str] = field(default_factory=list)  # further lines of the headline
    outcome: Styled = ("", "")
    spaced: bool = False  # set apart from what came before

    def add_body(self, event: AnyEvent, items: Items, call: ToolCall | None = None) -> bool:
        """Show the vault's item, or else the text in the record. Return whether there was one."""
        body = items.get(event.run_seq, {}).get("content", in_clear(event.data.body))
        if body is not None:
            self.bodies += readable(event.data, body, call)
        return body is not None

    def note_unavailable(self, title: str, event: AnyEvent, items: Items) -> None:
        if state := words(items.get(event.run_seq, {}).get("state")):
            self.notes.append((f"{title}: {_STATES.get(state, state)}", "dim"))

    def note_late(self, events: Iterable[AnyEvent]) -> None:
        if late := [event.data for event in events if event.data.recorded_late]:
            is_local = any(isinstance(data, PolicyDecision) for data in late)
            self.notes.append(("recorded late" + ", and decided locally" * is_local, "yellow"))

    def note_mistyped(self, event: AnyEvent) -> None:
        if event.mistyped:
            self.notes.append((f"malformed, and not shown: {joined(*event.mistyped)}", "yellow"))

    def note_scrubbed(self, event: AnyEvent, where: str = "") -> None:
        redaction = event.data.redaction
        if redaction is None or event.type == "secret.withheld":
            return
        kinds, names = _kinds(redaction.rules), joined(*map(words, redaction.names))
        label = joined("scrubbed", where, by=" from the ")
        if kinds or names or redaction.count:
            what = joined(kinds, names and f"({names})", by=" ") or str(redaction.count)
            self.notes.append((f"{label}: {what}", "magenta"))
        if redaction.client and (by_client := _kinds(redaction.client.rules)):
            self.notes.append((f"{label} by the client: {by_client}", "magenta"))


def _kinds(rules: Iterable[RuleCount]) -> str:
    return joined(*(words(r.kind) + (f" x{r.count}" if r.count > 1 else "") for r in rules))
