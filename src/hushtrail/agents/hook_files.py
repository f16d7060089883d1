"""Keep a copy of the hook in the home, where it outlives upgrades, and say how to run it."""

import compileall
import json
import os
import re
import shlex
import sys
from contextlib import suppress
from pathlib import Path

from hushtrail import hook, transport
from hushtrail.agents.dialect import Dialect
from hushtrail.agents.registry import DIALECTS
from hushtrail.errors import HushtrailError
from hushtrail.files import write_durably
from hushtrail.home import system
from hushtrail.home.layout import Home
from hushtrail.home.version import is_newer
from hushtrail.hook import fallback
from hushtrail.hook.shield import RESULT, WHOLE
from hushtrail.transport import environment, launch, link

SCRIPT = "hushtrail-hook.py"
LAUNCHER = "hushtrail-hook.sh"

_SHAPES = (("test -x ", SCRIPT), ("test -e ", SCRIPT), ("/bin/sh -c 'test ", LAUNCHER))
_SOURCE = 'test ! -f "$0" || . "$0"'
_HOMEBREW_KEG = re.compile(r"/Cellar/([^/]+)/[^/]+/")  # opt/NAME links to the current one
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
_MARKER_UNCHECKED = (
    "Hushtrail denied this call: it has a WITHHELD marker, and without the signer the secret "
    "cannot be put back. Ask the user to run `hushtrail doctor`."
)
_BROKEN = "hushtrail: denied, since the hook cannot run. Run: sudo hushtrail migrate --system"
_FAILED = (
    "Hushtrail denied this call: its hook failed, and fail_mode is closed. Run: hushtrail doctor"
)
_MISSING = "Hushtrail is not recording: its hook cannot run. Run: hushtrail setup"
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
        "hook_python": os.path.realpath(hook_python()),  # for system mode, which trusts no link
        "fail_mode": fail_mode,
        "agents": {
            name: {
                "session_key": dialect.session_key,
                "event_key": dialect.event_key,
                "refusals": dialect.refusals(_UNREACHABLE),
                "notices": dict.fromkeys(dialect.notice_events, dialect.notice(fallback.BLANK)),
                **_shield_replies(dialect),
            }
            for name, dialect in DIALECTS.items()
        },
    }
    write_durably(home.hook / fallback.SETTINGS_FILE, json.dumps(settings, indent=1).encode(), mode)
    write_durably(home.hook / SCRIPT, _SCRIPT_TEXT.format(version=version).encode(), mode)
    write_durably(home.hook / LAUNCHER, os.fsencode(_launcher_text(home)), mode)
    _mark(home, fail_mode, mode)


def _shield_replies(dialect: Dialect) -> dict[str, object]:
    replies: dict[str, object] = {"marker_refusals": dialect.refusals(_MARKER_UNCHECKED)}
    if shield := dialect.shield:
        reply = shield.replacement(RESULT if shield.keeps_shape else WHOLE, None)
        replies["withheld"] = {shield.result_event: json.dumps(reply)}
        replies |= {"result_key": shield.result_key, "trap": shield.trap}
    return replies


def _mark(home: Home, fail_mode: str, mode: int = 0o600) -> None:
    """For the shell, which must know fail_mode when the hook's own files are of no use."""
    if fail_mode == "closed":
        write_durably(home.root / link.CLOSED_MARK, b"", mode)
    else:
        (home.root / link.CLOSED_MARK).unlink(missing_ok=True)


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
            _mark(home, fail_mode)
            return
    install(home, fail_mode, version)


def hook_python() -> str:
    """The interpreter behind our virtual environment, which survives that being deleted.

    Links past the environment stay unresolved: an upgrade moves their target, and keeps them.
    """
    python = Path(sys.executable)
    while sys.prefix != sys.base_prefix and python.is_relative_to(sys.prefix):
        if not python.is_symlink():
            python = Path(getattr(sys, "_base_executable", python))
            break
        python = Path(os.path.normpath(python.parent / python.readlink()))
    lasting = _HOMEBREW_KEG.sub(r"/opt/\1/", str(python))
    return lasting if os.path.exists(lasting) else os.path.realpath(sys.executable)


def command(home: Home, agent: str, *, is_quiet: bool = False) -> str:
    """A missing script would make Python exit 2, which agents take as a denial, hence the test."""
    notice = _echo(DIALECTS[agent].notice(_MISSING))
    if_missing = "exit 0" if is_quiet else f"{{ {notice}; exit 0; }}"
    if environment.is_system_mode():
        if_missing = f"{{ {_DENY_IN_SYSTEM_MODE}; exit 0; }}"
    python, script = _python_and_script(home)
    run = f"exec {python} -I -S {script} {agent}"
    return f"test -x {python} && test -f {script} || {if_missing}; {run}"


