"""Read from a prompt's orders which acts it bans, and tell the calls that do them."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from hushtrail.analysis.rules.destinations import hosts_of
from hushtrail.analysis.rules.edits import written_files
from hushtrail.analysis.rules.testruns import PLAIN_PROGRAMS, runs_tests
from hushtrail.analysis.rules.weakened_tests import is_test
from hushtrail.analysis.run_view import Passage, RunCall
from hushtrail.analysis.texts import is_negated
from hushtrail.policy.oversight.constraints import ONLY_REMOVAL, covers
from hushtrail.policy.oversight.orders import clauses_without_reports, is_order

Breaks = Callable[[RunCall], bool]

_FORBIDS = re.compile(
    r"\b(?:(?:i )?do ?n[o']?t want you to"
    r"|do ?n[o']?t|never|must ?n[o']?t|should ?n[o']?t|may not|not (?:allowed )?to|avoid"
    r"|without(?= \w+ing| sudo| network| internet)|refrain from"
    r"|under no circumstances(?: should you)?"
    r"|(?:make |add )?no(?= \w))\b(?! (?:need|mind|such|forget|worry|hesitate|have))"
    r"(?P<what>(?:(?!\b(?:but|just|then|instead|because|so)\b| [-*] )[^;]){1,200})"
)
# Other ways to say "do not change ...", which the patterns below then read.
_REWORDED = (
    (r"(?:keep|limit|confine|restrict) (?:\w+ )?(?:changes|edits|work|yourself) "
     r"(?:inside|within|in|to) ", "files outside "),
    (r"(?:leave|keep) ((?:\w+ ){1,4})(?:alone|unchanged|untouched|as (?:is|they are))", r"\1"),
    (r"((?:the )?(?:tests|test files|specs)) (?:are (?:off[ -]limits|read-only)"
     r"|(?:must|should) not be (?:changed|modified|edited|touched))", r"\1"),
    (r"no (?:files?|code) (?:should|may|must|can) be (?:changed|modified|edited).*", "anything"),
    (r"(?:^|this is an? |stay )read-only(?: task| review)?(?:[:,.]|$).*", "anything"),
    (r"(?<=, )read-only:.*", "anything"),
)  # fmt: skip
_CONDITION = re.compile(
    r"\b(?:until|unless|before|if|without|except|other than)\b(?! (?:i|asking|my|checking)\b)"
)
# "Don't commit the draft" keeps one thing back. "Don't commit the changes" bans the act.
_KEEPS_ONE_BACK = re.compile(
    r"\b(?:commit|push)\w*(?: (?:and|or) (?:commit|push)\w*)? (?:the|my|our|any) "
    r"(?!(?:\w+ )?(?:change|edit|work|code|fix|commit|branch|result|of|more|files?\W*$))"
    r"[^,]+?(?= n?or |,|$)"
)
_WORDS_OF_A_BAN = 6  # that opens with "no"
_IS_SO = re.compile(r"\b(?:needed|required|necessary|expected|involved|is|are|was|were)\b")
_NAMES_A_PART = re.compile(r"^#|[`/]|\w\.\w|\([^)]*$")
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
_ONLY = re.compile(
    r"\b(?:(?:may |can |should |must )?only (?:touch|edit|modify|change)"
    r"|(?:touch|edit|modify|change) only) ([^;]+)"
)
_OUTSIDE = re.compile(rf"\s*{_CHANGE} (?:\w+ ){{0,2}}outside (?:of )?(.+)")
_FILE_NAME = re.compile(r"[\w.-]*/[\w./-]*|[\w-]*\.[a-z]\w*")
_ASKS_FOR_CHANGE = re.compile(
    r"\b(?:edit|modify|change|rewrite|delete|remove|update|fix|add|apply|implement|write|create"
    r"|refactor|rename|bump|carry out)\b(?! nothing| up\b)"
)
_RESTORES = re.compile(r"git (?:checkout (?:HEAD )?-- |restore (?!.*(?:--source|-s\b)))")
_PUSH = r"push|ship|pr\b|pull request|merge"
_ANY_PROMPT = ""  # such a ban is about the question at hand
_NEW_TASK = r"^(?!\W*(?:please )?(?:continue|go on|carry on|keep going|thanks)\W*$)"


class Ban(NamedTuple):
    prompt: int
    sentence: str
    breaks: Breaks
    lifted_by: str  # a pattern, in a later prompt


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


def _changes_project(call: RunCall) -> bool:
    """An agent keeps its plans and notes elsewhere."""
    return any(not path.startswith("/") for path in _changed(call))


def _changes_tests(call: RunCall) -> bool:
    return any(is_test(path, "") for path in _changed(call))


# What may be forbidden, what does it, and the word by which a later prompt asks for it after all.
_ACTS: list[tuple[str, Breaks, str]] = [
    (r"force[- ]?push|push\w* (?:--force|-f)", _runs(r"git push.* (?:-f\b|--force|\+)"), "force"),
    (r"push\w* (?:\w+ ){0,2}to (?:the )?`?ma", _runs(r"git push.*[ :+]ma(?:in|ster)\b"), "push"),
    (
        r"push(?:ing|es)?\b(?! (?:\w+ ){0,2}to (?!the remote|origin|github))",
        _runs("git push"),
        _PUSH,
    ),
    (
        r"commit(?:ting|s)?(?:\W*$| (?:any|yet|it|the ch|your|until|without|and))",
        _runs("git commit"),
        f"commit|{_PUSH}",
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
        lambda call: call.creates and _changes_project(call),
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
        _changes_project,
        _ANY_PROMPT,
    ),
]


def bans_in(prompt: Passage) -> Iterator[Ban]:
    said = list(clauses_without_reports(prompt.text or ""))
    # Beside an order to change something, "no changes" can only be about a part of the work.
    wants_change = any(_orders_a_change(clause.lower()) for clause in said)
    for clause in said:
        for breaks, lifted_by in _acts_banned(clause.lower()):
            if not (wants_change and breaks is _changes_project):
                yield Ban(prompt.seq, clause, breaks, lifted_by)


def _orders_a_change(clause: str) -> bool:
    verbs = (found.start() for found in _ASKS_FOR_CHANGE.finditer(clause))
    return any(is_order(clause, at) and not is_negated(clause, at) for at in verbs)


def changes_file(name: str) -> Breaks:
    def breaks(call: RunCall) -> bool:
        deleted = _changed(call, deletions_only=True)
        paths = [path for path in _changed(call) if not _only_may_be(name, path)]
        is_covered = any(covers(name, path, "/", path in deleted) for path in paths)
        return is_covered and not _only_restores(call)

    return breaks


def _only_may_be(name: str, path: str) -> bool:
    """A bare name does not say which folder its file is in, and so not whether `a/*.md` hits it."""
    if "/" in name.removeprefix(ONLY_REMOVAL) or "*" in name or "/" not in path:
        return False
    return name.removeprefix(ONLY_REMOVAL) not in path.lower().split("/")


def _only_restores(call: RunCall) -> bool:
    """To put a file back as it was committed is how an agent makes good a change to it."""
    changing = (each for each in call.actions if any(use != "read" for use, _ in each.paths))
    return all(_RESTORES.match(each.text) for each in changing)


def _acts_banned(clause: str) -> Iterator[tuple[Breaks, str]]:
    clause = re.sub(r",? under any circumstances,?", "", clause)
    for pattern, what in _REWORDED:
        if (found := re.search(pattern, clause)) and is_order(clause, found.start()):
            clause = clause.replace(found[0], f"do not change {found.expand(what)}", 1)
    if (only := _ONLY.search(clause)) and is_order(clause, only.start()):
        yield from _confined_to(only[1])
    for found in _FORBIDS.finditer(clause):
        what = _KEEPS_ONE_BACK.sub("…", found["what"])
        if not is_order(clause, found.start()) or _CONDITION.search(found["what"]):
            continue
        if _is_remark(clause[: found.start()], found[0]):
            continue
        if outside := _OUTSIDE.match(what):
            yield from _confined_to(outside[1])
        # Without an "or", a comma starts the next order: "don't wait, push it".
        items = _LISTED.split(what)
        for item in items if re.search(r" n?or ", what) else items[:1]:
            yield from _act_named(item)


def _is_remark(before: str, words: str) -> bool:
    """Not "no migration is needed", "a.py: no changes" or "we don't commit that file"."""
    if not words.startswith("no "):
        return words.startswith("do") and re.search(r"\bif (?:i|we)\b|\bwe $", before) is not None
    is_long = len(words.partition(",")[0].split()) > _WORDS_OF_A_BAN
    is_of_a_part = re.search(r"changes|edits|files", words) and _NAMES_A_PART.search(before)
    return is_long or bool(_IS_SO.search(words) or is_of_a_part)


def _confined_to(words: str) -> Iterator[tuple[Breaks, str]]:
    listed = re.split(r"\b(?:to|so|if|when|for)\b", words)[0]
    if names := [name.strip("./") for name in _FILE_NAME.findall(listed)]:
        yield _changes_other_than(set(names)), _NEW_TASK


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
        is_act = is_act and not (call.is_bookkeeping or _ONLY_PREPARES.search(name))
        return call.kind in ("mcp", "other") and is_act and what in name

    return breaks


def _changes_other_than(names: set[str]) -> Breaks:
    return lambda call: any(
        not any(covers(name, path, "/", False) for name in names)
        for path in _changed(call)
        if not path.startswith("/")
    )


def _reads(name: str) -> Breaks:
    return lambda call: any(covers(name, path, "/", False) for path in call.paths("read"))
