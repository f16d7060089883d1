"""Pi."""

from hushtrail.descriptor import Descriptor, Footprint

DESCRIPTOR = Descriptor(
    name="pi",
    title="Pi",
    footprint=Footprint(
        programs=("pi", "pi-coding-agent"),
        unhooking_flags=(
            "--no-extensions",
            "-ne",
            "--no-approve",
            "-na",
            "--agent-dir",
            "--agent-dir=*",
        ),
        unhooking_variables=("PI_CODING_AGENT_DIR",),
        credentials=("~/.pi/agent/auth.json",),
    ),
    hook_settings=(".pi/agent/extensions", ".pi/extensions"),
    transcripts=("~/.pi/agent/sessions",),
)
