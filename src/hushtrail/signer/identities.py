"""Sign each change to the tokens, and note when each remote identity last called."""

import time
from pathlib import Path

import msgspec

from hushtrail.evidence.events import TokenChange, TokenCreated, TokenRevoked
from hushtrail.evidence.times import stamp
from hushtrail.home.tokens import Token, Tokens
from hushtrail.protocol import requests
from hushtrail.signer.access import Caller
from hushtrail.signer.run import Storage
from hushtrail.signer.runs import Runs

_SIGNED, _HEARD = "token/", "heard/"


class Identities:
    def __init__(self, storage: Storage, runs: Runs) -> None:
        self._store = storage.store
        self._runs = runs
        self._tokens = Tokens(storage.config.tokens)
        self._files: set[Path] | None = None

    def sign_changes(self) -> None:
        """The folder is what admits callers, so a file that was copied or deleted counts too."""
        try:
            if (files := self._tokens.files()) == self._files:
                return
            tokens = self._tokens.all(revoked_too=True)
        except OSError:  # callers are told, and the store is none the worse
            return
        stored = self._store.metas(_SIGNED).items()
        signed = {name: msgspec.json.decode(text, type=Token) for name, text in stored}
        for token in tokens:
            known = signed.pop(token.id, None)
            if known is None or (known.revoked and not token.revoked):
                self._sign(TokenCreated, token, token.created_by, token.created)
            if token.revoked and not (known and known.revoked):
                self._sign(TokenRevoked, token, token.revoked_by, token.revoked)
        for token in signed.values():
            if not token.revoked:
                deleted = msgspec.structs.replace(token, revoked=stamp(time.time()))
                self._sign(TokenRevoked, deleted, None, None)
        self._files = files

    def _sign(self, kind: type[TokenChange], token: Token, by: str | None, at: str | None) -> None:
        change = kind(token.id, f"user:{token.name}", [*token.grants], by, occurred_at=at)
        self._runs.signer_run(token.tenant).append(change)
        self._store.set_meta(_SIGNED + token.id, msgspec.json.encode(token).decode())

    def heard_from(self, caller: Caller) -> None:
        self.sign_changes()
        self._store.set_meta(f"{_HEARD}{caller.tenant} {caller.user}", stamp(time.time()))

    def contacts(self, caller: Caller, request: requests.ListContacts) -> list[requests.Contact]:
        caller.require_keys("list who has called")
        self.sign_changes()
        heard = sorted(self._store.metas(_HEARD).items())
        return [requests.Contact(*who.partition(" ")[::2], when) for who, when in heard]
