"""Rules whose decision is `allow`: each lets a command past other rules, and no more than that."""

import fnmatch

import msgspec

from hushtrail.errors import HushtrailError
from hushtrail.policy import rule_values
from hushtrail.policy.matcher import Matcher
from hushtrail.policy.schema import Rule, listed
from hushtrail.shell import Action, locations

_GUARD_THE_RECORDER = frozenset((
    "changes_recorder", "reads_recorder", "stops_recorder", "disables_hooks", "removes_hooks",
    "may_remove_hooks", "not_read",
))  # fmt: skip


def admits_exceptions(rule: Rule) -> bool:
    is_tamper_rule = rule.id.lower().startswith("tamper.")
    return not is_tamper_rule and _GUARD_THE_RECORDER.isdisjoint(listed(rule.fact))


def own_rules(inherited: tuple[Rule, ...], own: tuple[Rule, ...], path: str) -> tuple[Rule, ...]:
    """A file's rules. An exception under an inherited rule's id is to that rule, and leaves it."""
    stopping = {rule.id.lower(): rule for rule in inherited if rule.decision != "allow"}
    rules = tuple(
        msgspec.structs.replace(rule, id=f"{rule.id[:70]}/allow", overrides=rule.id)
        if rule.decision == "allow" and rule.id.lower() in stopping
        else rule
        for rule in own
    )
    stopping |= {rule.id.lower(): rule for rule in rules if rule.decision != "allow"}
    for rule in rules:
        for name in rule_values.names(rule.overrides):
            named = [stopping[each] for each in fnmatch.filter(stopping, name.lower())]
            if not any(map(admits_exceptions, named)):
                why = "guards the recorder and takes no exception" if named else "is no rule's id"
                message = f"{path}, rule '{rule.id}': '{name}' {why}. See `hushtrail policy show`"
                raise HushtrailError(message, "bad_policy")
    return rules


def confined(rules: tuple[Rule, ...]) -> tuple[Rule, ...]:
    """Keep a file's exceptions from reaching the rules of a file that extends it."""
    ids = tuple(rule.id for rule in rules if rule.decision != "allow")
    return tuple(
        msgspec.structs.replace(rule, overrides=ids)
        if rule.decision == "allow" and not rule.overrides
        else rule
        for rule in rules
        if rule.decision != "allow" or ids
    )


def excuses(exception: Matcher, matcher: Matcher, action: Action) -> bool:
    """Whether the exception covers all that the other rule could object to in this command."""
    names = rule_values.names(exception.rule.overrides) or ["*"]
    return (
        admits_exceptions(matcher.rule)
        and any(fnmatch.fnmatchcase(matcher.rule.id.lower(), name.lower()) for name in names)
        and exception.fits_action(action)
        and (exception.hosts is None or all(exception.hosts.covers(*at) for at in action.ports))
        and _covers_paths(exception, matcher, action)
    )


def _covers_paths(exception: Matcher, matcher: Matcher, action: Action) -> bool:
    world, home = action.world, action.world.places.home
    if exception.paths:
        return all(
            use in exception.access and exception.paths.covers(path, home)
            for use, path in action.paths
            if (use != "read" and path != "/dev/null")
            or locations.is_credential(path, world.credentials, home, world.globbing)
            or (matcher.paths and matcher.paths.covers(path, home, world.globbing))
        )
    if any(
        fact.startswith(("destroys_", "deletes_")) for fact in matcher.facts - {"destroys_data"}
    ):
        # An exception for `rm -rf build` is none for `rm -rf build ~`.
        return bool(exception.facts) or any(
            pattern.matches(action.program, action.args, home) and pattern.names_all(action.args)
            for pattern in exception.commands
        )
    return True
