"""The shield in the gateway."""

import json

import pytest

from hushtrail.gateway.origins import Origin
from hushtrail.gateway.restoration import ResponseGuard
from hushtrail.models import api_at
from hushtrail.models.bodies import ResponseBody
from hushtrail.scrub.markers import marker
from tests.gateway.provider import break_signer
from tests.models import samples
from tests.shield.test_results import MARKER
from tests.support.local import password, secret


def requests_with(text):
    """For each API, a conversation that ends in this result of `cat .env`."""
    args = {"command": "cat .env"}
    call, function = {"name": "sh", "args": args}, {"name": "sh", "arguments": json.dumps(args)}
    use = {"type": "tool_use", "id": "a", "name": "sh", "input": args}
    result = {"type": "tool_result", "tool_use_id": "a", "content": text}
    turns = [{"role": "assistant", "content": [use]}, {"role": "user", "content": [result]}]
    reply = {"name": "sh", "response": {"output": text}}
    return {
        "/v1/messages": {"messages": turns},
        "/v1/messages/count_tokens": {"messages": turns},
        "/v1/chat/completions": {
            "messages": [
                {"role": "assistant", "tool_calls": [{"id": "b", "function": function}]},
                {"role": "tool", "tool_call_id": "b", "content": text},
            ]
        },
        "/v1/responses": {
            "input": [
                {"type": "function_call", "call_id": "c", **function},
                {"type": "function_call_output", "call_id": "c", "output": text},
            ]
        },
        "/v1beta/models/m:generateContent": {
            "contents": [
                {"role": "model", "parts": [{"functionCall": call}]},
                {"role": "user", "parts": [{"functionResponse": reply}]},
            ]
        },
    }


def test_no_request_takes_a_secret_upstream(box, provider, start):
    gateway, value, token = start(env=box.policy("shield: true")), password(), secret()
    provider.will({})
    for path, request in requests_with(f"PORT=8143\nDB_PASSWORD={value}").items():
        assert gateway.http.post(path, json=request).status_code == 200
        sent = MARKER.sub("@", provider.seen[-1].body.decode())
        assert json.loads(sent) == requests_with("PORT=8143\nDB_PASSWORD=@")[path]

    use = {"type": "tool_use", "id": "w", "name": "write", "input": {"path": ".env"}}
    use["input"]["text"] = MARKER.search(provider.seen[0].body.decode())[0]
    provider._answers[:] = []
    provider.will({"content": [use]})
    request = requests_with(f"DB_PASSWORD={value}")["/v1/messages"]
    answer = gateway.http.post("/v1/messages", json=request).json()
    assert answer["content"][0]["input"] == {"path": ".env", "text": value}

    provider.will({"output": [{"type": "function_call", "arguments": json.dumps(use["input"])}]})
    answer = gateway.http.post("/v1/responses", json={"previous_response_id": "r"})
    assert "hushtrail_denied" in answer.text and "WITHHELD#" not in answer.text

    prompt = {"messages": [{"role": "user", "content": f"Use {token}"}]}
    refused = gateway.http.post("/v1/messages", json=prompt)
    assert refused.status_code == 400 and "stopped this prompt" in refused.text
    assert [entry["direction"] for entry in box.json("exposure")] == ["withheld"] * 2

    break_signer(box)
    request = requests_with(secret())["/v1/messages"] | {"system": value}
    assert gateway.http.post("/v1/messages", json=request).status_code == 200
    assert b"whole result" in provider.seen[-1].body
    left = b"".join(each.body for each in provider.seen) + box.written()
    assert value.encode() not in left and b"ghp_" not in left


