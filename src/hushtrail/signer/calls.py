"""Record a tool call: the call, the policy's decision on it, and its result."""

from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from hushtrail.changes.edits import gives_text
from hushtrail.evidence.canonical import canonical
from hushtrail.evidence.commitments import commit, digest_of
from hushtrail.evidence.events import (
    CaptureGap,
    Content,
    PolicyDecision,
    ToolCall,
    ToolResult,
)
from hushtrail.policy import Call, Places
from hushtrail.protocol.plain import plain, plain_text
from hushtrail.protocol.requests import Verdict
from hushtrail.protocol.steps import Called, Complete, Decide, Outcome, Step, ToolUse
from hushtrail.scrub import printer_of
from hushtrail.signer import constraints, edits, holds, salts
from hushtrail.signer.access import Caller
from hushtrail.signer.arguments import describe, touches_dotenv
from hushtrail.signer.decisions import Cause, judge
from hushtrail.signer.draft import (
    MAX_CLEAR_BYTES,
    Draft,
    identifier,
    whole_number,
)
from hushtrail.signer.run import OpenRun
from hushtrail.signer.state import REMEMBERED_CALLS, OpenCall
from hushtrail.tools import kind_of
from hushtrail.vault.items import Item

_OK: dict[Outcome, bool | None] = {"ok": True, "done": None, "no_result": None}


def decide(
    run: OpenRun,
    caller: Caller,
    step: Decide,
    cwd: str,
    places: Places,
    judge: Callable[[Draft, PolicyDecision, Call, Places, bool], list[Cause]] = judge,
) -> Verdict:
    use = step.call
    call_id = identifier(run, use.call_id)
    call, odd = plain_call(use, cwd)
    digest = digest_of(encoded := canonical(call.args))
    earlier = run.state.open_calls.get(call_id)
    if earlier and _is_repeat(run, earlier, call) and _has_arguments(run, earlier, digest):
        return holds.verdict_on(earlier)
    _make_room(run, call_id)
    if run.state.constraints:
        constraints.lift_the_nameless(run)

    step.odd = (*step.odd, *odd)
    scrubbed, redacted = _record_call(run, step, call_id, call)

    run.state.open_calls[call_id].cwd = call.cwd

    draft = Draft(run, Step(agent_id=step.agent_id) if step.agent_id else None)
    commitment = draft.commit(digest, salts.ARGUMENTS if redacted else salts.MAIN)
    data = PolicyDecision(call_id, "allow", [], [], commitment, redacted=redacted)
    causes = judge(draft, data, call, places, step.misplaces_marker)
    if run.retains:
        draft.keep(
            data.args_commitment, Item(canonical(scrubbed) if redacted else encoded, redacted)
        )
    draft.sign(data)
    if data.decision == "ask":
        asking = [cause.rule_id for cause in causes if cause.decision == "ask"]
        shown = {"arguments": scrubbed, "cwd": draft.label(call.cwd, MAX_CLEAR_BYTES)}
        run.write(
            holds.request,
            caller,
            asking,
            canonical(shown),
            can_prompt=step.can_prompt,
            patience_s=step.patience_s,
        )
    return holds.verdict_on(run.state.open_calls[call_id])


def _is_repeat(run: OpenRun, earlier: OpenCall, call: Call) -> bool:
    """Whether an id that is still open means the same call again, as when two hooks report it."""
    if (earlier.kind, earlier.cwd) != (call.kind, call.cwd) or earlier.approval_used:
        return False
    if earlier.binding:
        return earlier.tool == call.tool and not earlier.denied
    return run.state.info.origin == "hook" and not run.state.standing


def _has_arguments(run: OpenRun, call: OpenCall, digest: str) -> bool:
    field = salts.ARGUMENTS if call.decision and call.decision.redacted else salts.MAIN
    salt = run.salt(call.decision_run_seq, field)
    return bool(call.decision and salt and call.decision.args_commitment == commit(salt, digest))


def _open_call_like(run: OpenRun, use: ToolUse) -> str | None:
    digest = digest_of(canonical(plain_call(use, "")[0].args))
    alike = (
        i
        for i, call in run.state.open_calls.items()
        if not call.denied and _has_arguments(run, call, digest)
    )
    return next(alike, None)


def plain_call(use: ToolUse, cwd: str) -> tuple[Call, set[str]]:
    odd: set[str] = set()
    kind = kind_of(use.tool, use.kind)
    name = "command" if kind == "shell" else "input"  # for arguments that are not an object
    args = plain(use.args if isinstance(use.args, dict) else {name: use.args}, odd)
    return Call(plain_text(use.tool), kind, args, plain_text(cwd), seen=use.seen), odd


