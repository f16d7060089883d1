"""Each stated limit, at it and past it, while the kernel caps memory and processor time."""

import json
import os
import resource
import subprocess
import sys

import pytest

import hushtrail
from hushtrail.agents import hook_files
from hushtrail.client import control
from hushtrail.client.channel import Channel, read_content
from hushtrail.evidence.bundle import MAX_MEMBER_BYTES, PROOFS, RECORDS
from hushtrail.protocol import requests
from hushtrail.trace.envelope import decode
from hushtrail.transport import link
from tests.faults.support import start_signer
from tests.support.lengths import IS_LONG, long_only
from tests.support.local import secret
from tests.support.session import DENIED, decision_of, said
from tests.verify.logs import Log, write_zip
from tests.verify.test_limits import bomb

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the caps are Linux's")

KIB, MIB = 2**10, 2**20
FAR_PAST = (1024 if IS_LONG else 256) * MIB
LINE = "one line of an ordinary file\n"


def cap_signer(session, mib, seconds):
    """Start the signer under caps. Gives a check that it is still the same process."""
    start_signer(session.box.env)
    pid = control.status(session.box.home).pid
    resource.prlimit(pid, resource.RLIMIT_AS, (mib * MIB,) * 2)
    resource.prlimit(pid, resource.RLIMIT_CPU, (seconds,) * 2)

    def check():
        assert control.status(session.box.home).pid == pid
        session.end()
        assert session.events("error") == session.reader.own("error") == []
        assert session.reader.verify(*session.run_ids()).problems == []

    return check


def capped(box, command, mib, seconds, **options):
    caps = f"ulimit -v {mib * KIB}; ulimit -t {seconds}"
    return subprocess.run(
        f"{caps}; {command}", shell=True, env=box.env, capture_output=True, **options
    )


def call_with(session, tool, args, raw=b"0"):
    call = {"tool_use_id": os.urandom(4).hex(), "tool_name": tool, "tool_input": args | {"x": "?"}}
    return json.dumps(session.payload("PreToolUse", **call)).encode().replace(b'"?"', raw)


def test_a_payload_at_64_mib_and_far_past_it(alone):
    check = cap_signer(alone, mib=768, seconds=30)
    hook = hook_files.command(alone.box.home, "claude-code")
    content = LINE * ((link.MAX_FRAME - KIB) // (len(LINE) + 1))
    payload = call_with(alone, "Write", {"file_path": "a", "content": content})
    done = capped(alone.box, hook, 320, 5, input=payload.ljust(link.MAX_FRAME))
    assert (done.returncode, done.stderr) == (0, b"")
    assert alone.events("tool.call")[0]["inputs"][0]["size"] == len(content)

    endless = f"(cat; head -c {FAR_PAST} /dev/zero) | ({hook})"
    done = capped(alone.box, endless, 192, 5, input=payload[:KIB])
    assert (done.returncode, done.stderr) == (0, b"")
    (opaque,) = alone.events("input.opaque")
    assert (opaque["reason"], opaque["size"]) == ("too_large", KIB + FAR_PAST)
    check()


def test_the_limits_on_frames_nesting_and_clear_fields(alone):
    check = cap_signer(alone, mib=256, seconds=20)
    caller = link.connect(str(alone.box.home.root), "", 30)
    caller.send(link.pack(link.CLIENT_GREETING))
    assert caller.receive() == b""
    caller.socket.sendall(b"\xff" * 4)  # it announces 4 GiB
    with pytest.raises(ConnectionError):
        caller.receive()
    caller.close()

    depth, token = (2_000_000 if IS_LONG else 200_000), secret()
    deep = b"[" * depth + json.dumps(token).encode() + b"]" * depth
    assert decision_of(alone.raw(call_with(alone, "Bash", {"command": DENIED}, deep))) == "deny"
    alone.raw(call_with(alone, "Bash", {"command": "echo a; " * MIB}))
    nested, long = alone.events("tool.call")
    assert nested["odd"] == ["too_deep"] and token not in alone.everything()
    assert 15 * KIB < len(long["command"]) <= 16 * KIB
    check()


def test_the_limits_on_a_trace(alone):
    check = cap_signer(alone, mib=256, seconds=20)
    use = {"type": "tool_use", "id": "c1", "name": "Bash", "input": {}}
    alone.prompt()
    alone.write(said(LINE * (8 * MIB // len(LINE))), said(LINE * (250 * KIB // len(LINE))))
    alone.write({"type": "assistant", "message": {"role": "assistant", "content": [use]}})
    reply = alone.pre("c1", "Bash", {"command": "hushtrail search q"})["hookSpecificOutput"]
    trace = decode(reply["updatedInput"]["command"].split()[0].partition("=")[2])
    assert 31 * KIB < sum(len(entry.text) for entry in trace.history) <= 32 * KIB
    check()


def test_the_limits_on_a_vault_item_and_a_read(alone):
    check = cap_signer(alone, mib=1536, seconds=30)
    with hushtrail.Client() as client, client.run("test") as run:
        run.prompt("x" * (MIB - 2))  # with its quotes, the most that is kept
        run.prompt("x" * (MIB - 1))
    kept, past = alone.reader.get(run.id, 1, 2)
    assert len(kept["content"]) == MIB - 2 and past == {"state": "too_large"}
    with pytest.raises(hushtrail.HushtrailError, match="1 to 1000 seqs"):
        alone.reader.get(run.id, *range(1001))
    with pytest.raises(hushtrail.HushtrailError, match="32 MiB"):
        alone.reader.get(run.id, *[1] * 1000)
    with Channel() as channel:
        request = requests.ContentGet(run.id, [1] * (1000 if IS_LONG else 40), "test")
        assert sum(item == kept for item in read_content(channel, request)) == len(request.seqs)
    check()


def verify(box, path, mib, *options):
    command = f"{sys.executable} -m hushtrail verify {path} {' '.join(options)}"
    return capped(box, command, mib, 20, text=True)


@pytest.mark.parametrize(("member", "mib"), [(RECORDS, 256), (PROOFS, 128)])
def test_a_bundle_that_unpacks_far_past_96_mib(box, member, mib):
    done = verify(box, bomb(box.folder / "bomb", member, b"x", FAR_PAST), mib)
    assert done.returncode == 2 and "96 MiB" in done.stderr, done.stderr


@long_only
def test_a_bundle_with_a_line_just_under_96_mib(box):
    log, keys = Log(), box.folder / "log.vkey"
    log.start("a", text="x" * (MAX_MEMBER_BYTES - 2 * KIB))
    log.add("a", "run.final")
    keys.write_text(log.keys[0].vkey)
    done = verify(box, write_zip(box.folder / "long", log.export("a")), 640, f"--key {keys}")
    assert done.returncode == 0, done.stdout + done.stderr
