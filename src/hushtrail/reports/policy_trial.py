"""Try a policy on the calls of past runs, and find the decisions that would change."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice

import msgspec

from hushtrail.client.channel import Channel
from hushtrail.errors import HushtrailError
from hushtrail.evidence.calls import CallJoin, JoinedCall
from hushtrail.evidence.events import AnyEvent
from hushtrail.policy import Call, Places, Policy
from hushtrail.protocol.requests import MAX_SEQS, RunInfo
from hushtrail.reports.pages import VaultItem, content_reader, run_events


class Retrial(msgspec.Struct):
    run_id: str
    run_seq: int
    tool: str
    subject: str
    before: str | None  # None for a call that no policy saw, as in an imported run
    after: str
    rule_ids: list[str]
    exact: bool  # false if some arguments were scrubbed, or kept only as commitments
    by_defaults: bool  # the draft's own rules, and those that it drops, have no part in it

    @property
    def is_changed(self) -> bool:
        return self.after != (self.before or "allow")


def retry_run(channel: Channel, run: RunInfo, policy: Policy, places: Places) -> Iterator[Retrial]:
    calls = _decided_calls(run_events(channel, run.run_id))
    defaults = {rule.id for rule in policy.rules} - policy.origins.keys()
    while batch := list(islice(calls, MAX_SEQS)):
        kept = _kept_arguments(channel, run.run_id, batch)
        for joined in batch:
            assert joined.request
            data, clear = joined.request.data, joined.request.data.clear_fields()
            item = kept.get(joined.decision.run_seq, {}) if joined.decision else {}
            was = joined.decision.data if joined.decision else None
            untrusted = frozenset(value.kind for value in was.provenance) if was else frozenset()
            call = Call(data.tool, data.kind, item.get("content", clear), run.cwd or "", untrusted)
            now = policy.decide(call, places)
            yield Retrial(
                run_id=run.run_id,
                run_seq=joined.request.run_seq,
                tool=data.tool,
                subject=str(data.command or data.file_path or data.url or ""),
                before=was.by_rules or was.decision if was else None,
                after=now.decision,
                rule_ids=list(now.rule_ids),
                exact=not data.redacted and ("content" in item or not data.inputs),
                by_defaults=defaults.issuperset([*now.rule_ids, *(was.rule_ids if was else ())]),
            )


def _decided_calls(events: Iterable[AnyEvent]) -> Iterator[JoinedCall]:
    """In the order in which they were made. A call is decided before the next one is recorded."""
    join, latest = CallJoin(), None
    for event in events:
        if (call := join.add(event)) and call.request is event:
            yield from [latest] if latest else []
            latest = call
    yield from [latest] if latest else []


def _kept_arguments(channel: Channel, run_id: str, batch: list[JoinedCall]) -> dict[int, VaultItem]:
    """Ask the vault for the arguments that the ledger does not show. It may be off, or closed."""
    seqs = [c.decision.run_seq for c in batch if c.decision and c.request and c.request.data.inputs]
    with suppress(HushtrailError):
        return dict(content_reader(channel, run_id, "policy test")(seqs)) if seqs else {}
    return {}
