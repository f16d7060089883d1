"""What ends up in the ledger, and in which run."""

import threading

import httpx
import pytest

from hushtrail.evidence.canonical import canonical
from hushtrail.evidence.commitments import commit, digest_of
from tests.gateway.provider import KEY, break_signer, events, kept, runs, verified
from tests.models.samples import ARGS, MESSAGES, RESPONSES, SAMPLES, SEAL, SECRET, scrubbed

OF_CLAUDE = {"x-claude-code-session-id": "s1"}


def test_every_api_is_recorded_scrubbed_and_with_its_seals(box, provider, start):
    gateway = start(env=box.policy("extends: default\ncontent_capture: full\n"))
    assert SEAL not in box.cli("scrub", stdin=SEAL).stdout
    for sample in SAMPLES:
        for streamed, answer in enumerate([sample.response, sample.chunks()]):
            provider.will(answer)
            response = gateway.post(sample)
            assert provider.seen[-1].body == response.request.content
            data = events(box, "model.exchange")[-1]
            assert (data["api"], data["via"], data["streamed"]) == (sample.api, "gateway", streamed)
            assert (data["model"], data["status"]) == ("m-1", 200)
            assert data["stop_reason"] == sample.stop_reason
            assert data["usage"] == {"input_tokens": 11, "output_tokens": 7}
            assert 0 <= data["first_byte_ms"] <= data["duration_ms"] and "cut" not in data
            assert [(use["call_id"], use["name"]) for use in data["tool_uses"]] == [
                ("call_1", "Bash")
            ]
            assert kept(box)[-1] == scrubbed(
                {"request": sample.request, "response": sample.response}
            )

    record = box.json("show", "last")[-1]
    reveal = "signer", "reveal", "--record", record["seq"], "--field"
    salt = bytes.fromhex(box.cli(*reveal, "tool_uses[0].args_commitment").stdout.strip())
    assert data["tool_uses"][0]["args_commitment"] == commit(salt, digest_of(canonical(ARGS)))
    assert "m-1, 11 in / 7 out tokens" in box.cli("show", "last").stdout
    written = gateway.stop().encode() + box.written()
    assert KEY.encode() not in written and SECRET[4:14].encode() not in written
    assert verified(box) == 0


def test_without_the_vault_no_body_is_kept(box, provider, start):
    box.configure("content: {retain: false}")
    provider.will(MESSAGES.response)
    start().post(MESSAGES)
    assert kept(box) == [{"state": "not_retained"}]
    assert b"List it" not in box.written()


def test_a_dotenv_file_that_the_history_read_is_scrubbed(box, provider, gateway):
    arguments = '{"cmd": "cat .env"}'
    read = {
        "type": "function_call",
        "call_id": "c1",
        "name": "exec_command",
        "arguments": arguments,
    }
    result = {"type": "function_call_output", "call_id": "c1", "output": "FLAVOUR=orchid-blue\n"}
    provider.will({"output": [read]})
    gateway.http.post(RESPONSES.path, json={"input": [read, result]})
    later = result | {"output": "COLOUR=fern-green\n"}
    gateway.http.post(RESPONSES.path, json={"previous_response_id": "r1", "input": [later]})
    outputs = [each["request"]["input"][-1]["output"] for each in kept(box)]
    assert [text.partition(":")[0] for text in outputs] == ["FLAVOUR=[REDACTED", "COLOUR=[REDACTED"]


def test_exchanges_join_the_hooks_run_and_a_late_one_leaves_no_run_open(hooked, provider, start):
    box, gateway = hooked, start()
    provider.will(MESSAGES.response)
    box.hook(box.claude("SessionStart", source="startup"))
    gateway.post(MESSAGES, headers=OF_CLAUDE)
    gateway.http.post(MESSAGES.path, json={"metadata": {"user_id": "user_1_account__session_s1"}})
    gateway.stop()
    [run] = runs(box)
    assert (run.origin, run.ended, len(events(box, "model.exchange"))) == ("hook", None, 2)

    gateway = start()
    gateway.post(MESSAGES, headers=OF_CLAUDE)
    box.hook(box.claude("SessionEnd", reason="other"))
    for _ in range(2):
        gateway.post(MESSAGES, headers=OF_CLAUDE)
    first, second, third = runs(box)
    assert (second.continues, third.continues) == (first.run_id, second.run_id)
    assert second.ended and third.ended
    assert box.events("last")[0]["run_id"] == first.run_id


def test_sessions_without_hooks_get_a_run_each_which_ends(box, provider, gateway):
    provider.will(MESSAGES.response)
    for headers in (OF_CLAUDE, {}, {"session-id": "s1", "originator": "codex_exec"}, OF_CLAUDE):
        gateway.post(MESSAGES, headers=headers)
    gateway.stop()
    ended = [(run.agent, run.origin, run.records) for run in runs(box) if run.ended]
    assert ended == [
        ("claude-code", "gateway", 4),
        ("gateway", "gateway", 3),
        ("codex", "gateway", 3),
    ]


@pytest.mark.parametrize(("mode", "status", "sent"), [("open", 200, 3), ("closed", 503, 2)])
def test_an_outage_follows_fail_mode_and_is_signed_as_a_gap(
    box, provider, start, mode, status, sent
):
    box.configure(f"fail_mode: {mode}")
    provider.will(MESSAGES.response)
    gateway = start()
    gateway.post(MESSAGES)
    mend = break_signer(box)
    assert gateway.post(MESSAGES).status_code == status
    mend()
    assert gateway.post(MESSAGES).status_code == 200
    assert "not recording" in gateway.stop()
    types = [event["type"] for event in events(box) if event["type"] != "scrub.forgot"]
    assert types == ["run.start", "model.exchange", "capture.gap", "model.exchange", "run.final"]
    assert (len(provider.seen), len(runs(box))) == (sent, 1)


def test_in_closed_mode_an_answer_that_was_not_recorded_is_not_completed(box, provider, start):
    box.configure("fail_mode: closed")
    gate = threading.Event()
    provider.will([MESSAGES.chunks()[0], gate, *MESSAGES.chunks()[1:]])
    gateway = start()
    with gateway.stream(MESSAGES) as response, pytest.raises(httpx.RemoteProtocolError):
        mend = break_signer(box)
        gate.set()
        response.read()
    mend()
    gateway.stop()
    assert [(run.gaps, bool(run.ended)) for run in runs(box)] == [(1, True)]
