"""A router or a search engine, and what to tell the user when it gives no answer."""

import os
import time
from collections.abc import Mapping
from typing import NamedTuple
from urllib.parse import urlsplit

from hushtrail.descriptor import Sandbox
from hushtrail.errors import HushtrailError
from hushtrail.web.post import REDIRECTS, NoReply, Reply, post

_MAX_ANSWER_MIB = 32


class Server(NamedTuple):
    role: str  # what errors call it
    url: str
    sandboxes: tuple[Sandbox, ...] = ()  # those that this process may be in

    def post(
        self, headers: Mapping[str, str], body: bytes, deadline: float, redirects: int = 0
    ) -> Reply:
        headers = {**headers, "Accept-Encoding": "identity"}  # so that the size limit holds
        seconds = max(0, deadline - time.monotonic())
        try:
            reply = post(
                self.url, headers, body, seconds, mebibytes=_MAX_ANSWER_MIB, redirects=redirects
            )
        except NoReply as error:
            raise self._explained(error) from None
        if reply.status in REDIRECTS and "Location" in reply.headers:
            raise self.failure(
                "answered with a redirect, which was not followed. Check its address."
            )
        return reply

    def failure(self, what: str, code: str = "bad_answer") -> HushtrailError:
        address = urlsplit(self.url).netloc.rpartition("@")[2]
        return HushtrailError(f"{self.role} at {address} {what}", code)

    def _explained(self, error: NoReply) -> HushtrailError:
        if error.code == "too_large":
            return self.failure(f"{error}. Check its address.")
        if error.code == "timeout":
            return self.failure("did not answer in time. Try again later.", "timeout")
        if error.code == "tls":
            advice = "Check its address, or name its authority's certificate in SSL_CERT_FILE."
            return self.failure(
                f"failed the TLS handshake ({error.cause}). {advice}", "unreachable"
            )
        if error.is_barred or any(os.environ.get(each.variable) for each in self.sandboxes):
            how = "".join(f" ({each.remedy})" for each in self.sandboxes)
            advice = f"Allow network access to it{how}, or run outside the sandbox."
            return self.failure(f"is out of this sandbox's reach. {advice}", "sandboxed")
        if error.code == "unreachable":
            advice = "Check that it runs, and that any sandbox allows network access to it."
            return self.failure(f"{error} ({error.cause}). {advice}", "unreachable")
        return self.failure(
            f"gave no proper answer ({error.cause}). Check its address, and any proxy."
        )
