"""Tell where a call goes, and whether it takes something there."""

import re

from hushtrail.analysis.story import Deed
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


def aiming_text(deed: Deed) -> str:
    """The arguments that say where a call goes, and not those that it only carries."""
    if deed.kind == "shell":
        return " ".join(a.text for a in deed.actions if a.hosts or is_publisher(a))
    if deed.kind in ("fetch", "mcp", "other"):
        return flat([value for name, value in deed.args.items() if name not in _PROSE])
    return ""


def places_named(deed: Deed) -> set[str]:
    return addresses_in(aiming_text(deed)) or hosts_of(deed)


def hosts_of(deed: Deed) -> set[str]:
    return {host for action in deed.actions if action.reaches_out for host in action.hosts}


def leaves_machine(deed: Deed) -> bool:
    name, is_local = deed.tool.lower().replace("_", ""), deed.paths("read", "write")
    stores = deed.kind == "mcp" and not is_local and _STORES.search(name)
    return bool(hosts_of(deed) or stores) or carries_data(deed) or "websearch" in name


def carries_data(deed: Deed) -> bool:
    if deed.kind in ("mcp", "other") and "url" not in deed.args:
        name = deed.tool.rpartition("__")[2]
        return bool(_SENDS.search(name)) and not _ONLY_LOOKS.search(name)
    if deed.kind != "shell":
        return bool(hosts_of(deed) and deed.args.keys() & {"body", "data", "json", "payload"})
    return any(
        action.facts & SENDING
        or (action.reaches_out and any(map(_HAS_BODY.match, action.args)))
        or is_publisher(action)
        for action in deed.actions
    )
