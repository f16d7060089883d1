"""Marks that stand in for text that is not known until a command runs.

A mark is a Unicode noncharacter inside an ordinary string, so it travels through words, variables,
pipes and files as the real text would.
"""

UNKNOWN = "\ufdd0"
DOWNLOADED = "\ufdd1"
DECODED = "\ufdd2"
CREDENTIAL = "\ufdd3"
RECORDER = "\ufdd4"  # may be the id of the recorder's process
SHELL = "\ufdd5"  # what an interactive shell prints

_ALL = (UNKNOWN, DOWNLOADED, DECODED, CREDENTIAL, RECORDER, SHELL)
_SHOWN = str.maketrans(dict.fromkeys(_ALL) | {UNKNOWN: "…"})


def marks_in(text: str) -> str:
    return "" if text.isascii() else "".join(mark for mark in _ALL if mark in text)


def shown(text: str) -> str:
    return text.translate(_SHOWN)
