"""Record the live constraints that prompts state, and find those that a call would break.

A record commits to the file's name. The name itself is sealed in the keyring.
"""

import posixpath
from collections.abc import Iterator, Sequence

from msgspec.structs import astuple

from hushtrail.evidence.canonical import canonical
from hushtrail.evidence.commitments import digest_of
from hushtrail.evidence.events import Commitment, Constraint, ConstraintLifted, ConstraintSet
from hushtrail.policy.oversight.constraints import covers, stated_in
from hushtrail.shell.actions import Action
from hushtrail.signer.draft import Draft
from hushtrail.signer.run import OpenRun

MAX_CONSTRAINTS = 64


def take_from_prompt(run: OpenRun, prompt: str) -> None:
    """The prompt is scrubbed already. A name is committed to with a salt, under any policy."""
    for forbids, name in stated_in(prompt, names(run).values()):
        same = [constraint for constraint, known in names(run).items() if known == name]
        if forbids and not same:
            if len(run.state.constraints) >= MAX_CONSTRAINTS:
                _lift(run, run.state.constraints[0], "too_many")
            run.write(_keep_name, run.next_seq, name)
            names(run)[Constraint(run.id, run.next_seq)] = name
            draft = Draft(run)
            draft.sign(ConstraintSet(Commitment(draft.commit(digest_of(canonical(name))))))
        elif same and not forbids:
            _lift(run, same[0], "prompt")


def lift_the_nameless(run: OpenRun) -> None:
    """A constraint ends with its name, when that is erased, and a record says so."""
    known = names(run)
    for constraint in [each for each in run.state.constraints if each not in known]:
        _lift(run, constraint, "erased")


def broken_by(run: OpenRun, actions: Sequence[Action]) -> Iterator[Constraint]:
    changed = {change for action in actions for change in _changes(action)}
    project = actions[0].world.project if actions else "/"
    for constraint, name in names(run).items() if changed else ():
        if any(covers(name, path, project, use == "delete") for use, path in changed):
            yield constraint


def names(run: OpenRun) -> dict[Constraint, str]:
    if run.constraint_names is None:
        kept = {c: run.storage.keyring.name(*astuple(c)) for c in run.state.constraints}
        run.constraint_names = {constraint: name for constraint, name in kept.items() if name}
    return run.constraint_names


def _keep_name(run: OpenRun, run_seq: int, name: str) -> None:
    run.storage.keyring.keep_name(run.id, run_seq, name)


def _lift(run: OpenRun, constraint: Constraint, reason: str) -> None:
    run.append(ConstraintLifted(constraint.run_id, constraint.run_seq, reason))
    names(run).pop(constraint, None)


def _changes(action: Action) -> Iterator[tuple[str, str]]:
    """`cp a b` may write b or b/a. Where b looks like a file's name, it is taken for one."""
    files = {path for use, path in action.paths if use == "write" and posixpath.splitext(path)[1]}
    for use, path in action.paths:
        if use != "read" and posixpath.dirname(path) not in files:
            yield use, path
