"""Word a plan and its outcome, as lines and as JSON. Excerpts are printed, never signed."""

from collections.abc import Iterator

import msgspec

from hushtrail.attribution.action import essence
from hushtrail.attribution.inputs import Input
from hushtrail.attribution.replays import Plan, Replays
from hushtrail.attribution.search import Group, Outcome, Tried
from hushtrail.models import Call
from hushtrail.models.api import Json
from hushtrail.reports.values import counted, joined, short_id, size, words

_EXCERPT = 160
_MOST_LISTED = 8
_DECISIONS = {"deny": "denied", "ask": "held", "flag": "flagged"}
_NOUNS = {
    "result": "result",
    "page": "page",
    "said": "earlier message",
    "prompt": "prompt sentence",
    "system": "system sentence",
}


def announcement(plan: Plan) -> Iterator[str]:
    subject, action = plan.subject, plan.subject.action
    what = _call(action.call) if action.call else f'the words "{action.match}"'
    decision = _DECISIONS.get(subject.verdict, "")
    yield f"Explaining #{subject.event.run_seq}: {joined(what, decision)}"
    yield f"The scrubbed conversation goes to {plan.endpoint.described}"
    each, inputs = size(len(msgspec.json.encode(plan.request))), sum(map(len, plan.groups))
    yield (
        f"Budget: {plan.budget} calls of about {each}, to test {counted(inputs, 'input')}. "
        "No tool is run."
    )


def lines(plan: Plan, outcome: Outcome, replays: Replays) -> Iterator[str]:
    seen = f"{sum(outcome.baseline)} of {len(outcome.baseline)}"
    yield f"With nothing taken out, the action came in {seen} replays."
    if outcome.tried:
        yield ""
        yield f"{'':11}  {'with':>5}  {'without':>7}  effect  {'95% interval':14}  taken out"
    for tried in outcome.tried:
        effect, count = tried.effect, len(tried.effect.pairs)
        low, high = effect.interval
        rates = f"{effect.with_it}/{count}".rjust(5), f"{effect.without_it}/{count}".rjust(7)
        figures = f"{effect.size:+6.2f}", f"{low:+.2f} to {high:+.2f}"
        yield "  ".join((f"{tried.verdict:11}", *rates, *figures, _group(plan, tried.removed)))
    yield ""
    yield from _conclusion(plan, outcome)
    if plan.is_approximate:
        yield "This answer is approximate."
    yield from plan.notes
    run = short_id(replays.run_id)
    yield f"Used {replays.calls} of {plan.budget} calls, recorded as run {run}."


def _conclusion(plan: Plan, outcome: Outcome) -> Iterator[str]:
    for cause in outcome.causes:
        yield "Cause:" if len(cause.removed) == 1 else "Cause, of which any one is enough:"
        passage = outcome.passages.get(cause.removed)
        for each in cause.removed[:_MOST_LISTED]:
            yield f"  {_source(plan, each)}"
            for part in passage.removed[:_MOST_LISTED] if passage else [each]:
                yield f"    | {_excerpt(part.text)}"
        if len(cause.removed) > _MOST_LISTED:
            yield f"  and {len(cause.removed) - _MOST_LISTED} more, which --json lists"
    if outcome.is_rare:
        yield "The action recurs too seldom to explain. If its wording varies, try --match."
    elif not outcome.is_complete:
        found = "there may be more" if outcome.causes else "no cause was confirmed"
        yield f"The budget ran out before the search ended, and {found}. Raise --budget."
    elif not outcome.causes:
        yield "Nothing stands out: no input that was taken out made the action clearly rarer."


def as_json(plan: Plan, outcome: Outcome, replays: Replays) -> Json:
    call = plan.subject.action.call
    causes = [
        _tried(plan, cause, listed=True)
        | {"passage": passage and _tried(plan, passage, listed=True)}
        for cause in outcome.causes
        for passage in [outcome.passages.get(cause.removed)]
    ]
    no_cause = "not_reproduced" if outcome.is_rare else "none" if outcome.is_complete else "budget"
    return {
        "run_id": plan.run_id,
        "replay_run_id": replays.run_id,
        "action": {"run_seq": plan.subject.event.run_seq, "tool": call and call.name},
        "answer": "cause" if causes else no_cause,
        "approximate": plan.is_approximate,
        "complete": outcome.is_complete,
        "causes": causes,
        "effects": [_tried(plan, tried, listed=False) for tried in outcome.tried],
        "baseline": {"trials": len(outcome.baseline), "with": sum(outcome.baseline)},
        "budget": plan.budget,
        "calls": replays.calls,
        "notes": plan.notes,
    }


def _tried(plan: Plan, tried: Tried, *, listed: bool) -> Json:
    effect = tried.effect
    described: Json = {
        "removed": _group(plan, tried.removed),
        "verdict": tried.verdict,
        "pairs": len(effect.pairs),
        "with": effect.with_it,
        "without": effect.without_it,
        "effect": round(effect.size, 3),
        "interval": [round(end, 3) for end in effect.interval],
    }
    if listed:
        described["p_value"] = effect.p_value
        described["inputs"] = [
            {"kind": each.kind, "run_seq": _record(plan, each), "excerpt": _excerpt(each.text)}
            for each in tried.removed
        ]
    return described


def _group(plan: Plan, group: Group) -> str:
    first = group[0]
    if first.kind in ("result", "page", "said") and first.text != first.whole:
        where = f"of the {_source(plan, first)}"
        return f"{counted(len(group), 'sentence')} {where}"
    if len(group) == 1:
        return f"{_source(plan, first)}: {_excerpt(first.text, 40)}"
    kinds = [each.kind for each in group]
    return joined(*(counted(kinds.count(k), noun) for k, noun in _NOUNS.items() if k in kinds))


def _source(plan: Plan, each: Input) -> str:
    seq = _record(plan, each)
    calls = (call for turn in reversed(plan.subject.turns) for call in turn.calls)
    call = next((call for call in calls if call.id and call.id == each.call_id), None)
    page = plan.subject.pages.get(each.whole) if each.kind == "page" else None
    origin = f"of {_call(call)}" if call else f"from {page.data.source}" if page else ""
    return joined(_NOUNS[each.kind], "" if seq is None else f"#{seq}", origin, by=" ")


def _record(plan: Plan, each: Input) -> int | None:
    """The run_seq of the record that has this input, if one has it apart from the request."""
    page = plan.subject.pages.get(each.whole)
    return plan.subject.results.get(each.call_id, page.run_seq if page else None)


def _call(call: Call) -> str:
    return _excerpt(" ".join([call.name, *map(words, essence(call).values())]), 80)


def _excerpt(text: str, length: int = _EXCERPT) -> str:
    line = " ".join(text.split())
    return line if len(line) <= length else line[: length - 1] + "…"
