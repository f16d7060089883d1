"""client.json as root edits it, and the policy that it names."""

import os
from pathlib import Path

import msgspec

from hushtrail.agents import AGENTS
from hushtrail.errors import HushtrailError
from hushtrail.home import system
from hushtrail.policy import Policy, load_policy
from hushtrail.signer.policies import read_policy_file
from hushtrail.system.ownership import Inspector, NotOnlyRoots


class ClientFile(msgspec.Struct, forbid_unknown_fields=True):
    """Only `policy` is root's to choose; `migrate` fills in the rest."""

    socket: str | None = None
    uid: int | None = None
    policy: str | None = None

    def encode(self) -> bytes:
        return msgspec.json.format(msgspec.json.encode(self)) + b"\n"


def named_policy() -> str:
    """The full path of the policy that client.json names, or "default"."""
    if not system.CLIENT_FILE.exists():
        return "default"
    try:
        text = system.CLIENT_FILE.read_text(encoding="utf-8-sig")
        name = (msgspec.json.decode(text, type=ClientFile).policy or "").strip()
    except ValueError as error:
        raise HushtrailError(
            f"cannot read {system.CLIENT_FILE}: {error}. Mend it, or replace it with "
            '{"policy": "PATH"} in UTF-8, then run `sudo hushtrail migrate --system`.',
            "bad_config",
        ) from None
    if name.lower() in ("", "default"):
        return "default"
    return os.path.normpath(system.SHARED.root / name)


def load_roots_policy(name: str) -> Policy:
    """Load a policy, provided that only root can change it and every file that it extends."""
    inspector = Inspector()

    def read(path: str) -> bytes:
        try:
            if os.path.exists(path):
                inspector.check(Path(path))
        except NotOnlyRoots as problem:
            raise HushtrailError(
                f"cannot pin the policy {name}: {problem}. Mend that, or put a root-owned copy in "
                f"{system.SHARED.root} and name it in client.json. Then run this again.",
                "bad_policy",
            ) from None
        return read_policy_file(path)

    return load_policy(name, read, AGENTS)
