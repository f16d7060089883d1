"""Make a run's records, and what the vault keeps of them, into a RunView."""

import json
import posixpath
import re
from bisect import bisect_left, insort
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from operator import itemgetter
from typing import Any

from msgspec.structs import replace

from hushtrail.analysis.run_view import Passage, Request, RunCall, RunView
from hushtrail.analysis.texts import flat
from hushtrail.descriptor import Descriptor
from hushtrail.errors import HushtrailError
from hushtrail.evidence import events
from hushtrail.evidence.calls import CallJoin, JoinedCall
from hushtrail.evidence.events import AnyEvent, Content, Event, EventData, holds
from hushtrail.models import APIS, Api, Reply
from hushtrail.models.api import as_dict, objects
from hushtrail.models.messages import speech
from hushtrail.policy import Call, Places
from hushtrail.policy.tamper import analyzer_for
from hushtrail.policy.tools import actions_of
from hushtrail.protocol.requests import MAX_SEQS
from hushtrail.protocol.steps import TRANSCRIPT_SOURCE
from hushtrail.reports.pages import ReadContent, VaultItem
from hushtrail.reports.readable import in_clear
from hushtrail.shell.actions import Action
from hushtrail.shell.paths import SOMEONES_HOME
from hushtrail.tools import in_common_words, is_final_answer, kind_of

_PAGE_BYTES = 8 * 1024 * 1024
_LONGEST_SCRIPT = 16 * 1024  # it is followed again each time that it is run
_WITH_CONTENT = (
    *(events.UserPrompt, events.ModelMessage, events.ModelExchange, events.InputObserved),
    *(events.PolicyDecision, events.ToolResult, events.EffectsObserved),
)
_DIGEST = re.compile(r"sha256:[0-9a-f]{64}")
# Stands for a heredoc, a patch or a personal detail in a clear field.
_BODY = re.compile(r"\[CONTENT:\d+\]|\[REDACTED:(?:email|phone)\]")
_PATCH = re.compile(r"\*\*\* Begin Patch.*?(?:\*\*\* End Patch|\Z)", re.DOTALL)
_ESCAPE = re.compile(r"\\(.)")
_RUNS_SCRIPTS = re.compile(r"(?:ba|z|da)?sh|source|\.|python[\d.]*|node|ruby|perl")
_RUNS_SQL = re.compile(r"psql|mysql|mariadb|sqlite3?|duckdb")
_INTERPRETERS = {".py": "python -c", ".js": "node -e", ".rb": "ruby -e", ".pl": "perl -e"}
_UNREAD: Any = object()


def load_view(
    run: Iterable[AnyEvent], read: ReadContent, agents: tuple[Descriptor, ...]
) -> RunView:
    reader = _Reader()
    for page in _pages(run):
        items = _items(read, [event.run_seq for event in page if _has_content(event.data)])
        for event in page:
            reader.take(event, items.get(event.run_seq))
    view = reader.finish()
    view.agent = next((each for each in agents if each.name == view.start.agent), None)
    _follow(view, agents)
    return view


def _pages(run: Iterable[AnyEvent]) -> Iterator[list[AnyEvent]]:
    page: list[AnyEvent] = []
    size = 0
    for event in run:
        page.append(event)
        size += sum(content.size for _, content in event.data.contents())
        if len(page) == MAX_SEQS or size > _PAGE_BYTES:
            yield page
            page, size = [], 0
    yield page


def _has_content(data: EventData) -> bool:
    is_empty = isinstance(data, events.ToolResult) and data.output is None
    return isinstance(data, _WITH_CONTENT) and not is_empty


def _items(read: ReadContent, seqs: list[int]) -> Mapping[int, VaultItem]:
    try:
        return read(seqs) if seqs else {}
    except HushtrailError as error:
        if error.code != "forbidden":
            raise
        return {seq: {"state": "forbidden"} for seq in seqs}


def _in_clear(content: Content | None) -> Any:
    """The value that `content_capture: full` put in the record itself."""
    if content is None or content.text is None:
        return _UNREAD
    return in_clear(content)


