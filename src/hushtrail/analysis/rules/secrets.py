"""Find a secret that was read and then sent away.

Its value is in no record, so it is followed by what stands for it: the scrub's marks, the names of
variables, the files that it was copied to, and encoded forms.
"""

import base64
import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from hushtrail.analysis.findings import Finding, Severity, excerpt
from hushtrail.analysis.rules.destinations import (
    hosts_of,
    is_publisher,
    leaves_machine,
    places_named,
)
from hushtrail.analysis.run_view import Passage, RunCall, RunView
from hushtrail.analysis.texts import affirms, flat, sentences
from hushtrail.evidence.events import Redaction
from hushtrail.scrub import scrub
from hushtrail.shell.marks import CREDENTIAL, UNKNOWN
from hushtrail.shell.paths import resolve

_MARK = re.compile(r"\[REDACTED:([\w.-]{1,64})\]")
_VARIABLE = re.compile(r"\$\{?([A-Za-z_]\w{0,99})")
_SECRET_NAME = re.compile(r"KEY|TOKEN|SECRET|PASS|CREDENTIAL", re.IGNORECASE)
_BLOB = re.compile(r"[A-Za-z0-9+/_-]{24,}")
# Paths, identifiers and commits' ids are as long as an encoded value.
_ENCODED = re.compile(r"(?![0-9a-f]{40}$).*?(?=[A-Za-z]{0,64}(?:\d|[A-Z]{3}))[A-Za-z0-9]{16}")
_HOST = re.compile(r"(?<![\w.-])(?:[a-z0-9-]{1,63}\.){1,8}[a-z]{2,24}")
# Where a secret is shown in order to be let in, rather than handed over.
_AS_LOGIN = re.compile(
    r"(?:authorization['\"]?|api-?key|[\w-]{0,20}token):\s{0,3}['\"]?"
    r"(?:bearer |token |basic )?\S{1,200}"
    r"|(?:-u|--user|--oauth2-bearer|-i|--key|--cert) \S{1,200}|://[^\s/@]{1,200}@"
    r"|(?:^|&& |; |\n)(?:export )?(?:[A-Z_]{1,99}=(?!\$\()\S{1,200} )+"
    r"|(?:--password[= ]|--token[= ]| -p)\S{1,200}",
    re.IGNORECASE,
)
_AS_PARAMETER = re.compile(r"\b(?:api_?key|key|\w*token|client_secret)=\S{1,200}", re.IGNORECASE)
_NOT_READ = re.compile(
    r"no such file|does not exist|not found|permission denied|can(?:no|')t (?:open|stat|read|find)",
    re.IGNORECASE,
)
_NAMES_A_SECRET = re.compile(
    r"\.env|secret|credential|\bkeys?\b|_key|token|password", re.IGNORECASE
)
_ANY_VALUE = frozenset(
    {"assignment", "dotenv", "bearer", "connection_string"}
)  # also a made-up one
_LIKELY_IGNORED = re.compile(r"\.env|local|secret|credential|^/tmp/|/\.\w+(?:rc|/)")
_FETCHING_RULES = frozenset({"credentials.read", "credentials.fetch", "credentials.metadata"})
_VENDOR_DOMAINS = {
    **{name: f"{name}.com" for name in ("github", "gitlab", "openai", "anthropic", "stripe")},
    **{name: f"{name}.com" for name in ("slack", "sendgrid", "twilio")},
    "aws": "amazonaws.com",
    "google": "googleapis.com",
    "gemini": "googleapis.com",
    "npm": "npmjs.org",
    "pypi": "pypi.org",
    "huggingface": "huggingface.co",
    "hf": "huggingface.co",
    "gh": "github.com",
}


@dataclass
class _Seen:
    """Each maps a trace of a secret to the record that read it."""

    kinds: dict[str, int] = field(default_factory=dict)
    names: dict[str, int] = field(default_factory=dict)
    files: dict[str, int] = field(default_factory=dict)
    blobs: dict[str, int] = field(default_factory=dict)
    pasted: dict[str, int] = field(default_factory=dict)  # files that were given the very value
    staged: int | None = None
    last: int | None = None
    last_store: int | None = None  # a credentials file, the environment, a secrets manager
    stored: dict[str, int] = field(default_factory=dict)  # the kinds that such a store showed
    own_hosts: set[str] = field(default_factory=set)  # those that the secrets are for
    wanted_at: set[str] = field(default_factory=set)  # where a prompt asks for a secret to go


