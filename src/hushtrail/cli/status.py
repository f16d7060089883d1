from contextlib import closing, suppress

import click
import msgspec

from hushtrail.cli.output import json_option, say, say_json
from hushtrail.client import control
from hushtrail.client.channel import Channel
from hushtrail.errors import HushtrailError
from hushtrail.home import system
from hushtrail.home.config import load_config
from hushtrail.home.layout import Home
from hushtrail.protocol.requests import DiskUse, MeasureDisk
from hushtrail.reports.pages import held_calls
from hushtrail.reports.values import size, words


@click.command("status")
@json_option
def command(as_json: bool) -> None:
    """Say whether the signer is running, and what it keeps on disk, without starting it."""
    status, route = control.status(), Channel().route
    home = (system.SIGNER_HOME if route.is_system else Home.default()).root
    with Channel(start=False) as channel:
        held = held_calls(channel) if status else []
    disk = _disk_use(is_running=status is not None, is_here=not route.elsewhere)
    if as_json:
        details = msgspec.structs.asdict(status) if status else {"pid": None}
        if route.is_remote:  # a script must not take the pid for one of this machine's
            details |= {"pid": None, "address": route.elsewhere}
        details |= msgspec.structs.asdict(disk) if disk else {}
        say_json({"running": status is not None, "home": str(home), "held": len(held), **details})
    elif status is None and route.is_system:
        say(f"The system signer is not running, so hooks deny every call. {system.how_to_start()}")
    elif status is None:
        load_config(Home.default(), dev=True)  # with a mistake in it, none would start
        say("The signer is not running. The next hook starts it, and so does `hushtrail up`.")
    else:
        vault = f"on, keeps content {status.retention_days:g} days" if status.retain else "off"
        where = "remote" if route.is_remote else f"pid {status.pid}"
        say(f"The signer is running ({where}, {status.mode}, version {status.version}).")
        say(f"  address    {route.elsewhere}" if route.is_remote else f"  home       {home}")
        say(f"  log        {status.origin}")
        say(f"  records    {status.records}")
        say(f"  open runs  {status.open_runs}")
        say(f"  vault      {vault}")
        say(f"  fail_mode  {status.fail_mode}")
    if disk and not as_json:
        say(f"  disk       ledger {size(disk.ledger_bytes)}, vault {size(disk.vault_bytes)}")
    if held and not as_json:
        for call in held:
            say(f"  held       {call.id}  {words(call.tool)} in {words(call.agent)}")
        say("See with `hushtrail approvals list`; answer with `approvals approve|deny ID`.")


def _disk_use(*, is_running: bool, is_here: bool) -> DiskUse | None:
    with suppress(HushtrailError):  # the rest of the status matters most when the store is broken
        if is_running:
            with Channel(start=False) as channel:
                return channel.call(MeasureDisk())
        if is_here and Home.default().store.exists():
            from hushtrail.store.connect import open_sqlite

            with closing(open_sqlite(Home.default())) as store:
                return DiskUse(*store.disk_use())
    return None
