import os
import shlex
from pathlib import Path
from typing import Any

import click

from hushtrail.agents import AGENTS
from hushtrail.cli.output import counting, json_option, say, say_json
from hushtrail.client.channel import Channel
from hushtrail.home.config import load_config, policy_path
from hushtrail.home.layout import Home
from hushtrail.policy import Call, Places, Policy, load_policy
from hushtrail.protocol.plain import parse_json, plain
from hushtrail.reports.pages import all_runs, find_run
from hushtrail.reports.policy_trial import retry_run
from hushtrail.scrub import Scrubber
from hushtrail.signer.policies import own_paths, read_policy_file
from hushtrail.tools import kind_of
from hushtrail.transport.environment import setting

_MAIN_ARGUMENT = {"shell": "command", "fetch": "url", "search": "pattern"}


@click.group("policy")
def command() -> None:
    """Explain a decision, or try a policy on past runs. Neither runs any command."""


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
    policy, places = _load(name)
    if not words and args_json is None:
        summary = {"policy_hash": policy.hash, "rules": len(policy.rules)}
        say_json(summary) if as_json else say(f"Valid: {len(policy.rules)} rules, {policy.hash}")
        return
    kind = kind_of(tool)
    decision = policy.decide(
        Call(tool, kind, _arguments(kind, words, args_json), os.getcwd()), places
    )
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
        say(f"  {rule['id']} ({rule['decision']}): {rule['reason']}")
        for label, key in (("why", "rationale"), ("matched", "matched")):
            if rule[key]:
                say(f"    {label}: {rule[key]}")


@command.command()
@click.argument("name", metavar="FILE")
@click.argument("runs", metavar="[RUN]...", nargs=-1)
@json_option
def test(name: str, runs: tuple[str, ...], as_json: bool) -> None:
    """Decide past calls again under a draft policy, and show those that would change."""
    policy, places = _load(name)
    calls = changed = inexact = 0
    with Channel() as channel, counting("calls decided") as progress:
        for run in [find_run(channel, run) for run in runs] or all_runs(channel):
            for retrial in retry_run(channel, run, policy, places):
                calls, inexact = calls + 1, inexact + (not retrial.exact)
                changed += retrial.is_changed
                progress(calls)
                if retrial.is_changed and as_json:
                    say_json(retrial)
                elif retrial.is_changed:
                    say(
                        f"{run.run_id[:12]} #{retrial.run_seq}  {retrial.before or 'undecided'} -> "
                        f"{retrial.after}  {retrial.tool} {retrial.subject[:200]}  "
                        f"{' '.join(retrial.rule_ids)}".rstrip()
                    )
    if not as_json:
        say(f"{changed} of {calls} decisions would change.")
        if inexact:
            say(f"{inexact} were made on scrubbed or partial arguments, and could differ.")


def _load(name: str | None) -> tuple[Policy, Places]:
    home = Home.default()
    name = name or setting("POLICY")
    path = policy_path(name, os.getcwd()) if name else load_config(home, dev=True).policy
    recorder = (*own_paths(home.root), *([] if path == "default" else [path]))
    return load_policy(path, read_policy_file, AGENTS), Places(str(Path.home()), recorder)


def _arguments(kind: str, words: tuple[str, ...], args_json: str | None) -> dict[str, Any]:
    if args_json is None:
        text = words[0] if len(words) == 1 else shlex.join(words)
        return {_MAIN_ARGUMENT.get(kind, "file_path"): plain(text, set())}
    try:
        return dict(plain(parse_json(os.fsencode(args_json)), set()))
    except (ValueError, TypeError):
        raise click.UsageError('--args takes a JSON object, such as {"url": "..."}.') from None
