"""The browser's verifier and the Python one give the same verdict on the same bundles."""

import base64
import json
import random
import re
import zipfile
from contextlib import suppress

import pytest

import hushtrail
from hushtrail.errors import HushtrailError
from hushtrail.evidence.bundle import CHECKPOINT, MANIFEST, PROOFS
from hushtrail.evidence.canonical import canonical
from hushtrail.evidence.commitments import digest_of
from hushtrail.evidence.oversight import matches_any
from hushtrail.verify import read_keys, verify_bundle
from hushtrail.viewer.page import report_page
from tests.verify import test_alterations as altered
from tests.verify.logs import Log, key_of, sign_again, write_zip

# These run again here, with this module's `verify`.
from tests.verify.test_alterations import (  # noqa: F401
    test_a_missing_empty_or_repeated_member_is_named,
    test_a_rewritten_member_is_named,
    test_a_strangers_seal_on_real_records,
    test_an_added_member_is_named,
    test_an_edit_is_found_behind_a_recomputed_chain,
    test_deep_refuses_a_signed_event_with_a_repeated_key,
    test_elided_records_of_a_fork_do_not_pass,
    test_other_spellings_and_added_lines,
    test_proofs_are_checked_and_not_only_their_digest,
)
from tests.verify.test_verdicts import *  # noqa: F403
from tests.viewer.bundles import DAYS, claiming, period_bundle

VERDICTS = """(cases) => Promise.all(cases.map(async ([encoded, keys, deep]) => {
  const { verifyBundle, verdictOf } = modules["verify/bundle.js"];
  const report = await verifyBundle(Uint8Array.fromBase64(encoded), { deep });
  const verdict = verdictOf(report, keys);
  return [verdict, ["verified", "qualified"].includes(verdict) ? report.assurance : null];
}))"""
FIRST = key_of("first")


@pytest.fixture(scope="module")
def scripted(tab, tmp_path_factory):
    """A page in which the report's own script has run, with its modules within reach."""
    (blank := tmp_path_factory.mktemp("blank") / "blank.html").write_text("<body>")
    tab.goto(blank.as_uri())
    script = re.search(r'<script type="module">(.*?)</script>', report_page().html.decode(), re.S)
    tab.add_script_tag(content=script[1])
    return tab


@pytest.fixture
def verify(scripted, tmp_path):
    """Verify members, or a file's bytes, in Python. Afterwards the browser must agree on each."""
    cases, verdicts = [], []

    def verify(bundle, trusted=(FIRST.verifier,), deep=False, **options):
        path = tmp_path / "run.trail"
        path.write_bytes(bundle) if isinstance(bundle, bytes) else write_zip(path, bundle)
        cases.append(
            [base64.b64encode(path.read_bytes()).decode(), [k.vkey for k in trusted], deep]
        )
        verdicts.append(["unreadable", None])
        report = verify_bundle(path, trusted, deep=deep, **options)
        verdicts[-1] = [report.verdict, report.assurance]
        return report

    yield verify
    assert cases and scripted.evaluate(VERDICTS, cases) == verdicts


@pytest.mark.parametrize("chain", [False, True])
def test_edited_dropped_repeated_and_swapped_records(verify, chain):
    members = altered.LOG.export("a", chain=chain)
    lines = altered.lines_of(members)
    for at in (0, 1, len(lines) - 1):
        before, line, after = lines[:at], lines[at], lines[at + 1 :]
        changes = [before + after, [*before, line, line, *after], [*after, line, *before]]
        for edit in altered.EDITS.values():
            edit(record := json.loads(line))
            changes.append([*before, canonical(record) + b"\n", *after])
        for changed in changes:
            edited = altered.with_lines(members, changed)
            assert verify(edited).verdict == verify(sign_again(edited, FIRST)).verdict == "altered"


@pytest.mark.parametrize("name", [MANIFEST, CHECKPOINT, PROOFS, altered.POLICY])
def test_a_changed_byte_in_a_small_member(verify, name):
    data = altered.BUNDLE[name]
    for at in range(0, len(data), 11):
        edited = altered.BUNDLE | {name: data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]}
        assert verify(edited).verdict == "altered"
        if name != MANIFEST:
            verify(sign_again(edited, FIRST))


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_a_cut_file(verify, tmp_path, method):
    whole = write_zip(tmp_path / "whole.trail", altered.BUNDLE, method).read_bytes()
    assert verify(whole).verdict == "verified"
    for data in (b"", b"PK", whole[:-1], whole[:500]):
        with pytest.raises(HushtrailError, match="not a bundle"):
            verify(data)


def test_the_browser_passes_no_damaged_zip_that_python_refuses(scripted, tmp_path):
    """It may refuse more: zipfile overlooks some damage that leaves the members as they were."""
    whole = write_zip(path := tmp_path / "run.trail", Log().run("a").export("a")).read_bytes()
    refused = []
    for at in (*range(0, len(whole), 29), *range(len(whole) - 80, len(whole))):
        path.write_bytes(data := whole[:at] + bytes([whole[at] ^ 64]) + whole[at + 1 :])
        with suppress(HushtrailError):
            if verify_bundle(path, [FIRST.verifier]).exit_code == 0:
                continue
        refused.append([base64.b64encode(data).decode(), [FIRST.vkey], False])
    assert {each for each, _ in scripted.evaluate(VERDICTS, refused)} == {"altered", "unreadable"}


def test_assurance(verify):
    assert verify(Log().run("a", signer_mode="system").export("a")).assurance == "local"
    assert verify(Log().run("a", signer_mode="system").run("b").export("a", "b")).assurance == "dev"


