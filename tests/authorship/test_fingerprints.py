"""Fingerprints of lines, and the keyed ids that they are stored under."""

import hmac
import random

from hushtrail.changes.edits import applied, near
from hushtrail.changes.fingerprints import added_lines
from hushtrail.shell.actions import Edit
from hushtrail.vault.ids import KeyedIds


def test_the_lines_near_an_edit_give_the_hunks_of_the_whole_file():
    rng = random.Random(0)
    for _ in range(2000):
        lines = [
            f"line {rng.randrange(150)}" * rng.randrange(2) for _ in range(rng.randint(2, 120))
        ]
        known = rng.choice(["\n", "\r\n"]).join(lines) + rng.choice(["", "\n"])
        start = rng.randrange(len(known))
        edit = Edit(known[start : start + rng.randint(1, 30)], rng.choice(["x", "\nx\n", "", "\n"]))
        old, new, _ = applied(edit, known, everywhere=rng.random() < 0.2)
        whole = list(added_lines(old, new, b"key"))
        assert list(added_lines(*near(edit, old, new), b"key")) == whole


def test_a_tenants_ids_are_those_that_stores_already_hold():
    master = bytes(range(32))

    def stored(scope, value):
        key = hmac.digest(master, b"hushtrail/secret-id/v1" + scope, "sha256")
        return hmac.digest(key, value, "sha256")[:16]

    ids = KeyedIds(master).of_tenant("acme")
    assert ids.of_secret(b"value") == stored(b"/tenant/acme", b"value")
    assert ids.of_file_name("/src/a.py") == stored(b"/file/acme", b"a.py").hex()
    assert ids.line_key == stored(b"/lines", b"acme")
    assert ids.of_text("call") == KeyedIds(master).of_text("call")
