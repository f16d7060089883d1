"""What an agent's module must provide: how to understand it, answer it and hook into it."""

import hashlib
import os
import re
import shutil
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from hushtrail.agents.installers import Installer, Site
from hushtrail.agents.shield import Shield
from hushtrail.agents.unhooked import ReadFile
from hushtrail.descriptor import Descriptor
from hushtrail.protocol.requests import Verdict
from hushtrail.protocol.steps import AnyStep, Decide, Message, Note, ToolUse
from hushtrail.trace.bridge import Form
from hushtrail.trace.commands import Shell
from hushtrail.trace.turns import Usage

Json = dict[str, Any]
Events = Mapping[str, Callable[[Json], list[AnyStep]]]

HOLD_SECONDS = 3600  # the timeout that setup gives a pre-tool hook, so that it can hold a call
# For an agent that shows a fixed text for as long as that hook runs.
WHILE_HELD = "Hushtrail. If this stays, the call is held: run hushtrail approvals list"


class TranscriptFile(NamedTuple):
    path: str
    agent_id: str | None = None
    is_guess: bool = False  # its absence then says nothing


class Disk(Protocol):
    """The agent's files, as its hook reads them."""

    home: str

    async def read(self, path: str, offset: int, limit: int) -> tuple[int, bytes] | None: ...


def file_id(session: str, file: TranscriptFile) -> str:
    """An id that survives a move to another folder, and shows nothing of the path."""
    name = file.path.replace("\\", "/").rpartition("/")[2]
    return hashlib.sha256(f"{session}/{name}".encode(errors="replace")).hexdigest()[:12]


@dataclass
class HookEvent:
    """What one payload means, in the vocabulary that all agents share."""

    session: str | None
    event: str | None
    steps: list[AnyStep] = field(default_factory=list)
    cwd: str | None = None
    model: str | None = None
    transcripts: list[TranscriptFile] = field(default_factory=list)  # the session's own first
    resumed: bool = False
    route: str = ""  # the agent in whose settings the hook stands
    payload: Json = field(default_factory=dict)
    search: Decide | None = None  # the step, if its call is a search that is to carry a trace


class MessageText(NamedTuple):
    """What the trace takes from a model's message."""

    text: str = ""
    id: str | None = None  # the same for a message that comes again
    usage: Usage | None = None
    request: str | None = None  # the same for messages that repeat one request's usage
    role: str = "assistant"


class Follower:
    """What an agent's module remembers of one session. A restart loses it, but for `recall`."""

    recalls = False  # whether it wants the transcript's lines that were reported before

    def read(self, lines: list[Json], file: TranscriptFile) -> list[AnyStep]:
        """What to record for a transcript's new lines."""
        return []

    def recall(self, lines: list[Json], file: TranscriptFile) -> None:
        self.read(lines, file)

    async def fill_in(self, steps: list[AnyStep], read: ReadFile) -> None:
        """Add to the steps of those lines what only the agent's other files can tell."""

    def found_transcripts(self) -> list[TranscriptFile]:
        """The files that lines have named since this was last asked."""
        return []

    def awaits_lines(self, hook_event: HookEvent) -> bool:
        """Whether it is worth a moment to let the transcript catch up with this event."""
        return False

    def settle(self, hook_event: HookEvent) -> None:
        """Finish an event's steps with what its payload does not say."""

    def answered(self, hook_event: HookEvent, verdict: Verdict) -> None:
        """Take note of the last word on the event's call."""