def test_a_real_signers_bundles(verify, home):
    keys = read_keys(home.box.home.public_keys.read_bytes())
    for run_id, verdict in [(home.eventful, "verified"), (home.troubled, "qualified")]:
        bundle = home.reader.export(run_id, chain=True).read_bytes()
        assert verify(bundle, keys, deep=True).verdict == verdict
        assert verify(bundle).verdict == "untrusted"


@pytest.mark.parametrize(
    ("shown", "kept", "verdict"),
    [
        ("123", "01234", "verified"),
        ("0123", "01234", "verified"),
        ("13", "01234", "altered"),
        ("13", "0134", "altered"),
        ("23", "234", "altered"),
        ("12", "012", "altered"),
        ("123", "", "altered"),
    ],
)
def test_a_period(verify, shown, kept, verdict):
    assert verify(period_bundle(shown, kept)).verdict == verdict


@pytest.mark.parametrize("days", ["01234", "42014", "04413", "24002", "00442"])
def test_no_choice_of_entries_hides_a_run_where_times_fall(verify, days):
    within = [str(n) for n, day in enumerate(days) if day in "123"]
    assert verify(period_bundle(within, "01234", days=days)).verdict == "verified"
    for hidden in within:
        others = "01234".replace(hidden, "")
        for kept in ("01234", *(others[a:b] for a in range(4) for b in range(a + 1, 5))):
            assert verify(period_bundle(others, kept, days=days)).verdict == "altered"


@pytest.mark.parametrize(("days", "shown", "kept"), [("00144", "2", "1234"), ("44400", "0", "024")])
def test_a_period_need_not_show_every_entry(verify, days, shown, kept):
    assert verify(period_bundle(shown, kept, days=days)).verdict == "verified"
    assert verify(period_bundle(shown, kept, days=days, lost=[DAYS[:2]])).verdict == "qualified"


def test_the_signers_own_run_needs_no_end(verify):
    log = Log()
    log.start("hushtrail/signer", origin="signer")
    log.run("a")
    log.add("hushtrail/signer", "content.erased", run_id="a", keys=["vault", "salt"])
    report = verify(log.export("a", "hushtrail/signer"))
    assert (report.verdict, report.runs[1].erased) == ("verified", ["vault", "salt"])


def test_a_period_from_a_strangers_registry(verify):
    assert verify(period_bundle("123", "01234", "stranger")).verdict == "altered"


def test_a_real_signers_period(verify, home, tmp_path):
    home.box.cli("export", "--since", "2001-01-01", "-o", tmp_path / "all.trail")
    assert verify((tmp_path / "all.trail").read_bytes()).period.runs >= 4


DENIAL = ("policy.decision", {"decision": "deny", "rule_ids": ["Tamper.Files"]})
UPLOAD = ("policy.decision", {"decision": "allow", "network": True})


def incident(rule, *records):
    return "incident", {"rule": rule, "action": "notify", "records": list(records)}


@pytest.mark.parametrize(
    ("events", "verdict"),
    [
        ([DENIAL, DENIAL, incident("twice", 1, 2), DENIAL], "verified"),
        ([UPLOAD, DENIAL, UPLOAD, incident("then", 2, 3), UPLOAD], "verified"),
        ([DENIAL, incident("twice", 1)], "altered"),
        ([DENIAL, DENIAL, incident("twice", 0, 2)], "altered"),
        ([DENIAL, DENIAL, incident("twice", 1, 2), UPLOAD], "altered"),
    ],
)
def test_incidents_must_follow_from_the_policy(verify, events, verdict):
    assert verify(claiming(events)).verdict == verdict
    assert verify(claiming(events, with_policy=False)).verdict == "altered"


def approved(name, rule="deploy.staging", user="reviewer", tool="Bash", **changes):
    cited = dict.fromkeys(("approval_id", "decision_hash", "args_commitment"), name)
    binding = cited | {"tool": tool, "rule_ids": [rule]}
    answer = {"channel": "agent", "decision": "approve", "approver": {"uid": 1, "user": user}}
    answer |= cited | {"binding_digest": digest_of(canonical(binding))} | changes
    return [("approval.requested", {"binding": binding}), ("approval", answer)]


@pytest.mark.parametrize(
    ("events", "verdict"),
    [
        (approved("a") + approved("b", decision="deny"), "verified"),
        (approved("a") + approved("b"), "altered"),
        (approved("a")[1:], "altered"),
        (approved("a", rule="deploy.prod"), "altered"),
        (approved("a", user="stranger"), "altered"),
        (approved("a", tool="Write"), "altered"),
        (approved("a", args_commitment="other"), "altered"),
    ],
)
def test_an_agents_approval_must_be_within_the_policy(verify, events, verdict):
    assert verify(claiming(events)).verdict == verdict


def test_globs_mean_the_same(scripted):
    pick = random.Random(1).choices
    parts = ["a", "B", ".", "*", "*", "?", "[a-c]", "[!a]", "[]a]", "[", "]", "-", "[a-]"]
    pairs = [("".join(pick("aAb.-]", k=n % 4)), "".join(pick(parts, k=n % 5))) for n in range(2000)]
    match = '(pairs) => JSON.parse(pairs).map((p) => modules["verify/globs.js"].matchesAny(...p))'
    assert scripted.evaluate(match, json.dumps(pairs)) == [matches_any(*pair) for pair in pairs]


@pytest.mark.parametrize(("program", "verdict"), [("mv", "verified"), ("./own", "qualified")])
def test_a_removal_that_covers_code(verify, box, program, verdict):
    with hushtrail.Client() as client, client.run("test") as run:
        run.decide("c1", "Bash", {"command": f'API_TOKEN="k$({program} a b)"'})
    box.cli("export", run.id, "-o", bundle := box.folder / "code.trail")
    keys = read_keys(box.home.public_keys.read_bytes())
    assert verify(bundle.read_bytes(), keys).verdict == verdict
