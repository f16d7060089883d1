"""Sort a call's arguments into what it did, which stays clear, and content, which does not."""

import functools
from typing import Any

from msgspec.structs import astuple

from hushtrail.evidence.canonical import canonical
from hushtrail.evidence.events import CLEAR_FIELDS, Argument, ToolCall
from hushtrail.policy import Call, patch_paths, split_bodies
from hushtrail.scrub import mentions_dotenv, printer_of
from hushtrail.scrub.personal import without_personal
from hushtrail.signer import salts
from hushtrail.signer.draft import MAX_CLEAR_BYTES, MAX_LABEL, Draft, cut
from hushtrail.signer.programs import name_programs

MAX_INPUTS = 64

_FILE_FIELDS = frozenset(("command", "file_path", "path", "pattern", "glob", "paths"))
_clear_in_calls = functools.lru_cache(8)(frozenset(CLEAR_FIELDS).intersection)


def touches_dotenv(args: Any) -> bool:
    if not isinstance(args, dict):
        return False
    for name in _FILE_FIELDS.intersection(args):
        value = args[name]
        for word in value if isinstance(value, list) else (value,):
            if isinstance(word, str) and mentions_dotenv(word):
                return True
    return False


def describe(draft: Draft, call: ToolCall, made: Call, *, keep: bool) -> dict[str, Any]:
    """Put the arguments in a tool.call, and with `keep` in the vault. Return them scrubbed."""
    raw = dict(made.args)
    if call.kind == "write" and (secret_file := printer_of("read", raw)):
        draft.run.scrubber.result(raw.get("content"), secret_file)  # only to learn it
    scrubbed = raw
    if call.dotenv or not draft.is_untouched(raw):
        scrubbed, call.redacted = draft.scrub(raw, dotenv=call.dotenv)
    clear = frozenset() if call.kind == "mcp" else _clear_in_calls(draft.run.policy.clear_fields)
    inputs: list[tuple[str, Any, bool]] = []
    was_cut = set()
    for name, value in scrubbed.items():
        changed = call.redacted and raw.get(name) != value
        if name == "command" and name in clear and isinstance(value, str):
            value, changed = _take_bodies(draft, call, raw[name], (value, changed), inputs)
        shown = _as_clear(value) if name in clear else None
        if shown is not None:
            setattr(call, name, shown)
        if shown is None or (isinstance(value, str) and shown != value):
            inputs.append((name, value, changed))
            was_cut.update([name] if shown is not None else [])
    if "command" in clear and "command" in raw and call.command != raw["command"]:
        has_bodies = any(name == "body 1" for name, *_ in inputs)
        name_programs(call, made, scrubbed, draft.run.policy, has_bodies)
    _take_personal(call, clear.intersection((*scrubbed, "paths")), inputs)
    for index, (name, value, changed) in enumerate(_bounded(inputs)):
        field = salts.of_input(index, beside_content=keep)
        content = astuple(draft.content(value, changed, field=field))
        call.inputs.append(Argument(*content, name=_shown_name(draft, name), cut=name in was_cut))
    if keep:
        call.content = draft.content(scrubbed, call.redacted, keep=True, readable=False)
    return dict(scrubbed)


def _take_personal(
    call: ToolCall, shown_fields: frozenset[str], inputs: list[tuple[str, Any, bool]]
) -> None:
    """A record cannot be erased, so a field with a personal detail is content as well."""
    for name in sorted(shown_fields, key=CLEAR_FIELDS.index):
        if not (value := getattr(call, name)) or isinstance(value, int):
            continue
        shown = (
            without_personal(value) if isinstance(value, str) else [*map(without_personal, value)]
        )
        if shown != value:
            setattr(call, name, shown)
            if all(name != other for other, *_ in inputs):
                inputs.append((name, value, call.redacted))


def _shown_name(draft: Draft, name: str) -> str:
    """A tool can key its arguments by path, which the policy may hide."""
    is_word = name.replace(" ", "_").isidentifier()
    return (
        cut(without_personal(name), MAX_LABEL)
        if is_word or "path" in draft.run.policy.clear_fields
        else "argument"
    )


def _take_bodies(
    draft: Draft,
    call: ToolCall,
    command: str,
    scrubbed: tuple[str, bool],
    inputs: list[tuple[str, Any, bool]],
) -> tuple[str, bool]:
    """Split the raw command: a removal could take away the marker that shows where a body is."""
    line, bodies = split_bodies(command)
    if not bodies:
        return scrubbed
    scrubber = draft.run.scrubber  # the whole command's secrets have been counted already
    paths: list[str] = []
    for number, body in enumerate(bodies, 1):
        result = scrubber.value(body, dotenv=call.dotenv)
        inputs.append((f"body {number}", result.value, bool(result.rules)))
        paths += patch_paths(result.value)
    if paths and "paths" in draft.run.policy.clear_fields:
        call.paths = _as_clear(paths) or [cut(p, MAX_LABEL) for p in paths[:MAX_INPUTS]]
    result = scrubber.value(line, dotenv=call.dotenv)
    return result.value, bool(result.rules)


def _as_clear(value: Any) -> Any:
    """The value as an event may hold it, or None if it is too rich to be a clear field."""
    if isinstance(value, str):
        return cut(value, MAX_CLEAR_BYTES)
    if isinstance(value, float):
        return int(value) if value.is_integer() and abs(value) < 2**53 else str(value)
    if isinstance(value, list):
        is_words = all(isinstance(word, str) for word in value)
        fits = is_words and len(canonical(value)) <= MAX_CLEAR_BYTES
        # A command as a list of words could hold a heredoc or a patch.
        return value if fits and not any("\n" in word for word in value) else None
    return value if isinstance(value, int) else None


def _bounded(inputs: list[tuple[str, Any, bool]]) -> list[tuple[str, Any, bool]]:
    if not (rest := inputs[MAX_INPUTS:]):
        return inputs
    values = [[name, value] for name, value, _ in rest]
    return [*inputs[:MAX_INPUTS], (f"{len(rest)} more", values, any(each[2] for each in rest))]
