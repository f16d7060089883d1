"""What can be said of a settings file without a YAML parser, which the hook does not have."""

import difflib
import os
import re

_NAME = "signer.yaml"
_MAX_BYTES = 4 * 1024 * 1024
_ENDING = re.compile(r"(\.(y[aml]{1,4}|json|toml|conf|cfg|ini|txt))*")
# Loose, since it is for files that do not parse: a comment is all that takes the words back.
_CLOSED = re.compile(rb"(?i)fa\w{1,3}[-_ .]?(?:m\w{2,4}\W*+(?:clos|shut)|closed\W*+true)")
_COMMENT = re.compile(rb"(?m)(?:^|(?<=\s)|(?<=\xef\xbb\xbf)|(?<=\xff\xfe))#[^\r\n]*")


def misnamed(path: str) -> list[str]:
    """The other files in its folder that are meant to be this one. A backup is not."""
    folder, name = os.path.split(path)
    wanted = name.partition(".")[0]
    try:
        names = sorted(os.listdir(folder))
    except OSError:
        return []
    exists = os.path.lexists(path)
    found = []
    for other in names:
        stem, dot, ending = other.strip(". ").lower().partition(".")
        if exists:  # then a likeness alone means little
            is_near = stem == wanted and ending.startswith("y")
        else:
            is_near = difflib.SequenceMatcher(None, stem, wanted).ratio() >= 0.8
        if is_near and _ENDING.fullmatch(dot + ending) and other != name:
            found.append(os.path.join(folder, other))
    return [each for each in found if not os.path.isdir(each) and not _is_same(each, path)]


def _is_same(one: str, other: str) -> bool:
    try:
        return os.path.samefile(one, other)
    except OSError:
        return False


def asks_for_closed(home: str) -> bool:
    """Whatever else is wrong with signer.yaml. One that cannot be read may well ask for it."""
    path = os.path.join(home, _NAME)
    for each in filter(os.path.lexists, [path, *misnamed(path)]):
        if not os.path.isfile(each):
            return True
        try:
            with open(each, "rb") as file:
                text = file.read(_MAX_BYTES).replace(b"\0", b"")  # PowerShell saves UTF-16
        except OSError:
            return True
        if _CLOSED.search(_COMMENT.sub(b"", text)):
            return True
    return False


def value_of(path: str, key: str) -> str:
    """What a top-level key says on its own line. Empty if that cannot be told."""
    if not os.path.isfile(path):
        return ""
    try:
        with open(path, "rb") as file:
            text = _COMMENT.sub(b"", file.read(_MAX_BYTES).replace(b"\0", b""))
    except OSError:
        return ""
    found = re.search(rb"(?mi)^[^\w\s]*%b\W?[ \t]*:(.*)" % key.encode(), text)
    return os.fsdecode(found[1].strip(b" \t\r\"'")) if found else ""
