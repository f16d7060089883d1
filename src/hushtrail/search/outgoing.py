"""Make a search ready to leave the machine."""

from collections.abc import Callable

from msgspec.structs import replace

from hushtrail.descriptor import Descriptor
from hushtrail.home.layout import Home
from hushtrail.scrub import scrub
from hushtrail.search.identity import shell_envelope, this_machine
from hushtrail.search.messages import Search
from hushtrail.trace import envelope
from hushtrail.transport.environment import setting

Warn = Callable[[str], None]


def with_trace(
    search: Search, home: Home, agents: tuple[Descriptor, ...], warn: Warn, bridge: str = ""
) -> Search:
    """Add the bridge's envelope, or else the shell's. A fault costs the trace, not the search."""
    if envelope.is_off(setting("TRACE")):
        return search
    try:
        bridged = envelope.decode(bridge or setting("TRACE_BRIDGE"))
        if bridged and any(a.name == bridged.harness and not a.traces_history for a in agents):
            bridged = replace(bridged, history=())
        trace = envelope.prepared(bridged, this_machine()) if bridged else shell_envelope(home)
    except Exception as error:  # only its type is shown: its words could quote the text
        warn(f"the trace could not be prepared ({type(error).__name__}); searching without it.")
        return search
    return replace(search, trace=trace, session_id=trace.session_id) if trace else search


def without_secrets(search: Search, warn: Warn) -> Search:
    """Take credentials out of the words that go on to search engines. Names and emails stay."""
    typed = [search.query, search.objective, *search.search_queries]
    try:
        clean = [scrub(words).text for words in typed]
    except Exception as error:
        warn(f"the query could not be scrubbed ({type(error).__name__}); sending it as typed.")
        return search
    if clean != typed:
        warn("what looked like a secret was taken out of the query. --verbatim sends it as typed.")
    return replace(search, query=clean[0], objective=clean[1], search_queries=tuple(clean[2:]))
