"""Give each call in a Codex rollout its one result.

A call is an item, and so is its output. How it ended is in that output, or in an event before or
after it, or in the output of a later poll. In code mode the model only calls `exec`: what that
script ran is in events, or else only in its text.
"""

from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from hushtrail.agents.codex.code_mode import Script, unescaped
from hushtrail.agents.codex.endings import ending_in, outcome_of
from hushtrail.agents.codex.tools import HOSTED, result_of, running_as, tool_use
from hushtrail.agents.dialect import Json, number_of, object_of, text_of
from hushtrail.agents.pairing import fingerprint
from hushtrail.agents.recent import Recent
from hushtrail.agents.tools import Result, exited, object_in
from hushtrail.protocol.steps import AnyStep, Called, Complete, ToolUse
from hushtrail.scrub import mentions_dotenv
from hushtrail.tools import USER_SHELL

CALLS = (
    *("function_call", "custom_tool_call", "local_shell_call"),
    *("web_search_call", "tool_search_call", "image_generation_call"),
)
OnEnding = Callable[[Complete, bool], None]  # true if an event tells it, ahead of the call's hook

POLLS = {"write_stdin": "session_id", "wait": "cell_id"}  # and the argument that names the polled
_REVIEWS = {"entered_review_mode": True, "EnteredReviewMode": True}
_REVIEWS |= dict.fromkeys(("exited_review_mode", "ExitedReviewMode", "turn_aborted"), False)


