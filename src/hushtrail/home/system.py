"""Where system mode keeps its files, and the policy that it has pinned."""

from pathlib import Path

import msgspec

from hushtrail.errors import HushtrailError
from hushtrail.home.layout import Home
from hushtrail.transport import environment

USER = "hushtrail"
SERVICE = "hushtrail"
SIGNER_HOME = Home(Path("/var/lib/hushtrail"))
SHARED = Home(
    Path(environment.SYSTEM_FOLDER)
)  # root's, and readable by all: client.json, the hook, the pin
CLIENT_FILE = Path(environment.SYSTEM_CLIENT_FILE)
PIN_FILE = SHARED.root / "pinned-policy.json"
PUBLIC_KEYS = Path("/var/lib/hushtrail-public/log.vkeys")
SOCKET = Path("/run/hushtrail/signer.sock")
UNIT_FILE = Path(f"/etc/systemd/system/{SERVICE}.service")

MIGRATE = "Run `sudo hushtrail migrate --system`."


class Pin(msgspec.Struct, frozen=True):
    """A policy as it stood when `migrate` last ran."""

    name: str
    snapshot: str

    def encode(self) -> bytes:
        return msgspec.json.encode(self)


def read_pin() -> Pin:
    try:
        return msgspec.json.decode(PIN_FILE.read_bytes(), type=Pin)
    except (OSError, ValueError):
        raise HushtrailError(f"{PIN_FILE} is missing or damaged. {MIGRATE}", "bad_policy") from None


def has_systemd() -> bool:
    return Path("/run/systemd/system").is_dir()


def how_to_start() -> str:
    if has_systemd():
        return f"Start it with `sudo systemctl start {SERVICE}`."
    return "Start it with `sudo hushtrail signer serve`."


def how_to_stop() -> str:
    if has_systemd():
        return f"Stop it with `sudo systemctl stop {SERVICE}`."
    return "Stop it with `sudo kill PID`, where `hushtrail status` gives the pid."


def trusted_key_files() -> list[Path]:
    """The public keys of the signers that this user's runs go to."""
    home = Home.default()
    files = [PUBLIC_KEYS] if environment.is_system_mode() else [home.public_keys, home.pinned_keys]
    return [file for file in files if file.exists()]
