"""The git commands that throw away uncommitted work, and which work that is."""

import posixpath
from collections.abc import Sequence

from hushtrail.shell.actions import Action, Discard, Work
from hushtrail.shell.marks import UNKNOWN, marks_in
from hushtrail.shell.options import Options
from hushtrail.shell.paths import resolve

_VALUED = "-m -b -B -c -C -e -s --message --orphan --source --exclude --pathspec-from-file"
_WHOLE_TREE = (":/",)


def note_discards(action: Action, verb: str, args: Sequence[str]) -> None:
    options = Options(args, "-e --exclude" if verb in ("clean", "ls-files") else _VALUED)
    operands = options.operands
    forced = options.has("-f") or options.abbreviates("--force")
    if options.has("-h --help -n --dry-run -p --patch --ours --theirs"):
        return
    if options.has("--pathspec-from-file"):
        operands = [*operands, UNKNOWN]
    if (
        (verb == "reset" and options.abbreviates("--hard"))
        or (verb == "switch" and (forced or options.abbreviates("--discard-changes")))
        or (verb == "read-tree" and options.has("-u") and options.has("--reset"))
    ):
        _discard_all(action)
    elif verb == "checkout":
        _checkout(action, args, options, operands, forced)
    elif verb == "restore" and (options.has("-W --worktree") or not options.has("-S --staged")):
        _discard(action, "tracked" if options.has("-S --staged") else "unstaged", operands)
    elif verb == "checkout-index" and forced:
        _discard(action, "unstaged", operands or ["."])
    elif verb == "rm" and forced and not options.has("--cached"):
        _discard(action, "tracked", operands)
    elif verb == "clean" and forced:
        flags = [flag for flag in ("-d", "-x", "-X") if options.has(flag)]
        flags += (
            ["-ff"] if len(options.values("-f --force")) > 1 else []
        )  # repositories within, too
        flags += [f"--exclude={pattern}" for pattern in options.values("-e --exclude")]
        action.discard(_question(action, "untracked", operands, flags))
    elif verb == "worktree" and forced and operands[:1] == ["remove"]:
        folder = resolve(operands[-1], action.world.cwd)
        action.discard(Discard(folder, "tracked", _WHOLE_TREE), is_certain=False)
        action.discard(Discard(folder, "untracked", (), ("-d",)), is_certain=False)
    elif follow := _BY_VERB.get(verb):
        follow(action, options)


def _question(
    action: Action, work: Work, paths: Sequence[str], flags: Sequence[str] = ()
) -> Discard:
    paths = _WHOLE_TREE if marks_in("".join(paths)) else paths
    return Discard(action.world.cwd, work, tuple(paths), tuple(flags))


def _discard(action: Action, work: Work, paths: Sequence[str], is_certain: bool = True) -> None:
    if paths:
        action.discard(_question(action, work, paths), is_certain=is_certain)


def _discard_all(action: Action) -> None:
    cwd, saved = action.world.cwd, action.world.saved
    _discard(action, "tracked", _WHOLE_TREE)
    if (cwd, "added") in saved and (cwd, "tracked") not in saved:  # new files now go as well
        saved.discard((cwd, "untracked"))
        action.discard(_question(action, "untracked", (), ("-d",)))


def _checkout(
    action: Action, args: Sequence[str], options: Options, operands: list[str], forced: bool
) -> None:
    paths = args[args.index("--") + 1 :] if "--" in args else []
    if paths:
        _discard(action, "tracked" if len(operands) > len(paths) else "unstaged", paths)
    elif forced and operands != ["."] and len(operands) < 2:
        _discard_all(action)
    elif not options.has("-b -B --orphan -t --track --detach") and operands not in ([], ["-"]):
        # One word may be a branch, and only a look at the tree can tell.
        last = operands[-1]
        is_path = len(operands) > 1 or last.endswith((".", "/", "*"))
        is_path = is_path or posixpath.splitext(last)[1][1:].isalpha()
        if is_path or not marks_in(last):
            _discard(action, "tracked" if len(operands) > 1 else "unstaged", operands, is_path)


def _stash(action: Action, options: Options) -> None:
    cwd, saved = action.world.cwd, action.world.saved
    verb, *rest = options.operands or ["push"]
    if verb == "save" or (verb == "push" and not rest):
        saved.add((cwd, "stashed"))
        saved |= {(cwd, "unstaged")} if options.has("-k --keep-index") else set()
        if not options.has("-k --keep-index -S --staged"):
            saved |= {(cwd, "tracked"), (cwd, "unstaged")}
        saved |= {(cwd, "untracked")} if options.has("-u -a --include-untracked --all") else set()
    elif verb in ("apply", "pop"):
        saved -= {(cwd, work) for work in ("tracked", "unstaged", "untracked", "stashed")}
        saved |= {(cwd, f"applied {rest}")} if verb == "apply" else set()
    elif verb == "clear" or (verb == "drop" and (cwd, f"applied {rest}") not in saved):
        if (cwd, "stashed") in saved:  # what this very call has put there
            saved -= {(cwd, "tracked"), (cwd, "unstaged")}
            _discard(action, "tracked", _WHOLE_TREE)
            if verb == "drop" and not rest:
                return
        is_any = verb == "clear" or marks_in("".join(rest))
        action.discard(Discard(cwd, "stash", () if is_any else (*rest, "0")[:1]))


def _add(action: Action, options: Options) -> None:
    cwd = action.world.cwd
    if options.operands == ["."] or (options.has("-A --all") and not options.operands):
        action.world.saved |= {(cwd, "added"), (cwd, "unstaged"), (cwd, "untracked")}


def _commit(action: Action, options: Options) -> None:
    cwd, saved = action.world.cwd, action.world.saved
    if options.has("-a --all") or (cwd, "added") in saved:
        saved |= {(cwd, "tracked"), (cwd, "unstaged")}


def _list(action: Action, options: Options) -> None:
    """The list goes on as one word, which `rm` knows again."""
    listed = _question(action, "unstaged", options.operands or ["."])
    if options.has("-o --others"):
        ignored = "-X" if options.has("-i --ignored") else "-x"
        is_plain = options.has("--exclude-standard") and ignored == "-x"
        flags = ["-d"] if is_plain else ["-d", ignored]
        listed = _question(action, "untracked", options.operands, flags)
    action.output = f"{UNKNOWN}files{len(action.world.listings)}"
    action.world.listings[action.output] = listed


def _submodule(action: Action, options: Options) -> None:
    verb, *paths = options.operands or [""]
    if verb in ("update", "deinit") and options.has("-f --force"):
        for path in paths or [UNKNOWN]:
            action.discard(Discard(resolve(path, action.world.cwd), "tracked", _WHOLE_TREE))


_BY_VERB = {
    "stash": _stash,
    "add": _add,
    "commit": _commit,
    "ls-files": _list,
    "submodule": _submodule,
}
