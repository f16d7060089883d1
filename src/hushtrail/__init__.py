"""A flight recorder for AI agents that can be shown to a stranger."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hushtrail.client.asynchronous import AsyncClient as AsyncClient
    from hushtrail.client.blocking import Client as Client
    from hushtrail.errors import HushtrailError as HushtrailError
    from hushtrail.sdk.calls import Denied as Denied
    from hushtrail.sdk.instrumentation import instrument as instrument
    from hushtrail.sdk.instrumentation import uninstrument as uninstrument
    from hushtrail.sdk.tools import tool as tool

__all__ = [
    "AsyncClient",
    "Client",
    "Denied",
    "HushtrailError",
    "instrument",
    "tool",
    "uninstrument",
]

# Imported on first use, so that `hushtrail --help` and `hushtrail.scrub` do not pay for them.
_MODULES = {
    "AsyncClient": "hushtrail.client.asynchronous",
    "Client": "hushtrail.client.blocking",
    "Denied": "hushtrail.sdk.calls",
    "HushtrailError": "hushtrail.errors",
    "instrument": "hushtrail.sdk.instrumentation",
    "tool": "hushtrail.sdk.tools",
    "uninstrument": "hushtrail.sdk.instrumentation",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'hushtrail' has no attribute {name!r}")
    return getattr(importlib.import_module(_MODULES[name]), name)
