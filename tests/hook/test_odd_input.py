"""Odd input never disturbs the agent, and the ledger says what came."""

import json
import os
import subprocess

import pytest

from hushtrail.agents import hook_files
from hushtrail.agents.claude_code.events import HOOKED
from tests.support.local import secret
from tests.support.session import DENIED, decision_of

MIB = 2**20


def call_with(session, extra, command=DENIED):
    payload = session.payload(
        "PreToolUse", tool_use_id="c1", tool_name="Bash", tool_input={"command": command, "x": "?"}
    )
    return json.dumps(payload).encode().replace(b'"?"', extra)


@pytest.mark.parametrize(
    ("raw", "reason"),
    [(b"", "empty"), (b" \n", "empty"), (b"\xff\0", "unparsable"), (b"[1]", "unparsable")],
)
def test_input_with_no_session_goes_to_the_signers_run(session, raw, reason):
    assert session.raw(raw) is None
    last = session.reader.own("input.opaque")[-1]
    assert (last["reason"], last["size"]) == (reason, len(raw)) and session.run_ids() == []


def test_a_cut_payload_goes_to_its_session(session):
    assert session.raw(call_with(session, b"1")[:-5]) is None
    (opaque,) = session.events("input.opaque")
    assert (opaque["event"], opaque["reason"]) == ("PreToolUse", "unparsable")


def test_an_unknown_event_is_committed_to(session):
    assert session.send("Teleport", to="the moon") is None
    (opaque,) = session.events("input.opaque")
    assert (opaque["event"], opaque["reason"]) == ("Teleport", "unknown_event")
    assert session.reader.get(session.run_id, 1)[0]["content"]["to"] == "the moon"


ODD = {
    "nan": (b"[NaN, -Infinity, 1e999]", ["non_finite"]),
    "surrogate": (b'{"\\ud800": "\\udfff"}', ["surrogate"]),
    "separator": ('"a\u2028b\\u0000"'.encode(), None),
    "big_integer": (b"9" * 30, ["big_integer"]),
    "huge_integer": (b"9" * 5000, None),
    "depth_200": (b"[" * 199 + b"]" * 199, None),
    "depth_201": (b"[" * 200 + b"]" * 200, ["too_deep"]),
    "depth_100000": (b"[" * 100_000 + b"]" * 100_000, ["too_deep"]),
}


@pytest.mark.parametrize("name", ODD)
def test_an_odd_call_is_still_decided(session, name):
    extra, odd = ODD[name]
    assert decision_of(session.raw(call_with(session, extra))) == "deny"
    session.end()
    assert session.events("tool.call")[0].get("odd") == odd
    assert session.reader.verify(session.run_id).exit_code == 0


def test_a_bom_and_crlf_change_nothing(session):
    raw = b"\xef\xbb\xbf" + call_with(session, b"\r\n1") + b"\r\n"
    assert decision_of(session.raw(raw)) == "deny"


@pytest.mark.parametrize("depth", [250, 5000])
def test_secrets_below_the_depth_limit_are_scrubbed(session, depth):
    token, word = secret(), "Kq83-zz1ab"
    inner = json.dumps({"password": word, "text": f"a\n{token}"}).encode()
    session.raw(call_with(session, b"[" * depth + inner + b"]" * depth, "ls"))
    assert token not in session.everything() and word not in session.everything()


@pytest.mark.parametrize("value", [None, 5, [[]], {"a": {}}, "\ud800\0"], ids=ascii)
def test_fields_of_any_type_are_recorded(session, value):
    names = ("cwd", "model", "prompt", "source", "trigger", "reason", "error", "agent_id")
    names += ("transcript_path", "tool_use_id", "tool_name", "tool_input", "tool_response")
    fields = dict.fromkeys((*names, "duration_ms", "tool_calls"), value)
    for event in HOOKED:
        assert session.send(event, **fields) is None
    assert session.events("error") == [] and session.reader.verify(session.run_id).exit_code == 0


def test_a_transcript_that_is_a_pipe_is_not_opened(session):
    os.mkfifo(session.transcript)
    session.prompt()
    assert session.events("user.prompt")[0]["transcript"]["length"] == 0


def test_a_20_mb_write_is_committed_to(session):
    content = "one line of an ordinary file\n" * 700_000
    assert session.pre("c1", "Write", {"file_path": "big.txt", "content": content}) is None
    assert session.events("tool.call")[0]["inputs"][0]["size"] == len(content)
    assert session.reader.get(session.run_id, 2) == [{"state": "too_large"}]


def padded(session, size):
    raw = call_with(session, b"1", "ls")
    return raw + b" " * (size - len(raw))


def test_a_payload_of_64_mib_is_recorded(session):
    assert session.raw(padded(session, 64 * MIB)) is None
    assert session.events("tool.call")[0]["command"] == "ls"


@pytest.mark.parametrize(("fail_mode", "reply"), [("open", None), ("closed", "deny")])
def test_one_byte_more_is_too_large_and_fail_mode_decides(alone, fail_mode, reply):
    alone.box.configure(f"fail_mode: {fail_mode}")
    assert decision_of(alone.raw(padded(alone, 64 * MIB + 1))) == reply
    (opaque,) = alone.events("input.opaque")
    assert (opaque["reason"], opaque["size"]) == ("too_large", 64 * MIB + 1)
    assert alone.events("capture.gap")


def test_a_hook_in_a_deleted_folder_still_decides(session):
    hook = hook_files.command(session.box.home, "claude-code")
    done = subprocess.run(
        f"mkdir gone && cd gone && rmdir ../gone && {hook}",
        shell=True,
        input=call_with(session, b"1"),
        cwd=session.folder,
        env=session.box.env,
        capture_output=True,
    )
    assert decision_of(json.loads(done.stdout)) == "deny"
