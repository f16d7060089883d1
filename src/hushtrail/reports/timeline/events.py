"""The words for every event that is not part of a call."""

from collections.abc import Iterator

from rich.text import Text

from hushtrail.evidence import events
from hushtrail.evidence.events import AnyEvent, Event, RunStart
from hushtrail.reports.timeline.entry import Entry, Items
from hushtrail.reports.values import counted, duration, joined, local_time, short_id, size, words

_TOOLS_NAMED = 8
_PATHS_NAMED = 8
_USUAL_TURN_ENDS = (None, "", "ok", "completed", "ended")
_INCIDENT_OUTCOMES = {
    "hold": "every later call needs approval",
    "quarantine": "the run is quarantined",
}
_ORIGINS = {
    "import": "imported from a transcript: the signer did not witness it",
    "router": "reported by a router: the signer did not witness it",
}


def header(event: Event[RunStart]) -> Iterator[Text]:
    start, time = event.data, local_time(event.happened_at)
    yield Text.assemble(
        (joined("Run", short_id(event.run_id), by=" "), "bold cyan"),
        ("  " + words(start.agent), "bold"),
        (f"  {time:%a %Y-%m-%d %H:%M:%S %Z}" if time else "", "dim"),
    )
    facts = {
        "origin": "" if start.origin == "hook" else _ORIGINS.get(start.origin, words(start.origin)),
        "principal": words(start.principal),
        "model": words(start.model),
        "directory": words(start.cwd),
        "repo": joined(words(start.repo), short_id(start.commit), by=" at "),
        "policy": words(start.policy),
        "capture": _capture(start),
        "continues": short_id(start.continues),
        "replay of": short_id(start.replay_of),
        "analyzes": short_id(start.analyzes),
        "malformed": joined(*event.mistyped),
    }
    for name, value in facts.items():
        if value:
            style = "yellow" if name in ("capture", "malformed") else ""
            yield Text.assemble((f"  {name:<11}", "dim"), (value, style))


def _capture(start: RunStart) -> str:
    """Name the settings that put more into the ledger than the defaults do."""
    return joined(
        "full text (content_capture: full)" if start.content_capture == "full" else "",
        "reasoning (reasoning_capture)" if start.reasoning_capture else "",
        "unsalted hashes (digests: plain)" if start.digests == "plain" else "",
    )


def event_entry(event: AnyEvent, items: Items) -> Entry | None:
    """Return None for an event that the timeline passes over."""
    data = event.data
    entry = _step(event, items) or _alarm_entry(data) or _remark(data) or _signers_own(data)
    if entry is None and (event.mistyped or type(data) is events.EventData):
        entry = _plain(words(event.type) or "A record without an event")
    if entry:
        entry.note_mistyped(event)
        entry.note_scrubbed(event)
    return entry


def _step(event: AnyEvent, items: Items) -> Entry | None:
    """What went to the model, and what came from it."""
    data = event.data
    length = size(data.content.size) if data.content else ""
    match data:
        case events.UserPrompt():
            headline = [("Prompt", "bold cyan"), (length, "dim")]
            return _with_body(
                Entry((">", "bold cyan"), headline, spaced=not data.agent_id), event, items
            )
        case events.ModelMessage():
            entry = Entry(("<", "blue"), [("Model", "bold blue"), (words(data.model), "dim")])
            entry.add_body(event, items)
            return entry if entry.bodies else None
        case events.ModelExchange():
            return _with_body(_exchange(data), event, items)
        case events.InputObserved():
            source = f"from {words(data.source)}" if data.source else ""
            about = joined(source, "" if data.trusted else "untrusted", length)
            entry = _with_body(
                Entry((">", "blue"), [("Input", "bold blue"), (about, "dim")]), event, items
            )
            return None if data.source == "transcript" and not entry.bodies else entry
        case events.StateWrite():
            return _with_body(
                _plain("State written", joined(words(data.name), length)), event, items
            )
    return None


def _alarm_entry(data: events.EventData) -> Entry | None:
    match data:
        case events.CaptureGap():
            return _gap(data)
        case events.Error():
            return _alarm("ERROR", joined(words(data.message), _tag(data.code), by=" "), "red")
        case events.TraceTamper():
            what = "the transcript changed after it was marked"
            return _alarm("TAMPERING", joined(what, words(data.path), by=": "), "red")
        case events.Incident():
            what = f"{words(data.rule)} ({joined(*(f'#{seq}' for seq in data.records))})"
            return _alarm(
                "INCIDENT", joined(what, _INCIDENT_OUTCOMES.get(data.action, ""), by=": "), "red"
            )
        case events.FindingMade():
            about = joined(words(data.severity), data.tier and f"{words(data.tier)} tier")
            records = joined(*(f"#{cite.run_seq}" for cite in data.cites))
            return _alarm(
                "FINDING", joined(f"{words(data.rule)} ({about})", records, by=": "), "yellow"
            )
        case events.ScrubForgot():
            what = "Secrets seen earlier may not be recognised on their own from here on"
            return Entry(("!", "yellow"), [(joined(what, words(data.reason), by=": "), "yellow")])
    return None


