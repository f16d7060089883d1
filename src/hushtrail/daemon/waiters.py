"""Which connection waits for each held call. Once its program has gone, the call is denied."""

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from hushtrail.daemon.connection import Connection
from hushtrail.errors import HushtrailError
from hushtrail.protocol.requests import AwaitApproval, Verdict
from hushtrail.relay.hook import SignerCall
from hushtrail.signer.access import Caller


class _Waiter(NamedTuple):
    connection: Connection
    caller: Caller
    run_id: str


class Waiters:
    def __init__(self, call_as: Callable[[Caller], SignerCall]) -> None:
        self._call_as = call_as
        self._by_approval: dict[str, _Waiter] = {}

    def note(
        self, connection: Connection, caller: Caller, request: object, answer: Verdict
    ) -> None:
        if answer.approval_id:
            run_id: str = getattr(request, "run_id", "")
            self._by_approval[answer.approval_id] = _Waiter(connection, caller, run_id)
        elif isinstance(request, AwaitApproval):
            self._by_approval.pop(request.approval_id, None)

    async def abandon(self, ended: Connection | None = None) -> None:
        """Also for those that have closed in the middle of a wait, when nobody reads from them."""
        for approval_id, (connection, caller, run_id) in list(self._by_approval.items()):
            if connection is ended or connection.is_closed:
                with suppress(HushtrailError):  # its run has ended, and the call with it
                    await self._call_as(caller)(
                        AwaitApproval(run_id, approval_id, 0, gives_up=True)
                    )
                self._by_approval.pop(approval_id, None)
