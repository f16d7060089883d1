"""Send spans to an OTLP/HTTP endpoint, as JSON."""

import random
import re
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from urllib.parse import unquote, urlsplit

import msgspec

from hushtrail.errors import HushtrailError
from hushtrail.reports.otel.otlp import document
from hushtrail.web.addresses import is_web_address
from hushtrail.web.post import NoReply, Reply, post

_PATH = "/v1/traces"
_HEADER_VARIABLES = ("OTEL_EXPORTER_OTLP_TRACES_HEADERS", "OTEL_EXPORTER_OTLP_HEADERS")
_HEADER = re.compile(r"\s*([\w!#$%&'*+.^`|~-]+)\s*=(.*)", re.ASCII)
_BATCH_BYTES = 1024 * 1024
_SECONDS = 30
_ATTEMPTS = 5
_FIRST_WAIT = 0.5
_LONGEST_WAIT = 120
_RETRIED_STATUSES = (429, 502, 503, 504)
_RETRIED_FAILURES = ("unreachable", "dropped")
_ADVICE = {
    401: "Check OTEL_EXPORTER_OTLP_HEADERS.",
    403: "Check OTEL_EXPORTER_OTLP_HEADERS.",
    415: "It must accept OTLP as JSON; a collector in between does.",
}


class _Partial(msgspec.Struct, rename="camel"):
    rejected_spans: int = 0
    error_message: str = ""


class _Answer(msgspec.Struct, rename="camel"):
    partial_success: _Partial | None = None


@dataclass
class Delivery:
    accepted: int = 0
    rejected: int = 0
    remark: str = ""  # the endpoint's last word on a partial success


@dataclass(frozen=True)
class Endpoint:
    url: str = field(repr=False)
    headers: dict[str, str] = field(repr=False)

    @classmethod
    def of(cls, url: str, environment: Mapping[str, str]) -> "Endpoint":
        """Errors quote neither argument, since both can hold credentials."""
        if not is_web_address(url := url.strip()):
            message = "--otel-endpoint takes an address such as http://localhost:4318."
            raise HushtrailError(message, "usage")
        name = next((name for name in _HEADER_VARIABLES if environment.get(name)), "")
        headers = _headers(name, environment.get(name, "")) | {"content-type": "application/json"}
        return cls(url.rstrip("/").removesuffix(_PATH) + _PATH, headers)

    @property
    def place(self) -> str:
        return urlsplit(self.url).netloc.rpartition("@")[2]


def send(
    endpoint: Endpoint,
    spans: Iterable[bytes],
    progress: Callable[[int], None] = lambda _: None,
    sleep: Callable[[float], None] = time.sleep,
) -> Delivery:
    """Spans that the endpoint rejects are counted, and never sent again."""
    delivery = Delivery()
    for batch in _batches(spans):
        try:
            partial = _partial_success(_deliver(endpoint, b"".join(document(batch)), sleep))
        except HushtrailError as error:
            so_far = f" It had accepted {delivery.accepted} spans." if delivery.accepted else ""
            raise HushtrailError(f"the OTLP endpoint at {endpoint.place} {error}{so_far}") from None
        rejected = min(max(0, partial.rejected_spans), len(batch))
        delivery.accepted += len(batch) - rejected
        delivery.rejected += rejected
        delivery.remark = _without_credentials(partial.error_message, endpoint) or delivery.remark
        progress(delivery.accepted)
    return delivery


def _headers(variable: str, text: str) -> dict[str, str]:
    headers = {}
    for number, entry in enumerate(text.split(","), 1):
        if not entry.strip():
            continue
        match = _HEADER.fullmatch(entry.strip())
        value = unquote(match[2]).strip() if match else ""
        if not match or not value.isascii() or not value.isprintable():
            message = f"entry {number} of {variable} is not NAME=VALUE in printable ASCII."
            raise HushtrailError(f"{message} Write a comma in a value as %2C.", "usage")
        headers[match[1].lower()] = value
    return headers


def _batches(spans: Iterable[bytes]) -> Iterator[list[bytes]]:
    batch: list[bytes] = []
    size = 0
    for span in spans:
        if batch and size + len(span) > _BATCH_BYTES:
            yield batch
            batch, size = [], 0
        batch.append(span)
        size += len(span)
    if batch:
        yield batch


def _deliver(endpoint: Endpoint, body: bytes, sleep: Callable[[float], None]) -> Reply:
    for attempt in range(1, _ATTEMPTS + 1):
        wait = _FIRST_WAIT * 2 ** (attempt - 1) * random.uniform(0.8, 1.2)
        try:
            reply = post(endpoint.url, endpoint.headers, body, _SECONDS)
        except NoReply as error:
            failure = f"{error}. Check its address, and that it runs."
            if error.code not in _RETRIED_FAILURES:
                break
        else:
            if 200 <= reply.status < 300:
                return reply
            failure = f"answered with status {reply.status}. "
            if reply.status not in _RETRIED_STATUSES:
                failure += _ADVICE.get(reply.status, "Check its address and its log.")
                break
            failure += "Try again later."
            wait = _retry_after(reply.headers.get("Retry-After", "")) or wait
        if attempt == _ATTEMPTS or wait > _LONGEST_WAIT:
            break
        sleep(wait)
    raise HushtrailError(failure)


def _retry_after(text: str) -> float:
    """The seconds that a Retry-After header asks for, as a number or a date; 0 if none."""
    with suppress(ValueError, OverflowError):
        if text.isdecimal():
            return float(text)
        return max(0, parsedate_to_datetime(text).timestamp() - time.time())
    return 0


def _partial_success(reply: Reply) -> _Partial:
    if "html" in reply.headers.get("Content-Type", ""):
        raise HushtrailError("answered with a web page. OTLP is usually on port 4318.")
    with suppress(ValueError, RecursionError):  # many answer a full success with no JSON at all
        answer = msgspec.json.decode(reply.body, type=_Answer, strict=False)
        return answer.partial_success or _Partial()
    return _Partial()


def _without_credentials(remark: str, endpoint: Endpoint) -> str:
    for value in endpoint.headers.values():
        for word in value.split()[-1:]:  # as the token in "Bearer TOKEN"
            remark = remark.replace(word, "...")
    return remark[:300]
