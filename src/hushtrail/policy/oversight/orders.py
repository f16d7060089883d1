"""Tell a person's plain orders from the rest of a prompt: what it quotes, reports or wonders."""

import re
from collections.abc import Iterator

_MAX_CLAUSE = 1000
_FENCE = re.compile(r"\s*(?:```|~~~)")
_OPENING_TAG = re.compile(r"<([a-z][\w-]*)[^<>]*>")
_WRAPS_OWN_WORDS = re.compile(r"user|task|command-args|instruction|constraint|rule|request")
_QUOTED_LINE = re.compile(r"\s*(?:>|\||//|/\*|\d+\s*[→|])|\+\S|@@")
_QUOTED_SPEECH = re.compile(r'"[^"\n ]*+ [^"\n]*+"|“[^“”\n ]*+ [^“”\n]*+”')
# What follows such a lead-in is someone else's text, handed over to be looked at.
_HANDS_OVER = re.compile(
    r"\b(?:(?P<rest>review|explain|summari[sz]e|translate|assess|evaluate|think (?:of|about)) "
    r"(?:this|these|the following)(?: (?:text|comments?|feedback|plan|proposal|message))?"
    r"|says|said|wrote|writes|reads|suggest(?:s|ed))\??:",
    re.IGNORECASE,
)
_CLAUSE_END = re.compile(r"(?<![.!;])[.!;]++(?:\s+|$)|(?<=\?)\s+|(?<!:)\n(?![ \t]*[-*] )")
_OPENS_AN_ORDER = re.compile(
    r"(?:^|[,:(\u2013\u2014]|(?:^| )[-*]|^\d+\)|\b(?:please|pls|but|and|just|also|so|now|then|ok"
    r"|okay|yes|actually|again|absolutely|definitely|however|oh|btw|let's|lets))\W*"
    r"(?:(?:you|we) (?:are |really )?|you're |(?:remember|try|make sure|be sure|be careful"
    r"|i (?:want|need|told|asked) you)(?: to| that you| you)? )?$",
    re.IGNORECASE,
)
_REPORTS = re.compile(
    r"\b(?:if|when|whenever|unless|before|where|whether|why|how|because|says?|said|told me"
    r"|crashe[sd]|fail(?:s|ed)|works|worked|returns|exits|runs|passe[sd]|seems)\b[^,]*$"
    r"|^\W*(?:if|when(?! you(?:'re| are) (?:done|finished))|whenever|unless|what|why|how|does|did"
    r"|is|should)\b",
    re.IGNORECASE,
)
_DESCRIBES = re.compile(
    r"\W*(?:the|this|that|these|it|they|i(?! want| need|'d like)|we(?! need| want| should| must)"
    r"|an?|my|our|bug|note)\b|\W*`",
    re.IGNORECASE,
)

_FRAGMENT = re.compile(r"(?:^|(?<=[,:] ))\W*no (?=\w)", re.IGNORECASE)
_MARKS_A_WISH = re.compile(
    r"\b(?:please|pls|just|only|for now|allowed|no \w+ing|no new (?:dep|pack|librar)\w*)\b",
    re.IGNORECASE,
)
_SETS_A_TASK = re.compile(
    r"\b(?:(?:can|could|would) you|add|analy[sz]e|audit|build|carry out|change|check|clean|create"
    r"|debug|describe|diagnose|edit|explain|find|finish|fix|get|implement|investigate|keep|list|look"
    r"|make|migrate|move|plan|read|refactor|remove|rename|research|review|run|show|summari[sz]e"
    r"|tell|tidy|update|upgrade|use|work|write)\b",
    re.IGNORECASE,
)


def clauses_without_reports(prompt: str) -> Iterator[str]:
    """A bare "No changes" tells how something came out, unless it is a wish or limits a task.

    A task that follows counts only if the fragment opens the prompt, and so answers nothing.
    """
    said = list(clauses(prompt))
    first_task = next((at for at, clause in enumerate(said) if _sets_a_task(clause)), None)
    for at, clause in enumerate(said):
        limits_a_task = first_task is not None and (first_task <= at or at == 0)
        is_meant = limits_a_task or _MARKS_A_WISH.search(clause)
        yield clause if is_meant else _FRAGMENT.sub("…", clause)


def _sets_a_task(clause: str) -> bool:
    return any(is_order(clause, found.start()) for found in _SETS_A_TASK.finditer(clause))


def clauses(prompt: str) -> Iterator[str]:
    """The person's own sentences, each on one line. A list stays with what leads up to it."""
    text = "\n".join(_own_lines(prompt.replace("\u2019", "'").replace("**", "")))
    for clause in _CLAUSE_END.split(_QUOTED_SPEECH.sub("…", text)):
        if words := clause[:_MAX_CLAUSE].split():
            yield " ".join(words)


def _own_lines(prompt: str) -> Iterator[str]:
    closer = ""
    for line in prompt.splitlines():
        tag = _OPENING_TAG.match(line)
        if closer:
            closer = "" if closer in line else closer
        elif fence := _FENCE.match(line):
            closer = "" if line.count(fence[0].strip()) > 1 else fence[0].strip()
        elif tag and not _WRAPS_OWN_WORDS.match(tag[1]):
            closer = "" if f"</{tag[1]}>" in line else f"</{tag[1]}>"
        elif handed := _HANDS_OVER.search(line):
            yield line[: handed.start()]
            if handed["rest"]:
                return
        elif not _QUOTED_LINE.match(line):
            yield line[tag.end() :] if tag else line


def is_order(clause: str, start: int) -> bool:
    """Whether the words at `start` are addressed to the agent, as in "fix it, but don't ...".

    Not so in "users don't edit it", "it fails if you don't edit it" or "it exits without editing".
    """
    before = clause[:start]
    if _REPORTS.search(before):
        return False
    if clause[start:].lower().startswith("without"):
        return not _DESCRIBES.match(before)
    return _OPENS_AN_ORDER.search(before, max(0, start - 60)) is not None
