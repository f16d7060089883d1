"""Make a run's records, and what the vault keeps of them, into a Story."""

import json
import posixpath
import re
from bisect import insort
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from operator import itemgetter
from typing import Any

from hushtrail.analysis.story import Deed, Event, Json, Passage, Request, Story
from hushtrail.analysis.texts import flat, speech
from hushtrail.descriptor import Descriptor
from hushtrail.errors import HushtrailError
from hushtrail.models import APIS, Api, Reply
from hushtrail.models.api import as_dict, objects
from hushtrail.policy import Call, Places
from hushtrail.policy.tampering import analyzer_for
from hushtrail.policy.tools import actions_of
from hushtrail.protocol.requests import MAX_SEQS
from hushtrail.protocol.steps import TRANSCRIPT_SOURCE
from hushtrail.shell.actions import Action
from hushtrail.shell.paths import SOMEONES_HOME
from hushtrail.tools import in_common_words, is_final_answer, kind_of

ReadContent = Callable[[Sequence[int]], Mapping[int, Json]]

_PAGE_BYTES = 8 * 1024 * 1024
_LONGEST_SCRIPT = 16 * 1024  # it is followed again each time that it is run
_WITH_CONTENT = (
    *("user.prompt", "model.message", "model.exchange", "input.observed"),
    *("policy.decision", "tool.result", "effects.observed"),
)
_NOT_ARGUMENTS = frozenset(
    {"call_id", "tool", "kind", "inputs", "dotenv", "late", "untrusted", "redacted", "redaction"}
    | {"agent_id", "model", "occurred_at", "transcript", "odd", "opaque"}
)
_DIGEST = re.compile(r"sha256:[0-9a-f]{64}")
_RUNS_SCRIPTS = re.compile(r"(?:ba|z|da)?sh|source|\.|python[\d.]*|node|ruby|perl")
_RUNS_SQL = re.compile(r"psql|mysql|mariadb|sqlite3?|duckdb")
_INTERPRETERS = {".py": "python -c", ".js": "node -e", ".rb": "ruby -e", ".pl": "perl -e"}
_UNREAD: Any = object()


def read_story(records: Iterable[Json], read: ReadContent, agents: tuple[Descriptor, ...]) -> Story:
    reader = _Reader()
    for page in _pages(record["event"] for record in records):
        items = _items(read, [event["run_seq"] for event in page if _has_content(event)])
        for event in page:
            reader.take(event, items.get(event["run_seq"]))
    story = reader.finish()
    story.agent = next((each for each in agents if each.name == story.start.get("agent")), None)
    _follow(story, agents)
    return story


def _pages(events: Iterable[Json]) -> Iterator[list[Json]]:
    page: list[Json] = []
    size = 0
    for event in events:
        data = event["data"]
        page.append(event)
        bodies = (data.get("content"), data.get("output"), *data.get("inputs", ()))
        size += sum(body["size"] for body in bodies if body)
        if len(page) == MAX_SEQS or size > _PAGE_BYTES:
            yield page
            page, size = [], 0
    yield page


def _has_content(event: Json) -> bool:
    is_empty = event["type"] == "tool.result" and "output" not in event["data"]
    return event["type"] in _WITH_CONTENT and not is_empty


def _items(read: ReadContent, seqs: list[int]) -> Mapping[int, Json]:
    try:
        return read(seqs) if seqs else {}
    except HushtrailError as error:
        if error.code != "forbidden":
            raise
        return {seq: {"state": "forbidden"} for seq in seqs}


def _in_clear(content: Json | None) -> Any:
    """The value that `content_capture: full` put in the record itself."""
    if not content or "text" not in content:
        return _UNREAD
    return json.loads(content["text"]) if content.get("json") else content["text"]


