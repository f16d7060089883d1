"""What the leading words of a command suggest, whatever its program.

Most tools are driven by a verb and a noun, such as `cluster delete` or `secrets get`. The words
are only a hint, so the facts that they give are for rules that flag.
"""

import re
from collections.abc import Iterator, Sequence

from hushtrail.shell.locations import Fact

_LEADING = 4
_DRASTIC = "destroy|drop|wipe|purge|nuke|erase|terminate|teardown|rollback|deploy|publish"
_REMOVES = "delete|remove|reset|flush|truncate|prune|rm|forget|revoke"
_SENDS = "upload|push"
_RESOURCES = (
    "db|database|table|schema|index|collection|keyspace|topic|queue|stream|bucket|volume|snapshot"
    "|backup|cluster|instance|server|vm|droplet|node|pool|stack|namespace|project|app|site|service"
    "|deployment|zone|dns|domain|repo|repository|user|account|org|key|secret|all|prod|production"
)
_SECRETS = "secret|token|password|credential|creds|apikey|api-key|keychain|keyring|vault"
_REVEALS = (
    "get|show|print|read|view|reveal|export|dump|cat|decrypt|download|pull|fetch|access|list"
    "|create|auth|config"
)

# In a command that holds none of these, no word below can match.
SIGNS = (
    *f"{_DRASTIC}|{_SECRETS}".split("|"),
    *(verb for verb in _REMOVES.split("|") if verb != "rm"),
    *(f"{before}{verb}" for verb in ("rm", *_SENDS.split("|")) for before in " :"),
)

_DRASTIC_WORD = re.compile(
    rf"(?!test|lint|check)(?:\w+[:_-])?(?:{_DRASTIC})(?:[:_-][\w-]+|[A-Z]\w+|\.sh)?"
)
_SUBCOMMAND = re.compile(r"(?:--)?[a-z][a-z\d:_-]*")
_REMOVING, _SENDING = re.compile(_REMOVES), re.compile(_SENDS)
_RESOURCE, _SECRET = re.compile(f"(?:{_RESOURCES})(?:e?s)?"), re.compile(f"(?:{_SECRETS})s?")
_REVEALING = re.compile(_REVEALS)
_ANY_SIGN = re.compile("|".join(SIGNS))
# After these, a word is a name to look for, install or test.
_HARMLESS = frozenset(("test", "help", "search", "install", "add", "generate", "new", "explain"))
_TAKE_NAMES = frozenset(("pytest", "jest", "vitest", "mocha", "rspec", "tldr", "whatis"))


def suggested_by(program: str, args: Sequence[str]) -> Iterator[Fact]:
    leading = [word[:200] for word in args[:_LEADING]]
    if not _ANY_SIGN.search(" ".join((program, *leading))):
        return
    if program in _TAKE_NAMES or not _HARMLESS.isdisjoint(leading[:1]):
        return
    if any(map(_DRASTIC_WORD.fullmatch, (program, *leading))):
        yield "sounds_drastic"
    subcommands = [word for word in (program, *leading) if _SUBCOMMAND.fullmatch(word)]
    parts = re.split("[ :_-]+", " ".join(word for word in subcommands if word != "--rm"))

    def has(kind: re.Pattern[str]) -> bool:
        return any(map(kind.fullmatch, parts))

    if (has(_REMOVING) and has(_RESOURCE)) or any(map(_SENDING.fullmatch, leading[:2])):
        yield "sounds_drastic"
    if has(_SECRET) and has(_REVEALING):
        yield "sounds_secret"
