"""Find runs by a filter, and give their titles. Each request does a short slice of the work."""

import time
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice

from hushtrail.evidence.events import (
    ContentAccessed,
    ModelExchange,
    UserPrompt,
)
from hushtrail.evidence.records import FOR_REASONS, FOR_TITLES
from hushtrail.models import APIS
from hushtrail.models.api import as_dict
from hushtrail.models.messages import speech
from hushtrail.protocol import requests
from hushtrail.protocol.requests import Cursor, FindRuns, RunFilter, RunPage
from hushtrail.scrub.personal import without_personal
from hushtrail.signer import filters
from hushtrail.signer.access import Caller
from hushtrail.signer.catalog import Catalog, StoredRun
from hushtrail.signer.content import Content, decode_item
from hushtrail.signer.indexer import SLICE_SECONDS, Indexer, is_of_type
from hushtrail.signer.run import Storage
from hushtrail.signer.runs import Runs, event_of
from hushtrail.store.runs import SIGNER_OWNER, RunRow
from hushtrail.store.store import Store
from hushtrail.store.terms import Terms

_TITLE_WITHIN = 32  # records from the run's start
_LONGEST_TITLE = 80
_UNASKED = (FOR_TITLES, FOR_REASONS)
_REMEMBERED_READS = 65536


class Finder:
    def __init__(self, storage: Storage, runs: Runs, indexer: Indexer, content: Content) -> None:
        self._storage = storage
        self._runs = runs
        self._catalog = Catalog(storage, runs)
        self._indexer = indexer
        self._content = content
        self._routine: dict[str, int] = {}  # how far each signer's run has only such reads
        self._signed: set[tuple[str, str, object]] = set()  # who has read which title or search

    def find(self, caller: Caller, request: FindRuns) -> RunPage:
        where, own = request.where, self._storage.store
        where.file = without_personal(where.file)  # as records show it
        stores = [own] if where.grep else [own, *self._runs.other_logs()]  # it has only its keys
        page = RunPage([], request.cursor, len(stores))
        if where.grep:
            caller.require("content_read")
            if self._is_new(caller, (request.search, hash(where.grep))):
                self._content.sign_access(caller, "search")  # never the text: it may be a name
        if (
            filters.needs_terms(where)
            and (behind := self._indexer.advance(SLICE_SECONDS))
            and not request.cursor.run
        ):
            page.unindexed = behind
            return page
        page.next = None
        if request.log < len(stores):
            self._fill(page, caller, request, stores[request.log])
        return page

    def _fill(self, page: RunPage, caller: Caller, request: FindRuns, store: Store) -> None:
        where, cursor, deadline = request.where, request.cursor, time.monotonic() + SLICE_SECONDS
        for row, fits in self._candidates(caller, where, store, cursor.run):
            if fits and where.grep:
                start = cursor.run_seq if row.number == cursor.run else 0
                fits, stopped_at = self._search(caller, row, where.grep, start, deadline)
                if stopped_at:
                    page.next = Cursor(row.number, stopped_at)
                    return
                if fits:
                    self._is_new(caller, row.run_id)  # its title is part of this read
            if fits:
                page.runs.append(self._catalog.info(StoredRun(store, row)))
            is_full = len(page.runs) >= requests.MAX_RUNS
            if (is_full or time.monotonic() > deadline) and row.number > 1:
                page.next = Cursor(row.number - 1)
                return

    def _candidates(
        self, caller: Caller, where: RunFilter, store: Store, number: int
    ) -> Iterator[tuple[RunRow, bool]]:
        """Each run from this number down, and whether what the ledger shows of it fits."""
        is_own, is_open = store is self._storage.store, where == RunFilter()
        needs_terms = filters.needs_terms(where)
        tail = self._indexer.unindexed(store) if needs_terms and not is_own else []
        while rows := store.runs.down_from(number or None, caller.scope):
            terms: defaultdict[int, list[Terms]] = defaultdict(list)
            indexed = store.terms.between(rows[-1].number, rows[0].number) if needs_terms else []
            for run, each in (*indexed, *tail):
                terms[run].append(each)
            for row in rows:
                if row.owner == SIGNER_OWNER:
                    yield row, is_open and is_own and self._has_news(row)
                else:
                    stored = StoredRun(store, row)
                    yield row, is_open or self._fits(where, stored, terms[row.number])
            if not (number := rows[-1].number - 1):
                return

    def _has_news(self, row: RunRow) -> bool:
        """Looking at runs must not add one to the list, as the signer's own would be."""
        for record in self._storage.store.run_records(row.number, self._routine.get(row.run_id, 1)):
            event = event_of(record)
            if not (isinstance(event.data, ContentAccessed) and event.data.purpose in _UNASKED):
                return True
            self._routine[row.run_id] = event.run_seq + 1
        return False

    def _fits(self, where: RunFilter, run: StoredRun, terms: list[Terms]) -> bool:
        """The terms first: they rule out most runs, and more cheaply than a summary does."""
        if where.principal and run.row.owner not in (where.principal, f"user:{where.principal}"):
            return False
        if not filters.fits_terms(where, terms):
            return False
        info = self._catalog.recorded(run)
        return filters.fits_summary(where, info) and filters.fits_file(where, terms, info.cwd or "")

    def _search(
        self, caller: Caller, row: RunRow, text: str, start: int, deadline: float
    ) -> tuple[bool, int]:
        """Whether the run's content has the text or, if time ran out, the run_seq to go on from."""
        keys = self._storage.keyring.keys(row.run_id)
        if row.tenant != caller.tenant or keys.cipher is None:
            return False, 0
        for record in self._storage.store.run_records(row.number, start):
            event = event_of(record)
            item = self._content.kept(keys, event, record.seq)
            if item and filters.holds_text(item.content, text):
                return True, 0
            if time.monotonic() > deadline:
                return False, event.run_seq + 1
        return False, 0

    def titles(self, caller: Caller, request: requests.Titles) -> dict[str, str]:
        """A title is content, so its reading is signed, but not again each time it is listed."""
        if "content_read" not in caller.grants:
            return {}
        rows = filter(None, map(self._storage.store.runs.get, request.run_ids))
        found = ((row.run_id, self._title(row)) for row in rows if row.tenant == caller.tenant)
        titles = {run_id: title for run_id, title in found if title}
        if new := [run_id for run_id in titles if self._is_new(caller, run_id)]:
            self._content.sign_access(caller, FOR_TITLES, new)
        return titles

    def _title(self, row: RunRow) -> str:
        keys = self._storage.keyring.keys(row.run_id)
        records = self._storage.store.run_records(row.number) if keys.cipher else ()
        for record in islice(records, _TITLE_WITHIN):
            if not (is_of_type(record, UserPrompt) or is_of_type(record, ModelExchange)):
                continue
            event = event_of(record)
            item = self._content.kept(keys, event, record.seq)
            value = decode_item(item.content) if item else None
            if isinstance(event.data, ModelExchange) and (api := APIS.get(event.data.api)):
                turns = api.turns(as_dict(value).get("request"))
                value = next((turn.text for turn in turns if turn.role == "user"), "")
            if title := " ".join(speech(value).strip()[: 8 * _LONGEST_TITLE].split()):
                return title if len(title) <= _LONGEST_TITLE else title[: _LONGEST_TITLE - 1] + "…"
        return ""

    def _is_new(self, caller: Caller, read: object) -> bool:
        if len(self._signed) >= _REMEMBERED_READS:
            self._signed.clear()
        count = len(self._signed)
        self._signed.add((caller.tenant, caller.principal, read))
        return len(self._signed) > count
