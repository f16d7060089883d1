"""Read runs and records from the signer, a page at a time."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

import msgspec

from hushtrail.client.channel import Channel, read_content
from hushtrail.errors import HushtrailError
from hushtrail.evidence.decoder import decode_line
from hushtrail.evidence.events import AnyEvent
from hushtrail.protocol import requests
from hushtrail.protocol.plain import plain_text

T = TypeVar("T")
VaultItem = dict[str, Any]  # its `content`, or the `state` that says why there is none
ReadContent = Callable[[Sequence[int]], Mapping[int, VaultItem]]


def has_ledger(channel: Channel) -> bool:
    """False for a home that never had a signer: reading it should not make keys and a daemon."""
    signs = channel.home.store, channel.home.config, channel.home.public_keys
    return bool(channel.elsewhere) or any(path.exists() for path in signs)


def find_run(channel: Channel, name: str) -> requests.RunInfo:
    if not has_ledger(channel):
        message = "there are no runs yet. Run `hushtrail setup`, then use your agent."
        raise HushtrailError(message, "not_found")
    return channel.call(requests.Resolve(plain_text(name)))


def all_runs(channel: Channel) -> Iterator[requests.RunInfo]:
    """Oldest first."""
    after = None
    while has_ledger(channel) and (page := channel.call(requests.ListRuns(after))):
        yield from page
        after = page[-1].run_id


def run_lines(channel: Channel, run_id: str) -> Iterator[requests.Line]:
    start = 0
    while page := channel.call(requests.ReadRun(run_id, start)):
        yield from page
        start += len(page)


def run_events(channel: Channel, run_id: str) -> Iterator[AnyEvent]:
    return _decoded(run_lines(channel, run_id), decode_line)


def run_records(channel: Channel, run_id: str) -> Iterator[dict[str, Any]]:
    """As they were signed, with the fields that this version does not know."""
    return _decoded(run_lines(channel, run_id), msgspec.json.decode)


def _decoded(lines: Iterator[requests.Line], decode: Callable[[bytes], T]) -> Iterator[T]:
    for line in lines:
        try:
            yield decode(line.text)
        except ValueError:
            message = f"record {line.seq} in the store is damaged. Run `hushtrail verify --ledger`."
            raise HushtrailError(message, "bad_store") from None


def content_reader(channel: Channel, run_id: str, purpose: str) -> ReadContent:
    """A function from run_seqs to their vault items. Each use is signed as an access."""

    def read(seqs: Sequence[int]) -> Mapping[int, VaultItem]:
        items = read_content(channel, requests.ContentGet(run_id, list(seqs), purpose))
        return dict(zip(seqs, items, strict=True))

    return read


def held_calls(channel: Channel) -> list[requests.Held]:
    """Those that this user may see."""
    try:
        return channel.call(requests.ListApprovals()) if has_ledger(channel) else []
    except HushtrailError:  # a signer that cannot write still lists its runs
        return []
