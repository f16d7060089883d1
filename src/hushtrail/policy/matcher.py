"""A rule, compiled. To add a condition, add its key to `Rule` and its test here."""

import fnmatch
import re
from collections.abc import Iterable, Sequence

import msgspec

from hushtrail.policy import rule_values
from hushtrail.policy.commands import CommandPattern
from hushtrail.policy.hosts import HostSet
from hushtrail.policy.schema import Rule, compile_regex, listed
from hushtrail.policy.tools import Call
from hushtrail.shell.actions import Action
from hushtrail.shell.paths import PathSet

# Claude Code's names that stand for a whole kind. Read, Write and Edit are their kinds' names.
_KIND_NAMES = {"bash": "shell", "webfetch": "fetch", "agent": "subagent", "task": "subagent"}


def _globs(patterns: Sequence[str]) -> re.Pattern[str]:
    return re.compile("|".join(map(fnmatch.translate, patterns)) or "(?!)", re.IGNORECASE)


def _as_bytes(value: object) -> bytes:
    if isinstance(value, str):
        return value.encode(errors="replace")
    try:
        return msgspec.json.encode(value, enc_hook=repr)
    except (ValueError, TypeError):
        return repr(value).encode(errors="replace")


class Matcher:
    def __init__(self, rule: Rule) -> None:
        self.rule = rule
        tools = rule_values.names(rule.tool)
        self._tools = _globs(tools) if tools else None
        self._kinds = {_KIND_NAMES.get(name.lower(), name.lower()) for name in tools}
        self._arguments = {
            name: compile_regex(rule_values.expression(text))
            for name, text in rule.argument.items()
        }
        self.commands = [
            CommandPattern(words, exempts=rule.decision == "allow")
            for words in rule_values.commands(rule.command)
        ]
        self._by_program: dict[str, list[CommandPattern]] = {}
        for pattern in self.commands:
            for program in ["*"] if pattern.any_program else pattern.programs:
                self._by_program.setdefault(program, []).append(pattern)
        self.facts = frozenset(listed(rule.fact))
        self.paths = PathSet(rule_values.paths(rule.path)) if rule.path else None
        self.access = set(listed(rule.access)) or {"read", "write", "delete"}
        if "write" in self.access:
            self.access.add("delete")
        self.hosts = HostSet(rule_values.names(rule.host)) if rule.host else None
        self._unless_commands = [
            CommandPattern(words, exempts=True)
            for words in rule_values.commands(rule.unless_command)
        ]
        self._unless_paths = PathSet(rule_values.paths(rule.unless_path))
        self._unless_hosts = HostSet(rule_values.names(rule.unless_host))
        self.needs_action = any(
            (rule.command, rule.fact, rule.path, rule.host, rule.access, *_exceptions(rule))
        )

    def fits_call(self, call: Call) -> bool:
        """Test the conditions on the call as a whole."""
        if self._tools and call.kind not in self._kinds and not self._tools.match(call.tool):
            return False
        if self.rule.untrusted and call.untrusted.isdisjoint(listed(self.rule.untrusted)):
            return False
        for name, regex in self._arguments.items():
            if name == "*":
                values = list(call.args.values())
            else:
                values = [call.args[name]] if name in call.args else []
            if not any(regex.search(_as_bytes(value)) for value in values):
                return False
        return True

    def fits_action(self, action: Action) -> bool:
        """Test the conditions that one simple command, or one use of a tool, must meet alone."""
        if self.facts and self.facts.isdisjoint(action.facts):
            return False
        if self.commands and not _any_matches(self._commands_of(action.program), action):
            return False
        return (
            self._fits_paths(action)
            and self._fits_hosts(action)
            and not _any_matches(self._unless_commands, action)
        )

    def _commands_of(self, program: str) -> list[CommandPattern]:
        return self._by_program.get(program, []) + self._by_program.get("*", [])

    def _fits_paths(self, action: Action) -> bool:
        rule, world = self.rule, action.world
        if not (rule.path or rule.access or (rule.unless_path and action.paths)):
            return True
        home = world.places.home
        return any(
            (self.paths is None or self.paths.covers(path, home, world.globbing, use == "delete"))
            and not self._unless_paths.covers(path, home)
            for use, path in action.paths
            if use in self.access
        )

    def _fits_hosts(self, action: Action) -> bool:
        if not (self.hosts or (self.rule.unless_host and action.ports)):
            return True
        return any(
            (self.hosts is None or self.hosts.may_cover(*server))
            and not self._unless_hosts.covers(*server)
            for server in action.ports
        )


class Index:
    """Finds the few rules that an action could match."""

    def __init__(self, matchers: Sequence[Matcher]) -> None:
        self._by_program: dict[str, list[Matcher]] = {}
        self._by_fact: dict[str, list[Matcher]] = {}
        self._by_access: dict[str, list[Matcher]] = {}
        self._others: list[Matcher] = []
        for matcher in matchers:
            keys: Iterable[str]
            if matcher.facts:
                table, keys = self._by_fact, matcher.facts
            elif matcher.commands and not any(one.any_program for one in matcher.commands):
                table = self._by_program
                keys = {program for one in matcher.commands for program in one.programs}
            elif matcher.paths:
                table, keys = self._by_access, matcher.access
            else:
                self._others.append(matcher)
                continue
            for key in keys:
                table.setdefault(key, []).append(matcher)

    def candidates(self, action: Action) -> list[Matcher]:
        found = self._others + self._by_program.get(action.program, [])
        for fact in action.facts:
            found += self._by_fact.get(fact, ())
        for use in {use for use, _ in action.paths}:
            found += self._by_access.get(use, ())
        return found


def _exceptions(rule: Rule) -> tuple[object, ...]:
    return rule.unless_command, rule.unless_path, rule.unless_host


def _any_matches(patterns: Sequence[CommandPattern], action: Action) -> bool:
    return any(pattern.fits(action) for pattern in patterns)
