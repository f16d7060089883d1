import json
import re
import tracemalloc
from base64 import b64encode
from collections import deque

import pytest
from google.protobuf.json_format import MessageToDict, ParseDict
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

import hushtrail
from hushtrail.errors import HushtrailError
from hushtrail.protocol import requests
from hushtrail.protocol.steps import Complete, Decide, Exchange, Note, ToolUse
from hushtrail.reports import export as exporting
from hushtrail.reports.otel.exporter import Endpoint, send
from hushtrail.reports.otel.spans import spans_of
from tests.reports.records import records
from tests.search.support import serving
from tests.support import fixtures
from tests.support.local import members, secret

ID_DIGITS = {"traceId": 32, "spanId": 16, "parentSpanId": 16}
TOKEN = secret()

local = fixtures.local


def checked_spans(text):
    """Protobuf's own JSON differs from OTLP's in its ids, and is lax in what it reads.

    So the ids are converted, and the rest must come back from the schema exactly as we spelled it.
    """
    converted = json.loads(text)
    for span in spans_in(converted):
        for name in ID_DIGITS.keys() & span.keys():
            assert re.fullmatch(f"[0-9a-f]{{{ID_DIGITS[name]}}}", span[name])
            assert int(span[name], 16)
            span[name] = b64encode(bytes.fromhex(span[name])).decode()
    message = ParseDict(converted, ExportTraceServiceRequest())
    without_empty_lists = json.loads(json.dumps(converted).replace('"values": []', ""))
    assert MessageToDict(message, use_integers_for_enums=True) == without_empty_lists
    return spans_in(json.loads(text))


def spans_in(document):
    return document["resourceSpans"][0]["scopeSpans"][0]["spans"]


def value_of(value):
    ((kind, inner),) = value.items()
    if kind == "arrayValue":
        return [value_of(item) for item in inner["values"]]
    if kind == "kvlistValue":
        return pairs(inner["values"])
    return int(inner) if kind == "intValue" else inner


def pairs(attributes):
    return {pair["key"]: value_of(pair["value"]) for pair in attributes}


def flat(prefix, fields):
    for name, value in fields.items():
        if isinstance(value, dict):
            yield from flat(f"{prefix}.{name}", value)
        elif value is not None:
            yield f"{prefix}.{name}", value


def busy_run(local, policy=None):
    usage = {"input_tokens": 10, "cache_read_tokens": 200, "cache_write_tokens": 30}
    steps = [
        Exchange("anthropic", "messages", "gateway", {"q": TOKEN}, {}, 200, "tool_use", usage,
                 (ToolUse("t1", "Agent", {}),), model="claude", duration_ms=1500,
                 occurred_at="2026-01-01T00:00:00.001Z"),
        Exchange("google", "generate", "gateway", {}, {}, 429, model="gemini",
                 usage={"output_tokens": 7, "reasoning_tokens": 50}),
        Decide(ToolUse("t1", "Agent", {"prompt": "private words"})),
        Note("subagent.start", {"agent_type": "explorer"}, agent_id="sub"),
        Decide(ToolUse("t2", "Bash", {"command": f"deploy {TOKEN}"}), agent_id="sub"),
        Complete("t2", "failed", f"private words {TOKEN}", exit_code=2, agent_id="sub"),
        Note("subagent.stop", {}, agent_id="sub"),
        Complete("t1", "ok", "done", child_agent_id="sub"),
    ]  # fmt: skip
    with local.run(policy) as run:
        run.prompt("private words")
        local.call(requests.Report(run.id, steps))
    return run.id


def otel_of(local, *run_ids):
    path = local.box.folder / "otel.trail"
    exporting.export(local, run_ids, path, otel=True)
    return members(path)["otel.json"]


