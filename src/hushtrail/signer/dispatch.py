"""The signer's parts, opened together, and which of them answers each request."""

import os
from collections.abc import Callable, Collection
from contextlib import ExitStack, closing
from typing import Any

from hushtrail.descriptor import Descriptor
from hushtrail.evidence.checkpoints import default_origin
from hushtrail.home.config import Config
from hushtrail.home.layout import Home
from hushtrail.policy import Places
from hushtrail.protocol import requests, wire
from hushtrail.protocol.steps import End
from hushtrail.signer import notes
from hushtrail.signer.access import Caller
from hushtrail.signer.approvals import Approvals
from hushtrail.signer.blame import EditFinder
from hushtrail.signer.content import Content
from hushtrail.signer.disclosure import DisclosureSalts
from hushtrail.signer.erasure import Erasure
from hushtrail.signer.exposure import Exposure
from hushtrail.signer.finder import Finder
from hushtrail.signer.identities import Identities
from hushtrail.signer.indexer import Indexer
from hushtrail.signer.late import LateEvents
from hushtrail.signer.ledger import Ledger
from hushtrail.signer.loans import Loans
from hushtrail.signer.losses import Losses
from hushtrail.signer.match import FileMatcher
from hushtrail.signer.older_edits import OlderEdits
from hushtrail.signer.policies import Policies, own_paths
from hushtrail.signer.queries import Queries
from hushtrail.signer.quotas import Quotas
from hushtrail.signer.recorder import Recorder
from hushtrail.signer.refusals import Refusals
from hushtrail.signer.registries import Registries
from hushtrail.signer.run import Storage
from hushtrail.signer.runs import Runs
from hushtrail.signer.tree import Tree
from hushtrail.store.connect import known_origin, open_for_writing
from hushtrail.vault.database import open_keyring_database
from hushtrail.vault.keyring import Keyring

Handler = Callable[[Caller, Any], object]


