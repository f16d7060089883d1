import pytest

from hushtrail.agents.claude_code.transcript import Transcript as Claude
from hushtrail.agents.codex.transcript import Transcript as Codex
from hushtrail.agents.gemini.transcript import Transcript as Gemini
from hushtrail.protocol import requests, steps
from hushtrail.reports.usage import cost_of, responses, total_of
from tests.support.local import secret

MODEL = "claude-sonnet-4-5"


def record(signer, *recorded):
    run_id = signer.call(requests.Start("test")).run_id
    signer.call(requests.Report(run_id, list(recorded)))
    return run_id


def read(reader, *lines):
    return [step for line in lines for step in reader.read(line)]


def counted(local):
    return [tuple(response.counts) for response in responses(local, local.runs())]


def claude(uuid, message_id, output, model=MODEL):
    usage = {"input_tokens": 1000, "output_tokens": output, "cache_read_input_tokens": 50}
    message = {"id": message_id, "model": model, "content": [], "usage": usage}
    return {"type": "assistant", "uuid": uuid, "message": message}


def test_a_message_counts_once_over_its_lines_and_in_a_fork(local):
    token = secret()
    lines = claude("a", token, 1), claude("b", token, 7)
    run_id = record(local, *read(Claude(), *lines))
    record(local, *read(Claude(), *lines, claude("c", "m2", 3)))
    assert counted(local) == [(1000, 7, 50, 0), (1000, 3, 50, 0)]
    assert token not in local.everything(run_id)


def test_codex_repeats_its_total(local):
    def line(total):
        last = {"input_tokens": 100, "cached_input_tokens": 60, "output_tokens": 5}
        info = {"total_token_usage": {"input_tokens": total}, "last_token_usage": last}
        return {"type": "event_msg", "payload": {"type": "token_count", "info": info}}

    turn = {"type": "turn_context", "payload": {"turn_id": "t2"}}
    record(local, *read(Codex(is_subagent=False), line(100), turn, line(100), line(200)))
    assert counted(local) == [(40, 5, 60, 0)] * 2
    fork = {"type": "session_meta", "payload": {"id": "f", "subagent_history_start_ordinal": 9}}
    replay = [each | {"ordinal": 1} for each in (turn, line(200), line(300))]
    record(local, *read(Codex(is_subagent=True), fork, *replay))
    assert counted(local) == [(40, 5, 60, 0)] * 3


def test_gemini_states_tokens_when_it_writes_a_message_again(local):
    bare = {"type": "gemini", "id": "g", "content": "Hi"}
    full = bare | {"tokens": {"input": 100, "cached": 60, "output": 5, "thoughts": 2}}
    record(local, *read(Gemini(is_subagent=False), bare, full, full))
    assert counted(local) == [(40, 7, 60, 0)]


@pytest.mark.parametrize(
    ("provider", "counts"),
    [("anthropic", (1000, 9, 50, 0)), ("openai", (950, 9, 50, 0)), ("google", (950, 13, 50, 0))],
)
def test_providers_overlaps_are_undone_and_a_hook_adds_nothing_to_a_gateway(
    local, provider, counts
):
    usage = {"input_tokens": 1000, "output_tokens": 9, "cache_read_tokens": 50}
    exchange = steps.Exchange(
        provider, "", "gateway", {}, {}, usage=usage | {"reasoning_tokens": 4}
    )
    record(local, exchange, steps.Message("Hi", tokens=steps.Tokens("m1", *counts)))
    assert counted(local) == [counts]


def test_only_a_known_model_has_a_cost(local):
    record(local, *read(Claude(), claude("a", "m1", 100), claude("b", "m2", 100, "home-made")))
    known, unknown = [(each, cost_of(each)) for each in responses(local, local.runs())]
    assert total_of([unknown]).estimated_cost_usd is None
    total = total_of([known, unknown])
    assert (total.estimated_cost_usd, total.unpriced_responses) == (0.004515, 1)
