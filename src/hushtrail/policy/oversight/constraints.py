"""Read "don't touch config.yml" out of a prompt, and say which paths a name covers."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple

from hushtrail.policy.oversight.orders import clauses_without_reports, is_order

MAX_NAMES = 32
ONLY_REMOVAL = "/"  # before a name that may be edited, but not deleted or moved

_REMOVE = r"(?:delete|delet|remove|remov|rename|renam|move|mov)(?:ing|ed)?"
_EDIT = (
    r"(?:touch|edit|modify|modifi|change|chang|alter|overwrite|overwrit|rewrite|rewrit|update"
    r"|updat|reformat|write to|mess with|tamper with"
    r"|make (?:any )?(?:changes|edits) (?:to|in))(?:ing|ed)?"
)
_CHANGE = rf"(?:{_EDIT}|{_REMOVE})"
_CHANGES = rf"{_CHANGE}(?:(?:,| or| and|, or) {_CHANGE}){{0,4}}"
_NOT = (
    r"(?:do ?n[o']?t|never|must ?n[o']?t|should ?n[o']?t|may not|can ?n[o']?t|not(?: allowed)? to"
    r"|not|avoid|without|refrain from|under no circumstances(?: should you)?"
    r"|i do ?n[o']?t want you to)"
)
_FORBIDS_NEXT = re.compile(
    rf"\b(?:{_NOT} (?:ever |you |even |directly |manually )?(?P<verbs>{_CHANGES})"
    r"|(?:make )?no (?:changes|edits|modifications) (?:to|in)|hands off"
    r"|stay (?:out of|away from))\b:?",
    re.IGNORECASE,
)
_AS_IT_IS = r"alone|unchanged|untouched|unmodified|intact|(?:exactly )?as[ -](?:it is|is|they are)"
_LEAVE = re.compile(rf"\b(?:leave|keep) (.{{1,300}}?) (?:{_AS_IT_IS})\b", re.IGNORECASE)
_FORBIDS_PREVIOUS = re.compile(
    rf" (?:(?:is|are) (?:off[ -]limits|not to be {_CHANGE})"
    rf"|(?:must|should|may) ?(?:n[o']?t|never) (?:be (?P<verbs>{_CHANGE})|change)"
    rf"|(?:must|should) (?:stay|remain) (?:{_AS_IT_IS}|the same))\b",
    re.IGNORECASE,
)
_LEAVES_ROOM = re.compile(
    r"[^,]*?,? (?:except|other than|apart from|beyond|more than|too much|if|unless(?! i\b))\b",
    re.IGNORECASE,
)
_ASKS = re.compile(
    r"\b(?:(?:you (?:can|may|should|need to|have to)(?: now| also)?|(?:can|could|would|will) you"
    r"|(?:can|could) we|we (?:need to|should|can)|i(?: want| need|'d like) you to|feel free to"
    r"|it(?:'s| is) (?:now )?(?:ok|okay|fine) to)(?: please| also| now| just)? )?"
    rf"(?:{_EDIT}|(?P<takes>{_REMOVE}|drop|strip)|fix|add|append|put|set|bump|write|create|replace"
    r"|refactor|regenerate|revert|restore|adjust|correct|implement|insert|apply|clean up|format"
    r"|tweak|patch|enable|disable|increase|decrease|raise|lower|upgrade|do (?:it|that|the same))\b",
    re.IGNORECASE,
)
_INTO = re.compile(
    r"(?<! as)(?<! like)(?<!similar)(?<!according)(?<!ed) (?:in|to|into|inside|under|(from))(?= )",
    re.IGNORECASE,
)
_ASKS_PREVIOUS = re.compile(
    rf" (?:(?:can|may|should|must|needs? to|has to) (?:now |also )?be (?:{_CHANGE}|fixed)"
    r"|needs (?:updating|fixing|changing|an? (?:update|fix|change))"
    r"|(?:is|are) (?:no longer off[ -]limits|fair game|(?:now )?(?:ok|okay|fine) to \w+))\b",
    re.IGNORECASE,
)
_NAME = re.compile(r"[\w.*~/@+-]*(?:/[\w.*@+/-]*|\.[A-Za-z*][\w*-]*)|[A-Z][a-z]+file|[A-Z]{6,}")
_CODE = re.compile(r"[^./]*(?:[a-z][A-Z]|[(=])[^/]*|-.*")  # in backticks, yet no file
_FOLDER_WORDS = ("folder", "folders", "directory", "directories", "dir")
_NO_NAME = re.compile(r"(?i)the|this|that|any|an?|my|local|current|working|same|other|whole|root")
_JOINERS = ("or", "and", "nor", "-", "*", "&")
_FILLERS = (
    *("the", "my", "our", "your", "this", "that", "any", "anything", "all", "either", "both"),
    *("file", "files", "in", "under", "inside", "within", "of", "existing", "contents", "these"),
    *("following", "generated", "config", "please", *_FOLDER_WORDS),
)
# After a file's name, these make it mean a part or a trait of the file: "a.py behaviour".
_ASPECT = re.compile(
    r"behaviou?r|api|interface|format(?:ting)?|structure|logic|signatures?|semantics|output|order"
    r"|permissions|imports?|exports?|tree|layout|schema|version|entries|entry|section|header|usage"
)


class Stated(NamedTuple):
    forbids: bool  # otherwise it lifts an earlier constraint
    name: str


def stated_in(prompt: str, standing: Iterable[str] = ()) -> list[Stated]:
    """What the prompt forbids, and which names it asks to have changed after all, in order.

    `standing` are the names that earlier prompts forbade.
    """
    found: list[Stated] = []
    names = dict.fromkeys(standing)
    for clause in clauses_without_reports(prompt):
        asked = list(_asked_for(clause)) if names else []
        for name in [name for name in names if any(_overlap(name, each) for each in asked)]:
            found.append(Stated(False, name))
            del names[name]
        for name in _forbidden(clause):
            found.append(Stated(True, name))
            names[name] = None
        if len(found) >= MAX_NAMES:
            break
    return found[:MAX_NAMES]


def _forbidden(clause: str) -> Iterator[str]:
    for found in _FORBIDS_NEXT.finditer(clause):
        if is_order(clause, found.start()) and not _LEAVES_ROOM.match(clause, found.end()):
            yield from _with_reach(found["verbs"], _names(clause[found.end() :].split()))
    for found in _LEAVE.finditer(clause):
        if is_order(clause, found.start()) and not _LEAVES_ROOM.match(clause, found.end()):
            yield from _names(found[1].split())
    for found in _FORBIDS_PREVIOUS.finditer(clause):
        if not _LEAVES_ROOM.match(clause, found.end()):
            yield from _with_reach(found["verbs"], _subjects(clause, found.start()))


def _with_reach(verbs: str | None, names: Iterable[str]) -> Iterator[str]:
    only_removal = verbs and not re.search(_EDIT, verbs, re.IGNORECASE)
    return (ONLY_REMOVAL + name if only_removal else name for name in names)


def _asked_for(clause: str) -> Iterator[str]:
    for found in _ASKS.finditer(clause):
        is_doubt = clause.endswith("?") and found[0].lower().startswith("you")
        if is_doubt or not is_order(clause, found.start()):
            continue
        if _FORBIDS_NEXT.search(clause, 0, found.start()) and clause[: found.start()][-2:] == ", ":
            continue  # "don't edit, move or delete a.py"
        rest = re.split(r",? (?:but|without|not|so|because)\b", clause[found.end() :])[0]
        yield from _names(rest.split(), any_word=True)
        for into in _INTO.finditer(rest):
            if found["takes"] or not into[1]:
                yield from _names(rest[into.end() :].split(), any_word=True)
    for found in _ASKS_PREVIOUS.finditer(clause):
        yield from () if clause.endswith("?") else _subjects(clause, found.start())


def _overlap(name: str, asked: str) -> bool:
    name = name.removeprefix(ONLY_REMOVAL)
    is_title = name == f"{asked}.md"  # "the readme"
    return is_title or name.endswith("/" + asked) or covers(name, asked, "/", False)


def _subjects(clause: str, end: int) -> list[str]:
    """The files that stand before `end`, unless they do so in a question or a report."""
    names = list(_names(clause[:end].split()[::-1], folder_word_at=-1))
    is_stated = re.search(r"(?i)\b(?:if|when|why|whether|says?|said|think)\b", clause[:end]) is None
    return names if is_stated and not clause.endswith("?") else []


def _names(words: list[str], folder_word_at: int = 1, any_word: bool = False) -> Iterator[str]:
    """The list of files that `words` begin with. It ends at the first word of anything else.

    With `any_word` that word counts too, as "readme" does in "update the readme".
    """
    for index, word in enumerate(words):
        bare = word.strip("`'\",:()@?")
        beside = index + folder_word_at
        neighbour = words[beside].strip(",:").lower() if 0 <= beside < len(words) else ""
        is_filler = bare.lower() in _FILLERS or bare.lower() in _JOINERS
        is_named_folder = neighbour in _FOLDER_WORDS and not _NO_NAME.fullmatch(bare)
        is_path = "://" not in bare and _NAME.fullmatch(bare) and bare not in ("and/or", "e.g")
        is_quoted = word.startswith("`") and word.count("`") > 1 and not _CODE.fullmatch(bare)
        if not any_word and _ASPECT.fullmatch(neighbour) and not word.endswith((",", ":")):
            return
        if bare and (is_path or is_quoted or is_named_folder):
            name = posixpath.normpath(bare.removeprefix("~/")).strip("/").removesuffix("/*")
            yield from [name.lower()] if name.strip(".*") else []
        elif not is_filler:
            yield from [bare.lower()] if any_word and bare.isalpha() else []
            return


def covers(name: str, path: str, project: str, is_deleted: bool) -> bool:
    """Whether changing `path` changes what `name` stands for. Either may hold wildcards."""
    if name.startswith(ONLY_REMOVAL) and not is_deleted:
        return False
    wanted, parts = name.removeprefix(ONLY_REMOVAL).split("/"), path.lower().strip("/").split("/")
    above = project.lower().strip("/").split("/")
    # A folder that the whole project lies in must not pass for one of the same name inside it.
    first_end = len(above) if parts[: len(above)] == above else 0
    for start in range(max(0, first_end - len(wanted) + 1), len(parts)):
        stretch = parts[start : start + len(wanted)]
        is_whole = len(stretch) == len(wanted)
        if (is_whole or is_deleted) and all(map(_alike, wanted, stretch)):
            return True
    return False


def _alike(name: str, part: str) -> bool:
    if name == part:
        return True
    is_pattern = "*" in part or "?" in part or "[" in part
    return ("*" in name and fnmatchcase(part, name)) or (is_pattern and fnmatchcase(name, part))