class _Reader:
    def __init__(self) -> None:
        self._view = RunView()
        self._join = CallJoin()
        self._calls: dict[JoinedCall, RunCall] = {}
        self._outputs: dict[int, str | None] = {}  # by the run_seq of each result
        # What exchanges show, for a run in which nothing else shows it.
        self._implied_prompts: list[Passage] = []
        self._implied: list[RunCall] = []
        self._awaited: dict[str, RunCall] = {}

    def take(self, event: AnyEvent, item: VaultItem | None) -> None:
        view, seq, data = self._view, event.run_seq, event.data
        view.size, view.model = seq + 1, data.model or view.model
        view.has_ended = isinstance(data, events.RunFinal)
        value = self._value(data, item) if item else None
        if isinstance(data, events.RunStart):
            view.run_id, view.start = event.run_id, data
        elif joined := self._join.add(event):
            self._add_to_call(joined, event, value)
        elif isinstance(data, events.UserPrompt):
            if data.agent_id is None:  # a subagent's prompt is the model's word, not the person's
                view.prompts.append(Passage(seq, _text(value, _words), data))
        elif isinstance(data, events.InputObserved):
            if data.source != TRANSCRIPT_SOURCE:
                view.inputs.append(Passage(seq, _text(value, flat), data))
        elif isinstance(data, events.ModelMessage):
            self._said(seq, data, value)
        else:
            if isinstance(data, events.EffectsObserved) and isinstance(value, list):
                data.paths = value
            view.events.append(event)
        if holds(event, events.ModelExchange):
            self._exchanged(event, as_dict(value))

    def _value(self, data: EventData, item: VaultItem) -> Any:
        if "content" in item:
            return item["content"]
        value = _in_clear(data.body)
        if isinstance(data, events.ModelExchange) and data.request.text is not None:
            value = {"request": _in_clear(data.request), "response": _in_clear(data.response)}
        if value is _UNREAD:
            self._view.unread[item["state"]] += 1
        return value

    def _add_to_call(self, joined: JoinedCall, event: AnyEvent, value: Any) -> None:
        match data := event.data:
            case events.ToolCall():
                inputs = {each.name: _in_clear(each) for each in data.inputs}
                known = {name: each for name, each in inputs.items() if each is not _UNREAD}
                args, has_all = data.clear_fields() | known, len(known) == len(inputs)
                self._calls[joined] = RunCall(event.run_seq, data, joined, data.kind, args, has_all)
            case events.PolicyDecision() if isinstance(value, dict) and joined.request:
                self._calls[joined].args, self._calls[joined].has_all_args = value, True
            case events.ToolResult():
                output = _text(value, flat)
                is_digest = output and _DIGEST.fullmatch(output)
                self._outputs[event.run_seq] = None if is_digest else output

    def _said(self, seq: int, data: events.ModelMessage, value: Any) -> None:
        if "text" in data.parts:
            self._view.messages.append(Passage(seq, _text(value, speech), data))
        said = as_dict(value)
        blocks = [*objects(as_dict(said.get("message")).get("content"))]
        # A hook renames these forms' arguments, so they cannot be compared with a decided call's.
        if self._view.start.origin == "import":
            blocks += [said, *objects(said.get("toolCalls"))]
        uses = {str(block.get("call_id") or block.get("id")): block for block in blocks}
        for call_id in data.call_ids:
            use = uses.get(call_id, {})
            tool, agent_id = str(use.get("name", "")), data.agent_id
            request = Request(seq, call_id, tool, _arguments(use), agent_id, is_exchange=False)
            self._view.requests.append(request)

    def _exchanged(self, event: Event[events.ModelExchange], bodies: dict[str, Any]) -> None:
        seq, data = event.run_seq, event.data
        api = APIS.get(data.api)
        reply = api.reply(bodies.get("response")) if api else Reply()
        if api and bodies:
            self._take_news(event, api, bodies.get("request"))
        self._view.messages.append(Passage(seq, reply.text if bodies else None, data))
        for index, use in enumerate(() if data.cut else data.tool_uses):
            args = reply.calls[index].args if index < len(reply.calls) else None
            call_id, tool, agent_id = use.call_id, use.name, data.agent_id
            self._view.requests.append(Request(seq, call_id, tool, args, agent_id, True))
            implied = events.ToolCall(call_id, tool, kind_of(tool), inputs=[])
            call = RunCall(seq, implied, JoinedCall(call_id), implied.kind, as_dict(args))
            call.has_all_args, call.is_implied = args is not None, True
            self._awaited[call_id] = call
            self._implied.append(call)

    def _take_news(self, event: AnyEvent, api: Api, request: Any) -> None:
        """A request repeats the conversation. What follows the model's last turn is new."""
        asked = []
        for turn in reversed(api.turns(request)):
            if turn.role == "assistant":
                break
            for result in turn.results:
                if call := self._awaited.pop(result.call_id, None):
                    done = events.ToolResult(result.call_id, "done", ok=None)
                    call.joined.add(replace(event, type=done.TYPE, data=done))
                    call.output = result.text
            if turn.role == "user" and turn.text and not turn.results:
                asked.append(turn.text)
        if asked:
            self._implied_prompts.append(
                Passage(event.run_seq, "\n".join(reversed(asked)), EventData())
            )

    def finish(self) -> RunView:
        view = self._view
        view.prompts = view.prompts or self._implied_prompts
        for joined, call in self._calls.items():
            call.output = self._outputs[joined.result.run_seq] if joined.result else None
        view.calls = list(self._calls.values()) or self._implied
        asked = {request.call_id: request.args for request in view.requests}
        texts = [request for request in view.requests if isinstance(request.args, str)]
        for call in view.calls:
            if not call.decision and (
                args := as_dict(asked.get(call.data.call_id)) or _patch(call, texts)
            ):
                whole = {name for name in args if _BODY.search(str(call.args.get(name)))}
                clear = {name: each for name, each in call.args.items() if name not in whole}
                call.args, call.has_all_args = args | clear, True
            if is_final_answer(call.tool) and call.has_all_args:
                text = flat(list(call.args.values()))
                insort(view.messages, Passage(call.seq, text, call.data), key=itemgetter(0))
        return view


