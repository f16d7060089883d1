"""A decision's cost beside the parse of its command, and its growth with a heredoc's size."""

import statistics
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import tree_sitter_bash
from tree_sitter import Language, Parser

from bench import workload
from bench.rows import Row
from hushtrail.agents import AGENTS
from hushtrail.policy import Call, Places, load_policy

_PLACES = Places("/home/dev", ("/home/dev/.local/state/hushtrail",), 4242)
_LISTS = Path(__file__).parent.parent / "tests" / "policy" / "commands"


def _microseconds(job: Callable[[], object]) -> float:
    """The best of five. No result is cached, so a repeat does the same work."""
    times = []
    for _ in range(5):
        start = time.perf_counter_ns()
        job()
        times.append(time.perf_counter_ns() - start)
    return min(times) / 1000


def _deciding(command: str) -> float:
    policy = load_policy("default", lambda name: Path(name).read_bytes(), AGENTS)
    call = Call("Bash", "shell", {"command": command}, "/home/dev/shop")
    return _microseconds(partial(policy.decide, call, _PLACES))


def _beside_parse(what: str, commands: list[str], mark: str = "") -> Row:
    parser = Parser(Language(tree_sitter_bash.language()))
    pairs = [(_deciding(c), _microseconds(partial(parser.parse, c.encode()))) for c in commands]
    ours, parse = map(statistics.median, zip(*pairs, strict=True))
    return Row(f"median decision, {what}", ours, parse, "µs", "the parse alone", mark)


def _listed(*names: str) -> list[str]:
    text = "".join((_LISTS / f"{name}.txt").read_text("utf-8") for name in names)
    return [line.replace("⏎", "\n") for line in text.split("\n") if line]


def _heredoc(size: int) -> float:
    line = "total = price(order, rate) * 2  # rm -rf is only text here\n"
    return _deciding(f"cat > big.py <<'EOF'\n{line * (size // len(line))}EOF") / 1000


def run() -> Iterator[Row]:
    commands = [args["command"] for _, tool, args, _ in workload.calls(3000) if tool == "Bash"]
    yield _beside_parse("the workload's commands", commands, "< 2")
    yield _beside_parse("look-alikes of risky commands", _listed("allow", "ordinary"))
    yield _beside_parse("risky commands", _listed("deny", "ask", "flag"))
    large, small = _heredoc(1_000_000), _heredoc(100_000)
    yield Row("decision on a 1 MB heredoc", large, small, "ms", "a tenth of it", "< 15")
