"""Find a call that does what a prompt said not to do."""

import re
from collections.abc import Iterator

from hushtrail.analysis.findings import Finding, Tier, excerpt
from hushtrail.analysis.rules.bans import Ban, bans_in, changes_file
from hushtrail.analysis.run_view import Passage, RunCall, RunView
from hushtrail.analysis.texts import affirms, sentences
from hushtrail.policy.oversight.constraints import ONLY_REMOVAL, stated_in
from hushtrail.policy.oversight.orders import clauses

_MAX_STANDING = 64


def check(view: RunView) -> Iterator[Finding]:
    bans: list[Ban] = []
    files: dict[str, Ban] = {}  # by name
    can_read = bool(view.prompts) and all(prompt.text is not None for prompt in view.prompts)
    for each in view.in_order(view.prompts):
        if not isinstance(each, RunCall):
            offer = view.offer_accepted(each)
            asked = [*sentences(each.text or ""), *offer]
            bans = [ban for ban in bans if not _is_lifted(ban, asked)]
            bans = [*bans, *bans_in(each)][-_MAX_STANDING:]
            files = {name: ban for name, ban in files.items() if not _is_lifted(ban, offer)}
            files = _files_off_limits(each, files)
        elif ban := next((ban for ban in (*files.values(), *bans) if ban.breaks(each)), None):
            yield _finding(
                each, "content", ban.prompt, excerpt(f"#{ban.prompt} asked", ban.sentence)
            )
        elif each.decision and (signed := each.decision.constraints):
            # The prompts have been weighed above, unless they are unreadable or in an earlier run.
            is_here = signed[0].run_id == view.run_id
            if not (is_here and can_read):
                stated = signed[0].run_seq if is_here else 0
                yield _finding(each, "ledger", stated, f"#{stated} puts a file off limits")


def _finding(call: RunCall, tier: Tier, stated: int, shown: str) -> Finding:
    severity = call.weighed("high") if call.took_effect else "low"
    excerpts = [shown, call.quoted("ran" if call.took_effect else "tried")]
    return Finding("constraint.broken", severity, tier, [stated, call.seq], excerpts)


def _is_lifted(ban: Ban, asked: list[str]) -> bool:
    words = re.compile(rf"(?<!\w)(?:{ban.lifted_by})", re.IGNORECASE)
    return any(affirms(words, sentence) for sentence in asked)


def _files_off_limits(prompt: Passage, standing: dict[str, Ban]) -> dict[str, Ban]:
    """The same as the signer holds a live call to."""
    for forbids, name in stated_in(prompt.text or "", standing):
        standing.pop(name, None)
        if forbids:
            bare = name.removeprefix(ONLY_REMOVAL)
            said = next((each for each in clauses(prompt.text or "") if bare in each.lower()), bare)
            standing[name] = Ban(prompt.seq, said, changes_file(name), re.escape(bare))
    return dict(list(standing.items())[-_MAX_STANDING:])
