"""The messages of commands that fire no tool hook: shell mode, and `!{…}` in a custom command."""

import re
import shlex
import tomllib
from collections.abc import Sequence

from hushtrail.agents.dialect import Json, text_in, text_of
from hushtrail.agents.tools import Result, exited
from hushtrail.agents.unhooked import Expansion, ran
from hushtrail.protocol.steps import AnyStep
from hushtrail.tools import USER_SHELL

# Within the fences it escapes each backtick and backslash.
_TYPED = re.compile(
    r"I ran the following shell command:\n```sh\n(.*?)\n```\n\n"
    r"This produced the following result:\n```\n(.*)\n```",
    re.DOTALL,
)
_ESCAPE = re.compile(r"\\([\\`])")
_EXITED = re.compile(r"Command exited with code (\d{1,9})\.\n")
_CALLED = re.compile(r"/([\w-]+(?::[\w-]+)*)(?:\s+(.*))?", re.DOTALL)
_TRAILER = re.compile(r"^\[Shell command '.*' (?:exited|terminated|aborted).*\]$", re.MULTILINE)
_BRACE = re.compile(r"[{}]")


def typed_in(message: Json) -> list[AnyStep]:
    """What the person ran in shell mode."""
    typed = _TYPED.fullmatch(text_in(message.get("content")))
    if typed is None:
        return []
    command, output = (_ESCAPE.sub(r"\1", part) for part in typed.groups())
    result = Result(output)
    if code := _EXITED.match(output):
        result = exited(output[code.end() :], int(code[1]))
    elif output.startswith(("Command was cancelled", "Command terminated by signal")):
        result = Result(output, None, "interrupted")
    call_id = f"shell-{text_of(message, 'id')}"
    return ran(call_id, USER_SHELL, command, result, text_of(message, "timestamp"))


def expansion_in(message: Json, folders: Sequence[str]) -> Expansion | None:
    called = _CALLED.fullmatch(text_in(message.get("displayContent")))
    if called is None:
        return None
    paths = [f"{folder}/commands/{called[1].replace(':', '/')}.toml" for folder in folders]
    values = {"{{args}}": shlex.quote(called[2] or "")}
    call_id, text = f"inline-{text_of(message, 'id')}", text_in(message.get("content"))
    expansion = Expansion(call_id, text, text_of(message, "timestamp"), _split, paths, values)
    expansion.at_least = len(_TRAILER.findall(text))
    return expansion


def _split(template: str) -> list[str]:
    try:
        prompt = text_of(tomllib.loads(template), "prompt") or ""
    except (tomllib.TOMLDecodeError, RecursionError):
        return [template]
    parts, start, depth = [], 0, 0
    for brace in _BRACE.finditer(prompt):
        if depth:
            depth += 1 if brace[0] == "{" else -1
            if not depth:
                parts.append(prompt[start : brace.start()])
                start = brace.end()
        elif prompt.endswith("!{", 0, brace.end()):
            parts.append(prompt[start : brace.start() - 1])
            start, depth = brace.end(), 1
    return [prompt] if depth else [*parts, prompt[start:]]
