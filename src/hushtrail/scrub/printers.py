"""Tell from a call whether its job is to print a secret, which will then come with no name."""

import re
from functools import cache
from typing import Any, NamedTuple

from hushtrail.scrub.linear import Search, searcher
from hushtrail.scrub.names import is_secret_file, is_setting, trust_in, words_in
from hushtrail.scrub.pipelines import SUBSTITUTION, Stage, pipelines, unquoted
from hushtrail.scrub.spans import LIKELY, NEVER, PASSWORD, POSSIBLE

_ = r"(?: \S+){0,12}? "  # other arguments
_STORES = (
    r"auth[ :]token|tokens?[ :](?:create|generate|issue)|generate-(?:[\w-]+-token|sas)|oidc-token",
    r"cloudflared (?:tunnel|access) token|heroku authorizations:(?:create|rotate)|step oauth",
    rf"(?:vault|bao|infisical) login{_}(?:-token-only|--plain)|wg show \S+ private-key",
    rf"(?:gpg2?|r?age|agenix|openssl (?:enc|aes\S+)){_}(?:-[qv]*d[qv]*|--?decrypt)",
    rf"(?:ejson|keybase|eyaml) decrypt|rails credentials:(?:show|fetch)|key:generate{_}--show",
    rf"glab{_}variable get|git credential(?:-\w+)? (?:fill|get)|docker-credential-\S+ get",
    rf"aws{_}get-parameters?(?:-by-path|-history)?{_}--with-decryption",
    rf"aws{_}(?:(?:batch-)?get-secret-value|get-(?:login|random)-password|kms decrypt)",
    rf"aws{_}(?:get-(?:authorization-|session-)?token|generate-db-auth-token)",
    rf"aws{_}get-api-keys?{_}--include-values?",
    rf"gcloud{_}(?:print-\w+-token|secrets versions access|get-key-string|kms decrypt)",
    rf"az{_}(?:keyvault secret show|get-access-token|keys (?:list|show|renew)|list-keys)",
    rf"az{_}(?:credential (?:show|reset|renew)|show-connection-string|secret show|secrets list)",
    r"az ad sp create-for-rbac",
    rf"(?:kubectl|oc|k){_}get{_}secrets?(?:/\S+)?{_}(?:-o|--output|--template)\S*",
    rf"(?:kubectl|oc){_}(?:create token|view-secret|extract secret\S*|whoami (?:-t|--show-token))",
    r"argocd (?:admin initial-password|account generate-token)",
    rf"(?:vault|bao){_}(?:kv get|read|print token|unwrap)",
    r"op (?:read|inject|item get|signin)|bw (?:get (?:password|notes|item)|unlock)",
    r"bws secret get|rbw get|secret-tool lookup|keyring get",
    r"(?:lpass|pass|gopass|passage|keepassxc-cli) (?:show|generate)|dcli (?:password|read)",
    rf"security{_}find-(?:generic|internet)-password{_}-[a-z]*[wg][a-z]?",
    r"kwallet-query|systemd-creds (?:decrypt|cat)|ksm secret notation|docker swarm join-token",
    r"(?:doppler|infisical) secrets (?:get|download)|chamber read|credstash get|berglas access",
    r"akeyless get-secret-value|conjur variable get|firebase \w+:secrets:access",
    rf"sops{_}(?:-d|--decrypt|decrypt)|ansible-vault view|pulumi{_}--show-secrets",
    r"(?:oci secrets secret-bundle|yc lockbox payload) get|hcp vault-secrets secrets open",
    r"ibmcloud iam oauth-tokens|yc iam create-token",
    r"scw secret version access|databricks secrets get-secret",
    r"(?i:Get-Secret|Get-AzKeyVaultSecret|Get-AzAccessToken|Get-SECSecretValue)",
)
# Only a value that looks generated is taken from these.
_GENERATE = (
    r"openssl rand|pwgen|wg gen(?:key|psk)|rails secret|phx\.gen\.secret"
    r"|\S*print\(secrets\.token_\S+"
)
# No call that prints a secret is without one of these.
HINT = (
    rb"(?i:secret|token|pass|pw|key|cred|auth|jwt|_pat\b|vault|crypt|openssl rand|genpsk|sops"
    rb"|\b(?:op|bw|rbw|bao|dcli|chamber) [a-z]|variable get|kwallet|berglas|lockbox|connection-str"
    rb"|gpg|\br?age(?:nix)? -|openssl (?:enc|aes)|-sas\b|-rbac|output\b|infisical)"
)
_FETCHES = rf"(?:^|[ /])({'|'.join(_STORES)})(?= |$)|^(?:go)?pass (?=[\w.@-]+/\S+$)"
_GENERATES = re.compile(rf"(?:^| )({_GENERATE})(?= |$)")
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
_READING_TOOL = re.compile("(?i)read|view")
_COLLECTOR = re.compile(
    r"(?i)(?:task|bash|shell|background)_?output|write_stdin|^(?:process|wait)$"
)
_TASK_STARTED = re.compile(r"(?:background with ID|backgroundTaskId|session ID|PID)\W{1,4}([\w-]+)")
_OUTPUT_FILE = re.compile(r"tasks[/\\][\w-]+\.output\b|nohup\.out\b")
_TOOL = re.compile(r"(?i)(?:get|read|fetch|reveal|access)_?(?:secret|password)(?:_?value)?$")
UNNAMED = "secret"
_MAX_SCRIPT, _MAX_DEPTH, _MAX_KEPT = 16384, 4, 16


