"""The requests that write to a run."""

import os
from functools import partial
from pathlib import Path
from typing import Any

from hushtrail.db.database import StorageError
from hushtrail.errors import HushtrailError
from hushtrail.home.config import policy_path
from hushtrail.policy import Places
from hushtrail.protocol import requests, steps, wire
from hushtrail.protocol.plain import plain_text
from hushtrail.signer import holds, notes, shield, step_handlers
from hushtrail.signer.access import Caller
from hushtrail.signer.faults import describe_fault
from hushtrail.signer.jobs import Job
from hushtrail.signer.policies import Loaded, Policies, own_paths
from hushtrail.signer.quotas import Quotas
from hushtrail.signer.run import OpenRun, Storage
from hushtrail.signer.runs import Runs
from hushtrail.store.runs import SIGNER_OWNER, Scope

_ORIGINS: dict[str, requests.Origin] = {"gateway": "gateway", "sdk": "sdk"}


class Recorder:
    def __init__(
        self, storage: Storage, runs: Runs, policies: Policies, home: Path, quotas: Quotas
    ) -> None:
        self._quotas = quotas
        self._storage = storage
        self._runs = runs
        self._policies = policies
        self._own_paths = own_paths(home)
        self._pid = os.getpid()

    def find(self, caller: Caller, request: requests.Find) -> requests.Found:
        row = self._storage.store.runs.last_of_session(
            self._runs.session_id(caller, request.session)
        )
        if row is None or row.summary is not None:
            return requests.Found(None, has_ended=row is not None)
        run = self._runs.opened(row)
        if run.state.info.origin == "import":  # what is seen first-hand gets a run of its own
            return requests.Found(None)
        if request.joins:
            return requests.Found(requests.Opened(run.id, run.memory, {}, None))
        loaded = self._policy(caller, request.policy, run.state.info.cwd or request.cwd)
        # A run has one policy, so that its run.start tells the truth about all of it.
        if not loaded.error and loaded.policy.hash != run.state.start.policy_hash:
            return requests.Found(None)
        return requests.Found(self._use(run, loaded))

    def session_past(self, caller: Caller, request: requests.SessionPast) -> requests.Past:
        rows = self._storage.store.runs.of_session(self._runs.session_id(caller, request.session))
        origins = [self._runs.info(row).origin for row in rows]
        is_imported = origins and set(origins) == {"import"}
        marks = self._runs.summary(rows[0]).marks if is_imported else {}
        return requests.Past(origins, marks, [row.run_id for row in rows])

    def start(self, caller: Caller, request: requests.Start) -> requests.Opened:
        loaded = self._policy(caller, request.policy, request.cwd)
        if loaded.error and request.origin != "hook":  # a hook's session goes on, refused or not
            raise HushtrailError(loaded.error, "bad_policy")
        return self._use(self._start(caller, request, loaded), loaded)

    def _start(self, caller: Caller, request: requests.Start, loaded: Loaded) -> OpenRun:
        self._quotas.spend(caller, 1)
        limit = self._quotas.max_open_runs(caller)
        if limit and self._storage.store.runs.count_open(Scope(caller.tenant)) >= limit:
            problem = f"your tenant has reached its limit of {limit} open runs."
            advice = "End one, or ask the signer's operator to raise `limits`."
            raise HushtrailError(f"{problem} {advice}", "too_many_runs")
        return self._runs.start(caller, request, loaded)

    def _policy(self, caller: Caller, asked: str | None, cwd: str) -> Loaded:
        if asked and caller.owns_keys:
            return self._policies.load(policy_path(asked, cwd))
        return self._policies.in_force(self._storage.config.policy)

    def policy_in_force(self, caller: Caller, request: requests.PolicyInForce) -> bytes | None:
        if request.names_its_own and caller.owns_keys:
            return None
        loaded = self._policy(caller, None, "")
        if loaded.error:
            raise HushtrailError(loaded.error, "bad_policy")
        return loaded.policy.snapshot

    def _use(self, run: OpenRun, loaded: Loaded) -> requests.Opened:
        error = loaded.error and run.scrubber.text(plain_text(loaded.error)).text
        if error and error != run.policy_error:
            notes.error(run, "bad_policy", error)
        run.policy_error, run.policy_files = error, tuple(loaded.files)
        return requests.Opened(run.id, run.memory, run.state.marks, error, run.policy.shield)

    def report(self, caller: Caller, request: requests.Report) -> requests.Verdict | None:
        request = wire.unpacked(request)
        run, context = self.admit(caller, request)
        step_handlers.begin(run, request)
        return self._record(run, request.steps, context)

    def withhold(self, caller: Caller, request: requests.Withhold) -> list[requests.Shielded]:
        return shield.withhold(self._runs.for_writing(caller, request.run_id), request)

    def admit(
        self, caller: Caller, request: requests.Report
    ) -> tuple[OpenRun, step_handlers.Context]:
        """The run that a report may be recorded in. This does not look into its steps."""
        admitted = self._check(caller, request)
        if self._quotas.is_limited(caller):
            self._quotas.spend(caller, _cost(request))
        return admitted

    def _check(
        self, caller: Caller, request: requests.Report
    ) -> tuple[OpenRun, step_handlers.Context]:
        run = self._runs.for_writing(caller, request.run_id)
        if request.memory and not self._is_as_found(caller, run, request.memory):
            raise HushtrailError("the run is no longer as it was found. Find it again.", "stale")
        return run, step_handlers.Context(caller, request.cwd, self._places(run, caller, request))

    def job_for(self, caller: Caller, request: requests.Report | requests.Withhold) -> Job[Any]:
        """`report` or `withhold`, as a worker can do it."""
        if isinstance(request, requests.Withhold):
            run = self._runs.for_writing(caller, request.run_id)
            return Job(run, partial(shield.withhold, request=request), list)
        run, context = self._check(caller, request)
        self._quotas.check(caller, _cost(request))
        task = partial(step_handlers.record_in_worker, request, context)
        return Job(run, task, partial(self._record_rest, run, context, _cost(request)))

    def _record_rest(
        self,
        run: OpenRun,
        context: step_handlers.Context,
        cost: int,
        recorded: step_handlers.Recorded,
    ) -> requests.Verdict | None:
        self._quotas.charge(context.caller, cost)  # only now, since a job may be done again
        verdict = recorded.verdict
        if verdict and verdict.decision == "ask":  # it is held only now
            verdict = holds.verdict_on(run.state.open_calls[verdict.call_id])
        return self._record(run, recorded.left, context) or verdict

    def _record(
        self, run: OpenRun, reported: list[steps.AnyStep], context: step_handlers.Context
    ) -> requests.Verdict | None:
        verdict = None
        for step in reported:
            try:
                if isinstance(step, steps.End):
                    self._runs.end(run, step)
                else:
                    verdict = step_handlers.record(run, step, context) or verdict
            except (StorageError, OSError):
                raise
            except Exception as error:
                fault = describe_fault(error)
                notes.error(run, fault.code, str(fault))
                raise fault from None
        return verdict

    def _is_as_found(self, caller: Caller, run: OpenRun, memory: str) -> bool:
        loaded = self._policy(caller, None, "")
        is_same_policy = loaded.policy.hash == run.state.start.policy_hash
        return memory == run.memory and is_same_policy and not (loaded.error or run.policy_error)

    def _places(self, run: OpenRun, caller: Caller, request: requests.Report) -> Places:
        if caller.uid is None:  # this machine's paths and processes mean nothing on the caller's
            recorder = request.recorder or requests.Recorder()
            return Places(request.home, recorder.paths, recorder.pid)
        name = run.state.start.policy or ""
        if not run.policy_files and name.startswith("/"):  # since a restart
            run.policy_files = tuple(self._policies.load(name).files)
        return Places(request.home, self._own_paths + run.policy_files, self._pid)

    def report_stray(self, caller: Caller, request: requests.ReportStray) -> None:
        if request.note.type != "input.opaque":
            raise HushtrailError("only an input.opaque can go without a run.", "bad_request")
        self._quotas.spend(caller, 1)
        agent = str(request.note.fields.get("agent") or "unknown")
        notes.note(self._run_of(caller, agent, None), request.note)

    def report_gap(self, caller: Caller, request: requests.ReportGap) -> None:
        fields: dict[str, str | int | None] = {
            name: getattr(request, name) for name in ("agent", "reason", "missed", "since", "until")
        }
        gap = steps.Note(type="capture.gap", fields=fields, occurred_at=request.since)
        self._quotas.spend(caller, 1)
        notes.note(run := self._run_of(caller, request.agent, request.session), gap)
        if run.row.owner == SIGNER_OWNER:  # that run is never read again from its beginning
            self._storage.store.set_meta(f"gaps/{run.id}", str(run.state.info.gaps))

    def _run_of(self, caller: Caller, agent: str, session: str | None) -> OpenRun:
        """Only the signer's owner writes to its run. Others have one for what has no session."""
        if session is None and caller.owns_keys:
            return self._runs.signer_run()
        session = session or "none"
        row = self._storage.store.runs.last_of_session(self._runs.session_id(caller, session))
        if row and row.summary is None:
            return self._runs.opened(row)
        start = requests.Start(agent, _ORIGINS.get(agent, "hook"), session)
        return self._start(caller, start, self._policy(caller, None, ""))


def _cost(report: requests.Report) -> int:
    return report.count - report.ends  # a run can always be ended
