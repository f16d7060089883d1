"""Establish who a caller from another machine is."""

import ssl
import time
from fnmatch import fnmatchcase
from typing import Any

from hushtrail.errors import HushtrailError
from hushtrail.home.layout import Home
from hushtrail.home.tls import ClientAccess, Tls, is_name
from hushtrail.home.tokens import Tokens
from hushtrail.signer.access import Caller
from hushtrail.web import certificates

Certificate = dict[str, Any]  # as `ssl` gives one that it has verified


def server_context(home: Home, tls: Tls) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)  # it trusts no CA until it is given one
    context.minimum_version = ssl.TLSVersion.TLSv1_2
    setting = "`tls.cert` or `tls.key` in signer.yaml"
    certificates.present(context, home.path(tls.cert), tls.key and home.path(tls.key), setting)
    if tls.client_ca:
        certificates.trust(context, home.path(tls.client_ca), "`tls.client_ca` in signer.yaml")
        context.verify_mode = ssl.CERT_OPTIONAL  # tokens and health checks come without one
    return context


class Admission:
    def __init__(self, tokens: Tokens, tls: Tls | None) -> None:
        self._tokens = tokens
        self._clients = {name.lower(): each for name, each in (tls.clients if tls else {}).items()}

    def caller(self, authorization: bytes | None, certificate: Certificate | None) -> Caller:
        """Asked for every request, so that a revocation counts on open connections too."""
        if authorization is not None:
            return self._bearer(authorization)
        if certificate:
            return self._holder(certificate)
        raise _refused("this signer takes a bearer token or a client certificate, and got neither.")

    def _bearer(self, authorization: bytes) -> Caller:
        scheme, _, text = authorization.partition(b" ")
        token = self._tokens.find(text.strip()) if scheme.lower() == b"bearer" else None
        if token is None:
            raise _refused("the signer does not know this token, or has revoked it.")
        return Caller(None, token.name, False, frozenset(token.grants), token.tenant)

    def _holder(self, certificate: Certificate) -> Caller:
        if ssl.cert_time_to_seconds(certificate["notAfter"]) < time.time():
            raise _refused("the client certificate has expired.")
        name, standing = self._standing(_names(certificate))
        return Caller(None, name, False, frozenset(standing.grants), standing.tenant)

    def _standing(self, names: list[str]) -> tuple[str, ClientAccess]:
        """An exact entry wins, and then the first pattern."""
        for name in names:
            if standing := self._clients.get(name.lower()):
                return name, standing
        for pattern, standing in self._clients.items():
            for name in names:
                if fnmatchcase(name.lower(), pattern):
                    return name, standing
        raise _refused("the client certificate has no name that `tls.clients` lists.")


def _names(certificate: Certificate) -> list[str]:
    subject = [pair for part in certificate.get("subject", ()) for pair in part]
    pairs = [*certificate.get("subjectAltName", ()), *subject]
    names = [value for kind, value in pairs if kind in ("DNS", "email", "URI", "commonName")]
    return [name for name in names if is_name(name.replace(" ", "-"))]


def _refused(problem: str) -> HushtrailError:
    return HushtrailError(f"{problem} Ask the signer's operator for access.", "unauthorized")
