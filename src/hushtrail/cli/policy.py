import json
import os
import re
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click
import msgspec

from hushtrail.agents import AGENTS
from hushtrail.cli.filters import chosen_runs, filter_options
from hushtrail.cli.output import counting, json_option, say, say_json
from hushtrail.client.channel import Channel
from hushtrail.errors import HushtrailError
from hushtrail.home.config import load_config, policy_path
from hushtrail.home.layout import Home
from hushtrail.hook.survey import look
from hushtrail.policy import Call, Decision, Places, Policy, load_policy
from hushtrail.policy.exceptions import admits_exceptions
from hushtrail.policy.schema import STRENGTH, listed
from hushtrail.policy.survey import Survey
from hushtrail.protocol.plain import parse_json, plain
from hushtrail.protocol.requests import PolicyInForce, RunFilter, RunInfo
from hushtrail.reports.escaping import safe
from hushtrail.reports.pages import find_run
from hushtrail.reports.policy_trial import retry_run
from hushtrail.scrub import Scrubber
from hushtrail.signer.policies import own_paths, read_policy_file
from hushtrail.tools import kind_of
from hushtrail.transport.environment import setting

_OPERATORS = "the signer"
_MAIN_ARGUMENT = {"shell": "command", "fetch": "url", "search": "pattern"}


@click.group("policy")
def command() -> None:
    """Show the rules, explain a decision, or try a policy on past runs. None runs the command."""


@command.command(context_settings={"ignore_unknown_options": True})
@click.argument("words", metavar="[COMMAND]", nargs=-1)
@click.option("--policy", "name", metavar="FILE", help="Default: the one that a session would get.")
@click.option("--tool", default="Bash", show_default=True, help="For Read or Write, give a path.")
@click.option("--args", "args_json", metavar="JSON", help="All of the tool's arguments.")
@json_option
def check(
    words: tuple[str, ...], name: str | None, tool: str, args_json: str | None, as_json: bool
) -> None:
    """Say what the policy decides on one call, and why. With no call, check the policy itself."""
    policy, places, source = _load(name)
    if not words and args_json is None:
        summary = {"policy_hash": policy.hash, "rules": len(policy.rules)}
        say_json(summary) if as_json else say(f"Valid: {len(policy.rules)} rules, {policy.hash}")
        return
    kind = kind_of(tool)
    call = Call(tool, kind, _arguments(kind, words, args_json), os.getcwd())
    seen = Survey(call, places.home, AGENTS).answered_by(look)
    decision = policy.decide(msgspec.structs.replace(call, seen=seen), places)
    scrubber = Scrubber(policy.custom_scrub)
    rules = [
        {name: getattr(match.rule, name) for name in ("id", "decision", "reason", "rationale")}
        | {"matched": scrubber.text(match.command).text}
        for match in decision.matches
    ]
    if as_json:
        verdict = {name: getattr(decision, name) for name in ("decision", "rule_ids", "reasons")}
        say_json(verdict | {"rules": rules, "policy_hash": policy.hash})
        return
    say(decision.decision + ("" if decision.rule_ids else ": no rule applies"))
    for rule in rules:
        say(f"  {rule['id']} ({rule['decision']}): {rule['reason']}".rstrip(": "))
        for label, key in (("why", "rationale"), ("matched", "matched")):
            if rule[key]:
                say(f"    {label}: {rule[key]}")
    if decision.decision != "allow":
        for line in _how_to_except(decision, call, source):
            say(scrubber.text(line).text)


def _how_to_except(decision: Decision, call: Call, source: str) -> Iterator[str]:
    matches = [match for match in decision.matches if match.rule.decision != "allow"]
    if not all(admits_exceptions(match.rule) for match in matches):
        yield "A rule that guards the recorder takes no exception."
        return
    if source == _OPERATORS:
        yield "This is the policy of the signer's operator, who alone can make an exception."
        return
    if source == "default":
        home = Home.default()
        yield f"To make an exception, put `policy: policy.yaml` in {home.config},"
        yield f"and this in {home.root / 'policy.yaml'}:"
    else:
        yield f"To make an exception, add this to the rules in {source}:"
    yield "  rules:"
    yield "    - id: my-exception"
    yield "      decision: allow"
    yield f"      overrides: [{', '.join(match.rule.id for match in matches)}]"
    # What is not known until the command runs is shown as an ellipsis.
    commands = {re.sub(r"…+|\[.*?\]|[|,;\n]", "*", m.command): None for m in matches if m.command}
    if commands:
        yield f"      command: {json.dumps(list(commands), ensure_ascii=False)}"
    elif call.kind != "shell" and (path := call.args.get("file_path")):
        yield f"      path: {json.dumps(path, ensure_ascii=False)}"
    else:
        yield f"      tool: {json.dumps(call.tool, ensure_ascii=False)}"