def _record_call(
    run: OpenRun, step: Step, call_id: str, call: Call, *, late: bool = False
) -> tuple[dict[str, Any], bool]:
    """Return the scrubbed arguments, and whether the scrub changed them."""
    draft = Draft(run, step)
    data = ToolCall(call_id, draft.label(call.tool), call.kind, inputs=[], late=late)
    data.dotenv, data.untrusted = touches_dotenv(call.args), bool(run.policy.distrusts(call))
    keep = late and gives_text(call.tool, call.kind, call.args)  # no decision will keep them
    scrubbed = describe(draft, data, call, keep=keep)
    shown = replace(call, args=scrubbed) if data.redacted else call
    edits.note_call(run, shown, call_id, run.next_seq, step.occurred_at)
    draft.sign(data)
    if _hides_its_subject(data, scrubbed) and printer_of(call.tool, scrubbed):
        run.state.open_calls[call_id].subject = scrubbed
    if data.hides_code:  # every verifier, old or new, qualifies a run that has a gap
        run.append(CaptureGap(reason="code_scrubbed", missed=1))
    return scrubbed, data.redacted


def _hides_its_subject(data: ToolCall, args: dict[str, Any]) -> bool:
    """Whether the record lacks the command or the path that says what the call will print."""
    if data.kind == "read" and data.file_path and "command" not in args and "cmd" not in args:
        return data.file_path != args.get("file_path")
    return data.command is None


def complete(run: OpenRun, caller: Caller, step: Complete) -> None:
    state = run.state
    call_id = identifier(run, step.call_id)
    if step.unpaired and step.call and call_id not in state.open_calls:
        call_id = _open_call_like(run, step.call) or call_id
    if call_id not in state.open_calls:
        if step.second_hand and (call_id in state.closed_calls or step.call is None):
            return
        if step.call and call_id not in state.closed_calls:
            called(run, Called(step.call, agent_id=step.agent_id, occurred_at=step.occurred_at))
    call = state.open_calls.get(call_id)
    dotenv = call.dotenv if call else state.closed_calls.get(call_id, False)
    dotenv = dotenv or (step.call is not None and touches_dotenv(step.call.args))

    outcome = step.outcome
    if call and call.binding:
        if holds.is_unclear(call, step):  # the transcript will tell, or the call has no result
            return
        holds.settle(run, call, caller, step)
    if call and call.is_untrusted and call.decision:
        run.provenance.take_in(step.result, run.next_seq, trusted=False)
    draft = Draft(run, step)
    despite_denial = False
    if call and call.denied:
        if outcome in ("ok", "done") and not step.second_hand:
            despite_denial = True
        elif step.second_hand or outcome == "rejected":
            outcome = "denied"
    result = ToolResult(
        call_id,
        outcome,
        ok=_OK.get(outcome, False),
        output=_output(draft, step, call, dotenv),
        exit_code=whole_number(step.exit_code),
        duration_ms=whole_number(step.duration_ms),
        child_agent_id=identifier(run, step.child_agent_id) if step.child_agent_id else None,
        despite_denial=despite_denial,
        background=step.background,
        redaction=draft.manifest(step.claim),
    )
    draft.sign(result)
    edits.note_result(run, call_id, outcome, draft.kept)


def _output(draft: Draft, step: Complete, call: OpenCall | None, dotenv: bool) -> Content:
    printers = draft.run.scrubber.printers
    printer = printers.of(step.call.tool, step.call.args) if step.call else None
    if call and not (step.call and step.call.args):
        printer = printers.of(call.tool, call.subject)
    if printer is None:
        return draft.body(step.result, dotenv=dotenv)
    failed = step.outcome not in ("ok", "done")
    return draft.printed(step.result, printer, dotenv=dotenv, failed=failed)


def called(run: OpenRun, step: Called) -> None:
    call_id = identifier(run, step.call.call_id)
    _make_room(run, call_id)
    call, odd = plain_call(step.call, "")
    step.odd = (*step.odd, *odd)
    _record_call(run, step, call_id, call, late=True)


def _make_room(run: OpenRun, call_id: str) -> None:
    """Close an open call of the same id, or the oldest if too many never got a result."""
    if call_id in run.state.open_calls:
        close_call(run, call_id)
    elif len(run.state.open_calls) >= REMEMBERED_CALLS:
        close_call(run, next(iter(run.state.open_calls)))


def close_call(run: OpenRun, call_id: str) -> None:
    """Give an outcome to a call whose result will not come."""
    call = run.state.open_calls[call_id]
    holds.settle(run, call, None, None)
    run.file_calls.pop(call_id, None)
    outcome: Outcome = "denied" if call.denied else "no_result"
    draft = Draft(run)
    draft.sign(ToolResult(call_id, outcome, _OK.get(outcome, False), redaction=draft.manifest()))