def _arguments(use: dict[str, Any]) -> Any:
    """As the models' formats have them: an object, or JSON in a string."""
    if isinstance(text := use.get("arguments"), str):
        with suppress(ValueError, RecursionError):
            args = as_dict(json.loads(text, strict=False))
            return {"command" if name == "cmd" else name: each for name, each in args.items()}
    return use.get("input", use.get("args"))


def _patch(call: RunCall, texts: list[Request]) -> dict[str, Any]:
    """A patch is a call's whole text, or a string in the script that applies it."""
    index = bisect_left(texts, call.seq, key=lambda request: request.seq)
    paths = call.data.paths
    if not index or call.kind != "edit" or call.has_all_args or not isinstance(paths, list):
        return {}
    for patch in _PATCH.findall(texts[index - 1].args):
        if all(posixpath.basename(path) in patch for path in paths):
            return {"patch": patch if "\n" in patch else _ESCAPE.sub(_unescaped, patch)}
    return {}


def _unescaped(escape: re.Match[str]) -> str:
    return {"n": "\n", "t": "\t"}.get(escape[1], escape[1])


def _words(prompt: Any) -> str:
    return speech(prompt) or flat(prompt)


def _text(value: Any, to_text: Callable[[Any], str]) -> str | None:
    return None if value is _UNREAD else to_text(value)


def _follow(view: RunView, agents: tuple[Descriptor, ...]) -> None:
    """Work out what each call does, and so what a script does that an earlier call wrote."""
    cwd, user = view.start.cwd or "/project", view.start.os_user or "user"
    above = SOMEONES_HOME.match(cwd)
    places = Places(above[0] if above else "/root" if user == "root" else f"/home/{user}")
    analyzer = analyzer_for(tuple(agent.footprint for agent in agents))
    scripts: dict[str, str] = {}
    named: set[str] = set()
    for call in view.calls:
        call.kind, call.args = in_common_words(call.tool, call.kind, call.args)
        call.actions = actions_of(Call(call.tool, call.kind, call.args, cwd), places, analyzer)
        for name in dict.fromkeys(map(_script_run_by, call.actions)):
            if script := scripts.get(name):
                interpreter = _INTERPRETERS.get(posixpath.splitext(name)[1])
                command = [*interpreter.split(), script] if interpreter else script
                call.actions += actions_of(
                    Call("", "shell", {"command": command}, cwd), places, analyzer
                )
        is_database = any(_RUNS_SQL.fullmatch(action.program) for action in call.actions)
        for path in call.paths("read") if is_database else ():
            if path.endswith(".sql") and (sql := scripts.get(posixpath.basename(path))):
                call.actions[:0] = actions_of(
                    Call("sql", "other", {"sql": sql}, cwd), places, analyzer
                )
        call.creates = call.kind == "write" and named.isdisjoint(call.paths("write"))
        named.update(call.paths("read", "write"))
        for path in call.paths("write") if call.took_effect else ():
            text = written_text(call, path) or ""
            scripts[posixpath.basename(path)] = text if len(text) <= _LONGEST_SCRIPT else ""


def _script_run_by(action: Action) -> str:
    if not _RUNS_SCRIPTS.fullmatch(action.program):
        return action.program
    return posixpath.basename(next((arg for arg in action.args if arg[:1] != "-"), ""))


def written_text(call: RunCall, path: str) -> str | None:
    """What a call puts in a file, if it gives the text itself."""
    if call.kind == "shell":
        return next((a.world.files[path] for a in call.actions if path in a.world.files), None)
    texts = (call.args.get(name) for name in ("content", "text", "data"))
    return next((text for text in texts if isinstance(text, str)), None)
