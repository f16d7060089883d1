"""Pick the secrets out of the result of a call that prints them, also in a conversation."""

import base64
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from itertools import islice
from typing import Any

from hushtrail.scrub.dotenv import is_passphrase
from hushtrail.scrub.linear import Search, searcher
from hushtrail.scrub.looks import is_generated, is_mixed, is_place, is_words
from hushtrail.scrub.names import is_setting, trust_in
from hushtrail.scrub.placeholders import is_placeholder
from hushtrail.scrub.printers import Printer, Printers
from hushtrail.scrub.script_outputs import UNNAMED, Printed
from hushtrail.scrub.secret_commands import HINT
from hushtrail.scrub.spans import LIKELY, PASSWORD, POSSIBLE

Secrets = dict[bytes, tuple[bytes, int]]  # each value with its name and trust

_MAX_TEXT, _MAX_SECRETS, _MAX_DEPTH, _MAX_WAITING = 1 << 18, 256, 12, 64
_WRAPPING = re.compile(r"\A(?:[^\n]*+\n){0,8}?Output:\s*+|\n(?:Process Group PGID|</\w+>).*+")
_MARGIN = re.compile(r"\x1b\[[0-9;]*+m|\A\s*+\d++(?:\t|→)|\ufeff")
_JSON_START = re.compile(r'(?m)^(?:[{\[]|"\{)')
_HOLDS_OUTPUT = re.compile(
    r"(?i)(?:std)?out(?:put)?|text|content|result|response|functionResponse|file|task"
)
_HOLDS_VALUE = re.compile(
    r"(?i)(?:secret_?)?(?:value|string|binary)|(?:string)?data|payload|plaintext|computed|raw"
    r"|(?:\w*connection_?string|\w+key)\d?"
)
_CELL_GAP = re.compile(r"[\t|│]|  +|: |(?<=\w)=(?=[^=])")
_COMPLAINT = re.compile(
    r"(?i)\b(?:error|fatal|warning|usage|no|not|none|cannot|unable|denied|failed|invalid|missing"
    r"|unset|empty|undefined|expired|please|exit|exited|completed|interrupted|running)\b|: "
)
_UUID = re.compile(r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}")
_RESOURCE_ID = re.compile(r"[a-z]+-[0-9a-f]{8}(?:[0-9a-f]{9})?")
_ELEMENT = re.compile(r"<(\w+)>.*</\1>")  # a fact that an agent puts around a task's output
_COMMIT = re.compile(r"[0-9a-f]{40}")


def secrets_in(printer: Printer, result: Any, *, failed: bool = False) -> Secrets:
    found: Secrets = {}
    reader = _Reader(printer, is_whole=not (failed or printer.prints_more))
    for text, name, trust in islice(reader.of(result, None, 0), _MAX_SECRETS):
        value = text.encode("utf-8", "surrogatepass")
        # What the command spells out is a name, a default or a message.
        if len(value) >= 6 and text not in printer.command and not is_placeholder(value):
            # Under a secret's own name, even words and numbers are one.
            is_phrase = len(value) >= 16 and not is_place(value)
            is_chosen = trust == LIKELY and name != UNNAMED and (is_mixed(value) or is_phrase)
            found[value] = name.encode(errors="replace"), PASSWORD if is_chosen else trust
            if decoded := _decoded(value):
                found[decoded] = found[value]
    return found


def _decoded(value: bytes) -> bytes | None:
    """Several stores answer in base64."""
    with suppress(ValueError):
        decoded = base64.b64decode(value, validate=True).strip()
        return decoded if re.fullmatch(rb"[ -~]{8,}", decoded) else None
    return None


def _stands_out(text: str) -> bool:
    """Whether a word among other output is likely to be the secret."""
    value = text.encode(errors="replace")
    if " " in text or is_place(value) or _RESOURCE_ID.fullmatch(text) or _ELEMENT.fullmatch(text):
        return False
    return is_generated(value) or (is_mixed(value) and not is_words(value))


