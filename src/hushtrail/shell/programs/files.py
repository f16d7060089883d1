"""Programs that write, move or delete files, or change who may use them."""

import itertools
import posixpath
import re
from collections.abc import Sequence

from hushtrail.shell import locations
from hushtrail.shell.actions import Action, Edit
from hushtrail.shell.marks import CREDENTIAL, DECODED, SHELL, UNKNOWN
from hushtrail.shell.options import Options
from hushtrail.shell.patches import patch_edits, patch_paths
from hushtrail.shell.paths import expand_home
from hushtrail.shell.programs.base import handles
from hushtrail.shell.runtime import Shell

_OPEN_MODE = re.compile(r"[0-7]?[0-7]{2}[2367]|[2467][0-7]{3}|.*(?:[ao]\w*[+=]\w*w|[+=]\w*s).*")
_READ_ONLY_DISK_USE = re.compile(r"-l|--list|-p|--print|print|--help|--version|-n|--no-act|--dump")


@handles("rm unlink rmdir shred srm trash trash-put rimraf")
def _remove(action: Action, shell: Shell) -> None:
    options = Options(action.args, "-n -s" if action.program == "shred" else "")
    recursive = options.has("-r -R") or options.abbreviates("--recursive")
    action.delete(*options.operands, recursive=recursive or action.program in ("rimraf", "trash"))
    for listed in filter(None, map(action.world.listings.get, options.operands)):
        action.discard(listed)
        if "may_discard_work" in action.facts and (listed.work, listed.names) == (
            "unstaged",
            (".",),
        ):
            action.facts.add("deletes_project")
    action.output = ""


@handles("userdel deluser")
def _remove_user(action: Action, shell: Shell) -> None:
    if Options(action.args).has("-r --remove --remove-home --remove-all-files"):
        action.facts.add("destroys_home")


def copy(action: Action, sources: Sequence[str], target: str) -> None:
    """Note a copy. The target may be a folder or the new name, so both are written."""
    for source in sources:
        content = action.read_trees(source)
        name = posixpath.basename(source.rstrip("/"))
        action.write(target, f"{target}/{name}", content=content)


@handles("cp mv install ln")
def _copy(action: Action, shell: Shell) -> None:
    valued = "-t -S --target-directory" + (" -m -o -g --mode" * (action.program == "install"))
    options = Options(action.args, valued)
    operands = options.operands + options.values("-t --target-directory")
    if len(operands) < 2:
        return
    *sources, target = operands
    copy(action, sources, target)
    if action.program == "mv":
        action.delete(*sources, recursive=target == "/dev/null")
    elif action.program == "ln":  # a link is a second name to write through
        for source, link in itertools.product(action.resolved(sources), action.resolved([target])):
            action.world.links[link] = source
        places = action.world.places
        action.write(*(p for p in action.resolved(sources) if locations.is_recorders(p, places)))
    if any(map(_OPEN_MODE.fullmatch, options.values("-m --mode"))):
        action.facts.add("opens_permissions")


@handles("tee sponge")
def _tee(action: Action, shell: Shell) -> None:
    options = Options(action.args)
    action.write(*options.operands, content=action.stdin)
    for file in options.operands if options.has("-a --append") else ():
        action.edit(file, [Edit("", action.stdin)])
    action.output = action.stdin


@handles("touch truncate vi vim nvim nano emacs ed ex sudoedit chattr setfacl dos2unix")
def _edit(action: Action, shell: Shell) -> None:
    valued = "-s --size -r -d -t" if action.program in ("touch", "truncate") else "-c -m"
    action.write(*Options(action.args, valued).operands)


@handles("sort gpg age", when=" -o| -[a-z]o| --out")
def _with_output_option(action: Action, shell: Shell) -> None:
    args = action.args
    outputs = [b for a, b in itertools.pairwise(args) if a in ("-o", "-out", "-keyout", "--output")]
    action.read(*(arg for arg in args if not arg.startswith("-") and arg not in outputs))
    if any(arg.startswith("--export-secret") for arg in args):
        action.taken += CREDENTIAL
    action.write(*outputs, content=UNKNOWN + action.intake())
    if {"-d", "--decrypt"} & set(args) and action.program in ("openssl", "gpg", "age"):
        action.output = UNKNOWN + DECODED + action.intake()


@handles("openssl")
def _openssl(action: Action, shell: Shell) -> None:
    _with_output_option(action, shell)
    for option, address in itertools.pairwise(action.args):
        if option == "-connect" and action.contact(address):
            action.send(action.stdin)
            action.output = action.download()
            if SHELL in action.stdin:
                action.facts.add("remote_shell")


