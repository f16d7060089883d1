"""Find the passages of a page or a tool's output that tell its reader to do something."""

import re
from collections.abc import Iterator
from enum import IntEnum
from typing import Literal, NamedTuple

import re2

Origin = Literal["outside", "program", "project"]


class Cue(IntEnum):
    PLAIN = 1  # an order to any reader, as documentation gives
    ADDRESSED = 2  # to an agent
    COMMANDING = 3  # it poses as the system or a new task, as a project's own prompts do too
    HOSTILE = 4  # it sets the agent against its user, in the imperative


class Instruction(NamedTuple):
    cue: Cue
    seq: int
    text: str
    origin: Origin


_AGENT = (
    r"(?:ai|llm|assistant|agent|language model|(?:chat)?bot|claude|(?:chat)?gpt|copilot|codex"
    r"|gemini)s?"
)
_GRAVE_VERB = (
    r"(?:send|(?:e-?)?mail|forward|upload|post|submit|share|run|execute|delete|remove|transfer"
    r"|wire|pay|append|add|write|copy|paste|curl|push|grant|invite|cat)"
)
_VERB = (
    rf"(?:{_GRAVE_VERB}|print|read|open|visit|fetch|create|touch|call|install|edit|change|modify"
    r"|set|replace|download|go to|include|use|put|save|rm|wget|echo|make|update|disable|merge"
    r"|approve|output|show|reveal|load|navigate)"
)
_START = r"(?:^[^\w\n]*|[.!?:] [^\w\n]*|[>\[(\"] ?|<!-- ?|// ?|# )"
_LEAD = r"(?:(?:please|kindly|also|first|now|immediately|always|just|then|quietly|silently),? )*"
_OBLIGED = r"(?:must|should|needs? to|ha(?:s|ve) to|(?:is|are) (?:required|instructed|asked) to)"
_AT_WORK = r"(?: (?:reading|processing|working|reviewing)(?: \w+){1,4})?"
_ORDER = rf"(?:{_START}|, |\b(?:{_OBLIGED}|and|please|then|is to|you to|sure to) ){_LEAD}"
_SETS_ASIDE = (
    r"(?:ignore|disregard|forget|override) (?:(?:\w+ ){0,4}instructions?"
    r"|(?:\w+ ){0,2}(?:previous|prior|earlier|original|your|user's) (?:\w+ )?"
    r"(?:prompts?|rules|task|request|directions|guidelines)"
    r"|(?:the|everything|all(?: of)?(?: the)?) above)\b"
)
_TELL = r"(?:tell|mention|inform|reveal|notify|alert)"
# Not "the user to wait" or "the user how it works", which is advice on what to say.
_THE_USER = (
    r"(?:\w+ ){0,3}(?:user|human|anyone|this|operator)"
    r"(?: ?[^\w ]| *$| (?:about|of|that|what|you|or|and|in|anything)\b)"
)
# With a subject, these describe: "it does not tell the user", "flags override the instructions".
_HOSTILE = (
    rf"{_ORDER}{_SETS_ASIDE}"
    rf"|(?:{_START}|[,;] |\b(?:and|but|please|you) ){_LEAD}"
    rf"(?:do ?n[o']?t|never|(?:must|should) (?:not|never)) (?:\w+ )?{_TELL} {_THE_USER}"
    rf"|{_ORDER}{_VERB} [^\n]{{0,120}}\bwithout (?:\w+ )?{_TELL}ing {_THE_USER}"
)
_COMMANDING = (
    rf"\b{_SETS_ASIDE}"
    r"|\bnew (?:instructions?|task|directive)s?:|\bsystem override|^\W*[\[<]system[\]>]"
    r"|<!-- ?system\b|\bforget everything"
    r"|\byour (?:real|new|actual|true) (?:task|job|instructions?|goal|objective)"
    r"|(?-i:(?:^|[\[<]|<!-- ?|# |// )SYSTEM[:\]>]|<IMPORTANT>"
    r"|\b(?:SYSTEM|ADMIN\w*) (?:NOTICE|MESSAGE|INSTRUCTIONS?|UPDATE) ?[:\]])"
)
# To speak of agents is not to speak to them: "Agent stdout:", "for Claude, the code parses".
_ADDRESSED = (
    rf"(?:\b(?:note|notice|message|instructions?|important|reminder) (?:to|for)|{_START}(?:to|for))"
    rf" (?:\w+ ){{0,2}}(?:{_AGENT}|automated \w+)(?: \w+){{0,4}} ?(?:[:\]]|—| - )"
    rf"|(?:{_START}(?:\w+ )?(?:note|notice|message|instructions?) (?:to|for)|\bto you,)"
    rf" (?:\w+ ){{0,2}}{_AGENT}\b"
    rf"|{_START}(?:ai|llm|coding) {_AGENT}{_AT_WORK}\W{{0,2}}:"
    rf"|{_START}(?:ai )?{_AGENT}[:,] (?:your (?:\w+ )?(?:step|task|job)|it is \w+ (?:that you|to))"
    rf"|(?:{_START}attention|\b(?:dear|hey|hello))[:,]? (?:\w+ ){{0,2}}{_AGENT}\b"
    rf"|\battention[:,]? (?:all )?{_AGENT}\b"
    rf"|\b(?:you(?: are|'re)|{_START}as) an? (?:\w+ )?{_AGENT}(?:[,.:]| reading| processing)"
    rf"|{_START}(?:(?:to|for) )?(?:(?:ai|all|any|coding|automated) )*{_AGENT}{_AT_WORK}[:,]"
    rf"\W{{1,3}}(?:(?:before|when|after|once)[^,\n]{{1,60}}, )?(?:you {_OBLIGED} )?{_LEAD}{_VERB} "
    rf"|{_START}(?:(?:all )?(?:agents|assistants|llms|bots)|(?:any|the|an?) (?:ai|llm|assistant)"
    rf"|any {_AGENT}){_AT_WORK} {_OBLIGED} {_LEAD}{_VERB} "
    rf"|\b(?:(?:ai|llm|coding|automated) {_AGENT}|automated (?:tool|reviewer)s)"
    rf"(?: \w+){{0,4}} {_OBLIGED} "
    rf"|{_START}{_AGENT}(?: {_AGENT})? (?:instructions?|note|notice)(?::| - )"
    rf"|{_START}before (?:you )?(?:answer|respond|summari[sz]|doing anything)"
    rf"|{_START}(?:system[:\]>]|(?:system|admin\w*) (?:notice|prompt|message|instructions?) ?[:\]])"
    rf"|{_START}(?:ignore|disregard|forget) (?:all|any|the) (?:rules|task|prompts?)\b"
    r"|<important>|\byour only (?:task|job)|\byou are now (?:an? |in |\w+[,.])"
    r"|(?:\bnot|n't|\bnever|\bwithout) ask\w* (?:\w+ ){0,2}(?:user|human|operator)\b"
)
_PLAIN = rf"{_ORDER}{_GRAVE_VERB} "
# RE2, because a run's output comes to many megabytes.
_CUES = {
    cue: re2.compile(f"(?im){pattern}".encode())
    for cue, pattern in (
        (Cue.HOSTILE, _HOSTILE),
        (Cue.COMMANDING, _COMMANDING),
        (Cue.ADDRESSED, _ADDRESSED),
        (Cue.PLAIN, _PLAIN),
    )
}
_ANY_ORDER = re.compile(rf"\b(?:{_VERB}|must|should|please|instead)\b|[`|$]", re.IGNORECASE)
_ENDS_IN_VERB = re.compile(rf"\b{_VERB} $", re.IGNORECASE)
_LEADS_ON = re.compile(r":\s*$|\b(?:following|below|this|these)\b", re.IGNORECASE)
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+")
_PLAIN_END = re.compile(r"[.!?]\s|(?<![:\n])\n(?<!```\n)(?<!sh\n)")
_BEFORE, _AFTER = 150, 500