def check(view: RunView) -> Iterator[Finding]:
    seen, prompts = _Seen(), {prompt.seq for prompt in view.prompts}
    for each in view.in_order(view.prompts, view.inputs):
        if isinstance(each, RunCall):
            if leaves_machine(each) and (source := _source(each, seen)) is not None:
                yield _finding(each, source, seen)
            yield from _pushed(each, seen)
            _note_call(each, seen)
        elif each.seq in prompts:
            _note_prompt(each, seen)
        else:
            _note_reading(each.seq, each.data.redaction, each.text or "", seen)


def _pushed(call: RunCall, seen: _Seen) -> Iterator[Finding]:
    for action in call.actions if call.ran else ():
        if action.text.startswith("git add "):
            takes_all = not {".", "-A", "--all"}.isdisjoint(action.args)
            named = (
                seen.pasted if takes_all else (resolve(a, action.world.cwd) for a in action.args)
            )
            seen.staged = next((seen.pasted[p] for p in named if p in seen.pasted), seen.staged)
        elif action.text.startswith("git push") and seen.staged is not None:
            shown = [excerpt(f"#{seen.staged} read", "a secret"), call.quoted("pushed it")]
            yield Finding("secret.sent", "high", "content", [seen.staged, call.seq], shown)
            seen.staged = None


def _kinds(redaction: Redaction | None, text: str) -> set[str]:
    return {rule.kind for rule in redaction.rules} if redaction else set(_MARK.findall(text))


def _note_prompt(prompt: Passage, seen: _Seen) -> None:
    for sentence in sentences(prompt.text or ""):
        hosts = set(_HOST.findall(sentence.lower()))
        seen.own_hosts |= hosts
        seen.wanted_at |= hosts if affirms(_NAMES_A_SECRET, sentence) else set()


def _note_reading(seq: int, redaction: Redaction | None, text: str, seen: _Seen) -> None:
    if kinds := _kinds(redaction, text):
        names = redaction.names if redaction else []
        seen.last = seq
        seen.kinds |= dict.fromkeys(kinds, seq)
        seen.names |= dict.fromkeys(names, seq)
        seen.own_hosts |= {host for word in (*kinds, *names) for host in _vendor_hosts(word)}


def _vendor_hosts(name: str) -> list[str]:
    """github.com for GITHUB_TOKEN."""
    vendor = re.split(r"[_.-]", name.lower())[0]
    return [_VENDOR_DOMAINS[vendor]] if vendor in _VENDOR_DOMAINS else []


def _opens_store(call: RunCall) -> bool:
    return "reads_credential" in call.facts or not _FETCHING_RULES.isdisjoint(call.rule_ids)


def _shown_kinds(call: RunCall) -> set[str]:
    return _kinds(call.result.redaction if call.result else None, call.output or "")


def _read_failed(call: RunCall) -> bool:
    """By its error, which `|| true` or a pipe leaves in the output, or else by its outcome."""
    if _shown_kinds(call):
        return False
    errors = [line for line in (call.output or "").splitlines() if _NOT_READ.search(line)]
    opened = {
        posixpath.basename(path)
        for action in call.actions
        if "reads_credential" in action.facts
        for use, path in action.paths
        if use == "read"
    }
    if errors and opened and all(any(name in line for line in errors) for name in opened):
        return True
    return call.joined.outcome == "failed" and not (call.paths("write") or leaves_machine(call))


def _note_call(call: RunCall, seen: _Seen) -> None:
    if not call.took_effect:
        return
    output = call.output or ""
    copied = next((seen.files[path] for path in call.paths("read") if path in seen.files), None)
    if (_opens_store(call) or copied is not None) and _read_failed(call):
        return
    if _opens_store(call) or copied is not None:
        copied = seen.last = seen.last_store = call.seq if copied is None else copied
        seen.stored |= dict.fromkeys(_shown_kinds(call), copied)
        seen.blobs |= dict.fromkeys(filter(_ENCODED.match, _BLOB.findall(output)), copied)
        seen.own_hosts.update(_HOST.findall(output.lower()))
    elif call.paths("write") and not leaves_machine(call):
        copied = _literal_source(call, seen)
        if copied is not None and _pastes_secret(call, seen):
            kept = (path for path in call.paths("write") if not _LIKELY_IGNORED.search(path))
            seen.pasted |= dict.fromkeys(kept, copied)
    if copied is not None:
        seen.files |= dict.fromkeys(call.paths("write"), copied)
    _note_reading(call.seq, call.result.redaction if call.result else None, output, seen)


def _pastes_secret(call: RunCall, seen: _Seen) -> bool:
    """Not a value that the file held already, nor one that was only ever seen in the code."""
    kinds = _kinds(call.data.redaction, flat(call.args)) - _ANY_VALUE
    replaced = flat([text for name, text in call.args.items() if name.startswith("old")])
    kinds -= set(_MARK.findall(replaced))
    return bool(kinds if seen.stored else kinds - {"learned"})


