"""What an unaltered bundle is worth."""

import pytest

from hushtrail.errors import HushtrailError
from hushtrail.evidence.bundle import CHECKPOINT, OTEL, policy_member
from hushtrail.evidence.commitments import digest_of
from hushtrail.evidence.encoding import to_base64
from hushtrail.evidence.records import SIGNER_RUN
from hushtrail.evidence.rotation import handover
from hushtrail.verify import RunSummary
from tests.verify.logs import LOG_ID, Log, key_of, sign_again, two_runs

FIRST, SECOND, THIRD, STRANGER = map(key_of, ["first", "second", "third", "stranger"])


@pytest.mark.parametrize("deep", [False, True])
@pytest.mark.parametrize("chain", [False, True])
def test_a_complete_run_under_a_trusted_key(verify, chain, deep):
    members, steps = two_runs().export("a", chain=chain), []
    report = verify(members, deep=deep, progress=steps.append)
    assert (report.exit_code, report.verdict, report.key) == (0, "verified", FIRST.vkey)
    assert report.runs == [RunSummary("a", "test", "hook", records=6, complete=True)]
    assert (report.records, report.elided, steps) == (6, 6 * chain, [6 + 6 * chain])
    assert b"private-to-b" not in b"".join(members.values())


def test_several_runs_with_a_policy_and_spans(verify):
    extra = {policy_member(digest_of(b"{}")): b"{}", OTEL: b"{}"}
    assert verify(two_runs().export("b", "a", extra=extra)).exit_code == 0


def test_unknown_types_and_fields_are_accepted(verify):
    log = Log()
    log.start("a", later={"hash": "x"})
    log.add("a", "not.invented.yet", origin=[1], text='","hash":"')
    log.add("a", "run.final")
    assert verify(sign_again(log.export("a"), FIRST, later=1), deep=True).exit_code == 0


def test_a_newer_format_asks_for_an_upgrade(verify):
    with pytest.raises(HushtrailError, match="upgrade"):
        verify(sign_again(two_runs().export("a"), FIRST, format="hushtrail-bundle/2"))


def test_a_witness_may_cosign_after_the_manifest_is_signed(verify):
    members = two_runs().export("a")
    members[CHECKPOINT] += f"— witness.example {to_base64(bytes(76))}\n".encode()
    assert verify(members).exit_code == 0


@pytest.mark.parametrize(
    ("origin", "last_events", "reason"),
    [
        ("hook", ["tool.call"], "no run.final"),
        ("sdk", ["capture.gap", "run.final"], "a capture gap"),
        ("import", ["run.final"], "not seen first-hand"),
        ("router", ["run.final"], "not seen first-hand"),
        (None, ["run.final"], "not seen first-hand"),
    ],
)
def test_intact_with_a_reservation(verify, origin, last_events, reason):
    log = Log()
    log.start("a", origin=origin)
    for kind in last_events:
        log.add("a", kind)
    report = verify(log.export("a"))
    assert (report.exit_code, report.verdict, len(report.reasons)) == (3, "qualified", 1)
    assert reason in report.reasons[0]


def test_capture_settings_and_tampering_are_flagged(verify):
    log = Log()
    log.start("a", content_capture="full", reasoning_capture=True, digests="plain")
    log.add("a", "trace.tamper")
    log.add("a", "run.final")
    (run,) = verify(log.export("a")).runs
    assert run.full_content and run.reasoning_capture and run.plain_digests and run.tampers == 1


def test_a_run_cut_short_by_the_keys_holder_is_open(verify):
    log = two_runs()
    for seq in range(0, 10, 2):
        log.heads["a"] = log.heads["a"]._replace(run_seq=seq // 2, record=log.records[seq])
        log.run_ids = [run if at <= seq else "" for at, run in enumerate(["a", "b"] * 6)]
        assert verify(log.export("a")).exit_code == 3


def test_nothing_may_follow_run_final(verify):
    log = Log().run("a")
    log.add("a", "tool.call")
    assert [problem.seq for problem in verify(log.export("a")).problems] == [3]


def test_a_log_signed_again_by_a_stranger_is_untrusted(verify):
    report = verify(two_runs(STRANGER).export("a"))
    assert (report.exit_code, report.verdict, report.trusted) == (3, "untrusted", False)


@pytest.mark.parametrize("chain", [False, True])
@pytest.mark.parametrize("held", [FIRST, SECOND, THIRD])
def test_any_one_key_of_a_rotated_log_is_enough(verify, held, chain):
    log = Log()
    log.start("a")
    log.rotate(SECOND).add("a", "run.final")
    members = log.rotate(THIRD).export("a", chain=chain)
    assert verify(members, [held.verifier], deep=True).exit_code == 0
    assert verify(members, [STRANGER.verifier]).exit_code == 3
    assert SIGNER_RUN.encode() not in b"".join(members.values())


def test_an_old_bundle_needs_its_key_in_the_list(verify):
    members = two_runs().export("a")
    assert verify(members, [FIRST.verifier, SECOND.verifier]).exit_code == 0
    assert verify(members, [SECOND.verifier]).exit_code == 3


@pytest.mark.parametrize(
    "claimed",
    [
        [handover(FIRST, SECOND, LOG_ID, 0)],
        [handover(FIRST, SECOND, LOG_ID, 0), handover(THIRD, STRANGER, LOG_ID, 1)],
        [handover(THIRD, STRANGER, LOG_ID, 0) | {"old_key": FIRST.vkey}],
        [handover(STRANGER, THIRD, LOG_ID, 0) | {"new_key": FIRST.vkey}],
    ],
)
def test_a_stranger_gains_nothing_by_claiming_a_handover(verify, claimed):
    report = verify(sign_again(two_runs(STRANGER).export("a"), STRANGER, handovers=claimed))
    assert (report.exit_code, report.trusted) == (1, False)


def test_a_strangers_text_is_cut_and_escaped(verify):
    hostile = "\x1b[2J\u202e" + "x" * 100_000
    log = Log(key_of("stranger", "\u202e" * 100_000))
    log.start(hostile, agent=hostile, origin=hostile)
    for members in (log.export(hostile), log.export(hostile) | {hostile[:999]: b""}):
        report = verify(members)
        (run,) = report.runs
        texts = [*map(str, report.problems), *report.reasons, report.key, run.agent, run.run_id]
        assert all(text.isprintable() and len(text) < 500 for text in texts)
