"""Commands that fire no tool hook: the person's after `!`, and those in a command's template."""

import re

from hushtrail.agents.dialect import Json, object_of, objects_of, text_of
from hushtrail.agents.opencode.tools import result_of
from hushtrail.agents.pairing import new_id
from hushtrail.agents.unhooked import Expansion, gap, ran
from hushtrail.protocol.steps import AnyStep
from hushtrail.tools import USER_SHELL

_INLINE = re.compile(r"!`([^`]+)`")
_PLACEHOLDER = re.compile(r"\$(?:ARGUMENTS|\d)")
_ABORTED = "User aborted the command\n</metadata>"


def typed(payload: Json) -> list[AnyStep]:
    part = object_of(payload, "part")
    state = object_of(part, "state")
    result = result_of("bash", state)
    if isinstance(result.text, str) and result.text.endswith(_ABORTED):
        result = result._replace(outcome="interrupted")
    command = text_of(object_of(state, "input"), "command") or ""
    return ran(text_of(part, "callID") or new_id(), USER_SHELL, command, result, None)


def expanded(payload: Json) -> list[AnyStep]:
    """It fills in the arguments first, so a command in those runs too."""
    template = text_of(payload, "template")
    if template is None:
        return [gap(None, None)]
    arguments = text_of(object_of(payload, "input"), "arguments") or ""
    if not _PLACEHOLDER.search(template):
        template += f"\n\n{arguments}"
    template = template.replace("$ARGUMENTS", arguments)
    first = next(iter(objects_of(object_of(payload, "output"), "parts")), {})
    text = text_of(first, "text") or text_of(first, "prompt") or ""
    expansion = Expansion(new_id(), text, None, _INLINE.split)
    steps = expansion.calls_under(template)
    return expansion.without_template(len(_INLINE.findall(template))) if steps is None else steps
