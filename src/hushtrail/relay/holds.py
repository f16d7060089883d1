"""Keep an agent waiting while its call is held, and give the call up when the agent does."""

import asyncio
from contextlib import suppress

from hushtrail.agents.dialect import HookEvent
from hushtrail.protocol import requests
from hushtrail.protocol.steps import Complete
from hushtrail.relay.hook import Hook, HookGone, SignerCall
from hushtrail.relay.session import Session

_SECONDS = 1


async def hold(
    session: Session, hook: Hook, call: SignerCall, hook_event: HookEvent, verdict: requests.Verdict
) -> requests.Verdict:
    run_id, call_id = session.opened.run_id, verdict.call_id
    while verdict.approval_id:
        hook.keep_waiting(_how_to_answer(verdict))
        waiting = requests.AwaitApproval(run_id, verdict.approval_id, _SECONDS)
        ending = asyncio.ensure_future(hook.until_ended())
        try:
            verdict = await call(waiting, hook.ticket("hold"))
        finally:
            ending.cancel()
            await asyncio.wait([ending])
        if not ending.cancelled():  # Codex ends the hook when the person presses Escape
            await call(requests.Report(run_id, [Complete(call_id, "rejected", second_hand=True)]))
            return requests.Verdict(call_id, "deny", verdict.rule_ids, verdict.reasons)
        if verdict.approval_id:  # Gemini CLI notes that in its transcript, and waits for the hook
            with suppress(HookGone):
                await session.follow(hook, call, hook_event)
    return verdict


def _how_to_answer(verdict: requests.Verdict) -> str:
    return (
        f"Hushtrail holds a call ({', '.join(verdict.rule_ids)}). In another terminal, see it with "
        f"`hushtrail approvals list`, and run `hushtrail approvals approve {verdict.approval_id}` "
        f"or `hushtrail approvals deny {verdict.approval_id}`."
    )
