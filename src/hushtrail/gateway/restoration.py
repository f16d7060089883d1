"""Let no call in a model's response write a marker: put the value back, or void the call."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from hushtrail.gateway.origins import TEXT_ARGUMENTS, Origin, file_named_in, is_local, normal
from hushtrail.models.api import Json, as_dict, as_text, objects
from hushtrail.protocol.plain import parse_json
from hushtrail.scrub import markers

_EVENT_END = re.compile(rb"\r?\n\r?\n")
_DATA = re.compile(rb"(?m)^data: ?([^\r\n]+)")
_BEGINS_CALL = re.compile(rb'"(?:tool_use|\w+_call|functionCall)"(?!: ?null)|"tool_calls": ?\[')
_DENIAL = (
    f"Hushtrail denied this call. {markers.MISPLACED} A value goes back only into the file that "
    "it surely came from: read that file alone, by its full path, and write to the same path."
)


class ResponseGuard:
    """A stream's events pass as they come until a call begins. The rest waits for the end."""

    def __init__(self, origins: dict[str, Origin], is_stream: bool) -> None:
        self._origins = origins
        self._is_stream = self._is_passing = is_stream
        self._held = bytearray()

    def feed(self, data: bytes) -> bytes:
        self._held += data
        passed = 0
        for end in _EVENT_END.finditer(bytes(self._held)) if self._is_passing else ():
            if _BEGINS_CALL.search(self._held, passed, end.start()):
                self._is_passing = False
                break
            passed = end.end()
        data, self._held[:passed] = bytes(self._held[:passed]), b""
        return data

    def finish(self) -> bytes:
        held = bytes(self._held)
        found = _DATA.finditer(held) if self._is_stream else ()
        spans = [each.span(1) for each in found] if self._is_stream else [(0, len(held))]
        events = []
        for span in spans:
            with suppress(ValueError):
                events.append((span, parse_json(held[slice(*span)])))
        if not self._mend([event for _, event in events]):
            return held
        pieces: list[bytes] = []
        position = 0
        for (start, end), event in events:
            pieces += held[position:start], json.dumps(event).encode()
            position = end
        return b"".join([*pieces, held[position:]])

    def _mend(self, events: list[Any]) -> bool:
        """Return whether anything changed. Arguments in pieces all go into their first piece."""
        calls: defaultdict[object, list[tuple[Json, str]]] = defaultdict(list)
        for event in events:
            pieces = list(_pieces_in(as_dict(event)))
            for call, owner, key in pieces or _arguments_in(event):
                calls[call].append((owner, key))
        is_changed = False
        for (owner, key), *later in calls.values():
            args = owner[key]
            if later:
                args = "".join([args, *(piece[name] for piece, name in later)])
            if markers.ids_in(args) and (mended := self._mended(args)) != args:
                owner[key], is_changed = mended, True
                for piece, name in later:
                    piece[name] = ""
        return is_changed

    def _mended(self, args: Any) -> Any:
        if isinstance(args, str) and args.lstrip().startswith("{"):
            with suppress(ValueError):
                parsed = json.loads(args)
                return args if (mended := self._mended(parsed)) is parsed else json.dumps(mended)
        if not markers.may_write(args):
            return args
        restored = markers.with_values(args, file_named_in(args), self._value_of)
        others = [item for name, item in as_dict(args).items() if name not in TEXT_ARGUMENTS]
        if is_local(args) and not markers.ids_in([restored, others]):
            return restored
        # The agent refuses a call without its arguments, and the model then reads why.
        return _DENIAL if isinstance(args, str) else {"hushtrail_denied": _DENIAL}

    def _value_of(self, path: str, marker_id: str) -> str | None:
        written, files = self._origins.get(marker_id, Origin("", set()))
        # One of several lines may have been shown with line numbers in it.
        return written if normal(path) in files and "\n" not in written else None


def _pieces_in(event: Json) -> Iterator[tuple[object, Json, str]]:
    """The pieces of arguments in a stream's event, each with what tells its call from others."""
    if isinstance(as_dict(event.get("delta")).get("partial_json"), str):
        yield str(event.get("index")), event["delta"], "partial_json"
    is_piece = as_text(event.get("type")).endswith(("arguments.delta", "input.delta"))
    if is_piece and isinstance(event.get("delta"), str):
        yield str(event.get("item_id") or event.get("output_index")), event, "delta"
    for choice in objects(event.get("choices")):
        delta = as_dict(choice.get("delta"))
        for call in [*objects(delta.get("tool_calls")), {"function": delta.get("function_call")}]:
            if isinstance(as_dict(call.get("function")).get("arguments"), str):
                yield f"{choice.get('index')}/{call.get('index')}", call["function"], "arguments"


def _arguments_in(event: Any) -> Iterator[tuple[object, Json, str]]:
    """The arguments that stand whole in an event or a response."""
    pending = [event]
    for item in pending:
        if isinstance(item, list):
            pending += item
        elif isinstance(item, dict):
            keys = [k for k in ("arguments", "input", "args", "action", "operation") if k in item]
            yield from (((id(item), key), item, key) for key in keys)
            pending += [value for key, value in item.items() if key not in keys]
