import pytest

from hushtrail.errors import HushtrailError
from hushtrail.evidence.checkpoints import text_of
from hushtrail.evidence.notes import COSIGNATURE, WitnessKey
from hushtrail.evidence.records import SIGNER_RUN
from hushtrail.verify import Quorum, read_keys, verify_bundle, verify_ledger
from hushtrail.verify.layout import describe
from tests.verify.logs import LOG_ID, Log, key_of, two_runs, write_zip

LOG = two_runs()
A, B, C = (WitnessKey(name, name.encode() * 32) for name in "abc")
A_RENAMED = WitnessKey("alias", b"a" * 32)


def quorum(*witnesses, needed=None):
    return Quorum.of([witness.verifier for witness in witnesses], needed)


def lines(note, *witnesses, time=1767225600):
    return "".join(witness.cosign(text_of(note), time) for witness in witnesses)


@pytest.fixture
def check(tmp_path):
    def check(added, asked, trusted=LOG.key):
        members = LOG.export("a")
        members["checkpoint"] += added.encode()
        path = write_zip(tmp_path / "run.trail", members)
        return verify_bundle(path, [trusted.verifier], quorum=asked)

    return check


def ledger(log, cosigned, asked):
    keys = [log.key.verifier]
    return verify_ledger(
        LOG_ID, log.key.vkey, log.records, [], keys, cosigned=cosigned, quorum=asked
    )


@pytest.mark.parametrize(
    ("signed", "asked", "code", "assurance"),
    [
        ([A, B], quorum(A, B), 0, "witnessed"),
        ([A, C], quorum(A, B, needed=1), 0, "witnessed"),
        ([A, B], quorum(), 0, "dev"),
        ([], quorum(A), 3, "dev"),
        ([A, C], quorum(A, B), 3, "dev"),
        ([A, A], quorum(A, B), 3, "dev"),
        ([A, A_RENAMED], quorum(A, A_RENAMED, B, needed=2), 3, "dev"),
    ],
)
def test_a_quorum_counts_distinct_known_keys(check, signed, asked, code, assurance):
    note, added = LOG.checkpoint(), lines(LOG.checkpoint(), *signed)
    for report in (check(added, asked), ledger(LOG, note + added, asked)):
        assert (report.exit_code, report.assurance) == (code, assurance)
        assert f"assurance: {assurance}" in "\n".join(describe(report))


def test_a_cosignature_of_another_checkpoint_is_an_alteration(check):
    added = lines(LOG.checkpoint(6), A)
    for report in (check(added, quorum(A)), ledger(LOG, LOG.checkpoint() + added, quorum(A))):
        assert (report.exit_code, report.assurance) == (1, None)


def test_witnesses_do_not_make_a_key_trusted(check):
    report = check(lines(LOG.checkpoint(), A), quorum(A), trusted=key_of("stranger"))
    assert (report.exit_code, report.assurance) == (3, None)


def test_any_time_can_be_shown(check):
    report = check(lines(LOG.checkpoint(), A, time=2**63 - 1), quorum(A))
    assert "  witness  a, at no real time" in describe(report)


def test_a_ledger_is_witnessed_only_as_far_as_it_is_cosigned():
    report = ledger(LOG, LOG.checkpoint(9) + lines(LOG.checkpoint(9), A), quorum(A))
    assert (report.exit_code, report.assurance, report.witnessed_size) == (3, "dev", 9)
    assert report.reasons == ["the records from 9 on are not witnessed yet"]
    assert ledger(LOG, None, quorum(A)).exit_code == 3


@pytest.mark.parametrize("runs", ["x", "wxyz", "vwxyz"])
def test_a_rewritten_ledger_cannot_borrow_the_old_cosignature(runs):
    rewritten = Log()
    for run_id in runs:
        rewritten.run(run_id)
    assert (
        ledger(rewritten, LOG.checkpoint() + lines(LOG.checkpoint(), A), quorum(A)).exit_code == 1
    )


@pytest.mark.parametrize(
    ("modes", "assurance"),
    [(["service", "system"], "local"), (["system", "dev"], "dev"), (["service", None], "dev")],
)
def test_without_witnesses_the_weakest_run_decides(modes, assurance):
    log = Log()
    for own in (SIGNER_RUN, f"{SIGNER_RUN}/0a1b"):
        log.start(own, origin="signer")
    for run_id, mode in zip("ab", modes, strict=True):
        log.run(run_id, signer_mode=mode)
    report = ledger(log, None, quorum())
    assert (report.exit_code, report.assurance) == (0, assurance)


@pytest.mark.parametrize(("keys", "needed"), [([], 1), ([A], 0), ([A], 2), ([A, A_RENAMED], 2)])
def test_a_quorum_that_makes_no_sense_is_bad_usage(keys, needed):
    with pytest.raises(HushtrailError, match="--quorum must be"):
        quorum(*keys, needed=needed)


def test_a_key_of_the_other_kind_is_named():
    with pytest.raises(HushtrailError, match="a log's key, not a witness's"):
        read_keys(LOG.key.vkey.encode(), COSIGNATURE)
    with pytest.raises(HushtrailError, match="a witness's key, not a log's"):
        read_keys(A.verifier.vkey.encode())
