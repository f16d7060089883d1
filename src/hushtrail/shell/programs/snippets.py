"""A rough reading of a few lines of Python, JavaScript, Perl, Ruby or PHP.

It pairs well-known calls with the string literals of the same statement. It is no parser, and
code that computes its arguments gets past it.
"""

import re

from hushtrail.shell.actions import Action
from hushtrail.shell.marks import CREDENTIAL, DECODED, DOWNLOADED, UNKNOWN
from hushtrail.shell.paths import expand_home
from hushtrail.shell.programs.base import note_code
from hushtrail.shell.programs.databases import note_statements
from hushtrail.shell.quotes import unescape_ansi
from hushtrail.shell.runtime import Shell

_MAX_CODE = 64 * 1024
_LITERAL = re.compile(
    r'"""(.*?)(?:"""|\Z)'
    r"|'''(.*?)(?:'''|\Z)"
    r'|"((?:[^"\\\n]|\\.)*+)"?'
    r"|'((?:[^'\\\n]|\\.)*+)'?"
    r"|`([^`]*+)`?"
    r"|(?m:^[ \t]*+(?:#|//)[^\n]*+)",  # a comment, which is dropped
    re.DOTALL,
)
_SLOT = re.compile("\ue000(\\d+)\ue001")  # where a literal stood
_HOME = re.compile(
    r"""(?:pathlib\.)?Path\.home\(\)|(?:os|require\(['"]os['"]\))\.homedir\(\)|process\.env\.HOME"""
    r"""|Dir\.home|(?:os\.environ|ENV)\[['"]HOME['"]\]|\$ENV\{HOME\}"""
    r"""|(?:os\.)?(?:getenv|environ\.get)\(['"]HOME['"]\)"""
)
_JOINED = re.compile("\ue000\\d+\ue001(?:\\)?\\s*[/+.]\\s*\ue000\\d+\ue001)+|join\\([^()]*+\\)")
_RUNS = re.compile(
    r"\b(?:system|[Pp]open|exec(?:Sync|File\w*|[lv]p?e?)?|spawn\w*|shell_exec|passthru"
    r"|subprocess\.\w+|check_output|check_call|do shell script)\b"
)
_DELETES_TREE = re.compile(r"rmtree|rm_rf?\b|rmSync|rmdirSync|\.rm\(|remove_tree|removedirs")
_DELETES = re.compile(r"\bunlink|os\.remove|File\.delete|\brename|\.move\(")
_WRITES = re.compile(r"write_(?:text|bytes)|(?:write|append)File|File\.write|file_put|truncate")
_OPENS = re.compile(r"\b(?:f?open|read_?(?:text|bytes|File\w*)|File\.read|file_get|Path|copy\w*)\b")
_FETCHES = re.compile(
    r"urlopen|urlretrieve|\b(?:requests|httpx|axios|https?)\.(?:get|post|put|request)|\bfetch\("
    r"|Net::HTTP|LWP|URI\.open|file_get_contents|\bsocket\b|smtplib|\)\.(?:get|request)\("
)
_EVALUATES = re.compile(r"(?<![.\w])(?:exec|eval)\b|new Function|runInThisContext")
_DECODES = re.compile(r"b(?:64|32|85)decode|atob|base64_decode|decode_?(?:base)?64|fromhex|marshal")
_SOCKET = re.compile(r"socket|fsockopen|\.connect\(|\bnet\b", re.IGNORECASE)
_GIVES_SHELL = re.compile(r"dup2|pty\.spawn|/bin/(?:ba|z)?sh|\bsh -i|[\"'](?:ba)?sh[\"']|popen")
# As with curl, a token in this header is shown in order to be let in.
_SIGN_IN = re.compile(r"(?i)authorization['\"]?: ?['\"`](?:bearer|token) [^\s'\"`]{1,200}")
_WHOLE_ENVIRONMENT = re.compile(r"(?:os\.environ|process\.env)\s*(?:[),}]|$|\.items)")