def test_a_run_is_a_tree_of_genai_spans(local):
    spans = {s["name"]: s for s in checked_spans(otel_of(local, busy_run(local)))}
    names = {span["spanId"]: name for name, span in spans.items()}
    assert {name: names.get(span.get("parentSpanId")) for name, span in spans.items()} == {
        "invoke_agent test": None,
        "user.prompt": "invoke_agent test",
        "chat claude": "invoke_agent test",
        "generate_content gemini": "invoke_agent test",
        "execute_tool Agent": "invoke_agent test",
        "invoke_agent explorer": "execute_tool Agent",
        "execute_tool Bash": "invoke_agent explorer",
    }
    fields = {name: pairs(span["attributes"]) for name, span in spans.items()}
    assert all("gen_ai.operation.name" in each for each in fields.values())
    failed = {name: fields[name]["error.type"] for name in spans if "status" in spans[name]}
    assert failed == {"execute_tool Bash": "failed", "generate_content gemini": "429"}
    assert fields["generate_content gemini"]["gen_ai.provider.name"] == "gcp.gemini"
    assert fields["chat claude"]["gen_ai.usage.input_tokens"] == 240
    assert fields["generate_content gemini"]["gen_ai.usage.output_tokens"] == 57
    assert fields["invoke_agent test"]["enduser.id"] == "uid:1000"
    assert fields["chat claude"]["gen_ai.response.finish_reasons"] == ["tool_use"]
    assert fields["execute_tool Bash"]["gen_ai.tool.call.id"] == "t2"
    chat = spans["chat claude"]
    times = chat["startTimeUnixNano"], chat["endTimeUnixNano"]
    assert (chat["kind"], *times) == (3, "1767225600001000000", "1767225601501000000")


@pytest.mark.parametrize("policy", [None, "extends: default\ncontent_capture: full\n"])
def test_the_spans_hold_the_ledgers_fields_and_no_more(local, policy):
    run_id = busy_run(local, policy)
    text = otel_of(local, run_id)
    assert TOKEN.encode() not in text and (b"private words" in text) == bool(policy)
    carriers = [each for span in checked_spans(text) for each in (span, *span.get("events", []))]
    fields = [pairs(each["attributes"]) for each in carriers]
    by_seq = {each.get("hushtrail.record.seq"): each for each in fields}
    for record in local.records(run_id):
        ours = by_seq[record["seq"]]
        copied = {k: v for k, v in ours.items() if re.match(r"hushtrail\.(?!record\.)", k)}
        if record["event"]["type"] == "tool.call":
            del copied["hushtrail.decision"], copied["hushtrail.outcome"]
        assert copied == dict(flat("hushtrail", record["event"]["data"]))


def test_each_run_is_a_trace_with_lasting_ids_and_an_open_call_is_shown(local):
    ended, going = busy_run(local), local.run()
    going.decide("c1", "Read", {"file_path": "a.txt"})
    spans = checked_spans(otel_of(local, ended, going.id))
    assert len({s["traceId"] for s in spans}) == 2 and len({s["spanId"] for s in spans}) == 9
    assert spans[:7] == checked_spans(otel_of(local, ended))


def test_an_otel_json_that_a_verifier_would_refuse_is_not_written(local, monkeypatch):
    monkeypatch.setattr(exporting, "MAX_MEMBER_BYTES", 5000)
    with pytest.raises(HushtrailError, match="a verifier refuses"):
        otel_of(local, busy_run(local))
    assert not list(local.box.folder.glob("*trail*"))


def test_agents_that_name_each_other_as_children_make_no_cycle():
    events = [("run.start", {"occurred_at": "0001-01-01T00:00:00.000Z"})]
    for parent, child in ("aa", "ab", "ba"):
        events += [("tool.call", {"call_id": "c", "tool": "Agent", "agent_id": parent})]
        events += [("tool.result", {"call_id": "c", "outcome": "ok", "child_agent_id": child})]
    spans = [json.loads(span) for span in spans_of(records(events))]
    parents = {span["spanId"]: span.get("parentSpanId") for span in spans}
    for above in parents:
        for _ in spans:
            above = above and parents[above]
        assert above is None
    assert spans[-1]["startTimeUnixNano"] == "0"


def test_memory_does_not_grow_with_the_run():
    def events(calls):
        yield "run.start", {}
        for number in range(calls):
            yield "user.prompt", {}
            yield "tool.call", {"call_id": str(number), "tool": "Bash", "kind": "", "inputs": []}
            yield "tool.result", {"call_id": str(number), "outcome": "ok", "ok": True}

    def peak(calls):
        tracemalloc.start()
        deque(spans_of(records(events(calls))), maxlen=0)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    peak(1)  # what is set up once
    assert peak(1000) < 1.2 * peak(200)


