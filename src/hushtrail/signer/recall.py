"""Know a session's secrets again after a restart, where no transcript shows them.

The secrets were in memory only, but the records have their fingerprints. So each word of what
comes next is tried against those, and a word that fits is learned.
"""

import re
from collections.abc import Iterator
from typing import Any

from hushtrail.evidence.decoder import decode_event
from hushtrail.signer import secret_ids
from hushtrail.signer.run import OpenRun

_MAX_RUNS, _MAX_TEXT = 16, 64 * 1024
_WORDS = [
    re.compile(pattern)
    for pattern in (
        r"""[^\s"']{8,}""",
        r"""[^\s"';&|()<>,]{8,}""",
        r"""[^\s"';&|=:@/?]{8,}""",
        r"[\w+/.~-]{8,}=*",
        r"""(?:[=:]|\s-[A-Za-z])([^\s"']{8,})""",
        r""""([^"\n]{8,256})"|'([^'\n]{8,256})'""",
    )
]


def recall(run: OpenRun, value: Any) -> None:
    """Learn the secrets in this value that the session has shown before."""
    if not (lost := forgotten(run)):
        return
    learned = run.scrubber.learned
    if run.compared_at != learned.added:  # a transcript may have taught them all again
        lost.difference_update(secret_ids.id_of(run, s) for s in learned.secrets())
        run.compared_at = learned.added
    for word in _words(value) if lost else ():
        if secret_ids.id_of(run, word) in lost:
            run.scrubber.learn_secret(word)


def forgotten(run: OpenRun) -> set[bytes]:
    if run.forgotten is None:
        run.forgotten = set(_shown_before(run)) if run.state.has_shown_secrets else set()
    return run.forgotten


def _shown_before(run: OpenRun) -> Iterator[bytes]:
    """The ids in this run's records, and in those of the runs that it continues."""
    store = run.storage.store
    for row in store.runs.sharing_a_session(run.id)[-_MAX_RUNS:] or [run.row]:
        keys = run.storage.keyring.keys(row.run_id)
        for record in store.run_records(row.number):
            if b'"fingerprint":' in record.event:
                redaction = decode_event(record.event).data.redaction
                removed = redaction.removed if redaction else []
                sealed = [each.fingerprint for each in removed if each.fingerprint]
                yield from filter(None, secret_ids.opened(keys, sealed))


def _words(value: Any) -> set[bytes]:
    texts, pending = [], [value]
    for item in pending:
        if isinstance(item, str):
            texts.append(item[:_MAX_TEXT])
        elif isinstance(item, dict | list):
            pending += item.values() if isinstance(item, dict) else item
    text = "\n".join(texts)[:_MAX_TEXT]
    found = (word for pattern in _WORDS for word in pattern.finditer(text))
    return {word[word.lastindex or 0].encode() for word in found}