def _remark(data: events.EventData) -> Entry | None:
    match data:
        case events.SubagentStart():
            return _plain(
                "Subagent started", joined(words(data.agent_type), short_id(data.agent_id))
            )
        case events.SubagentStop():
            return _plain("Subagent finished")
        case events.ContextCompacted():
            return _plain("Context compacted", words(data.trigger))
        case events.TurnEnd() if data.status not in _USUAL_TURN_ENDS:
            return _plain("Turn ended", words(data.status))
        case events.InputOpaque():
            reason = words(data.reason).replace("_", " ")
            return _plain("Hook not understood", joined(words(data.event), reason, size(data.size)))
        case events.TranscriptRewritten():
            return _plain("The agent rewrote its transcript", words(data.path))
        case events.EffectsObserved() if data.count and not data.baseline:
            named = [*map(words, (data.paths or [])[:_PATHS_NAMED])]
            more = "…" if named and data.count > len(named) else ""
            return _plain(f"{counted(data.count, 'path')} changed", joined(*named, more))
        case events.FileChanged():
            lines = words(data.no_text).replace("_", " ") or f"+{data.added} -{data.removed}"
            return _plain(f"File {words(data.status)}", joined(words(data.path), lines))
        case events.SecretWithheld():
            removed = data.redaction.removed if data.redaction else []
            what = "A prompt was stopped" if data.source == "prompt" else "Withheld from the model"
            return _plain(what, joined(*(words(each.name or each.kind) for each in removed)))
        case events.ConstraintSet():
            return _plain("The prompt puts a file off limits")
        case events.ConstraintLifted():
            return _plain(f"Constraint #{data.run_seq} ends", words(data.reason))
    return None


def _signers_own(data: events.EventData) -> Entry | None:
    match data:
        case events.ContentAccessed():
            about = f"{counted(len(data.seqs), 'record')} of run {short_id(data.run_id)}"
            if not data.run_id:
                about = counted(len(data.runs), "run") if data.runs else "all runs"
            return _plain(
                "Content read",
                joined(about, _after("by", data.principal), _after("for", data.purpose)),
            )
        case events.ContentErased():
            keys = _after("keys destroyed:", joined(*data.keys, by=" and "))
            about = joined(
                f"run {short_id(data.run_id)}", _after("by", data.by), words(data.reason)
            )
            return _plain("Content erased", joined(about, keys))
        case events.LossAcknowledged():
            return _plain("Loss acknowledged", joined(_after("by", data.by), words(data.reason)))
        case events.TokenChange():
            about = joined(words(data.token_id), _after("for", data.principal), by=" ")
            what = "Token created" if isinstance(data, events.TokenCreated) else "Token revoked"
            return _plain(what, joined(about, _after("by", data.by or "")))
        case events.KeyRotated():
            return _plain("Signing key rotated")
    return None


def _plain(*parts: str) -> Entry:
    return Entry(("·", "dim"), [(joined(*parts, by=": "), "dim")])


def _alarm(title: str, detail: str, colour: str) -> Entry:
    return Entry(("!", f"bold {colour}"), [(title, f"bold reverse {colour}"), (detail, colour)])


def _with_body(entry: Entry, event: AnyEvent, items: Items) -> Entry:
    if not entry.add_body(event, items):
        entry.note_unavailable("content", event, items)
    return entry


def _tag(code: str | None) -> str:
    return f"[{words(code)}]" if code else ""


def _after(label: str, text: str) -> str:
    return text and f"{label} {words(text)}"


def _exchange(data: events.ModelExchange) -> Entry:
    tokens = (data.usage.input_tokens, "in"), (data.usage.output_tokens, "out")
    spent = joined(*(f"{count:,} {way}" for count, way in tokens if count is not None), by=" / ")
    uses = data.tool_uses
    asked = joined(*(words(use.name) for use in uses[:_TOOLS_NAMED]))
    more = f" and {len(uses) - _TOOLS_NAMED} more" if len(uses) > _TOOLS_NAMED else ""
    about = joined(
        words(data.model),
        spent and f"{spent} tokens",
        duration(data.duration_ms),
        f"asks for {asked}{more}" if asked else words(data.stop_reason),
    )
    entry = Entry(("<", "blue"), [("Model call", "bold blue"), (about, "dim")])
    if data.status and data.status >= 300:
        entry.outcome = (f"HTTP {data.status}", "red")
    elif data.cut:
        what = "cut" if data.status else "no answer: cut"
        entry.outcome = (f"{what} by the {words(data.cut)}", "yellow")
    return entry


def _gap(gap: events.CaptureGap) -> Entry:
    since, until = local_time(gap.since), local_time(gap.until)
    period = joined(
        f"from {since:%H:%M:%S}" if since else "",
        f"until {until:%H:%M:%S}" if until else "",
        by=" ",
    )
    what = f"{counted(gap.missed, 'event')} not recorded" if gap.missed else "events may be missing"
    return _alarm("GAP", joined(what, period, _tag(gap.reason), by=" "), "yellow")
