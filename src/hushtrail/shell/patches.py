"""Recognise patches, and list the files that they name."""

import re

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
