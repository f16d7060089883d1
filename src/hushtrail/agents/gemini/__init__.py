"""Gemini CLI."""

from hushtrail.descriptor import Descriptor, Footprint

DESCRIPTOR = Descriptor(
    name="gemini",
    title="Gemini CLI",
    footprint=Footprint(
        programs=("gemini", "gemini-cli"),
        harmless_flags=("GEMINI_CLI_TRUST_WORKSPACE=true",),
        unhooking_variables=(
            "GEMINI_CLI_HOME",
            "GEMINI_CLI_SYSTEM_SETTINGS_PATH",
            "GEMINI_CLI_SYSTEM_DEFAULTS_PATH",
            "GEMINI_CLI_TRUST_WORKSPACE",  # it runs no hooks in an untrusted folder
            "GEMINI_CLI_TRUSTED_FOLDERS_PATH",
            "GEMINI_RESTRICTED_MODE",
        ),
        credentials=("oauth_creds.json",),
    ),
    hook_settings=(".gemini/settings.json", "/etc/gemini-cli"),
    startup_files=("~/.gemini/extensions",),
    transcripts=("~/.gemini/tmp/*/chats",),
    unchecked_flags=("--yolo",),
)
