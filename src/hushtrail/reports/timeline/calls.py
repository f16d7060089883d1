"""A tool call, its decision and its result, as one entry."""

from hushtrail.evidence.calls import JoinedCall
from hushtrail.evidence.events import (
    AnyEvent,
    Approval,
    ApprovalRequested,
    Clear,
    Event,
    PolicyDecision,
    ToolCall,
    ToolResult,
    holds,
)
from hushtrail.reports.readable import arguments, in_clear
from hushtrail.reports.timeline.entry import Entry, Items, Styled
from hushtrail.reports.values import duration, joined, size, words

# For each outcome: its mark, its words and its style.
OUTCOMES = {
    "ok": ("✓", "ok", "green"),
    "done": ("•", "done", "green"),
    "failed": ("✗", "failed", "red"),
    "denied": ("⊘", "denied", "bold red"),
    "despite_denial": ("!", "RAN DESPITE THE DENIAL", "bold reverse red"),
    "rejected": ("⊘", "rejected", "yellow"),
    "interrupted": ("✗", "interrupted", "yellow"),
    "no_result": ("?", "no result", "yellow"),
    "pending": ("…", "no result yet", "dim"),
}
_DECISIONS = {
    "flag": ("flagged", "yellow"),
    "ask": ("held for approval", "yellow"),
    "deny": ("denied", "red"),
}
_TARGETS = ("query", "pattern", "url", "file_path", "notebook_path", "paths", "path", "glob")
_TOOL_WIDTH = 5
_LATE = "first seen afterwards, so policy did not decide on it"
_CHANNELS = {
    "agent_prompt": "at the agent's own prompt",
    "agent": "an agent",
    "timeout": "nobody answered in time",
    "incident": "the run was quarantined",
    "unasked": "by the agent itself, which asked nobody",
    "abandoned": "the call ended unanswered",
}


def outcome_of(call: JoinedCall) -> str:
    """A key of OUTCOMES, or a later version's word."""
    if call.result is None:
        return "denied" if call.is_denied else "pending"
    return "despite_denial" if call.despite_denial else words(call.outcome) or "no_result"


def call_entry(call: JoinedCall, earlier: str, items: Items, first_hand: bool) -> Entry:
    outcome = outcome_of(call)
    mark, said, style = OUTCOMES.get(outcome, ("•", outcome, ""))
    if outcome == "ok" and call.result and call.result.data.background:
        mark, said = "•", "started in the background"
    if call.request:
        first, *rest = _subject(call.request.data)
        tool = (words(call.request.data.tool) or "call").ljust(_TOOL_WIDTH if first else 0)
        entry = Entry((mark, style), [(tool, "bold"), (first, "")], continued=rest)
    else:
        name = earlier or joined("call", words(call.call_id), by=" ")
        entry = Entry((mark, style), [("Result of", "bold"), (name, "")])
    measures = _measures(call.result.data) if call.result else []
    entry.outcome = (joined(said, *measures), "dim" if style == "green" else style)

    for event in call.events:
        entry.note_mistyped(event)
        data = event.data
        if holds(event, ToolCall):
            _add_request(entry, event, call.decision, items, first_hand)
        elif isinstance(data, PolicyDecision):
            entry.notes += [] if data.decision == "allow" else [*_verdict(data), *_provenance(data)]
        elif isinstance(data, ToolResult):
            entry.note_scrubbed(event, "result")
            _add_output(entry, event, items)
        elif isinstance(data, ApprovalRequested):
            entry.notes += _waiting(data) if event is call.events[-1] else []
        elif isinstance(data, Approval):
            entry.notes.append(_answer(data))
    return entry


def name_of(request: Event[ToolCall]) -> str:
    """Name a call briefly, for a result that comes long after it."""
    subject = _subject(request.data)[0][:80]
    return joined(words(request.data.tool), subject, f"(#{request.run_seq})", by=" ")


def _subject(call: ToolCall) -> list[str]:
    """Say what ran, in as many lines as the command has."""
    if isinstance(call.command, str):
        return [words(line) for line in call.command.strip("\n").split("\n")]
    targets = joined(*(_listed(getattr(call, name)) for name in _TARGETS), by=" in ")
    task = joined(words(call.subagent_type), words(call.description), by=": ")
    return [words(call.command) or targets or task or _inputs(call)]


def _listed(value: Clear) -> str:
    return joined(*map(words, value)) if isinstance(value, list) else words(value)


def _inputs(call: ToolCall) -> str:
    listed = joined(*(joined(words(each.name), size(each.size), by=": ") for each in call.inputs))
    return listed and f"({listed})"


def _measures(result: ToolResult) -> list[str]:
    return [f"exit {result.exit_code}" if result.exit_code else "", duration(result.duration_ms)]


def _add_request(
    entry: Entry,
    request: Event[ToolCall],
    decision: Event[PolicyDecision] | None,
    items: Items,
    first_hand: bool,
) -> None:
    call = request.data
    if first_hand and call.late:
        entry.notes.append((_LATE, "yellow"))
    elif call.tool == "search" and call.description:  # a router's own remark
        entry.notes.append((words(call.description), "dim"))
    entry.notes += [
        (f"{words(c.name)} is cut: {size(c.size)}", "dim") for c in call.inputs if c.cut
    ]
    if call.programs:
        entry.notes.append((f"also runs {words(', '.join(call.programs))}", "yellow"))
    entry.note_scrubbed(request, "arguments")
    if decision and entry.add_body(decision, items, call):
        return
    texts = {each.name: in_clear(each) for each in call.inputs if each.text is not None}
    entry.bodies += arguments(texts or items.get(request.run_seq, {}).get("content"), call)
    if decision and not texts:
        entry.note_unavailable("arguments", decision, items)


def _add_output(entry: Entry, result: AnyEvent, items: Items) -> None:
    if entry.add_body(result, items):
        return
    entry.note_unavailable("result", result, items)
    if reason := items.get(result.run_seq, {}).get("reason"):
        entry.notes.append((f"why: {words(reason)}", "red"))


def _verdict(decision: PolicyDecision) -> list[Styled]:
    said, style = _DECISIONS.get(decision.decision, (words(decision.decision), "yellow"))
    rules, reasons = [*map(words, decision.rule_ids)], [*map(words, decision.reasons)]
    if not rules or len(rules) != len(reasons):
        rules, reasons = [joined(*rules)], [joined(*reasons, by="; ")]
    return [
        (joined(said, joined(reason, rule and f"[{rule}]", by=" "), by=": "), style)
        for rule, reason in zip(rules, reasons, strict=True)
    ]


def _provenance(decision: PolicyDecision) -> list[Styled]:
    said = "the {} in {} came only from untrusted content (#{})"
    return [
        (said.format(words(value.kind), words(value.field), value.source), "yellow")
        for value in decision.provenance
    ]


def _waiting(request: ApprovalRequested) -> list[Styled]:
    command = f"hushtrail approvals approve {words(request.binding.approval_id)}"
    return [(f"waiting: {command}", "yellow")] if request.binding.expires_at else []


def _answer(approval: Approval) -> Styled:
    if approval.decision == "unknown":
        return "it is not known whether anyone answered the agent's own prompt", "yellow"
    is_approved = approval.decision == "approve"
    user = words(approval.approver.user) if approval.approver else ""
    who = joined("approved" if is_approved else "refused", user and f"by {user}", by=" ")
    channel = _CHANNELS.get(approval.channel) or words(approval.channel)
    details = joined(channel, f"after {duration(approval.wait_ms)}")
    said = joined(f"{who} ({details})", words(approval.note), by=": ")
    return said, "green" if is_approved else "red"
