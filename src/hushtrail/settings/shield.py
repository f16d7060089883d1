"""Whether the shield is chosen, and the edit of the policy that chooses it."""

import re
from contextlib import suppress
from pathlib import Path

from hushtrail.client import control
from hushtrail.client.channel import Channel
from hushtrail.client.session import named_policy, working_directory
from hushtrail.descriptor import Descriptor
from hushtrail.errors import HushtrailError
from hushtrail.home.config import load_config, policy_path
from hushtrail.home.layout import Home
from hushtrail.hook.shield import is_on
from hushtrail.policy import Policy, load_policy
from hushtrail.protocol.requests import PolicyInForce
from hushtrail.settings.files import SettingsFile
from hushtrail.settings.json_hooks import io_errors
from hushtrail.signer.policies import read_policy_file
from hushtrail.transport import environment, link

_OWN_POLICY = "policy.yaml"


def is_chosen(channel: Channel, agents: tuple[Descriptor, ...]) -> bool:
    """By the policy in force or, if that cannot be had, as a hook would take it."""
    named = named_policy()
    with suppress(HushtrailError, OSError):
        if snapshot := channel.call(PolicyInForce(bool(named))):
            return Policy.from_snapshot(snapshot, agents).shield
        return load_policy(_policy_of(channel.home), read_policy_file, agents).shield
    return is_on(channel.route)


def is_ours_to_choose() -> bool:
    return not Channel().elsewhere


def choose(home: Home, agents: tuple[Descriptor, ...], is_wanted: bool) -> Path | None:
    """Set the key in the policy in force, and return that file. The default policy gets one."""
    if not is_ours_to_choose():
        problem = "the signer's own policy decides on the shield."
        raise HushtrailError(f"{problem} Ask its operator to set `shield` there.", "usage")
    name = _policy_of(home)
    if name == "default" and not is_wanted:
        return None
    if name == "default" and named_policy():
        raise HushtrailError("HUSHTRAIL_POLICY names the built-in policy. Unset it.", "usage")
    path = home.root / _OWN_POLICY if name == "default" else Path(name)
    if name == "default" and path.exists():
        problem = f"{path} exists, but is not in force."
        advice = f"Put `policy: {_OWN_POLICY}` in {home.config}, or move it away."
        raise HushtrailError(f"{problem} {advice}", "bad_settings")
    if name == "default":
        _set(path, "shield", "true")
        _set(home.config, "policy", _OWN_POLICY)
        control.stop(home)  # it reads signer.yaml when it starts, as the next hook has it do
    elif load_policy(name, read_policy_file, agents).shield != is_wanted:
        _set(path, "shield", str(is_wanted).lower())
    if not is_wanted:
        Path(link.HomeRoute(str(home.root)).shield_mark(environment.setting("POLICY"))).unlink(True)
    return path


def _policy_of(home: Home) -> str:
    named = named_policy()
    return policy_path(named, working_directory()) if named else load_config(home, dev=True).policy


def _set(path: Path, key: str, value: str) -> None:
    """Change or add one top-level line of a YAML file, and keep its other bytes."""
    file = SettingsFile(path, None)
    with io_errors(path):
        text = file.read() or ""
        if re.search(r"(?m)^\ufeff?(?:\{|\.\.\.)|\A\ufeff?\s*^[ \t]+\w|\0|\r(?!\n)", text):
            problem = f"{path} is laid out in a way that setup does not edit."
            raise HushtrailError(f"{problem} Put `{key}: {value}` in it.", "bad_settings")
        line = re.compile(rf"""(?mi)^(\ufeff?["']?{key}["']?[ \t]*:)[ \t]*[^\s#]*""")
        text, found = line.subn(rf"\1 {value}", text, count=1)
        if not found:
            ending = "\r\n" if "\r\n" in text else "\n"
            is_open = text.lstrip("\ufeff") and not text.endswith("\n")
            text += f"{ending if is_open else ''}{key}: {value}{ending}"
        file.write(text)
