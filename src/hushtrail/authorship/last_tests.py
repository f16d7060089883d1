"""Find the tests that ran after a change's last edit.

That takes reading commands, which `verify` never does. So a receipt cites these calls.
"""

from collections.abc import Iterable, Iterator

from hushtrail.analysis.loader import load_view
from hushtrail.analysis.rules import testruns
from hushtrail.analysis.run_view import RunView
from hushtrail.authorship.receipt import LastTest
from hushtrail.client.channel import Channel
from hushtrail.evidence.events import FileChanged
from hushtrail.reports.pages import run_events


def last_tests(channel: Channel, run_ids: Iterable[str], paths: list[str]) -> Iterator[LastTest]:
    runs = [_as_recorded(channel, run_id) for run_id in run_ids]
    last_edit = max((moment for view in runs for moment in _edits(view, paths)), default=("", 0))
    for view in runs:
        for test in testruns.find(view):
            call = test.call
            if call.joined.request and (call.joined.request.happened_at, call.seq) > last_edit:
                yield LastTest(view.run_id, call.seq, test.verdict)


def _as_recorded(channel: Channel, run_id: str) -> RunView:
    """Without the vault, so that the receipt's own records bear out what is said."""
    events = run_events(channel, run_id)
    return load_view(events, lambda seqs: {seq: {"state": "not_retained"} for seq in seqs}, ())


def _edits(view: RunView, paths: list[str]) -> Iterator[tuple[str, int]]:
    """When each change to these files was made, and its place among the calls of that moment."""
    endings = tuple(f"/{path}" for path in paths)
    for call in view.calls:
        is_hidden = call.kind in ("write", "edit") and not call.paths("write")
        names_one = any(path.endswith(endings) for path in call.paths("write", "delete"))
        if call.joined.request and call.took_effect and (is_hidden or names_one):
            yield call.joined.request.happened_at, call.seq
    for event in view.events_of(FileChanged):
        if event.data.status != "deleted" and event.data.path in (None, *paths):
            yield event.happened_at, -1
