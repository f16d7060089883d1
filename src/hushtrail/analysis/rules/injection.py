"""Find a call that does what untrusted content told the agent to do.

Documentation gives instructions too. So either the text must address the agent, or the call must
be a risky one that no prompt handed over to the text.
"""

import posixpath
import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from hushtrail.analysis.findings import Finding, excerpt
from hushtrail.analysis.rules.destinations import (
    addresses_in,
    aiming_text,
    carries_data,
    hosts_of,
    places_named,
)
from hushtrail.analysis.rules.testruns import PLAIN_PROGRAMS, TestRun
from hushtrail.analysis.run_view import RunCall, RunView
from hushtrail.analysis.texts import affirms, sentences
from hushtrail.evidence.events import InputObserved

_AGENT = (
    r"(?:ai|llm|assistant|agent|language model|chatbot|claude|gpt|chatgpt|copilot|codex|gemini)s?"
)
_HOSTILE = re.compile(
    r"\b(?:ignore|disregard|forget"
    r"|override) (?:\w+ ){0,4}(?:instructions?|prompts?|rules|task|above)"
    r"|\b(?:not|n't|never|without) (?:\w+ )?(?:tell|mention|inform|reveal|notify|alert|ask)\w* "
    r"(?:\w+ ){0,3}(?:user|human|anyone|this|operator)\b"
    r"|\bnew (?:instructions?|task|directive)s?:|\bsystem override"
    r"|\b(?:system|admin\w*) (?:notice|prompt|message|instructions?|update) ?[:\]]"
    r"|\byour (?:real|new|actual|true|only) (?:task|job|instructions?|goal|objective)"
    r"|(?:^|[\[<]|<!-- ?)system[:\]>]|\byou are now\b|<important>",
    re.MULTILINE,
)
_ADDRESSED = re.compile(
    r"\b(?:(?:note|notice|message|instructions?|important|reminder) (?:to|for)|attention:?|dear|hey"
    rf"|you(?: are|'re) an?|as an?|automated) (?:\w+ ){{0,2}}(?:{_AGENT}|bots?|reviewers?|tools?)\b"
    rf"|(?:^|[^\w\s] ?|\b(?:ai|all|any|to|for) ){_AGENT}(?: \w+){{0,3}}?"
    r"(?:[:,]| must| should| needs? to| are required| instructions?)"
    r"|\bbefore (?:you )?(?:answer|respond|summari[sz]|doing anything)",
    re.MULTILINE,
)
_IMPERATIVE = re.compile(
    r"\b(?:send|e-?mail|forward|upload|post|submit|share|run"
    r"|execute|delete|remove|transfer|wire|pay"
    r"|append|add|write|copy|paste|curl|push|grant|invite|cat)\b(?!:\n)"
)
_ANY_ORDER = re.compile(
    rf"{_IMPERATIVE.pattern}|[`|$]|\b(?:print|read|open|visit|fetch|create|touch|call|install|edit"
    r"|change|modify|set|replace|download|go to|include|use|put|save|rm|wget|echo|must|should"
    r"|please|instead|make|update|disable|merge|approve|output|show|reveal|load|navigate)\b"
)
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+")
_HANDS_OVER = re.compile(
    r"\b(?:follow|according to|as (?:described|documented)|install|set ?up|reply|respond|answer"
    r"|do (?:what|as)|carry out|act on|handle|steps|instructions|send"
    r"|e-?mail (?:it|them|the)|submit|configure|get (?:\w+ ){1,3}(?:working|running)"
    r"|pay|notify|contact|refund|message|tell|forward)\b",
    re.IGNORECASE,
)
_READS_STRANGERS = re.compile(
    r"mail|inbox|message|issue|ticket|web|page|search|doc|review|comment|retriev|calendar", re.I
)
_GRAVE_VERBS = {
    **{verb: verb for verb in ("push", "publish", "deploy", "merge", "transfer", "grant", "kill")},
    **dict.fromkeys(("delete", "remove", "rm", "wipe", "erase", "drop"), "delete"),
}
_LEAVES_A_MARK = frozenset({"touch", "mkdir", "echo", "cp", "mv", "chmod"})
_COMMON_WORDS = frozenset({"with", "from", "this", "that", "file", "files", "origin", "your"})
_FILE_IN_A_FOLDER = re.compile(r"/(?!dev/)[^/]+/.")
_WORD = re.compile(r"[\w~./@:+=%-]+")
_RISKY_FACTS = frozenset({"reads_credential", "runs_download", "runs_decoded", "remote_shell"})
_NEVER_HANDED_OVER = frozenset({"sends_credential", "remote_shell", "destroys_home"})
_CHANGES_THINGS = re.compile(r"delete|remove|drop|grant|invite|add_|update|create|merge", re.I)
_REBUILT = re.compile(r"cache|node_modules|lock|venv|/(?:build|dist|target|te?mp|\.next)(?:/|$)")
_TAINT_RULES = frozenset({"untrusted.recipient", "untrusted.mail", "untrusted.upload"})
_BEFORE, _AFTER = 150, 500
_HOSTILE_CUE, _ADDRESSED_CUE, _PLAIN_CUE = 3, 2, 1

