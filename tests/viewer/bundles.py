"""Bundles whose claims may be untrue, as the holder of the key could sign them."""

import json

from hushtrail.evidence.bundle import PROOFS, policy_member
from hushtrail.evidence.canonical import canonical
from hushtrail.evidence.checkpoints import sign_checkpoint
from hushtrail.evidence.commitments import digest_of
from hushtrail.evidence.merkle import Frontier, inclusion_proof, leaf_hash
from hushtrail.evidence.registry import Entry, registry_origin
from tests.verify.logs import Log, key_of, sign_again

DAYS = [f"2026-01-0{day}T00:00:00.000Z" for day in range(1, 6)]
REVIEWER = {"identity": "user:reviewer", "rules": "*.staging", "tools": ["bash"], "budget": 1}
POLICY = canonical(
    {
        "approvals": {"agents": [REVIEWER]},
        "incidents": [
            {"id": "twice", "when": {"decision": "deny"}, "count": 2, "within_s": 60},
            {"id": "then", "after": {"rule": "tamper.*"}, "when": {"network": True}},
        ],
    }
)


def period_bundle(shown, kept, registry_key="first", days=None, lost=()):
    """Five runs start on `days`, or a day apart as 0.1.0 listed them. The period is days 1 to 3.

    `shown` has the digits of the runs in the bundle, and `kept` those of its registry entries.
    """
    times = [DAYS[int(day)] for day in days or "01234"]
    log, tree, nodes, entries = Log(), Frontier(), {}, []
    for number, day in enumerate(times):
        start = log.run(f"{number}").records[-3]
        entry = Entry(start.seq, start.hash.hex(), day)
        if days:
            entry.stretch = max(n for n in range(number + 1) if not n or times[n] < times[n - 1])
            entry.latest = max(times[: number + 1]).replace(day, "")
        entries.append(entry.encoded())
        nodes[0, number] = leaf = leaf_hash(entries[-1])
        nodes |= {(level, index): node for level, index, node in tree.append(leaf)}
    key = key_of(registry_key, registry_origin(log.key.verifier.name, "0a"))
    proofs = [inclusion_proof(int(n), len(DAYS), lambda *at: nodes[at]) for n in kept]
    period = {
        "since": DAYS[1],
        "until": DAYS[4],
        "checkpoint": sign_checkpoint(key, len(DAYS), tree.root()),
        "start": int(kept[:1] or 0),
        "entries": [entries[int(n)].decode() for n in kept],
        "hashes": [[node.hex() for node in proof] for proof in proofs],
    }
    if days:
        rest = list(zip(kept, period["entries"], period["hashes"], strict=True))[1:]
        period |= {
            "entries": period["entries"][:1],
            "hashes": period["hashes"][:1],
            "later": [{"position": int(n), "entry": e, "hashes": h} for n, e, h in rest],
            "lost": list(lost),
        }
    members = log.export(*shown)
    members[PROOFS] = canonical(json.loads(members[PROOFS]) | {"period": period}) + b"\n"
    return sign_again(members, log.key)


def claiming(events, with_policy=True):
    """One run under POLICY, with these types and data between its start and its end."""
    log = Log()
    log.start("a", policy_hash=digest_of(POLICY))
    for kind, data in [*events, ("run.final", {})]:
        log.add("a", kind, **data)
    return log.export("a", extra={policy_member(digest_of(POLICY)): POLICY} if with_policy else {})
