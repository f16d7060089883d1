import shutil
import sqlite3
from contextlib import closing

import pytest

from hushtrail.errors import HushtrailError
from hushtrail.evidence.checkpoints import sign_checkpoint
from hushtrail.witness.limits import Allowance
from hushtrail.witness.messages import Addition
from hushtrail.witness.state import Seen, WitnessState
from tests.verify.logs import Log, key_of, two_runs
from tests.witness.support import addition, status_of

LOG = two_runs()
FORK = Log().run("x").run("y").run("z").run("v").run("w")  # another history, under the same key
REGISTRY = f"{LOG.key.origin}/registry/{'ab' * 16}"


def first_checkpoint(key, size=1):
    return Addition(0, [], sign_checkpoint(key, size, bytes(32))).encode()


def test_every_step_of_growth_is_cosigned(bench):
    bench.trust(LOG.key.vkey)
    cosigner = bench.start()
    assert {status_of(cosigner, addition(LOG, size - 1, size)) for size in range(1, 13)} == {200}


@pytest.mark.parametrize("public", [False, True])
def test_a_fork_or_rollback_is_refused_also_after_a_restart(bench, public):
    bench.trust(*[] if public else [LOG.key.vkey])
    assert status_of(bench.start(public), addition(LOG, 0, 7), LOG.key.vkey) == 200
    cosigner = bench.start(public)
    for size in range(1, 16):
        for old in range(size + 1):
            expected = 422 if old == 7 else 409
            assert status_of(cosigner, addition(FORK, old, size), LOG.key.vkey) == expected
    assert status_of(cosigner, addition(LOG, 0, 3)) == 409
    assert status_of(cosigner, Addition(7, [], LOG.checkpoint(3)).encode()) == 400
    assert status_of(cosigner, addition(LOG, 7)) == 200


def test_two_processes_cannot_both_advance_a_log(bench):
    bench.start()
    old, one, other = (Seen("key", size, bytes([size]) * 32, 1) for size in (1, 2, 3))
    with closing(WitnessState(bench.home)) as twin:
        assert bench.memory.advance("log", None, old) and not twin.advance("log", None, other)
        assert bench.memory.advance("log", old, one) and not twin.advance("log", old, other)
        assert twin.seen("log") == one


def test_a_new_key_counts_once_listed_and_does_not_reset_the_history(bench):
    bench.trust(LOG.key.vkey)
    cosigner, rotated = bench.start(), two_runs().rotate(key_of("second"))
    assert status_of(cosigner, addition(LOG, 0)) == 200
    assert status_of(cosigner, addition(rotated, 12)) == 403
    bench.trust(rotated.key.vkey)
    assert status_of(cosigner, first_checkpoint(rotated.key, 99)) == 409
    assert status_of(cosigner, addition(LOG, 12)) == 403
    assert status_of(cosigner, addition(rotated, 12)) == 200


def test_a_key_file_that_breaks_leaves_the_old_keys_in_use(bench):
    bench.trust(LOG.key.vkey)
    cosigner = bench.start()
    bench.trust("nonsense")
    assert status_of(cosigner, addition(LOG, 0)) == status_of(cosigner, addition(LOG, 12)) == 200
    assert len(bench.warnings) == 1 and "line 1" in bench.warnings[0]


@pytest.mark.parametrize("public", [False, True])
def test_a_registry_is_taken_only_under_its_logs_key(bench, public):
    ours, theirs = key_of("first", REGISTRY), key_of("stranger", REGISTRY)
    cosigner = bench.start(public)
    assert status_of(cosigner, first_checkpoint(theirs), theirs.vkey) == 404
    bench.trust(*[] if public else [LOG.key.vkey])
    assert status_of(cosigner, addition(LOG, 0), LOG.key.vkey) == 200
    assert status_of(cosigner, first_checkpoint(theirs), theirs.vkey) == 403
    assert status_of(cosigner, first_checkpoint(ours)) == 200
    assert status_of(cosigner, first_checkpoint(key_of("first", LOG.key.origin + "/x"))) == 404


def test_only_a_public_witness_learns_a_key_and_it_keeps_the_first(bench):
    stranger = key_of("stranger")
    assert status_of(bench.start(), addition(LOG, 0), LOG.key.vkey) == 404
    cosigner = bench.start(public=True)
    assert status_of(cosigner, addition(LOG, 0), stranger.vkey) == 403
    assert status_of(cosigner, addition(LOG, 0), LOG.key.vkey) == 200
    assert status_of(bench.start(public=True), first_checkpoint(stranger), stranger.vkey) == 403


def test_it_keeps_a_key_a_size_a_root_and_a_time_and_no_address(bench):
    cosigner = bench.start(public=True)
    for old, size in ((0, 3), (3, 12)):
        assert status_of(cosigner, addition(LOG, old, size), LOG.key.vkey, "192.0.2.77") == 200
    with closing(sqlite3.connect(bench.home.root / "witness" / "logs.db")) as db:
        ((*kept, time),) = db.execute("SELECT * FROM logs")
    assert kept == [LOG.key.origin, LOG.key.vkey, "12", LOG.tree.root()] and time > 0
    written = b"".join(p.read_bytes() for p in bench.home.root.rglob("*") if p.is_file())
    assert b"192.0.2.77" not in written and LOG.checkpoint().split()[-1].encode() not in written


def test_a_public_witness_limits_each_address(bench):
    cosigner = bench.start(public=True)
    statuses = [status_of(cosigner, addition(LOG, 0), "", "192.0.2.1") for _ in range(900)]
    assert statuses[0] == 404 and 429 in statuses
    assert status_of(cosigner, addition(LOG, 0), LOG.key.vkey, "192.0.2.2") == 200


def test_an_allowance_refills_and_counts_an_ipv6_network_once():
    now = [0]
    allowance = Allowance(burst=2, seconds=10, clock=lambda: now[0])
    assert [allowance.take(f"2001:db8::{n}") for n in range(3)] == [True, True, False]
    now[0] = 10
    assert [allowance.take("2001:db8::9") for _ in range(2)] == [True, False]


def test_the_largest_size_is_kept_exactly(bench):
    bench.trust(LOG.key.vkey)
    assert status_of(bench.start(), first_checkpoint(LOG.key, 2**64 - 1)) == 200
    assert bench.memory.seen(LOG.key.origin).size == 2**64 - 1


@pytest.mark.parametrize(
    "head",
    [b"", b"old 00\n", b"old -1\n", b"old 0\r\n", b"old 0\n\xff\n", b"old 1\n" + b"!" * 44 + b"\n",
     b"old 1\n" + (b"A" * 43 + b"=\n") * 64],
)  # fmt: skip
def test_a_malformed_request(bench, head):
    bench.trust(LOG.key.vkey)
    assert status_of(bench.start(), head + b"\n" + LOG.checkpoint().encode()) == 400


def test_a_witness_that_lost_its_memory_does_not_sign_under_its_old_key(bench):
    bench.start()
    bench.stop()
    shutil.rmtree(bench.home.root / "witness")
    for _ in range(2):
        with pytest.raises(HushtrailError, match="is lost"):
            bench.start()