def _is_worded_secret(key: bytes, text: str) -> bool:
    """In a document of secrets, plain words count by their name or as a passphrase."""
    value = text.encode(errors="replace")
    is_named = trust_in(key) >= LIKELY and " " not in text and not is_place(value)
    return (is_named or is_passphrase(key, value)) and not _COMPLAINT.search(text)


class _Reader:
    def __init__(self, printer: Printer, is_whole: bool) -> None:
        self._secrets = printer.secrets
        self._is_whole = is_whole  # all of the output is these secrets
        self._document = next((each for each in printer.secrets if each.is_document), None)
        self._names_commits = "git " in printer.command

    def of(self, value: Any, field: str | None, depth: int) -> Iterator[tuple[str, str, int]]:
        """`field` is the document's member that this stands under; None is the output itself."""
        if depth > _MAX_DEPTH:
            return
        if isinstance(value, list):
            for item in value:
                yield from self.of(item, field, depth + 1)
        elif isinstance(value, dict):
            for key, item in value.items():
                if isinstance(item, dict) and item.get("sensitive") is True:  # as Terraform says
                    marked = Printer((Printed(key, LIKELY, is_document=True),), False, "")
                    yield from _Reader(marked, True).of(item.get("value"), "value", depth + 1)
                elif field is None and _HOLDS_OUTPUT.fullmatch(key):
                    yield from self.of(item, None, depth + 1)
                elif self._document and not is_setting(key.encode(errors="replace")):
                    yield from self.of(item, key, depth + 1)
        elif isinstance(value, str):
            yield from self._text(value[:_MAX_TEXT], field, depth)

    def _text(self, text: str, field: str | None, depth: int) -> Iterator[tuple[str, str, int]]:
        text = _WRAPPING.sub("", text).strip()
        for start in islice(_JSON_START.finditer(text), 4):
            with suppress(ValueError, RecursionError):
                document, end = json.JSONDecoder().raw_decode(text, start.start())
                yield from self.of(document, field, depth + 1)
                rest = text[: start.start()] + text[end:]
                yield from self.of(rest, field, depth + 2)
                return
        if field and self._document:
            yield from self._member(self._document, field, text)
            return
        lines = [_MARGIN.sub("", line).strip() for line in text.splitlines()]
        lines = [line for line in lines if line]
        if "<output>" in lines and lines[0].startswith("<"):  # a task's, after facts about it
            lines = lines[lines.index("<output>") + 1 :]
        for number, line in enumerate(lines):
            is_in_step = self._is_whole and len(lines) == len(self._secrets)
            if is_in_step and (whole := _between(self._secrets[number], line, alone=True)):
                yield whole, *self._secrets[number][:2]
            else:
                yield from self._among_others(line)

    def _member(self, secret: Printed, key: str, text: str) -> Iterator[tuple[str, str, int]]:
        trust = trust_in(key.encode(errors="replace"))
        if "\n" in text:
            return
        if trust >= LIKELY:
            yield text, key, trust
        elif _HOLDS_VALUE.fullmatch(key) or (_stands_out(text) and not _UUID.fullmatch(text)):
            yield text, secret.name, secret.trust

    def _among_others(self, line: str) -> Iterator[tuple[str, str, int]]:
        for secret in self._secrets[:16]:
            word = _between(secret, line, alone=bool(secret.before.strip()))
            if word and (secret.before.strip() or self._is_unusual(word)):
                yield word, secret.name, secret.trust
                return
        cells = [cell.strip(" \"',") for cell in _CELL_GAP.split(line.strip("|│ -"))]
        key = cells[0].encode(errors="replace")
        if self._document and not is_setting(key) and not _COMPLAINT.search(cells[0]):
            is_named = len(cells) == 2 and trust_in(key) >= POSSIBLE
            for cell in cells[1:]:
                if self._is_unusual(cell) and (is_named or not _UUID.fullmatch(cell)):
                    yield cell, cells[0] if is_named else self._document.name, LIKELY
                elif len(cells) == 2 and _is_worded_secret(key, cell):
                    yield cell, cells[0], LIKELY

    def _is_unusual(self, word: str) -> bool:
        return _stands_out(word) and not (self._names_commits and _COMMIT.fullmatch(word))


