"""Start, find, reload and end runs."""

import os
import re
import time
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from hushtrail.errors import HushtrailError
from hushtrail.evidence.decoder import decode_event
from hushtrail.evidence.events import AnyEvent, RunFinal, RunStart
from hushtrail.evidence.records import SIGNER_RUN, Record
from hushtrail.evidence.times import stamp
from hushtrail.home.config import DEFAULT_TENANT
from hushtrail.policy import Policy
from hushtrail.protocol.requests import Rank, RunInfo, Start
from hushtrail.protocol.steps import End, Step
from hushtrail.scrub import Scrubber
from hushtrail.signer import calls
from hushtrail.signer.access import Caller
from hushtrail.signer.draft import MAX_CLEAR_BYTES, MAX_NAMES, Draft
from hushtrail.signer.policies import Loaded, Policies, cautious_policy
from hushtrail.signer.run import OpenRun, Storage
from hushtrail.signer.state import RunState, RunSummary
from hushtrail.store.runs import SIGNER_OWNER, RunRow
from hushtrail.store.store import Store
from hushtrail.vault.keyring import RunKeys

_FACTS = ("model", "host", "os_user", "cwd", "repo", "commit", "sandbox")
_HIDEABLE_FACTS = ("host", "os_user", "cwd", "repo")
# A token can stand in the place of the user's name, where no rule of the scrub expects one.
_URL_CREDENTIALS = re.compile(r"^(https?://)[^/]*@", re.IGNORECASE)


def without_credentials(repo: str) -> str:
    return _URL_CREDENTIALS.sub(r"\1[REDACTED:connection_string]@", repo)


def event_of(record: Record) -> AnyEvent:
    try:
        return decode_event(record.event)
    except ValueError:
        raise _damaged(record) from None


def _damaged(record: Record) -> HushtrailError:
    message = f"record {record.seq} in the store is damaged. Run `hushtrail verify --ledger`."
    return HushtrailError(message, "bad_store")


def _present(record: Record | None, row: RunRow) -> Record:
    if record is None:
        message = f"run {row.run_id} has lost records. Run `hushtrail verify --ledger`."
        raise HushtrailError(message, "bad_store")
    return record


