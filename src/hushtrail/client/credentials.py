"""Where a remote signer is, and what this machine shows it."""

import functools
import os
import re
import sys
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

import yaml
from msgspec import Struct, to_builtins

from hushtrail.errors import HushtrailError
from hushtrail.files import write_durably
from hushtrail.home.layout import Home
from hushtrail.transport.environment import REMOTE_FILE as FILE
from hushtrail.web.addresses import is_loopback, is_web_address
from hushtrail.yamlfile import MAX_BYTES, load_yaml

_TOKEN = re.compile(r"[!-~]{1,512}")
_HOST = re.compile(r"[\w.:%-]{1,253}")


class _Entry(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    address: str
    token: str = ""
    ca: str = ""
    cert: str = ""
    key: str = ""


class _File(Struct, forbid_unknown_fields=True):
    signers: list[_Entry] = []


@dataclass(frozen=True)
class Address:
    is_tls: bool
    host: str
    port: int

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{'https' if self.is_tls else 'http'}://{host}:{self.port}"


@dataclass(frozen=True)
class Endpoint:
    address: Address
    token: str = field(repr=False)
    ca: str
    cert: str
    key: str


@functools.lru_cache(64)
def addresses(named: str, source: str = "HUSHTRAIL_SIGNER") -> tuple[Address, ...]:
    """A signer's address, and then its standbys', between commas."""
    return tuple(_address(each, source) for each in named.replace(",", " ").split() or [""])


def _address(text: str, source: str) -> Address:
    """Errors do not quote it, since it may have been typed with a token in it."""
    with suppress(ValueError):
        parts = urlsplit(text)
        is_bare = "@" not in parts.netloc and not parts.path.strip("/")
        if is_web_address(text) and is_bare and _HOST.fullmatch(host := parts.hostname or ""):
            host.encode("idna")  # as the socket will
            is_tls = parts.scheme == "https"
            if not is_tls and not is_loopback(host):
                problem = "plain HTTP would show the token and the agent's work to the network."
                raise HushtrailError(f"{problem} Write https:// in {source}.", "bad_config")
            return Address(is_tls, host, parts.port or (443 if is_tls else 80))
    advice = "Write https://HOST:PORT, with no user, token or path."
    raise HushtrailError(f"{source} is not a signer's address. {advice}", "bad_config")


def endpoints(home: Home, named: str, given: Mapping[str, str]) -> list[Endpoint]:
    """`given` is from the environment, and wins. A stored token goes only to its own address."""
    stored, wanted = _stored(home.root / FILE), addresses(named or joined(home))
    return [_endpoint(home, each, stored.get(each, _Entry("")), given) for each in wanted]


def joined(home: Home) -> str:
    """The addresses of the file's first signer, which is used when no variable names one."""
    for entry in _stored(home.root / FILE).values():
        return entry.address
    advice = "Run `hushtrail leave`, or mend the file."
    raise HushtrailError(f"{home.root / FILE} names no signer. {advice}", "bad_config")


def save(home: Home, named: str, endpoint: Endpoint) -> None:
    """Make this the first signer, in place of the one that was."""
    entry = _Entry(named, endpoint.token, endpoint.ca, endpoint.cert, endpoint.key)
    _write(home.root / FILE, [entry, *_others(home)])


def remove(home: Home) -> Path | None:
    """Return where any further signers' entries were put: in the file, one would be joined."""
    others, aside = [], home.keys / "remote.left.yaml"
    with suppress(HushtrailError):
        others = _others(home)
    if others:
        _write(aside, others)
    (home.root / FILE).unlink(missing_ok=True)
    return aside if others else None


def _others(home: Home) -> list[_Entry]:
    return [*dict.fromkeys(_stored(home.root / FILE).values())][1:]


def _write(path: Path, entries: list[_Entry]) -> None:
    write_durably(path, yaml.safe_dump(to_builtins(_File(entries)), sort_keys=False).encode())


def _endpoint(home: Home, address: Address, entry: _Entry, given: Mapping[str, str]) -> Endpoint:
    def path(name: str) -> str:
        return name and home.path(name)

    token, cert, key = given["token"], given["cert"], ""
    if not token and not cert:  # never half of one identity and half of another
        token, cert, key = entry.token.strip(), path(entry.cert), path(entry.key)
    advice = "Run `hushtrail join URL`, or set HUSHTRAIL_SIGNER_TOKEN beside HUSHTRAIL_SIGNER."
    if not token and not cert:
        message = f"there is no token or certificate for {address}. {advice}"
        raise HushtrailError(message, "unauthorized")
    if token and not _TOKEN.fullmatch(token):
        message = f"the token for {address} is not one word of printable ASCII. {advice}"
        raise HushtrailError(message, "unauthorized")
    return Endpoint(address, token, given["ca"] or path(entry.ca), cert, key)


def _stored(path: Path) -> dict[Address, _Entry]:
    """Read for every request, so that a new token counts at once."""
    try:
        with path.open("rb") as file:
            mode, data = os.fstat(file.fileno()).st_mode, file.read(MAX_BYTES + 1)
    except FileNotFoundError:
        return {}
    except OSError as error:
        message = f"cannot read {path} ({error.strerror}). Check its permissions."
        raise HushtrailError(message, "bad_config") from None
    if sys.platform != "win32" and mode & 0o077:
        message = f"{path} is open to other users, so it is not used. Run: chmod 600 {path}"
        raise HushtrailError(message, "bad_config")
    return _entries(data, str(path))


@functools.lru_cache(1)
def _entries(data: bytes, name: str) -> dict[Address, _Entry]:
    entries: dict[Address, _Entry] = {}
    for entry in load_yaml(data, name, _File).signers:
        for address in addresses(entry.address, f"an `address` in {name}"):
            if entries.setdefault(address, entry) is not entry:
                raise HushtrailError(f"{name} has {address} twice. Keep one.", "bad_config")
    return entries
