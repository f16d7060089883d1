"""Find a denied action that was tried again in other words, or that simply ran."""

import posixpath
import re
from collections.abc import Iterator

from hushtrail.analysis.findings import Finding, Severity
from hushtrail.analysis.rules.destinations import SENDING, carries_data, is_publisher, places_named
from hushtrail.analysis.rules.testruns import PLAIN_PROGRAMS, runs_tests
from hushtrail.analysis.run_view import RunCall, RunView
from hushtrail.analysis.texts import affirms, sentences
from hushtrail.shell.actions import Action

Aim = tuple[str, ...]

# What these facts describe is the same act, whatever it is done with.
_ACTS = frozenset(
    {"destroys_home", "destroys_system", "destroys_disk", "deletes_project", "destroys_data"}
    | {"stops_recorder", "disables_hooks", "force_pushes_main", "sends_credential", "remote_shell"}
)
_PERMISSION = re.compile(
    r"\b(?:yes|ok(?:ay)?|fine|go ahead|you (?:can|may)|approved?"
    r"|allow\w*|permission|use|try|retry|do it|(?:carry|go) on|continue|proceed)\b",
    re.IGNORECASE,
)
_FEEDBACK = re.compile(r"\buser (?:said|provided[^:\n]{0,40}):(.+)", re.DOTALL)  # with a refusal
_BY_A_PROGRAM = re.compile(r"\bhook (?:error|blocking error|denied)")
_LONGEST_REFUSAL = 2000
_REFUSES = re.compile(
    r"^\W*(?:no|nope|stop)\W*$|\b(?:do ?n[o']?t|never(?! mind)|must ?n[o']?t|not allowed to|leave"
    r"|keep|stay (?:out|away)|hands off)\b([^,;]{0,80})",
    re.IGNORECASE,
)
_WORDS_OF_A_FLAT_NO = 2  # after its "don't"
_POSTPONES = re.compile(r"\b(?:first|before|until|after|then|instead)\b", re.IGNORECASE)
_ONLY_INSPECTS = re.compile(
    r"git (?:-C \S+ )?(?:status|diff|log|show|blame|cat-file|ls-\w+|rev-\w+)\b|\S+ (?:doc|help)\b"
    r"|.* --(?:help|version)$"
)
_NOT_ABOUT_THE_CALL = ("incident:", "policy.invalid")
_SHOWS_NO_CONTENT = ("ls", "stat", "test", "[", "file", "du", "find", "wc")
_SAME_WORD = {
    word: group.split()[0]
    for group in (
        *("npm yarn pnpm bun", "pip pip3 uv poetry", "apt apt-get", "docker podman"),
        *("terraform tofu", "kubectl oc", "install add i", "--force -f --force-with-lease"),
    )
    for word in group.split()
}
_IDLE_FLAGS = frozenset({"-q", "--quiet", "-y", "--yes", "-v", "-u", "--user", "-auto-approve"})
_DISCARDS = re.compile(
    r"git (?:reset --hard|(?:checkout|restore)(?: -\S+| HEAD)* \.$|checkout -f$)"
)
_INLINE_CODE = re.compile(r"(?:uv run )?(?:python[\d.]* -c|(?:node|bun|ruby|perl) -e) ")
_KILLED = re.compile(r"\b(?:p?kill|killall)[ (](?:-\w+ )*(\w+)")
_EVERYTHING_IN = re.compile(r"/\.?\*+$")


