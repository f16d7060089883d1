"""Bearer tokens: one private file each, named by the token's hash.

So nothing is cached and nothing is locked, and signers can share the folder.
"""

import hashlib
import re
import secrets
import time
from pathlib import Path

import msgspec

from hushtrail.errors import HushtrailError
from hushtrail.evidence.times import stamp
from hushtrail.files import sync_folder, write_durably
from hushtrail.home import system
from hushtrail.home.config import load_config
from hushtrail.home.layout import Home
from hushtrail.home.tls import Grant, is_name
from hushtrail.system.account import become_signer
from hushtrail.transport.environment import is_system_mode
from hushtrail.transport.routes import HOLDER_DIGITS, TOKEN_PREFIX

_ID_DIGITS = 12
_FILE = re.compile(r"[0-9a-f]{64}\.json")


class Token(msgspec.Struct, frozen=True):
    """All that is kept of a token."""

    id: str
    name: str
    tenant: str
    grants: list[Grant]
    created: str


class Tokens:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def create(self, name: str, tenant: str, grants: list[Grant]) -> tuple[str, Token]:
        """Return the token's text, which cannot be had again, and what is kept of it."""
        if not (is_name(name) and is_name(tenant)) or TOKEN_PREFIX in name + tenant:
            rule = f"one word of at most 128 characters, without {TOKEN_PREFIX}"
            raise HushtrailError(f"a name, and a tenant's, is {rule}.", "usage")
        # All of one holder's tokens start alike, so a laptop knows whose outage notes it has.
        holder = _hash(f"{tenant}\0{name}".encode())[:HOLDER_DIGITS]
        text = f"{TOKEN_PREFIX}{holder}_{secrets.token_hex(32)}"
        digest = _hash(text.encode())
        token = Token(digest[:_ID_DIGITS], name, tenant, sorted(set(grants)), stamp(time.time()))
        self._folder.mkdir(0o700, parents=True, exist_ok=True)
        write_durably(self._folder / f"{digest}.json", msgspec.json.encode(token) + b"\n")
        return text, token

    def find(self, text: bytes) -> Token | None:
        return _read(self._folder / f"{_hash(text)}.json")

    def all(self) -> list[Token]:
        return sorted(self._by_file().values(), key=lambda token: (token.created, token.id))

    def revoke(self, which: str) -> list[Token]:
        """Delete the token that has this id or text, or all that have this name."""
        which = which.strip()
        ids = which.lower(), _hash(which.encode(errors="replace"))[:_ID_DIGITS]
        every = self._by_file()
        chosen = {file: token for file, token in every.items() if token.id in ids}
        chosen = chosen or {file: token for file, token in every.items() if token.name == which}
        advice = "`hushtrail signer token list` gives the ids."
        if not chosen:
            raise HushtrailError(f"no token has that id or name. {advice}", "not_found")
        if len({token.tenant for token in chosen.values()}) > 1:
            raise HushtrailError(f"more than one tenant has that name. {advice}", "usage")
        for file in chosen:
            file.unlink(missing_ok=True)
        sync_folder(self._folder)
        return list(chosen.values())

    def _by_file(self) -> dict[Path, Token]:
        files = self._folder.iterdir() if self._folder.exists() else ()
        found = {file: _read(file) for file in files if _FILE.fullmatch(file.name)}
        return {file: token for file, token in found.items() if token}


def signers_tokens() -> Tokens:
    """Those of the signer that `signer serve` would run here."""
    home = system.SIGNER_HOME if is_system_mode() else Home.default()
    if is_system_mode():
        become_signer()
    home.create()
    return Tokens(load_config(home, dev=False).tokens)


def _hash(data: bytes) -> str:
    """A token has 256 random bits, so a slow or salted hash would add nothing."""
    return hashlib.sha256(data).hexdigest()


def _read(file: Path) -> Token | None:
    """A damaged file admits nobody."""
    try:
        return msgspec.json.decode(file.read_bytes(), type=Token)
    except (FileNotFoundError, ValueError):
        return None
