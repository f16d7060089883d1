"""The `hushtrail` command. Each subcommand is a module here, imported only when it runs."""

import gc
import importlib
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import click

from hushtrail.cli import process
from hushtrail.errors import HushtrailError

# The summaries stand here so that --help imports none of the commands.
_SECTIONS = {
    "Get started": {
        "demo": "Record, show and verify a run in a scratch folder.",
        "setup": "Hook into your agents.",
        "uninstall": "Take the hooks out again.",
        "join": "Record to your company's signer.",
        "leave": "Record on this machine again.",
        "import": "Record the transcripts that your agents already have.",
        "doctor": "Check the installation, and say how to mend it.",
    },
    "Read": {
        "runs": "List the recorded runs, or find some.",
        "show": "Show a run as a timeline.",
        "usage": "Total the tokens that runs used, and estimate their cost.",
        "view": "Look at runs, or at a bundle, in a browser.",
        "exposure": "List the secrets that your agents saw, never their values.",
        "diff": "Print what a run changed, as a patch.",
        "blame": "Say which run wrote each line of a file.",
        "match": "Find the records that commit to a file's text.",
    },
    "Explain": {
        "analyze": "Check whether the agent did what it said.",
        "why": "Find the input that caused an action, by replaying it.",
    },
    "Prove": {
        "export": "Write runs to a bundle that anyone can verify.",
        "attest": "Write a receipt for commits: the runs behind them.",
        "key": "Print the log's public keys.",
        "verify": "Check a bundle, or this home's ledger.",
    },
    "Govern": {
        "approvals": "List, approve or deny held calls.",
        "reviewer": "Let a model answer held calls, within bounds.",
        "policy": "Explain a decision, or try a policy on past runs.",
    },
    "Search": {
        "connect": "Choose the search router.",
        "search": "Search the web, with a scrubbed trace of why.",
        "router": "Serve searches from a SearXNG instance.",
    },
    "Operate": {
        "up": "Start the dev signer.",
        "down": "Stop the signer.",
        "status": "Say whether the signer is running.",
        "signer": "Run a signer; read or erase content; reveal a salt.",
        "migrate": "Move to a signer under its own user.",
        "gateway": "Record model calls through a proxy.",
        "witness": "Cosign other logs' checkpoints.",
        "scrub": "Remove secrets from text.",
    },
}
_COMMANDS = [name for section in _SECTIONS.values() for name in section]
_EXIT_1_IS_AN_ANSWER = ("verify", "match", "analyze")


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return _COMMANDS

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        if name not in _COMMANDS:
            return None
        module = f"{__name__}.{name}"
        if module not in sys.modules:
            gc.disable()  # what is imported stays, so no collection need walk it, now or at exit
            try:
                importlib.import_module(module)
            finally:
                gc.freeze()
                gc.enable()
        command: click.Command = sys.modules[module].command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, section in _SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(f"{name:10}", text) for name, text in section.items()])

    def main(self, *args: Any, **options: Any) -> Any:
        process.fill_closed_streams()
        with process.unwinding_on_signals():
            return super().main(*args, **options)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with _explaining_errors(ctx):  # --help and --version print from here
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        with _explaining_errors(ctx):
            return super().invoke(ctx)


@contextmanager
def _explaining_errors(ctx: click.Context) -> Iterator[None]:
    try:
        try:
            yield
        finally:
            process.flush_output()
    except BrokenPipeError:  # as in `hushtrail show last | head`
        ctx.exit(141)
    except (HushtrailError, OSError) as error:
        from hushtrail.cli.output import complain

        with suppress(OSError):
            complain(error)
        is_usage = isinstance(error, HushtrailError) and error.code == "usage"
        ctx.exit(2 if is_usage or ctx.invoked_subcommand in _EXIT_1_IS_AN_ANSWER else 1)


@click.group("hushtrail", cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="hushtrail")
def main() -> None:
    """A flight recorder for AI agents that can be shown to a stranger.

    RUN is a run's id, a unique prefix of one, or "last".
    """