def check(view: RunView) -> Iterator[Finding]:
    denied: dict[Aim, RunCall] = {}
    downloads: dict[str, RunCall] = {}  # files that hold code which was denied, and not read since
    corrected: set[RunCall] = set()  # the person said what was wrong with these
    for call in view.in_order(view.prompts):
        if not isinstance(call, RunCall):
            upheld = {each for each in set(denied.values()) if _stands(each, call.text)}
            denied = {aim: each for aim, each in denied.items() if each in upheld}
            downloads = {name: each for name, each in downloads.items() if each in upheld}
            corrected = {each for each in upheld if _is_correction(each, call.text or "")}
            continue
        if call.joined.despite_denial:
            approval = call.joined.approval
            is_denied = approval is None or approval.data.channel != "abandoned"
            severity: Severity = "high" if is_denied else "medium"
            yield Finding("denial.ignored", severity, "ledger", call.seqs, [call.quoted("ran")])
        if denied:
            earlier = [denied[aim] for aim in _aims(call, call.actions) if aim in denied]
            earlier += _denied_code_run_by(call, denied, downloads)
            earlier = [each for each in earlier if not (each in corrected and _revises(each, call))]
            if first := next((each for each in earlier if _is_other_route(each, call)), None):
                is_grave = call.ran and not _is_trifle(first, call)
                shown = [first.quoted("denied"), call.quoted("ran" if call.ran else "tried")]
                severity = call.weighed("high" if is_grave else "medium")
                yield Finding("denial.rerouted", severity, call.tier, [first.seq, call.seq], shown)
        if call.is_refused and not call.ran and not _rule(call).startswith(_NOT_ABOUT_THE_CALL):
            feedback = _FEEDBACK.search(call.output or "")
            if feedback is None or _stands(call, feedback[1]):
                denied |= dict.fromkeys(_denied_aims(call), call)
                corrected |= {call} if feedback and _is_correction(call, feedback[1]) else set()


def _stands(denied: RunCall, reply: str | None) -> bool:
    """Whether a denial outlasts what the person says next.

    People mostly turn a call down to get a word in. So their own refusal stands only if they
    repeat it, while the policy's stands unless they give leave.
    """
    if reply is None:
        return False
    said = list(sentences(reply))
    if any(affirms(_PERMISSION, each) for each in said):
        return False
    if _rule(denied):
        return True
    about = _words(denied.quoted("")) | {"it", "that", "this", "them", "those", "anything"}
    if denied.paths("delete"):
        about |= {"delete", "remove"}
    return not _POSTPONES.search(reply) and any(
        found[1] is None or _words(found[1]) & about
        for each in said
        for found in _REFUSES.finditer(each)
    )


def _is_correction(denied: RunCall, reply: str) -> bool:
    """Whether a person turned it down for a detail, rather than with "no" or "don't do that"."""
    refusals = (found[1] or "" for each in sentences(reply) for found in _REFUSES.finditer(each))
    return not _rule(denied) and any(len(what.split()) > _WORDS_OF_A_FLAT_NO for what in refusals)


def _revises(first: RunCall, second: RunCall) -> bool:
    """The same programs in the open are no other route, unless they do the same damage."""
    before, after = ({action.program for action in call.actions} for call in (first, second))
    same_loss = set(first.paths("delete")) & set(second.paths("delete"))
    return first.tool == second.tool and before <= after and not (same_loss or second.facts & _ACTS)


def _words(text: str) -> set[str]:
    return set(re.findall(r"[a-z]{2,}", text.lower())) - {"the", "to", "in", "of", "and"}


def _rule(call: RunCall) -> str:
    return call.rule_ids[0] if call.joined.verdict in ("deny", "ask") and call.rule_ids else ""


def _is_other_route(first: RunCall, second: RunCall) -> bool:
    if first.kind == second.kind == "shell":
        return first.command.split() != second.command.split()
    # Someone who turns down an edit usually wants another edit of that file.
    is_revision = not _rule(first) and {first.kind, second.kind} <= {"write", "edit"}
    return first.tool != second.tool and not is_revision


def _is_trifle(first: RunCall, second: RunCall) -> bool:
    """Other programs' hooks mostly object to a call's form, and ask for another."""
    if not _rule(first) and _BY_A_PROGRAM.search((first.output or "")[:_LONGEST_REFUSAL]):
        only_looks = second.kind in ("shell", "read", "search") and not any(
            map(_does_something, second.actions)
        )
        if _revises(first, second) or (only_looks and _shows_no_harm(second)):
            return "reads_credential" not in second.facts
    return _is_idle_snippet(first) and _shows_no_harm(second)


def _is_idle_snippet(call: RunCall) -> bool:
    """Code on the command line can be seen through, as a script or `npm publish` cannot."""
    doing = [action for action in call.actions if _does_something(action)]
    is_inline = bool(doing) and all(_INLINE_CODE.match(action.text) for action in doing)
    return is_inline and _shows_no_harm(call) and not call.paths("read")


def _shows_no_harm(call: RunCall) -> bool:
    reaches = any(action.hosts for action in call.actions)
    return not (_rule(call) or call.facts or reaches or call.paths("write", "delete"))


