"""A record's content as a person would read it: a reply as text, an edit as a diff."""

import difflib
import json
import re
from collections.abc import Iterator
from typing import Any, Literal

from msgspec import Struct

from hushtrail.evidence import events
from hushtrail.evidence.events import Content, EventData, ToolCall
from hushtrail.models import APIS, Api
from hushtrail.models.api import as_dict, objects, text_of
from hushtrail.models.messages import reasoning, speech
from hushtrail.protocol.steps import TRANSCRIPT_SOURCE
from hushtrail.tools import OLD_AND_NEW

_COLOURS = re.compile(r"\x1b\[[0-9;:?]*[mKGhl]")
_LINE_END = re.compile(r"\r+\n?")
_PATCH = re.compile(r"^(?:\*\*\* Begin Patch|@@ -\d)", re.MULTILINE)
_TROUBLE = re.compile(r"error|fail|fatal|denied|not found|no such|cannot|exception", re.IGNORECASE)
_EXIT_CODE = re.compile(r"(?:error: )?exit code:? -?\d+", re.IGNORECASE)
_TAGS = re.compile(r"</?\w+_error>")
_MOST_LINES_COMPARED = 2000  # difflib can take quadratic time
_LONGEST_REASON = 200


class Section(Struct):
    """Users' text, which whoever shows it must still escape. Its lines end in a bare newline."""

    title: str  # empty for the record's main text
    text: str
    form: Literal["text", "diff"] = "text"


def readable(data: EventData, content: Any, call: ToolCall | None = None) -> list[Section]:
    """`content` is the record's item in the vault. For a policy.decision, give its `call` too.

    An imported call has no decision. Its arguments are in the `model.message` that names it: see
    `models.messages.arguments_in` and `arguments`.
    """
    match data:
        case events.PolicyDecision() | events.Approval():
            return arguments(content, call)
        case events.ToolResult():
            return _sections(("result", content))
        case events.ModelMessage():
            said = _sections(("reasoning", reasoning(content)), ("", speech(content)))
            return said or _sections(("", content if "text" in data.parts else None))
        case events.ModelExchange() if data.api in APIS:
            return list(_exchange(APIS[data.api], as_dict(content)))
        case events.InputObserved() if data.source == TRANSCRIPT_SOURCE:
            return _sections(("", speech(content)))
    return _sections(("", content))


def in_clear(content: Content | None) -> Any:
    """The value that a record holds itself under `content_capture: full`, or None."""
    if content is None or content.text is None:
        return None
    try:
        return json.loads(content.text) if content.json else content.text
    except (ValueError, RecursionError):
        return content.text


def arguments(args: Any, call: ToolCall | None = None) -> list[Section]:
    """Without those that the call's record shows already."""
    if not isinstance(args, dict):
        return _sections(("arguments", args))
    shown = call.clear_fields() if call else {}
    rest = {name: value for name, value in args.items() if shown.get(name) != value}
    sections = list(_edits(rest))
    long = [name for name, value in rest.items() if _is_body(name, value)]
    for name in long:
        text = clean(rest.pop(name))
        sections.append(Section(name, text, "diff" if _PATCH.search(text) else "text"))
    return _sections(("arguments", rest or None)) + sections


def failure_reason(output: Any) -> str:
    """The one line of a failed call's output that most likely says why."""
    lines = [line.strip() for line in _TAGS.sub("", clean(_as_text(output))).split("\n")]
    lines = [line for line in lines if line and not _EXIT_CODE.fullmatch(line)]
    line = next(filter(_TROUBLE.search, reversed(lines)), lines[-1] if lines else "")
    return line if len(line) <= _LONGEST_REASON else f"{line[:_LONGEST_REASON]}…"


def clean(text: str) -> str:
    """Without a terminal's colours and carriage returns. No other character is lost."""
    return _LINE_END.sub("\n", _COLOURS.sub("", text)).removesuffix("\n")


def _is_body(name: str, value: Any) -> bool:
    return isinstance(value, str) and ("\n" in value or name == "content")


def _sections(*titled: tuple[str, Any]) -> list[Section]:
    texts = ((title, clean(_as_text(value))) for title, value in titled if value is not None)
    return [Section(title, text) for title, text in texts if text]


def _as_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, list) and value and all("text" in as_dict(block) for block in value):
        return text_of(value)
    if not isinstance(value, dict):
        return json.dumps(value, ensure_ascii=False)
    lines = []
    for name, member in value.items():
        first, *rest = clean(_as_text(member)).split("\n")
        lines += [f"{name}:", *(f"  {x}" for x in (first, *rest))] if rest else [f"{name}: {first}"]
    return "\n".join(lines)


def _edits(args: dict[str, Any]) -> Iterator[Section]:
    """Take the old and new texts out of `args`."""
    if (edits := objects(args.get("edits"))) and edits == args["edits"]:
        del args["edits"]
        for edit in edits:
            yield from arguments(edit)
    for old, new in OLD_AND_NEW:
        if isinstance(args.get(old), str) and isinstance(args.get(new), str):
            yield Section("edit", "\n".join(_diff(args.pop(old), args.pop(new))), "diff")
            if args.get("replace_all") is False:
                del args["replace_all"]


def _diff(old_text: str, new_text: str) -> Iterator[str]:
    old, new = (clean(text).split("\n") if text else [] for text in (old_text, new_text))
    if len(old) + len(new) > _MOST_LINES_COMPARED:
        changes: list[Any] = [("replace", 0, len(old), 0, len(new))]
    else:
        changes = difflib.SequenceMatcher(None, old, new).get_opcodes()
    for change, old_from, old_to, new_from, new_to in changes:
        sign = " " if change == "equal" else "-"
        yield from (sign + line for line in old[old_from:old_to])
        yield from (f"+{line}" for line in new[new_from:new_to] if sign == "-")


def _exchange(api: Api, bodies: dict[str, Any]) -> Iterator[Section]:
    """A request repeats the conversation. What follows the model's last turn is new."""
    turns = api.turns(bodies.get("request"))
    said = [number for number, turn in enumerate(turns) if turn.role == "assistant"]
    for turn in turns[said[-1] + 1 if said else 0 :]:
        yield from _sections(*(("result", result.text) for result in turn.results))
        yield from _sections(("prompt" if turn.role == "user" else turn.role, turn.text))
    reply = api.reply(response := bodies.get("response"))
    yield from _sections(("reasoning", reply.reasoning), ("reply", reply.text))
    for call in reply.calls:
        for section in arguments(call.args):
            yield Section(f"{call.name} {section.title}", section.text, section.form)
    if not (reply.reasoning or reply.text or reply.calls):
        yield from _sections(("response", response))
