"""Load the policies that runs ask for, and keep a snapshot of each that a record cites."""

import functools
import os
import stat
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from hushtrail.descriptor import Descriptor
from hushtrail.errors import HushtrailError
from hushtrail.files import write_durably
from hushtrail.home.system import Pin
from hushtrail.policy import Policy, load_policy
from hushtrail.protocol.plain import plain_text
from hushtrail.scrub import Scrubber
from hushtrail.store.store import Store

_MAX_CACHED = 64
_MAX_READ = 2 * 1024 * 1024  # past the YAML reader's limit, which gives the message

_LAST_GOOD, _FAULT = "policy/last_good", "policy/fault"

_Stamp = tuple[int, int, int] | None


class Loaded(NamedTuple):
    """A policy or, if its file has a mistake, the reason and the cautious policy."""

    name: str
    policy: Policy
    error: str | None
    files: dict[str, _Stamp]
    fault: str | None = None  # the mistake, where the last good policy stands in


class Policies:
    def __init__(
        self, folder: Path, store: Store, agents: tuple[Descriptor, ...], pinned: Pin | None
    ) -> None:
        self._agents = agents
        self._store = store
        self._folder = folder
        self._pinned = pinned
        self._loaded: dict[str, Loaded] = {}
        self.by_hash = functools.lru_cache(_MAX_CACHED)(self._from_snapshot)
        self._company: str | None = None
        self._last_good: Policy | None = None
        self._noted: Loaded | None = None

    def keep_last_good(self, name: str, sign_fault: Callable[[str], None]) -> None:
        """A mistake in a policy that many share must not stop them all, nor must a restart."""
        self._company, self._sign_fault = name, sign_fault
        if policy_hash := self._store.meta(_LAST_GOOD):
            with suppress(HushtrailError):
                self._last_good = self.by_hash(policy_hash)

    def in_force(self, name: str) -> Loaded:
        """As `load`, but what has become of the company's policy is also stored and signed."""
        loaded = self.load(name)
        if name == self._company and loaded is not self._noted and not loaded.error:
            if self._store.meta(_LAST_GOOD) != loaded.policy.hash:
                self.keep(loaded.policy)
                self._store.set_meta(_LAST_GOOD, loaded.policy.hash)
            if (loaded.fault or "") != (self._store.meta(_FAULT) or ""):
                self._store.set_meta(_FAULT, loaded.fault or "")
                if loaded.fault:
                    self._sign_fault(f"{loaded.policy.hash} stays in force: {loaded.fault}")
            self._noted = loaded
        return loaded

    def load(self, name: str) -> Loaded:
        """The policy as its files now stand."""
        loaded = self._loaded.get(name)
        if loaded is None or any(_stamp(path) != was for path, was in loaded.files.items()):
            if len(self._loaded) >= _MAX_CACHED:
                self._loaded.clear()
            loaded = self._loaded[name] = self._read(name)
        return loaded

    def _read(self, name: str) -> Loaded:
        if self._pinned and name == self._pinned.name:  # its files are never read again
            return Loaded(
                name, Policy.from_snapshot(self._pinned.snapshot.encode(), self._agents), None, {}
            )
        files: dict[str, _Stamp] = {}

        def read(path: str) -> bytes:
            files[path] = _stamp(path)
            return read_policy_file(path)

        try:
            policy = load_policy(name, read, self._agents)
        except HushtrailError as error:
            if name == self._company and self._last_good:
                fault = Scrubber(self._last_good.custom_scrub).text(plain_text(str(error))).text
                return Loaded(name, self._last_good, None, files, fault.replace("\0", ""))
            return Loaded(name, cautious_policy(), str(error), files)
        if name == self._company:
            self._last_good = policy
        return Loaded(name, policy, None, files)

    def keep(self, policy: Policy) -> None:
        """In the folder for people, and in the store for a standby on another machine."""
        write_durably(self._path(policy.hash), policy.snapshot)
        self._store.add_policy(policy.hash, policy.snapshot)

    def snapshot(self, policy_hash: str) -> bytes:
        return self.by_hash(policy_hash).snapshot

    def _from_snapshot(self, policy_hash: str) -> Policy:
        for loaded in self._loaded.values():
            if loaded.policy.hash == policy_hash:
                return loaded.policy
        path = self._path(policy_hash)
        snapshot = path.read_bytes() if path.exists() else self._store.policy(policy_hash)
        policy = Policy.from_snapshot(snapshot, self._agents) if snapshot else None
        if policy is None or policy.hash != policy_hash:
            message = f"the policy snapshot {path} is missing or altered. Restore it from a backup."
            raise HushtrailError(message, "bad_policy")
        return policy

    def _path(self, policy_hash: str) -> Path:
        return self._folder / f"{policy_hash.removeprefix('sha256:')}.json"


@functools.cache
def cautious_policy() -> Policy:
    """For recording under a policy that cannot be read, and so may have hidden anything."""
    return load_policy("cautious", lambda _: b"clear_fields: []", ())  # it decides on no call


def own_paths(home: Path) -> tuple[str, ...]:
    """What a policy must know as the recorder's own: its home and this package."""
    return str(home), str(Path(__file__).parents[1])


def read_policy_file(path: str) -> bytes:
    try:
        if not stat.S_ISREG(os.stat(path).st_mode):  # a pipe would stop the signer
            raise HushtrailError(f"the policy {path} is not a file. Name a file.", "bad_policy")
        with open(path, "rb") as file:
            return file.read(_MAX_READ)
    except OSError as error:
        message = f"cannot read the policy {path}: {error.strerror}. Check its name."
        raise HushtrailError(message, "bad_policy") from None


def _stamp(path: str) -> _Stamp:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_ctime_ns
