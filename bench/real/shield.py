"""Results that the shield changes when the sessions are replayed through a real signer.

Every change counts as a false one, so read the list: a corpus may still hold real secrets.
"""

import asyncio
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from bench.real.corpus import Corpus
from bench.real.stops import as_live
from bench.rows import Row
from hushtrail.agents import AGENTS
from hushtrail.home.config import load_config
from hushtrail.home.layout import Home
from hushtrail.importer.sources import Finder, Source
from hushtrail.protocol import requests, steps
from hushtrail.scrub import scrub
from hushtrail.scrub.markers import TAG, strings_in
from hushtrail.signer.access import Caller
from hushtrail.signer.service import Signer


def run(corpus: Corpus, note: Callable[[str], None]) -> Iterator[Row]:
    finder = Finder(None)
    list(finder.add(corpus.folder))
    with tempfile.TemporaryDirectory(prefix="hushtrail-bench-") as folder:
        counts = asyncio.run(_replay(finder.sessions(), Home(Path(folder)), note))
    changed, results = counts["result", True], counts["result", True] + counts["result", False]
    yield Row("results changed by the shield", changed, results, "results", "all", "<= 0.001")
    stopped, prompts = counts["prompt", True], counts["prompt", True] + counts["prompt", False]
    yield Row("prompts stopped by the shield", stopped, prompts, "prompts", "all")


async def _replay(
    sessions: Sequence[Sequence[Source]], home: Home, note: Callable[[str], None]
) -> Counter[tuple[str, bool]]:
    home.create()
    config = load_config(home, dev=True)
    signer = Signer(home, config, "1", AGENTS)
    caller = Caller.of(1000, "dev", config, owns_keys=True)
    counts: Counter[tuple[str, bool]] = Counter()
    try:
        for sources in sessions:
            run_id = (await signer.call(caller, requests.Start(sources[0].agent, "hook"))).run_id
            for what, passage in _passages(sources):
                [shielded] = await signer.call(caller, requests.Withhold(run_id, [passage]))
                counts[what, bool(shielded.written)] += 1
                if shielded.written and what != "call":
                    lines = (line for s in strings_in(shielded.value) for line in s.split("\n"))
                    first = next(line for line in lines if TAG in line)
                    before, size = scrub(first.partition(TAG)[0]).text, len(shielded.written[0][1])
                    note(f"{what} in {sources[0].path.name}: {size} long, after {before[-70:]!r}")
            await signer.call(caller, requests.Report(run_id, [steps.End()]))
    finally:
        signer.close()
    return counts


def _passages(sources: Sequence[Source]) -> Iterator[tuple[str, requests.Passage]]:
    """Calls too, since a run learns from their arguments."""
    calls: dict[str, steps.ToolUse] = {}
    for step in (step for batch in as_live(sources) for step in batch):
        if isinstance(step, steps.Decide):
            calls[step.call.call_id] = step.call
            yield "call", requests.Passage(step.call.args)
        elif isinstance(step, steps.Prompt):
            yield "prompt", requests.Passage(step.text)
        elif isinstance(step, steps.Complete):
            use, failed = calls.pop(step.call_id, step.call), step.outcome not in ("ok", "done")
            yield "result", requests.Passage(step.result, (use,) if use else (), failed)
