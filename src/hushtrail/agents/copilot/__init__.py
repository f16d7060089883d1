"""GitHub Copilot CLI."""

from hushtrail.descriptor import Descriptor, Footprint

DESCRIPTOR = Descriptor(
    name="copilot",
    title="Copilot CLI",
    footprint=Footprint(
        programs=("copilot",),
        unhooking_flags=("--config-dir", "--config-dir=*"),
        unhooking_variables=("COPILOT_HOME",),
        unhooking_settings=("disableAllHooks",),
        folder_variables=(("COPILOT_HOME", "~/.copilot"),),
        credentials=("~/.copilot/config.json",),
    ),
    hook_settings=(
        ".copilot/hooks",
        ".copilot/settings.json",
        ".github/copilot/settings.json",
        ".github/copilot/settings.local.json",
        "/etc/github-copilot",
    ),
    transcripts=("~/.copilot/session-state/*/events.jsonl",),
    unchecked_flags=("--allow-all", "--yolo"),
    has_unique_subagent_ids=True,
)