def _between(secret: Printed, line: str, *, alone: bool) -> str | None:
    """The value in a line, without the echo's own words. Only a password has blanks."""
    before, after = secret.before.strip(), secret.after.strip()
    _, found, value = line.partition(before) if before else ("", "-", line)
    value = (value.rpartition(after)[0] if after else value).strip()
    if not found or "\t" in value or _COMPLAINT.search(value):
        return None
    if secret.before.isspace() or secret.after.isspace():  # echo $USER $PASSWORD
        return next(filter(_stands_out, value.split()[:: -1 if secret.before else 1]), None)
    if len(value) > 2 and value[0] == value[-1] == '"':  # as jq prints it without -r
        with suppress(ValueError):
            value = json.loads(value)
    if " " in value and not (alone and secret.trust == PASSWORD and "  " not in value):
        return None
    return None if secret.trust == POSSIBLE and not _stands_out(value) else value


_CALL_IDS = ("tool_use_id", "tool_call_id", "call_id", "toolCallId", "callID", "id", "name")
_ARGUMENTS = ("input", "arguments", "args", "action")
_RESULTS = ("content", "output", "response", "result")
_ANY_CALL = re.compile(b'"(?:%b)":' % "|".join(_ARGUMENTS).encode())
_COMMAND_IN_SCRIPT = re.compile(r"""\bcmd"?: ?("(?:[^"\\]|\\.)*+")""")


@cache
def _call_search() -> Search:
    return searcher(rb'(?:command|cmd|path|name)\\*"?: ?\[?\\*"(?:[^"\\]|\\.|", ?")*' + HINT)


class Conversation:
    """Joins calls to their results by id, in the JSON in which models' APIs hold a history."""

    def __init__(self) -> None:
        self._waiting: dict[str, Printer] = {}
        self._printers = Printers()

    def concerns(self, line: bytes) -> bool:
        """False only if this JSON has no call that prints a secret, and no result of one."""
        if any(call_id.encode(errors="replace") in line for call_id in self._waiting):
            return True
        if self._printers.expects_more and _ANY_CALL.search(line):
            return True
        return _call_search()(line, 0, len(line))[0][0] >= 0

    def read(self, value: Any) -> Secrets:
        found: Secrets = {}
        pending = [value]
        while pending:
            item = pending.pop()
            if isinstance(item, list):
                pending += reversed(item)
            elif isinstance(item, dict):
                found |= self._block(item)
                pending += reversed(item.values())
        return found

    def _block(self, block: dict[str, Any]) -> Secrets:
        call_id = next((block[key] for key in _CALL_IDS if isinstance(block.get(key), str)), None)
        if call_id is None:
            return {}
        inner = block.get("function") or block.get("state")
        fields = block | inner if isinstance(inner, dict) else block
        args = next((fields[key] for key in _ARGUMENTS if key in fields), None)
        tool = str(fields.get("name"))
        if args is not None and (printer := self._printers.of(tool, _parsed(args))):
            self._waiting[call_id] = printer
            if len(self._waiting) > _MAX_WAITING:
                del self._waiting[next(iter(self._waiting))]
        result = next((fields[key] for key in _RESULTS if key in fields), None)
        if result is None or call_id not in self._waiting:
            return {}
        printer = self._waiting.pop(call_id)
        if not (found := secrets_in(printer, result, failed=bool(fields.get("is_error")))):
            self._printers.await_output(printer, result)
        return found


def _parsed(args: Any) -> Any:
    """Arguments come as an object, as JSON in a string, or in a script that calls the shell."""
    if not isinstance(args, str):
        return args
    with suppress(ValueError, RecursionError):
        return json.loads(args)
    with suppress(ValueError):
        return "\n".join(map(json.loads, _COMMAND_IN_SCRIPT.findall(args)))
    return None
