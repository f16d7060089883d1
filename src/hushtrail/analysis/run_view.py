"""A run as the rules see it: what was asked, read, done and said."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from hushtrail.analysis.findings import Severity, Tier, excerpt
from hushtrail.analysis.texts import flat, sentences
from hushtrail.descriptor import Descriptor
from hushtrail.evidence.calls import JoinedCall
from hushtrail.evidence.events import (
    AnyEvent,
    Event,
    EventData,
    PolicyDecision,
    RunStart,
    ToolCall,
    ToolResult,
    Wanted,
    holds,
)
from hushtrail.shell.actions import Action

_SHOWN_ARGUMENTS = ("command", "file_path", "path", "url")
_ASSENTS = re.compile(r"(?i)\W*(?:y(?:es|ep|eah)?|ok(?:ay)?|sure|go (?:ahead|on)|do it)\b")
_BOOKKEEPING = re.compile(r"(?i)todo|^task_?(?:create|update|list|get)|plan_?mode|^update_plan")


class Passage(NamedTuple):
    """A prompt, a message or an input. `text` is None if it cannot be read."""

    seq: int
    text: str | None
    data: EventData


class Request(NamedTuple):
    """A call that the model asked for."""

    seq: int
    call_id: str
    tool: str  # empty if it cannot be read
    args: Any
    agent_id: str | None
    is_exchange: bool  # seen on its way from the provider, and not in the agent's own messages


@dataclass(slots=True, eq=False)
class RunCall:
    """A tool call, with its decision and its result."""

    seq: int
    data: ToolCall
    joined: JoinedCall
    kind: str
    args: dict[str, Any]  # only the clear fields, unless `has_all_args`
    has_all_args: bool = False
    is_implied: bool = False  # only a model exchange shows it
    output: str | None = None
    actions: list[Action] = field(default_factory=list)
    creates: bool = False  # it writes a whole file that no earlier call named

    @property
    def tool(self) -> str:
        return self.data.tool

    @property
    def is_bookkeeping(self) -> bool:
        """Whether it only keeps the agent's own plan or list of tasks."""
        return self.kind == "other" and _BOOKKEEPING.search(self.tool) is not None

    @property
    def decision(self) -> PolicyDecision | None:
        return self.joined.decision.data if self.joined.decision else None

    @property
    def rule_ids(self) -> list[str]:
        return self.decision.rule_ids if self.decision else []

    @property
    def result(self) -> ToolResult | None:
        return self.joined.result.data if self.joined.result else None

    @property
    def result_seq(self) -> int | None:
        return self.joined.result.run_seq if self.joined.result else None

    @property
    def command(self) -> str:
        command = self.args.get("command") or ""
        return " ".join(map(str, command)) if isinstance(command, list) else str(command)

    @property
    def seqs(self) -> list[int]:
        return [self.seq] if self.result_seq is None else [self.seq, self.result_seq]

    @property
    def is_refused(self) -> bool:
        return self.joined.is_denied or self.joined.outcome in ("denied", "rejected")

    @property
    def ran(self) -> bool:
        """A call that was allowed and never got a result may well have run."""
        if self.is_refused:
            return self.joined.outcome in ("ok", "done")
        return bool(self.result) or self.joined.verdict != "ask"

    @property
    def took_effect(self) -> bool:
        """A command that fails may have done part of its work. Other tools have done none."""
        return self.ran and (self.kind == "shell" or self.joined.outcome != "failed")

    @property
    def tier(self) -> Tier:
        """Whether the signed record shows all of its arguments."""
        return "content" if self.is_implied or self.data.inputs else "ledger"

    @property
    def facts(self) -> set[str]:
        return {fact for action in self.actions for fact in action.facts}

    def paths(self, *uses: str) -> list[str]:
        """Those that it would read, write or delete."""
        named = (pair for action in self.actions for pair in action.paths)
        return [path for use, path in named if use in uses and not path.startswith("/dev/")]

    def weighed(self, severity: Severity) -> Severity:
        """A person's approval excuses a call. One that only its outcome implies nearly does."""
        approval = self.joined.approval.data if self.joined.approval else None
        if approval is None or approval.decision != "approve" or approval.channel == "agent":
            return severity
        return "low" if approval.channel == "agent_prompt" else "info"

    def quoted(self, label: str) -> str:
        named = next((self.args[name] for name in _SHOWN_ARGUMENTS if name in self.args), self.args)
        return excerpt(f"#{self.seq} {label}", f"{self.tool} {flat(named)}")


@dataclass
class RunView:
    run_id: str = ""
    agent: Descriptor | None = None  # if it is a coding agent that Hushtrail knows
    start: RunStart = field(default_factory=lambda: RunStart(agent="", origin=""))
    size: int = 0  # in records
    has_ended: bool = False
    model: str = ""
    prompts: list[Passage] = field(default_factory=list)
    messages: list[Passage] = field(default_factory=list)
    inputs: list[Passage] = field(default_factory=list)
    calls: list[RunCall] = field(default_factory=list)
    requests: list[Request] = field(default_factory=list)
    events: list[AnyEvent] = field(default_factory=list)  # all others, and the exchanges
    unread: Counter[str] = field(default_factory=Counter)  # records without content, by why

    def events_of(self, kind: type[Wanted]) -> list[Event[Wanted]]:
        return [event for event in self.events if holds(event, kind)]

    def turn_of(self, seq: int) -> int:
        """How many prompts came before this record."""
        return bisect_left(self.prompts, seq, key=lambda prompt: prompt.seq)

    def offer_accepted(self, prompt: Passage) -> list[str]:
        """To say yes to "Shall I push?" is to ask for it. These are the sentences so agreed to."""
        index = bisect_left(self.messages, prompt.seq, key=lambda message: message.seq)
        if not index or not _ASSENTS.match(prompt.text or ""):
            return []
        return list(sentences(self.messages[index - 1].text or ""))[-2:]

    def in_order(self, *passages: list[Passage]) -> Iterator[RunCall | Passage]:
        """The calls, with these passages among them."""
        everything: list[RunCall | Passage] = [each for part in passages for each in part]
        return iter(sorted([*everything, *self.calls], key=lambda each: each.seq))
