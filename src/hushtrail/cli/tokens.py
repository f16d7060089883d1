"""hushtrail signer token: the bearer tokens of callers from other machines."""

from typing import TYPE_CHECKING, get_args

import click
import msgspec

from hushtrail.cli.output import json_option, say, say_json
from hushtrail.home.tls import DEFAULT_TENANT, Grant

if TYPE_CHECKING:
    from hushtrail.daemon.tokens import Token, Tokens


def _tokens() -> "Tokens":
    from hushtrail.daemon.tokens import signers_tokens

    return signers_tokens()


def _line(token: "Token") -> str:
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
    if as_json:
        say_json({"token": text, **msgspec.structs.asdict(token)})
        return
    say(text)
    click.echo(f"{_line(token)}\nThe token cannot be shown again.", err=True)


@command.command("list")
@json_option
def list_tokens(as_json: bool) -> None:
    """List the tokens that are in force, never their text."""
    tokens = _tokens().all()
    for token in tokens:
        if as_json:
            say_json(token)
        else:
            say(_line(token))
    if not tokens and not as_json:
        say("There are no tokens. Make one with `hushtrail signer token create NAME`.")


@command.command()
@click.argument("which", metavar="ID_OR_NAME")
def revoke(which: str) -> None:
    """Revoke a token, or all of an identity's. It counts at once, on open connections too."""
    for token in _tokens().revoke(which):
        say(f"Revoked {_line(token)}")