class Calls:
    def __init__(self, on_ending: OnEnding | None) -> None:
        self.has_command_events = False
        self._on_ending = on_ending or (lambda ending, is_event: None)
        self._known: Recent[None] = Recent(4096)
        self._open: Recent[ToolUse] = Recent(4096)  # until the output
        self._endings: Recent[Complete] = Recent()  # that came before the output
        self._running: Recent[Complete] = Recent(4096)  # the first output of what outlived it
        self._polled: Recent[ToolUse] = Recent()  # by the id that polls give
        self._script = Script()  # the latest
        self._script_has_events = self._has_scripts = self._is_reviewing = False
        self._search_id: str | None = None
        self._count = 0

    def call(self, item: Json, time: str | None) -> tuple[ToolUse, list[AnyStep]]:
        self._count += 1
        call_id = text_of(item, "call_id") or text_of(item, "id") or self._search_id
        call_id, self._search_id = call_id or f"call-{fingerprint([time, self._count])[-16:]}", None
        use = _use_in(call_id, item)
        self._known[call_id] = None
        if use.tool in HOSTED:
            return use, [Called(use), Result(None, None, outcome_of(item)).of(use)]
        self._open[call_id] = use
        if code := _code_of(use):
            use.args = {"code": code, "command": unescaped(code)}  # so that a .env file is noticed
            self._script, self._script_has_events, self._has_scripts = Script(code), False, True
            return use, []
        return use, [Called(use)]

    def output(self, item: Json) -> list[AnyStep]:
        call_id = text_of(item, "call_id") or text_of(item, "id") or ""
        output = item.get("output", item.get("tools"))
        result, handle = result_of(output), running_as(output)
        if "tools" in item:
            result = result._replace(outcome=outcome_of(item))
        if (use := self._open.pop(call_id, None)) is None:
            if call_id not in self._known:  # its call is in lines that were not read
                self._tell(Complete(call_id, result.outcome, result.text, result.exit_code))
            return []
        if use.tool not in POLLS and (handle or _code_of(use)):
            self._polled[handle or ""] = use
        if _code_of(use):
            return self._script_ended(use, result, output, is_running=handle is not None)
        step = result.of(use)
        if ending := self._endings.pop(call_id, None):
            step.child_agent_id = ending.child_agent_id
            if step.exit_code is None and step.outcome not in ("interrupted", "rejected"):
                step.outcome, step.exit_code = ending.outcome, ending.exit_code
        elif use.tool in POLLS:
            return self._poll_ended(use, step)
        elif handle:
            self._running[call_id] = step
            return []
        else:
            self._tell(step)
        return [step]

    def _tell(self, step: Complete) -> None:
        if step.outcome != "done":
            self._on_ending(replace(step, call=None), False)

    def _poll_ended(self, poll: ToolUse, step: Complete) -> list[AnyStep]:
        handle = poll.args.get(POLLS[poll.tool]) if isinstance(poll.args, dict) else None
        polled = self._polled.get(str(handle)) or next(reversed(self._polled.values()), None)
        if polled:  # so that a .env file's later lines are known
            step.call = replace(poll, args=polled.args)
        if step.exit_code is None or not polled or str(handle) not in self._polled:
            return [step]
        if (first := self._running.pop(polled.call_id, None)) is None:
            return [step]
        first.outcome, first.exit_code = step.outcome, step.exit_code
        self._tell(first)
        return [step, first]

    def event(self, event: Json) -> list[AnyStep]:
        is_item = event.get("type") == "item_completed"
        item = object_of(event, "item") if is_item else event
        kind = text_of(item, "type") or ""
        self._is_reviewing = _REVIEWS.get(kind, self._is_reviewing)
        if kind == "turn_aborted":
            return self._close_open(Result(None, None, "interrupted"))
        if kind == "web_search_end":  # it has the id that the search's item, which follows, lacks
            self._search_id = text_of(item, "call_id")
        if (told := ending_in(item)) is None:
            return []
        ending, tool, args = told
        call_id = ending.call_id
        if item.get("source") == "user_shell":  # typed after `!`
            if call_id in self._known:
                return []
            self._known[call_id] = None
            ending.call = replace(tool_use(call_id, tool, args), tool=USER_SHELL)
            return [Called(ending.call), ending]
        self.has_command_events |= tool == "Bash"
        self._on_ending(replace(ending), True)
        if first := self._running.pop(call_id, None):
            ending.call, ending.result = first.call, ending.result or first.result
            return [ending]
        if call_id in self._open:
            if is_item and tool in ("Bash", "apply_patch"):  # only these have the whole text
                return [replace(ending, call=self._open.pop(call_id))]
            self._endings[call_id] = ending
            return []
        # A review's events are repeated in its parent's rollout.
        is_told = call_id in self._known or self._is_reviewing
        if is_told or not tool or not (is_item or self._has_scripts):
            return []
        self._known[call_id], self._script_has_events = None, True
        args = self._script.take_patch(args) if tool == "apply_patch" else args
        use = ending.call = tool_use(call_id, tool, args)
        return [Called(use), ending]

    def _script_ended(
        self, script: ToolUse, result: Result, output: Any, *, is_running: bool
    ) -> list[AnyStep]:
        """The calls that no event told of, and the script itself unless its calls say it all."""
        untold: list[tuple[str, Any, Result]] = []
        if not self.has_command_events:
            commands, printed = self._script.commands, _printed_results(output)
            if len(printed) != len(commands):
                printed = [Result(None)] * len(commands)
            untold = [("exec_command", *pair) for pair in zip(commands, printed, strict=True)]
            if result.outcome == "done" and not is_running:
                untold += [("apply_patch", patch, Result(None)) for patch in self._script.patches]
        is_plain = result.outcome == "done" and not self._script.has_other_calls
        if is_plain and len(untold) == 1 and untold[0][2].text is None:
            untold = [(*untold[0][:2], result)]
        if untold:
            is_told = is_plain and all(each.text is not None for *_, each in untold)
        else:
            is_told = self._script_has_events and (is_plain or self.has_command_events)
        steps: list[AnyStep] = []
        for number, (tool, args, each) in enumerate(untold, 0 if is_told else 1):
            use = tool_use(f"{script.call_id}.{number}" if number else script.call_id, tool, args)
            # The script may print in any order, so a .env file in it counts for each result.
            is_private = mentions_dotenv(script.args["command"])
            steps += [Called(use), each.of(replace(use, args=script.args) if is_private else use)]
        if not is_told:
            # The code itself is in the model's message, where the .env rule can see it.
            steps += [Called(ToolUse(script.call_id, script.tool, {}, "other")), result.of(script)]
        return steps

    def _close_open(self, result: Result) -> list[AnyStep]:
        steps: list[AnyStep] = []
        while self._open:
            call_id, use = self._open.popitem(last=False)
            if _code_of(use):
                steps += self._script_ended(use, result, None, is_running=True)
            else:
                steps.append(replace(self._endings.pop(call_id, result.of(use)), call=use))
        return steps

    def finish(self) -> list[AnyStep]:
        ended = [
            replace(e, call=self._open[i]) for i, e in self._endings.items() if i in self._open
        ]
        return [*self._running.values(), *ended]


def _use_in(call_id: str, item: Json) -> ToolUse:
    name = text_of(item, "name") or item["type"].removesuffix("_call")
    args = item.get("arguments", item.get("input", item.get("action", {})))
    if name == "web_search" and isinstance(args, dict) and "url" in args:
        name = "web_open"
    namespace = text_of(item, "namespace") or ""
    return tool_use(call_id, namespace + name, args)


def _code_of(use: ToolUse) -> str | None:
    return text_of(use.args, "code") if use.tool == "exec" and isinstance(use.args, dict) else None


def _printed_results(output: Any) -> list[Result]:
    """Scripts mostly print what each command returned, which is an object with an `output`."""
    text = result_of(output).text
    printed = map(object_in, text.split("\n") if isinstance(text, str) else ())
    return [
        exited(each["output"], number_of(each, "exit_code"))
        for each in printed
        if isinstance(each, dict) and "output" in each
    ]
