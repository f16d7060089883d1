"""Programs whose job is to run the rest of their arguments as a command."""

import re

from hushtrail.shell.actions import Action
from hushtrail.shell.marks import CREDENTIAL, UNKNOWN
from hushtrail.shell.options import Options
from hushtrail.shell.paths import resolve
from hushtrail.shell.programs.base import any_program, handles
from hushtrail.shell.programs.builtins import follow_code
from hushtrail.shell.runtime import Shell

# For each: the options that take a value, and how many operands stand before the command.
_WRAPPERS = {
    "sudo": ("-u -g -h -p -C -D -R -T -U -r -t --user --group --host --prompt --chdir", 0),
    "doas": ("-u -C", 0),
    "pkexec": ("--user", 0),
    "run0": ("-u --user", 0),
    "env": ("-u -C -S --unset --chdir --split-string", 0),
    "timeout": ("-s -k --signal --kill-after", 1),
    "nice": ("-n --adjustment", 0),
    "ionice": ("-c -n --class", 0),
    "time": ("-f -o --format --output", 0),
    "exec": ("-a", 0),
    "stdbuf": ("-i -o -e", 0),
    "strace": ("-e -o -p -s -u", 0),
    "ltrace": ("-e -o -p", 0),
    "chroot": ("--userspec", 1),
    "taskset": ("", 1),
    "chrt": ("", 1),
    "nsenter": ("-t --target", 0),
    "sshpass": ("-p -f", 0),
    "systemd-run": ("-p -u --unit --property --on-calendar --on-active", 0),
    "arch": ("-arch -d -e", 0),
    "caffeinate": ("-t -w", 0),
    "taskpolicy": ("-c -d -g -t -l", 0),
    "sandbox-exec": ("-f -n -p -D", 0),
    "xcrun": ("--sdk -sdk --toolchain", 0),
    "xvfb-run": ("-e -f -n -p -s -w --server-args --server-num", 0),
    "numactl": ("-C -N -m -i -p", 0),
    "cpulimit": ("-l --limit", 0),
    "unshare": ("-S -G -R -w", 0),
    "setpriv": ("--reuid --regid --groups", 0),
    "systemd-inhibit": ("--what --who --why --mode", 0),
    "env-cmd": ("-f -e --file", 0),
    "wsl": ("-d -u --distribution --user --cd", 0),
    **dict.fromkeys(("proxychains", "proxychains4"), ("-f", 0)),
    **dict.fromkeys(("setarch", "gosu", "su-exec", "faketime"), ("", 1)),
    **dict.fromkeys(
        (
            "command", "builtin", "nohup", "setsid", "busybox", "toybox", "unbuffer", "fakeroot",
            "torsocks", "coproc", "cross-env", "noglob", "nocorrect", "chronic", "prlimit",
            "valgrind", "firejail", "eatmydata", "nocache", "tini", "dumb-init", "winpty",
            "dbus-run-session", "linux32", "linux64", "corepack", "rtk", "sail",
        ),
        ("", 0),
    ),
}  # fmt: skip
# These run a command only after one of their verbs: each with the operands that come between.
_AFTER_VERB = {
    **dict.fromkeys(("asdf", "rbenv", "pyenv", "nodenv", "mise", "fnm", "opam", "volta"), 0),
    **dict.fromkeys(("devbox", "dotenvx", "railway", "foreman", "nix", "composer"), 0),
    **dict.fromkeys(("direnv", "aws-vault", "rustup", "nvm"), 1),
}
_ARCHITECTURE = re.compile(r"-(?:arm64e?|x86_64h?|i386|32|64)")
_PRIVILEGED = ("sudo", "doas", "pkexec", "run0", "chroot", "nsenter", "su", "runuser")
_ASSIGNMENT = re.compile(r"(\w+)=(.*)", re.DOTALL)


