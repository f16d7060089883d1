"""Say what a hook's note of an outage asks of the signer."""

from hushtrail.evidence.times import stamp
from hushtrail.protocol.requests import ReportGap
from hushtrail.protocol.wire import Ticket
from hushtrail.transport.outages import Outage


def gap_request(outage: Outage) -> tuple[ReportGap, Ticket]:
    since, until = stamp(outage.since_ms / 1000), stamp(outage.until_ms / 1000)
    gap = ReportGap(outage.agent, outage.session, "signer_unreachable", outage.missed, since, until)
    return gap, Ticket(outage.claim.encode(), retry=True)
