"""The real signer in the test's own process, and ways to read what any signer recorded."""

import asyncio
import json
import os
import zipfile

from hushtrail.agents import AGENTS
from hushtrail.client.run import Run
from hushtrail.client.session import Session
from hushtrail.evidence.canonical import canonical
from hushtrail.evidence.commitments import commit, digest_of
from hushtrail.home.config import load_config
from hushtrail.home.version import installed_version
from hushtrail.protocol import requests
from hushtrail.reports.export import export
from hushtrail.reports.pages import all_runs, run_records
from hushtrail.signer.access import Caller
from hushtrail.signer.service import Signer
from hushtrail.transport import link
from hushtrail.verify import read_keys, verify_bundle

SIGNER_RUN = "hushtrail/signer"


def secret():
    """A new value in a vendor's shape."""
    return "ghp_" + os.urandom(18).hex()


def password():
    """A new value that only its name gives away."""
    return "Pw" + os.urandom(9).hex()


def of(events, event_type):
    return [event["data"] for event in events if event["type"] == event_type]


def types(events):
    return [event["type"] for event in events]


def commitment(salt, value):
    return commit(bytes.fromhex(salt), digest_of(canonical(value)))


class Reader:
    """Reads through anything that has a channel's `call`."""

    elsewhere = ""

    def __init__(self, box, call):
        self.box, self.home, self.call = box, box.home, call
        self.route = link.HomeRoute(str(box.home.root))

    def runs(self):
        return [run for run in all_runs(self) if run.run_id != SIGNER_RUN]

    def records(self, run_id):
        return list(run_records(self, run_id))

    def events(self, run_id, event_type=None):
        events = [record["event"] for record in self.records(run_id)]
        return of(events, event_type) if event_type else events

    def own(self, event_type):
        """The data of these events in the signer's own run."""
        exists = any(run.run_id == SIGNER_RUN for run in all_runs(self))
        return self.events(SIGNER_RUN, event_type) if exists else []

    def get(self, run_id, *seqs, purpose="test"):
        return self.call(requests.ContentGet(run_id, list(seqs), purpose))

    def vault(self, run_id):
        return self.get(run_id, *range(len(self.records(run_id))))

    def reveal(self, record, field=""):
        return self.call(requests.Reveal(record["seq"], field))

    def erase(self, run_id, reason="request"):
        return self.call(requests.ContentErase(run_id, reason))

    def match(self, run_id, data):
        return self.call(requests.Match(run_id, data))

    def export(self, *run_ids, chain=False):
        path = self.box.folder / f"{os.urandom(4).hex()}.trail"
        export(self, run_ids, path, chain=chain)
        return path

    def verify(self, *run_ids):
        keys = read_keys(self.home.public_keys.read_bytes())
        return verify_bundle(self.export(*run_ids), keys, deep=True)

    def period(self, since, until):
        """Export a period as the command does, and verify it."""
        listing, path = self.call(requests.PeriodRuns(since, until)), self.box.folder / "p.trail"
        export(self, listing.run_ids, path, period=(since, listing.until))
        return verify_bundle(path, read_keys(self.home.public_keys.read_bytes()))

    def everything(self, *run_ids):
        """All files under the home, a bundle, and the decrypted vault of these runs."""
        kept = json.dumps([self.vault(run_id) for run_id in run_ids])
        return self.box.written(self.export(*run_ids)).decode(errors="replace") + kept


def members(bundle):
    with zipfile.ZipFile(bundle) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


class LocalSigner(Reader):
    def __init__(self, box):
        super().__init__(box, self._call)
        self.loop = asyncio.new_event_loop()
        self.signer = None

    def restart(self, config=None, dev=True):
        """Drop all that is not on disk, as a crash does, and start as the daemon does."""
        self.stop()
        self.home.create()
        if config is not None:
            self.box.configure(config)
        self.config = load_config(self.home, dev=dev)
        self.caller = Caller.of(1000, "dev", self.config, owns_keys=True)
        self.signer = Signer(self.home, self.config, installed_version(), AGENTS)
        self.do(lambda dispatcher: dispatcher.erasure.apply_retention())

    def stop(self):
        if self.signer:
            self.signer.close()

    def do(self, work):
        return self.loop.run_until_complete(self.signer.do(work))

    def _call(self, request, ticket=None, caller=None):
        answer = self.signer.call(caller or self.caller, request, ticket)
        return self.loop.run_until_complete(asyncio.wait_for(answer, 60))

    def stranger(self):
        return Caller.of(1001, "guest", self.config, owns_keys=False)

    def run(self, policy=None, **fields):
        """A client's run, under a policy file with this text."""
        path = policy and self.box.policy(policy)["HUSHTRAIL_POLICY"]
        fields = {"agent": "test", "cwd": str(self.box.project), "policy": path, **fields}
        return Run(Session(self, requests.Start(**fields)))
