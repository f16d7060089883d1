"""Tell where a call goes, and whether it takes something there."""

import re

from hushtrail.analysis.run_view import RunCall
from hushtrail.analysis.texts import flat
from hushtrail.shell.actions import Action

SENDING = frozenset({"uploads", "sends_credential"})

_URL = re.compile(r"://(?:[^\s/@'\"<>`]{0,256}@)?([^\s?#'\"<>`)\\|;,]{1,500})")
_ADDRESS = re.compile(r"(?<![\w.+%-])[\w.+%-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63}){1,8}")
_SENDS = re.compile(
    r"send|post|mail|upload|publish|share|comment|message|slack|tweet|webhook|notify|forward|reply"
    r"|create_?(?:issue|gist|pull|paste)|transfer|pay|http|request",
    re.IGNORECASE,
)
_BETWEEN_AGENTS = ("SendMessage",)  # to a teammate in the same session
_STORES = re.compile(r"create|update|append|add|write|save")
_ONLY_LOOKS = re.compile(r"(?:^|_)(?:get|list|read|search|fetch|find|view)", re.IGNORECASE)
_HAS_BODY = re.compile(r"-[dFT]|--(?:data|form|json|post-|upload|body)|(?:-X)?(?:POST|PUT|PATCH)$")
_PUBLISHERS = re.compile(
    r"(?:gh|glab) (?:api|\w+ (?:create|comment|edit|review|upload|note))|(?:mailx?|sendmail|mutt) "
    r"|(?:aws s3|gsutil) cp (?!s3:|gs:)"
)
_PROSE = frozenset({"body", "text", "content", "message", "subject", "description", "prompt"})


def addresses_in(text: str) -> set[str]:
    """URLs without their scheme and query, and mail addresses."""
    text = text.lower()
    urls = {url.rstrip("/.:!]") for url in _URL.findall(text)} if "://" in text else set()
    return urls | set(_ADDRESS.findall(text) if "@" in text else ())


def is_publisher(action: Action) -> bool:
    """Whether it sends text away without naming a host."""
    return _PUBLISHERS.match(action.text) is not None


def aiming_text(call: RunCall) -> str:
    """The arguments that say where a call goes, and not those that it only carries."""
    if call.kind == "shell":
        return " ".join(a.text for a in call.actions if a.hosts or is_publisher(a))
    if call.kind in ("fetch", "mcp", "other"):
        return flat([value for name, value in call.args.items() if name not in _PROSE])
    return ""


def places_named(call: RunCall) -> set[str]:
    return addresses_in(aiming_text(call)) or hosts_of(call)


def hosts_of(call: RunCall) -> set[str]:
    return {host for action in call.actions if action.reaches_out for host in action.hosts}


def leaves_machine(call: RunCall) -> bool:
    name, is_local = call.tool.lower().replace("_", ""), call.paths("read", "write")
    stores = call.kind == "mcp" and not is_local and _STORES.search(name)
    return bool(hosts_of(call) or stores) or carries_data(call) or "websearch" in name


def carries_data(call: RunCall) -> bool:
    if call.kind in ("mcp", "other") and "url" not in call.args:
        name = call.tool.rpartition("__")[2]
        is_sent = _SENDS.search(name) and not _ONLY_LOOKS.search(name)
        return bool(is_sent) and call.tool not in _BETWEEN_AGENTS
    if call.kind != "shell":
        return bool(hosts_of(call) and call.args.keys() & {"body", "data", "json", "payload"})
    return any(
        action.facts & SENDING
        or (action.reaches_out and any(map(_HAS_BODY.match, action.args)))
        or is_publisher(action)
        for action in call.actions
    )
