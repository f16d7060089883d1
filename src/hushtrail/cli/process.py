"""Let every command end well, whatever becomes of its standard streams and however it is ended."""

import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from hushtrail.errors import HushtrailError

_ENDING = [each for each in signal.Signals if each.name in ("SIGTERM", "SIGHUP", "SIGQUIT")]
_UNWINDING_SECONDS = 5


class _Signalled(SystemExit):
    pass


def fill_closed_streams() -> None:
    """As in `runs >&-`. The next file or socket to be opened would take the stream's number."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            stream = open(os.devnull, mode, encoding="utf-8", errors="replace")  # noqa: SIM115
            os.set_inheritable(stream.fileno(), True)
            setattr(sys, name, stream)


def flush_output() -> None:
    """Now, since at the exit a failure would be a traceback."""
    if isinstance(sys.exception(), _Signalled):  # the reader may have stalled
        return
    try:
        sys.stdout.flush()
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            raise
        message = f"cannot write the output: {error.strerror}. Send it somewhere else."
        raise HushtrailError(message) from None


@contextmanager
def unwinding_on_signals() -> Iterator[None]:
    """Die of a signal only once half-written files are removed. One that is ignored stays so."""
    received: list[int] = []

    def unwind(number: int, frame: object) -> None:
        if not received:  # a closing terminal, and `timeout`, send theirs twice
            received.append(number)
            if sys.platform != "win32":
                signal.alarm(_UNWINDING_SECONDS)  # which ends a process that is stuck
            raise _Signalled(128 + number)

    is_main = threading.current_thread() is threading.main_thread()
    taken = [each for each in _ENDING if is_main and signal.getsignal(each) == signal.SIG_DFL]
    for number in taken:
        signal.signal(number, unwind)
    try:
        yield
    finally:
        for number in taken:
            if signal.getsignal(number) is unwind:
                signal.signal(number, signal.SIG_DFL)
        if received:
            signal.raise_signal(received[0])
