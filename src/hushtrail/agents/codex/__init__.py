"""Codex."""

from hushtrail.descriptor import Descriptor, Footprint, Sandbox, SessionHeaders

DESCRIPTOR = Descriptor(
    name="codex",
    title="Codex",
    footprint=Footprint(
        programs=("codex",),
        unhooking_flags=("--ignore-user-config", "--disable=hooks"),  # the first has their trust
        unhooking_variables=("CODEX_HOME",),
        folder_variables=(("CODEX_HOME", "~/.codex"),),
        credentials=("~/.codex/auth.json",),
    ),
    hook_settings=(".codex/hooks.json", ".codex/config.toml", "/etc/codex"),
    transcripts=("~/.codex/sessions",),
    unchecked_flags=("--dangerously-*", "--yolo"),
    traces_history=False,
    has_unique_subagent_ids=True,
    sandbox=Sandbox(
        "CODEX_SANDBOX_NETWORK_DISABLED",
        "in Codex's config.toml, network_access = true under [sandbox_workspace_write]",
    ),
    session_headers=SessionHeaders(
        ("session-id", "session_id"), client="codex", subagent="thread-id"
    ),
    code_tool="exec",
)
