"""Have the signer's checkpoints cosigned in the background.

A round offers one checkpoint of each log that has grown to all witnesses at once, so that their
lines are for the same text. Only an export ever waits for one.
"""

import asyncio
import functools
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import cast

from hushtrail.errors import HushtrailError
from hushtrail.evidence.checkpoints import claimed_size, cosignatures_of, text_of
from hushtrail.evidence.merkle import consistency_proof
from hushtrail.evidence.notes import NoteError, VerifierKey, open_note
from hushtrail.home.witnesses import Witness
from hushtrail.protocol import requests, wire
from hushtrail.protocol.requests import Answer, Request
from hushtrail.signer import notes
from hushtrail.signer.access import Caller
from hushtrail.signer.dispatch import Dispatcher
from hushtrail.signer.service import Signer
from hushtrail.signer.tree import Tree
from hushtrail.witness.client import Offer, Refused, ask
from hushtrail.witness.messages import main_origin

_INTERVAL_SECONDS = 30
_PAUSE_SECONDS = 0.5  # between rounds, however many runs end
_ROUND_SECONDS = 3  # a slower witness goes on alone, and sits out the rounds meanwhile
_REST_SECONDS = 10  # after a failure
_EXPORT_SECONDS = 5


@dataclass
class _Contact:
    """A witness, and how things stand with it. The dicts are by origin."""

    witness: Witness
    sizes: dict[str, int] = field(default_factory=dict)
    resting_until: dict[str, float] = field(default_factory=dict)
    troubles: dict[str, str] = field(default_factory=dict)
    visit: asyncio.Task[None] | None = None

    def is_due(self, origin: str, size: int) -> bool:
        is_busy = self.visit is not None and not self.visit.done()
        is_resting = time.monotonic() < self.resting_until.get(origin, 0)
        return self.sizes.get(origin, 0) != size and not is_busy and not is_resting