@command.command()
@click.option("--policy", "name", metavar="FILE", help="Default: the one that a session would get.")
@json_option
def show(name: str | None, as_json: bool) -> None:
    """Print the rules in force, and where each comes from."""
    policy, _, source = _load(name)
    if not as_json:
        say(f"Policy: {source}, {len(policy.rules)} rules, {policy.hash}")
    for rule in sorted(policy.rules, key=lambda rule: -STRENGTH[rule.decision or "flag"]):
        origin = policy.origins.get(rule.id, _OPERATORS if source == _OPERATORS else "default")
        keys = msgspec.to_builtins(rule)
        if as_json:
            say_json(keys | {"source": origin})
            continue
        say(f"{keys.pop('id')} ({keys.pop('decision')}), from {origin}")
        for key, value in keys.items():
            lines = [f"{k}: {v}" for k, v in value.items()] if key == "argument" else listed(value)
            for number, line in enumerate(lines):
                say(f"    {key + ':' if number == 0 else '':<16}{line}")


@command.command()
@click.argument("name", metavar="FILE")
@click.argument("runs", metavar="[RUN]...", nargs=-1)
@click.option("--defaults", is_flag=True, help="Also list what the default rules alone change.")
@json_option
@filter_options
def test(name: str, runs: tuple[str, ...], defaults: bool, as_json: bool, where: RunFilter) -> None:
    """Decide past calls again under a draft policy, and show those that would change.

    Here --rule names a rule of the draft, and the other filters choose the runs.
    """
    policy, places, _ = _load(name)
    rule, where.rule = where.rule, ""
    if rule and rule not in {each.id for each in policy.rules}:
        raise click.UsageError(f"The draft has no rule {rule}. `policy show --policy` lists them.")
    calls = changed = inexact = apart = 0
    with Channel() as channel, counting("calls decided") as progress:
        for run in _runs_to_try(channel, runs, where):
            for retrial in retry_run(channel, run, policy, places):
                calls, inexact = calls + 1, inexact + (not retrial.exact)
                progress(calls)
                if not retrial.is_changed or (rule and rule not in retrial.rule_ids):
                    continue
                if as_json:
                    say_json(retrial)
                elif retrial.by_defaults and not (defaults or rule):
                    apart += 1
                else:
                    changed += 1
                    say(
                        f"{run.run_id[:12]} #{retrial.run_seq}  {retrial.before or 'undecided'} -> "
                        f"{retrial.after}  {retrial.tool} {retrial.subject[:200]}  "
                        f"{' '.join(retrial.rule_ids)}".rstrip()
                    )
    if not as_json:
        say(f"{changed} of {calls} decisions would change.")
        if apart:
            say(f"{apart} more differ by the default rules alone. --defaults lists them.")
        if inexact:
            say(f"{inexact} were made on scrubbed or partial arguments, and could differ.")


def _runs_to_try(channel: Channel, names: tuple[str, ...], where: RunFilter) -> list[RunInfo]:
    named = [find_run(channel, name) for name in names]
    if named and where == RunFilter():
        return named
    run_ids = {run.run_id for run in named}
    return [run for run in chosen_runs(channel, where) if not named or run.run_id in run_ids]


def _load(name: str | None) -> tuple[Policy, Places, str]:
    """The policy, what it protects here, and where it comes from."""
    home = Home.default()
    places = Places(str(Path.home()), own_paths(home.root))
    if not name and (snapshot := _operators_policy()):
        return Policy.from_snapshot(snapshot, AGENTS), places, _OPERATORS
    name = name or setting("POLICY")
    path = policy_path(name, os.getcwd()) if name else load_config(home, dev=True).policy
    files: list[str] = []

    def read(file: str) -> bytes:
        files.append(file)
        return read_policy_file(file)

    policy = load_policy(path, read, AGENTS)
    return policy, Places(places.home, (*places.recorder, *files)), path


def _operators_policy() -> bytes | None:
    """A system's or a company's signer applies its own, whatever this home's files say."""
    channel = Channel()
    try:
        with channel:
            names_its_own = bool(setting("POLICY"))
            return channel.call(PolicyInForce(names_its_own)) if channel.elsewhere else None
    except HushtrailError as error:
        if snapshot := channel.cached_policy():
            click.echo(safe(f"Using the signer's last signed policy: {error}"), err=True)
            return snapshot
        click.echo(safe(f"Using this home's policy, which may not be in force: {error}"), err=True)
        return None


def _arguments(kind: str, words: tuple[str, ...], args_json: str | None) -> dict[str, Any]:
    if args_json is None:
        text = words[0] if len(words) == 1 else shlex.join(words)
        return {_MAIN_ARGUMENT.get(kind, "file_path"): plain(text, set())}
    try:
        return dict(plain(parse_json(os.fsencode(args_json)), set()))
    except (ValueError, TypeError):
        raise click.UsageError('--args takes a JSON object, such as {"url": "..."}.') from None
