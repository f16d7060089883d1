"""Recognise patches, and list the files that they name."""

import re

from hushtrail.shell.actions import Edit

_ENVELOPE_PATH = re.compile(
    r"^[ \t]*\*\*\* (?:(?:Add|Update|Delete) File|Move to): *(\S.*)", re.MULTILINE
)
# A `---` line is a header only above a `+++` line and a hunk: otherwise it is removed content.
_DIFF_HEADER = re.compile(r"^--- (.+)\n\+\+\+ (.+)\n(?=@@)", re.MULTILINE)
_GIT_HEADER = re.compile(
    r"^(?:(?:rename|copy) (?:from|to) (.+)|diff --git a/(\S+) b/\2\r?$)", re.MULTILINE
)

BEGIN, END = "*** Begin Patch", "*** End Patch"


def is_diff(text: str) -> bool:
    return _DIFF_HEADER.search(text) is not None


def patch_paths(patch: str) -> list[str]:
    """Return the paths that an `apply_patch` envelope or a unified diff names, once each."""
    paths = [path.strip() for path in _ENVELOPE_PATH.findall(patch)]
    if BEGIN not in patch:
        for old, new in _DIFF_HEADER.findall(patch):
            paths += _header_path(old, "a/"), _header_path(new, "b/")
        paths += [(moved or same).strip() for moved, same in _GIT_HEADER.findall(patch)]
    return [path for path in dict.fromkeys(paths) if path != "/dev/null"]


def _header_path(header: str, prefix: str) -> str:
    return header.partition("\t")[0].strip().strip('"').removeprefix(prefix)


def patch_edits(patch: str) -> dict[str, list[Edit]]:
    """What a patch that opens with `*** Begin Patch` does to each file."""
    edits = {}
    for section in re.split(r"(?m)^\*\*\* (?=(?:Add|Update|Delete) File: )", patch)[1:]:
        head, _, body = section.partition("\n")
        verb, _, path = head.partition(" File: ")
        if verb != "Update" or body.startswith("*** Move to"):
            edits[path.strip()] = [Edit(None, _side(body, "+") if verb == "Add" else "")]
        else:
            hunks = filter(str.strip, re.split(r"(?m)^@@.*\n", body))
            edits[path.strip()] = [Edit(_side(hunk, " -"), _side(hunk, " +")) for hunk in hunks]
    return edits


def _side(hunk: str, signs: str) -> str:
    return "\n".join(line[1:] for line in hunk.splitlines() if line[:1] in signs)
