"""Join a company's signer, and leave it."""

import os
import shutil
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

from hushtrail.client import control, credentials
from hushtrail.client.channel import Channel
from hushtrail.client.pins import KEY_CHANGED, Pins, proven_keys
from hushtrail.client.remote import RemoteSigner
from hushtrail.client.spool import Spool
from hushtrail.errors import HushtrailError
from hushtrail.evidence.notes import VerifierKey
from hushtrail.files import write_durably
from hushtrail.home.layout import Home
from hushtrail.protocol import requests
from hushtrail.protocol.wire import Ticket
from hushtrail.transport import environment, outages, routes

_CA_FILE = "keys/remote-ca.pem"
_SECONDS = 15


def check_address(home: Home, url: str) -> str:
    """The address in full, if this home may join it."""
    if environment.is_system_mode():
        raise HushtrailError("this machine has a system signer, which records every run.", "usage")
    wanted = credentials.addresses(url, "the URL")
    if environment.has_joined(str(home.root)):
        joined = credentials.joined(home)
        if set(wanted).isdisjoint(credentials.addresses(joined)):
            raise HushtrailError(f"this machine has joined {joined}. Run `hushtrail leave` first.")
    return ",".join(map(str, wanted))


def join(
    home: Home, named: str, given: Mapping[str, str], expected: Sequence[VerifierKey]
) -> tuple[requests.KeyProof, VerifierKey]:
    """Nothing is saved until the signer has taken the credentials. Joining again renews them."""
    home.create()
    folder, challenge = home.root / routes.JOINED_FOLDER, requests.ProveKey(os.urandom(32))
    with closing(RemoteSigner(home, str(folder), named, given)) as signer:
        proof = signer.call(challenge, Ticket(b""), timeout=_SECONDS, patience=0)
        keys = proven_keys(challenge, proof)
        if expected and set(expected).isdisjoint(keys):
            message = "the signer's key is not one that --key lists. Ask its operator."
            raise HushtrailError(message, KEY_CHANGED)
        policy = signer.call(requests.SignPolicy(), Ticket(b""), timeout=_SECONDS, patience=0)
    pins = Pins(folder, home.pinned_keys)
    pins.pin(keys)
    if policy:
        pins.keep_policy(policy)
    endpoint = credentials.endpoints(home, named, given)[0]
    if endpoint.ca:  # a copy, since it may have been named in a folder of downloads
        write_durably(home.root / _CA_FILE, Path(endpoint.ca).read_bytes())
        endpoint = replace(endpoint, ca=_CA_FILE)
    credentials.save(home, named, endpoint)
    return proof, keys[-1]


def leave(home: Home, *, discard: bool) -> Path | None:
    """Return where other signers' credentials were put, if the file had any."""
    folder = str(home.root / routes.JOINED_FOLDER)
    control.stop_relays(home)
    if not discard and _has_unsent(folder):
        with suppress(HushtrailError), Channel() as channel:
            channel.call(requests.LogSize())
        if _has_unsent(folder):
            raise HushtrailError(
                "events of an outage have not reached the signer yet. Try again once "
                "`hushtrail status` works, or lose them with `hushtrail leave --discard`."
            )
    aside = credentials.remove(home)
    for file in (home.pinned_keys, home.root / _CA_FILE):
        file.unlink(missing_ok=True)
    for outage in outages.claim(folder):  # some may be in a spare folder
        outages.forget(folder, outage)
    shutil.rmtree(folder, ignore_errors=True)
    return aside


def _has_unsent(folder: str) -> bool:
    return bool(Spool(folder).waiting()) or outages.has_notes(folder)