@handles(" ".join(_WRAPPERS))
def _wrapper(action: Action, shell: Shell) -> None:
    valued, skipped = _WRAPPERS[action.program]
    args = action.args
    if action.program == "arch":
        args = [arg for arg in args if not _ARCHITECTURE.fullmatch(arg)]
    options = Options(args, valued, in_order=True)
    words = (
        Options(options.operands[skipped:], in_order=True).operands if skipped else options.operands
    )
    if action.program == "rtk":
        words = words[words[:1] in (["proxy"], ["err"], ["test"], ["summary"]) :]
    if action.program in _PRIVILEGED:
        action.facts.add("privileged")
    if action.program == "command" and options.has("-v -V"):
        action.output = "/usr/bin/" + "".join(words[:1])
        return
    if action.program == "env":
        words = " ".join(options.values("-S --split-string")).split() + words[words[:1] == ["-"] :]
    folders = options.values("--chdir -C" if action.program == "env" else "--chdir -D")
    with shell.subshell(resolve(folders[0], action.world.cwd) if folders else None):
        if action.program == "env" and options.has("-i --ignore-environment"):
            shell.assign("HUSHTRAIL_POLICY", "")  # among all that is cleared
        while words and (setting := _ASSIGNMENT.fullmatch(words[0])):
            shell.assign(setting[1], setting[2])
            words = words[1:]
            shell.spend()
        _run_wrapped(action, shell, options, words)
        cwd = action.world.cwd
    if action.program in ("command", "builtin", "time"):
        action.world.cwd = cwd


def _run_wrapped(action: Action, shell: Shell, options: Options, words: list[str]) -> None:
    if action.program == "sudo" and options.has("-s -i --shell --login"):
        follow_code(action, shell, " ".join(words) or action.stdin)
    elif action.program == "sudo" and options.has("-e --edit"):
        action.write(*words)
    elif words:
        action.output = shell.run(words, action.stdin).output
    elif action.program == "env":
        action.facts.add("reads_credential")
        action.output = UNKNOWN + CREDENTIAL


@handles(" ".join(_AFTER_VERB), when=" (?:exec|x|run|develop|shell) ")
def _environment_manager(action: Action, shell: Shell) -> None:
    verb, *args = action.args or [""]
    if verb not in ("exec", "x", "run", "develop", "shell"):
        any_program(action, shell)
        return
    start = next((n + 1 for n, arg in enumerate(args) if arg in ("--", "-c", "--command")), None)
    words = Options(args, in_order=True).operands[_AFTER_VERB[action.program] :]
    with shell.subshell():
        action.output = shell.run(words if start is None else args[start:], action.stdin).output


@handles("su runuser script flock sg nix-shell")
def _with_command_option(action: Action, shell: Shell) -> None:
    options = Options(action.args, "-c --command --run -u -s -w")
    if action.program in _PRIVILEGED:
        action.facts.add("privileged")
    with shell.subshell():
        if code := options.values("-c --command --run"):
            follow_code(action, shell, code[0], action.stdin)
        elif action.program == "su":
            follow_code(action, shell, action.stdin)
        elif action.program in ("flock", "runuser", "script"):
            words = Options(action.args, "-u -w", in_order=True).operands
            shell.run(words[action.program != "runuser" :], action.stdin)


@handles("watch")
def _watch(action: Action, shell: Shell) -> None:
    with shell.subshell():
        shell.script(" ".join(Options(action.args, "-n --interval", in_order=True).operands))


@handles("tmux screen")
def _multiplexer(action: Action, shell: Shell) -> None:
    args = action.args
    if action.program == "tmux":
        if not args or not re.match("new|send|run|split", args[0]):
            return
        args = args[1:]
    words = Options(args, "-s -S -t -n -c -p", in_order=True).operands
    words = [word for word in words if word not in ("Enter", "C-m")]
    with shell.subshell():
        if len(words) == 1:
            shell.script(words[0])
        else:
            shell.run(words)


@handles("xargs parallel")
def _xargs(action: Action, shell: Shell) -> None:
    valued = "-a -d -E -I -J -L -n -P -s -j --arg-file --delimiter --max-args --max-procs --jobs"
    options = Options(action.args, valued, in_order=True)
    words = options.operands or ["echo"]
    source = action.read(*options.values("-a --arg-file")) or action.stdin or UNKNOWN
    if ":::" in words:
        words, source = words[: words.index(":::")], " ".join(words[words.index(":::") + 1 :])
    slot = next(iter(options.values("-I -J")), "") or "{}"
    if action.program == "parallel" and len(words) == 1:
        words = words[0].split()
    if any(slot in word for word in words):
        items = dict.fromkeys(source.strip().split("\n"))
        shell.spend(0, len(source) * "".join(words).count(slot))
        runs = [shell.run([word.replace(slot, item) for word in words]) for item in items]
    else:
        runs = [shell.run(words + source.split())]
    action.output = "".join(run.output or "" for run in runs)
