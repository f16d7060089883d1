"""What all requests share."""

from typing import Annotated, Generic, TypeVar

from msgspec import Meta, Struct

Answer = TypeVar("Answer")
Count = Annotated[int, Meta(ge=0, le=2**53)]

MAX_SEQS = 1000
MAX_RUNS = 256


class Request(Struct, Generic[Answer], tag=True, omit_defaults=True):
    pass
