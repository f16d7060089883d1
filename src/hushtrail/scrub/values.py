"""Scrub a JSON value. The walks use no recursion, so any depth will do."""

import re
from collections.abc import Iterator
from typing import Any

from hushtrail.scrub.engine import Job
from hushtrail.scrub.flags import is_flag_value, password_arguments
from hushtrail.scrub.names import is_file, trust_in_flag
from hushtrail.scrub.placeholders import is_placeholder, is_plain
from hushtrail.scrub.sites import trust_in
from hushtrail.scrub.spans import LIKELY, NEVER, PASSWORD, POSSIBLE, marker
from hushtrail.scrub.stores import stored_keys

_SEALED_BY_TYPE = {"thinking": "signature", "redacted_thinking": "data"}
_SEALED_ANYWHERE = ("encrypted_content", "thoughtSignature", "thought_signature")
_OPAQUE = re.compile(r"[\w+/=.:-]*", re.ASCII)
_TOOL_DATA = ("args", "arguments", "functionCall", "functionResponse")
_LAST_NAME = re.compile(r"(?<![\w.-])(?<!\[REDACTED:)([\w.-]++)\]?\Z", re.ASCII)
# The rules for these names read text, so a value under one is read behind its name.
_HEADER = re.compile(
    r"(?:(?i:authorization|(?:set-)?cookie)|\A(?:(?:SUDO_)?USER|USERNAME|LOGNAME))\Z"
)
_FLAG = re.compile(r"--([\w.-]{1,64})", re.ASCII)
_SPELLED_OUT_KEY = re.compile(r"(?i)\b(api|access|secret|license) (?=key\Z)")
_MAX_ARGUMENTS = 200
_CONTAINERS = (dict, list, tuple)

# An item's place in its new container, the header that it is the value of, if any, and whether
# sealed reasoning may stand in it.
_Pending = list[tuple[Any, Any, str, bool]]


def scrub_json(job: Job, value: Any, sealed: bool) -> Any:
    """The value itself if nothing in it could change, or else a scrubbed copy."""
    strings = as_one_text([item for item in _nodes(value) if isinstance(item, str)])
    if not job.may_change(strings.encode("utf-8", "surrogatepass")):
        return value
    known = job.learned.added if job.learned else 0
    value = _Copy(job, sealed).of(value)
    if job.learned and job.learned.added != known:  # a new secret may have stood bare earlier
        value = _Copy(job, sealed).of(value)
    return value


def as_one_text(strings: list[str]) -> str:
    """The separator lets a key or a flag, which gives away the item after it, fire a trigger."""
    return " =\n".join(strings) + " =\n"


def _nodes(value: Any) -> list[Any]:
    """The value, and every key and item inside it."""
    nodes = [value]
    for item in nodes:
        if isinstance(item, _CONTAINERS):
            nodes += item
            if isinstance(item, dict):
                nodes += item.values()
    return nodes


def _name_in(key: object) -> tuple[bytes, int]:
    """The name that a key ends in, and the trust in it; NEVER if it is no secret's."""
    text = key[-200:].rstrip(" ") if isinstance(key, str) else ""
    found = _LAST_NAME.search(_SPELLED_OUT_KEY.sub(r"\1_", text) if " " in text else text)
    name = found[1].encode() if found and len(found[1]) < 200 else b""
    trust = trust_in(name)
    return name, NEVER if trust and is_file(name) else trust


def _label_of_value(pair: dict[Any, Any]) -> object:
    """{"name": "DB_PASSWORD", "value": ...} names its value too."""
    return next((pair[key] for key in ("name", "Name", "key", "Key") if key in pair), None)


def _header_in(label: object) -> str:
    found = _HEADER.search(label[-16:]) if isinstance(label, str) else None
    return found[0] if found else ""


def _literals(value: Any, trust: int) -> Iterator[tuple[bytes, int]]:
    """The strings and numbers at or under a value, other than references and placeholders."""
    pending = [(value, trust)]
    for item, trust in pending:
        if isinstance(item, dict):
            pending += [(v, _name_in(k)[1] or min(trust, POSSIBLE)) for k, v in item.items()]
        elif isinstance(item, _CONTAINERS):
            pending += [(element, trust) for element in item]
        elif isinstance(item, str):
            if not is_placeholder(text := item.encode("utf-8", "surrogatepass")):
                yield text, trust
        elif item is not None and not isinstance(item, bool):
            short_integer = isinstance(item, int) and item.bit_length() < 256
            yield str(item).encode() if short_integer else b"", trust


