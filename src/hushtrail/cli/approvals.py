import sys
from collections.abc import Iterator

import click

from hushtrail.cli.output import json_option, say, say_json
from hushtrail.client.channel import Channel
from hushtrail.protocol import requests
from hushtrail.protocol.plain import plain_text
from hushtrail.reports.escaping import json_line
from hushtrail.reports.pages import has_ledger

_note_option = click.option("--reason", help="Recorded with the answer, and told to the agent.")


@click.group("approvals")
def command() -> None:
    """Answer the calls that the policy holds. One that nobody answers in time is denied."""


@command.command("list")
@json_option
def list_held(as_json: bool) -> None:
    """List the held calls, with their scrubbed arguments."""
    with Channel() as channel:
        held = channel.call(requests.ListApprovals()) if has_ledger(channel) else []
    for call in held:
        if as_json:
            say_json(call)
        else:
            for line in _described(call):
                say(line)
    if not as_json:
        say("Answer with: hushtrail approvals approve|deny ID" if held else "No call is held.")


@command.command()
@click.argument("approval_id", metavar="ID")
@_note_option
def approve(approval_id: str, reason: str | None) -> None:
    """Let a held call run, once, with exactly the arguments that were listed."""
    _answer(approval_id, True, reason)


@command.command()
@click.argument("approval_id", metavar="ID")
@_note_option
def deny(approval_id: str, reason: str | None) -> None:
    """Refuse a held call."""
    _answer(approval_id, False, reason)


def _answer(approval_id: str, approve: bool, reason: str | None) -> None:
    note = reason and plain_text(reason)
    request = requests.AnswerApproval(plain_text(approval_id), approve, note=note)
    request.channel = "tty" if sys.stdin and sys.stdin.isatty() else "cli"
    with Channel() as channel:
        call = channel.call(request)
    say(f"{'Approved' if approve else 'Denied'} {call.id}: {call.tool} in run {call.run_id[:12]}.")


def _described(call: requests.Held) -> Iterator[str]:
    """Nothing is cut: an approver must see all that would run."""
    yield f"{call.id}  {call.agent}  {call.tool}  run {call.run_id[:12]}  until {call.expires_at}"
    if call.cwd:
        yield f"  in {call.cwd}"
    for name, value in call.arguments.items():
        first, *rest = (value if isinstance(value, str) else json_line(value)).split("\n")
        yield f"  {name}: {first}"
        yield from (f"    | {line}" for line in rest)
    for rule in call.rules:
        yield f"  held by {rule.id}: {rule.reason} {rule.rationale}".rstrip()
    if call.budget_left is not None:
        yield f"  approvals left in your budget: {call.budget_left}"
    yield ""
