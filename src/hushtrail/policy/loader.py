"""Turn a policy file, and the files that it extends, into one Policy."""

import difflib
import functools
import itertools
import posixpath
import re
from collections.abc import Callable, Iterator
from importlib import resources
from typing import Any, TypeVar

import msgspec

from hushtrail.descriptor import Descriptor
from hushtrail.errors import HushtrailError
from hushtrail.evidence.canonical import canonical
from hushtrail.evidence.oversight import Detection
from hushtrail.policy.engine import Policy
from hushtrail.policy.exceptions import confined, own_rules
from hushtrail.policy.rule_values import readings, why_unmatchable
from hushtrail.policy.schema import PolicyFile, Resolved, Rule, Scrub, listed
from hushtrail.scrub import scrub
from hushtrail.yamlfile import load_yaml

R = TypeVar("R", Rule, Detection)

_MAX_FILES = 16
_MARKER = re.compile(r"\[REDACTED:[\w-]+\]")
_PATTERN_SYNTAX = re.compile(r"\\[A-Za-z]|\[.+\]|\.[*+]|\(.*\||\{\d|^[*<$(\[]|\*$|\.\.\.")


def load_policy(name: str, read: Callable[[str], bytes], agents: tuple[Descriptor, ...]) -> Policy:
    """Load "default", or the file at `name`. Raises HushtrailError with the code `bad_policy`."""
    if name == "default":
        return _default_policy(agents)
    origins: dict[str, str] = {}
    return _policy(_resolve(posixpath.normpath(name), read, agents, (), origins), agents, origins)


def _policy(resolved: Resolved, agents: tuple[Descriptor, ...], origins: dict[str, str]) -> Policy:
    resolved = msgspec.structs.replace(
        resolved,
        rules=tuple(each for rule in resolved.rules for each in readings(rule)),
        agents=tuple(agent.footprint for agent in agents),
        hook_settings=tuple(path for agent in agents for path in agent.hook_settings),
    )
    snapshot = canonical(msgspec.json.decode(msgspec.json.encode(resolved)))
    return Policy(resolved, snapshot, origins)


@functools.cache
def _default_policy(agents: tuple[Descriptor, ...]) -> Policy:
    return _policy(_default(agents), agents, {})


@functools.cache
def _default_file() -> PolicyFile:
    data = resources.files(__package__).joinpath("default.yaml").read_bytes()
    return load_yaml(data, "default", PolicyFile)


def _default(agents: tuple[Descriptor, ...]) -> Resolved:
    """default.yaml, with what the agents declare in the place of each `$agents.` name."""
    unchecked = [agent for agent in agents if agent.unchecked_flags]
    programs = "|".join(agent.footprint.programs[0] for agent in unchecked)
    flags = "|".join(dict.fromkeys(flag for agent in unchecked for flag in agent.unchecked_flags))
    declared = {
        "$agents.startup_files": [path for agent in agents for path in agent.startup_files],
        "$agents.transcripts": [path for agent in agents for path in agent.transcripts],
        "$agents.unchecked_flags": [f"{programs} {flags}"] if unchecked else [],
    }

    def filled_in(rule: Rule) -> Iterator[Rule]:
        for key in ("path", "command"):
            texts = listed(getattr(rule, key))
            if not declared.keys().isdisjoint(texts):
                if texts := tuple(each for text in texts for each in declared.get(text, [text])):
                    yield msgspec.structs.replace(rule, **{key: texts})
                return
        yield rule

    rules = tuple(each for rule in _default_file().rules for each in filled_in(rule))
    return msgspec.structs.replace(_extend(Resolved(), _default_file(), "default"), rules=rules)


