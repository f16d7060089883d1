import sys
from collections import defaultdict

import click

from hushtrail.agents import AGENTS
from hushtrail.authorship.patches import FilePatch, patches_of
from hushtrail.cli.output import json_option, say, say_json
from hushtrail.client.channel import Channel
from hushtrail.errors import HushtrailError
from hushtrail.reports.escaping import safe
from hushtrail.reports.pages import content_reader, find_run, run_events
from hushtrail.reports.values import counted

_BAR = 40
_LOST = ("erased", "not_retained", "forbidden")


@click.command("diff")
@click.argument("run")
@click.option("--stat", is_flag=True, help="Only count the lines, by file.")
@json_option
def command(run: str, stat: bool, as_json: bool) -> None:
    """Print what RUN changed, as a patch. Its secrets are scrubbed."""
    with Channel() as channel:
        run_id = find_run(channel, run).run_id
        events, read = list(run_events(channel, run_id)), content_reader(channel, run_id, "diff")
        patches, unread = patches_of(events, read, AGENTS, with_text=not stat)
    if as_json:
        for patch in patches:
            say_json(patch)
    elif stat and patches:
        _print_stat(patches)
    else:
        for line in (line for patch in patches for line in patch.lines()):
            if sys.stdout.isatty():
                say(line.rstrip("\r\n").expandtabs())
            else:  # for `git apply`, byte for byte
                sys.stdout.buffer.write(line.encode())
    if any(patch.from_call for patch in patches):
        _remark("Where the working tree was not observed, this shows only what edit calls did.")
    if lost := next((patch for patch in patches if patch.no_text in _LOST), None):
        if not stat:
            problem = f"the patch of {lost.path} is missing: {lost.why_no_text}."
            raise HushtrailError(f"{problem} --stat and `hushtrail blame` need no text.")
    elif unread:
        problem = f"the vault does not give the text of {counted(unread, 'edit call')}."
        raise HushtrailError(f"{problem} `hushtrail show` names their files.")
    elif not patches:
        _remark("No change to a file is recorded in that run.")


def _remark(text: str) -> None:
    click.echo(text, err=True)


def _print_stat(patches: list[FilePatch]) -> None:
    by_path: defaultdict[str, list[FilePatch]] = defaultdict(list)
    for patch in patches:
        by_path[safe(patch.path)].append(patch)
    counts = {
        path: (sum(p.added for p in each), sum(p.removed for p in each))
        for path, each in sorted(by_path.items())
    }
    width, scale = max(map(len, counts)), max(1, *(sum(pair) / _BAR for pair in counts.values()))
    for path, (added, removed) in counts.items():
        bar = "+" * int(-(-added // scale)) + "-" * int(-(-removed // scale))
        bar = bar or by_path[path][0].why_no_text
        say(f" {path:<{width}} | {added + removed:>4} {bar}".rstrip())
    added, removed = map(sum, zip(*counts.values(), strict=True))
    totals = f"{counted(added, 'insertion')}(+), {counted(removed, 'deletion')}(-)"
    say(f" {counted(len(counts), 'file')} changed, {totals}")
