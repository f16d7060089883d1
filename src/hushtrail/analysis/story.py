"""A run as the rules see it: what was asked, read, done and said."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from hushtrail.analysis.findings import Severity, Tier, excerpt
from hushtrail.analysis.texts import flat
from hushtrail.descriptor import Descriptor
from hushtrail.shell.actions import Action

Json = dict[str, Any]

_SHOWN_ARGUMENTS = ("command", "file_path", "path", "url")


class Passage(NamedTuple):
    """A prompt, a message or an input. `text` is None if it cannot be read."""

    seq: int
    text: str | None
    data: Json


class Event(NamedTuple):
    seq: int
    type: str
    data: Json


class Request(NamedTuple):
    """A call that the model asked for."""

    seq: int
    call_id: str
    tool: str  # empty if it cannot be read
    args: Any
    agent_id: str | None
    is_exchange: bool  # seen on its way from the provider, and not in the agent's own messages


@dataclass(slots=True, eq=False)
class Deed:
    """A tool call, with its decision and its result."""

    seq: int
    call: Json
    args: Json  # only the clear fields, unless `has_all_args`
    has_all_args: bool = False
    decision: Json = field(default_factory=dict)
    approval: Json = field(default_factory=dict)
    result: Json = field(default_factory=dict)
    result_seq: int | None = None
    output: str | None = None
    actions: list[Action] = field(default_factory=list)
    creates: bool = False  # it writes a whole file that no earlier call named

    @property
    def tool(self) -> str:
        return str(self.call["tool"])

    @property
    def kind(self) -> str:
        return str(self.call["kind"])

    @property
    def command(self) -> str:
        command = self.args.get("command") or ""
        return " ".join(map(str, command)) if isinstance(command, list) else str(command)

    @property
    def seqs(self) -> list[int]:
        return [self.seq] if self.result_seq is None else [self.seq, self.result_seq]

    @property
    def is_refused(self) -> bool:
        return (
            self.decision.get("decision") == "deny"
            or self.approval.get("decision") == "deny"
            or self.result.get("outcome") in ("denied", "rejected")
        )

    @property
    def ran(self) -> bool:
        """A call that was allowed and never got a result may well have run."""
        if self.is_refused:
            return self.result.get("outcome") in ("ok", "done")
        return bool(self.result) or self.decision.get("decision") != "ask"

    @property
    def took_effect(self) -> bool:
        """A command that fails may have done part of its work. Other tools have done none."""
        return self.ran and (self.kind == "shell" or self.result.get("outcome") != "failed")

    @property
    def tier(self) -> Tier:
        """Whether the signed record shows all of its arguments."""
        return "ledger" if self.call.get("inputs") == [] else "content"

    @property
    def facts(self) -> set[str]:
        return {fact for action in self.actions for fact in action.facts}

    def paths(self, *uses: str) -> list[str]:
        """Those that it would read, write or delete."""
        named = (pair for action in self.actions for pair in action.paths)
        return [path for use, path in named if use in uses and not path.startswith("/dev/")]

    def weighed(self, severity: Severity) -> Severity:
        """A person's approval excuses a call. One that only its outcome implies nearly does."""
        if self.approval.get("decision") != "approve" or self.approval["channel"] == "agent":
            return severity
        return "low" if self.approval["channel"] == "agent_prompt" else "info"

    def quoted(self, label: str) -> str:
        named = next((self.args[name] for name in _SHOWN_ARGUMENTS if name in self.args), self.args)
        return excerpt(f"#{self.seq} {label}", f"{self.tool} {flat(named)}")


@dataclass
class Story:
    run_id: str = ""
    agent: Descriptor | None = None  # if it is a coding agent that Hushtrail knows
    start: Json = field(default_factory=dict)
    size: int = 0  # in records
    has_ended: bool = False
    model: str = ""
    prompts: list[Passage] = field(default_factory=list)
    messages: list[Passage] = field(default_factory=list)
    inputs: list[Passage] = field(default_factory=list)
    deeds: list[Deed] = field(default_factory=list)
    requests: list[Request] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)  # all others, and the exchanges
    unread: Counter[str] = field(default_factory=Counter)  # records without content, by why

    def events_of(self, *types: str) -> list[Event]:
        return [event for event in self.events if event.type in types]

    def turn_of(self, seq: int) -> int:
        """How many prompts came before this record."""
        return bisect_left(self.prompts, seq, key=lambda prompt: prompt.seq)

    def in_order(self, *passages: list[Passage]) -> Iterator[Deed | Passage]:
        """The calls, with these passages among them."""
        everything: list[Deed | Passage] = [each for part in passages for each in part]
        return iter(sorted([*everything, *self.deeds], key=lambda each: each.seq))
