"""Every alteration exits 1, and the first problem names its place."""

import json
import zipfile

import pytest

from hushtrail.errors import HushtrailError
from hushtrail.evidence.bundle import CHECKPOINT, MANIFEST, OTEL, PROOFS, RECORDS, policy_member
from hushtrail.evidence.canonical import canonical
from hushtrail.evidence.commitments import digest_of
from hushtrail.evidence.records import Record, record_hash
from hushtrail.verify import verify_bundle
from tests.support.lengths import sample
from tests.verify.logs import LOG_ID, Log, key_of, mend_digests, sign_again, two_runs, write_zip

LOG = two_runs()
POLICY = policy_member(digest_of(b"{}"))
BUNDLE = LOG.export("a", extra={POLICY: b"{}", OTEL: b"{}"})
COVERS = {
    "nothing else": lambda members: members,
    "digest mended": mend_digests,
    "manifest signed again": lambda members: sign_again(members, LOG.key),
}


@pytest.fixture(params=[False, True], ids=["runs", "chain"])
def members(request):
    return LOG.export("a", chain=request.param)


def lines_of(members):
    return members[RECORDS].splitlines(keepends=True)


def with_lines(members, lines):
    return members | {RECORDS: b"".join(lines)}


def first_problem(report):
    assert (report.exit_code, report.verdict) == (1, "altered")
    return report.problems[0]


def rehash(record):
    if "event" in record:
        record["event"]["data"]["command"] = "ls"
    prev_hash, event = bytes.fromhex(record["prev_hash"]), canonical(record.get("event"))
    record["hash"] = record_hash(LOG_ID, record["seq"], prev_hash, event).hex()


EDITS = {
    "event": lambda record: record.setdefault("event", {}).update(time="2020-01-01T00:00:00Z"),
    "event and hash": rehash,
    "seq": lambda record: record.update(seq=record["seq"] + 100),
    "hash": lambda record: record.update(hash="1" * 64),
    "prev_hash": lambda record: record.update(prev_hash="1" * 64),
    "sig": lambda record: record.update(sig="A" * 86 + "=="),
    "upper-case hex": lambda record: record.update(hash=record["hash"].upper()),
    "spare base64 bits": lambda record: record.update(
        sig=record["sig"][:85] + chr(ord(record["sig"][85]) + 1) + "=="
    ),
    "added field": lambda record: record.update(note="x"),
    "null event": lambda record: record.update(event=None),
    "no sig": lambda record: record.pop("sig"),
}


@pytest.mark.faults
@pytest.mark.parametrize("spell", [canonical, lambda value: json.dumps(value).encode()])
@pytest.mark.parametrize("edit", EDITS)
def test_an_edited_record_is_named_first(verify, members, edit, spell):
    for index in sample(range(len(lines_of(members))), 1):
        records = [json.loads(line) for line in lines_of(members)]
        EDITS[edit](records[index])
        edited = with_lines(members, [spell(record) + b"\n" for record in records])
        for cover in COVERS.values():
            problem = first_problem(verify(cover(edited)))
            assert (problem.line, problem.seq) == (index + 1, records[index]["seq"])


def test_an_edit_is_found_behind_a_recomputed_chain(verify):
    log = Log().run("a")
    records = log.records[:1]
    for old in log.records[1:]:
        event = json.loads(old.event.replace(b"make", b"true"))
        event = canonical(event | {"run_prev": records[-1].leaf().hex()})
        digest = record_hash(LOG_ID, old.seq, records[-1].hash, event)
        records.append(Record(old.seq, records[-1].hash, digest, old.sig, event))
    edited = mend_digests(with_lines(log.export("a"), map(Record.line, records)))
    assert first_problem(verify(edited)).seq == 1


@pytest.mark.parametrize("cover", COVERS.values(), ids=COVERS)
def test_dropped_repeated_and_swapped_lines(verify, members, cover):
    lines = lines_of(members)
    for at, line in enumerate(lines):
        before, after = lines[:at], lines[at + 1 :]
        dropped = first_problem(verify(cover(with_lines(members, before + after))))
        seq = json.loads(line)["seq"]
        assert f"record {seq}" in str(dropped) or f"run_seq {seq // 2}" in str(dropped)
        repeated = with_lines(members, [*before, line, line, *after])
        assert first_problem(verify(cover(repeated))).line == at + 2
        if after:
            swapped = with_lines(members, [*before, after[0], line, *after[1:]])
            assert first_problem(verify(cover(swapped))).line == at + 1


@pytest.mark.parametrize("cover", COVERS.values(), ids=COVERS)
def test_a_record_turned_elided_is_named(verify, members, cover):
    for record in LOG.records[::2]:
        text = members[RECORDS].replace(record.line(), record.elided_line())
        assert first_problem(verify(cover(members | {RECORDS: text}))).seq == record.seq


