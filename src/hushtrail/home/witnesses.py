"""The `witnesses` of signer.yaml."""

from typing import Literal

from msgspec import Struct

from hushtrail.evidence.notes import NoteError, VerifierKey
from hushtrail.web.addresses import is_web_address

_MAX_WITNESSES = 32


class Witness(Struct, frozen=True, forbid_unknown_fields=True):
    url: str
    key: str

    def __post_init__(self) -> None:
        if not is_web_address(self.url):
            raise ValueError("a witness's 'url' is an address such as https://witness.example.com")
        try:
            is_witness_key = self.verifier.cosigns
        except NoteError:
            is_witness_key = False
        if not is_witness_key:
            raise ValueError("a witness's 'key' is the line that `hushtrail witness key` prints")

    @property
    def verifier(self) -> VerifierKey:
        return VerifierKey.parse(self.key.strip())


Entry = Witness | Literal["public"]


def resolve(entries: list[Entry], public: Witness | None) -> list[Witness]:
    """Return each witness once, or raise ValueError."""
    witnesses = {}
    for entry in entries:
        witness = public if isinstance(entry, str) else entry
        if witness is None:
            raise ValueError(
                "no public witness ships with Hushtrail. Name the one that `public` stands for "
                "with `public_witness: {url: URL, key: KEY}`, or take it out of 'witnesses'"
            )
        witnesses[witness.verifier.public] = witness
    if len(witnesses) > _MAX_WITNESSES:
        raise ValueError(f"'witnesses' may list at most {_MAX_WITNESSES}")
    return list(witnesses.values())
