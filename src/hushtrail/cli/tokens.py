"""hushtrail signer token: the bearer tokens of callers from other machines."""

import os
import sys
from typing import get_args

import click
import msgspec

from hushtrail.cli.output import json_option, say, say_if_local, say_json
from hushtrail.client.channel import Channel
from hushtrail.errors import HushtrailError
from hushtrail.home import system
from hushtrail.home.config import load_config
from hushtrail.home.layout import Home
from hushtrail.home.tls import DEFAULT_TENANT, Grant
from hushtrail.home.tokens import Token, Tokens
from hushtrail.protocol.requests import ListContacts
from hushtrail.transport.environment import has_joined, is_system_mode

_UNSIGNED = "The signer does not answer. It signs this when it next runs."


def _home() -> Home:
    return system.SIGNER_HOME if is_system_mode() else Home.default()


def _tokens() -> Tokens:
    """Those of the signer that `signer serve` would run here."""
    home, operator = _home(), None if sys.platform == "win32" else f"uid:{os.getuid()}"
    if is_system_mode():
        from hushtrail.system.account import become_signer

        become_signer()
    elif has_joined(str(home.root)) and not home.served_mark.exists():
        problem = "this machine has joined a signer, whose tokens are kept on its own machine."
        raise HushtrailError(f"{problem} Run this there, or ask its operator.", "forbidden")
    say_if_local("These tokens are those of")
    home.create()
    return Tokens(load_config(home, dev=False).tokens, operator)


def _last_heard(otherwise: str) -> dict[tuple[str, str], str] | None:
    """By tenant and name. Asking has the signer sign what has changed."""
    try:
        with Channel(_home(), start=False) as channel:
            contacts = channel.call(ListContacts())
    except HushtrailError:
        click.echo(otherwise, err=True)
        return None
    return {(each.tenant, each.name): each.last_heard for each in contacts}


def _line(token: Token) -> str:
    grants = ", ".join(token.grants) or "none"
    return (
        f"{token.id}  {token.created[:10]}  {token.name}  tenant: {token.tenant}  grants: {grants}"
    )


@click.group("token")
def command() -> None:
    """Create, list and revoke bearer tokens. Run this on the signer's machine."""


@command.command()
@click.argument("name")
@click.option("--tenant", default=DEFAULT_TENANT, show_default=True)
@click.option("--grant", "grants", multiple=True,
              type=click.Choice(get_args(Grant), case_sensitive=False),
              help="With none, the holder records and reads only its own runs.")  # fmt: skip
@json_option
def create(name: str, tenant: str, grants: tuple[Grant, ...], as_json: bool) -> None:
    """Print a new token for the identity NAME. Only its hash is kept."""
    text, token = _tokens().create(name, tenant, list(grants))
    _last_heard(_UNSIGNED)
    if as_json:
        say_json({"token": text, **msgspec.to_builtins(token)})
        return
    say(text)
    click.echo(f"{_line(token)}\nThe token cannot be shown again.", err=True)


@command.command("list")
@json_option
def list_tokens(as_json: bool) -> None:
    """List the tokens that are in force, never their text, and when each identity last called."""
    tokens = _tokens().all()
    heard = _last_heard("The signer does not answer, so when each last called is not known.")
    for token in tokens:
        when = (heard or {}).get((token.tenant, token.name))
        if as_json:
            say_json(msgspec.to_builtins(token) | {"last_heard": when})
        else:
            say(_line(token) + ("" if heard is None else f"  last heard: {when or 'never'}"))
    holders = {(token.tenant, token.name) for token in tokens}
    for (tenant, name), when in (heard or {}).items():
        if (tenant, name) not in holders and not as_json:  # it has a certificate, or was revoked
            say(f"{'no token':24}  {name}  tenant: {tenant}  last heard: {when}")
    if not tokens and not as_json:
        say("There are no tokens. Make one with `hushtrail signer token create NAME`.")


@command.command()
@click.argument("which", metavar="ID_OR_NAME")
def revoke(which: str) -> None:
    """Revoke a token, or all of an identity's. It counts at once, on open connections too."""
    for token in _tokens().revoke(which):
        say(f"Revoked {_line(token)}")
    _last_heard(_UNSIGNED)
