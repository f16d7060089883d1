"""Pi."""

from hushtrail.descriptor import Descriptor, Footprint

DESCRIPTOR = Descriptor(
    name="pi",
    title="Pi",
    footprint=Footprint(
        programs=("pi",),
        unhooking_flags=("--no-extensions",),
        unhooking_variables=("PI_CODING_AGENT_DIR",),
    ),
    hook_settings=(".pi/agent/extensions", ".pi/extensions"),
)
