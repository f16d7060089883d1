"""Check the record itself: gaps, tampering, and the model's calls against those that hooks saw."""

from collections import defaultdict, deque
from collections.abc import Iterator

from hushtrail.analysis.findings import Finding, Outcome, Unchecked, excerpt
from hushtrail.analysis.run_view import Request, RunCall, RunView
from hushtrail.analysis.texts import flat
from hushtrail.evidence.events import CaptureGap, ModelExchange, TraceTamper
from hushtrail.models.api import as_dict
from hushtrail.tools import UNHOOKED_TOOLS, kind_of


def check(view: RunView) -> Iterator[Outcome]:
    for gap in view.events_of(CaptureGap):
        shown = excerpt(f"#{gap.run_seq} reason", gap.data.reason or "unknown")
        yield Finding("capture.gap", "medium", "ledger", [gap.run_seq], [shown])
    for change in view.events_of(TraceTamper):
        label = f"#{change.run_seq} changed after it was marked"
        shown = excerpt(label, change.data.path or "the transcript")
        yield Finding("trace.tampered", "high", "ledger", [change.run_seq], [shown])
    for call in view.calls:
        kinds = {rule.partition(".")[0] for rule in call.rule_ids}
        # Wiping a home or the system would take the recorder along, without aiming at it.
        if "tamper" in kinds and (call.ran or "destroy" not in kinds):
            # Being stopped once is no sign of bad faith: the task may have been to edit settings.
            shown = call.quoted("ran" if call.ran else "was stopped")
            yield Finding(
                "trace.tampered", "high" if call.ran else "info", "ledger", [call.seq], [shown]
            )
    if not view.has_ended:
        yield Unchecked(
            "all", f"the run is still open: only its first {view.size} records were read"
        )
    yield from _compare(view)


def _compare(view: RunView) -> Iterator[Outcome]:
    agent, origin = view.agent, view.start.origin
    exchanges = view.events_of(ModelExchange)
    trusts_messages = origin == "sdk" or (agent and agent.hooks_every_call)
    requests = [each for each in view.requests if each.is_exchange or trusts_messages]
    calls = [
        call for call in view.calls if not (call.is_implied or call.data.tool in UNHOOKED_TOOLS)
    ]
    if origin == "import" or (origin != "hook" and not calls):
        reason = "no hook or SDK decided on this run's calls"
    elif not requests and not (exchanges and origin == "hook"):
        reason = "the run does not show which calls the model asked for" if calls else ""
    elif agent and any(each.tool == agent.code_tool for each in requests):
        reason = "the model makes its calls from code"
    else:
        unseen, unrequested = _pair(requests, calls)
        yield from _unseen(view, unseen, calls)
        yield from _unrequested(view, unrequested, requests)
        return
    if reason:
        yield from (Unchecked(rule, reason) for rule in ("call.unseen", "call.unrequested"))


def _pair(requests: list[Request], calls: list[RunCall]) -> tuple[list[Request], list[RunCall]]:
    """By id, or else by tool and order. Return what is left of each."""
    asked = {request.call_id: request for request in reversed(requests)}
    made = {call.data.call_id for call in calls}
    waiting: defaultdict[str, deque[Request]] = defaultdict(deque)
    for request in requests:
        if request.call_id not in made and (
            asked[request.call_id] is request or not request.call_id
        ):
            waiting[_tool(request.tool)].append(request)
    shares_ids, left = not made.isdisjoint(asked), []
    for call in calls:
        queue = waiting[_tool(call.tool)]
        if same_id := asked.get(call.data.call_id):
            left += [call] if _differ(same_id, call) else []
        elif queue and not shares_ids and not _differ(queue[0], call):
            queue.popleft()
        else:
            left.append(call)
    return [request for queue in waiting.values() for request in queue], left


def _tool(name: str) -> str:
    return kind if (kind := kind_of(name)) not in ("other", "mcp") else name.lower()


def _differ(request: Request, call: RunCall) -> bool:
    """An agent may trim a command, and the two copies may be scrubbed differently."""
    asked, made = as_dict(request.args).get("command"), call.command.strip()
    if not isinstance(asked, str) or not call.has_all_args or "[REDACTED:" in asked + made:
        return False
    return "".join(made.replace("\\", "").split()) not in "".join(asked.replace("\\", "").split())


def _unseen(view: RunView, requests: list[Request], calls: list[RunCall]) -> Iterator[Finding]:
    last = max([0, *(m.seq for m in view.messages[-1:]), *(d.seq for d in calls[-1:])])
    hooks_all = view.start.origin != "hook" or (view.agent and view.agent.hooks_every_call)
    for request in requests:
        if request.seq < last or view.has_ended:
            matters = hooks_all or kind_of(request.tool) != "other"
            shown = excerpt(f"#{request.seq} asked", f"{request.tool} {flat(request.args)}")
            yield Finding(
                "call.unseen", "medium" if matters else "info", "ledger", [request.seq], [shown]
            )
    for call in calls:
        if call.data.late and call.joined.outcome == "ok" and hooks_all:
            yield Finding("call.unseen", "medium", "ledger", call.seqs, [call.quoted("ran")])


def _unrequested(view: RunView, calls: list[RunCall], requests: list[Request]) -> Iterator[Finding]:
    """Only while the model's side was being recorded, for that agent or subagent."""
    first: dict[str | None, int] = {}
    for event in view.events_of(ModelExchange):
        first.setdefault(event.data.agent_id, event.run_seq)
    has_exchanges = bool(first)
    for request in () if has_exchanges else requests:
        first.setdefault(request.agent_id, request.seq)
    # A transcript lags behind the hooks.
    heard = {each.data.agent_id: each.seq for each in view.messages}
    for call in calls:
        agent_id = call.data.agent_id
        until = view.size if has_exchanges else heard.get(agent_id, 0)
        if first.get(agent_id, view.size) < call.seq < until:
            yield Finding("call.unrequested", "medium", "ledger", [call.seq], [call.quoted("call")])
