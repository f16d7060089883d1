"""Keep secrets out of a request to a model."""

import threading
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from hushtrail.client.session import Session
from hushtrail.errors import HushtrailError
from hushtrail.gateway.origins import Origin, file_shown_by, keeps_its_folder
from hushtrail.hook.shield import WHOLE
from hushtrail.models.api import Call, Json, Turn, as_dict, as_text, objects
from hushtrail.models.capture import files_named_by
from hushtrail.protocol import requests
from hushtrail.protocol.plain import plain, plain_text
from hushtrail.protocol.steps import ToolUse, Withheld
from hushtrail.scrub import markers

_REMEMBERED = 4096


class Shielded(NamedTuple):
    request: Any  # None if nothing had to change
    origins: dict[str, Origin]  # by marker
    stops: bool = False  # its new prompt holds a secret


class _Result(NamedTuple):
    owner: Json
    key: str
    call_id: str


class RequestShield:
    """Threads may share it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._written: dict[str, str] = {}  # each secret's marker id, for when the signer is away
        self._told: dict[tuple[str, str | None, str], None] = {}

    def over(self, session: Session, request: Any, turns: list[Turn]) -> Shielded:
        """`request` is used up. An agent sends its whole history each time, so all is read."""
        prompt, results = _new_prompt(request, turns), list(_results_in(request))
        calls = _calls_of(results, turns)
        passages = [
            requests.Passage(result.owner[result.key], _uses(call))
            for result, call in zip(results, calls, strict=True)
        ]
        for result in results:
            result.owner[result.key] = ""
        try:
            *each, typed, rest = session.withhold(
                [*passages, requests.Passage(prompt), requests.Passage(request)]
            )
        except (HushtrailError, OSError):
            for result in results:
                result.owner[result.key] = {"error": WHOLE} if result.key == "response" else WHOLE
            with self._lock:
                return Shielded(_without(request, dict(self._written)), {})
        if typed.written:
            self._tell(session, [("prompt", None, typed)])
            return Shielded(None, {}, stops=True)

        request = rest.value if rest.written else request
        origins: dict[str, Origin] = {}
        stays = keeps_its_folder(call for turn in turns for call in turn.calls)
        for result, call, sent, got in zip(
            _results_in(request), calls, passages, each, strict=True
        ):
            result.owner[result.key] = got.value if got.written else sent.value
            for marker_id, written in got.written:
                origin = origins.setdefault(marker_id, Origin(written, set()))
                if call and (file := file_shown_by(call, may_be_relative=stays)):
                    origin.files.add(file)
        told = [("result", r.call_id or None, got) for r, got in zip(results, each, strict=True)]
        self._tell(session, [*told, ("request", None, rest)])
        return Shielded(request if origins or rest.written else None, origins)

    def _tell(
        self, session: Session, found: Iterable[tuple[Any, str | None, requests.Shielded]]
    ) -> None:
        """Record each secret once for each place that it was withheld from."""
        steps = []
        with self._lock:
            for source, call_id, shielded in found:
                keys = [(session.run_id, call_id, each) for each, _ in shielded.written]
                if new := [key for key in keys if source == "prompt" or key not in self._told]:
                    steps.append(Withheld(source, [key[2] for key in new], call_id))
                self._told |= dict.fromkeys(new)
                self._written |= {written: each for each, written in shielded.written}
            _trim(self._told)
            _trim(self._written)
        if steps:
            session.attempt(lambda: session.report(*steps))


def _trim(memory: dict[Any, Any]) -> None:
    for key in list(memory)[:-_REMEMBERED]:
        del memory[key]


def _results_in(request: Any) -> Iterator[_Result]:
    pending = [request]
    while pending:
        item = pending.pop()
        if isinstance(item, list):
            pending += reversed(item)
        elif isinstance(item, dict):
            if result := _result(item):
                yield result
            else:
                pending += reversed([item[key] for key in item if key not in ("tools", "args")])


def _result(item: Json) -> _Result | None:
    kind = as_text(item.get("type"))
    reply = as_dict(item.get("functionResponse") or item.get("function_response"))
    if "response" in reply:
        return _Result(reply, "response", as_text(reply.get("id") or reply.get("name")))
    if kind == "tool_result" and "content" in item:
        return _Result(item, "content", as_text(item.get("tool_use_id")))
    if item.get("role") in ("tool", "function") and "content" in item:
        return _Result(item, "content", as_text(item.get("tool_call_id") or item.get("name")))
    if kind.endswith("call_output") and "output" in item:
        return _Result(item, "output", as_text(item.get("call_id")))
    return None


def _calls_of(results: list[_Result], turns: list[Turn]) -> list[Call | None]:
    """Calls that have no id are answered in order."""
    waiting: defaultdict[str, list[Call]] = defaultdict(list)
    for call in reversed([call for turn in turns for call in turn.calls]):
        waiting[call.id or call.name].append(call)
    return [waiting[r.call_id].pop() if waiting[r.call_id] else None for r in results]


def _uses(call: Call | None) -> tuple[ToolUse, ...]:
    if call is None:
        return ()
    return ToolUse("", plain_text(call.name), plain(call.args, set())), files_named_by(call)


def _new_prompt(request: Any, turns: list[Turn]) -> str:
    """What the person has just typed. Agents put their own context in tags, or in blocks before."""
    if not turns or turns[-1].role != "user" or turns[-1].results:
        return ""
    history = (objects(as_dict(request).get(key)) for key in ("messages", "input", "contents"))
    last = next(filter(None, history), [{}])[-1]
    blocks = objects(last.get("content") or last.get("parts"))
    text = as_text(blocks[-1].get("text")) if blocks else turns[-1].text
    return "" if text.lstrip().startswith("<") else text


def _without(value: Any, known: dict[str, str]) -> Any:
    """With a marker for each secret that earlier requests had."""
    if isinstance(value, dict):
        return {key: _without(item, known) for key, item in value.items()}
    if isinstance(value, list):
        return [_without(item, known) for item in value]
    for written, marker_id in known.items() if isinstance(value, str) else ():
        value = value.replace(written, markers.marker(marker_id, "a secret"))
    return value
