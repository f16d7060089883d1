"""The shell's own commands, shells themselves, and what turns text into other text."""

import base64
import contextlib
import posixpath
import re

from hushtrail.shell.actions import Action
from hushtrail.shell.marks import (
    CREDENTIAL,
    DECODED,
    DOWNLOADED,
    SHELL,
    UNKNOWN,
    marks_in,
)
from hushtrail.shell.options import Options
from hushtrail.shell.paths import resolve
from hushtrail.shell.programs.base import NEVER, handles, note_code
from hushtrail.shell.quotes import unescape_ansi
from hushtrail.shell.runtime import Shell
from hushtrail.shell.words import SECRET_NAME, variable

SHELLS = "sh bash zsh dash ksh ash fish csh tcsh mksh"
_ESCAPED_LETTERS = re.compile(r"(?:\\x[4-7][0-9a-fA-F]|\\1[0-7]{2}){2}")
_FORMAT = re.compile(r"%[-\d.]*[sbdq]")
_HARMLESS_SETUP = re.compile(
    r"ssh-agent|pyenv|rbenv|nodenv|direnv|brew|conda|fnm|mise|opam|minikube|starship|zoxide"
)


@handles("cd pushd", when=NEVER)
def _cd(action: Action, shell: Shell) -> None:
    world = action.world
    target = next(iter(Options(action.args).operands), world.places.home)
    previous, target = world.cwd, variable(world, "OLDPWD") if target == "-" else target
    world.cwd = resolve(target, world.cwd)[:4096]
    world.variables["OLDPWD"] = previous
    action.output = ""


@handles("popd", when=NEVER)
def _popd(action: Action, shell: Shell) -> None:
    action.world.cwd = resolve(variable(action.world, "OLDPWD"), "/")


@handles("echo printf", when=NEVER)
def _echo(action: Action, shell: Shell) -> None:
    args = action.args
    if action.program == "echo":
        skipped = next((n for n, arg in enumerate(args) if not re.fullmatch("-[neE]+", arg)), 0)
        text = " ".join(args[skipped:]) + "\n"
        action.output = unescape_ansi(text) if "e" in "".join(args[:skipped]) else text
    elif args:
        rest = iter(args[1:])
        text = _FORMAT.sub(lambda _: next(rest, ""), args[0])
        action.output = unescape_ansi("\n".join([text, *rest]))
        if _ESCAPED_LETTERS.search(text):
            action.output += "\n" + DECODED
    if CREDENTIAL in "".join(args):
        action.facts.add("reads_credential")


@handles("pwd mktemp which whoami realpath readlink dirname", when=NEVER)
def _name(action: Action, shell: Shell) -> None:
    last = action.args[-1] if action.args else UNKNOWN
    action.output = {
        "pwd": action.world.cwd,
        "mktemp": f"/tmp/tmp.{len(action.world.actions)}",
        "which": "/usr/bin/" + last,
        "whoami": variable(action.world, "USER"),
        "dirname": posixpath.dirname(last) or (UNKNOWN if UNKNOWN in last else "."),
    }.get(action.program) or resolve(last, action.world.cwd)


@handles("read mapfile", when=NEVER)
def _read(action: Action, shell: Shell) -> None:
    line = action.stdin.strip()
    for name in Options(action.args, "-p -d -n -t -u").operands:
        is_known = line and "\n" not in line
        action.world.variables[name] = line if is_known else UNKNOWN + marks_in(line)


@handles("printenv set export declare")
def _environment(action: Action, shell: Shell) -> None:
    if action.program == "printenv" and any(map(SECRET_NAME.search, action.args)):
        action.facts.add("reads_credential")
    if "reads_credential" in action.facts or action.args in ([], ["-p"], ["-x"], ["-0"]):
        action.facts.add("reads_credential")
        action.output = UNKNOWN + CREDENTIAL
    for arg in action.args if action.program == "export" else ():
        name, equals, value = arg.partition("=")
        if equals:
            shell.assign(name, value)


@handles("base64 base32 basenc xxd rev tr gunzip zcat uudecode", when=NEVER)
def _decode(action: Action, shell: Shell) -> None:
    options = Options(action.args, "-w")
    files = [] if action.program == "tr" else options.operands
    text = action.read(*files) or action.stdin
    if action.program in ("base64", "base32", "basenc", "xxd") and not options.has(
        "-d -D -r --decode"
    ):
        return
    # A program's output is commonly trimmed or unpacked; only literal text is being disguised.
    if action.program in ("tr", "gunzip", "zcat") and UNKNOWN in text:
        return
    action.output = UNKNOWN + DECODED + marks_in(text)
    if action.program == "rev":
        action.output = text.strip()[::-1] + "\n" + DECODED
    elif action.program == "base64" and text.isascii():
        with contextlib.suppress(ValueError):
            action.output = base64.b64decode(text).decode() + "\n" + DECODED


def follow_code(action: Action, shell: Shell, code: str, stdin: str = "") -> None:
    """Follow text that is run as a script. Marks in the place of a command are noted there."""
    marks = marks_in(code)
    if marks == DECODED or (marks and not code.strip(marks + " \t\n")):
        note_code(action, code)
    action.output = shell.script(code, stdin)


@handles("eval iex invoke-expression")
def _eval(action: Action, shell: Shell) -> None:
    earlier = action.world.actions[-2:-1]
    code = " ".join(action.args) or action.stdin
    if marks_in(code) == UNKNOWN and earlier and _HARMLESS_SETUP.fullmatch(earlier[0].program):
        code = code.replace(UNKNOWN, "")
    follow_code(action, shell, code, action.stdin)


@handles("trap alias")
def _deferred(action: Action, shell: Shell) -> None:
    operands = Options(action.args).operands
    for code in operands[:1] if action.program == "trap" else operands:
        with shell.subshell():
            shell.script(code if action.program == "trap" else code.partition("=")[2])


@handles("source .")
def _source(action: Action, shell: Shell) -> None:
    for path in action.args[:1]:
        content = action.stdin if path == "/dev/stdin" else action.read(path)
        if DOWNLOADED in content or DECODED in content:
            note_code(action, content)
        shell.script(content)


@handles(SHELLS)
def _shell(action: Action, shell: Shell) -> None:
    args = [arg.replace("+", "-", 1) if arg in ("+o", "+e", "+x") else arg for arg in action.args]
    options = Options(args, "-o -O --rcfile --init-file", in_order=True)
    first, *rest = options.operands or ["-"]
    if options.has("-n --version --help"):
        return
    with shell.subshell():
        if options.has("-c"):
            shell.set_arguments(rest[1:])
            follow_code(action, shell, first, action.stdin)
        elif options.has("-s") or first in ("-", "/dev/stdin"):
            follow_code(action, shell, action.stdin)
            action.output = f"{action.output}{UNKNOWN}{SHELL}"
        else:
            shell.run_file(action, action.read(first), rest)


@handles("at batch")
def _later(action: Action, shell: Shell) -> None:
    with shell.subshell():
        shell.script(action.stdin)