class Runs:
    def __init__(self, storage: Storage, policies: Policies) -> None:
        self._storage = storage
        self._store = storage.store
        self._policies = policies
        self._open: dict[str, OpenRun] = {}
        self._before_failure: dict[str, OpenRun] = {}
        # When each run that an earlier signer left open fell silent.
        self._left_at: dict[str, str] = {}
        self._imports: dict[Caller, tuple[str, int]] = {}  # the latest batch, and its first number

    # Finding

    def resolve(self, caller: Caller, name: str) -> RunRow:
        """The run that an id, a unique prefix or "last" names, among those the caller may see."""
        rows = self.named(self._store, caller, name)
        if len(rows) == 1:
            return rows[0]
        for store in () if rows else self.other_logs():
            if any(row.owner != SIGNER_OWNER for row in self.named(store, caller, name)):
                problem = f"that run is written by another signer, {store.meta('origin')}."
                raise HushtrailError(f"{problem} Ask that one, which has its keys.", "other_log")
        problem = "more than one run starts with" if rows else "there is no run"
        shown = repr(name) if re.fullmatch(r"[0-9a-f]{1,32}|[a-z/ -]{0,16}", name) else "of that id"
        raise HushtrailError(f"{problem} {shown}. `hushtrail runs` lists them.", "not_found")

    def other_logs(self) -> list[Store]:
        """Those that other signers write in the same database."""
        return [
            log for log in self._store.logs() if log.meta("origin") != self._storage.ledger.origin
        ]

    def named(self, store: Store, caller: Caller, name: str) -> list[RunRow]:
        name = name.strip().lower()
        if name == "last":
            return list(filter(None, [store.runs.last(caller.scope)]))
        if name == SIGNER_RUN:
            name = self._signer_run_id(caller.tenant)
        rows = store.runs.starting(name, caller.scope) if name and name.isprintable() else []
        return [row for row in rows if row.run_id == name] or rows

    def of_own_tenant(self, caller: Caller, name: str) -> RunRow:
        """For content, which not even the keys' owner is handed across tenants."""
        row = self.resolve(caller, name)
        if row.tenant != caller.tenant:
            raise HushtrailError("that run is another tenant's. Ask as that tenant.", "forbidden")
        return row

    def for_writing(self, caller: Caller, run_id: str) -> OpenRun:
        run = self._open.get(run_id)
        row = run.row if run else self._store.runs.get(run_id)
        if row is None or not caller.owns(row):
            raise HushtrailError("you have no run of that id. Start a new run.", "not_found")
        if row.summary is not None:
            raise HushtrailError(f"run {run_id} has ended. Start a new run.", "run_ended")
        return run or self.opened(row)

    def session_id(self, caller: Caller, session: str) -> str:
        return self._storage.keyring.ids.of_text(f"{caller.tenant}\0{caller.principal}\0{session}")

    def loaded(self, run_id: str) -> OpenRun | None:
        return self._open.get(run_id)

    def remembered(self, caller: Caller, session: str) -> OpenRun | None:
        """The session's open run as it was last known, without a look at the store."""
        session_id, runs = self.session_id(caller, session), self._before_failure | self._open
        return next(
            (r for r in reversed(runs.values()) if r.state.start.session == session_id), None
        )

    def all_loaded(self) -> list[OpenRun]:
        return list(self._open.values())

    def info(self, row: RunRow) -> RunInfo:
        return self.opened(row).state.info if row.summary is None else self.summary(row).info

    def summary(self, row: RunRow) -> RunSummary:
        if row.summary is None:
            return self.opened(row).state.summary()
        return msgspec.json.decode(row.summary, type=RunSummary)

    def _summary_of(self, run_id: str | None) -> RunSummary | None:
        row = self._store.runs.get(run_id) if run_id else None
        return self.summary(row) if row else None

    def scrubber(self, row: RunRow) -> Scrubber:
        """For words about a run: its policy's patterns and, while it is open, what it learned."""
        if row.summary is None:
            return self.opened(row).scrubber
        return Scrubber(self.policy(row).custom_scrub)

    def policy(self, row: RunRow) -> Policy:
        policy_hash = self.start_of(row).policy_hash
        if row.owner == SIGNER_OWNER:
            return self._policies.load("default").policy
        return self._policies.by_hash(policy_hash) if policy_hash else cautious_policy()

    def start_of(self, row: RunRow) -> RunStart:
        first = _present(self._store.run_record(row.number, 0), row)
        if not isinstance(start := event_of(first).data, RunStart):
            raise _damaged(first)
        return start

    def events(self, row: RunRow) -> Iterator[tuple[Record, AnyEvent]]:
        return ((record, event_of(record)) for record in self._store.run_records(row.number))

    # Loading

    def opened(self, row: RunRow) -> OpenRun:
        """An open run, rebuilt from its records if this signer has not met it yet."""
        if run := self._open.get(row.run_id):
            return run
        first = _present(self._store.run_record(row.number, 0), row)
        last = _present(self._store.run_head(row.number, self._storage.ledger.size), row)
        state = RunState(row.run_id, self._summary_of(self.start_of(row).continues))
        run = self._storage.open_run(row, state, self.policy(row), RunKeys())
        self._storage.ledger.resume_run(row, last)
        # The signer's own run grows without end, and only its ends matter.
        records = (
            (first, last) if row.owner == SIGNER_OWNER else self._store.run_records(row.number)
        )
        for record in records:
            run.apply(event_of(record))  # its incidents are among the records already
        run.use_keys(self._keys(row, state, run.policy))
        state.info.tenant = row.tenant
        if row.owner == SIGNER_OWNER:
            state.info.gaps = int(self._store.meta(f"gaps/{row.run_id}") or 0)
        self._recall(run)
        self._open[row.run_id] = run
        return run

    def _recall(self, run: OpenRun) -> None:
        if earlier := self._before_failure.pop(run.id, None):
            run.scrubber, run.provenance = earlier.scrubber, earlier.provenance
            run.has_reported, run.markers = earlier.has_reported, earlier.markers
            run.file_calls, run.known_files = earlier.file_calls, earlier.known_files

    def take_over(self, failed: "Runs") -> None:
        """Keep what was learned before a failed write. Knowing a secret too many is harmless."""
        self._before_failure = failed._before_failure | failed._open
        for run in self._open.values():
            self._recall(run)

    def _keys(self, row: RunRow, state: RunState, policy: Policy) -> RunKeys:
        has_own_policy = row.owner != SIGNER_OWNER and policy is not cautious_policy()
        retained = self._storage.config.retain and has_own_policy
        vault_at = time.time() if retained else None
        return self._storage.keyring.provide(row.run_id, state.info.records, vault_at)

    def refresh_keys(self, run_id: str) -> None:
        """Drop destroyed keys from memory. An open run goes on under a new salt key."""
        if run := self._open.get(run_id):
            run.use_keys(self._keys(run.row, run.state, run.policy))
        for run in self._open.values():  # a run that continues the erased one knows its names too
            run.constraint_names = None

    # Starting and ending

    def start(self, caller: Caller, request: Start, loaded: Loaded) -> OpenRun:
        related = {"replay_of": request.replay_of, "analyzes": request.analyzes}
        sources = {
            k: self.of_own_tenant(caller, name).run_id for k, name in related.items() if name
        }
        session = self.session_id(caller, request.session) if request.session else None
        earlier = self._store.runs.last_of_session(session) if session else None
        if earlier and earlier.summary is None:
            reason = "resumed" if request.resumed else "policy_changed"
            self.end(self.opened(earlier), End(reason=reason))

        run_id = os.urandom(16).hex()
        if self._follows_an_erasure(session, sources.values()):
            self._storage.keyring.mark_erased(run_id)
        self._policies.keep(loaded.policy)
        continues = earlier.run_id if earlier else None
        summary = self._summary_of(continues)
        state = RunState(run_id, summary)
        row = RunRow(
            self._number(caller, request.rank, earlier), run_id, caller.tenant, caller.principal
        )
        # As a derived run, an afterthought is never `last`, and is erased with the run before it.
        adds_to = [continues] if continues and request.is_afterthought else []
        run = self._add(row, state, session, [*sources.values(), *adds_to], loaded)
        draft = Draft(run, Step(occurred_at=request.occurred_at))
        start = self._describe(draft, request, loaded)
        start.session, start.continues = session, continues
        start.principal = caller.principal  # not scrubbed: the agent teaches the scrubber
        start.replay_of, start.analyzes = sources.get("replay_of"), sources.get("analyzes")
        start.carried = summary.carried if summary else None
        draft.sign(start)
        self._storage.registries.of(caller.tenant).register(run.record(0))
        return run

    def _number(self, caller: Caller, rank: Rank | None, earlier: RunRow | None) -> int:
        """Runs are listed by number, so an import's newest session leaves room for the others."""
        following = self._store.runs.next_number()
        if rank is None:
            return following
        if caller not in self._imports or self._imports[caller][0] != rank.batch:
            self._imports[caller] = rank.batch, following
        number = self._imports[caller][1] + rank.number
        is_free = not self._store.runs.is_taken(number)
        return number if is_free and number > (earlier.number if earlier else 0) else following

    def _follows_an_erasure(self, session: str | None, sources: Iterable[str]) -> bool:
        """A replay copies its source's content, and a session repeats its own history."""
        rows = self._store.runs.of_session(session) if session else []
        return any(self._storage.keyring.keys(source).erased for source in sources) or any(
            "salt" in self._store.erased_keys(row.run_id) for row in rows
        )

    def _describe(self, draft: Draft, request: Start, loaded: Loaded) -> RunStart:
        policy = loaded.policy
        facts = request.facts | {"cwd": request.cwd}
        if repo := facts.get("repo"):
            facts["repo"] = without_credentials(repo)
        shown: dict[str, Any] = {}
        for name in _FACTS:
            hidden = name in _HIDEABLE_FACTS and name not in policy.clear_fields
            value = None if hidden else facts.get(name)
            shown[name] = draft.label(value, MAX_CLEAR_BYTES) if value else None
        return RunStart(
            **shown,
            agent=draft.label(request.agent),
            origin=request.origin,
            signer_mode=self._storage.config.mode,
            fail_mode=self._storage.config.fail_mode,
            policy=draft.label(loaded.name, MAX_CLEAR_BYTES),
            policy_hash=None if loaded.error else policy.hash,
            content_capture=policy.content_capture,
            reasoning_capture=policy.reasoning_capture,
            digests=policy.digests,
            field_salts=True,
        )

    def _add(
        self, row: RunRow, state: RunState, session: str | None, sources: list[str], loaded: Loaded
    ) -> OpenRun:
        keys = self._keys(row, state, loaded.policy)  # durable before any record that needs them
        self._store.runs.add(row, session, sources)
        state.info.tenant = row.tenant
        run = self._open[row.run_id] = self._storage.open_run(row, state, loaded.policy, keys)
        return run

    def signer_run(self, tenant: str = DEFAULT_TENANT) -> OpenRun:
        """The run for what the signer has to say for itself to one tenant."""
        run_id = self._signer_run_id(tenant)
        if row := self._store.runs.get(run_id):
            return self.opened(row)
        row = RunRow(self._store.runs.next_number(), run_id, tenant, SIGNER_OWNER)
        run = self._add(row, RunState(run_id), None, [], self._policies.load("default"))
        run.append(RunStart(agent="hushtrail", origin="signer"))
        return run

    def _signer_run_id(self, tenant: str) -> str:
        registry = None if tenant == DEFAULT_TENANT else self._storage.registries.of(tenant)
        return f"{SIGNER_RUN}/{registry.tenant.hash}" if registry else SIGNER_RUN

    def end(self, run: OpenRun, step: End) -> None:
        for call_id in list(run.state.open_calls):
            calls.close_call(run, call_id)
        draft = Draft(run, step)
        unchecked = [draft.label(rule) for rule in step.unchecked[:MAX_NAMES]]
        draft.sign(RunFinal(draft.label(step.reason), unchecked))
        self._store.runs.end(run.row.number, msgspec.json.encode(run.state.summary()))
        self._storage.ledger.end_run(run.row)
        del self._open[run.id]

    def idle(self) -> list[RunRow]:
        """The open runs that have been silent for longer than the configuration allows."""
        since = stamp(time.time() - min(self._storage.config.idle_timeout_s, time.time()))
        return [row for row in self._store.runs.still_open() if self._last_active(row) <= since]

    def _last_active(self, row: RunRow) -> str:
        if run := self._open.get(row.run_id):
            return run.last_active
        if row.run_id not in self._left_at:
            head = _present(self._store.run_head(row.number, self._storage.ledger.size), row)
            self._left_at[row.run_id] = event_of(head).time
        return self._left_at[row.run_id]
