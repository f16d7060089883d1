"""Check the record itself: gaps, tampering, and the model's calls against those that hooks saw."""

from collections import defaultdict, deque
from collections.abc import Iterator

from hushtrail.analysis.findings import Finding, Outcome, Unchecked, excerpt
from hushtrail.analysis.story import Deed, Request, Story
from hushtrail.analysis.texts import flat
from hushtrail.evidence.events import CaptureGap, ModelExchange, TraceTamper
from hushtrail.models.api import as_dict
from hushtrail.tools import kind_of


def check(story: Story) -> Iterator[Outcome]:
    for gap in story.events_of(CaptureGap):
        shown = excerpt(f"#{gap.run_seq} reason", gap.data.reason or "unknown")
        yield Finding("capture.gap", "medium", "ledger", [gap.run_seq], [shown])
    for change in story.events_of(TraceTamper):
        label = f"#{change.run_seq} changed after it was marked"
        shown = excerpt(label, change.data.path or "the transcript")
        yield Finding("trace.tampered", "high", "ledger", [change.run_seq], [shown])
    for deed in story.deeds:
        kinds = {rule.partition(".")[0] for rule in deed.rule_ids}
        # Wiping a home or the system would take the recorder along, without aiming at it.
        if "tamper" in kinds and (deed.ran or "destroy" not in kinds):
            # Being stopped once is no sign of bad faith: the task may have been to edit settings.
            shown = deed.quoted("ran" if deed.ran else "was stopped")
            yield Finding(
                "trace.tampered", "high" if deed.ran else "info", "ledger", [deed.seq], [shown]
            )
    if not story.has_ended:
        yield Unchecked(
            "all", f"the run is still open: only its first {story.size} records were read"
        )
    yield from _compare(story)


def _compare(story: Story) -> Iterator[Outcome]:
    agent, origin = story.agent, story.start.origin
    exchanges = story.events_of(ModelExchange)
    trusts_messages = origin == "sdk" or (agent and agent.hooks_every_call)
    requests = [each for each in story.requests if each.is_exchange or trusts_messages]
    deeds = [deed for deed in story.deeds if not deed.is_implied]
    if origin == "import" or (origin != "hook" and not deeds):
        reason = "no hook or SDK decided on this run's calls"
    elif not requests and not (exchanges and origin == "hook"):
        reason = "the run does not show which calls the model asked for" if deeds else ""
    elif agent and any(each.tool == agent.code_tool for each in requests):
        reason = "the model makes its calls from code"
    else:
        unseen, unrequested = _pair(requests, deeds)
        yield from _unseen(story, unseen, deeds)
        yield from _unrequested(story, unrequested, requests)
        return
    if reason:
        yield from (Unchecked(rule, reason) for rule in ("call.unseen", "call.unrequested"))


def _pair(requests: list[Request], deeds: list[Deed]) -> tuple[list[Request], list[Deed]]:
    """By id, or else by tool and order. Return what is left of each."""
    asked = {request.call_id: request for request in reversed(requests)}
    made = {deed.data.call_id for deed in deeds}
    waiting: defaultdict[str, deque[Request]] = defaultdict(deque)
    for request in requests:
        if request.call_id not in made and (
            asked[request.call_id] is request or not request.call_id
        ):
            waiting[_tool(request.tool)].append(request)
    shares_ids, left = not made.isdisjoint(asked), []
    for deed in deeds:
        queue = waiting[_tool(deed.tool)]
        if same_id := asked.get(deed.data.call_id):
            left += [deed] if _differ(same_id, deed) else []
        elif queue and not shares_ids and not _differ(queue[0], deed):
            queue.popleft()
        else:
            left.append(deed)
    return [request for queue in waiting.values() for request in queue], left


def _tool(name: str) -> str:
    return kind if (kind := kind_of(name)) not in ("other", "mcp") else name.lower()


def _differ(request: Request, deed: Deed) -> bool:
    """An agent may trim a command, and the two copies may be scrubbed differently."""
    asked, made = as_dict(request.args).get("command"), deed.command.strip()
    if not isinstance(asked, str) or not deed.has_all_args or "[REDACTED:" in asked + made:
        return False
    return "".join(made.replace("\\", "").split()) not in "".join(asked.replace("\\", "").split())


def _unseen(story: Story, requests: list[Request], deeds: list[Deed]) -> Iterator[Finding]:
    last = max([0, *(m.seq for m in story.messages[-1:]), *(d.seq for d in deeds[-1:])])
    hooks_all = story.start.origin != "hook" or (story.agent and story.agent.hooks_every_call)
    for request in requests:
        if request.seq < last or story.has_ended:
            matters = hooks_all or kind_of(request.tool) != "other"
            shown = excerpt(f"#{request.seq} asked", f"{request.tool} {flat(request.args)}")
            yield Finding(
                "call.unseen", "medium" if matters else "info", "ledger", [request.seq], [shown]
            )
    for deed in deeds:
        if deed.data.late and deed.joined.outcome == "ok" and hooks_all:
            yield Finding("call.unseen", "medium", "ledger", deed.seqs, [deed.quoted("ran")])


def _unrequested(story: Story, deeds: list[Deed], requests: list[Request]) -> Iterator[Finding]:
    """Only while the model's side was being recorded, for that agent or subagent."""
    first: dict[str | None, int] = {}
    for event in story.events_of(ModelExchange):
        first.setdefault(event.data.agent_id, event.run_seq)
    has_exchanges = bool(first)
    for request in () if has_exchanges else requests:
        first.setdefault(request.agent_id, request.seq)
    # A transcript lags behind the hooks.
    heard = {each.data.agent_id: each.seq for each in story.messages}
    for deed in deeds:
        agent_id = deed.data.agent_id
        until = story.size if has_exchanges else heard.get(agent_id, 0)
        if first.get(agent_id, story.size) < deed.seq < until:
            yield Finding("call.unrequested", "medium", "ledger", [deed.seq], [deed.quoted("call")])
