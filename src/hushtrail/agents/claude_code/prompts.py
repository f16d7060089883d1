"""Tell what the person typed from what Claude Code writes in the user's name."""

import re
from typing import Any

_ELEMENT = re.compile(
    r"\s*<((?:[a-z]+-)+(?:notification|reminder|hook)|(?:teammate|agent|cross-session)-message"
    r"|local-command-\w+|bash-std\w+|ide_\w+|fork-boilerplate|channel(?= source=)|tick)"
    r"(?: [^>]*)?>.*?(?:</\1>\s*|\Z)",
    re.DOTALL,
)
_NOTICE = re.compile(
    r"\[Request interrupted|\w+ hook feedback:|Caveat: The messages below were generated"
    r"|This session is being continued from a previous|Unknown (?:slash command|skill): "
    r"|\s*<[a-z-]+-notification>"  # advice to the model can follow the element
)
_COMMAND = re.compile(r"<command-name>([^<]*)</command-name>")
_ARGUMENTS = re.compile(r"<command-args>(.*)</command-args>", re.DOTALL)


def typed_in(content: Any) -> str:
    """A prompt's text, or nothing if the person had no part in this message."""
    if isinstance(content, str):
        return _typed(content)
    blocks = [b for b in content if isinstance(b, dict)] if isinstance(content, list) else []
    texts = (_typed(block["text"]) for block in blocks if isinstance(block.get("text"), str))
    has_image = any(block.get("type") == "image" for block in blocks)
    return "\n".join(filter(None, texts)) or ("[Image]" if has_image else "")


def _typed(text: str) -> str:
    if _NOTICE.match(text):
        return ""
    start = 0
    while element := _ELEMENT.match(text, start):
        start = element.end()
    text = text[start:]
    if text.startswith("<command-") and (command := _COMMAND.search(text)):
        arguments = _ARGUMENTS.match(text, max(0, text.find("<command-args>")))
        return f"{command[1]} {arguments[1] if arguments else ''}".strip()
    return text