def _resolve(
    path: str,
    read: Callable[[str], bytes],
    agents: tuple[Descriptor, ...],
    children: tuple[str, ...],
    origins: dict[str, str],
) -> Resolved:
    """`origins` is given the file of each rule that is not the default's."""
    if path in children or len(children) >= _MAX_FILES:
        circle = " -> ".join((*children, path))
        raise HushtrailError(
            f"policies extend each other in a circle, or over {_MAX_FILES} deep: {circle}",
            "bad_policy",
        )
    try:
        file = load_yaml(read(path), path, PolicyFile, _refuse_secret)
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or "it cannot be opened"
        hint = f". 'extends' in {children[-1]} takes default, none or a path" if children else ""
        raise HushtrailError(
            f"cannot read the policy {path}: {cause}{hint}", "bad_policy"
        ) from None
    except HushtrailError as error:
        raise HushtrailError(str(error), "bad_policy") from None
    for rule in file.rules:
        if problem := next(filter(None, map(why_unmatchable, readings(rule))), None):
            raise HushtrailError(f"{path}, rule '{rule.id}': {problem}", "bad_policy")
    if file.extends.lower() == "default":
        base = _default(agents)
    elif file.extends.lower() == "none":
        base = Resolved()
    else:
        parent = posixpath.normpath(posixpath.join(posixpath.dirname(path), file.extends))
        base = _resolve(parent, read, agents, (*children, path), origins)
    file = msgspec.structs.replace(file, rules=own_rules(base.rules, file.rules, path))
    origins |= {rule.id: path for rule in file.rules}
    return _extend(msgspec.structs.replace(base, rules=confined(base.rules)), file, path)


def _extend(base: Resolved, file: PolicyFile, path: str) -> Resolved:
    settings = _given(file)
    del settings["extends"]
    settings["approvals"] = msgspec.structs.replace(base.approvals, **_given(file.approvals))
    settings["incidents"] = _merge_rules(base.incidents, file.incidents, path)
    if "clear_fields" in settings:
        settings["clear_fields"] = tuple(sorted(set(settings["clear_fields"])))
    settings["scrub"] = Scrub(
        base.scrub.patterns | file.scrub.patterns,
        tuple(dict.fromkeys(base.scrub.allow + file.scrub.allow)),
    )
    settings["rules"] = _merge_rules(base.rules, file.rules, path)
    return msgspec.structs.replace(base, **settings)


def _given(section: msgspec.Struct) -> dict[str, Any]:
    keys = msgspec.structs.asdict(section).items()
    return {key: value for key, value in keys if value is not msgspec.UNSET}


def _merge_rules(base: tuple[R, ...], own: tuple[R, ...], path: str) -> tuple[R, ...]:
    rules = {rule.id.lower(): rule for rule in base}
    for rule in own:
        if rule.enabled:
            rules[rule.id.lower()] = rule
        elif rules.pop(rule.id.lower(), None) is None and rule == type(rule)(
            rule.id, enabled=False
        ):
            nearest = difflib.get_close_matches(rule.id.lower(), rules, n=1)
            guess = f" Did you mean '{nearest[0]}'?" if nearest else ""
            raise HushtrailError(
                f"{path} switches off '{rule.id}', but inherits no such rule.{guess}", "bad_policy"
            )
    return tuple(rules.values())


def _refuse_secret(text: str) -> None:
    for before, found in _scrubbed_parts(text):
        is_prose = before.endswith(" ") and found.rstrip(".,;").isalpha() and len(found) < 16
        if not is_prose and not _PATTERN_SYNTAX.search(found):
            raise ValueError(
                "this looks like a literal secret, and policies travel in bundles. "
                "Remove it, or describe its shape with a pattern"
            )


def _scrubbed_parts(text: str) -> Iterator[tuple[str, str]]:
    """Yield each part that the scrub would remove, after the text that stands before it."""
    result = scrub(text)
    if not result.rules:
        return
    kept = _MARKER.split(result.text)
    start = len(kept[0])
    for before, after in itertools.pairwise(kept):
        end = text.find(after, start + 1) if after else -1
        end = len(text) if end < 0 else end
        yield before, text[start:end]
        start = end + len(after)
