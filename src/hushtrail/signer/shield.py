"""Say what a model may be given of a text, and sign that it was given no more."""

from hushtrail.evidence.events import SecretWithheld
from hushtrail.protocol import requests, steps
from hushtrail.protocol.plain import plain, plain_text
from hushtrail.scrub import Removal, printer_of
from hushtrail.scrub.shield import shielded
from hushtrail.signer import secret_ids
from hushtrail.signer.arguments import touches_dotenv
from hushtrail.signer.draft import Draft, identifier
from hushtrail.signer.recall import recall
from hushtrail.signer.run import OpenRun

_REMEMBERED_MARKERS = 4096


def withhold(run: OpenRun, request: requests.Withhold) -> list[requests.Shielded]:
    """Nothing is written. The answer has no secret but those that the request brought."""
    files = (run.scrubber.text(plain_text(text), dotenv=True) for text in request.dotenv_files)
    known = [removal for file in files for removal in file.removals]
    return [_answer(run, passage, known) for passage in request.passages]


def _answer(run: OpenRun, passage: requests.Passage, known: list[Removal]) -> requests.Shielded:
    # Keyed by the session, so that a marker outlasts a restart and confirms no guess elsewhere.
    scope = f"marker\0{run.row.owner}\0{run.state.start.session or run.id}\0".encode()
    recall(run, value := plain(passage.value, set()))
    printers = (printer_of(use.tool, use.args) for use in passage.calls)
    value, hidden = shielded(
        run.scrubber,
        value,
        lambda written: secret_ids.id_of(run, scope + written)[:4].hex(),
        known,
        printer=next(filter(None, printers), None),
        dotenv=any(touches_dotenv(use.args) for use in passage.calls),
        failed=passage.failed,
    )
    for each in hidden:
        run.markers[each.marker_id, each.removal] = None
        if len(run.markers) > _REMEMBERED_MARKERS:
            del run.markers[next(iter(run.markers))]
    written = list(dict.fromkeys((each.marker_id, each.written) for each in hidden))
    return requests.Shielded(value if hidden else None, written)


def withheld(run: OpenRun, step: steps.Withheld) -> None:
    """A restart forgets what the markers stood for, and the secrets then count as seen."""
    wanted = set(step.marker_ids)
    found = (each for marker_id, each in run.markers if marker_id in wanted)
    telling_last = sorted(found, key=lambda each: bool(each.name))
    if removals := {each.secret: each for each in telling_last}:
        draft = Draft(run, step)
        draft.count(removals.values())
        draft.sign(SecretWithheld(step.source, step.call_id and identifier(run, step.call_id)))
