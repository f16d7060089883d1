"""Whether a run fits a filter, by its summary and its terms, and whether content holds a text."""

import json
import posixpath
from collections.abc import Sequence
from typing import Any

from hushtrail.protocol.requests import RunFilter, RunInfo
from hushtrail.scrub.personal import without_personal
from hushtrail.signer.indexer import DENIED, FLAGGED, RULE
from hushtrail.store.terms import Terms

_BETWEEN_WORDS = "\0 \t\n\"'`=<>()|&;,:"


def needs_terms(where: RunFilter) -> bool:
    return bool(where.file or where.command or where.rule or where.flagged or where.denied)


def fits_summary(where: RunFilter, info: RunInfo) -> bool:
    return (
        (not where.agent or _name(where.agent) == _name(info.agent))
        and (not where.since or info.started >= where.since)
        and (not where.until or info.started < where.until)
        and (not where.failed or info.failed > 0)
        and (not where.directories or any(_is_in(info.cwd or "", d) for d in where.directories))
    )


def fits_terms(where: RunFilter, terms: Sequence[Terms]) -> bool:
    """Of a file, this looks only for the name."""
    marks = FLAGGED * where.flagged, DENIED * where.denied, where.rule and RULE + where.rule
    for mark in filter(None, marks):
        if not any(f"\0{mark}\0".encode().lower() in each.marks.lower() for each in terms):
            return False
    name = where.file.rpartition("/")[2].encode()
    if name and not any(name in each.files or name in each.commands for each in terms):
        return False
    text = where.command.casefold()
    return not text or any(text in each.commands.decode().casefold() for each in terms)


def fits_file(where: RunFilter, terms: Sequence[Terms], cwd: str) -> bool:
    return not where.file or any(_names_file(t, where.file, without_personal(cwd)) for t in terms)


def holds_text(content: bytes, text: str) -> bool:
    """Whether a value in this JSON has the text, in any letter case. Its syntax does not count."""
    text = text.casefold()
    if json.dumps(text, ensure_ascii=False)[1:-1] not in content.decode().casefold():
        return False
    pending: list[Any] = [json.loads(content, parse_int=str, parse_float=str)]
    for value in pending:
        if isinstance(value, str) and text in value.casefold():
            return True
        if isinstance(value, dict | list):
            pending += value.values() if isinstance(value, dict) else value
    return False


def _name(agent: str) -> str:
    return agent.casefold().replace("_", "-").replace(" ", "-")


def _is_in(path: str, folder: str) -> bool:
    return f"{path}/".replace("\\", "/").startswith(folder.rstrip("/") + "/")


def _names_file(terms: Terms, path: str, cwd: str) -> bool:
    """An absolute path is that file or folder. A relative one is any whose path ends so."""
    files, commands = terms.files.decode(), terms.commands.decode().replace(" ./", " ")
    if not posixpath.isabs(path):
        before = _BETWEEN_WORDS + "/"
        return _has_path(files, path, "\0/", "\0/") or _has_path(commands, path, before, before)
    forms = [path, *([path[len(cwd.rstrip("/")) + 1 :]] if cwd and _is_in(path, cwd) else [])]
    return _has_path(files, path, "\0", "\0/") or any(
        _has_path(commands, form, _BETWEEN_WORDS, _BETWEEN_WORDS + "/") for form in forms if form
    )


def _has_path(text: str, path: str, before: str, after: str) -> bool:
    start = 0
    while (start := text.find(path, start + 1)) > 0:
        if text[start - 1] in before and text[start + len(path) : start + len(path) + 1] in after:
            return True
    return False
