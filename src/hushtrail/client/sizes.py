"""Refuse a request that no signer would take, before any of it is sent."""

from typing import Any

from hushtrail.errors import HushtrailError
from hushtrail.protocol import wire
from hushtrail.protocol.requests import Request
from hushtrail.transport import link


class TooLarge(HushtrailError):
    def __init__(self, size: int) -> None:
        limit = link.MAX_FRAME // 2**20
        super().__init__(f"{size} bytes is over the limit of {limit} MiB. Send less.", "too_large")
        self.size = size


def encode_within_limit(ticket: wire.Ticket, request: Request[Any]) -> bytes:
    body = wire.encode_request(ticket, request)
    if len(body) > link.MAX_FRAME:
        raise TooLarge(len(body))
    return body
