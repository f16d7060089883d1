"""`hushtrail.Client`."""

from collections.abc import Mapping
from typing import Any, Self

import msgspec

from hushtrail.client.channel import Channel, read_content
from hushtrail.client.run import Run
from hushtrail.client.session import Session, start_here
from hushtrail.errors import HushtrailError
from hushtrail.protocol import requests
from hushtrail.protocol.plain import plain


class Client:
    """A way to the signer that HUSHTRAIL_SIGNER names, or else to the dev signer.

    With `digest_results`, the signer gets only a result's digest, unless its policy distrusts the
    tool and so asks for the result itself.
    """

    def __init__(self, *, digest_results: bool = False) -> None:
        self._digest_results = digest_results
        self._channel = Channel()

    def __enter__(self) -> Self:
        self._channel.call(requests.LogSize())
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._channel.close()

    def run(
        self,
        agent: str,
        *,
        model: str | None = None,
        replay_of: str | None = None,
        analyzes: str | None = None,
    ) -> Run:
        """Start a run, under the policy that HUSHTRAIL_POLICY names or else the signer's own."""
        start = start_here(agent, model, replay_of=replay_of, analyzes=analyzes)
        return Run(Session(self._channel, start, digest_results=self._digest_results))

    def content_get(self, request: Mapping[str, Any]) -> list[dict[str, Any]]:
        """Read `{"run_id", "seqs", "purpose"}` from the vault: one item a seq, in order."""
        try:
            message = msgspec.convert(plain(request, set()), requests.ContentGet)
        except msgspec.ValidationError as error:
            advice = "Give run_id, a list of seqs, and a purpose."
            raise HushtrailError(f"content_get: {error}. {advice}", "bad_request") from None
        return list(read_content(self._channel, message))
