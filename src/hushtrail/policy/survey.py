"""Ask about the disk what a decision on a call depends on.

Whoever runs beside the agent puts the questions to `hook.survey`. Only yes or no goes on to the
signer, which may be on another machine and needs no file's content.
"""

import functools
import json
import re
from collections.abc import Callable
from contextlib import suppress

from hushtrail.descriptor import Descriptor
from hushtrail.policy.hook_settings import HookSettings
from hushtrail.policy.tamper import analyzer_for
from hushtrail.policy.tools import Call, actions_of
from hushtrail.protocol.steps import ToolUse
from hushtrail.shell import Places
from hushtrail.tools import kind_of, may_discard_work

_MAX_FILES = 64
_NAMING_ARGUMENTS = (
    "command",
    "cmd",
    "file_path",
    "path",
    "paths",
    "source",
    "destination",
    "patch",
)


class Survey:
    """`questions` is empty for nearly every call."""

    def __init__(self, call: Call, home: str, agents: tuple[Descriptor, ...]) -> None:
        self.questions = b""
        named = [call.args.get(name) for name in _NAMING_ARGUMENTS]
        words = [word for each in named for word in (each if isinstance(each, list) else [each])]
        text = " ".join(word for word in words if isinstance(word, str))
        self._settings, names_settings = _hook_settings(agents)
        if call.kind in ("read", "search") or not (may_discard_work(text) or names_settings(text)):
            return
        analyzer = analyzer_for(tuple(agent.footprint for agent in agents))
        actions = actions_of(call, Places(home), analyzer)
        discards = actions[0].world.discards if actions else []
        self._discards = list(dict.fromkeys(discards))
        self._changes = list(self._settings.changes(actions))
        if self._discards or 0 < len(self._changes) <= _MAX_FILES:
            files = [change.path for change in self._changes[:_MAX_FILES]]
            self.questions = json.dumps([self._discards, files]).encode()

    def answered_by(self, look: Callable[[bytes], bytes]) -> dict[str, bool]:
        return self.answers(look(self.questions)) if self.questions else {}

    def answers(self, reply: bytes) -> dict[str, bool]:
        """For `Call.seen`. What is left out could not be seen."""
        found: dict[str, bool | None] = {}
        with suppress(ValueError, TypeError, LookupError):
            losses, texts = json.loads(reply)
            for discard, is_lost in zip(self._discards, losses, strict=True):
                found[ascii(tuple(discard))] = is_lost
            for change in self._changes[:_MAX_FILES]:
                # A second change to a file starts from what the first has left.
                is_only = sum(other.path == change.path for other in self._changes) == 1
                if change.path in texts:
                    unhooks = self._settings.unhooks(change, texts[change.path])
                    found[change.key] = (
                        unhooks if is_only else found.get(change.key) or unhooks or None
                    )
        return {key: answer for key, answer in found.items() if isinstance(answer, bool)}


def call_of(use: ToolUse, cwd: str) -> Call:
    args = use.args if isinstance(use.args, dict) else {"command": use.args}
    return Call(use.tool, kind_of(use.tool, use.kind), args, cwd)


@functools.cache
def _hook_settings(agents: tuple[Descriptor, ...]) -> tuple[HookSettings, Callable[[str], object]]:
    patterns = [path for agent in agents for path in agent.hook_settings]
    names = {part.rstrip("*") for path in patterns for part in path.split("/") if "." in part}
    settings = HookSettings(patterns, [agent.footprint for agent in agents])
    return settings, re.compile("|".join(map(re.escape, sorted(names))) or "(?!)").search