def test_a_calls_span_has_its_last_result():
    events = [("run.start", {}), ("tool.call", {"call_id": "c", "tool": "Bash"})]
    events += [("tool.result", {"call_id": "c", "outcome": each}) for each in ("ok", "failed")]
    call, _ = map(json.loads, spans_of(records(events)))
    assert {"key": "error.type", "value": {"stringValue": "failed"}} in call["attributes"]
    assert [event["name"] for event in call["events"]] == ["tool.result"] * 2


def test_the_command_writes_and_sends_the_same_spans(box):
    with hushtrail.Client() as client, client.run(agent="test") as run:
        run.decide("c1", "Bash", {"command": f"deploy {TOKEN}"})
    key = secret()
    env = {"OTEL_EXPORTER_OTLP_HEADERS": f"Authorization = Bearer%20{key}, x-team=a=b+c,"}
    with serving(lambda _: (200, {})) as server:
        command = ("export", "last", "--otel-endpoint", server.url)
        said = box.cli(*command, "--otel", "-o", "run.trail", env=env).stdout
        server.answer = lambda _: (
            200,
            {"partialSuccess": {"rejectedSpans": "1", "errorMessage": f"{key} is over quota"}},
        )
        partly = box.cli(*command, env=env, code=1)
    box.cli("verify", "run.trail")
    first, _ = server.requests
    assert first.raw == members(box.project / "run.trail")["otel.json"]
    assert (first.path, first.headers["Content-Type"]) == ("/v1/traces", "application/json")
    assert (first.headers["Authorization"], first.headers["X-Team"]) == (f"Bearer {key}", "a=b+c")
    assert "Sent 2 spans" in said and TOKEN.encode() not in first.raw
    assert "over quota" in partly.stdout and "rejected 1" in partly.stderr
    assert key not in partly.stdout + partly.stderr


def sent(answers, spans=(b"{}",)):
    """Return the outcome, the waits and the requests."""
    waits, replies = [], iter(answers)
    with serving(lambda _: next(replies)) as server:
        try:
            outcome = send(Endpoint.of(f"{server.url}/v1/traces", {}), spans, sleep=waits.append)
        except HushtrailError as error:
            outcome = str(error)
    return outcome, waits, server.requests


def test_what_may_pass_is_retried_after_the_time_asked_for():
    busy = [(429, b"", {"Retry-After": "7"}), (502, b""), (503, b""), (504, b"")]
    outcome, waits, _ = sent([*busy, (200, b"")])
    assert outcome.accepted == 1 and waits[0] == 7 and waits[1] < waits[2] < waits[3]
    outcome, _, seen = sent([(503, b"")] * 9)
    assert "status 503" in outcome and len(seen) == 5


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ((400, b""), "status 400"),
        ((500, b""), "status 500"),
        ((401, b""), "OTEL_EXPORTER_OTLP_HEADERS"),
        ((307, b"", {"Location": "/elsewhere"}), "status 307"),
        ((429, b"", {"Retry-After": "Fri, 01 Jan 2100 00:00:00 GMT"}), "later"),
        ((200, b"<html>", {"Content-Type": "text/html"}), "web page"),
    ],
)
def test_nothing_else_is_retried(answer, cause):
    outcome, waits, seen = sent([answer] * 2)
    assert cause in outcome and (waits, len(seen)) == ([], 1)


def test_a_dropped_connection_is_retried():
    cut_short = 200, b"{", {"Content-Length": "99"}
    outcome, waits, _ = sent([cut_short, (200, {})])
    assert (outcome.accepted, len(waits)) == (1, 1)


def test_many_spans_go_in_batches():
    span = json.dumps({"name": "x" * 400_000}).encode()
    outcome, _, seen = sent([(200, {})] * 3, [span] * 5)
    assert outcome.accepted == 5 and [len(spans_in(json.loads(r.raw))) for r in seen] == [2, 2, 1]


@pytest.mark.parametrize("entry", ["{}", "a={}%0D%0AHost: b", "a b={}"])
def test_a_bad_header_is_refused_without_being_quoted(entry):
    with pytest.raises(HushtrailError, match="entry 1") as refusal:
        Endpoint.of("http://localhost:4318", {"OTEL_EXPORTER_OTLP_HEADERS": entry.format(TOKEN)})
    assert TOKEN not in str(refusal.value)
