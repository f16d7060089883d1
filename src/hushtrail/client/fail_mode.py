"""Whether work may go on while it cannot be recorded."""

from contextlib import suppress

from hushtrail.client.channel import Channel
from hushtrail.errors import HushtrailError
from hushtrail.home.config import load_config
from hushtrail.protocol.requests import Status
from hushtrail.transport import config_file

_PATIENCE_SECONDS = 10


class FailMode:
    """The signer's word, or what its configuration says while it cannot be asked."""

    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._has_heard = False
        self._mode: str | None = None

    @property
    def is_open(self) -> bool:
        """As last known, so that nothing has to wait for the signer."""
        return (self._mode or self._configured()) == "open"

    @property
    def patience(self) -> float | None:
        """How long a model's response waits for its record, which then goes on without it."""
        return _PATIENCE_SECONDS if self.is_open else None

    def ask(self) -> bool:
        """Learn the mode anew. Return whether the signer answered."""
        try:
            self._mode = self._channel.call(Status()).fail_mode
        except (HushtrailError, OSError):
            if not (self._has_heard and self._channel.elsewhere):  # the file is not that signer's
                self._mode = self._configured()
            return False
        self._has_heard = True
        return True

    def _configured(self) -> str:
        if self._channel.route.is_system or self._channel.route.said_closed():
            return "closed"
        with suppress(HushtrailError, OSError):
            return load_config(self._channel.home, dev=False).fail_mode
        is_asked_for = config_file.asks_for_closed(str(self._channel.home.root))
        return "closed" if is_asked_for else self._mode or "open"
