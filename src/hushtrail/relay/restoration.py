"""Put the value back where a write or an edit has its marker.

The value comes from the file that is about to be written, so nothing has to keep it meanwhile.
"""

import posixpath
from collections import Counter
from typing import Any

from hushtrail.protocol import requests
from hushtrail.protocol.plain import plain_text
from hushtrail.protocol.steps import ToolUse
from hushtrail.relay.hook import Hook, SignerCall
from hushtrail.scrub import markers
from hushtrail.tools import kind_of

_MAX_FILES, _MAX_FILE_BYTES = 16, 8 << 20
_CHANGES_NOTHING = ("read", "search", "subagent")


def could_write_marker(use: ToolUse) -> bool:
    kind = kind_of(use.tool, use.kind)
    if kind in _CHANGES_NOTHING or not markers.ids_in(use.args):
        return False
    return kind != "other" or markers.may_write(use.args)


async def read_text(hook: Hook, cwd: str, path: str, limit: int) -> str:
    """Empty if the file is missing or larger."""
    path = hook.home + path[1:] if path.startswith("~/") else posixpath.join(cwd, path)
    size, data = await hook.read(plain_text(path), 0, limit) or (0, b"")
    return data.decode(errors="replace") if size <= limit else ""


async def restored(
    hook: Hook, call: SignerCall, run_id: str, cwd: str, use: ToolUse, args: Any
) -> Any:
    """The agent's own `args` with the values, or None if a marker would be left in them."""
    if kind_of(use.tool, use.kind) not in ("write", "edit") or not isinstance(use.args, dict):
        return None  # in a command, a value would change what the user's permission rules see
    named = use.args.get("file_path") or use.args.get("notebook_path")
    path = named if isinstance(named, str) else ""
    wanted: dict[str, set[str]] = {}
    markers.with_values(args, path, lambda file, each: wanted.setdefault(file, set()).add(each))
    if not wanted or len(wanted) > _MAX_FILES:
        return None
    texts = {file: await read_text(hook, cwd, file, _MAX_FILE_BYTES) for file in wanted}
    passages = [
        requests.Passage(text, (ToolUse("", "Read", {"file_path": plain_text(file)}),))
        for file, text in texts.items()
    ]
    values: dict[tuple[str, str], str] = {}
    for file, shielded in zip(texts, await call(requests.Withhold(run_id, passages)), strict=True):
        forms = Counter(marker_id for marker_id, _ in shielded.written)
        values |= {(file, each): text for each, text in shielded.written if forms[each] == 1}

    def unless_quoted(file: str, marker_id: str) -> str | None:
        """A file that already has the marker itself, such as a log, loses nothing by it."""
        return "" if markers.TAG + marker_id in texts[file] else values.get((file, marker_id))

    if markers.ids_in(markers.with_values(args, path, unless_quoted)):
        return None
    return markers.with_values(args, path, lambda file, each: values.get((file, each)))
