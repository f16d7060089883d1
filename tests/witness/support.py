"""A real witness on loopback, and requests for it."""

import subprocess
import sys
from contextlib import contextmanager
from types import SimpleNamespace

from hushtrail.evidence.merkle import consistency_proof
from hushtrail.witness.cosigner import Refusal
from hushtrail.witness.messages import Addition
from tests.support.sandbox import Sandbox


@contextmanager
def collector(folder, *options, port=0):
    """Run `hushtrail witness serve` in a home of its own, and kill it afterwards."""
    box = Sandbox(folder)
    command = ["witness", "serve", "--listen", f"127.0.0.1:{port}", *map(str, options)]
    with subprocess.Popen(
        [sys.executable, "-m", "hushtrail", *command],
        env=box.env,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as process:
        lines = [process.stdout.readline() for _ in range(3)]
        witness = SimpleNamespace(box=box, url=lines[0].split()[-1], key=lines[2].strip())
        try:
            assert witness.url.startswith("http://"), lines
            witness.port = int(witness.url.rpartition(":")[2])
            witness.logs = box.home.root / "witness" / "logs.vkeys"
            witness.key_file = folder / "witness.vkey"
            witness.key_file.write_text(lines[2])
            yield witness
        finally:
            process.kill()
            witness.log = "".join(lines) + process.stdout.read()


def addition(log, old, size=None):
    size = len(log.records) if size is None else size
    return Addition(old, consistency_proof(old, size, log.read), log.checkpoint(size)).encode()


def status_of(cosigner, body, *more):
    try:
        cosigner.add_checkpoint(body, *more)
    except Refusal as refusal:
        return refusal.status
    return 200
