"""A resolved policy, and its decision on one call."""

import hashlib
from collections.abc import Mapping, Sequence
from typing import cast

import msgspec

from hushtrail.descriptor import Descriptor
from hushtrail.errors import HushtrailError
from hushtrail.evidence.oversight import ValueKind
from hushtrail.policy.exceptions import excuses
from hushtrail.policy.hook_settings import HookSettings
from hushtrail.policy.matcher import Index, Matcher
from hushtrail.policy.schema import STRENGTH, Resolved, Rule, Verdict, listed
from hushtrail.policy.screen import Screen
from hushtrail.policy.tamper import analyzer_for
from hushtrail.policy.tools import Call, actions_of, paths_only_read
from hushtrail.shell import Action, Places


class Match(msgspec.Struct, frozen=True):
    """A rule that applies. `command` is the simple command that it matched, unscrubbed."""

    rule: Rule
    command: str = ""


class Decision(msgspec.Struct, frozen=True):
    """The tuples are in step, strongest rule first. Only `matches` holds any of the call."""

    decision: Verdict
    rule_ids: tuple[str, ...] = ()
    reasons: tuple[str, ...] = ()
    matches: tuple[Match, ...] = ()


_ALLOW = Decision("allow")
_UNDECIDED = Decision("ask", ("undecided",), ("The policy could not be applied to this call.",))
# Any other argument might change where or how the command runs.
_SHELL_ARGUMENTS = frozenset(("command", "description", "timeout", "run_in_background"))


class Policy:
    """Made by `load_policy` or `from_snapshot`. It may be shared between threads."""

    def __init__(
        self, resolved: Resolved, snapshot: bytes, origins: Mapping[str, str] | None = None
    ) -> None:
        self.origins = origins or {}  # by id, the file of each rule that is not the default's
        self.snapshot = snapshot
        self.hash = "sha256:" + hashlib.sha256(snapshot).hexdigest()
        self.content_capture = resolved.content_capture
        self.reasoning_capture = resolved.reasoning_capture
        self.digests = resolved.digests
        self.clear_fields: frozenset[str] = frozenset(resolved.clear_fields)
        self.custom_scrub = resolved.scrub.compiled()
        self.rules = resolved.rules
        self.approvals = resolved.approvals
        self.constraints = resolved.constraints
        self.shield = resolved.shield is True
        self.incidents = resolved.incidents
        self.provenance_kinds = frozenset(
            cast(ValueKind, kind) for rule in resolved.rules for kind in listed(rule.untrusted)
        )
        tools = resolved.untrusted_tools
        self._untrusted_tools = Matcher(Rule("untrusted", "flag", tool=tools)) if tools else None
        matchers = [Matcher(rule) for rule in resolved.rules]
        matchers.sort(key=lambda matcher: -STRENGTH[matcher.rule.decision or "flag"])
        self._rank = {matcher: rank for rank, matcher in enumerate(matchers)}
        self._exceptions = [matcher for matcher in matchers if matcher.rule.decision == "allow"]
        matchers = [matcher for matcher in matchers if matcher.rule.decision != "allow"]
        self._on_calls = [matcher for matcher in matchers if not matcher.needs_action]
        on_actions = [matcher for matcher in matchers if matcher.needs_action]
        self.analyzer = analyzer_for(resolved.agents or ())
        self.hook_settings = HookSettings(resolved.hook_settings, resolved.agents or ())
        self._index, self._screen = Index(on_actions), Screen(on_actions, self.analyzer)

    @classmethod
    def from_snapshot(cls, snapshot: bytes, agents: tuple[Descriptor, ...]) -> "Policy":
        """Rebuild the policy that `snapshot` was taken of. One that lists no agents gets these."""
        try:
            resolved = msgspec.json.decode(snapshot, type=Resolved)
            if resolved.agents is msgspec.UNSET:
                footprints = tuple(agent.footprint for agent in agents)
                resolved = msgspec.structs.replace(resolved, agents=footprints)
            return cls(resolved, snapshot)
        except (ValueError, msgspec.DecodeError, RecursionError):
            message = "this policy snapshot is damaged, or comes from a newer Hushtrail"
            raise HushtrailError(message, "bad_policy") from None

    def distrusts(self, call: Call) -> bool:
        """Whether the call's result counts as untrusted content."""
        return self._untrusted_tools is not None and self._untrusted_tools.fits_call(call)

    def actions_of(self, call: Call, places: Places) -> list[Action]:
        actions = actions_of(call, places, self.analyzer)
        self.hook_settings.note_changes(actions)
        return actions

    def decide(
        self, call: Call, places: Places, actions: Sequence[Action] | None = None
    ) -> Decision:
        """Decide on a call's unscrubbed arguments, and its actions if known. Never raises."""
        try:
            found = self._matches(call, places, actions)
        except Exception:  # a decision is owed whatever the input, and the error could quote it
            return _UNDECIDED
        if not found:
            return _ALLOW
        ranked = sorted(found, key=self._rank.__getitem__)
        rules = [matcher.rule for matcher in ranked]
        return Decision(
            rules[0].decision or "flag",
            tuple(rule.id for rule in rules),
            tuple(rule.reason or f"The policy's rule {rule.id} applies." for rule in rules),
            tuple(Match(matcher.rule, found[matcher]) for matcher in ranked),
        )

    def _passes_screen(self, call: Call, places: Places) -> bool:
        if call.kind == "shell":
            command = call.args.get("command")
            is_plain = isinstance(command, str) and _SHELL_ARGUMENTS.issuperset(call.args)
            return is_plain and self._screen.passes(str(command), call.cwd, places)
        paths = paths_only_read(call)
        return paths is not None and self._screen.passes_reading(paths, call.cwd, places)

    def _matches(
        self, call: Call, places: Places, actions: Sequence[Action] | None
    ) -> dict[Matcher, str]:
        """Return each rule that applies, with the first simple command that it matched.

        Where an exception lets a command pass, it stands there in the rule's place.
        """
        on_call = [matcher for matcher in self._on_calls if matcher.fits_call(call)]
        exceptions = [matcher for matcher in self._exceptions if matcher.fits_call(call)]
        found = {} if exceptions else dict.fromkeys(on_call, "")
        if not (exceptions and on_call) and self._passes_screen(call, places):
            return found
        actions = self.actions_of(call, places) if actions is None else actions
        # A redirection leaves an empty one behind, which no exception could name.
        actions = [a for a in actions if a.program or a.paths or a.facts or a.hosts] or actions
        if not actions:
            return dict.fromkeys(on_call, "")
        settled = set(found)
        for action in actions:
            for matcher in (*on_call, *self._index.candidates(action)):
                if matcher in settled or not matcher.fits_action(action):
                    continue
                if not matcher.fits_call(call):
                    settled.add(matcher)
                elif excuse := next((e for e in exceptions if excuses(e, matcher, action)), None):
                    found.setdefault(excuse, action.text)
                else:
                    settled.add(matcher)
                    found[matcher] = action.text
        return found