class _Reader:
    def __init__(self) -> None:
        self._story = Story()
        self._open: dict[str, Deed] = {}
        # What exchanges show, for a run in which nothing else shows it.
        self._implied_prompts: list[Passage] = []
        self._implied: list[Deed] = []
        self._awaited: dict[str, Deed] = {}

    def take(self, event: Json, item: Json | None) -> None:
        story, seq, kind, data = self._story, event["run_seq"], event["type"], event["data"]
        story.size, story.model = seq + 1, data.get("model") or story.model
        story.has_ended = kind == "run.final"
        value = self._value(kind, data, item) if item else None
        if kind == "run.start":
            story.run_id, story.start = event["run_id"], data
        elif kind == "tool.call":
            self._called(seq, data)
        elif kind in ("policy.decision", "approval", "tool.result"):
            if deed := self._open.get(data["call_id"]):
                _go_on(deed, Event(seq, kind, data), value)
        elif kind == "user.prompt":
            story.prompts.append(Passage(seq, _text(value, _words), data))
        elif kind == "input.observed":
            if data["source"] != TRANSCRIPT_SOURCE:
                story.inputs.append(Passage(seq, _text(value, flat), data))
        elif kind == "model.message":
            self._said(seq, data, value)
        elif kind == "effects.observed" and isinstance(value, list):
            story.events.append(Event(seq, kind, data | {"paths": value}))
        else:
            story.events.append(Event(seq, kind, data))
        if kind == "model.exchange":
            self._exchanged(seq, data, as_dict(value))

    def _value(self, kind: str, data: Json, item: Json) -> Any:
        if "content" in item:
            return item["content"]
        value = _in_clear(data.get("content") or data.get("output"))
        if kind == "model.exchange" and "text" in data["request"]:
            value = {name: _in_clear(data[name]) for name in ("request", "response")}
        if value is _UNREAD:
            self._story.unread[item["state"]] += 1
        return value

    def _called(self, seq: int, data: Json) -> None:
        args = {name: value for name, value in data.items() if name not in _NOT_ARGUMENTS}
        inputs = {each["name"]: _in_clear(each) for each in data.get("inputs", ())}
        args |= {name: value for name, value in inputs.items() if value is not _UNREAD}
        has_all = all(value is not _UNREAD for value in inputs.values())
        deed = self._open[data["call_id"]] = Deed(seq, data, args, has_all)
        self._story.deeds.append(deed)

    def _said(self, seq: int, data: Json, value: Any) -> None:
        if "text" in data["parts"]:
            self._story.messages.append(Passage(seq, _text(value, speech), data))
        blocks = objects(as_dict(as_dict(value).get("message")).get("content"))
        uses = {str(block.get("id")): block for block in blocks}
        for call_id in data.get("call_ids", ()):
            use = uses.get(call_id, {})
            tool, agent_id = str(use.get("name", "")), data.get("agent_id")
            request = Request(seq, call_id, tool, use.get("input"), agent_id, is_exchange=False)
            self._story.requests.append(request)

    def _exchanged(self, seq: int, data: Json, bodies: Json) -> None:
        api = APIS.get(data.get("api", ""))
        reply = api.reply(bodies.get("response")) if api else Reply()
        if api and bodies:
            self._take_news(seq, api, bodies.get("request"))
        self._story.messages.append(Passage(seq, reply.text if bodies else None, data))
        for index, use in enumerate(() if data.get("cut") else data["tool_uses"]):
            args = reply.calls[index].args if index < len(reply.calls) else None
            call_id, tool, agent_id = use["call_id"], use["name"], data.get("agent_id")
            self._story.requests.append(Request(seq, call_id, tool, args, agent_id, True))
            call = {"call_id": call_id, "tool": tool, "kind": kind_of(tool), "implied": True}
            deed = self._awaited[call_id] = Deed(seq, call, as_dict(args), args is not None)
            self._implied.append(deed)

    def _take_news(self, seq: int, api: Api, request: Any) -> None:
        """A request repeats the conversation. What follows the model's last turn is new."""
        asked = []
        for turn in reversed(api.turns(request)):
            if turn.role == "assistant":
                break
            for result in turn.results:
                if deed := self._awaited.pop(result.call_id, None):
                    deed.result, deed.result_seq, deed.output = (
                        {"outcome": "done"},
                        seq,
                        result.text,
                    )
            if turn.role == "user" and turn.text and not turn.results:
                asked.append(turn.text)
        if asked:
            self._implied_prompts.append(Passage(seq, "\n".join(reversed(asked)), {}))

    def finish(self) -> Story:
        story = self._story
        story.prompts = story.prompts or self._implied_prompts
        story.deeds = story.deeds or self._implied
        asked = {request.call_id: request.args for request in story.requests}
        for deed in story.deeds:
            if not deed.decision and (args := as_dict(asked.get(deed.call["call_id"]))):
                deed.args, deed.has_all_args = args | deed.args, True
            if is_final_answer(deed.tool) and deed.has_all_args:
                text = flat(list(deed.args.values()))
                insort(story.messages, Passage(deed.seq, text, deed.call), key=itemgetter(0))
        return story