class Dialect(ABC):
    descriptor: Descriptor
    installer: Installer
    session_key = "session_id"  # these two let the hook note an outage without the dialect
    event_key = "hook_event_name"
    pre_tool_events: tuple[str, ...]
    notice_events: Collection[str]  # those whose reply can be a `notice`
    # For an agent that can be made to take a pre-tool hook's silence as a failure:
    go_ahead = ""  # the output that lets a call go on
    reads_stderr = False  # whether standard error stands in for an empty standard output
    heeds_exit_code = True  # or else only a denial on standard output stops a call
    rewrites_transcript = False  # whether changing earlier bytes is part of its normal work
    shield: Shield | None = None  # if its hooks can replace a result
    consent: str | None = None  # what the user must do before the agent runs a new hook
    pins_command = False  # whether that consent is lost when the command's text changes
    turn_key = "turn_id"
    compaction_line: re.Pattern[bytes] | None = None  # what its transcript has once for each
    windows_shell: Shell = "powershell"
    bridge_form: Form = "prefix"  # "argument" if its rewrite needs an "allow"

    def __init__(self) -> None:
        self.name, self.title = self.descriptor.name, self.descriptor.title
        self.program = self.descriptor.footprint.programs[0]

    @abstractmethod
    def parse_event(self, payload: Json) -> HookEvent:
        """Understand a payload. An event that it does not know becomes `opaque`."""

    async def relate(self, hook_event: HookEvent, disk: Disk) -> None:
        """Add what only earlier payloads or files tell. Unlike parsing, this may keep a memory."""
        return

    def claims(self, payload: Json) -> bool:
        """Whether this is its payload, though it came through another agent's hook."""
        return False

    def follower(self) -> Follower:
        return Follower()

    @abstractmethod
    def denial(self, reason: str) -> str:
        """The output that stops a call."""

    def question(self, reason: str) -> str:
        """The output that puts a call to the person. An agent that cannot must stop it."""
        return self.denial(reason)

    @abstractmethod
    def notice(self, message: str) -> str:
        """The output that brings the person a warning, and changes nothing."""

    def reply(self, verdict: Verdict) -> str:
        if verdict.decision in ("allow", "flag"):
            return ""  # "allow" could skip the user's own permission prompt
        return (self.question if verdict.decision == "ask" else self.denial)(explain(verdict))

    @abstractmethod
    def rewrite(self, payload: Json, command: str) -> str:
        """The output that has this shell call run `command` instead."""

    def rule_files(self, payload: Json, home: str) -> list[str]:
        """The JSON files with the user's permission rules, if the bridge's form depends on them."""
        return []

    def form_under(self, rules: Sequence[Json]) -> Form:
        return self.bridge_form

    def shell_of(self, use: ToolUse) -> Shell | None:
        """The shell that runs this call, if one does."""
        if use.kind != "shell":
            return None
        return self.windows_shell if sys.platform == "win32" else "posix"

    def message_text(self, message: Message) -> MessageText:
        return MessageText()

    def refusals(self, reason: str) -> dict[str, str]:
        """The output that stops a call, for each event that can stop one."""
        return dict.fromkeys(self.pre_tool_events, self.denial(reason))

    @abstractmethod
    def user_folder(self) -> Path:
        """Where the agent keeps this user's settings."""

    @abstractmethod
    def settings_path(self, project: Path | None) -> Path | None:
        """The file that takes our hooks: the user's own, or a project's if it can have one."""

    def is_installed(self) -> bool:
        return self.user_folder().is_dir() or shutil.which(self.program) is not None

    def obstacle(self, site: Site) -> str | None:
        """What the user has yet to do before the agent runs the hooks in this file."""
        return None

    def switched_off(self, site: Site) -> str | None:
        """The setting that keeps this file's hooks from running in this folder, and where it is."""
        return None


def via_the_model(message: str) -> str:
    """For an agent that shows the person nothing from a hook that lets the work go on."""
    return f"Tell the user now: {message}"


def folder_from(variable: str, default: str) -> Path:
    """The folder that an environment variable names, or else one in the user's home."""
    return Path(os.environ.get(variable) or Path.home() / default).expanduser()


def understand(payload: Json, events: Events, session_key: str = "session_id") -> HookEvent:
    """Read the fields that most agents name alike, and have `events` make the steps."""
    event = text_of(payload, "hook_event_name")
    translate = events.get(event or "")
    steps: list[AnyStep] = (
        translate(payload) if translate else [opaque(event, "unknown_event", payload)]
    )
    for step in steps:
        step.agent_id = step.agent_id or text_of(payload, "agent_id")
    cwd, model = text_of(payload, "cwd"), text_of(payload, "model")
    return HookEvent(text_of(payload, session_key), event, steps, cwd, model)


def has_note(hook_event: HookEvent, note_type: str) -> bool:
    return any(isinstance(step, Note) and step.type == note_type for step in hook_event.steps)


def opaque(event: str | None, reason: str, content: Any) -> Note:
    """Stand for a payload that cannot be understood."""
    return Note("input.opaque", {"event": event, "reason": reason}, content)


def text_of(payload: Json, key: str) -> str | None:
    value = payload.get(key)
    return value if isinstance(value, str) and value else None


def object_of(payload: Json, key: str) -> Json:
    value = payload.get(key)
    return value if isinstance(value, dict) else {}


def objects_of(payload: Json, key: str) -> list[Json]:
    value = payload.get(key)
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def number_of(payload: Json, key: str) -> int | None:
    value = payload.get(key)
    return round(value) if isinstance(value, int | float) and abs(value) < 2**53 else None


def text_in(blocks: Any) -> str:
    """The text blocks of a message, without its reasoning and calls."""
    if not isinstance(blocks, list):
        return blocks if isinstance(blocks, str) else ""
    objects = (block for block in blocks if isinstance(block, dict) and not block.get("thought"))
    texts = (b for b in objects if b.get("type", "text") in ("text", "output_text"))
    return "\n".join(filter(None, (text_of(block, "text") for block in texts)))


def counts_in(usage: Json, *keys: str) -> list[int]:
    return [number_of(usage, key) or 0 for key in keys]


def usage_in(counts: Json, inputs: Iterable[str], output: str) -> Usage | None:
    read = sum(number_of(counts, key) or 0 for key in inputs)
    return Usage(read, number_of(counts, output) or 0) if counts else None


def with_command(payload: Json, command: str) -> Json:
    """The call's own arguments, with another command."""
    return {**payload["tool_input"], "command": command}


def explain(verdict: Verdict) -> str:
    """A verdict in words for the agent and the person."""
    action = "denied this call" if verdict.decision == "deny" else "asks for approval"
    return f"Hushtrail {action} ({', '.join(verdict.rule_ids)}). {' '.join(verdict.reasons)}"
