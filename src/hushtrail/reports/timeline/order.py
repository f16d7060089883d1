"""Show each call where it began, and subagents' work under the call that started them.

Only a window of the run is held. A result or a subagent's step that comes after its call has left
the window is shown where it falls, and says what it belongs to.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from hushtrail.evidence.calls import CallJoin, JoinedCall
from hushtrail.evidence.events import (
    AnyEvent,
    ApprovalUsed,
    SubagentStart,
    SubagentStop,
    ToolCall,
    ToolResult,
)
from hushtrail.reports.timeline.calls import name_of
from hushtrail.reports.values import words

WINDOW = 10_000  # in records, each kB of captured text counting as one more


@dataclass(eq=False)
class Placed:
    """A call or a lone event, and where it goes."""

    item: JoinedCall | AnyEvent  # of a call, only the records that came while it was in the window
    earlier: str = ""  # names the call, if that was shown before these records came
    depth: int = 0
    label: str = ""  # names the subagent, where position alone does not

    @property
    def events(self) -> list[AnyEvent]:
        return self.item.events if isinstance(self.item, JoinedCall) else [self.item]

    @property
    def agent_id(self) -> str:
        request = self.item.request if isinstance(self.item, JoinedCall) else None
        return (request or self.events[0]).data.agent_id or ""


@dataclass
class _Subagent:
    number: int
    kind: str
    parent_call_id: str = ""
    parallel: bool = False
    depth: int = 1


def arrange(events: Iterable[AnyEvent], join: CallJoin) -> Iterator[Placed]:
    window = _Window(join)
    for event in events:
        window.add(event)
        if window.weight >= WINDOW:
            yield from window.release(down_to=WINDOW // 2)
    yield from window.release(down_to=0)
    join.finish()


class _Window:
    def __init__(self, join: CallJoin) -> None:
        self._join = join
        self.weight = 0
        self._held: list[tuple[Placed, JoinedCall | None]] = []
        self._parts: dict[JoinedCall, JoinedCall] = {}  # what the window has of each call
        self._subagents: dict[str, _Subagent] = {}
        self._running: set[str] = set()

    def add(self, event: AnyEvent) -> None:
        data = event.data
        if isinstance(data, SubagentStop) and data.agent_id not in self._subagents:
            return  # Claude Code reports one, with no start, whenever it compacts
        if isinstance(data, ApprovalUsed):
            return
        self.weight += _weight(event)
        self._follow_subagents(event)
        call = self._join.add(event)
        if call is None:
            self._held.append((Placed(event), None))
            return
        if call not in self._parts:
            part = self._parts[call] = JoinedCall(call.call_id)
            earlier = name_of(call.request) if call.request and call.request is not event else ""
            self._held.append((Placed(part, earlier), call))
        self._parts[call].add(event)

    def release(self, down_to: int) -> Iterator[Placed]:
        """Give up the oldest items, in the order in which they are shown."""
        released: list[Placed] = []
        while self.weight > down_to:
            place, call = self._held[len(released)]
            self.weight -= sum(map(_weight, place.events))
            if call:
                del self._parts[call]
            released.append(place)
        del self._held[: len(released)]
        return self._nested(released)

    def _subagent(self, agent_id: str) -> _Subagent:
        return self._subagents.setdefault(agent_id, _Subagent(len(self._subagents) + 1, "subagent"))

    def _follow_subagents(self, event: AnyEvent) -> None:
        data = event.data
        if isinstance(data, ToolCall | ToolResult) and data.child_agent_id:
            child = self._subagent(str(data.child_agent_id))
            child.parent_call_id = child.parent_call_id or data.call_id
        if not data.agent_id:
            return
        subagent = self._subagent(data.agent_id)
        if isinstance(data, SubagentStop):
            self._running.discard(data.agent_id)
        elif isinstance(data, SubagentStart):
            subagent.kind = words(data.agent_type) or subagent.kind
            subagent.parent_call_id = data.parent_call_id or subagent.parent_call_id
            self._note_overlap(data.agent_id)
            self._running.add(data.agent_id)

    def _note_overlap(self, agent_id: str) -> None:
        parent = self._join.get(self._subagents[agent_id].parent_call_id)
        own = {agent_id, parent.events[0].data.agent_id if parent else None}
        if others := self._running - own:
            for each in (agent_id, *others):
                self._subagents[each].parallel = True

    def _nested(self, released: list[Placed]) -> Iterator[Placed]:
        calls: dict[str, Placed] = {}  # only those passed so far, so that no cycle can form
        children: dict[Placed | None, list[Placed]] = defaultdict(list)
        for place in released:
            parent = None
            if subagent := self._subagents.get(place.agent_id):
                parent = calls.get(subagent.parent_call_id)
                if parent:
                    subagent.depth = parent.depth + 1
                place.depth = subagent.depth
                if subagent.parallel or parent is None:
                    place.label = f"{subagent.kind} {subagent.number}"
            children[parent].append(place)
            if isinstance(place.item, JoinedCall) and place.item.call_id:
                calls[place.item.call_id] = place
        stack = children[None][::-1]
        while stack:
            place = stack.pop()
            yield place
            stack += reversed(children.get(place, ()))


def _weight(event: AnyEvent) -> int:
    data = event.data
    size = len(data.command) if isinstance(data, ToolCall) and isinstance(data.command, str) else 0
    for _, content in data.contents():
        size += len(content.text or "")
    return 1 + size // 1000