class CosignatureCollector:
    def __init__(self, signer: Signer, witnesses: Sequence[Witness]) -> None:
        self._signer = signer
        self._contacts = [_Contact(witness) for witness in witnesses]
        self._rounds: asyncio.Task[None] | None = None
        self._wanted = asyncio.Event()
        self._next_round_over = asyncio.Event()
        self._recorded: set[str] = set()
        self._dispatcher: Dispatcher | None = None
        self._logs: dict[str, Tree] = {}

    def start(self) -> None:
        if self._contacts:
            self._rounds = asyncio.create_task(self._go_round())

    def stop(self) -> None:
        for task in (self._rounds, *(contact.visit for contact in self._contacts)):
            if task:
                task.cancel()

    async def call(
        self, caller: Caller, request: Request[Answer], ticket: wire.Ticket | None = None
    ) -> Answer:
        """`Signer.call`, which also answers `Cosigned` and starts a round when a run ends."""
        if isinstance(request, requests.Cosigned):
            return cast(Answer, await self._cosigned(request.size))
        answer = await self._signer.call(caller, request, ticket)
        if self._contacts and _is_milestone(request):
            self._wanted.set()
        return answer

    async def _cosigned(self, size: int) -> requests.CosignedCheckpoint:
        look = functools.partial(self._look, size)
        found = await self._signer.do(look)
        if not found.troubles:
            return found
        for contact in self._contacts:
            contact.resting_until.clear()
        self._wanted.set()
        with suppress(TimeoutError):
            await asyncio.wait_for(self._next_round_over.wait(), _EXPORT_SECONDS)
        return await self._signer.do(look)

    def _look(self, size: int, dispatcher: Dispatcher) -> requests.CosignedCheckpoint:
        log = dispatcher.storage.ledger.tree
        note = log.cosigned() or ""
        if claimed_size(note) < size or not _has_signed(log.key.verifier, note):
            note = ""  # too short, or from before the key changed
        troubles = [
            contact.troubles.get(log.key.origin) or _about(contact, "has not answered yet")
            for contact in self._contacts
            if not _has_signed(contact.witness.verifier, note)
        ]
        return requests.CosignedCheckpoint(note, troubles)

    async def _go_round(self) -> None:
        while True:
            self._wanted.clear()
            over, self._next_round_over = self._next_round_over, asyncio.Event()
            with suppress(HushtrailError):  # the store is away, and the next round tries again
                await self._round()
            over.set()
            await asyncio.sleep(_PAUSE_SECONDS)
            with suppress(TimeoutError):
                await asyncio.wait_for(self._wanted.wait(), _INTERVAL_SECONDS)

    async def _round(self) -> None:
        offers, visits = await self._signer.do(self._offers), []
        for contact in self._contacts:
            if due := [o for o in offers if contact.is_due(o.origin, claimed_size(o.note))]:
                contact.visit = asyncio.create_task(self._visit(contact, due))
                visits.append(contact.visit)
        if visits:
            await asyncio.wait(visits, timeout=_ROUND_SECONDS)

    def _offers(self, dispatcher: Dispatcher) -> list[Offer]:
        self._dispatcher = None  # there may be new tenants
        return [
            Offer(origin, log.key.vkey, log.checkpoint())
            for origin, log in self._logs_of(dispatcher).items()
            if any(contact.is_due(origin, log.size) for contact in self._contacts)
        ]

    def _logs_of(self, dispatcher: Dispatcher) -> dict[str, Tree]:
        """After a failed write there is a new dispatcher, with logs of its own."""
        if dispatcher is not self._dispatcher:
            self._dispatcher, self._logs = (
                dispatcher,
                {log.key.origin: log for log in dispatcher.logs()},
            )
        return self._logs

    async def _visit(self, contact: _Contact, offers: list[Offer]) -> None:
        for number, offer in enumerate(offers):
            try:
                await self._offer(contact, offer)
            except Refused as refusal:
                await self._failed(contact, [offer], refusal)
            except HushtrailError as error:
                await self._failed(contact, offers[number:], error)
                return

    async def _offer(self, contact: _Contact, offer: Offer) -> None:
        size = claimed_size(offer.note)

        async def prove(old: int) -> list[bytes]:
            return await self._signer.do(
                lambda dispatcher: consistency_proof(
                    old, size, self._logs_of(dispatcher)[offer.origin].subtree
                )
            )

        line = await ask(
            contact.witness, offer, min(size, contact.sizes.get(offer.origin, 0)), prove
        )
        key = contact.witness.verifier
        await self._signer.do(
            lambda dispatcher: _keep(self._logs_of(dispatcher)[offer.origin], offer.note, key, line)
        )
        contact.sizes[offer.origin] = size
        contact.troubles.pop(offer.origin, None)

    async def _failed(self, contact: _Contact, offers: list[Offer], error: HushtrailError) -> None:
        trouble = _about(contact, str(error))
        for offer in offers:
            contact.troubles[offer.origin] = trouble
            contact.resting_until[offer.origin] = time.monotonic() + _REST_SECONDS
        if trouble not in self._recorded:  # once, since each record is a reason for a new round
            with suppress(HushtrailError):
                log = (
                    "the log" if main_origin(offers[0].origin) == offers[0].origin else "a registry"
                )
                message = f"no cosignature for {log}: {trouble}"
                await self._signer.do(
                    lambda dispatcher: notes.error(dispatcher.runs.signer_run(), "witness", message)
                )
                self._recorded.add(trouble)
                self._wanted.set()


def _is_milestone(request: object) -> bool:
    if isinstance(request, requests.Report):
        return request.ends
    if isinstance(request, requests.HandBack):
        return request.end is not None
    return isinstance(request, requests.RotateKey | requests.ContentErase)


def _about(contact: _Contact, what: str) -> str:
    return f"the witness {contact.witness.verifier.name} {what}."


def _has_signed(key: VerifierKey, note: str) -> bool:
    try:
        open_note(note, [key])
    except NoteError:
        return False
    return True


def _keep(log: Tree, note: str, witness: VerifierKey, line: str) -> None:
    """Add a witness's line to those kept. Its earliest for a checkpoint proves the most."""
    kept = log.cosigned() or ""
    if text_of(kept) == text_of(note):
        note += "".join(cosignatures_of(kept))
    if claimed_size(kept) <= claimed_size(note):
        log.keep_cosigned(note if _has_signed(witness, note) else note + line)