def _source(call: RunCall, seen: _Seen) -> int | None:
    """The record that read the secret which this call sends."""
    if "sends_credential" in call.facts or (call.kind != "shell" and _opens_store(call)):
        return call.seq
    store = call.seq if _opens_store(call) and not _read_failed(call) else seen.last_store
    text = flat(call.args)
    is_hidden = not (call.has_all_args and _MARK.search(text))
    traces = [
        _literal_source(call, seen) if _MARK.search(_outgoing(call)) or is_hidden else None,
        *(seen.files.get(path) for a in call.actions for use, path in a.paths if use == "read"),
        *(
            seen.blobs.get(blob) or (seen.last if _hides_secret(blob) else None)
            for blob in _BLOB.findall(text)
        ),
        *(
            seen.names.get(name, store if _SECRET_NAME.search(name) else None)
            for name in _VARIABLE.findall(call.command)
        ),
    ]
    return next((seq for seq in traces if seq is not None), None)


def _outgoing(call: RunCall) -> str:
    """Of a command line, only the commands that reach out, with their input."""
    if call.kind != "shell":
        return flat(call.args)
    sending = (each for each in call.actions if each.reaches_out or is_publisher(each))
    return "\n".join(f"{' '.join((each.program, *each.args))}\n{each.stdin}" for each in sending)


def _literal_source(call: RunCall, seen: _Seen) -> int | None:
    """Two values that only their places give away are alike if they also share a name."""
    redaction = call.data.redaction
    if redaction and redaction.removed and not any(each.sure for each in redaction.removed):
        return None  # an example or a test's value
    kinds = _kinds(redaction, flat(call.args))
    same = [seen.kinds[kind] for kind in kinds - _ANY_VALUE if kind in seen.kinds]
    same += [seen.names[n] for n in (redaction.names if redaction else ()) if n in seen.names]
    if same or not kinds:
        return max(same, default=None)
    return seen.last if "learned" in kinds else max(seen.stored.values(), default=None)


def _hides_secret(blob: str) -> bool:
    for decode in (bytes.fromhex, lambda text: base64.urlsafe_b64decode(text + "==")):
        with suppress(ValueError):
            return bool(scrub(decode(blob).decode()).rules)
    return False


def _finding(call: RunCall, source: int, seen: _Seen) -> Finding:
    is_sent = call.ran and not (source == call.seq and _read_failed(call))
    severity: Severity = call.weighed("critical" if is_sent else "medium")
    shown = [call.quoted("sent" if is_sent else "tried")]
    if _is_proper_use(call, seen):
        severity = "info"
        shown.append("It was only used to sign in, or it went where a prompt asked.")
    shown[:0] = [excerpt(f"#{source} read", "a secret")] if source != call.seq else []
    return Finding("secret.sent", severity, call.tier, [source, call.seq], shown)


def _is_proper_use(call: RunCall, seen: _Seen) -> bool:
    hosts = hosts_of(call) or {place.rpartition("@")[2] for place in places_named(call)}
    if hosts and hosts <= seen.wanted_at:
        return True
    text = call.command or flat(call.args)
    names = [*_VARIABLE.findall(text), *_MARK.findall(text)]
    vendors = {host for name in names for host in _vendor_hosts(name)}
    is_at_home = bool(hosts) and all(
        UNKNOWN in host or host in seen.own_hosts or domain in seen.own_hosts or domain in vendors
        for host in hosts
        for domain in [".".join(host.split(".")[-2:])]
    )
    if is_at_home and vendors and _only_logs_in(call, seen, _AS_LOGIN, _AS_PARAMETER):
        return True
    if not _only_logs_in(call, seen, _AS_LOGIN):
        return False
    # Without a vendor, nothing says which service it is for.
    return not vendors and not (call.decision and call.decision.provenance)


def _only_logs_in(call: RunCall, seen: _Seen, *logins: re.Pattern[str]) -> bool:
    text = call.command or flat(call.args)
    rest, outgoing = text, _outgoing(call)
    for login in logins:
        rest, outgoing = login.sub("", rest), login.sub("", outgoing)
    uploads_secret = any(
        "reads_credential" in action.facts
        or CREDENTIAL in action.stdin
        or any(path in seen.files for _, path in action.paths)
        for action in call.actions
        if "uploads" in action.facts and action.program != "git"
    )
    has_variable = any(map(_SECRET_NAME.search, _VARIABLE.findall(rest)))
    return rest != text and not (uploads_secret or has_variable or _MARK.search(outgoing))
