"""Record an import's steps outside the signer, in a copy of the run that it has lent."""

import msgspec

from hushtrail.descriptor import Descriptor
from hushtrail.evidence.decoder import decode_event
from hushtrail.policy import Places
from hushtrail.protocol import requests, steps
from hushtrail.signer import step_handlers
from hushtrail.signer.access import Caller
from hushtrail.signer.jobs import policy_of
from hushtrail.signer.run import OpenRun, Setting
from hushtrail.signer.state import RunState, RunSummary
from hushtrail.store.runs import RunRow
from hushtrail.vault.ids import TenantIds
from hushtrail.vault.keyring import RunKeys
from hushtrail.workers import NoWorker

# An import decides nothing, so it does not matter who reports or from where.
_CONTEXT = step_handlers.Context(Caller(None, "", False, frozenset()), "", Places(""))


class BorrowedRun:
    def __init__(self, loan: requests.Loan, agents: tuple[Descriptor, ...]) -> None:
        self._loan, start = loan, decode_event(loan.start)
        earlier = msgspec.json.decode(loan.earlier, type=RunSummary) if loan.earlier else None
        self._run = OpenRun(
            None,
            Setting(loan.log_id, loan.largest_item, TenantIds(*loan.id_keys)),
            RunRow(0, start.run_id, "", ""),
            RunState(start.run_id, earlier),
            policy_of(loan.policy, agents),
            RunKeys(loan.salt_key, 0, loan.vault_key),
            forgotten=set(loan.forgotten),
        )
        self._run.apply(start)

    def learn(self, lesson: bytes) -> None:
        step_handlers.learn(self._run, lesson)

    def finish(self, report: requests.Report) -> requests.HandBack:
        """If this raises, the copy is spoilt, and the signer must be given the report itself."""
        run, loan = self._run, self._loan
        left = step_handlers.record_in_worker(report, _CONTEXT, run).left
        done, run.unwritten = run.unwritten, []
        records = [each for each in done if isinstance(each, requests.FinishedRecord)]
        edits = [each for each in done if isinstance(each, requests.FinishedEdit)]
        end = left[0] if left and isinstance(left[0], steps.End) else None
        if len(records) + len(edits) < len(done) or (left and not end):
            raise NoWorker
        return requests.HandBack(run.id, loan.salt_key, loan.vault_key, records, edits, end)