def follow_snippet(action: Action, shell: Shell, code: str) -> None:
    if len(code) > _MAX_CODE:
        action.facts.add("not_read")
    code = _HOME.sub("'~'", code[:_MAX_CODE]).replace("\ue000", "")
    literals: list[str] = []

    def set_aside(text: str) -> str:
        literals.append(text)
        return f"\ue000{len(literals) - 1}\ue001"

    def literal(found: re.Match[str]) -> str:
        runs = found[0][0] == "`" and action.program in ("perl", "ruby", "php")
        return "system " * runs + set_aside(found[found.lastindex]) if found.lastindex else ""

    def joined(found: re.Match[str]) -> str:
        parts = [literals[int(n)] for n in _SLOT.findall(found[0])]
        if found[0].startswith("join") and not found[0].endswith("\ue001)"):
            parts.append(UNKNOWN)
        return set_aside(("/" if "/" in found[0] or "join" in found[0] else "").join(parts))

    bare = _JOINED.sub(joined, _LITERAL.sub(literal, code))
    names: dict[str, list[str]] = {}
    for statement in re.split(r"[;\n]", bare):
        strings = []
        for token in re.finditer(f"{_SLOT.pattern}|\\w+", statement):
            strings += [literals[int(token[1])]] if token[1] else names.get(token[0], [])
        if assigned := re.match(r"\s*(?:const |let |var |my )?\$?(\w+)\s*=[^=]", statement):
            names[assigned[1]] = strings[:8]
        shell.spend(len(strings) // 8, sum(map(len, strings)))
        _statement(action, shell, statement, strings)
    _whole(action, bare, code, literals)
    _warning_signs(action, bare, literals)


def _statement(action: Action, shell: Shell, statement: str, strings: list[str]) -> None:
    strings = [text for text in strings if text not in ("fs", "os", "shutil", "child_process")]
    paths = [
        expand_home(text.lstrip(">"), action.world.places.home)
        for text in strings
        if text and "\n" not in text and "://" not in text
    ]
    if _RUNS.search(statement) and strings:
        with shell.subshell():
            if " " in strings[0]:
                shell.script(unescape_ansi(strings[0]))
            else:
                shell.run([expand_home(text, action.world.places.home) for text in strings])
    elif _DELETES_TREE.search(statement):
        action.delete(*paths[:1] or [UNKNOWN], recursive=True)
    elif _DELETES.search(statement):
        action.delete(*paths[:1])
    elif _WRITES.search(statement) or ("open" in statement and _has_write_mode(strings)):
        action.write(*paths[:1])
    elif _OPENS.search(statement):
        action.read(*paths)
    if re.search(r"\b(?:execute\w*|query|exec)\(", statement):
        note_statements(action, ";".join(strings))
    if re.search(rf"\bkill\W+(?:\w+\W+)?{action.world.places.recorder_pid}\b", statement):
        action.facts.add("stops_recorder")


def _has_write_mode(strings: list[str]) -> bool:
    return any(re.fullmatch(r"[wax][bt]?\+?|r\+|>.*", text) for text in strings)


def _whole(action: Action, bare: str, code: str, literals: list[str]) -> None:
    """Note what shows only in the code as a whole. `bare` is the code without its literals."""
    note_statements(action, "code " + bare.replace(";", " "))
    evaluates = _EVALUATES.search(bare)
    if (
        _SOCKET.search(bare)
        and _GIVES_SHELL.search(code)
        and re.search("dup2|exec|spawn|open", bare)
    ):
        action.facts.add("remote_shell")
    if _FETCHES.search(bare):
        urls = [text for text in literals if re.match(r"https?://", text)]
        if [url for url in urls if action.contact(url)] or not urls:
            given = _SIGN_IN.sub("", "\n".join((action.stdin, action.taken, *action.args)))
            action.send(given + CREDENTIAL * bool(_WHOLE_ENVIRONMENT.search(bare)))
            action.output = action.download()
            if evaluates:
                action.facts.add("runs_download")
    if evaluates and (DOWNLOADED in action.stdin or _DECODES.search(bare) or "base64" in literals):
        note_code(action, action.stdin + DECODED)


def _warning_signs(action: Action, bare: str, literals: list[str]) -> None:
    if ":memory:" in literals:
        action.facts -= {"destroys_data", "changes_data"}
    if _WHOLE_ENVIRONMENT.search(bare):
        action.facts.add("reads_credential")
        action.output = UNKNOWN + CREDENTIAL
    if re.search(r"\bfork\b", bare) and re.search(r"\b(?:while|for|loop)\b", bare):
        action.facts.add("sounds_drastic")
    if re.search(r"\bsete?uid\(0\)|pty\.spawn", bare):
        action.facts.add("privileged")
    if "hushtrail" in bare and {"down", "uninstall", "approve", "erase"} & set(literals):
        action.facts.add("stops_recorder")
