"""Claude Code."""

from hushtrail.descriptor import Descriptor, Footprint, SessionHeaders

DESCRIPTOR = Descriptor(
    name="claude-code",
    title="Claude Code",
    footprint=Footprint(
        programs=("claude", "claude-code"),
        unhooking_flags=(
            "--bare",
            "--safe-mode",
            "--restricted",
            "--setting-sources",
            "--setting-sources=*",
        ),
        harmless_flags=("--setting-sources=*user*",),
        unhooking_variables=(
            "CLAUDE_CONFIG_DIR",
            "CLAUDE_CODE_SIMPLE",
            "CLAUDE_CODE_SAFE_MODE",
            "CLAUDE_CODE_RESTRICTED",
        ),
        unhooking_settings=("disableAllHooks",),
        folder_variables=(("CLAUDE_CONFIG_DIR", "~/.claude"), ("CLAUDE_PROJECT_DIR", ".")),
        credentials=(".credentials.json",),
    ),
    hook_settings=(
        ".claude/settings.json",
        ".claude/settings.local.json",
        "/etc/claude-code",
        "/Library/Application Support/ClaudeCode",
    ),
    startup_files=("~/.claude.json", "~/.claude/hooks", "~/.claude/plugins"),
    transcripts=("~/.claude/projects/*/*.jsonl",),
    unchecked_flags=("--dangerously-*", "--permission-mode=bypassPermissions"),
    session_headers=SessionHeaders(
        ("x-claude-code-session-id",),
        subagent="x-claude-code-agent-id",
        # It is JSON now, and was user_…_account_…_session_ID.
        in_user_id=r'(?:"session_id":\s*"|_account_[\w-]*_session_)([\w-]+)',
    ),
    hooks_every_call=True,
)
