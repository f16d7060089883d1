"""hushtrail join: record to a company's signer from this machine."""

import sys
from pathlib import Path

import click

from hushtrail.agents import hook_files
from hushtrail.cli.output import say
from hushtrail.client import membership
from hushtrail.home.config import load_config
from hushtrail.home.layout import Home
from hushtrail.home.version import installed_version
from hushtrail.transport import environment, routes
from hushtrail.verify.keys import read_key_files
from hushtrail.verify.layout import fingerprint


@click.command("join")
@click.argument("url")
@click.option("--ca", type=Path, metavar="FILE", help="The CA of the signer's certificate.")
@click.option("--key", "key_files", type=Path, multiple=True, metavar="FILE",
              help="The signer's keys, from its operator. Default: those it shows.")  # fmt: skip
def command(url: str, ca: Path | None, key_files: tuple[Path, ...]) -> None:
    """Record to the signer at URL from now on, under its policy, and pin its keys.

    The token comes from HUSHTRAIL_SIGNER_TOKEN, a prompt, or the first line of standard input.
    """
    home = Home.default()
    named, given = membership.check_address(home, url), routes.given_credentials()
    fail_mode, expected = load_config(home, dev=True).fail_mode, read_key_files(key_files)
    if not given["token"] and not given["cert"]:
        given["token"] = _typed_token()
    if ca:
        given["ca"] = str(ca.absolute())
    proof, key = membership.join(home, named, given, expected)
    hook_files.refresh(home, fail_mode, installed_version())
    say(f"Joined {named} as {proof.principal}, in the tenant {proof.tenant}.")
    say(f"Pinned the key of {key.name}, fingerprint {fingerprint(key.vkey)}.")
    if not home.hook.is_dir() or routes.Route(str(home.root), "").said_closed():
        say("Now run `hushtrail setup`, to hook into your agents under its fail_mode.")
    if environment.variable("HUSHTRAIL_SIGNER"):
        say("HUSHTRAIL_SIGNER still wins wherever it is set. Unset it.")


def _typed_token() -> str:
    if sys.stdin.isatty():
        return str(click.prompt("Your token", hide_input=True, err=True)).strip()
    return sys.stdin.buffer.readline().decode("utf-8-sig", "replace").strip()
