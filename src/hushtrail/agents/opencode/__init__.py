"""opencode."""

from hushtrail.descriptor import Descriptor, Footprint, SessionHeaders

DESCRIPTOR = Descriptor(
    name="opencode",
    title="opencode",
    footprint=Footprint(
        programs=("opencode",),
        unhooking_flags=("--pure",),
        unhooking_variables=("OPENCODE_CONFIG_DIR", "OPENCODE_PURE"),
        credentials=("opencode/auth.json",),
    ),
    hook_settings=(
        "~/.config/opencode/plugin*",
        "~/.config/opencode/opencode.json*",
        ".opencode/plugin*",
        "opencode.json",
        "opencode.jsonc",
    ),
    has_unique_subagent_ids=True,
    session_headers=SessionHeaders(
        ("x-opencode-session-id", "x-session-affinity"),
        client="opencode",
        parent="x-parent-session-id",
    ),
)
