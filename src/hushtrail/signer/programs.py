"""Name the programs that a command ran, where its recorded text no longer does.

A removal can cover code, as in TOKEN="k$(mv a b)", and a secret can look like a program. So only
the names of well-known programs are taken from removed text. Any other makes the record say so.
"""

import re
from collections import Counter
from typing import Any

from hushtrail.evidence.events import ToolCall
from hushtrail.policy import Call, Places, Policy
from hushtrail.signer.draft import MAX_NAMES

# Besides those that the policy has a handler for.
_WELL_KNOWN = re.compile(
    r"ansible|cargo|cmake|cmp|crontab|cut|diff|dotnet|expr|flyctl|fold|gcc|go|gradle|helm|heroku"
    r"|hexdump|hostname|id|java|kill|killall|make|md5sum|mount|mvn|od|paste|pkill|pulumi|pwgen|pytest"
    r"|reboot|sha(?:1|256|512)?sum|shuf|shutdown|ssh-keygen|systemctl|terraform|tofu|uname|uniq"
    r"|uuidgen|vault|exit|return|wait"
)
_FEEDS_A_SHELL = re.compile(r"\b(?:(?:ba|da|z|k|s)?sh|su|eval|source)(?![^\s\"'])|\$\(|`")


def name_programs(
    data: ToolCall, call: Call, scrubbed: dict[str, Any], policy: Policy, has_bodies: bool
) -> None:
    raw, whole, shown = call.args.get("command"), scrubbed.get("command"), data.command
    if has_bodies and whole == raw and not _FEEDS_A_SHELL.search(str(shown)):
        return  # what was taken out is a file's content

    def programs(command: Any) -> Counter[str]:
        actions = policy.actions_of(
            Call(call.tool, call.kind, {"command": command}, ""), Places("")
        )
        # PowerShell's $env:NAME=value reads as a program.
        return Counter(each.program for each in actions if each.program and "=" not in each.program)

    ran = programs(raw)
    kept = ran if whole == raw else programs(whole)
    missing = ran - (kept if shown == whole else programs(shown or ""))
    known = {p for p in missing if p in policy.analyzer.handlers or _WELL_KNOWN.fullmatch(p)}
    past_the_cut = set() if has_bodies else {p for p in missing if p in kept and len(p) <= 64}
    named = [p for p in missing if p in known or p in past_the_cut]
    data.programs = named[:MAX_NAMES]
    data.hides_code = bool((missing.keys() & (ran - kept).keys()) - {*data.programs})
