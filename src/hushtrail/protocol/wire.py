"""Requests and answers as MessagePack."""

import functools
import operator
import typing
from contextlib import suppress
from typing import Any, Literal, cast

import msgspec

from hushtrail.errors import HushtrailError
from hushtrail.protocol.requests import Answer, Recorder, Report, Request
from hushtrail.protocol.steps import End

_SMALL_BYTES = 16 * 1024
_PACKED_BYTES = 64 * 1024  # a smaller report never goes to a worker

_encode = msgspec.msgpack.Encoder().encode
_decode_reply = msgspec.msgpack.Decoder(tuple[str | None, msgspec.Raw]).decode


class Ticket(msgspec.Struct, array_like=True):
    """A request's id. Only a retry makes the signer look for an earlier answer."""

    id: bytes
    retry: bool = False


class PackedReport(Report):
    """A large report, whose steps and lesson are left for a worker to decode."""

    body: bytes = b""
    step_count: int = 0
    last_step: str = ""

    @property
    def count(self) -> int:
        return self.step_count

    @property
    def ends(self) -> bool:
        return self.last_step == End.__name__


class _Kind(msgspec.Struct, gc=False):
    step: str


class _Outline(msgspec.Struct):
    """What the signer must know of a report before a worker has it."""

    type: Literal["Report"]
    run_id: str
    steps: list[_Kind]
    cwd: str = ""
    home: str = ""
    recorder: Recorder | None = None
    memory: str | None = None


_decode_outline = msgspec.msgpack.Decoder(tuple[Ticket, _Outline]).decode


def encode_request(ticket: Ticket, request: Request[Any]) -> bytes:
    return _encode((ticket, request))


def decode_request(body: bytes) -> tuple[Ticket, Request[Any]]:
    if len(body) >= _PACKED_BYTES:
        with suppress(ValueError, RecursionError):  # another request, or one that is refused below
            ticket, outline = _decode_outline(body)
            report = PackedReport(outline.run_id, [], outline.cwd, outline.home, body=body)
            report.recorder, report.memory = outline.recorder, outline.memory
            report.step_count = len(outline.steps)
            report.last_step = outline.steps[-1].step if outline.steps else ""
            return ticket, report
    return _decode_whole(body)


def small_report(body: bytes) -> tuple[Ticket, Report] | None:
    """A report of one step, too short to be worth a worker. None for any other request."""
    if len(body) > _SMALL_BYTES:
        return None
    try:
        ticket, request = _request_decoder().decode(body)
    except (ValueError, RecursionError):
        return None
    return (ticket, request) if type(request) is Report and len(request.steps) == 1 else None


def unpacked(report: Report) -> Report:
    if isinstance(report, PackedReport):
        return cast(Report, _decode_whole(report.body)[1])
    return report


def _decode_whole(body: bytes) -> tuple[Ticket, Request[Any]]:
    try:
        return cast("tuple[Ticket, Request[Any]]", _request_decoder().decode(body))
    except (ValueError, RecursionError) as error:
        # msgspec's own words can quote the value, so only the place is passed on.
        place = str(error).rpartition(" - at ")[2] if " - at " in str(error) else "its start"
        message = f"the signer cannot read this request at {place}. Check the arguments' types."
        raise HushtrailError(message, "bad_request") from None


def encode_answer(answer: object) -> bytes:
    return _encode((None, answer))


def encode_error(error: HushtrailError) -> bytes:
    return _encode((error.code, str(error)))


def decode_answer(request: Request[Answer], body: bytes) -> Answer:
    """Return the answer to request, or raise the error that came in its place."""
    code, value = _decode_reply(body)
    if code is not None:
        raise HushtrailError(msgspec.msgpack.decode(value), code)
    return cast(Answer, _answer_decoder(type(request)).decode(value))


@functools.cache
def _request_decoder() -> msgspec.msgpack.Decoder[Any]:
    any_request = functools.reduce(operator.or_, Request.__subclasses__())
    return msgspec.msgpack.Decoder(tuple[Ticket, any_request])  # type: ignore[valid-type]


@functools.cache
def _answer_decoder(request_type: Any) -> msgspec.msgpack.Decoder[Any]:
    (answer_type,) = typing.get_args(request_type.__orig_bases__[0])
    return msgspec.msgpack.Decoder(answer_type)