class Dispatcher:
    """All state in memory hangs from here, so that after a failed write it can all be dropped."""

    def __init__(
        self, home: Home, config: Config, version: str, agents: tuple[Descriptor, ...]
    ) -> None:
        self._version = version
        origin = config.origin or default_origin(os.urandom(16).hex())  # if the log is new
        if config.store or config.keyring:  # where logs share a database, the origin finds this one
            origin = known_origin(home, config) or origin
        with ExitStack() as opened:
            store = opened.enter_context(closing(open_for_writing(home, config, origin)))
            keyring = Keyring(home, open_keyring_database(home, config, origin))
            opened.callback(keyring.close)
            ledger = Ledger(store, home, origin, is_configured=config.origin is not None)
            opened.callback(ledger.backlog.close)
            self.storage = Storage(
                config, store, ledger, keyring, Registries(store, ledger, keyring)
            )
            policies = Policies(home.policies, store, agents, config.pinned)
            self.runs = runs = Runs(self.storage, policies)
            self.erasure = Erasure(self.storage, runs)
            self._losses = Losses(self.storage, runs, self.erasure)
            self._losses.notice(home)
            self._policies, self.identities = policies, Identities(self.storage, runs)
            if config.mode == "service":
                policies.keep_last_good(
                    config.policy, lambda fault: notes.error(runs.signer_run(), "bad_policy", fault)
                )
            self._approvals = Approvals(self.storage, runs)
            self.handlers = self._make_handlers(home)
            self.close = opened.pop_all().close  # last: a failure above must release the store

    def _make_handlers(self, home: Home) -> dict[type, Handler]:
        config, runs, policies = self.storage.config, self.runs, self._policies
        quotas = Quotas(config)
        self.recorder = recorder = Recorder(self.storage, runs, policies, home.root, quotas)
        loans = Loans(runs, quotas, self._version)
        queries, content = Queries(self.storage, runs, policies), Content(self.storage, runs)
        self.refusals = Refusals(config, runs, policies, home.root)
        exposure = Exposure(self.storage, runs)
        places = Places(os.path.expanduser("~"), own_paths(home.root))
        self.indexer = Indexer(self.storage, runs, policies, places)
        finder = Finder(self.storage, runs, self.indexer, content)
        late = LateEvents(self.storage, runs, recorder)
        return {
            requests.ProveKey: queries.prove_key,
            requests.SignPolicy: late.sign_policy,
            requests.HandOver: late.take,
            requests.ListContacts: self.identities.contacts,
            requests.Find: recorder.find,
            requests.SessionPast: recorder.session_past,
            requests.Start: recorder.start,
            requests.Report: recorder.report,
            requests.Borrow: loans.lend,
            requests.HandBack: loans.take_back,
            requests.Withhold: recorder.withhold,
            requests.PolicyInForce: recorder.policy_in_force,
            wire.PackedReport: recorder.report,
            requests.ReportStray: recorder.report_stray,
            requests.ReportGap: recorder.report_gap,
            requests.ListRuns: queries.list_runs,
            requests.FindRuns: finder.find,
            requests.Titles: finder.titles,
            requests.ReadFlags: self.indexer.flags,
            requests.Resolve: queries.resolve,
            requests.ReadRun: queries.read_run,
            requests.ReadElided: queries.read_elided,
            requests.LogSize: queries.log_size,
            requests.PublicKeys: queries.public_keys,
            requests.ListApprovals: self._approvals.list_held,
            requests.AnswerApproval: self._approvals.answer,
            requests.AwaitApproval: self._approvals.look,
            requests.PolicySnapshots: queries.policy_snapshots,
            requests.PeriodRuns: queries.periods.list_runs,
            requests.Seal: queries.seal,
            requests.Match: FileMatcher(self.storage, runs).match,
            requests.Identify: exposure.identify,
            requests.MarkRotated: exposure.mark_rotated,
            requests.FindEdits: EditFinder(self.storage, runs, policies).find_edits,
            requests.FingerprintOlderRuns: OlderEdits(self.storage, runs, content).fingerprint,
            requests.ConfirmMark: content.confirm_mark,
            requests.ContentGet: content.get,
            requests.ContentMore: content.more,
            requests.SaltsFor: DisclosureSalts(self.storage, runs).salts,
            requests.Reveal: content.reveal,
            requests.ContentErase: self.erasure.erase,
            requests.ErasedWith: self.erasure.erased_with,
            requests.RotateKey: self._rotate_key,
            requests.AcknowledgeLoss: self._losses.acknowledge,
            requests.Status: self._status,
            requests.MeasureDisk: self._measure_disk,
        }

    def is_displaced(self) -> bool:
        return self.storage.store.db.is_displaced() or self.storage.keyring.is_displaced()

    def policy_fault(self) -> str | None:
        """Why the company's policy file is not the one in force."""
        config = self.storage.config
        loaded = self._policies.in_force(config.policy) if config.mode == "service" else None
        return loaded.fault if loaded else None

    def sign_operators_changes(self) -> None:
        self.identities.sign_changes()
        self.policy_fault()

    def logs(self) -> list[Tree]:
        """Every log whose checkpoints go to witnesses."""
        return [
            self.storage.ledger.tree,
            *(each for each in self.storage.registries.all() if each.size),
        ]

    def end_what_is_overdue(self, busy: Collection[str] = ()) -> None:
        """Deny the held calls that nobody answered, and end the runs that have gone silent."""
        self.storage.ledger.backlog.end_idle_scribe()
        waiting = {run.id for run, _ in self._approvals.pending()}
        for row in self.runs.idle():
            if row.run_id not in waiting and row.run_id not in busy:
                self.runs.end(self.runs.opened(row), End(reason="idle"))

    def _rotate_key(self, caller: Caller, request: requests.RotateKey) -> str:
        caller.require_keys("rotate the key")
        run = self.runs.signer_run()
        self.storage.ledger.rotate(run.append)
        return self.storage.ledger.key.vkey

    def _measure_disk(self, caller: Caller, request: requests.MeasureDisk) -> requests.DiskUse:
        if caller.uid is None:  # it would tell one tenant about the others
            caller.require_keys("measure the store")
        return requests.DiskUse(*self.storage.store.disk_use())

    def _status(self, caller: Caller, request: requests.Status) -> requests.SignerStatus:
        config, ledger = self.storage.config, self.storage.ledger
        return requests.SignerStatus(
            pid=os.getpid(),
            version=self._version,
            mode=config.mode,
            origin=ledger.origin,
            records=ledger.size,
            open_runs=self.storage.store.runs.count_open(caller.scope),
            fail_mode=config.fail_mode,
            retain=config.retain,
            retention_days=config.retention_days,
            policy_fault=self.policy_fault(),
            losses=self._losses.unacknowledged() if caller.uid is not None else [],
        )
