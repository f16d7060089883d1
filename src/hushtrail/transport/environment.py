"""Our environment variables, and whether this machine is in system mode.

It is on the hook's fast path, so it does without `os`.
"""

import sys

if sys.platform == "win32":
    import nt as system
else:
    import posix as system

# Fixed, since the environment is the agent's to change.
SYSTEM_FOLDER = "/etc/hushtrail"
SYSTEM_CLIENT_FILE = f"{SYSTEM_FOLDER}/client.json"
SYSTEM_HOOK = f"{SYSTEM_FOLDER}/hook"

REMOTE_FILE = "keys/remote.yaml"  # where the default policy keeps agents from reading it

_PREFIXES = ("HUSHTRAIL_", "TRACEKIT_", "JEVLIN_")

# What a hook, and a signer or relay that it starts, need of the agent's environment.
HOOK_VARIABLES = (
    "HUSHTRAIL_HOME",
    *[f"HUSHTRAIL_SIGNER{part}" for part in ("", "_TOKEN", "_CA", "_CERT")],
    *[prefix + name for prefix in _PREFIXES for name in ("POLICY", "TRACE", "DEV_CONTENT")],
    *("XDG_STATE_HOME", "SSL_CERT_FILE", "SSL_CERT_DIR", "LD_LIBRARY_PATH"),
)


def variable(name: str) -> str:
    if "os" in sys.modules:  # in a library, os.environ may have changed since the start
        return str(sys.modules["os"].environ.get(name, ""))
    if sys.platform == "win32":
        return system.environ.get(name, "")
    return system.environ.get(name.encode(), b"").decode("utf-8", "surrogateescape")


def setting(name: str) -> str:
    """One of our environment variables, under any of the names that it answers to."""
    for prefix in _PREFIXES:
        if value := variable(prefix + name):
            return value
    return ""


def has_joined(home: str) -> bool:
    """Whatever the file holds: one with a mistake must not turn the company's policy off."""
    return system.access(f"{home}/{REMOTE_FILE}", system.F_OK)


def is_system_mode() -> bool:
    if sys.platform != "linux":
        return False
    try:
        return system.lstat(SYSTEM_CLIENT_FILE).st_uid == 0
    except PermissionError:  # a folder that has been closed must not switch system mode off
        return system.access(SYSTEM_FOLDER, system.F_OK)
    except OSError:
        return False
