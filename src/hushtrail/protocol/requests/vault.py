"""Requests that read, reveal and erase content."""

from typing import Annotated, Any

from msgspec import Meta, Struct

from hushtrail.protocol.requests.base import Count, Request


class ContentGet(Request[list[dict[str, Any]]]):
    run_id: str
    seqs: list[Count]
    purpose: str
    cursor: Annotated[str, Meta(max_length=32)] = ""  # with one, the answer is only a first page


class ContentMore(Request[list[dict[str, Any]]]):
    """The next page of a read, from this place in its seqs. Empty if the signer has lost it."""

    cursor: str
    start: Count


class Erased(Struct):
    run_id: str
    keys: list[str]


class ContentErase(Request[list[Erased]]):
    run_id: str
    reason: str = "request"


class ErasedWith(Request[list[str]]):
    """The runs that an erasure of this one would take, itself included."""

    run_id: str


class Salts(Struct):
    by_field: dict[str, str]  # in hex; empty for a plain digest
    withheld: bool = False  # because it would open more than was asked for


class SaltsFor(Request[Salts]):
    """For those of a record's contents that have these digests, by name."""

    run_id: str
    run_seq: Count
    digests: dict[str, str]


class Reveal(Request[str]):
    seq: int
    field: str = ""  # one of its other commitments
