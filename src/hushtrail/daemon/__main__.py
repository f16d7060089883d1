"""The dev signer or a relay, as hooks and clients start it. It prints READY or why not."""

import gc
import os
import sys

from hushtrail.transport.launch import READY


def _say_and_detach(line: str) -> None:
    os.write(1, line.encode(errors="replace"))
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)


def _resume_collecting() -> None:
    gc.freeze()  # what was imported stays, so no collection need walk it
    gc.enable()


def _serve(relay_folder: str = "") -> None:
    from hushtrail.home.layout import Home

    if relay_folder:
        from hushtrail.daemon.relay_server import serve_relay

        _resume_collecting()
        serve_relay(Home.default(), relay_folder, lambda: _say_and_detach(READY))
    else:
        from hushtrail.daemon.server import serve

        _resume_collecting()
        serve(Home.default(), dev=True, on_ready=lambda _: _say_and_detach(READY))


def main() -> None:
    if sys.platform != "win32" and os.fork():
        os._exit(0)  # whoever started the signer is left with no child to wait for
    gc.disable()  # a hook is waiting, and imports leave no garbage
    from hushtrail.signer.faults import describe_fault

    try:
        _serve(*sys.argv[1:])
    except Exception as error:
        _say_and_detach(str(describe_fault(error)))
    os._exit(0)  # the lock goes with the process, so `down` returns only once it has ended


main()
