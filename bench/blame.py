"""`blame` on a large ledger, and a turn's end in a large repository."""

import argparse
import json
import os
import subprocess
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from bench import scale
from bench.__main__ import print_rows
from bench.rows import Row
from bench.scratch import COMMAND, cli, scratch
from bench.turns import medians_in_turn
from hushtrail.agents import hook_files
from hushtrail.client.channel import Channel
from hushtrail.home.layout import Home
from hushtrail.hook import tree
from hushtrail.protocol import requests, steps

LINES, WRITERS, FILES = 2_000, 100, 50_000
ROUNDS = 15


def git(folder: Path, *args: str) -> None:
    settings = "-c", "user.name=bench", "-c", "user.email=bench@example.com", "-c", "gc.auto=0"
    subprocess.run(["git", *settings, *args], cwd=folder, check=True, stdout=subprocess.DEVNULL)


def milliseconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return (time.perf_counter() - start) * 1000


def write_in_turns(channel: Channel, file: Path) -> None:
    """Each of many runs adds its share of the lines, and commits."""
    git(file.parent, "init", "-q")
    for writer in range(WRITERS):
        text = "".join(f"total_{writer}_{n} = add(rows, {n})\n" for n in range(LINES // WRITERS))
        use = steps.ToolUse("c", "Bash", {"command": f"cat >> {file} <<'EOF'\n{text}EOF"})
        made: list[steps.AnyStep] = [steps.Decide(use), steps.Complete("c", "ok"), steps.End()]
        channel.call(requests.Report(channel.call(requests.Start("bench")).run_id, made))
        with file.open("a") as opened:
            opened.write(text)
        git(file.parent, "add", file.name)
        git(file.parent, "commit", "-qm", "more")


def blaming(runs: int) -> Row:
    with scratch(vault=True) as home, Channel() as channel:
        scale.record(channel, range(runs))
        (home / "project").mkdir()
        write_in_turns(channel, file := home / "project/totals.py")
        lines = subprocess.check_output([*COMMAND, "blame", "--json", file]).splitlines()
        if len({json.loads(line)["run_id"] for line in lines} - {None}) != WRITERS:
            raise SystemExit("bench: blame did not find every run")
        ours, listing = partial(cli, "blame", file), partial(cli, "runs")
        times = medians_in_turn(ROUNDS, partial(milliseconds, ours), partial(milliseconds, listing))
        what = f"blame, {channel.call(requests.LogSize()):,} records"
    return Row(what, *times, "ms", "runs", "<= 3")


def ending_turns() -> Iterator[Row]:
    with scratch(vault=True) as home:
        root = home / "project"
        for number in range(FILES):
            (folder := root / f"part{number // 100}").mkdir(parents=True, exist_ok=True)
            (folder / f"{number}.py").write_text(f"value = {number % 100}\n" * 50)
        for args in (("init", "-q"), ("add", "."), ("commit", "-qm", "first")):
            git(root, *args)
        cli("setup", "--agent", "claude-code")
        command = hook_files.command(Home.default(), "claude-code")

        def send(event: str, session: str) -> None:
            payload = {"session_id": session, "cwd": str(root), "hook_event_name": event}
            subprocess.run(command, shell=True, input=json.dumps(payload).encode(), check=True)

        def edit() -> None:
            for number in range(10):
                with (root / f"part0/{number}.py").open("a") as file:
                    file.write(f"more = '{os.urandom(4).hex()}'\n")

        def waited() -> float:
            send("UserPromptSubmit", session := os.urandom(8).hex())
            edit()
            taken = milliseconds(partial(send, "Stop", session))
            send("SessionEnd", session)  # which waits for the work in the background
            return taken

        def compared() -> float:
            question = json.dumps([str(root), True, {}]).encode() + b"\0"
            note = tree.look(question).partition(b"\0")[2]
            edit()
            return milliseconds(partial(tree.look, question + note))

        status = partial(milliseconds, partial(git, root, "status"))
        for what, ours in (("the agent's wait", waited), ("comparing the tree", compared)):
            times = medians_in_turn(ROUNDS, ours, status)
            yield Row(f"turn's end, {FILES:,} files: {what}", *times, "ms", "git status", "<= 2")


def run() -> Iterator[Row]:
    yield blaming(scale.LARGE)
    yield from ending_turns()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m bench.blame", description=__doc__)
    parser.add_argument("runs", type=int, help="how many runs of 101 records the ledger has")
    print_rows([blaming(parser.parse_args().runs), *ending_turns()])