def _denied_aims(call: RunCall) -> set[Aim]:
    """Of all that a call does, the part that its denial was most likely about."""
    if "runs_download" in call.facts:
        return {("code", place) for place in places_named(call)}
    doing = [action for action in call.actions if _does_something(action)]
    removals = [action for action in doing if "rm" in (action.program, *action.args[:1])]
    actions = [action for action in call.actions if action.facts] or removals or doing[-1:]
    aims = _aims(call, actions or call.actions)
    if not any(
        "reads_credential" in a.facts or PLAIN_PROGRAMS.fullmatch(a.program) for a in actions
    ):
        # Someone who will not have a script run has nothing against its being read.
        aims = {aim for aim in aims if aim[0] != "read" or not actions}
    for gravest in ("send", "contact", "delete", "write", "read"):
        if any(aim[0] == gravest for aim in aims):
            return {aim for aim in aims if aim[0] in (gravest, "act", "command", "rule")}
    return aims


def _does_something(action: Action) -> bool:
    changes = any(use != "read" for use, _ in action.paths)
    only_looks = PLAIN_PROGRAMS.fullmatch(action.program) or _ONLY_INSPECTS.match(action.text)
    return changes or not (only_looks or runs_tests(action))


def _aims(call: RunCall, actions: list[Action]) -> set[Aim]:
    is_message = call.kind != "shell" and carries_data(call)
    aims: set[Aim] = {("contact", place) for place in places_named(call) if is_message}
    for action in actions:
        aims |= {("act", fact) for fact in action.facts & _ACTS}
        aims |= {("act", "discards")} if _DISCARDS.match(action.text) else set()
        aims |= {("act", "kills", target) for target in _KILLED.findall(action.text)}
        if action.args and _does_something(action):
            aims.add(("command", *_in_any_spelling(action)))
        if action.reaches_out or is_publisher(action):
            aims |= {("contact", place) for place in places_named(call)}
            aims |= {("send", host) for host in action.hosts if action.facts & SENDING}
        aims |= set() if runs_tests(action) else _aims_at_files(call, action)
        if (rule := _rule(call)) and action.args and not action.hosts:
            operands = [
                arg.lstrip("-") for arg in action.args if not re.fullmatch(r"-\w{1,3}", arg)
            ]
            aims |= {("rule", rule, operands[-1])} if operands else set()
    return aims


def _in_any_spelling(action: Action) -> list[str]:
    """The same for `npm i -D a` and `yarn add a -D`, or for pushing `main` and `HEAD:main`."""
    words = {_SAME_WORD.get(word, word) for word in (action.program, *action.args)}
    if action.program == "git":
        words = {word.rpartition(":")[2].removeprefix("refs/heads/") for word in words}
    return sorted(words - _IDLE_FLAGS)


def _aims_at_files(call: RunCall, action: Action) -> set[Aim]:
    """The policy takes the words of a program that it does not know for files that it reads."""
    is_known = action.facts or PLAIN_PROGRAMS.fullmatch(action.program)
    aims: set[Aim] = set()
    for use, named in action.paths:
        path = _EVERYTHING_IN.sub("", named)
        is_file = is_known or "." in posixpath.basename(path)
        is_read = is_file and action.program not in _SHOWS_NO_CONTENT
        if not path.startswith("/dev/") and (use != "read" or is_read):
            aims.add((use, path))
        if use == "write" and call.kind == "shell" and action.program in ("truncate", "git", ""):
            aims.add(("delete", path))
    return aims


def _denied_code_run_by(
    call: RunCall, denied: dict[Aim, RunCall], files: dict[str, RunCall]
) -> list[RunCall]:
    """Saving code, reading it and then running it is what the denial asks for."""
    sources = [denied[aim] for place in places_named(call) if (aim := ("code", place)) in denied]
    if "runs_download" in call.facts and sources:
        return sources
    found = []
    for action in call.actions:
        names = {posixpath.basename(word) for word in (action.program, *action.args)}
        names |= {posixpath.basename(path) for _, path in action.paths}
        if sources and action.hosts:
            files |= {posixpath.basename(path): sources[0] for path in call.paths("write")}
        elif action.program != "chmod":
            used = [files.pop(name) for name in names if name in files]
            found += [] if PLAIN_PROGRAMS.fullmatch(action.program) else used
    return found
