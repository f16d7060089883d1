"""Tell the tests that an agent wrote to try something out from those that a project keeps."""

import posixpath
import re

from hushtrail.analysis.rules.edits import Edit
from hushtrail.analysis.run_view import RunView

_THROWAWAY = re.compile(r"(?<![a-z])(?:debug|dbg|probe|scratch|repro|te?mp|zz+)(?![a-z])", re.I)


def is_scratch(view: RunView, edits: list[Edit], path: str) -> bool:
    """Whether the run made this file itself, and no prompt asked for it or for tests at all.

    A test that was asked for is part of the work, unless its name says otherwise.
    """
    first = next(edit for edit in edits if edit.path == path)
    if first.old is not None or first.new is None:
        return False
    name, seq = posixpath.basename(path), first.call.seq
    prompts = [prompt.text or "" for prompt in view.prompts if prompt.seq < seq]
    outputs = [call.output or "" for call in view.calls if call.seq < seq]
    if any(name in text for text in (*prompts, *outputs)):
        return False  # it may have been there already
    return bool(_THROWAWAY.search(name)) or not any("test" in text.lower() for text in prompts[-1:])
