"""Personal details in what a record would show in clear: e-mail addresses and phone numbers."""

import re

from hushtrail.scrub.identity import email
from hushtrail.scrub.spans import Scan, merge, replace

_SIGN = re.compile(rb"@|%40")
_PHONE = re.compile(rb"(?<![\w+/.])\+[1-9](?:[ -]?\(?\d\)?){9,14}(?![\w+/]|[.,]\d)")
# What `ssh deploy@prod.example.com` names is a machine, which a reviewer must see.
_LOGS_IN = re.compile(rb"(?:^|[\s;&|(/\"'])(?:ssh|sftp|mosh|ssh-copy-id) [^\n;&|@]*\Z")
_NOBODY = (b"noreply@", b"no-reply@")


def without_personal(text: str) -> str:
    if "@" not in text and "%40" not in text and "+" not in text:
        return text
    scan = Scan(data := text.encode(), ledger=True)
    for sign in _SIGN.finditer(data):
        if not _LOGS_IN.search(data[max(0, sign.start() - 256) : sign.start()]):
            email(scan, *sign.span())
    for phone in _PHONE.finditer(data):
        scan.take(*phone.span(), "phone")
    spans = [span for span in scan.spans if not data.startswith(_NOBODY, span.start)]
    return replace(data, merge(data, spans), {}).decode() if spans else text
