"""Resolve paths and match them against patterns, without looking at the disk."""

import fnmatch
import posixpath
import re
import unicodedata
from collections.abc import Iterable, Sequence
from itertools import groupby

from hushtrail.shell.marks import UNKNOWN

_WILDCARD = re.compile(r"\[[^\]]*\]|[*?]")
_NOT_LITERAL = re.compile(_WILDCARD.pattern + "|[^!-~]")  # see `segments`
_SPECIFIC_GLOB = re.compile(r"/[^/*?]{2}[^/*?\[]*+[*?\[]")
_ALIAS_OF_ROOT = re.compile(
    r"^(?:/proc/\w+/root|/private(?=/(?:etc|var|tmp)\b)|/System/Volumes/Data(?=/))+", re.IGNORECASE
)
SOMEONES_HOME = re.compile(r"/root(?=/|$)|/(?:home|users)/[^/]+", re.IGNORECASE)
_MAX_SEGMENT = 255  # no file's name is longer


def resolve(word: str, cwd: str) -> str:
    """Return the absolute path that `word` names from `cwd`."""
    if word.startswith(UNKNOWN):
        cwd = ""
    path = posixpath.normpath("/" + (word if word.startswith("/") else f"{cwd}/{word}").lstrip("/"))
    return (_ALIAS_OF_ROOT.sub("", path) or "/") if path[1:2] in "pPsS" else path


def expand_home(word: str, home: str) -> str:
    if not word.startswith("~"):
        return word
    user, slash, rest = word[1:].partition("/")
    if user and user != posixpath.basename(home):
        home = "/root" if user == "root" else f"/home/{user}"
    return home + slash + rest


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def has_wildcard(text: str) -> bool:
    return "*" in text or "?" in text or "[" in text


def expands_to(word: str, name: str) -> bool:
    """Say whether the shell could expand one segment of a word to this name."""
    if word == name:
        return True
    if not has_wildcard(word) or len(word) > _MAX_SEGMENT:
        return False
    return (word[0] == "." or name[:1] != ".") and fnmatch.fnmatchcase(name, word)


def overlap(path: str, place: str) -> int | None:
    """Return how much deeper `path` is than `place`, if one holds the other or could as a glob."""
    if not has_wildcard(path):
        first, second = path.lower().rstrip("/") + "/", place.lower().rstrip("/") + "/"
        if "//" not in second and not (first.startswith(second) or second.startswith(first)):
            return None
    ours, theirs = segments(path), segments(place)
    return len(ours) - len(theirs) if all(map(expands_to, ours, theirs)) else None


def segments(path: str) -> list[str]:
    # Letter case is ignored, as the usual file systems of macOS and Windows ignore it.
    if not path.isascii():  # so is how an accent is stored, or a space that was pasted
        path = unicodedata.normalize("NFC", path).replace("\xa0", " ")
    return [segment for segment in path.lower().split("/") if segment]


def any_of(needles: Iterable[str]) -> re.Pattern[str]:
    """Compile a search for any of these strings, grouped by first letter to make it quick."""
    groups = [
        re.escape(first) + "(?:" + "|".join(re.escape(needle[1:]) for needle in group) + ")"
        for first, group in groupby(sorted(set(needles)), key=lambda needle: needle[:1])
    ]
    return re.compile("|".join(groups) or "(?!)")


class _Pattern:
    def __init__(self, text: str) -> None:
        self.parts = [part for part in segments(text) if part != "."]
        self.in_home = self.parts[:1] in (["~"], ["$home"])
        self.floats = not self.in_home and not text.startswith("/")
        self.parts = self.parts[self.in_home :]
        while self.parts[-1:] == ["**"]:
            self.parts.pop()
        while self.floats and self.parts[:1] == ["**"]:
            del self.parts[0]
        # A matching path must hold this text, which rules most paths out at once.
        literals = [literal for part in self.parts for literal in _NOT_LITERAL.split(part)]
        self.needle = max(literals, key=len, default="")
        self.opening = max(_NOT_LITERAL.split("".join(self.parts[:1])), key=len)  # of part one

    def matches(self, path: Sequence[str], globbing: bool, or_holds: bool) -> bool:
        """Track how many of the parts each prefix of the path can have matched."""
        parts, reached = self.parts, {0}
        for segment in path:
            if not reached:
                return False
            if "**" in parts:
                reached |= {n + 1 for n in reached if parts[n : n + 1] == ["**"]}
            if len(parts) in reached:
                return True
            reached = {
                n + (parts[n] != "**") for n in reached if self._fits(n, segment, globbing)
            } | ({0} if self.floats else set())
        if or_holds:
            return bool(reached - {0}) or (bool(reached) and not self.floats)
        return len(parts) in reached

    def _fits(self, n: int, segment: str, globbing: bool) -> bool:
        part = self.parts[n]
        if has_wildcard(part):
            return fnmatch.fnmatchcase(segment, part)
        # A bare `*` could be any file at all, so alone it is no sign of this one.
        vague = self.floats and n == 0 and len(_WILDCARD.split(segment, 1)[0]) < 2
        return part == segment or (globbing and not vague and expands_to(segment, part))


class PathSet:
    """Patterns as in .gitignore: a folder covers what is in it, and a relative one is anywhere."""

    def __init__(self, patterns: Iterable[str]) -> None:
        self._patterns = [_Pattern(pattern) for pattern in patterns]
        self.needles = {pattern.needle for pattern in self._patterns}
        self._any_needle = any_of(self.needles)

    def covers(self, path: str, home: str, globbing: bool = False, or_holds: bool = False) -> bool:
        """With `or_holds`, a folder above a pattern counts too, as when it is deleted."""
        lower = path.lower()
        globbing = globbing and has_wildcard(path)
        literal = not (globbing or or_holds)
        if literal and not self._any_needle.search(lower):
            return False
        whole, from_home = segments(path), _from_home(path, home)
        names_a_glob = globbing and _SPECIFIC_GLOB.search(lower) is not None
        for pattern in self._patterns:
            if literal and pattern.needle not in lower:
                continue
            could_differ = names_a_glob if pattern.floats else globbing or not from_home
            if not could_differ and pattern.opening not in lower:
                continue
            subject = from_home if pattern.in_home else whole
            if subject is not None and pattern.matches(subject, globbing, or_holds):
                return True
        return False


def _from_home(path: str, home: str) -> list[str] | None:
    if is_within(path, home):
        return segments(path[len(home) :])
    other = SOMEONES_HOME.match(path)
    return segments(path[other.end() :]) if other else None