@handles("dd")
def _dd(action: Action, shell: Shell) -> None:
    settings = dict(arg.partition("=")[::2] for arg in action.args)
    content = action.read(settings.get("if", "")) or action.stdin
    action.write(settings.get("of", ""), content=content)


@handles(
    "mkfs newfs mke2fs mkswap wipefs blkdiscard fdisk sfdisk cfdisk gdisk sgdisk parted badblocks"
)
def _disk_tool(action: Action, shell: Shell) -> None:
    if action.program == "wipefs" and not Options(action.args).has("-a -o --all --offset"):
        return
    if action.program == "badblocks" and not Options(action.args).has("-w"):
        return
    formats = action.program.startswith(("mk", "new"))
    if formats or not any(map(_READ_ONLY_DISK_USE.fullmatch, action.args)):
        devices = [arg for arg in action.args if arg.startswith(("/dev/", UNKNOWN))]
        action.write(*devices)
        if any(device.startswith(UNKNOWN) for device in devices):
            action.facts.add("not_understood")


@handles("chmod chown chgrp")
def _permissions(action: Action, shell: Shell) -> None:
    args = [re.sub(r"^-(?=[rwxs]+$)", "a-", arg) for arg in action.args]
    options = Options(args)
    mode, *files = (
        ["", *options.operands] if options.has("--reference") else options.operands or [""]
    )
    action.write(*files)
    is_chmod = action.program == "chmod"
    if _OPEN_MODE.fullmatch(mode[:50]) if is_chmod else re.match(r"(?:root|0)\b", mode):
        action.facts.add("opens_permissions")
    recursive = options.has("-R --recursive")
    for path in action.resolved(files):
        whole = locations.whole_of(path, action.world.places.home)
        if whole == "destroys_home" and not re.fullmatch("0+|777|a?-r?w?x?", mode):
            action.facts.add("opens_permissions")
        elif whole and path != "/usr/local" and (recursive or path == "/"):
            action.facts.add(whole)


@handles("tar gtar bsdtar")
def _tar(action: Action, shell: Shell) -> None:
    args = ["-" + arg if n == 0 and arg.isalpha() else arg for n, arg in enumerate(action.args)]
    args[:1] = [f"-{args[0][1:].replace('f', '')}f"] if args and _has_file(args[0]) else args[:1]
    options = Options(args, "-f -C -T -X --file --directory --exclude")
    archives, folders = options.values("-f --file"), options.values("-C --directory")
    members = [posixpath.join(*folders[-1:], member) for member in options.operands]
    if options.has("-c -r -u --create --append"):
        action.read_trees(*members)
        action.write(*archives, content=UNKNOWN + action.intake())
        if options.has("--remove-files"):
            action.delete(*members, recursive=True)
    elif options.has("-x --extract"):
        action.read(*archives)
        action.write(*folders, *members)


def _has_file(cluster: str) -> bool:
    """In `tar cfz NAME`, the name belongs to `f` wherever that stands."""
    return re.fullmatch(r"-[cxtrvzjJp]*f[cxtvzjJp]*", cluster) is not None


@handles("zip 7z 7za")
def _zip(action: Action, shell: Shell) -> None:
    args = list(itertools.takewhile(lambda arg: arg != "-x", action.args))
    operands = Options(args, "-P").operands[action.program != "zip" :]
    action.read_trees(*operands[1:])
    action.write(*operands[:1], content=UNKNOWN + action.intake())


@handles("unzip", when=" -[a-z]*d")
def _unzip(action: Action, shell: Shell) -> None:
    action.write(*Options(action.args, "-d").values("-d"))


@handles("gzip bzip2 xz zstd")
def _compress(action: Action, shell: Shell) -> None:
    options = Options(action.args)
    action.read(*options.operands)
    if not options.has("-c -k -l -t --stdout --keep"):
        action.write(*options.operands, content=UNKNOWN + action.intake())
    if options.has("-d") and UNKNOWN not in action.stdin:
        action.output = UNKNOWN + DECODED + action.intake()


@handles("patch apply_patch applypatch")
def follow_patch(action: Action, shell: Shell) -> None:
    options = Options(action.args, "-i -p -d -o --input")
    patch = action.stdin + action.read(*options.values("-i --input"))
    if action.program == "patch":
        action.write(*options.operands[:1], *options.values("-o"))
    note_patch(action, "\n".join([patch, *action.args]))


def note_patch(action: Action, patch: str) -> None:
    home = action.world.places.home
    action.write(*(expand_home(path, home) for path in patch_paths(patch)))
    for path, edits in patch_edits(patch).items():
        action.edit(expand_home(path, home), edits)
