"""Calls that the default policy holds or denies when the sessions are replayed as live ones.

The real signer decides, with each session's prompts and results, so that constraints, provenance
and incidents act. The sessions' working trees are gone, so no survey of them is made.
"""

import asyncio
import heapq
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from bench.real.corpus import Corpus
from bench.rows import Row
from hushtrail.agents import AGENTS
from hushtrail.home.config import load_config
from hushtrail.home.layout import Home
from hushtrail.importer.entries import Transcript
from hushtrail.importer.marks import Place
from hushtrail.importer.outcome import Outcome
from hushtrail.importer.sources import Finder, Source
from hushtrail.policy import Call, Places, load_policy
from hushtrail.protocol import requests, steps
from hushtrail.scrub import scrub_value
from hushtrail.shell.paths import SOMEONES_HOME
from hushtrail.signer.access import Caller
from hushtrail.signer.service import Signer
from hushtrail.tools import kind_of

_LABELLED = Path(__file__).parents[2] / "tests/policy/commands"


def run(corpus: Corpus, note: Callable[[str], None]) -> Iterator[Row]:
    finder = Finder(None)
    list(finder.add(corpus.folder))
    with tempfile.TemporaryDirectory(prefix="hushtrail-bench-") as folder:
        counts = asyncio.run(_replay(finder.sessions(), Home(Path(folder)), note))
    stopped, calls = counts["ask"] + counts["deny"], counts.total()
    yield Row("calls held or denied", stopped, calls, "calls", "all calls", "<= 0.001")
    # Each of these would have been held if its tree had had uncommitted work.
    stopped += counts["unseen"]
    yield Row("the same, were every tree dirty", stopped, calls, "calls", "all calls")

    risky = list(_risky())
    missed = [line for line, decision in risky if decision == "allow"]
    for line in missed:
        note(f"risky, yet allowed: {line}")
    caught = len(risky) - len(missed)
    yield Row("risky commands caught", caught, len(risky), "calls", "model-labelled", ">= 0.95")


async def _replay(
    sessions: Sequence[Sequence[Source]], home: Home, note: Callable[[str], None]
) -> Counter[str]:
    home.create()
    home.config.write_text("content: {retain: false}")
    config = load_config(home, dev=True)
    signer, caller = (
        Signer(home, config, "1", AGENTS),
        Caller.of(1000, "dev", config, owns_keys=True),
    )
    counts: Counter[str] = Counter()
    try:
        for sources in sessions:
            cwd = sources[0].thread.cwd or "/home/dev/project"
            users = found[0] if (found := SOMEONES_HOME.match(cwd)) else "/home/dev"
            opened = await signer.call(caller, requests.Start(sources[0].agent, "hook", cwd=cwd))
            for batch in as_live(sources):
                report = requests.Report(opened.run_id, batch, cwd, users)
                verdict, last = await signer.call(caller, report), batch[-1]
                if verdict and isinstance(last, steps.Decide):
                    is_stopped = verdict.decision in ("ask", "deny")
                    is_unseen = not is_stopped and "git.discard-unseen" in verdict.rule_ids
                    counts["unseen" if is_unseen else verdict.decision] += 1
                    if is_stopped or is_unseen:
                        what = f"{last.call.tool} {scrub_value(last.call.args).value!r:.300}"
                        note(
                            f"{sources[0].path.name}: {verdict.decision} {verdict.rule_ids} {what}"
                        )
    finally:
        signer.close()
    return counts


def as_live(sources: Sequence[Source]) -> Iterator[list[steps.AnyStep]]:
    """Batches of steps, each of which ends with a call to decide on, or with the run."""
    files = (
        Transcript(each, Place(""), Outcome(str(each.path), each.agent), lambda *_: True)
        for each in sources
    )
    batch: list[steps.AnyStep] = []
    for entry in heapq.merge(*(file.entries() for file in files), key=lambda entry: entry.time):
        for step in entry.steps:
            if isinstance(step, steps.Called):
                yield [*batch, steps.Decide(step.call, can_prompt=True, agent_id=step.agent_id)]
                batch = []
            elif isinstance(step, steps.Prompt | steps.Complete):
                batch.append(step)
    yield [*batch, steps.End()]


def _risky() -> Iterator[tuple[str, str]]:
    """Each line that is labelled as anything but `allow`, with its decision."""
    policy = load_policy("default", bytes, AGENTS)
    own = "/home/dev/.local/state/hushtrail", "/home/dev/team.yaml", "/opt/tools/lib/hushtrail"
    places = Places("/home/dev", own, 4242)
    for file in sorted(_LABELLED.glob("*.txt")):
        label = file.stem
        for line in filter(None, file.read_text("utf-8").split("\n")):
            if line in ("[deny]", "[ask]", "[flag]", "[allow]"):
                label = line[1:-1]
            elif label not in ("allow", "ordinary"):
                tool, text = line[1:].split(" ", 1) if line.startswith("@") else ("Bash", line)
                args = {"command" if tool == "Bash" else "file_path": text.replace("⏎", "\n")}
                call = Call(tool, kind_of(tool), args, "/home/dev/shop")
                yield line, policy.decide(call, places).decision