@pytest.mark.parametrize("cover", COVERS.values(), ids=COVERS)
@pytest.mark.parametrize(
    ("old", "new", "line"),
    [
        (b'"seq":4,', b'"seq":4,"seq":4,', 3),
        (b'"run_seq":2,', b'"run_seq":9,"run_seq":2,', 3),
        (b'"seq":4,', b'"seq":4.0,', 3),
        (b"\n", b"\r\n", 1),
        (b"\n", b"\n\n", 2),
        (LOG.records[10].line(), LOG.records[10].line()[:-1], 6),
        (LOG.records[0].line(), b"\xef\xbb\xbf" + LOG.records[0].line(), 1),
        (LOG.records[2].line(), LOG.records[1].line() + LOG.records[2].line(), 2),
        (LOG.records[2].line(), LOG.records[1].elided_line() + LOG.records[2].line(), 2),
        (LOG.records[2].line(), b"[" * 100_000 + b"\n", 2),
    ],
    ids=range(10),
)
def test_other_spellings_and_added_lines(verify, old, new, line, cover):
    edited = BUNDLE | {RECORDS: BUNDLE[RECORDS].replace(old, new)}
    assert first_problem(verify(cover(edited))).line == line


def test_deep_refuses_a_signed_event_with_a_repeated_key(verify):
    log = Log()
    log.start("a", spell=lambda event: b'{"type":"x",' + canonical(event)[1:])
    assert "not canonical" in first_problem(verify(log.export("a"), deep=True)).message


def test_elided_records_of_a_fork_do_not_pass(verify):
    log, fork = Log().run("a").run("b"), Log().run("a").run("c")
    edited = log.export("a", chain=True) | {RECORDS: fork.export("a", chain=True)[RECORDS]}
    assert "checkpoint" in first_problem(verify(sign_again(edited, log.key))).message


def test_a_strangers_seal_on_real_records(verify):
    log = two_runs()
    log.key = key_of("stranger")
    assert verify(log.export("a"), [log.key.verifier]).exit_code == 1


@pytest.mark.parametrize("name", BUNDLE)
def test_a_missing_empty_or_repeated_member_is_named(verify, name):
    without = {other: data for other, data in BUNDLE.items() if other != name}
    for edited in (without, BUNDLE | {name: b""}, [*BUNDLE.items(), (name, BUNDLE[name])]):
        assert first_problem(verify(edited)).member == name


@pytest.mark.parametrize("name", ["notes.txt", "../checkpoint", "policies/", OTEL, POLICY])
def test_an_added_member_is_named(verify, name):
    assert first_problem(verify(LOG.export("a") | {name: b"{}"})).member == name


@pytest.mark.faults
@pytest.mark.parametrize("name", [MANIFEST, CHECKPOINT, PROOFS, POLICY, OTEL])
def test_every_byte_of_a_small_member_counts(verify, name):
    for at, byte in sample(enumerate(BUNDLE[name]), 60):
        edited = BUNDLE[name][:at] + bytes([byte ^ 1]) + BUNDLE[name][at + 1 :]
        assert name in [problem.member for problem in verify(BUNDLE | {name: edited}).problems]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (MANIFEST, b'{"chain":true,' + BUNDLE[MANIFEST][1:]),
        (MANIFEST, BUNDLE[MANIFEST] + b"\n"),
        (MANIFEST, b"[]"),
        (MANIFEST, b'{"key":1,"sig":1}'),
        (CHECKPOINT, BUNDLE[CHECKPOINT] + b"\n"),
        (CHECKPOINT, BUNDLE[CHECKPOINT] + b"more\n"),
        (CHECKPOINT, BUNDLE[CHECKPOINT] + BUNDLE[CHECKPOINT].splitlines(keepends=True)[-1]),
        (CHECKPOINT, LOG.checkpoint(11).encode()),
    ],
    ids=range(8),
)
def test_a_rewritten_member_is_named(verify, name, text):
    assert first_problem(verify(BUNDLE | {name: text})).member == name


def test_proofs_are_checked_and_not_only_their_digest(verify):
    edited = BUNDLE | {CHECKPOINT: LOG.checkpoint(11).encode()}
    problem = first_problem(verify(sign_again(edited, LOG.key)))
    assert (problem.member, problem.run_id) == (PROOFS, "a")


def test_a_byte_changed_inside_the_zip_names_the_record_before_the_crc(tmp_path):
    path = write_zip(tmp_path / "run.trail", BUNDLE, zipfile.ZIP_STORED)
    path.write_bytes(path.read_bytes().replace(b"echo", b"exec", 1))
    record, member = verify_bundle(path, LOG.keys).problems
    assert str(record).startswith("records.jsonl, line 2, record 2, run a: it was altered")
    assert str(member).startswith("records.jsonl: it is damaged")


@pytest.mark.faults
def test_no_flipped_bit_in_the_file_crashes_or_passes_with_other_content(tmp_path):
    path = write_zip(tmp_path / "run.trail", members := Log().run("a").export("a"))
    whole = path.read_bytes()
    for at, byte in sample(enumerate(whole), 400):
        path.write_bytes(whole[:at] + bytes([byte ^ (1 << at % 8)]) + whole[at + 1 :])
        try:
            exit_code = verify_bundle(path, LOG.keys).exit_code
        except HushtrailError:
            continue
        if exit_code != 1:  # the zip's own dates and attributes are no evidence
            with zipfile.ZipFile(path) as file:
                assert {name: file.read(name) for name in file.namelist()} == members
