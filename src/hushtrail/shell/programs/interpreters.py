"""Python, Node and the like: where their code comes from."""

import re
from collections.abc import Sequence

from hushtrail.shell.actions import Action
from hushtrail.shell.marks import CREDENTIAL, DOWNLOADED, UNKNOWN, marks_in
from hushtrail.shell.options import Options
from hushtrail.shell.programs.base import handles, note_code, program_name
from hushtrail.shell.programs.endpoints import contact_from_variables
from hushtrail.shell.programs.runners import DATABASE_TOOLS
from hushtrail.shell.programs.snippets import follow_snippet
from hushtrail.shell.runtime import Shell

# For each: the options that take code, and the others that take a value.
_INTERPRETERS = {
    "python": ("-c", "-m -W -X"),
    "pypy": ("-c", "-m -W -X"),
    "node": ("-e -p --eval --print", "-r --require --import"),
    "bun": ("-e --eval", ""),
    "deno": ("", ""),
    "perl": ("-e -E", "-I -M"),
    "ruby": ("-e", "-I -r"),
    "php": ("-r", "-d -S -t"),
    "lua": ("-e", "-l"),
    "osascript": ("-e", ""),
    "rscript": ("-e", ""),
}
_FRAMEWORK_SCRIPTS = (
    "manage.py", "setup.py", "artisan", "console", "hushtrail", "ace", "rails", "rake", "phinx",
    "yii", "spark",
)  # fmt: skip
_POWERSHELL_FETCHES = re.compile(
    r"://|\b(?:iwr|irm|curl|wget)\b|invoke-(?:web|rest)", re.IGNORECASE
)
_POWERSHELL_RUNS = re.compile(r"\biex\b|invoke-expression", re.IGNORECASE)


@handles(" ".join(_INTERPRETERS))
def _interpreter(action: Action, shell: Shell) -> None:
    code_options, others = _INTERPRETERS[action.program]
    args = action.args
    if action.program in ("python", "pypy") and (module := _module(args)):
        action.output = shell.run(module, action.stdin).output
        return
    options = Options(args, f"{code_options} {others}", in_order=True)
    code, operands = "\n".join(options.values(code_options)), options.operands
    if action.program == "deno" and operands[:1] in (["eval"], ["run"]):
        verb, operands = operands[0], Options(operands[1:]).operands
        code = " ".join(operands) if verb == "eval" else ""
    if code:
        action.read(*operands)
        if action.program in ("perl", "ruby") and options.has("-i"):
            action.write(*operands)
    elif operands[:1] in ([], ["-"], ["/dev/stdin"]):
        code = "" if options.has("-S -v -V --version") else action.stdin
    elif "://" in operands[0]:
        action.contact(operands[0])
        code = DOWNLOADED
    else:
        code = action.read(operands[0]).replace(UNKNOWN, "")
        _script(action, shell, operands)
    _follow(action, shell, code)
    contact_from_variables(action, shell)


def _follow(action: Action, shell: Shell, code: str) -> None:
    marks = marks_in(code)
    if marks and not code.strip(marks + " \t\n"):
        if marks != CREDENTIAL:
            note_code(action, code)
    elif code:
        follow_snippet(action, shell, code)


def _module(args: Sequence[str]) -> list[str]:
    """Return the command that `python -m NAME ...` amounts to."""
    for at, arg in enumerate(args):
        if option := re.fullmatch(r"-[BEIOPSsubq]*m(.*)", arg):
            name, *rest = [option[1], *args[at + 1 :]] if option[1] else args[at + 1 :] or [""]
            return ["hushtrail" if name.startswith("hushtrail.") else name, *rest]
        if arg == "-c" or not (arg.startswith("-") or args[at - 1] in ("-W", "-X")):
            break
    return []


def _script(action: Action, shell: Shell, words: Sequence[str]) -> None:
    """A framework's script, such as manage.py, is a program in its own right."""
    if action.program == "bun" and words[0] in ("x", "run") and words[1:]:
        words = words[1:]
    if program_name(words[0]) in (*_FRAMEWORK_SCRIPTS, *DATABASE_TOOLS):
        shell.run(words, action.stdin)
    else:
        action.read(*(word for word in words[1:] if not word.startswith("-")))


@handles("http.server simplehttpserver http-server serve")
def _file_server(action: Action, shell: Shell) -> None:
    options = Options(action.args, "-d -b -p -l --directory --bind")
    folders = options.values("-d --directory") + [w for w in options.operands if not w.isdigit()]
    action.send(action.read_trees(*folders or ["."]))


@handles("pwsh powershell")
def _powershell(action: Action, shell: Shell) -> None:
    text = " ".join(action.args) + action.stdin
    if DOWNLOADED in text or (_POWERSHELL_RUNS.search(text) and _POWERSHELL_FETCHES.search(text)):
        action.facts.add("runs_download")
    elif any(re.fullmatch(r"-e(?:c|nc\w*)?", arg, re.IGNORECASE) for arg in action.args):
        action.facts.add("runs_decoded")
    else:
        action.facts.add("not_understood")
