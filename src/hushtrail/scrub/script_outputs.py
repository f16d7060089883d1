"""Follow a shell script far enough to tell which parts of its output are secrets."""

import re
from typing import NamedTuple

from hushtrail.scrub.names import is_secret_file, is_setting, trust_in, words_in
from hushtrail.scrub.pipelines import SUBSTITUTION, Stage, pipelines, unquoted
from hushtrail.scrub.secret_commands import FETCHES, GENERATES
from hushtrail.scrub.spans import LIKELY, NEVER, PASSWORD, POSSIBLE

# These print what their last argument, or what their filter's last name, says.
_LOOKS_UP = re.compile(
    r"(?:^|[ /])(?:printenv|jq|yq|launchctl getenv|git config"
    r"|\S+ (?:config|configure|env|variables?)[ :]get|dotenvx? get|(?i:Get-Item|gci|gi))(?= )"
)
_STACK_OUTPUT = re.compile(r"(?:terraform|tofu|terragrunt|pulumi stack)(?: -\S+)* output((?: .*)?)")
_QUERIES = re.compile(r"(?:aws|az|gcloud|vault|bao|oci) .*(?:--query[ =]|-field[ =]|value\()(\S+)")
_EXTRACTS = re.compile(r"(?:sed -n\w* (?:-\w )*s\W\W{0,4}|awk -F ?\S+ (?:/\^?|\$1 ?== ?\W))(\w+)")
_PREFIXES = frozenset(("export", "local", "sudo", "command", "builtin", "nohup", "exec"))
_READS = frozenset(("cat", "head", "tail", "type", "get-content", "gc", "bat", "base64"))
_ECHOES = frozenset(("echo", "printf", "print", "write-output", "write-host"))
_QUIET = re.compile(r"cd|set|unset|source|\.|\[\[?|test|for|fi|done|true|mkdir|chmod")
_FILTER = re.compile(
    r"(?:jq|yq|base64|tr|cut|awk|sed|head|tail|e?grep|rg|cat|tee|sort|uniq|python3?|node|perl"
    r"|(?i:ConvertFrom-\w+|Select(?:-\w+)?|Out-String))(?: |$)|xargs(?: echo)?$"
)
_TAKES_THE_VALUE = re.compile(r"cut -[df]|awk .*print \$|sed (?:-\w+ )*s\W")
_TAKES_A_PART = re.compile(r"(?:head|tail|cut) (?:-c|-b)|.*\[:-?\d+\]|awk.*(?:length|substr)")
_RUNS_SCRIPT = re.compile(r"(?:^|[ /])(?:(?:ba|z|da)?sh -\w*c|ssh|eval|(?i:-Command|cmd /c)) ")
_SELECTS = re.compile(r"(?:jq|yq) .*|(?:--query|--?fields?|jsonpath|--extract)[ =]\S+|op://\S+")
_IN_SCRIPT = re.compile(
    r"(?:print|console\.log|puts|-p)[( ]+(?:os\.(?:environ(?:\.get)?|getenv)|process\.env|ENV)"
    r"""[\[(.]\\?["']?(\w+)\\?["']?[\])]*(?:$|[;\s])|GetEnvironmentVariable\(["'](\w+)"""
)
_EXPANSION = re.compile(
    rf"\\?({SUBSTITUTION})|\\?\$(?:(?i:env):)?(\w+)|%(\w\w+)%"
    r"|\\?\$\{(?:(?:(?i:env):)?(\w+)(?::?[-=?][^}]*)?|[^}]*)\}"
)
_ASSIGNMENT = re.compile(r"(\w+)=(.*)", re.DOTALL)
_IDENTIFIER = re.compile(r"[A-Za-z_][\w-]*")
UNNAMED = "secret"
_MAX_DEPTH = 4


class Printed(NamedTuple):
    """A secret in a call's output, and the words that an echo puts around it."""

    name: str
    trust: int
    before: str = ""
    after: str = ""
    is_document: bool = False  # it may come among other fields, in JSON, YAML or a table


