"""Record a request to a model and its response."""

from hushtrail.evidence.canonical import canonical
from hushtrail.evidence.commitments import digest_of
from hushtrail.evidence.events import ModelExchange, RequestedCall, Usage
from hushtrail.protocol.steps import Exchange, ToolUse
from hushtrail.scrub import mentions_dotenv, printer_of
from hushtrail.signer import salts
from hushtrail.signer.arguments import touches_dotenv
from hushtrail.signer.draft import Draft, identifier, whole_number
from hushtrail.signer.run import OpenRun
from hushtrail.vault.items import Item

_MAX_TOOL_USES = 256


def exchange(run: OpenRun, step: Exchange) -> None:
    draft = Draft(run, step)
    model = draft.label_if_known(step.model)
    provider, api, via = map(draft.label, (step.provider, step.api, step.via))
    stop_reason, cut = map(draft.label_if_known, (step.stop_reason, step.cut))
    tool_uses = [_tool_use(draft, *each) for each in enumerate(step.calls[:_MAX_TOOL_USES])]

    # A request repeats the conversation, with the results of the calls made earlier in it.
    dotenv = any(touches_dotenv(use.args) for use in (*step.earlier_calls, *step.calls))
    raw = {name: draft.plain(getattr(step, name)) for name in ("request", "response")}
    dotenv |= any(isinstance(body, str) and mentions_dotenv(body) for body in raw.values())
    if any(printer_of(use.tool, use.args) for use in step.earlier_calls):
        run.scrubber.learn_history(raw["request"])
    # The response first: it is short, and may name a secret that the request has bare.
    bodies, any_redacted = {}, False
    for name in ("response", "request"):
        bodies[name], redacted = draft.scrub(raw[name], dotenv=dotenv, sealed=True)
        any_redacted |= redacted
    if any_redacted:  # and the other way round
        bodies["response"], _ = draft.scrub(bodies["response"], sealed=True)
    fields = {"response": salts.RESPONSE if run.retains else salts.MAIN, "request": salts.REQUEST}
    response, request = (
        draft.content(body, any_redacted and body != raw[name], field=fields[name])
        for name, body in bodies.items()
    )
    data = ModelExchange(
        provider=provider,
        api=api,
        via=via,
        model=model,
        streamed=step.streamed,
        usage=Usage(*(whole_number(step.usage.get(name)) for name in Usage.__struct_fields__)),
        tool_uses=tool_uses,
        request=request,
        response=response,
        status=whole_number(step.status),
        stop_reason=stop_reason,
        cut=cut,
        duration_ms=whole_number(step.duration_ms),
        first_byte_ms=whole_number(step.first_byte_ms),
    )
    if run.retains:  # one item a record, so the two are kept as one
        data.content = draft.content(bodies, any_redacted, readable=False)
        # In a run without field salts, this one would open the tools' unscrubbed arguments.
        arguments = draft.plain([use.args for use in step.calls])
        hides = bool(step.calls) and (any_redacted or bool(run.scrubber.value(arguments).rules))
        draft.keep(data.content.hash, Item(canonical(bodies), hides))
    draft.sign(data)


def _tool_use(draft: Draft, index: int, use: ToolUse) -> RequestedCall:
    return RequestedCall(
        call_id=identifier(draft.run, use.call_id),
        name=draft.label(use.tool),
        args_commitment=draft.commit(
            digest_of(canonical(draft.plain(use.args))), salts.of_tool_use(index)
        ),
    )
