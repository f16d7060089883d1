"""Which file a withheld value surely came from, and which file a call would write it to.

The gateway sees no files and no working directory, so whatever leaves a doubt names no file.
"""

import re
from collections.abc import Iterable
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from hushtrail.models.api import Call, as_dict
from hushtrail.scrub.markers import strings_in
from hushtrail.tools import OLD_AND_NEW, in_common_words, kind_of

# Only these go into the file. In a command or an address, a value would go elsewhere.
TEXT_ARGUMENTS = {
    *("content", "contents", "text", "file_text", "new_content", "edits", "patch", "diff", "input"),
    *(name for pair in OLD_AND_NEW for name in pair),
}
_PATH_ARGUMENTS = {"file_path", "filePath", "path", "file", "filename", "absolute_path"}
# Any other text, such as a folder, a host or a repository, may say where the path leads.
_REMARKS = {"command", "description", "explanation", "instruction", "type", "mode", "encoding"}
_FOLDERS = ("workdir", "cwd", "dir_path")
_PRINTS_ONE_FILE = re.compile(
    r"""(?:cat|nl|head|tail)(?: -[A-Za-z]| -n ?\d+| -\d+)* (["']?)(?!-)([\w./@+-]+)\1"""
)
_CHANGES_FOLDER = re.compile(r"(?i)\b(?:cd|chdir|pushd|popd|set-location)\b")


class Origin(NamedTuple):
    written: str
    files: set[str]  # that were shown to hold it


def keeps_its_folder(calls: Iterable[Call]) -> bool:
    """Whether a relative path means the same file throughout a conversation."""
    commands = (args.get("command") for _, args in map(_in_common_words, calls))
    return not any(map(_CHANGES_FOLDER.search, strings_in([*commands])))


def file_shown_by(call: Call, *, may_be_relative: bool) -> str:
    """The file whose text is all of this call's result, if there is one."""
    kind, args = _in_common_words(call)
    path = file_named_in(args) if kind == "read" else ""
    if kind == "shell" and is_local({k: v for k, v in args.items() if k not in _FOLDERS}):
        match args["command"]:
            case str(command) | ["bash" | "sh" | "zsh", "-c" | "-lc", str(command)]:
                printed = _PRINTS_ONE_FILE.fullmatch(command.strip())
                path = normal(printed[2]) if printed else ""
        may_be_relative &= is_local(args)
    return path if may_be_relative or PurePosixPath(path).is_absolute() else ""


def file_named_in(args: Any) -> str:
    """Empty unless the arguments name just one, also in a list of edits."""
    edits = as_dict(args).get("edits")
    owners = map(as_dict, [args, *(edits if isinstance(edits, list) else ())])
    paths = {str(owner[name]) for owner in owners for name in owner.keys() & _PATH_ARGUMENTS}
    return normal(paths.pop()) if len(paths) == 1 and is_local(args) else ""


def is_local(args: Any) -> bool:
    others = as_dict(args).keys() - TEXT_ARGUMENTS - _PATH_ARGUMENTS - _REMARKS
    return not any(strings_in([args[name] for name in others]))


def normal(path: str) -> str:
    """`..` stays, since a link may come before it."""
    return path and str(PurePosixPath(path))


def _in_common_words(call: Call) -> tuple[str, dict[str, Any]]:
    return in_common_words(call.name, kind_of(call.name), as_dict(call.args))
