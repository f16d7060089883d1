"""A record's list of what was removed, with the fingerprints that tell secrets apart.

A fingerprint is a keyed id of the value, the same in all of a tenant's runs. A record has it only
encrypted, each time anew, under a key that comes from the run's salt key. So a bundle shows neither
whether a guess is right nor whether two are equal, and erasing the run leaves nothing to open.
"""

import base64
from collections import Counter
from collections.abc import Iterable

from hushtrail.errors import HushtrailError
from hushtrail.evidence.events import Removed
from hushtrail.scrub import Removal
from hushtrail.signer.run import OpenRun
from hushtrail.vault.items import decrypt, encrypt
from hushtrail.vault.keyring import RunKeys

MAX_FINGERPRINTS, MAX_OTHERS = 256, 64  # in one record
_CONTEXT = b"fingerprint"


def id_of(run: OpenRun, secret: bytes) -> bytes:
    return run.ids.of_secret(secret)


def listed(run: OpenRun, removals: Iterable[Removal]) -> list[Removed]:
    """Each secret once for each name, and then the doubtful removals."""
    cipher = run.fingerprint_cipher
    assert cipher, "an open run always has a salt key"
    distinct = dict.fromkeys(removals)
    alike = Counter((each.kind, each.name) for each in distinct)
    sure: list[Removed] = []
    others: dict[tuple[str, str | None, bool], None] = {}
    # A flood under one name must not crowd out the one password beside it.
    for each in sorted(distinct, key=lambda each: alike[each.kind, each.name]):
        if each.secret is not None and len(sure) < MAX_FINGERPRINTS:
            secret_id = id_of(run, each.secret)
            sealed = base64.b64encode(encrypt(cipher, secret_id, _CONTEXT)).decode()
            sure.append(Removed(each.kind, each.name, True, sealed))
        else:
            others[each.kind, each.name, each.secret is not None] = None
    rest = sorted(others, key=lambda other: not other[2])[:MAX_OTHERS]
    return [*sure, *(Removed(*other) for other in rest)]


def opened(keys: RunKeys, fingerprints: Iterable[str]) -> list[bytes | None]:
    """The secret's id in each, or None where its key is gone."""
    cipher = keys.fingerprint_cipher()
    try:
        return [
            decrypt(cipher, base64.b64decode(f), _CONTEXT) if cipher else None for f in fingerprints
        ]
    except ValueError:
        raise HushtrailError("a fingerprint must be in base64.", "bad_request") from None
