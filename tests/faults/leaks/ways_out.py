"""Each way out. It adds what left to `rig.seen`."""

import gzip
import io
import json
import subprocess
import sys
from urllib.parse import urlsplit

import httpx

from hushtrail.transport import link
from hushtrail.verify.embedded import embedded_bundle
from tests.search.support import serving
from tests.support.local import members
from tests.why.model import chat


def unpacked(bundle):
    return b"\n".join(members(bundle).values())


def reports(rig, run_ids):
    rig.command("runs")
    rig.command("exposure")
    rig.command("exposure", "--json")
    rig.command("doctor", code=None)
    rig.command("verify", "--ledger", code=3)
    for run_id in run_ids:
        rig.seen["records"] += rig.command("show", run_id, "--json")
        rig.command("show", run_id, "--content")
        rig.command("diff", run_id, code=None)


def models(rig, run_ids):
    with serving(lambda _: (200, chat('{"findings": []}'))) as model:
        sarif = rig.box.folder / "findings.sarif"
        for run_id in run_ids:
            options = "--review", "--review-url", model.url, "--sarif", sarif
            rig.command("analyze", run_id, *options, code=None)
        rig.saw_requests("review traffic", model.requests)
        model.requests.clear()
        rig.command("why", rig.sdk_run, "--url", model.url, "--budget", 30, code=None)
        rig.saw_requests("replay traffic", model.requests)


def exports(rig, run_ids):
    bundle, page = rig.box.folder / "all.trail", rig.box.folder / "all.html"
    with serving(lambda _: (200, b"")) as collector:
        options = "--chain", "--otel", "--otel-endpoint", collector.url
        rig.command("export", *run_ids, "-o", bundle, *options)
    for request in collector.requests:
        if request.headers["Content-Encoding"] == "gzip":
            request.raw = gzip.decompress(request.raw)
    rig.saw_requests("OTel traffic", collector.requests)
    rig.seen["bundle"] += unpacked(bundle)
    rig.box.cli("export", *run_ids, "--html", "-o", page)  # a process, whose files are tapped
    rig.seen["HTML"] += page.read_bytes() + unpacked(io.BytesIO(embedded_bundle(page)))
    shown = rig.box.folder / "shown.disclosure"  # none is written without content
    options = "--disclose", "prompts,messages,edits,results", "-o", shown.with_suffix(".trail")
    rig.command("export", *run_ids, *options, code=None)
    if shown.exists():
        rig.seen["disclosure"] += shown.read_bytes()
        shown.unlink()


def viewer(rig, run_ids):
    command = [sys.executable, "-m", "hushtrail", "view"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, env=rig.box.env, **pipes) as process:
        try:
            address = process.stdout.readline().decode().strip()
            origin, token = f"http://{urlsplit(address).netloc}", address.partition("token=")[2]
            questions = [{"ask": name} for name in ("runs", "held", "exposure")]
            questions += [{"ask": "records", "run": run, "start": 0} for run in run_ids]
            questions += [{"ask": "content", "run": rig.sdk_run, "seq": seq} for seq in range(9)]
            headers = {"origin": origin, "authorization": f"Bearer {token}", "connection": "close"}
            with httpx.Client(headers=headers, trust_env=False) as http:
                rig.seen["viewer"] += http.get(address).raise_for_status().content
                for question in questions:
                    answer = http.post(f"{origin}/api", json=question)
                    rig.seen["viewer"] += answer.raise_for_status().content
        finally:
            process.terminate()
        rig.seen["logs"] += b"".join(process.communicate())


def vault(rig, _):
    for run in rig.reader.runs():  # also those that the other ways out have made
        rig.seen["vault"] += json.dumps(rig.reader.vault(run.run_id)).encode()


def disk(rig, _):
    rig.saw_requests("witness traffic", rig.witness.requests)
    rig.seen["home"] += rig.box.written()
    rig.seen["every write to a file"] += rig.tap.read_bytes()
    rig.seen["file names"] += link.pack(*map(str, rig.box.folder.rglob("*")))


WAYS_OUT = reports, models, exports, viewer, vault, disk