def _name_of(path: str) -> str:
    return path[-256:].replace("\\", "/").rpartition("/")[2]


def secret_in_file(path: str, written: dict[str, Printed]) -> Printed | None:
    name = _name_of(path)
    if name in written:
        return written[name]
    if not is_secret_file(path[-256:].encode(errors="replace")):
        return None
    return Printed(name, max(trust_in(name.removesuffix(".txt").encode(errors="replace")), LIKELY))


def _named(name: str) -> Printed | None:
    """TOKEN_COUNT and KEY_FILE only speak of a secret."""
    encoded = name.encode(errors="replace")
    trust = trust_in(encoded)
    if not trust and name.isupper() and words_in(encoded)[-1:] in ([b"pat"], [b"pw"], [b"jwt"]):
        trust = LIKELY
    if not trust and name.endswith("_PWD"):
        trust = PASSWORD
    return Printed(name, trust) if trust >= POSSIBLE and not is_setting(encoded) else None


class Script:
    def __init__(self, files: dict[str, Printed]) -> None:
        self._files = files
        self._held: dict[str, Printed] = {}  # by the variable that has it

    def outputs(self, script: str, depth: int) -> list[Printed | None]:
        """What is printed, in order. None stands for anything that is no secret."""
        outputs: list[Printed | None] = []
        for stages in pipelines(script) if depth < _MAX_DEPTH else ():
            *stages, last = stages
            arrow = last.index(">") if ">" in last else len(last)
            printed = self._pipeline([*stages, last[:arrow]], depth)
            if arrow == len(last):
                outputs += printed
            elif last[arrow + 1 :] and (secret := next(filter(None, printed), None)):
                name = _name_of(unquoted(last[arrow + 1]))
                self._files.update({} if name in ("", "null") else {name: secret})
        return outputs

    def _pipeline(self, stages: list[Stage], depth: int) -> list[Printed | None]:
        printed: list[Printed | None] = []
        searched = None
        for stage in stages:
            words = [unquoted(word) for word in stage]
            text = " ".join(words)
            if not any(printed):
                printed = self._stage(words, depth)
            elif not _FILTER.match(text) or _TAKES_A_PART.match(text):
                return [None]
            if searched and not any(printed) and _TAKES_THE_VALUE.match(text):
                printed = [searched]  # grep NAME .env | cut -d= -f2
            if text.startswith(("grep ", "rg ")) and not {"-v", "-c", "-l", "-r", "-rn"} & {*words}:
                searched = _last_name(next((w for w in words[1:] if w[:1] != "-"), ""))
            if (selector := _SELECTS.findall(text)) and _selects_a_setting(selector[-1]):
                printed = [None]
        return printed

    def _stage(self, words: list[str], depth: int) -> list[Printed | None]:
        while words and (words[0] in _PREFIXES or self._assign(words[0], depth)):
            words = words[1:]
        program = words[0].lower().rpartition("bin/")[2] if words else "true"
        if _QUIET.fullmatch(program):
            return []
        if program in _ECHOES or (len(words) == 1 and program.startswith("$env:")):
            return self._echo(words, depth)
        text = " ".join(word.replace(" ", "_") for word in words[:64])
        if "--help" in words or program in ("man", "which", "grep", "rg"):
            return [None]
        if _RUNS_SCRIPT.search(text) and " " in words[-1]:
            return self.outputs(words[-1].replace('\\"', '"'), depth + 1)
        if found := re.search(FETCHES, text):
            names = (_last_name(w) for w in reversed(words[1:]) if not w.startswith(("-", "get-")))
            named = next(filter(None, names), Printed(UNNAMED, LIKELY))
            is_password = "password" in (found[1] or "password")
            trust = PASSWORD if is_password else max(named.trust, LIKELY)
            return [Printed(named.name, trust, is_document=True)]
        if found := _STACK_OUTPUT.search(text):
            return [_stack_output(found[1])]
        if (found := _QUERIES.search(text)) and (queried := _last_name(found[1])):
            return [queried]
        if GENERATES.search(text):
            return [Printed(UNNAMED, POSSIBLE)]
        return self._lookup(words, text) or [None]

    def _lookup(self, words: list[str], text: str) -> list[Printed | None]:
        if found := _LOOKS_UP.search(text):
            given = [word for word in text[found.end() :].split() if word[0] != "-"]
            if found[0].endswith("printenv"):
                return [self._held.get(name) or _named(name) for name in given]
            chosen = given[:1] if found[0].endswith("q") else given
            return [next(filter(None, map(_last_name, chosen)), None)]
        if found := _EXTRACTS.match(" ".join(words[:8])):
            return [_named(found[1])]
        if found := _IN_SCRIPT.search(words[-1]) or _IN_SCRIPT.search(text):
            return [_named(found[1] or found[2])]
        reads = next((n for n, word in enumerate(words) if word.lower() in _READS), None)
        if reads is not None and (reads == 0 or "exec" in words or words[0] == "ssh"):
            paths = [word for word in words[reads + 1 :] if word[:1] != "-"]
            return [] if "-c" in words[reads:] else [secret_in_file(p, self._files) for p in paths]
        return []

    def _assign(self, word: str, depth: int) -> bool:
        found = _ASSIGNMENT.fullmatch(word)
        part = found and _EXPANSION.fullmatch(found[2])
        if found and part and (secret := self._expand(part, depth)):
            self._held[found[1]] = secret
        return found is not None

    def _expand(self, part: re.Match[str], depth: int) -> Printed | None:
        if script := part[1]:
            inner = script[1:-1].removeprefix("(")
            inner = "cat " + inner[1:] if inner.startswith("<") else inner
            return next(filter(None, self.outputs(inner, depth + 1)), None)
        name = part[2] or part[3] or part[4] or ""
        return self._held.get(name) or _named(name)

    def _echo(self, words: list[str], depth: int) -> list[Printed | None]:
        given = [word for word in words[len(words) > 1 :] if not re.fullmatch("-[neE]+", word)]
        text = " ".join(given)
        if words[0] == "printf" and given:
            rest = iter(given[1:])
            text = re.sub(r"%[-\d]*[sbq]", lambda _: next(rest, ""), given[0])
        outputs: list[Printed | None] = []
        for line in re.split(r"\n|\\n", text):
            parts = list(_EXPANSION.finditer(line))
            edges = [0, *(at for part in parts for at in part.span()), len(line)]
            for number, part in enumerate(parts):
                secret = self._expand(part, depth)
                before, after = (
                    line[edges[n] : edges[n + 1]] for n in (2 * number, 2 * number + 2)
                )
                outputs.append(secret and secret._replace(before=before, after=after))
        return outputs


def _stack_output(arguments: str) -> Printed | None:
    """Asked for by name or as JSON, an output is shown even if it is marked as sensitive."""
    name = next((word for word in arguments.split() if word[0] != "-"), "")
    if not name:
        return Printed(UNNAMED, POSSIBLE) if "-json" in arguments else None
    if is_setting(name.encode(errors="replace")):
        return None
    return (_last_name(name) or Printed(name, POSSIBLE))._replace(is_document=True)


def _last_name(word: str) -> Printed | None:
    """The secret that a path, a filter or a pattern ends in."""
    names = _IDENTIFIER.findall(word[-256:])
    return _named(names[-1]) if names else None


def _selects_a_setting(selector: str) -> bool:
    names = _IDENTIFIER.findall(selector.replace(".value", ""))
    is_summary = names[-1] in ("keys", "length", "has")
    return is_summary or (is_setting(names[-1].encode()) and trust_in(names[-1].encode()) == NEVER)
