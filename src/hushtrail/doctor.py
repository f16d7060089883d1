"""Health checks. Each finding says how to mend what it found."""

import os
import shlex
import shutil
import subprocess
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from hushtrail.agents import AGENTS, hook_files, installation
from hushtrail.agents.dialect import Dialect
from hushtrail.agents.registry import DIALECTS
from hushtrail.client import control
from hushtrail.client.channel import Channel
from hushtrail.client.spool import Spool
from hushtrail.errors import HushtrailError
from hushtrail.home.config import load_config, policy_path
from hushtrail.home.layout import Home
from hushtrail.hook import fallback
from hushtrail.policy import load_policy
from hushtrail.protocol import requests
from hushtrail.reports.pages import all_runs, has_ledger
from hushtrail.settings import shield
from hushtrail.signer.policies import read_policy_file
from hushtrail.system import checks as system_checks
from hushtrail.transport import environment, outages

_LOW_DISK_BYTES = 200 * 1024 * 1024
_SETUP = "Run `hushtrail setup`."
_SETUP_PROJECT = "Run `hushtrail setup --project`."


class Finding(NamedTuple):
    check: str
    level: Literal["ok", "warn", "fail"]
    message: str
    mend: str | None = None


def examine(home: Home) -> Iterator[Finding]:
    # The keys come before the signer, which closes its folders when it starts.
    checks = {
        "D-HOOKS": _hooks,
        "D-KEYS": _keys,
        "D-SIGNER": _signer,
        "D-POLICY": _policy,
        "D-SHIELD": _shield,
        "D-DISK": _disk,
        "D-GAPS": _gaps,
        "D-CONTENT-VAULT": _vault,
    } | system_checks.for_this_machine()
    if Channel().route.is_remote:  # the policy and the vault that count are that signer's
        checks |= {"D-POLICY": _cached_policy, "D-CONTENT-VAULT": _remote_vault}
    is_hung = False
    for name, check in checks.items():
        if is_hung and name in (
            "D-SHIELD",
            "D-GAPS",
            "D-CONTENT-VAULT",
        ):  # each would wait for it again
            continue
        try:
            for level, message, mend in check(home):
                yield Finding(name, level, message, mend)
        except (HushtrailError, OSError) as error:
            yield Finding(name, "fail", str(error))  # our errors name their own next step
            is_hung |= isinstance(error.__cause__, TimeoutError)


_Result = tuple[Literal["ok", "warn", "fail"], str, str | None]


def _hooks(home: Home) -> Iterator[_Result]:
    found = {dialect: list(_hooks_of(home, dialect)) for dialect in DIALECTS.values()}
    if not any(found.values()):
        yield "warn", "No agent is hooked, so only programs that use the SDK are recorded.", _SETUP
        return
    for dialect, results in found.items():
        yield from results
        if not results and dialect.is_installed():
            mend = f"Run `hushtrail setup --agent {dialect.name}`."
            yield "warn", f"{dialect.title} is installed, but not hooked.", mend


def _hooks_of(home: Home, dialect: Dialect) -> Iterator[_Result]:
    for path in filter(None, dict.fromkeys(map(dialect.settings_path, (None, Path.cwd())))):
        try:
            site = installation.wanted_site(home, dialect, path)
            commands, problem, is_outdated = dialect.installer.inspect(site)
        except HushtrailError as error:  # the other agents are still to be checked
            yield "fail", str(error), None
            continue
        if not commands:
            continue
        setup = _SETUP if path == dialect.settings_path(None) else _SETUP_PROJECT
        if problem := problem or _unrunnable(commands):
            yield "fail", f"{dialect.title}: {problem}, in {path}.", setup
        elif off := installation.switched_off(dialect, site):
            yield "fail", off, None
        elif is_outdated and site.is_closed:
            problem = f"fail_mode is closed, but the hooks in {path} were not set up for it"
            yield "fail", f"{dialect.title}: {problem}.", setup
        elif mend := dialect.obstacle(site) or "":
            yield "warn", f"{dialect.title} does not run the hooks in {path} yet.", mend
        elif is_outdated:
            yield "warn", f"{dialect.title}: the hooks in {path} are edited or out of date.", setup
        else:
            yield "ok", f"{dialect.title} is hooked, in {path}.", None


def _unrunnable(commands: Iterable[str]) -> str | None:
    """Why an installed command would record nothing, or None if they all work."""
    try:
        for words in {tuple(hook_files.program_of(command)) for command in commands}:
            python = fallback.settings(os.path.dirname(words[-1]))["installation"]["python"]
            os.stat(words[-1])
            for argv in ([*words, "--check"], [python, "-P", "-c", "import hushtrail.daemon"]):
                if subprocess.run(argv, capture_output=True, input=b"", timeout=20).returncode:
                    return f"{argv[0]} cannot run its part of the hook"
    except (OSError, ValueError, LookupError, subprocess.SubprocessError):
        return "the hook's files, or the Python that it needs, are missing"
    return None


def _keys(home: Home) -> Iterator[_Result]:
    paths = [home.root, home.keys, *(home.keys.iterdir() if home.keys.is_dir() else ())]
    exposed = [path for path in paths if path.exists() and path.stat().st_mode & 0o077]
    if not home.keys.exists():
        yield "ok", "There are no keys yet. The signer makes them when it first starts.", None
        return
    for path in exposed:
        mend = f"Run `chmod {700 if path.is_dir() else 600} {shlex.quote(str(path))}`."
        yield "fail", f"Other users have permissions on {path}.", mend
    if not exposed:
        yield "ok", "Only you can read the keys.", None


