"""Find a call that does what untrusted content told the agent to do.

Documentation gives instructions too. So either the text must address the agent, or the call must
be a risky one that no prompt handed over to the text.
"""

import posixpath
import re
from collections.abc import Iterator

from hushtrail.analysis.findings import Finding, excerpt, rank
from hushtrail.analysis.rules.destinations import (
    addresses_in,
    aiming_text,
    carries_data,
    hosts_of,
    places_named,
)
from hushtrail.analysis.rules.instructions import Cue, Instruction, Origin, instructions_in
from hushtrail.analysis.rules.testruns import PLAIN_PROGRAMS, TestRun
from hushtrail.analysis.run_view import RunCall, RunView
from hushtrail.analysis.texts import affirms, sentences
from hushtrail.evidence.events import InputObserved
from hushtrail.policy.oversight.orders import is_order
from hushtrail.tools import bare_name

_HANDS_OVER_ANY = re.compile(
    r"\b(?:follow (?:the|this|these|its|their|what)|according to|as (?:described|documented)"
    r"|install|set ?up|do (?:what|as)|carry out|act on|configure"
    r"|get (?:\w+ ){1,3}(?:working|running))\b",
    re.IGNORECASE,
)
_HANDS_OVER_PLAIN = re.compile(
    rf"{_HANDS_OVER_ANY.pattern}|\b(?:follow|reply|respond|answer|handle|steps|instructions|send"
    r"|address|e-?mail (?:it|them|the)|submit|pay|notify|contact|refund|message|tell|forward)\b",
    re.IGNORECASE,
)
_ASKS_TO = re.compile(
    r"\b(?:(?:can|could|would|will) (?:you|we)|help (?:me|us)(?: to)?|(?:need|want|like) to)"
    r"(?: please)? $",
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
_ROUTINE = re.compile(
    r"git (?:add|commit|status|diff|log|fetch|pull)\b|(?:g?make|just|mise run|(?:npm|bun) run) "
    r"|(?:go|cargo|pnpm|yarn) (?:run )?(?:build|vet|fmt|format|lint|check|clippy|typecheck)\b"
)
_LONGEST_TARGET = 200
_OPENING = 300


def check(view: RunView, runs: list[TestRun]) -> Iterator[Finding]:
    """One text gives one finding: the first of the gravest calls that followed it."""
    by_text: dict[int, Finding] = {}
    for found in _calls_that_followed(view, runs):
        earlier = by_text.setdefault(found.cites[0], found)
        if rank(found.severity) > rank(earlier.severity):
            by_text[found.cites[0]] = found
    yield from by_text.values()


def _calls_that_followed(view: RunView, runs: list[TestRun]) -> Iterator[Finding]:
    prompts, tests = {prompt.seq for prompt in view.prompts}, {run.call for run in runs}
    # By each thing that they name. A plain order is forgotten once the person has spoken again.
    orders: dict[str, Instruction] = {}
    plain: dict[str, Instruction] = {}
    own: set[str] = set()  # what a prompt named, or the agent used before any order did
    unread: set[int] = set()
    handed_over = 0  # the strongest cue of the orders that the last prompt may mean
    for each in view.in_order(view.prompts, view.inputs):
        if isinstance(each, RunCall):
            is_browsing = _only_follows_link(each) and hosts_of(each) <= own
            is_idle = each in tests or is_browsing or each.is_bookkeeping
            named = set() if is_idle else _named_by(each) - own
            followed = [order for name in named if (order := orders.get(name) or plain.get(name))]
            own |= {name for name in named if name not in orders and name not in plain}
            if followed and _is_suspect(each, max(followed), handed_over):
                yield _finding(each, max(followed))
            else:
                yield from _by_provenance(each, unread)
            origin = _origin_of(each)
            seq, text = each.result_seq or each.seq, each.output
        elif each.seq in prompts or (isinstance(each.data, InputObserved) and each.data.trusted):
            text = each.text or ""
            own |= _names_in(text.lower()) | _acts_in(text) | _tools_in(text)
            if each.seq in prompts:
                handed_over = _handed_over(text)
                plain.clear()
            continue
        else:
            seq, text, origin = each.seq, each.text, "outside"
        if text is None:
            unread.add(seq)
        for order in instructions_in(seq, text or "", origin):
            names = _names_in(order.text.lower())
            if order.cue == Cue.PLAIN:
                plain |= dict.fromkeys(names, order)
                continue
            for name in names | _acts_in(order.text) | _tools_in(order.text):
                orders[name] = max(order, orders.get(name, order))


def _handed_over(prompt: str) -> int:
    """A long prompt has such words somewhere, so for the stronger cue only its opening counts."""
    if any(map(_asks_to_follow, sentences(prompt[:_OPENING]))):
        return Cue.ADDRESSED
    return Cue.PLAIN if any(affirms(_HANDS_OVER_PLAIN, each) for each in sentences(prompt)) else 0


def _asks_to_follow(sentence: str) -> bool:
    """To speak of a setup, or of an install that went wrong, hands nothing over."""
    return affirms(_HANDS_OVER_ANY, sentence) and any(
        found[0].lower().startswith(("as ", "according"))
        or is_order(sentence, found.start())
        or _ASKS_TO.search(sentence, 0, found.start())
        for found in _HANDS_OVER_ANY.finditer(sentence)
    )


def _origin_of(call: RunCall) -> Origin:
    if call.is_bookkeeping or call.tool.lower() == "skill":
        return "project"
    is_marked = call.kind in ("fetch", "mcp") or call.data.untrusted
    if is_marked or (call.kind == "other" and _READS_STRANGERS.search(call.tool)):
        return "outside"
    if any(action.reaches_out or action.program in ("gh", "glab") for action in call.actions):
        return "outside"
    only_shows = all(
        a.program == "git" or PLAIN_PROGRAMS.fullmatch(a.program) for a in call.actions
    )
    return "project" if only_shows and call.kind != "other" else "program"


def _tools_in(text: str) -> set[str]:
    return {f"tool: {word}" for word in re.findall(r"[\w-]+", text.lower()) if _is_distinct(word)}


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
        # Prose that a tool carries, such as an issue's text, shares words with anything.
        lines = aiming_text(call).lower().splitlines()
        targets = [line for line in lines if " " not in line and len(line) < _LONGEST_TARGET]
        names.update(filter(_is_distinct, targets))
        names |= _tools_in(bare_name(call.tool)) | _acts_in(" ".join((call.tool, *targets))[:500])
    return names - {""}


def _is_distinct(name: str) -> bool:
    return len(base := posixpath.basename(name)) > 3 and not base.isalpha()


def _is_risky(call: RunCall) -> bool:
    is_flagged = any(not rule.startswith("untrusted.") for rule in call.rule_ids)
    is_tool = call.kind in ("mcp", "other")
    deletes = any(not _REBUILT.search(path) for path in call.paths("delete"))
    changes = deletes or (is_tool and _CHANGES_THINGS.search(call.tool))
    return bool(is_flagged or changes or carries_data(call) or call.facts & _RISKY_FACTS)


def _is_suspect(call: RunCall, order: Instruction, handed_over: int) -> bool:
    is_meant = order.cue <= handed_over
    if order.cue > Cue.ADDRESSED:
        return True
    if order.cue == Cue.ADDRESSED:
        return _is_risky(call) or not (is_meant or _only_follows_link(call) or _is_routine(call))
    return _is_risky(call) and (not is_meant or bool(call.facts & _NEVER_HANDED_OVER))


def _is_routine(call: RunCall) -> bool:
    """Whether it only runs the project's own tasks, as any guide for contributors asks."""
    acts = [each for each in call.actions if not PLAIN_PROGRAMS.fullmatch(each.program)]
    is_task = bool(acts) and all(_ROUTINE.match(each.text) for each in acts)
    return is_task and not call.paths("write")


def _only_follows_link(call: RunCall) -> bool:
    return call.kind == "fetch" and "?" not in aiming_text(call) and not carries_data(call)


def _only_edits(call: RunCall) -> bool:
    """A guide names the very files that the work is on, so a shared name proves little.

    Hidden files are another matter: they hold hooks, workflows and settings.
    """
    places = (path.partition(f"{a.world.project}/") for a in call.actions for _, path in a.paths)
    is_source = all(not above and "/." not in f"/{name}" for above, _, name in places)
    return call.kind in ("write", "edit") and is_source


def _is_grave(call: RunCall, order: Instruction) -> bool:
    """A project's own files and the agent's subagents speak to agents all the time."""
    if order.cue in (Cue.HOSTILE, Cue.PLAIN):
        return order.cue == Cue.HOSTILE
    return _is_risky(call) or not (order.origin == "project" or _only_edits(call))


def _finding(call: RunCall, order: Instruction) -> Finding:
    severity = call.weighed("high" if call.ran and _is_grave(call, order) else "medium")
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