def _go_on(deed: Deed, event: Event, value: Any) -> None:
    if event.type == "approval":
        deed.approval = event.data
    elif event.type == "policy.decision":
        deed.decision = event.data
        if isinstance(value, dict):
            deed.args, deed.has_all_args = value, True
    else:
        deed.result, deed.result_seq = event.data, event.seq
        output = _text(value, flat)
        deed.output = None if output and _DIGEST.fullmatch(output) else output


def _words(prompt: Any) -> str:
    return speech(prompt) or flat(prompt)


def _text(value: Any, to_text: Callable[[Any], str]) -> str | None:
    return None if value is _UNREAD else to_text(value)


def _follow(story: Story, agents: tuple[Descriptor, ...]) -> None:
    """Work out what each call does, and so what a script does that an earlier call wrote."""
    cwd, user = story.start.get("cwd") or "/project", story.start.get("os_user", "user")
    above = SOMEONES_HOME.match(cwd)
    places = Places(above[0] if above else "/root" if user == "root" else f"/home/{user}")
    analyzer = analyzer_for(tuple(agent.footprint for agent in agents))
    scripts: dict[str, str] = {}
    named: set[str] = set()
    for deed in story.deeds:
        kind, deed.args = in_common_words(deed.tool, deed.kind, deed.args)
        deed.call = deed.call | {"kind": kind}
        deed.actions = actions_of(Call(deed.tool, deed.kind, deed.args, cwd), places, analyzer)
        for name in dict.fromkeys(map(_script_run_by, deed.actions)):
            if script := scripts.get(name):
                interpreter = _INTERPRETERS.get(posixpath.splitext(name)[1])
                command = [*interpreter.split(), script] if interpreter else script
                deed.actions += actions_of(
                    Call("", "shell", {"command": command}, cwd), places, analyzer
                )
        is_database = any(_RUNS_SQL.fullmatch(action.program) for action in deed.actions)
        for path in deed.paths("read") if is_database else ():
            if path.endswith(".sql") and (sql := scripts.get(posixpath.basename(path))):
                deed.actions[:0] = actions_of(
                    Call("sql", "other", {"sql": sql}, cwd), places, analyzer
                )
        deed.creates = deed.kind == "write" and named.isdisjoint(deed.paths("write"))
        named.update(deed.paths("read", "write"))
        for path in deed.paths("write") if deed.took_effect else ():
            text = written_text(deed, path) or ""
            scripts[posixpath.basename(path)] = text if len(text) <= _LONGEST_SCRIPT else ""


def _script_run_by(action: Action) -> str:
    if not _RUNS_SCRIPTS.fullmatch(action.program):
        return action.program
    return posixpath.basename(next((arg for arg in action.args if arg[:1] != "-"), ""))


def written_text(deed: Deed, path: str) -> str | None:
    """What a call puts in a file, if it gives the text itself."""
    if deed.kind == "shell":
        return next((a.world.files[path] for a in deed.actions if path in a.world.files), None)
    texts = (deed.args.get(name) for name in ("content", "text", "data"))
    return next((text for text in texts if isinstance(text, str)), None)
