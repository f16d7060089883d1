"""A Merkle tree that grows in the store: the log's own, or a tenant's registry."""

from abc import ABC, abstractmethod

from hushtrail.evidence.checkpoints import sign_checkpoint
from hushtrail.evidence.merkle import Frontier, node_hash
from hushtrail.evidence.notes import LogKey
from hushtrail.store.store import Store

_LOWEST_STORED_LEVEL = 5  # smaller subtrees are quick to hash again from their leaves


class Tree(ABC):
    def __init__(self, store: Store, number: int, size: int) -> None:
        self._store = store
        self._number = number
        self._frontier = Frontier.load(size, self.subtree)

    @property
    @abstractmethod
    def key(self) -> LogKey:
        """Signs its checkpoints. The key's name is the tree's origin."""

    @abstractmethod
    def _leaves(self, start: int, count: int) -> list[bytes]: ...

    @property
    def size(self) -> int:
        return self._frontier.size

    def _grow(self, leaf: bytes) -> None:
        for level, _, digest in self._frontier.append(leaf):
            if level >= _LOWEST_STORED_LEVEL:
                self._store.add_subtree(self._number, self.size - 1, level, digest)

    def subtree(self, level: int, index: int) -> bytes:
        if level >= _LOWEST_STORED_LEVEL:
            stored = self._store.subtree(self._number, ((index + 1) << level) - 1, level)
            below = (self.subtree(level - 1, 2 * index + side) for side in (0, 1))
            return stored or node_hash(*below)
        hashes = self._leaves(index << level, 1 << level)
        while len(hashes) > 1:
            hashes = list(map(node_hash, hashes[::2], hashes[1::2]))
        return hashes[0]

    def checkpoint(self) -> str:
        return sign_checkpoint(self.key, self.size, self._frontier.root())

    def cosigned(self) -> str | None:
        """The newest checkpoint that witnesses have cosigned, with their lines."""
        return self._store.meta(f"cosigned/{self._number}")

    def keep_cosigned(self, note: str) -> None:
        self._store.set_meta(f"cosigned/{self._number}", note)
