"""Gemini CLI."""

from hushtrail.descriptor import Descriptor, Footprint

DESCRIPTOR = Descriptor(
    name="gemini",
    title="Gemini CLI",
    footprint=Footprint(
        programs=("gemini", "gemini-cli"),
        unhooking_variables=("GEMINI_CLI_HOME", "GEMINI_CLI_SYSTEM_SETTINGS_PATH"),
        credentials=("oauth_creds.json",),
    ),
    hook_settings=(".gemini/settings.json", "/etc/gemini-cli"),
    startup_files=("~/.gemini/extensions",),
    transcripts=("~/.gemini/tmp/*/chats",),
    unchecked_flags=("--yolo",),
)
