import os
import re
from pathlib import Path

import click

from hushtrail.authorship.blame import Blamer, Line
from hushtrail.authorship.repository import Repository
from hushtrail.cli.output import complain, counting, json_option, say, say_json
from hushtrail.client.channel import Channel
from hushtrail.errors import HushtrailError
from hushtrail.reports.values import counted, joined, local_time, short_id

_RANGE = re.compile(r"(\d{0,9})(?:,(\+?)(\d{0,9}))?")


@click.command("blame")
@click.argument("file", type=Path)
@click.option("-L", "span", metavar="A,B", help="Only these lines. Also A,+COUNT, or A to the end.")
@json_option
def command(file: Path, span: str | None, as_json: bool) -> None:
    """Say which run wrote each line of FILE."""
    file = Path(os.path.realpath(file))
    if not file.is_file():
        raise HushtrailError(f"{file} is not a file. Name one that exists.", "not_found")
    with Channel() as channel, counting("older runs left to fingerprint") as progress:
        blamer = Blamer(channel, Repository(file.parent), progress)
        lines = _within(blamer.file(file), span)
    warn_of_damage(blamer)
    if as_json:
        for line in lines:
            say_json(line)
        return
    labels = [_label(line) for line in lines]
    width, digits = max(map(len, labels), default=0), len(str(lines[-1].line if lines else 0))
    for line, label in zip(lines, labels, strict=True):
        say(f"{label:<{width}}  {line.line:>{digits}}  {line.text.expandtabs(4)}")
    say("")
    written = [line for line in lines if line.run_id]
    say(f"Runs wrote {len(written):,} of {counted(len(lines), 'line')}.")
    if any(line.inferred for line in lines):
        say(
            "With ~, the run wrote an equal line in this file shortly before, so it is only likely."
        )
    if asked := next((line for line in written if line.prompt_seq is not None), None):
        say("After a run stands the number of its prompt. To read one:")
        options = f"--run {short_id(asked.run_id)} --seq {asked.prompt_seq} --purpose blame"
        say(f"  hushtrail signer content get {options}")


def warn_of_damage(blamer: Blamer) -> None:
    for run_id, run_seq in blamer.damaged.items():
        problem = f"the vault's item for record {run_seq} of run {short_id(run_id)} is damaged,"
        advice = f"`hushtrail show {short_id(run_id)}` names the files that the run changed."
        complain(HushtrailError(f"{problem} so lines that it wrote may have no run. {advice}"))


def _within(lines: list[Line], span: str | None) -> list[Line]:
    if span is None:
        return lines
    if not (found := _RANGE.fullmatch(span.replace(" ", ""))):
        raise click.UsageError("-L takes line numbers, as in: -L 10,20")
    first, last = int(found[1] or 1), int(found[3] or len(lines))
    last += first - 1 if found[2] else 0
    if not 1 <= first <= min(last, len(lines)):
        raise click.UsageError(f"-L {span} names no line: the file has {len(lines):,}.")
    return lines[first - 1 : last]


def _label(line: Line) -> str:
    if line.run_id is None:
        return "(no run)"
    prompt, time = "" if line.prompt_seq is None else f"#{line.prompt_seq}", local_time(line.time)
    parts = "~" * line.inferred + short_id(line.run_id), prompt, line.agent or "", line.model or ""
    return joined(*parts, f"{time:%Y-%m-%d %H:%M}" if time else "", by=" ")