def gate_command(home: Home, dialect: Dialect, *, is_closed: bool) -> str:
    """For the event that can stop a call. Under `closed`, a shell waits to see the hook succeed.

    One that is installed under `open` goes by the mark, so it follows a later change of fail_mode.
    """
    is_system = environment.is_system_mode()
    denial = f"{{ {_echo(_BROKEN if is_system else _FAILED)} >&2; exit 2; }}"
    if dialect.pins_command:
        if not dialect.heeds_exit_code:
            denial = f"{{ {_echo(dialect.denial(_FAILED))}; {denial}; }}"
        check = f'test -f "$0" || {denial}; . "$0"'
        return stable_command(home, dialect.name, check if is_closed and not is_system else _SOURCE)
    python, script = _python_and_script(home)
    run = f"{python} -I -S {script} {dialect.name}"
    if is_closed and dialect.go_ahead:
        run += f" {shlex.quote(dialect.go_ahead)}"
    if is_closed and dialect.reads_stderr:  # which is all that is left if the shell is killed too
        run = f"{_echo(dialect.denial(_FAILED))} >&2 && {run}"
    watched = f"test -x {python} && {run} || {denial}"
    if is_closed and not is_system:
        return watched
    mark = environment.SYSTEM_CLIENT_FILE if is_system else str(home.root / link.CLOSED_MARK)
    is_quiet = dialect.pre_tool_events[0] not in dialect.notice_events
    otherwise = command(home, dialect.name, is_quiet=is_quiet)
    return f"test -e {shlex.quote(mark)} && {{ {watched}; exit; }}; {otherwise}"


def _echo(text: str) -> str:
    return f"echo {shlex.quote(text)}"


def _python_and_script(home: Home) -> tuple[str, str]:
    python = _system_python() if environment.is_system_mode() else hook_python()
    return shlex.quote(python), shlex.quote(str(_in_use(home) / SCRIPT))


def _in_use(home: Home) -> Path:
    return system.SHARED.hook if environment.is_system_mode() else home.hook


def _system_python() -> str:
    """Root's, since the Python that runs `setup` may be the user's to change."""
    try:
        return str(fallback.settings(environment.SYSTEM_HOOK)["hook_python"])
    except (OSError, ValueError, KeyError):
        raise HushtrailError(f"the system's hook files are damaged. {system.MIGRATE}") from None


def stable_command(home: Home, agent: str, code: str = _SOURCE) -> str:
    """For an agent that has the user trust each command: it names no Python, and needs no shell."""
    return shlex.join(["/bin/sh", "-c", code, str(_in_use(home) / LAUNCHER), agent])


def _launcher_text(home: Home) -> str:
    """A patch upgrade can take away the real interpreter's folder, and leave the link to it.

    One command serves all events, so under `closed` the payload tells whether to deny a failure.
    """
    script = shlex.quote(str(home.hook / SCRIPT))
    pinned = [dialect for dialect in DIALECTS.values() if dialect.pins_command]
    calls = "|".join(f"*'\"{event}\"'*" for each in pinned for event in each.pre_tool_events)
    notices = " ".join(f"{each.name}) {_echo(each.notice(_MISSING))};;" for each in pinned)
    deaf = [each for each in pinned if not each.heeds_exit_code]
    denials = " ".join(f"{each.name}) {_echo(each.denial(_FAILED))};;" for each in deaf)
    return f"""for python in {shlex.join([hook_python(), sys.executable])}; do
    test -x "$python" && break
done
if test -e {shlex.quote(str(home.root / link.CLOSED_MARK))} && test "$1" != --check; then
    payload=$(cat)
    printf %s "$payload" | "$python" -I -S {script} "$1" && exit
    case $payload in {calls}) case $1 in {denials} esac; {_echo(_FAILED)} >&2; exit 2;; esac
else
    test -x "$python" && test -f {script} && exec "$python" -I -S {script} "$1"
fi
test ! -e {environment.SYSTEM_CLIENT_FILE} || case $1 in {denials} esac
{_DENY_IN_SYSTEM_MODE}
case $1 in {notices} --check) exit 1;; esac
"""


def is_ours(command: str) -> bool:
    """Whether it is one of the commands above, and not a user's that mentions our files."""
    return any(command.startswith(start) and f"/{file}" in command for start, file in _SHAPES)


def program_of(command: str) -> list[str]:
    """What one of our commands runs, without the agent's name. The last word is our file."""
    words = shlex.split(command)
    end = max(i for i, word in enumerate(words) if word.endswith((SCRIPT, LAUNCHER))) + 1
    return words[end - 4 : end]
