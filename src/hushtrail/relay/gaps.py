"""Turn the hooks' notes of an outage into signed gaps."""

from collections.abc import Callable
from contextlib import suppress

import msgspec

from hushtrail.home.outages import gap_request
from hushtrail.protocol import requests
from hushtrail.protocol.requests import Answer, Request
from hushtrail.protocol.wire import Ticket
from hushtrail.relay.hook import SignerCall
from hushtrail.transport import outages


async def sign_gaps(home: str, call: SignerCall, session: str | None = None) -> None:
    """Sign the notes in the signer's own home: those of one session, or all of them."""
    for outage in outages.claim(home, session):
        await call(*gap_request(outage))
        outages.forget(home, outage)


class GapsFirst:
    """One hook's calls, with gaps signed before anything can end the run that has them.

    A session that has no run yet gets one first, so that its run.start has the hook's facts.
    """

    def __init__(
        self, call: SignerCall, home: str, handed: str, on_signed: Callable[[], None]
    ) -> None:
        """`handed` has the notes that the hook has brought from a home of its own."""
        self._call = call
        self._home = home
        self._on_signed = on_signed
        self._gaps: list[tuple[requests.ReportGap, Ticket]] = []
        if handed:
            with suppress(ValueError, OverflowError, OSError):  # they stay with the hook
                notes = msgspec.json.decode(handed, type=list[outages.Outage])
                self._gaps = [gap_request(outage) for outage in notes[: outages.MAX_HANDED]]

    async def __call__(self, request: Request[Answer], ticket: Ticket | None = None) -> Answer:
        if isinstance(request, requests.Find):  # so that this session's run is the latest
            await self._sign_handed(except_for=request.session)
        elif isinstance(request, requests.Report | requests.ReportStray):
            await self._sign_handed()
        elif isinstance(request, requests.Start) and await self._ends_a_run(request):
            await sign_gaps(self._home, self._call, request.session)
            await self._sign_handed()
        return await self._call(request, ticket)

    async def _ends_a_run(self, start: requests.Start) -> bool:
        """As after a resume, or a change of policy."""
        if not start.session or not (self._gaps or outages.has_notes(self._home)):
            return False
        found = await self._call(requests.Find(start.session, start.cwd, start.policy))
        if found.has_ended:
            return False
        return (await self._call(requests.SessionPast(start.session))).origins[:1] == ["hook"]

    async def _sign_handed(self, except_for: str = "") -> None:
        for gap, ticket in [each for each in self._gaps if each[0].session != except_for]:
            await self._call(gap, ticket)
            self._gaps.remove((gap, ticket))
            if not self._gaps:
                self._on_signed()
