"""Keep a copy of the hook in the home, where it outlives upgrades, and say how to run it."""

import compileall
import json
import os
import shlex
import sys
from contextlib import suppress
from pathlib import Path

from hushtrail import hook, transport
from hushtrail.agents.registry import DIALECTS
from hushtrail.errors import HushtrailError
from hushtrail.files import write_durably
from hushtrail.home import system
from hushtrail.home.layout import Home
from hushtrail.home.version import is_newer
from hushtrail.hook import fallback
from hushtrail.transport import environment, launch

SCRIPT = "hushtrail-hook.py"
LAUNCHER = "hushtrail-hook.sh"

_SHAPES = (("test -x ", SCRIPT), ("/bin/sh -c 'test ! -f ", LAUNCHER))
_PACKAGE = "hushtrail_hook"
# Python compiles a script on every run but caches what it imports, so the script is only this.
_SCRIPT_TEXT = f"""import sys
folder = __file__[: -len("/{SCRIPT}")]
sys.path.insert(0, folder)
from {_PACKAGE}.hook.main import main
main(folder, {{version!r}})
"""
_UNREACHABLE = (
    "Hushtrail denied this call: its signer cannot be reached, and fail_mode is closed. "
    "Ask the user to run `hushtrail doctor`."
)
_BROKEN = "hushtrail: denied, since the hook cannot run. Run: sudo hushtrail migrate --system"
# For when the hook cannot start at all. Agents take exit 2 as a denial.
_DENY_IN_SYSTEM_MODE = (
    f"test ! -e {environment.SYSTEM_CLIENT_FILE} || {{ echo '{_BROKEN}' >&2; exit 2; }}"
)


def install_for_all(version: str) -> None:
    """As root, install the copy that every user runs in system mode."""
    install(system.SHARED, "closed", version)
    compileall.compile_dir(system.SHARED.hook / _PACKAGE, quiet=2)  # users cannot write the cache
    for path in (system.SHARED.hook, *system.SHARED.hook.rglob("*")):
        path.chmod(0o755 if path.is_dir() else 0o644)


def install(home: Home, fail_mode: str, version: str) -> None:
    mode = 0o644 if home == system.SHARED else 0o600
    package = home.hook / _PACKAGE
    home.hook.mkdir(mode=0o700, exist_ok=True)
    package.mkdir(mode=0o700, exist_ok=True)
    write_durably(package / "__init__.py", b"", mode)
    for source in (Path(transport.__file__).parent, Path(hook.__file__).parent):
        (package / source.name).mkdir(mode=0o700, exist_ok=True)
        for module in source.glob("*.py"):
            write_durably(package / source.name / module.name, module.read_bytes(), mode)
    settings = {
        "version": version,
        "installation": launch.this_python(),
        "hook_python": hook_python(),
        "fail_mode": fail_mode,
        "agents": {
            name: {
                "session_key": dialect.session_key,
                "event_key": dialect.event_key,
                "refusals": dialect.refusals(_UNREACHABLE),
            }
            for name, dialect in DIALECTS.items()
        },
    }
    write_durably(home.hook / fallback.SETTINGS_FILE, json.dumps(settings, indent=1).encode(), mode)
    write_durably(home.hook / SCRIPT, _SCRIPT_TEXT.format(version=version).encode(), mode)
    write_durably(home.hook / LAUNCHER, os.fsencode(_launcher_text(home)), mode)


def refresh(home: Home, fail_mode: str, version: str) -> None:
    """Bring an installed hook up to date, unless a newer installation that still exists owns it."""
    if not home.hook.is_dir():
        return
    with suppress(OSError, ValueError, KeyError):
        stored = fallback.settings(str(home.hook))
        python = stored["installation"]["python"]
        is_other = python != sys.executable and os.path.exists(python)
        if is_other and not is_newer(version, stored["version"]):
            updated = json.dumps(stored | {"fail_mode": fail_mode}, indent=1)
            write_durably(home.hook / fallback.SETTINGS_FILE, updated.encode())
            return
    install(home, fail_mode, version)


def hook_python() -> str:
    """The interpreter behind our virtual environment, which survives that being deleted."""
    return os.path.realpath(getattr(sys, "_base_executable", sys.executable))


def command(home: Home, agent: str) -> str:
    """A missing script would make Python exit 2, which agents take as a denial, hence the test."""
    python, otherwise = hook_python(), "exit 0"
    if environment.is_system_mode():
        python, otherwise = _system_python(), f"{{ {_DENY_IN_SYSTEM_MODE}; exit 0; }}"
    python, script = shlex.quote(python), shlex.quote(str(_in_use(home) / SCRIPT))
    run = f"exec {python} -I -S {script} {agent}"
    return f"test -x {python} && test -f {script} || {otherwise}; {run}"


def _in_use(home: Home) -> Path:
    return system.SHARED.hook if environment.is_system_mode() else home.hook


def _system_python() -> str:
    """Root's, since the Python that runs `setup` may be the user's to change."""
    try:
        return str(fallback.settings(environment.SYSTEM_HOOK)["hook_python"])
    except (OSError, ValueError, KeyError):
        raise HushtrailError(f"the system's hook files are damaged. {system.MIGRATE}") from None


def stable_command(home: Home, agent: str) -> str:
    """For an agent that has the user trust each command: it names no Python, and needs no shell."""
    return shlex.join(
        ["/bin/sh", "-c", 'test ! -f "$0" || . "$0"', str(_in_use(home) / LAUNCHER), agent]
    )


def _launcher_text(home: Home) -> str:
    """A patch upgrade can take away the real interpreter's folder, and leave the link to it."""
    script = shlex.quote(str(home.hook / SCRIPT))
    return f"""for python in {shlex.join([hook_python(), sys.executable])}; do
    test -x "$python" && test -f {script} && exec "$python" -I -S {script} "$1"
done
{_DENY_IN_SYSTEM_MODE}
test "$1" != --check
"""


def is_ours(command: str) -> bool:
    """Whether it is one of the two commands above, and not a user's that mentions our files."""
    return any(command.startswith(start) and f"/{file}" in command for start, file in _SHAPES)
