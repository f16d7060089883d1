"""Commands that an agent runs with no tool hook: the person's own, and those in a prompt template.

Of a template's commands a transcript keeps only the output, so they are read from the template.
"""

import re
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field

from hushtrail.agents.tools import Result
from hushtrail.protocol.steps import AnyStep, Called, Complete, Note, ToolUse
from hushtrail.scrub import mentions_dotenv
from hushtrail.scrub.markers import strings_in
from hushtrail.tools import INLINE_SHELL, UNHOOKED_TOOLS

ReadFile = Callable[[str], Awaitable[str | None]]

_MAX_COMMANDS = 256
_NOT_RUN = ("[shell command execution disabled", "[not run", "!`", "```!")
_SETTING_LINE = re.compile(r"(?m)^(?:\d+[:|] )?(?:export )?[A-Z][A-Z0-9_]*+=\S")
_VARIABLE = re.compile(r"\$\{\w+\}|\$\w+(?:\[\d+\])?|\{\{args\}\}|@\{[^}\n]*\}")


def ran(call_id: str, tool: str, command: str, result: Result, time: str | None) -> list[AnyStep]:
    use = ToolUse(call_id, tool, {"command": command}, "shell")
    steps: list[AnyStep] = [Called(use), result.of(use)]
    for step in steps:
        step.occurred_at = time
    return steps


def gap(missed: int | None, time: str | None) -> Note:
    return Note("capture.gap", {"reason": "unhooked_commands", "missed": missed}, occurred_at=time)


def may_inline_dotenv(prompt: object) -> bool:
    """A template's `@file` or command can bring such a file in, and leave no word of its name."""
    texts = strings_in(prompt)
    return any(mentions_dotenv(text) or _SETTING_LINE.search(text) for text in texts)


def is_unhooked(step: AnyStep) -> bool:
    if isinstance(step, Called | Complete):
        return step.call is not None and step.call.tool in UNHOOKED_TOOLS
    return isinstance(step, Note) and step.type == "capture.gap"


@dataclass
class Expansion:
    """The text that an agent made of a template."""

    id: str
    text: str
    time: str | None
    split: Callable[[str], list[str]]  # a template's texts and commands, by turns
    paths: Sequence[str] = ()  # where the template may be
    values: Mapping[str, str] = field(default_factory=dict)  # of its variables
    outputs: Sequence[str] = ()  # of its commands, as far as the agent marks them
    at_least: int = 0  # how many commands the text shows in another way
    failed: str | None = None  # the command that broke it off. `text` is then that one's output

    async def look_up(self, read: ReadFile) -> list[AnyStep]:
        unmatched = 0
        for path in self.paths:
            if (template := await read(path)) is not None:
                if (steps := self.calls_under(template)) is not None:
                    return steps
                unmatched = unmatched or len(self.split(template)) // 2
        return self.without_template(unmatched)

    def without_template(self, suspected: int = 0) -> list[AnyStep]:
        if self.failed is not None:  # its other commands start at the same time
            return [*self._failure(self.failed), gap(None, self.time)]
        missed = len(self.outputs) or max(suspected, self.at_least)
        return [gap(missed, self.time)] if missed else []

    def calls_under(self, template: str) -> list[AnyStep] | None:
        """None if the text was not made of this template, or does not show what each printed."""
        parts = self.split(template)
        commands = [_VARIABLE.sub(self._value, command).strip() for command in parts[1::2]]
        if self.failed is not None:
            return self._failure(self.failed) if len(commands) == 1 else None
        if len(commands) > _MAX_COMMANDS:
            return None
        outputs = _between(parts[::2], self.text.replace("\r\n", "\n"))
        if outputs is None or max(len(self.outputs), self.at_least) > len(commands):
            return None
        if len(self.outputs) == len(commands):
            outputs = list(self.outputs)
        steps: list[AnyStep] = []
        for number, (command, output) in enumerate(zip(commands, outputs, strict=True), 1):
            if not output.startswith(_NOT_RUN):
                call_id = f"{self.id}.{number}"
                steps += ran(call_id, INLINE_SHELL, command, Result(output), self.time)
        return steps

    def _value(self, variable: re.Match[str]) -> str:
        return self.values.get(variable[0], variable[0])

    def _failure(self, command: str) -> list[AnyStep]:
        return ran(self.id, INLINE_SHELL, command, Result(self.text, None, "failed"), self.time)


def _between(literals: list[str], text: str) -> list[str] | None:
    """What stands between a template's texts. Outputs that nothing parts are given together."""
    spans: list[tuple[int, int] | None] = []
    at = 0
    for literal in literals:
        start = None
        for words in filter(None, map(str.strip, _VARIABLE.split(literal))):
            if (found := text.find(words, at)) < 0:
                return None
            start, at = found if start is None else start, found + len(words)
        spans.append(None if start is None else (start, at))
    outputs, start = [], 0
    for number, span in enumerate(spans[:-1], 1):
        start = span[1] if span else start
        end = next((each[0] for each in spans[number:] if each), len(text))
        outputs.append(text[start:end].strip())
    return outputs


async def insert_calls(
    expansions: list[tuple[AnyStep, Expansion]], steps: list[AnyStep], read: ReadFile
) -> None:
    """Ahead of the step that repeats their output, or in its place if that may be a .env file's."""
    while expansions:
        before, expansion = expansions.pop(0)
        calls = await expansion.look_up(read)
        for step in calls:
            step.agent_id = before.agent_id
        place = next((n for n, step in enumerate(steps) if step is before), len(steps))
        named = (step.call.args["command"] for step in calls if isinstance(step, Called))
        is_private = any(map(mentions_dotenv, named))
        if is_private:
            calls[0].mark = before.mark
        steps[place : place + is_private] = calls
