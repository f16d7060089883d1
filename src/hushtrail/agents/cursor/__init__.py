"""Cursor."""

from hushtrail.descriptor import Descriptor, Footprint

DESCRIPTOR = Descriptor(
    name="cursor",
    title="Cursor",
    footprint=Footprint(programs=("cursor-agent",)),
    hook_settings=(".cursor/hooks.json", "/etc/cursor/hooks.json"),
    unchecked_flags=("--yolo",),
    host_meta=("cursor_version",),
)
