"""Bearer tokens: one private file each, named by the token's hash.

So nothing is cached and nothing is locked, and signers can share the folder. A revoked token
leaves a file that admits nobody, from which a signer that was not running learns of it.
"""

import hashlib
import re
import secrets
import time
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec.structs import replace

from hushtrail.errors import HushtrailError
from hushtrail.evidence.times import stamp
from hushtrail.files import sync_folder, write_durably
from hushtrail.home.tls import Grant, is_name
from hushtrail.transport.routes import HOLDER_DIGITS, TOKEN_PREFIX

_ID_DIGITS = 12
_FILE = re.compile(r"[0-9a-f]{64}\.(json|revoked)")


class Token(msgspec.Struct, frozen=True, omit_defaults=True):
    """All that is kept of a token."""

    id: str
    name: str
    tenant: str
    grants: list[Grant]
    created: str
    created_by: str | None = None
    revoked: str | None = None
    revoked_by: str | None = None


class Tokens:
    def __init__(self, folder: Path, operator: str | None = None) -> None:
        self._operator = operator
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
        now = stamp(time.time())
        token = Token(digest[:_ID_DIGITS], name, tenant, sorted(set(grants)), now, self._operator)
        self._folder.mkdir(0o700, parents=True, exist_ok=True)
        write_durably(self._folder / f"{digest}.json", msgspec.json.encode(token) + b"\n")
        return text, token

    def find(self, text: bytes) -> Token | None:
        return _read(self._folder / f"{_hash(text)}.json")

    def all(self, *, revoked_too: bool = False) -> list[Token]:
        gone = self._by_file(".revoked").values() if revoked_too else ()
        by_id = {token.id: token for token in (*gone, *self._by_file().values())}
        return sorted(by_id.values(), key=lambda token: (token.created, token.id))

    def files(self) -> set[Path]:
        files = self._folder.iterdir() if self._folder.exists() else ()
        return {file for file in files if _FILE.fullmatch(file.name)}

    def revoke(self, which: str) -> list[Token]:
        """Revoke the token that has this id or text, or all that have this name."""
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
        for file, token in chosen.items():
            ended = replace(token, revoked=stamp(time.time()), revoked_by=self._operator)
            with suppress(OSError):  # a full disk must not keep a token in force
                write_durably(file.with_suffix(".revoked"), msgspec.json.encode(ended) + b"\n")
            file.unlink(missing_ok=True)
        sync_folder(self._folder)
        return list(chosen.values())

    def _by_file(self, suffix: str = ".json") -> dict[Path, Token]:
        found = {file: _read(file) for file in self.files() if file.suffix == suffix}
        return {file: token for file, token in found.items() if token}


def _hash(data: bytes) -> str:
    """A token has 256 random bits, so a slow or salted hash would add nothing."""
    return hashlib.sha256(data).hexdigest()


def _read(file: Path) -> Token | None:
    """A damaged file admits nobody."""
    try:
        return msgspec.json.decode(file.read_bytes(), type=Token)
    except (FileNotFoundError, ValueError):
        return None
