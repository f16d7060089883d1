"""The real signer, witness, export and verifier together."""

import re
import shutil
import threading
import time

import httpx

import hushtrail
from hushtrail.client.channel import Channel
from hushtrail.evidence.checkpoints import text_of
from hushtrail.evidence.notes import WitnessKey
from hushtrail.protocol import requests
from hushtrail.witness.messages import Addition
from tests.search.support import serving
from tests.support.local import secret
from tests.support.sandbox import eventually
from tests.verify.logs import two_runs
from tests.witness.support import addition, collector

KEY = WitnessKey("w.example", bytes(32))


def configure(box, *witnesses):
    entries = ", ".join(f"{{url: '{url}', key: '{key}'}}" for url, key in witnesses)
    box.configure(f"witnesses: [{entries}]\n")


def record(command="make"):
    with hushtrail.Client() as client, client.run(agent="test-agent") as run:
        run.decide("c1", "Bash", {"command": command})
        run.complete("c1", result="done", ok=True)
    return run.id


def export(box, run="last", *options):
    return box.cli("export", run, "-o", "run.trail", *options).stdout


def assurance(box, *options, code=0):
    return box.json("verify", *options, code=code)[0]["assurance"]


def cosign(request):
    return 200, KEY.cosign(text_of(Addition.parse(request.raw).note), int(time.time())).encode()


def test_an_operator_with_the_real_key_cannot_get_a_rewrite_witnessed(box, tmp_path):
    store, backup = box.home.store.parent, tmp_path / "backup"
    with collector(tmp_path / "w", "--public") as witness:
        configure(box, (witness.url, witness.key))
        trust = ("--witness", witness.key_file)
        record()
        box.cli("down")
        shutil.copytree(store, backup)
        record("curl example.com")
        assert f"Cosigned by {witness.key.partition('+')[0]}." in export(box, "last", "--chain")
        assert assurance(box, "run.trail", *trust) == "witnessed"
        assert assurance(box, "--ledger", *trust) == "witnessed"
        assert assurance(box, "run.trail") == "dev"
        box.cli("down")
    shutil.rmtree(store)
    shutil.copytree(backup, store)
    with collector(tmp_path / "w", "--public", port=witness.port) as again:
        assert again.key == witness.key
        record("echo harmless")
        assert "holds another history" in export(box)
    assert assurance(box, "run.trail", *trust, code=3) == "dev"
    assert assurance(box, "--ledger", *trust, code=3) == "dev"
    errors = box.events("hushtrail/signer", of="error")
    assert any("another history" in error["message"] for error in errors)


def test_a_rotated_key_is_witnessed_once_the_witness_lists_it(box, tmp_path):
    with collector(tmp_path / "w") as witness:
        configure(box, (witness.url, witness.key))
        run = record()
        assert "does not know this log" in export(box)
        witness.logs.write_text(box.cli("key").stdout)
        assert "Cosigned by" in export(box)
        with Channel() as channel:
            channel.call(requests.RotateKey())
        assert "does not trust the log's current key" in export(box, run)
        box.cli("verify", "run.trail")
        witness.logs.write_text(box.cli("key").stdout)
        export(box, run)
    assert assurance(box, "run.trail", "--witness", witness.key_file) == "witnessed"


def test_a_witness_receives_only_origins_keys_sizes_hashes_and_signatures(box):
    with serving(cosign) as witness:
        configure(box, (witness.url, KEY.verifier.vkey))
        for count in (2, 4):  # the log and its registry, unasked, after each run
            record(f"deploy {secret()}")
            eventually(lambda count=count: len(witness.requests) >= count, seconds=20)
    hash_line = r"[A-Za-z0-9+/]{43}=\n"
    origin = r"hushtrail\.local/[0-9a-f]{32}(?:/registry/[0-9a-f]{32})?"
    body = rf"old \d+\n(?:{hash_line})*\n({origin})\n\d+\n{hash_line}\n— \1 [\w+/]{{91}}=\n"
    for request in witness.requests:
        assert request.path == "/add-checkpoint" and re.fullmatch(body, request.raw.decode())
        assert sorted(request.headers) == ["Content-Length", "Host", "Hushtrail-Log-Key"]
        key = request.headers["Hushtrail-Log-Key"]
        assert re.fullmatch(rf"{origin}\+[0-9a-f]{{8}}\+[\w+/]{{44}}", key)
    assert any(b"/registry/" in request.raw for request in witness.requests)


def test_a_witness_that_hangs_holds_up_no_call_and_no_other_witness(box, tmp_path):
    released, hung_key = threading.Event(), WitnessKey("hung.example", b"1" * 32).verifier.vkey
    (tmp_path / "both").write_text(f"{KEY.verifier.vkey}\n{hung_key}\n")
    with serving(lambda _: (released.wait(60) and 500, b"")) as hung, serving(cosign) as live:
        configure(box, (hung.url, hung_key), (live.url, KEY.verifier.vkey))
        record()
        eventually(lambda: hung.requests)
        record()
        with Channel() as channel:  # the signer has not given up on it, and so signed no error
            assert [run.agent for run in channel.call(requests.ListRuns())] == ["test-agent"] * 2
        said = export(box)
        released.set()
    assert "Cosigned by w.example." in said and "missing: the witness hung.example" in said
    both = ("run.trail", "--witness", tmp_path / "both")
    assert assurance(box, *both, "--quorum", 1) == "witnessed"
    assert "quorum is not met" in box.cli("verify", *both, code=3).stdout


def test_the_servers_answers(tmp_path):
    log = two_runs()
    (tmp_path / "log.vkey").write_text(log.key.vkey)
    options = ("--log", tmp_path / "log.vkey", "--name", "w.example")
    with collector(tmp_path / "w", *options) as witness, httpx.Client(trust_env=False) as client:
        url = witness.url + "/add-checkpoint"
        assert client.post(url, content=addition(log, 0)).text.startswith("— w.example ")
        conflict = client.post(url, content=addition(log, 0))
        assert (conflict.status_code, conflict.text) == (409, "12\n")
        assert conflict.headers["Content-Type"] == "text/x.tlog.size"
        assert client.post(url, content=b"x" * 2**18).status_code == 413
        assert witness.box.cli("witness", "key").stdout.strip() == witness.key
        assert "for good" in witness.box.cli("witness", "key", "--name", "b", code=1).stderr
    assert witness.log.count("127.0.0.1") == 1  # its own address
