"""The add-checkpoint request of C2SP tlog-witness."""

import re
from typing import NamedTuple

from hushtrail.evidence.encoding import from_base64, to_base64

PATH = "/add-checkpoint"
SIZE_TYPE = "text/x.tlog.size"
KEY_HEADER = "Hushtrail-Log-Key"  # our one addition: how a public witness learns a log's key

_SIZE = "(0|[1-9][0-9]{0,19})\n"
_REQUEST = re.compile(f"old {_SIZE}((?:[^\n]{{44}}\n){{0,63}})\n(.+)", re.DOTALL)
_REGISTRY = re.compile(r"(.+)/registry/[0-9a-f]{1,64}")


class Addition(NamedTuple):
    old: int
    proof: list[bytes]
    note: str

    @classmethod
    def parse(cls, body: bytes) -> "Addition":
        """Raises ValueError."""
        match = _REQUEST.fullmatch(body.decode())
        if not match:
            raise ValueError("not an add-checkpoint request")
        return cls(int(match[1]), [from_base64(line) for line in match[2].split()], match[3])

    def encode(self) -> bytes:
        hashes = "".join(to_base64(node) + "\n" for node in self.proof)
        return f"old {self.old}\n{hashes}\n{self.note}".encode()


def read_size(body: bytes) -> int | None:
    """The size in a 409's body, or None."""
    match = re.fullmatch(_SIZE.encode(), body)
    return int(match[1]) if match else None


def main_origin(origin: str) -> str:
    """The log that a tenant's registry belongs to. Any other log is its own."""
    match = _REGISTRY.fullmatch(origin)
    return match[1] if match else origin
