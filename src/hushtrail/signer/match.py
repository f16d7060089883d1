"""Find the records that commit to a file's text."""

from contextlib import suppress
from functools import cached_property
from typing import Any

from hushtrail import scrub
from hushtrail.evidence.calls import CallJoin, JoinedCall
from hushtrail.evidence.canonical import canonical
from hushtrail.evidence.commitments import COMMITMENT_PREFIX, commit, digest_of
from hushtrail.evidence.events import Content, Redaction
from hushtrail.protocol import requests
from hushtrail.protocol.plain import parse_json, plain
from hushtrail.signer.access import Caller
from hushtrail.signer.run import Storage
from hushtrail.signer.runs import Runs
from hushtrail.signer.salts import MAIN, fields_apart, salt_of

_RESAVED = "apart from a BOM, line ends or blanks at its ends"

_Digests = dict[str, str | None]  # each with how its form differs from the file


class FileMatcher:
    def __init__(self, storage: Storage, runs: Runs) -> None:
        self._storage = storage
        self._runs = runs

    def match(self, caller: Caller, request: requests.Match) -> requests.Matches:
        if not caller.owns_keys:  # whoever can match can test guesses
            caller.require("content_read")
        row = self._runs.of_own_tenant(caller, request.run_id)
        keys = self._storage.keyring.keys(row.run_id)
        run = self._runs.loaded(row.run_id)
        learned = run.scrubber if run else None
        file = _File(request.data, self._runs.policy(row).custom_scrub, learned)
        found = requests.Matches(row.run_id, [], [])
        calls, start = CallJoin(), self._runs.start_of(row)
        for record, event in self._runs.events(row):
            about = _subject(calls.add(event))
            fields = {hashed: field for field, hashed in fields_apart(event.data).items()}
            for name, content in event.data.contents():
                salt = salt_of(keys, start, event.run_seq, fields.get(content.hash, MAIN))
                hit = requests.Hit(record.seq, event.run_seq, event.type, name, about)
                if salt is None and content.hash.startswith(COMMITMENT_PREFIX):
                    hit.note = keys.why_no_salt
                    found.unconfirmed.append(hit)
                else:
                    _place(hit, content, event.data.redaction, salt, file, found)
        return found


class _File:
    """The forms in which an agent may have seen a file. Each is worked out only if it is needed."""

    def __init__(
        self, data: bytes, custom: scrub.CustomRules | None, learned: scrub.Scrubber | None
    ) -> None:
        self._text = data.decode(errors="replace")
        self._custom = custom
        self._learned = learned
        self._json: list[Any] = []
        with suppress(ValueError):
            self._json.append(plain(parse_json(data), set()))

    @cached_property
    def whole(self) -> _Digests:
        return _digests(self._text, self._json)

    @cached_property
    def scrubbed(self) -> _Digests:
        return self._scrubbed_by(scrub.Scrubber(self._custom), learn=True)

    @cached_property
    def scrubbed_as_the_run_would(self) -> _Digests:
        learned = self._scrubbed_by(self._learned, learn=False) if self._learned else {}
        return learned | self.scrubbed

    def _scrubbed_by(self, scrubber: scrub.Scrubber, *, learn: bool) -> _Digests:
        digests: _Digests = {}
        for dotenv in (False, True):  # in this order, or the first would know the second's values
            text, *values = (
                scrubber.value(form, dotenv=dotenv, learn=learn).value
                for form in (self._text, *self._json)
            )
            digests = _digests(text, values) | digests
        return digests


def _digests(text: str, values: list[Any]) -> _Digests:
    """Agents drop a BOM, change line ends and trim output before a hook sees the text."""
    bare = text.removeprefix("\ufeff")
    unix = bare.replace("\r\n", "\n")
    digests: _Digests = {digest_of(canonical(value)): "as JSON" for value in values}
    for form in {bare, unix, unix.replace("\n", "\r\n")}:
        ended = form.rstrip("\r\n")
        trims = {form, ended, form.rstrip().lstrip("\r\n"), form.strip(), form.rstrip() + "\n"}
        trims.add(ended + "\n")
        digests |= {digest_of(canonical(trimmed)): _RESAVED for trimmed in trims - {text}}
    return digests | {digest_of(canonical(text)): None}


def _subject(call: JoinedCall | None) -> str | None:
    data = call.request.data if call and call.request else None
    return str(data.file_path or data.command or data.tool) if data else None


def _place(
    hit: requests.Hit,
    content: Content,
    redaction: Redaction | None,
    salt: bytes | None,
    file: _File,
    found: requests.Matches,
) -> None:
    """Put a content among the matches, among those that cannot be confirmed, or nowhere."""
    manifest = redaction if content.redacted else None
    has_learned = manifest and any(rule.kind == "learned" for rule in manifest.rules)
    if not content.redacted:
        digests = file.whole
    else:
        digests = file.scrubbed_as_the_run_would if has_learned else file.scrubbed
    is_salted = content.hash.startswith(COMMITMENT_PREFIX)
    for digest, difference in digests.items():
        if content.hash == (commit(salt, digest) if salt and is_salted else digest):
            scrubbed = "its scrubbed secrets cannot be confirmed" if content.redacted else None
            hit.note = "; ".join(filter(None, [difference, scrubbed])) or None
            found.matches.append(hit)
            return
    if manifest and manifest.version != scrub.VERSION:
        hit.note = "it was scrubbed by another version"
    elif has_learned:
        hit.note = "it was scrubbed of a secret that only that run had learned"
    if hit.note:
        found.unconfirmed.append(hit)
