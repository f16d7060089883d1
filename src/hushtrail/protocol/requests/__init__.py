"""The signer's requests, by topic. Each names the type of its answer."""

# ruff: noqa: F403
from hushtrail.protocol.requests.approvals import *
from hushtrail.protocol.requests.base import *
from hushtrail.protocol.requests.bundles import *
from hushtrail.protocol.requests.loans import *
from hushtrail.protocol.requests.lookups import *
from hushtrail.protocol.requests.recording import *
from hushtrail.protocol.requests.runs import *
from hushtrail.protocol.requests.signer import *
from hushtrail.protocol.requests.vault import *