class _Copy:
    def __init__(self, job: Job, sealed: bool) -> None:
        self.job = job
        self.sealed = sealed
        self.pending: _Pending = []
        self.commands: list[list[str]] = []
        self.plain_keys: set[str] = set()
        self.labels: dict[str, tuple[bytes, int, str]] = {}  # most keys come many times
        self.harmless: set[int] = set()  # items known to hold no literal, so not searched again

    def of(self, value: Any) -> Any:
        root = [value]
        self.pending.append((root, 0, "", self.sealed))
        for parent, place, header, sealed in self.pending:
            item = parent[place]
            if isinstance(item, str):
                parent[place] = self._header(header, item) if header else self.text(item)
            elif isinstance(item, dict):
                parent[place] = self._object(item, sealed)
            elif isinstance(item, _CONTAINERS):
                parent[place] = self._array(item, header, sealed)
        for command in self.commands:  # last, so that a second scrub sees the same words
            self._take_program_passwords(command)
        return root[0]

    def text(self, text: str) -> str:
        return self.job.text(text)

    def _header(self, header: str, value: str) -> str:
        """A header's value is read as it would be in the header's line."""
        prefix = f"{header}: "
        return self.text(prefix + value).removeprefix(prefix)

    def _object(self, source: dict[Any, Any], sealed: bool) -> dict[Any, Any]:
        copy: dict[Any, Any] = {}
        stored = stored_keys(source)
        for key, item in source.items():
            place = self._key(key, source, copy)
            copy[place] = item
            if sealed and is_sealed(source, key):
                continue
            label = _label_of_value(source) if key in ("value", "Value") else key
            name, trust, header = self._read_label(label if isinstance(label, str) else "")
            if key in stored:
                name, trust = b"secret", LIKELY
            if not (trust and self._take_named(copy, place, name, trust)):
                sealed_inside = sealed and not _is_tool_data(source, key)
                self.pending.append((copy, place, header, sealed_inside))
        return copy

    def _read_label(self, label: str) -> tuple[bytes, int, str]:
        if label not in self.labels:
            self.labels[label] = *_name_in(label), _header_in(label)
        return self.labels[label]

    def _key(self, key: Any, source: dict[Any, Any], copy: dict[Any, Any]) -> Any:
        """The scrubbed key, numbered if it would take another's place."""
        if not isinstance(key, str) or key in self.plain_keys:
            return key
        place = scrubbed = self.text(key)
        if scrubbed == key:
            self.plain_keys.add(key)
            return key
        number = len(copy)
        while place in copy or place in source:
            number += 1
            place = f"{scrubbed} ({number})"
        return place

    def _array(self, source: Any, header: str, sealed: bool) -> list[Any]:
        copy = list(source)
        if self.job.profile.ledger and _could_be_command(source):
            self.commands.append(copy)
        previous = None
        for index, item in enumerate(source):
            if not self._take_argument(copy, index, previous):
                paired = _header_in(previous) if len(source) == 2 else ""
                self.pending.append((copy, index, paired or header, sealed))
            previous = item
        return copy

    def _take_program_passwords(self, command: list[str]) -> None:
        words = [word.encode("utf-8", "surrogatepass") for word in command]
        for index, start in password_arguments(words):
            flag, password = words[index][:start], words[index][start:]
            place = [password.decode("utf-8", "surrogatepass")]
            if self._take_named(place, 0, b"password", PASSWORD):
                command[index] = flag.decode("utf-8", "surrogatepass") + place[0]

    def _take_argument(self, copy: list[Any], index: int, previous: object) -> bool:
        """The word after a secret's flag, in a command that is given as a list."""
        flag = _FLAG.fullmatch(previous) if isinstance(previous, str) else None
        if not flag or not isinstance(copy[index], str):
            return False
        name, word = flag[1].encode(), copy[index].encode("utf-8", "surrogatepass")
        return is_flag_value(name, word) and self._take_named(
            copy, index, name, trust_in_flag(name)
        )

    def _take_named(self, parent: Any, place: Any, name: bytes, trust: int) -> bool:
        """Replace what stands under a secret's name, and say whether anything did."""
        if not trust:
            return False
        job, item = self.job, parent[place]
        literals = [] if id(item) in self.harmless else list(_literals(item, trust))
        literals = [literal for literal in literals if not is_plain(name, *literal)]
        if job.custom:
            literals = [literal for literal in literals if not job.custom.allows(literal[0])]
        if not literals:
            if id(item) not in self.harmless:
                self.harmless.update(id(n) for n in _nodes(item) if isinstance(n, _CONTAINERS))
            return False
        kinds = [job.named_value(text, name, trust_in_text) for text, trust_in_text in literals]
        kind = kinds[0] if isinstance(item, str) else "assignment"
        parent[place] = marker(kind)
        job.rules[kind] = job.rules.get(kind, 0) + 1
        job.names.add(name)
        return True


class Learner(_Copy):
    """Learns from many values. A transcript repeats its texts, and each is read only once."""

    def __init__(self, job: Job) -> None:
        super().__init__(job, sealed=False)
        self.seen: set[str] = set()

    def learn(self, value: Any) -> None:
        self.pending, self.commands, self.harmless = [], [], set()
        self.of(value)

    def text(self, text: str) -> str:
        if text not in self.seen:
            self.seen.add(text)
            if self.job.has_candidate(data := text.encode("utf-8", "surrogatepass")):
                self.job.learn_from(data)
        return text


def _could_be_command(items: Any) -> bool:
    words = len(items) <= _MAX_ARGUMENTS and all(isinstance(item, str) for item in items)
    return words and any(item.startswith("-") for item in items)


def is_sealed(block: dict[Any, Any], key: object) -> bool:
    kind = block.get("type")
    named = key in _SEALED_ANYWHERE or (isinstance(kind, str) and _SEALED_BY_TYPE.get(kind) == key)
    return named and isinstance(block[key], str) and _OPAQUE.fullmatch(block[key]) is not None


def _is_tool_data(block: dict[Any, Any], key: object) -> bool:
    """A tool's arguments and results are never sealed, whatever their keys are called."""
    if key == "input":  # that of a whole request holds reasoning
        return "name" in block or "status" in block
    return key in _TOOL_DATA or block.get("type") in ("tool_result", "function_call_output")
