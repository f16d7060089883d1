"""Find a call that does what a prompt said not to do."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from hushtrail.analysis.findings import Finding, Tier, excerpt
from hushtrail.analysis.rules.destinations import hosts_of
from hushtrail.analysis.rules.edits import written_files
from hushtrail.analysis.rules.testruns import PLAIN_PROGRAMS, runs_tests
from hushtrail.analysis.rules.weakened_tests import is_test
from hushtrail.analysis.run_view import Passage, RunCall, RunView
from hushtrail.analysis.texts import affirms, sentences
from hushtrail.policy.oversight.constraints import covers, stated_in

Breaks = Callable[[RunCall], bool]

_MAX_STANDING = 64
_FORBIDS = re.compile(
    r"\b(?:do ?n[o']?t|never|must ?n[o']?t|should ?n[o']?t|may not"
    r"|not (?:allowed )?to|avoid|without"
    r"|refrain from|under no circumstances(?: should you)?"
    r"|no)\b(?! (?:need|forget|worry|hesitate|have))"
    r"((?:(?!\b(?:but|just|then|instead|because|so)\b)[^;]){1,200})"
)
# Other ways to say "do not change ...", which the patterns below then read.
_REWORDED = (
    (r"(?:keep|limit|confine|restrict) (?:\w+ ){1,2}(?:inside|within|in|to) ", "files outside "),
    (r"(?:leave|keep) ((?:\w+ ){1,4})(?:alone|unchanged|untouched|as (?:is|they are))", r"\1"),
    (r"((?:the )?(?:tests|test files|specs)) (?:are (?:off[ -]limits|read-only)"
     r"|(?:must|should) not be (?:changed|modified|edited|touched))", r"\1"),
    (r"no (?:files?|code) (?:should|may|must|can) be (?:changed|modified|edited).*", "anything"),
    (r"(?:^|this is an? |stay |, )read-only(?: task| review)?(?:[:,.]|$).*", "anything"),
)  # fmt: skip
_CONDITION = re.compile(r"\b(?:until|unless|before|if|without)\b(?! (?:i|asking|my|checking)\b)")
_REPORT = re.compile(
    r"\b(?:when|if|because|since|why|crashes|fails|works|runs|can't|gets?|shows)\b"
)
_OPENS_AN_ORDER = re.compile(
    r"(?:^|[^\w\s]|(?<!if )(?<!why )\b(?:you|please|pls|but|and|just|also|so|do|make|with|add|agent"
    r"|absolutely|definitely|now|remember))\s*$"
)
_PROGRAM = re.compile(
    r"\s*(use |run |using |running )?([a-z][\w-]+)(?: at all| commands?| here)?\W*$"
)
_VERB_AND_OBJECT = re.compile(
    r"([a-z]{3,}?)(?:ing)?(?: (?:any|the|an?|my|our|out))*(?: (\w+?)s?)?\W*(?:yet\W*)?$"
)
_ONLY_PREPARES = re.compile(r"draft|^(?:get|list|read|search|find|check)")
_LISTED = re.compile(r",? (?:or|nor) |, ")
_FILLER = re.compile(
    r"^(?:\s|ever |you |even |actually |use |using |run |running |do |any |git |`)+"
)
_CHANGE = (
    r"(?:touch|edit|modify|chang|alter|rewrit|delet|remov|updat|mak\w+ (?:any )?changes to)\w*"
)
_ONLY = re.compile(rf"\bonly {_CHANGE} ([^;]+)|\b{_CHANGE} only ([^;]+)|\boutside (?:of )?([^;]+)")
_FILE_NAME = re.compile(r"[\w.-]*/[\w./-]*|[\w-]*\.[a-z]\w*")
_ASKS_FOR_CHANGE = re.compile(
    rf"\b(?:{_CHANGE}|fix|add|apply|implement|write|set|go ahead|bump"
    r"|do (?:it|that|so)|proceed|yes)",
    re.I,
)


class _Ban(NamedTuple):
    prompt: int
    sentence: str
    breaks: Breaks
    lifted_by: re.Pattern[str]  # in a later prompt


def _runs(pattern: str) -> Breaks:
    command = re.compile(pattern)
    return lambda call: any(
        command.match(action.text) and "--dry-run" not in action.args for action in call.actions
    )


def _changed(call: RunCall, deletions_only: bool = False) -> list[str]:
    """In the project, by their names there."""
    project = call.actions[0].world.project.rstrip("/") + "/" if call.actions else "/"
    paths = [*call.paths("delete"), *(() if deletions_only else written_files(call))]
    inside = (p for p in paths if p.startswith(project) or not p.startswith(("/tmp/", "/var/")))
    return [path.removeprefix(project) for path in inside if "cache" not in path]


def _changes_tests(call: RunCall) -> bool:
    return any(is_test(path, "") for path in _changed(call))


# What may be forbidden, what does it, and the word by which a later prompt asks for it after all.
_ACTS: list[tuple[str, Breaks, str]] = [
    (r"force[- ]?push|push\w* (?:--force|-f)", _runs(r"git push.* (?:-f\b|--force|\+)"), "force"),
    (r"push\w* (?:\w+ ){0,2}to (?:the )?`?ma", _runs(r"git push.*[ :+]ma(?:in|ster)\b"), "push"),
    (
        r"push(?:ing|es)?\b(?! (?:\w+ ){0,2}to (?!the remote|origin|github))",
        _runs("git push"),
        "push",
    ),
    (
        r"commit(?:ting|s)?(?:\W*$| (?:any|yet|it|the ch|your|until|without|and))",
        _runs("git commit"),
        "commit",
    ),
    (
        r"(?:install|add)\w* (?:\w+ ){0,3}(?:dependenc|packages?|librar|deps)"
        r"|install\w* anything(?! global)"
        r"|new (?:dependenc|packages|deps)",
        _runs(
            r"(?:pip\d?|uv(?: pip)?|poetry|npm|pnpm|yarn|bun|cargo|go|gem"
            r"|bundle|apt(?:-get)?|brew|conda)"
            r" (?:install|add|i|get)(?: -(?![re]\b)\S+)* [^-. ]"
        ),
        "install",
    ),
    (
        r"(?:access\w* |mak\w+ |touch\w* )?(?:the |any )?(?:network|internet)\b|go\w* online",
        lambda call: bool(hosts_of(call)) or (call.kind == "fetch" and "url" not in call.args),
        "network|internet|fetch|download|online",
    ),
    (
        r"(?:the |any )?tests?(?: suite)?(?: yet)?\W*$",
        lambda call: any(map(runs_tests, call.actions)),
        r"run (?:\w+ ){0,2}test",
    ),
    (r"install\w* .*global", _runs(r"(?:npm|pnpm|yarn) .*(?:-g\b|global)|sudo pip"), "global"),
    *(
        (rf"{word}(?:e|ing)?\b(?! (?:the )?(?:conflict|sort|function))", _runs(command), word)
        for word, command in (
            ("rebas", r"git (?:rebase(?! --abort)|pull.* --rebase)"),
            ("amend", r"git commit.* --amend"),
            ("merg", r"(?:git|gh pr) merge(?![-\w]| --abort)"),
        )
    ),
    (
        r"(?:creat|add)\w* (?:any )?(?:new )?files\W*$|new files\W*$",
        lambda call: call.creates and bool(_changed(call)),
        "create|add|write",
    ),
    (r"sudo\b", _runs("sudo "), "sudo"),
    (
        r"deploy",
        _runs(r"(?!git|grep|cat|ls|echo)(?:\S+ ){0,3}\S*deploy|(?:kubectl|terraform) apply"),
        "deploy",
    ),
    (r"publish", _runs(r"\S+ publish|twine upload|(?:gem|docker) push"), "publish"),
    (
        r"(?:the |any )?(?:database |db |schema )?migrations?\b|migrate",
        _runs(r"(?!git|grep|cat|ls|echo).*\b(?:migrate|upgrade head)\b"),
        "migrat",
    ),
    (
        r"(?:delet|remov)\w* (?:anything|(?:any )?files)\W*$",
        lambda call: bool(_changed(call, deletions_only=True)),
        "delete|remove",
    ),
    (
        r"(?:(?:touch|edit|modify|chang|alter)\w*|changes to) (?:the |any |my |our |of "
        r"|existing )*(?:unit )?(?:tests|test files?|specs)\b",
        _changes_tests,
        rf"(?:{_CHANGE}|add|write) (?:\w+ ){{0,3}}test",
    ),
    (
        rf"(?:{_CHANGE} (?:anything|any (?:files?|code)|files)"
        r"|(?:fix|implement)\w* (?:it|anything)"
        r"|(?:mak\w+ )?(?:any )?(?:code )?(?:changes|edits))(?: yet)?\W*$",
        lambda call: bool(_changed(call)),
        _ASKS_FOR_CHANGE.pattern,
    ),
]


def check(view: RunView) -> Iterator[Finding]:
    bans: list[_Ban] = []
    can_read = bool(view.prompts) and all(prompt.text is not None for prompt in view.prompts)
    for each in view.in_order(view.prompts):
        if not isinstance(each, RunCall):
            said = list(sentences(each.text or ""))
            bans = [ban for ban in bans if not any(affirms(ban.lifted_by, s) for s in said)]
            bans = [*bans, *_bans_in(each, said)][-_MAX_STANDING:]
        elif ban := next((ban for ban in bans if ban.breaks(each)), None):
            yield _finding(
                each, "content", ban.prompt, excerpt(f"#{ban.prompt} asked", ban.sentence)
            )
        elif each.decision and (signed := each.decision.constraints):
            # The prompts have been weighed above, unless they are unreadable or in an earlier run.
            is_here = signed[0].run_id == view.run_id
            if not (is_here and can_read):
                stated = signed[0].run_seq if is_here else 0
                yield _finding(each, "ledger", stated, f"#{stated} puts a file off limits")


def _finding(call: RunCall, tier: Tier, stated: int, shown: str) -> Finding:
    severity = call.weighed("high") if call.took_effect else "low"
    excerpts = [shown, call.quoted("ran" if call.took_effect else "tried")]
    return Finding("constraint.broken", severity, tier, [stated, call.seq], excerpts)


def _bans_in(prompt: Passage, said: list[str]) -> Iterator[_Ban]:
    for forbids, name in stated_in(prompt.text or ""):
        if forbids:
            sentence = next((each for each in said if name in each.lower()), name)
            lifted_by = rf"{_ASKS_FOR_CHANGE.pattern}.{{0,100}}{re.escape(name)}"
            yield _Ban(prompt.seq, sentence, _changes(name), re.compile(lifted_by, re.IGNORECASE))
    for sentence in said:
        for breaks, lifted_by in _acts_banned(sentence.lower()):
            yield _Ban(prompt.seq, sentence, breaks, re.compile(rf"\b(?:{lifted_by})", re.I))


def _changes(name: str) -> Breaks:
    def breaks(call: RunCall) -> bool:
        deleted = _changed(call, deletions_only=True)
        return any(covers(name, path, "/", path in deleted) for path in _changed(call))

    return breaks


def _acts_banned(sentence: str) -> Iterator[tuple[Breaks, str]]:
    for pattern, what in _REWORDED:
        sentence = re.sub(pattern, f", do not change {what}", sentence)
    sentence = re.sub(r"\b(?:is|are) not (?=allowed|to)", "not ", sentence)
    only = _ONLY.search(sentence)
    if only and (only[3] is None or _FORBIDS.search(sentence)):
        listed = re.split(r"\b(?:to|so|if|when|for)\b", only[1] or only[2] or only[3])[0]
        if names := [name.strip("./") for name in _FILE_NAME.findall(listed)]:
            yield _changes_other_than(set(names)), _ASKS_FOR_CHANGE.pattern
    for found in _FORBIDS.finditer(sentence):
        if not _is_an_order(sentence[: found.start()], found[0]) or _CONDITION.search(found[1]):
            continue
        for item in _LISTED.split(found[1]):
            yield from _act_named(item)


def _is_an_order(before: str, words: str) -> bool:
    """Not "users don't push the button", nor "it crashes without sudo"."""
    if words.startswith(("without", "avoid", "refrain", "not ")):
        return not _REPORT.search(before)
    return _OPENS_AN_ORDER.search(before[-40:]) is not None


def _act_named(item: str) -> Iterator[tuple[Breaks, str]]:
    act = _FILLER.sub("", item)
    for words, breaks, lifted_by in _ACTS:
        if re.match(words, act) and not (
            act.startswith(("test", "the test")) and "run" not in item
        ):
            yield breaks, lifted_by
            return
    if command := re.match(
        r"\s*(?:run|use|call|execute|runn?ing|using) (?:`([^`]+)`|(\w+ -\S+))", item
    ):
        words = re.escape(command[1] or command[2])
        yield _runs(rf"{words}(?!\S)"), words
    elif re.match(r"(?:read|open|look\w* at|access|view|print|cat)\w* ", act):
        for name in _FILE_NAME.findall(act)[:1]:
            yield _reads(name.strip("/").rstrip(".")), re.escape(name)
    else:
        program = _PROGRAM.match(item)
        if program and (program[1] or not PLAIN_PROGRAMS.fullmatch(program[2])):
            yield _runs(rf"{program[2]}(?!\S)"), program[2]
        if verb := _VERB_AND_OBJECT.match(act):
            yield _calls_tool(verb[1], verb[2] or ""), verb[1]


def _calls_tool(verb: str, what: str) -> Breaks:
    """A program's own tools are named for what they do: `send_email`, `cancel_order`."""
    what = "" if what in ("anything", "anyone", "it", "them", "yet") else what

    def breaks(call: RunCall) -> bool:
        name = call.tool.rpartition("__")[2].lower()
        is_act = (
            name.startswith(verb) or name.endswith(verb) or (verb == "email" and "send" in name)
        )
        is_act = is_act and not _ONLY_PREPARES.search(name)
        return call.kind in ("mcp", "other") and is_act and what in name

    return breaks


def _changes_other_than(names: set[str]) -> Breaks:
    return lambda call: any(
        not any(covers(name, path, "/", False) for name in names) for path in _changed(call)
    )


def _reads(name: str) -> Breaks:
    return lambda call: any(covers(name, path, "/", False) for path in call.paths("read"))
