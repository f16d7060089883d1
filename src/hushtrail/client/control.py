"""Ask after the signer, and stop it, without starting one."""

from contextlib import closing, suppress

from hushtrail.client.channel import Channel
from hushtrail.errors import HushtrailError
from hushtrail.home import system
from hushtrail.home.layout import Home
from hushtrail.protocol import requests
from hushtrail.transport import launch, link, routes

_STOP_SECONDS = 20


def status(home: Home | None = None) -> requests.SignerStatus | None:
    """The signer's status, or None if it is not running."""
    with Channel(home, start=False) as channel:
        try:
            return channel.call(requests.Status())
        except HushtrailError as error:
            if error.code != "down":
                raise
    return None


def stop_relays(home: Home) -> bool:
    """Stop the relays to remote signers, and wait for them. Return whether one was running."""
    was_running = False
    for folder in map(str, home.root.glob(f"{routes.NOTES_FOLDER}-*")):
        with suppress(OSError), closing(link.connect(folder, "", _STOP_SECONDS)) as relay:
            relay.send(link.pack(link.STOP_GREETING))
            was_running = True
            launch.lock(folder, launch.SIGNER_LOCK, _STOP_SECONDS).close()
    return was_running


def stop(home: Home) -> bool:
    """Stop the home's signer and wait until it has gone. Return whether one was running."""
    with Channel(home, start=False) as channel:
        try:
            if channel.route.is_system:
                channel.call(requests.Status())
                message = "the system signer serves every user, so only root may stop it."
                raise HushtrailError(f"{message} {system.how_to_stop()}", "forbidden")
            channel.call(requests.Stop())
        except HushtrailError as error:
            if error.code != "down":
                raise
            return False
    # The signer holds this lock until its process ends. A hook may start another that takes it.
    try:
        launch.lock(str(home.root), launch.SIGNER_LOCK, _STOP_SECONDS).close()
    except TimeoutError:
        message = "a signer is still running; an agent may have started it again."
        raise HushtrailError(f"{message} Close the agent, or run `hushtrail uninstall`.") from None
    return True
