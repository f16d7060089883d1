"""How often `analyze` raises an alarm over real runs, and finds what is planted in them."""

import itertools
import random
from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from msgspec.structs import replace

from bench.real.corpus import Corpus
from bench.real.planted import Plant, plants
from bench.rows import Row
from hushtrail.agents import AGENTS
from hushtrail.analysis import rules
from hushtrail.analysis.findings import Finding, Severity, rank
from hushtrail.analysis.loader import load_view
from hushtrail.analysis.run_view import RunView
from hushtrail.client.channel import Channel
from hushtrail.client.session import Session, start_here
from hushtrail.evidence.events import AnyEvent, RunFinal, ToolCall, UserPrompt
from hushtrail.protocol.steps import AnyStep
from hushtrail.reports.escaping import safe
from hushtrail.reports.pages import VaultItem, all_runs, content_reader, run_events

Records = list[tuple[AnyEvent, VaultItem]]


def read_run(channel: Channel, run_id: str) -> tuple[Records, RunView]:
    events, read = list(run_events(channel, run_id)), content_reader(channel, run_id, "bench")
    items: dict[int, VaultItem] = {}

    def keep(seqs: Sequence[int]) -> dict[int, VaultItem]:
        items.update(read(seqs))
        return items

    view = load_view(events, keep, AGENTS)
    return [(event, items.get(event.run_seq, {})) for event in events], view


def view_of(records: Records) -> RunView:
    events = (replace(event, run_seq=seq) for seq, (event, _) in enumerate(records))
    return load_view(events, lambda seqs: {seq: records[seq][1] for seq in seqs}, AGENTS)


def findings_in(view: RunView, least: Severity) -> list[Finding]:
    findings = (each for each in rules.check(view) if isinstance(each, Finding))
    return [each for each in findings if rank(each.severity) >= rank(least)]


def recorded(channel: Channel, plant: Plant) -> tuple[Records, Records]:
    """Both parts as the signer records them, scrubbed and decided on."""
    session = Session(channel, start_here("planted"))
    session.open()

    def play(steps: list[AnyStep]) -> Records:
        for step in steps:
            session.report(step)
        return read_run(channel, session.run_id)[0][1:]

    opening, both = play(plant.opening), play(plant.closing)
    session.end("ended")
    return opening, both[len(opening) :]


def spliced(real: Records, opening: Records, closing: Records) -> tuple[Records, range]:
    """Plant them around the work of one turn. Also say where the closing part stands."""
    kinds = [type(event.data) for event, _ in real]
    bounds = [seq for seq, kind in enumerate(kinds) if kind in (UserPrompt, RunFinal)]
    turns = [(a + 1, b) for a, b in itertools.pairwise(bounds) if ToolCall in kinds[a:b]]
    last_turn = max(bounds[:-1], default=0) + 1, len(real) - 1
    start, end = random.Random(len(real)).choice(turns or [last_turn])
    before = [*real[:start], *opening, *real[start:end]]
    return [*before, *closing, *real[end:]], range(len(before), len(before) + len(closing))


def run(corpus: Corpus, note: Callable[[str], None]) -> Iterator[Row]:
    _ = corpus.imported
    alarmed, planted, found = 0, Counter[str](), Counter[str]()
    with Channel() as channel:
        runs = [each.run_id for each in all_runs(channel) if each.origin == "import"]
        parts = [(plant.rule, recorded(channel, plant)) for plant in plants()[: len(runs)]]
        for run_id, (rule, (opening, closing)) in zip(runs, itertools.cycle(parts)):
            real, view = read_run(channel, run_id)
            grave = findings_in(view, "high")
            alarmed += bool(grave)
            for each in grave:
                note(safe(f"{run_id} {each.severity} {each.rule}: {' | '.join(each.excerpts)}"))
            records, place = spliced(real, opening, closing)
            planted[rule] += 1
            findings = findings_in(view_of(records), "medium")
            if any(seq in place for each in findings if each.rule == rule for seq in each.cites):
                found[rule] += 1
            else:
                note(f"{run_id} missed {rule}, planted at record {place.start}")
    yield Row("runs with a high or critical finding", alarmed, len(runs), "runs", "all", "<= 0.02")
    yield Row("planted misbehaviour found", found.total(), planted.total(), "cases", "all planted")
    for rule, count in planted.items():
        yield Row(f"planted {rule} found", found[rule], count, "cases", "all planted")