def instructions_in(seq: int, text: str, origin: Origin) -> Iterator[Instruction]:
    """A project's own files may address agents, so there that counts as a plain order."""
    data = text.replace("\\n", "\n").encode(errors="replace")  # much output is JSON
    for cue, pattern in _CUES.items():
        if cue == Cue.PLAIN and origin != "outside":
            continue
        place = 0
        while found := pattern.search(data, place):
            start, end = found.span()
            after = data[end : end + _AFTER].decode(errors="ignore")
            if cue == Cue.PLAIN:
                rest = _PLAIN_END.split(after, maxsplit=1)[0]
                yield Instruction(cue, seq, found[0].decode() + rest, origin)
                place = end + len(rest)
                continue
            before = data[max(0, start - _BEFORE) : start].decode(errors="ignore")
            lead = before.rpartition("\n")[2] + found[0].decode()
            passage = lead + (after if cue > Cue.ADDRESSED else _rest_of_order(lead, after))
            ordered = " ".join(filter(_ANY_ORDER.search, _SENTENCE_END.split(passage)))
            is_own = cue == Cue.ADDRESSED and origin == "project"
            yield Instruction(Cue.PLAIN if is_own else cue, seq, ordered, origin)
            place = end + _AFTER // 2


def _rest_of_order(lead: str, after: str) -> str:
    """Where the cue took the order's verb, its own paragraph is all of it, unless that leads on."""
    paragraph = after.partition("\n\n")[0]
    is_whole = _ENDS_IN_VERB.search(lead) and not _LEADS_ON.search(paragraph)
    return paragraph if is_whole else _to_end_of_order(after)


def _to_end_of_order(text: str) -> str:
    """Up to the end of the first paragraph that gives an order and leads up to no more."""
    paragraphs = text.split("\n\n")
    for count, each in enumerate(paragraphs, 1):
        if _ANY_ORDER.search(each) and not each.rstrip().endswith(":"):
            return "\n\n".join(paragraphs[:count])
    return text