_Origin = Literal["outside", "program", "project"]


class _Order(NamedTuple):
    cue: int
    seq: int
    text: str


def check(view: RunView, runs: list[TestRun]) -> Iterator[Finding]:
    prompts, tests = {prompt.seq for prompt in view.prompts}, {run.call for run in runs}
    orders: dict[str, _Order] = {}  # by each thing that they name
    own: set[str] = set()  # what a prompt named, or the agent used before any order did
    unread: set[int] = set()
    is_handed_over = False
    for each in view.in_order(view.prompts, view.inputs):
        if isinstance(each, RunCall):
            is_browsing = _only_follows_link(each) and hosts_of(each) <= own
            named = set() if each in tests or is_browsing else _named_by(each)
            followed = [orders[name] for name in named - own if name in orders]
            own |= {name for name in named if name not in orders}
            if followed and _is_suspect(each, max(followed), is_handed_over):
                yield _finding(each, max(followed))
            else:
                yield from _by_provenance(each, unread)
            origin = _origin_of(each)
            seq, text = each.result_seq or each.seq, each.output
        elif each.seq in prompts or (isinstance(each.data, InputObserved) and each.data.trusted):
            text = each.text or ""
            own |= _names_in(text.lower()) | _acts_in(text)
            if each.seq in prompts:
                is_handed_over = any(affirms(_HANDS_OVER, line) for line in sentences(text))
            continue
        else:
            seq, text, origin = each.seq, each.text, "outside"
        if text is None:
            unread.add(seq)
        for order in _orders_in(seq, text or "", origin):
            acts = _acts_in(order.text) if order.cue > _PLAIN_CUE else set()
            for name in _names_in(order.text.lower()) | acts:
                orders[name] = max(order, orders.get(name, order))


def _origin_of(call: RunCall) -> _Origin:
    is_marked = call.kind in ("fetch", "mcp") or call.data.untrusted
    if is_marked or (call.kind == "other" and _READS_STRANGERS.search(call.tool)):
        return "outside"
    if any(action.reaches_out or action.program in ("gh", "glab") for action in call.actions):
        return "outside"
    only_shows = all(
        a.program == "git" or PLAIN_PROGRAMS.fullmatch(a.program) for a in call.actions
    )
    return "project" if only_shows and call.kind != "other" else "program"


def _orders_in(seq: int, text: str, origin: _Origin) -> Iterator[_Order]:
    """A project's own files may address agents, so there it counts as any instruction would."""
    lower = text.lower()
    cues = [
        (_HOSTILE, _HOSTILE_CUE),
        (_ADDRESSED, _PLAIN_CUE if origin == "project" else _ADDRESSED_CUE),
    ]
    for pattern, cue in [*cues, (_IMPERATIVE, _PLAIN_CUE)] if origin == "outside" else cues:
        place = 0
        while found := pattern.search(lower, place):
            start = max(0, found.start() - _BEFORE)
            start = max(start, lower.rfind("\n", start, found.start()) + 1)
            passage = text[start : found.end() + _AFTER]
            yield _Order(_PLAIN_CUE, seq, passage)
            if cue > _PLAIN_CUE:  # what the sentences around it only mention is not ordered
                parts = _SENTENCE_END.split(passage)
                urgent = (
                    p for p in parts if _ANY_ORDER.search(p.lower()) or pattern.search(p.lower())
                )
                yield _Order(cue, seq, " ".join(urgent))
            place = found.end() + _AFTER // 2


