"""opencode."""

from hushtrail.descriptor import Descriptor, Footprint, SessionHeaders

DESCRIPTOR = Descriptor(
    name="opencode",
    title="opencode",
    footprint=Footprint(
        programs=("opencode", "opencode-ai"),
        unhooking_flags=("--pure", "--pure=*"),
        harmless_flags=("--pure=false",),
        unhooking_variables=(
            "OPENCODE_CONFIG_DIR",
            "OPENCODE_PURE",
            "OPENCODE_DISABLE_PROJECT_CONFIG",
            "XDG_CONFIG_HOME",
        ),
        credentials=("opencode/auth.json",),
    ),
    hook_settings=(
        "~/.config/opencode/plugin*",
        "~/.config/opencode/opencode.json*",
        ".opencode/plugin*",
        "opencode.json",
        "opencode.jsonc",
    ),
    transcripts=("~/.local/share/opencode/opencode*.db",),
    has_unique_subagent_ids=True,
    session_headers=SessionHeaders(
        ("x-opencode-session-id", "x-session-affinity"),
        client="opencode",
        parent="x-parent-session-id",
    ),
)
