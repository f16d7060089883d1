"""What the hook does while its call is held."""

import os
import select
import sys


def look_around(how_to_answer: bytes, *, is_first: bool) -> None:
    """Tell the person of the hold, and end if the agent has gone: nothing can run the call then."""
    if sys.platform != "win32":
        if is_first:
            _tell_terminal(how_to_answer)
        output = select.poll()
        output.register(1, select.POLLOUT)
        if any(events & (select.POLLERR | select.POLLHUP) for _, events in output.poll(0)):
            os._exit(2)


def _tell_terminal(text: bytes) -> None:
    """Headless agents show nothing of a hook that still runs. A drawn screen is left alone."""
    import termios

    for path in ("/dev/tty", f"/proc/{os.getppid()}/fd/2"):  # a hook may have no terminal
        try:
            if not os.path.realpath(path).startswith(("/dev/tty", "/dev/pts/")):
                continue
            with open(os.open(path, os.O_WRONLY | os.O_NOCTTY), "wb", buffering=0) as terminal:
                if termios.tcgetattr(terminal)[3] & termios.ICANON:
                    terminal.write(text + b"\n")
            return
        except (OSError, termios.error):
            continue