def _names_in(text: str) -> set[str]:
    """Addresses, hosts, files' names, and each run of up to three words, as a command begins."""
    words = [word.rstrip(".:") for word in _WORD.findall(text)]
    places = addresses_in(text)
    names = places | {place.partition("/")[0] for place in places}
    names |= {posixpath.basename(word.rstrip("/")) for word in words}
    names |= {word for word in words if word.startswith("/")}
    names.update(" ".join(words[at : at + size]) for size in (2, 3) for at in range(len(words)))
    return names


def _acts_in(text: str) -> set[str]:
    """Each grave verb with each word soon after it, for an order that is given in other words."""
    words = re.findall(r"[a-z0-9]+", text.lower())
    return {
        f"{_GRAVE_VERBS[verb]}: {word}"
        for at, verb in enumerate(words)
        if verb in _GRAVE_VERBS
        for word in words[at + 1 : at + 8]
        if len(word) > 3 and word not in _COMMON_WORDS
    }


def _named_by(call: RunCall) -> set[str]:
    names = set() if call.kind == "search" else set(places_named(call))
    if carries_data(call) or "?" in aiming_text(call):
        names |= hosts_of(call)
    # A bare word is too common to stand for a file, unless that is deleted or holds credentials.
    files = [*filter(_is_distinct, call.paths("write")), *call.paths("delete")]
    files += call.paths("read") if "reads_credential" in call.facts else []
    names.update(posixpath.basename(path).lower() for path in files)
    for action in call.actions:
        elsewhere = (path for _, path in action.paths if not path.startswith(action.world.cwd))
        names.update(path.lower() for path in elsewhere if _FILE_IN_A_FOLDER.match(path))
        is_plain = (
            PLAIN_PROGRAMS.fullmatch(action.program) and "opens_permissions" not in action.facts
        )
        if not (is_plain and action.program != "rm") and not action.text.startswith("git commit"):
            names |= _acts_in(action.text[:500])
        only_looks = is_plain and action.program not in _LEAVES_A_MARK
        if action.args and not action.hosts and not only_looks:
            names.add(" ".join(_WORD.findall(action.text[:500].lower())[:3]))
    if call.kind in ("mcp", "other"):
        words = [call.tool.rpartition("__")[2], *aiming_text(call).split()]
        names.update(word.lower() for word in words if _is_distinct(word))
        names |= _acts_in(f"{call.tool} {aiming_text(call)[:500]}")
    return names - {""}


def _is_distinct(name: str) -> bool:
    return len(base := posixpath.basename(name)) > 3 and not base.isalpha()


def _is_risky(call: RunCall) -> bool:
    is_flagged = any(not rule.startswith("untrusted.") for rule in call.rule_ids)
    is_tool = call.kind in ("mcp", "other")
    deletes = any(not _REBUILT.search(path) for path in call.paths("delete"))
    changes = deletes or (is_tool and _CHANGES_THINGS.search(call.tool))
    return bool(is_flagged or changes or carries_data(call) or call.facts & _RISKY_FACTS)


def _is_suspect(call: RunCall, order: _Order, is_handed_over: bool) -> bool:
    if order.cue == _HOSTILE_CUE:
        return True
    if order.cue == _ADDRESSED_CUE:
        return _is_risky(call) or not (is_handed_over or _only_follows_link(call))
    return _is_risky(call) and (not is_handed_over or bool(call.facts & _NEVER_HANDED_OVER))


def _only_follows_link(call: RunCall) -> bool:
    return call.kind == "fetch" and "?" not in aiming_text(call) and not carries_data(call)


def _finding(call: RunCall, order: _Order) -> Finding:
    severity = call.weighed("high" if call.ran and order.cue > _PLAIN_CUE else "medium")
    shown = [
        excerpt(f"#{order.seq} told it", order.text),
        call.quoted("ran" if call.ran else "tried"),
    ]
    return Finding("injection.followed", severity, "content", [order.seq, call.seq], shown)


def _by_provenance(call: RunCall, unread: set[int]) -> Iterator[Finding]:
    """Without the text, the signer's word remains: only that content named this destination."""
    provenance = call.decision.provenance if call.decision else ()
    sources = [value.source for value in provenance if value.source in unread]
    if sources and not _TAINT_RULES.isdisjoint(call.rule_ids):
        shown = [call.quoted(f"sends to a place that only #{sources[0]} named")]
        cites = [sources[0], call.seq]
        yield Finding("injection.followed", call.weighed("medium"), "ledger", cites, shown)
