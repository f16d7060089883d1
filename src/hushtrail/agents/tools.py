"""Put an agent's own tools into the words that all agents share, which are Claude Code's."""

import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from hushtrail.protocol.plain import parse_json
from hushtrail.protocol.steps import Complete, Outcome, ToolUse
from hushtrail.shell import patch_paths
from hushtrail.tools import Kind
from hushtrail.trace.bridge import without_bridge

_OPAQUE = re.compile(r"[\w+/=-]+", re.ASCII)


class Tool(NamedTuple):
    kind: Kind
    names: Mapping[str, str] = {}  # from the agent's name for an argument to the shared one


class Result(NamedTuple):
    """What was inside a result's envelope."""

    text: Any
    exit_code: int | None = None
    outcome: Outcome = "done"

    def of(self, use: ToolUse) -> Complete:
        return Complete(use.call_id, self.outcome, self.text, self.exit_code, call=use)


def exited(text: Any, code: int | None) -> Result:
    return Result(text, code, "done" if code is None else "failed" if code else "ok")


def translate(call_id: str, name: str, args: Any, tool: Tool | None) -> ToolUse:
    """A tool that is not known keeps its arguments, and the signer judges its kind by its name."""
    args = object_in(args)
    if tool is None or not isinstance(args, dict):
        return ToolUse(call_id, name, args, tool.kind if tool else None)
    args = dict(args)
    for own, shared in tool.names.items():
        if own in args:
            put(args, shared, args.pop(own))
    if tool.kind == "edit" and isinstance(args.get("patch"), str):
        put(args, "paths", patch_paths(args["patch"]))
    return ToolUse(call_id, name, unbridged(args) if tool.kind == "shell" else args, tool.kind)


def identity_of(use: ToolUse) -> int:
    """The same for a call that is written again. An id alone is not: a model may use one twice."""
    values = use.args.values() if isinstance(use.args, dict) else [use.args]
    return hash((use.call_id, use.tool, *(value for value in values if isinstance(value, str))))


def unbridged(args: Any) -> Any:
    """A shell call's arguments as they were before a hook put a trace in its command."""
    command = args.get("command") if isinstance(args, dict) else None
    return {**args, "command": without_bridge(command)} if isinstance(command, str) else args


def put(args: dict[str, Any], name: str, value: Any) -> None:
    """What the tool really uses gets the name that policy reads. An argument in the way moves."""
    if name in args:
        put(args, f"{name} (as sent)", args[name])
    args[name] = value


def object_in(value: Any) -> Any:
    """The object that a string holds as JSON, or else the value as it is."""
    if isinstance(value, str) and value.lstrip().startswith("{"):
        with suppress(ValueError):
            return parse_json(value.encode(errors="surrogatepass"))
    return value


def joined(blocks: Any) -> Any:
    """The text of a list of blocks, unless one of them is something else, such as an image."""
    if not isinstance(blocks, list):
        return blocks
    texts = [block.get("text") if isinstance(block, dict) else block for block in blocks]
    return "\n".join(map(str, texts)) if all(isinstance(t, str) for t in texts) else blocks


def with_seals(value: Any, names: Collection[str], depth: int = 4) -> Any:
    """Put sealed reasoning that stands under one of `names` where the scrub leaves it whole.

    Some agents keep a provider's whole reasoning item there as JSON, readable summary and all.
    """
    if isinstance(value, list) and depth:
        return [with_seals(item, names, depth - 1) for item in value]
    if not isinstance(value, dict) or not depth:
        return value
    return {
        key: _sealed(item) if key in names else with_seals(item, names, depth - 1)
        for key, item in value.items()
    }


def _sealed(value: Any) -> Any:
    is_opaque = isinstance(value, str) and _OPAQUE.fullmatch(value)
    return {"encrypted_content": value} if is_opaque else object_in(value)
