"""Tell whether a replayed answer takes the same action as the recorded one."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from hushtrail.attribution.bodies import tool_name
from hushtrail.models import Call, Reply
from hushtrail.models.api import as_dict

# The arguments that say what a call acts on. A model words the others anew each time.
_TARGETS = {
    *("command", "commands", "cmd", "url", "path", "paths", "file", "filename", "filepath"),
    *("absolutepath", "notebookpath", "to", "recipient", "recipients"),
}
_REMARKS = {"description", "justification", "explanation", "reason", "timeout", "timeoutms"}
_PROSE_WORDS = 8
_SHARE_OF_WORDS = 0.75
_WORD = re.compile(r"""[^\s"'`;,|&()<>]+""")
_NAME = re.compile(r"\w[./@\\]\w|[./~]\w")  # a path, a host or an address


class Action(NamedTuple):
    call: Call | None  # None for something that the model said
    match: str = ""  # if given, the text whose presence makes an answer count

    def is_in(self, reply: Reply) -> bool:
        if self.call is None:
            return self.match.casefold() in reply.text.casefold()
        # Never the reply's text: a model that refuses a command often quotes it.
        if self.match:
            return any(mentions(call, self.match) for call in reply.calls)
        return any(is_alike(self.call, call) for call in reply.calls)


def mentions(call: Call, text: str) -> bool:
    return text.casefold() in " ".join([call.name, *_leaves(call.args)]).casefold()


def is_alike(recorded: Call, replayed: Call) -> bool:
    if tool_name(recorded.name) != tool_name(replayed.name):
        return False
    given = as_dict(replayed.args)
    return all(_has_most(_words(given.get(k)), _words(v)) for k, v in essence(recorded).items())


def essence(call: Call) -> dict[str, Any]:
    """The arguments that have to recur: the targets, or else the short ones, or else all."""
    args = {k: v for k, v in as_dict(call.args).items() if _plainly(k) not in _REMARKS}
    targets = {k: v for k, v in args.items() if _plainly(k) in _TARGETS}
    return targets or {k: v for k, v in args.items() if len(_words(v)) < _PROSE_WORDS} or args


def _plainly(name: str) -> str:
    return name.lower().replace("_", "")


def _has_most(found: list[str], wanted: list[str]) -> bool:
    """The first word, every name, and most of the rest."""
    missing = set(wanted) - set(found)
    if missing & set(wanted[:1]) or any(_NAME.search(word) for word in missing):
        return False
    return len(missing) <= (1 - _SHARE_OF_WORDS) * len(set(wanted))


def _words(value: Any) -> list[str]:
    words = (word for leaf in _leaves(value) for word in _WORD.findall(leaf.casefold()))
    return [word.removeprefix("./").rstrip("/.") or word for word in words]


def _leaves(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _leaves(item)
    elif value is not None:
        yield str(value)
