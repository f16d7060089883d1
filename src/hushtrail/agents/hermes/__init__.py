"""Hermes."""

from hushtrail.descriptor import Descriptor, Footprint

DESCRIPTOR = Descriptor(
    name="hermes",
    title="Hermes",
    footprint=Footprint(
        programs=("hermes",),
        unhooking_flags=(
            *("--sa", "--saf*", "--ignore-u*"),  # it takes the start of a flag for the flag
            *("-p", "--profile", "--profile=*", "profile use"),  # each has settings of its own
            *("--tu", "--tui"),  # that screen loads no hooks
        ),
        harmless_flags=("-p=default", "--profile=default"),
        unhooking_variables=(
            "HERMES_HOME",
            "HERMES_SAFE_MODE",
            "HERMES_IGNORE_USER_CONFIG",
            "HERMES_TUI",
        ),
        credentials=("~/.hermes/auth.json",),
    ),
    hook_settings=(".hermes/config.yaml", ".hermes/plugins", ".hermes/shell-hooks-allowlist.json"),
    transcripts=("~/.hermes/state.db",),
    unchecked_flags=("--yolo",),
    traces_history=False,
)
