"""How many of the lines from known commits `blame` gives to a run, and to the right one.

CORPUS has the transcripts in sessions/, each named for its session, and commits.json, which gives
each commit's sessions. REPOSITORY is cloned, and nothing in it is run.
"""

import argparse
import json
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from bench.__main__ import print_rows
from bench.rows import Row
from bench.scratch import COMMAND, scratch
from hushtrail.authorship.blame import Blamer, Line
from hushtrail.authorship.change import FileChange, change_of
from hushtrail.authorship.repository import Repository
from hushtrail.client.channel import Channel
from hushtrail.errors import HushtrailError

SHORTEST = 12  # characters, without the blanks at a line's ends

Judged = Iterator[tuple[str, Line]]  # each line with the commit that added it


def files_of(repository: Repository, commit: str) -> list[FileChange]:
    try:
        return change_of(repository, f"{commit}^..{commit}").files
    except HushtrailError as error:
        print(f"left out {commit}: {error}", file=sys.stderr)
        return []


def in_each_commit(blamer: Blamer, repository: Repository, commits: list[str]) -> Judged:
    for commit in commits:
        for file in files_of(repository, commit):
            with suppress(HushtrailError):  # binary, too large or secret
                lines = blamer.committed(file.path, commit) if file.added else []
                yield from ((commit, lines[number - 1]) for number in file.added)


def in_the_checkout(blamer: Blamer, repository: Repository, commits: list[str]) -> Judged:
    """The lines that have lasted until HEAD, also under another name."""
    touched = {f.path for c in commits for f in files_of(repository, c)}
    renames = repository.words("log", "-z", "--format=", "--name-status", "--diff-filter=R")
    for old, new in reversed(list(zip(renames[1::3], renames[2::3], strict=True))):
        touched |= {new} if old in touched else set()
    for path in sorted(touched):
        listing = "".join(repository.words("blame", "-ls", "--root", "--no-textconv", "--", path))
        origins = [line[:40] for line in listing.split("\n")]
        with suppress(HushtrailError):
            lines = blamer.file(repository.root / path) if set(origins) & set(commits) else []
            yield from (pair for pair in zip(origins, lines, strict=False) if pair[0] in commits)


def rows(
    where: str, judged: Judged, sessions: dict[str, list[str]], session_of: dict[str, str]
) -> Iterator[Row]:
    counts: Counter[str] = Counter()
    for commit, line in judged:
        if len(line.text.strip()) >= SHORTEST:
            counts["all"] += 1
            counts["run"] += line.run_id is not None
            counts["own"] += session_of.get(line.run_id or "") in sessions[commit]
    yield Row(f"given a run, {where}", counts["run"], counts["all"], "lines", "all", ">= 0.72")
    yield Row(f"own session, {where}", counts["own"], counts["run"], "lines", "given", ">= 0.9")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.real.blame", description=__doc__)
    parser.add_argument("corpus", type=lambda text: Path(text).resolve(), metavar="CORPUS")
    parser.add_argument("source", type=lambda text: Path(text).resolve(), metavar="REPOSITORY")
    options = parser.parse_args()
    sessions = json.loads((options.corpus / "commits.json").read_bytes())
    with scratch(vault=False) as home, Channel() as channel:
        subprocess.run(["git", "clone", "-qn", options.source, home / "clone"], check=True)
        for step in (("read-tree", "HEAD"), ("checkout-index", "-a")):  # some files may be absent
            subprocess.run(["git", *step], cwd=home / "clone")
        importing = [*COMMAND, "import", "--json", options.corpus / "sessions"]
        outcomes = map(
            json.loads, subprocess.run(importing, capture_output=True).stdout.splitlines()
        )
        session_of = {o["run_id"]: Path(o["path"]).stem for o in outcomes if o.get("run_id")}
        repository, present = Repository(home / "clone"), set(session_of.values())
        commits = [
            commit
            for commit, own in sessions.items()
            if present.issuperset(own)
            and repository.commit(f"{commit}^")
            and not repository.commit(f"{commit}^2")
        ]
        blamer = Blamer(channel, repository)
        ways = {"at its commit": in_each_commit, "at HEAD": in_the_checkout}
        print_rows(
            [
                row
                for where, lines in ways.items()
                for row in rows(where, lines(blamer, repository, commits), sessions, session_of)
            ]
        )


if __name__ == "__main__":
    main()
