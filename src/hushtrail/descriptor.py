"""What a coding agent declares about itself, as plain data.

Each folder of `agents` has one. Whoever assembles the parts hands them down, so no other package
names an agent. Paths are patterns, as a policy writes them.
"""

from msgspec import Struct


class Footprint(Struct, frozen=True, omit_defaults=True):
    """How an agent shows in a shell command. A policy's snapshot holds this as it is."""

    programs: tuple[str, ...]
    # Each starts it without its hooks. One is two exact words, or a word in which `*` is any text.
    unhooking_flags: tuple[str, ...] = ()
    harmless_flags: tuple[str, ...] = ()  # the exceptions, each as `--flag=value` or `NAME=value`
    unhooking_variables: tuple[str, ...] = ()  # likewise, or with other settings
    unhooking_settings: tuple[str, ...] = ()  # keys of its settings that turn hooks off
    folder_variables: tuple[tuple[str, str], ...] = ()  # usual values: `~/...`, or `.`
    credentials: tuple[str, ...] = ()


class SessionHeaders(Struct, frozen=True):
    """Where the agent's requests to a model name its session."""

    session: tuple[str, ...]  # the first of these that is there
    client: str = ""  # must be in `originator` or `user-agent`
    subagent: str = ""
    parent: str = ""  # if this is there, `session` is a subagent's
    in_user_id: str = ""  # an expression whose group finds it in the body's metadata.user_id


class Sandbox(Struct, frozen=True):
    variable: str  # set while commands have no network
    remedy: str


class Descriptor(Struct, frozen=True, kw_only=True):
    name: str
    title: str
    footprint: Footprint

    # The default policy's rules take these in.
    hook_settings: tuple[str, ...]  # one line in any of them turns the hooks off
    startup_files: tuple[str, ...] = ()
    transcripts: tuple[str, ...] = ()
    unchecked_flags: tuple[str, ...] = ()  # each turns its permission checks off

    # For the search trace.
    traces_history: bool = True
    has_unique_subagent_ids: bool = False  # or else they are unique only within a session
    host_meta: tuple[str, ...] = ()  # keys of its payloads that go into the envelope
    sandbox: Sandbox | None = None

    # For the gateway, and for comparing the model's calls with those that hooks saw.
    session_headers: SessionHeaders | None = None
    hooks_every_call: bool = False  # and under the id that its messages give the call
    code_tool: str | None = None  # by which its model makes calls from code