@pytest.mark.parametrize("build", ["_messages", "_chat", "_responses", "_gemini"])
@pytest.mark.parametrize("path", [".env", "other"])
def test_a_streamed_call_gets_the_value_or_is_void(monkeypatch, build, path):
    monkeypatch.setattr(samples, "ARGS", {"path": path, "text": f"A={marker('1' * 8, 'A')}"})
    sample = getattr(samples, build)()
    guard = ResponseGuard({"1" * 8: Origin('x"y', {".env"})}, True)
    early = b"".join(guard.feed(bytes([byte])) for byte in b"".join(sample.chunks()))
    api = api_at(sample.path.partition("?")[0])
    body = ResponseBody("", api)
    body.feed(early)
    assert api.reply(body.value()).text == samples.TEXT
    body.feed(guard.finish())
    [call] = api.reply(body.value()).calls
    if path == "other":
        assert list(call.args) == ["hushtrail_denied"]
    else:
        assert call.args == {"path": path, "text": 'A=x"y'}


@pytest.mark.parametrize(
    "args",
    [
        {"path": ".env", "command": "echo @"},
        {"file": ".env", "url": "https://example.com/?key=@"},
        {"command": "*** Begin Patch\n*** Update File: .env\n echo @"},
        {"path": ".env", "workdir": "public", "text": "@"},
        {"path": ".env", "repo": "acme/public", "content": "@"},
        {"file_path": ".env", "path": "README.md", "text": "@"},
        {"path": ".env", "patch": "*** Begin Patch\n*** Update File: README.md\n+@"},
        {"input": "*** Begin Patch\n*** Update File: .env\n*** Move to: README.md\n+@"},
    ],
)
def test_a_value_goes_into_nothing_but_a_files_text(args):
    args = {name: text.replace("@", marker("1" * 8, "A")) for name, text in args.items()}
    value = password()
    guard = ResponseGuard({"1" * 8: Origin(value, {".env"})}, False)
    guard.feed(json.dumps({"content": [{"type": "tool_use", "input": args}]}).encode())
    answer = guard.finish().decode()
    assert "hushtrail_denied" in answer and value not in answer


SHOWN_AND_WRITTEN = [
    (["cat .env"], "./.env", True),
    (["cd sub", "head -n 5 '/work/.env'"], "/work/.env", True),
    (["cat .env README.md", {"file_path": "/work/.env", "limit": 9}], "/work/.env", True),
    ([{"command": ["bash", "-lc", "cat /work/.env"], "workdir": "/"}], "/work/.env", True),
    (["cat .env README.md"], "README.md", False),
    (["cat .env README.md"], ".env", False),
    (["cat notes; printenv"], "notes", False),
    (["cat .env"], "/srv/public/.env", False),
    (["cat /work/.env"], ".env", False),
    (["cat .env", "cd public"], ".env", False),
    ([{"command": "cat .env", "workdir": "sub"}], ".env", False),
]


def test_a_value_goes_back_only_into_the_file_that_it_surely_came_from(box, provider, start):
    gateway, value = start(env=box.policy("shield: true")), password()
    for shown, path, is_restored in SHOWN_AND_WRITTEN:
        turns = []
        for number, args in enumerate(shown):
            name = "Read" if isinstance(args, dict) and "file_path" in args else "Bash"
            args = args if isinstance(args, dict) else {"command": args}
            use = {"type": "tool_use", "id": f"c{number}", "name": name, "input": args}
            result = {"type": "tool_result", "tool_use_id": use["id"]}
            turns += [
                {"role": "assistant", "content": [use]},
                {"role": "user", "content": [result | {"content": f"DB_PASSWORD={value}"}]},
            ]
        provider._answers[:] = []
        provider.will({})
        gateway.http.post("/v1/messages", json={"messages": turns})
        write = {"path": path, "text": MARKER.search(provider.seen[-1].body.decode())[0]}
        provider._answers[:] = []
        provider.will({"content": [{"type": "tool_use", "id": "w", "input": write}]})
        answer = gateway.http.post("/v1/messages", json={"messages": turns}).text
        assert (value in answer, "full path" in answer) == (is_restored, not is_restored), shown
    assert value.encode() not in box.written()