class Printed(NamedTuple):
    """A secret in a call's output, and the words that an echo puts around it."""

    name: str
    trust: int
    before: str = ""
    after: str = ""
    is_document: bool = False  # it may come among other fields, in JSON, YAML or a table


class Printer(NamedTuple):
    secrets: tuple[Printed, ...]
    prints_more: bool  # something else writes to the same output
    command: str


@cache
def _hint() -> Search:
    return searcher(HINT)


class Printers:
    """Follows a session's calls, since a secret that one fetches may be shown by a later one."""

    def __init__(self) -> None:
        self._files: dict[str, Printed] = {}  # that commands have written a secret to, by name
        self._awaited: tuple[Printed, ...] = ()
        self._tasks: dict[str, Printer] = {}  # those in the background, by the agent's id for each

    @property
    def expects_more(self) -> bool:
        return bool(self._files or self._awaited)

    def await_output(self, printer: Printer, result: Any) -> None:
        """Note a call that has shown no secret yet. It may go on in the background."""
        if task := _TASK_STARTED.search(str(result)[:1024]):
            self._tasks = dict([*self._tasks.items(), (task[1], printer)][-_MAX_KEPT:])
        self._awaited = tuple(dict.fromkeys(printer.secrets + self._awaited))[:_MAX_KEPT]

    def of(self, tool: str, args: Any) -> Printer | None:
        """What secrets a call prints: a command, a read of a file that is one, a vault's tool."""
        fields = args if isinstance(args, dict) else {"command": args}
        command = fields.get("command") or fields.get("cmd")
        path = fields.get("file_path") or fields.get("path")
        if isinstance(command, list):
            command = " ".join(f"'{w}'" if " " in str(w) else str(w) for w in command)
        if self._awaited:
            subject = str(command or path)[:_MAX_SCRIPT]
            if _COLLECTOR.search(tool[-64:]) or _OUTPUT_FILE.search(subject):
                # Only in the output of the very task can plain words be taken for the secret.
                named = map(self._tasks.get, re.findall(r"[\w-]+", str(args)[:1024]))
                own = None if command else next(filter(None, named), None)
                return own or Printer(self._awaited, True, str(args)[:1024])
        if isinstance(command, str):
            return self._command(command[:_MAX_SCRIPT])
        is_read = isinstance(path, str) and _READING_TOOL.search(tool)
        if is_read and (printed := _file(str(path), self._files)):
            return Printer((printed,), False, str(path))
        if _TOOL.search(tool[-64:]):
            return Printer((Printed(UNNAMED, LIKELY, is_document=True),), False, str(args)[:1024])
        return None

    def _command(self, command: str) -> Printer | None:
        data = command.encode(errors="replace")
        if _hint()(data, 0, len(data))[0][0] < 0 and not any(n in command for n in self._files):
            return None
        outputs = _Script(self._files).outputs(command, 0)
        self._files = dict(list(self._files.items())[-_MAX_KEPT:])
        secrets = tuple(each for each in outputs if each)
        return Printer(secrets, None in outputs, command) if secrets else None


def printer_of(tool: str, args: Any) -> Printer | None:
    """What a call prints, judged by itself."""
    return Printers().of(tool, args)


def _name_of(path: str) -> str:
    return path[-256:].replace("\\", "/").rpartition("/")[2]


def _file(path: str, written: dict[str, Printed]) -> Printed | None:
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


class _Script:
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
        if found := re.search(_FETCHES, text):
            names = (_last_name(w) for w in reversed(words[1:]) if not w.startswith(("-", "get-")))
            named = next(filter(None, names), Printed(UNNAMED, LIKELY))
            is_password = "password" in (found[1] or "password")
            trust = PASSWORD if is_password else max(named.trust, LIKELY)
            return [Printed(named.name, trust, is_document=True)]
        if found := _STACK_OUTPUT.search(text):
            return [_stack_output(found[1])]
        if (found := _QUERIES.search(text)) and (queried := _last_name(found[1])):
            return [queried]
        if _GENERATES.search(text):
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
            return [] if "-c" in words[reads:] else [_file(p, self._files) for p in paths]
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