def _signer(home: Home) -> Iterator[_Result]:
    with Channel(timeout=control.STATUS_SECONDS) as channel:
        status = channel.call(requests.Status())
    if not channel.elsewhere and status.fail_mode != load_config(home, dev=True).fail_mode:
        problem = f"The signer still has fail_mode {status.fail_mode}, unlike {home.config}."
        yield "fail", problem, "Run `hushtrail down`."
        return
    where = f"at {channel.elsewhere}" if channel.route.is_remote else f"pid {status.pid}"
    yield "ok", f"The signer answers ({where}, version {status.version}).", None
    if environment.has_joined(str(home.root)) and channel.route.is_system:
        yield (
            "warn",
            "The system signer wins over the one that was joined.",
            "Run `hushtrail leave`.",
        )
    elif environment.has_joined(str(home.root)) and not channel.route.is_joined:
        yield "warn", "HUSHTRAIL_SIGNER wins over the signer that was joined.", "Unset it."
    if status.policy_fault:
        problem = f"The signer keeps its last good policy in force: {status.policy_fault}"
        yield "fail", problem, "Its operator must mend the file."
    for loss in status.losses:
        mend = "Find out why, then run `hushtrail signer acknowledge --reason TEXT`."
        yield "fail", f"The signer found that {loss}", mend


def _policy(home: Home) -> Iterator[_Result]:
    names = [load_config(home, dev=True).policy]
    if named := environment.setting("POLICY"):
        names.append(policy_path(named, os.getcwd()))
    for name in names:
        policy = load_policy(name, read_policy_file, AGENTS)
        yield "ok", f"The policy {name} is valid (content_capture: {policy.content_capture}).", None


def _shield(home: Home) -> Iterator[_Result]:
    with Channel(timeout=control.STATUS_SECONDS) as channel:
        is_on = shield.is_chosen(channel, AGENTS)
    if not is_on:
        mend = "To withhold them, run `hushtrail setup --shield`."
        yield "ok", "The shield is off: models are given the secrets in tools' results.", mend
        return
    yield "ok", "The shield is on.", None
    for dialect in DIALECTS.values():
        if not _is_hooked(home, dialect):
            continue
        if dialect.shield:
            covered = f"{dialect.title}: results and prompts are shielded"
            yield "ok", f"{covered}, but not {dialect.shield.gaps}.", None
        else:
            mend = "Point it at `hushtrail gateway serve`, if it takes a base URL."
            yield "warn", f"{dialect.title}: nothing is shielded by its hooks.", mend


def _is_hooked(home: Home, dialect: Dialect) -> bool:
    with suppress(HushtrailError):  # D-HOOKS has reported it
        paths = filter(None, map(dialect.settings_path, (None, Path.cwd())))
        sites = (installation.wanted_site(home, dialect, path) for path in paths)
        return any(dialect.installer.inspect(site).commands for site in sites)
    return False


def _cached_policy(home: Home) -> Iterator[_Result]:
    channel = Channel()
    if channel.cached_policy():
        yield "ok", "The signer's policy decides, and its signed snapshot does in an outage.", None
    else:
        problem = "No snapshot that the signer's key signed is here, to decide by in an outage."
        yield "warn", problem, "The next hook that reaches the signer fetches one."
    if waiting := len(Spool(channel.route.notes_home).waiting()):
        yield "warn", f"Events that wait for the signer: {waiting:,}.", "Connect to its network."


def _remote_vault(home: Home) -> Iterator[_Result]:
    if state := control.status():
        kept = f"scrubbed content for {state.retention_days:g} days" if state.retain else "nothing"
        yield "ok", f"The remote signer's vault keeps {kept}.", None


def _disk(home: Home) -> Iterator[_Result]:
    folder = next(path for path in (home.root, *home.root.parents) if path.exists())
    free = shutil.disk_usage(folder).free
    message = f"{free / 2**20:,.0f} MiB are free under {home.root}."
    if free < _LOW_DISK_BYTES:
        yield "warn", message, "Free some space: on a full disk nothing is recorded."
    else:
        yield "ok", message, None


def _gaps(home: Home) -> Iterator[_Result]:
    with Channel() as channel:
        is_readable = has_ledger(channel) and control.status() is not None
        runs = [run.run_id for run in all_runs(channel) if run.gaps] if is_readable else []
    if outages.has_notes(channel.route.notes_home):
        yield "warn", "Hooks have noted outages that are not signed yet.", "Run `hushtrail up`."
    elif runs:
        mend = f"See when with `hushtrail show {runs[-1][:12]}`. A gap is for good."
        yield "warn", f"Runs with a gap: {len(runs)}.", mend
    else:
        yield "ok", "No run has a gap.", None


def _vault(home: Home) -> Iterator[_Result]:
    if home.keyring.exists() and not home.content_key.exists():
        mend = "Restore it from a backup."
        yield "fail", f"{home.content_key} is missing, so nothing kept can be read.", mend
        return
    state = control.status() or load_config(home, dev=True)
    if state.retain:
        message = f"The vault is on, and keeps scrubbed content for {state.retention_days:g} days."
        yield "ok", message, f"To keep nothing, put `content: {{retain: false}}` in {home.config}."
    else:
        mend = f"To keep content, put `content: {{retain: true}}` in {home.config}."
        yield "ok", "The vault is off: no content is kept.", mend
