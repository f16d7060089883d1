import functools
import os
import signal
import sys
import threading
import webbrowser
from contextlib import suppress
from pathlib import Path

import click

from hushtrail.cli.output import say
from hushtrail.client.channel import Channel
from hushtrail.errors import HushtrailError
from hushtrail.home import system
from hushtrail.home.layout import Home
from hushtrail.protocol import requests
from hushtrail.reports.pages import has_ledger
from hushtrail.verify.keys import read_key_files
from hushtrail.viewer import api
from hushtrail.viewer.page import live_page
from hushtrail.viewer.report import report_of
from hushtrail.viewer.server import Viewer


@click.command("view")
@click.argument("file", type=Path, required=False)
@click.option("--dev", is_flag=True, help="Show your own dev signer, not a remote one.")
@click.option("--listen", default="127.0.0.1:0", metavar="HOST:PORT",
              help="A loopback address. Default: any free port.")  # fmt: skip
def command(file: Path | None, dev: bool, listen: str) -> None:
    """Look at the runs in a browser, or at FILE: a bundle or an HTML report.

    Prints the page's address, and from a terminal also opens it. Whoever has that address can
    read content and answer held calls as you, until you stop this command.
    """
    if file:
        own = system.trusted_key_files()
        _serve(Viewer(listen, report_of(file, [key.vkey for key in read_key_files(own)])))
        return
    home = Home.default() if dev else None
    # The page keeps asking, and must not undo a `hushtrail down`: only this first call may start.
    with Channel(home) as first, Channel(home, start=False) as channel:
        if dev and channel.elsewhere:
            raise HushtrailError("this machine has a system signer. Leave out --dev.", "usage")
        viewer = Viewer(listen, live_page(), functools.partial(api.answer, channel))
        if has_ledger(first):
            first.call(requests.ListRuns())
        _serve(viewer)


def _serve(viewer: Viewer) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with viewer, suppress(KeyboardInterrupt):
        say(viewer.address)
        click.echo("Keep this address to yourself. Ctrl-C stops the viewer.", err=True)
        if sys.stdout.isatty() and _has_screen():
            address = viewer.address_for_once()
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
        viewer.serve_forever()


def _has_screen() -> bool:
    """Without one, `webbrowser` would start a text browser, which cannot run the page."""
    names = ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")
    return sys.platform != "linux" or any(map(os.environ.get, names))
