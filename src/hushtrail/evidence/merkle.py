"""The Merkle tree of RFC 6962, computed from stored hashes of its complete subtrees.

The subtree `(level, index)` covers the 2^level leaves from `index << level` on. Once complete it
never changes, so a root or a proof needs only O(log n) of them.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from hashlib import sha256

Read = Callable[[int, int], bytes]
"""`read(level, index)` gives the hash of a complete subtree; level 0 holds the leaf hashes."""

EMPTY_ROOT = sha256(b"").digest()


class ProofError(ValueError):
    """A proof does not show what it claims."""


def leaf_hash(data: bytes) -> bytes:
    return sha256(b"\0" + data).digest()


def node_hash(left: bytes, right: bytes) -> bytes:
    return sha256(b"\1" + left + right).digest()


class Frontier:
    """The right edge of a growing tree: all that appending needs."""

    def __init__(self, size: int = 0, peaks: Iterable[bytes] = ()) -> None:
        self.size = size
        self.peaks = list(peaks)  # the largest complete subtrees, left to right

    @classmethod
    def load(cls, size: int, read: Read) -> "Frontier":
        return cls(size, _peaks(0, size, read))

    def append(self, leaf: bytes) -> list[tuple[int, int, bytes]]:
        """Add a leaf hash. Return `(level, index, hash)` of each subtree above it now complete."""
        finished = []
        node, level, index = leaf, 0, self.size
        while index & 1:
            node, level, index = node_hash(self.peaks.pop(), node), level + 1, index >> 1
            finished.append((level, index, node))
        self.peaks.append(node)
        self.size += 1
        return finished

    def root(self) -> bytes:
        return _join(self.peaks)


def root_at(size: int, read: Read) -> bytes:
    """Return the root that the tree had with `size` leaves."""
    return _root_of(0, size, read)


def inclusion_proof(index: int, size: int, read: Read) -> list[bytes]:
    """Prove that leaf `index` is in the tree of `size` leaves. The leaf's sibling comes first."""
    if not 0 <= index < size:
        raise ValueError(f"a tree of {size} leaves has no leaf {index}")
    proof = []
    start, end = 0, size
    while end - start > 1:
        middle = _middle(start, end)
        if index < middle:
            proof.append(_root_of(middle, end, read))
            end = middle
        else:
            proof.append(_root_of(start, middle, read))
            start = middle
    return proof[::-1]


def consistency_proof(old: int, size: int, read: Read) -> list[bytes]:
    """Prove that the tree of `size` leaves begins with that of `old`. Size 0 needs no hashes."""
    if not 0 <= old <= size:
        raise ValueError(f"a tree of {size} leaves did not grow from one of {old}")
    if old == 0:
        return []
    proof = []
    start, end = 0, size
    while end != old:
        middle = _middle(start, end)
        if old <= middle:
            proof.append(_root_of(middle, end, read))
            end = middle
        else:
            proof.append(_root_of(start, middle, read))
            start = middle
    if start:  # otherwise this is the old root, which the checker has
        proof.append(_root_of(start, end, read))
    return proof[::-1]


def check_inclusion(
    index: int, size: int, leaf: bytes, proof: Sequence[bytes], root: bytes
) -> None:
    """Raise ProofError unless the leaf hash is at `index`. Take size and root from a checkpoint."""
    if not 0 <= index < size or _walk(index, size - 1, leaf, proof)[1] != root:
        raise ProofError("the proof does not lead from the leaf to the root")


def check_consistency(
    old: int, size: int, old_root: bytes, proof: Sequence[bytes], root: bytes
) -> None:
    """Raise ProofError unless the tree only grew. The empty tree has no proof: `old` is above 0."""
    if 0 < old == size and not proof and old_root == root and len(root) == 32:
        return
    if not 0 < old < size or not proof:
        raise ProofError("no proof of this length joins these trees")
    hashes = [old_root, *proof] if old.bit_count() == 1 else proof
    index, last = old - 1, size - 1
    while index & 1:
        index, last = index >> 1, last >> 1
    if _walk(index, last, hashes[0], hashes[1:]) != (old_root, root):
        raise ProofError("the proof does not lead to both roots")


def _walk(index: int, last: int, seed: bytes, proof: Sequence[bytes]) -> tuple[bytes, bytes]:
    """Climb from a node (RFC 9162, 2.1). Return the root of the tree up to it, and of the whole."""
    if any(len(node) != 32 for node in (seed, *proof)):
        raise ProofError("a hash is not 32 bytes long")
    prefix = whole = seed
    for sibling in proof:
        if last == 0:
            raise ProofError("the proof is too long")
        if index & 1 or index == last:
            prefix, whole = node_hash(sibling, prefix), node_hash(sibling, whole)
            while index and not index & 1:
                index, last = index >> 1, last >> 1
        else:
            whole = node_hash(whole, sibling)
        index, last = index >> 1, last >> 1
    if last:
        raise ProofError("the proof is too short")
    return prefix, whole


def _middle(start: int, end: int) -> int:
    """The left child holds the largest power of two that is below the number of leaves."""
    return start + (1 << (end - start - 1).bit_length() - 1)


def _root_of(start: int, end: int, read: Read) -> bytes:
    return _join(list(_peaks(start, end, read)))


def _peaks(start: int, end: int, read: Read) -> Iterator[bytes]:
    while start < end:
        level = (end - start).bit_length() - 1
        yield read(level, start >> level)
        start += 1 << level


def _join(peaks: list[bytes]) -> bytes:
    if not peaks:
        return EMPTY_ROOT
    root = peaks[-1]
    for peak in reversed(peaks[:-1]):
        root = node_hash(peak, root)
    return root
