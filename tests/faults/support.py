"""What the fault tests share: ways to start things, and the check that follows every fault."""

import functools
import subprocess
import sys
from collections import Counter

from tests.support.programs import need


@functools.cache
def preloading(source, folder):
    """The environment that puts a C file's functions in place of the system's."""
    library = folder / f"{source.stem}.so"
    subprocess.run([need("cc"), "-shared", "-fPIC", "-o", library, source], check=True)
    return {"LD_PRELOAD": str(library)}


def start_signer(env):
    """With this very environment: one that a hook starts is given a clean one."""
    command = [sys.executable, "-m", "hushtrail.daemon"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    assert subprocess.run(command, env=env, text=True, **pipes).stdout == "ready"


def start_call(session, call_id):
    use = {"tool_use_id": call_id, "tool_name": "Bash", "tool_input": {"command": "ls"}}
    return session.box.start_hook(session.payload("PreToolUse", **use))


def complaint_of(hook):
    """What a hook said on standard error. It says nothing if its event was recorded."""
    _, said = hook.communicate(timeout=120)
    assert hook.returncode == 0 and b"Traceback" not in said, said
    return said.decode()


def play(session, *call_ids):
    return {call_id: complaint_of(start_call(session, call_id)) for call_id in call_ids}


def check_accounted_for(session, complaints):
    """Each call is recorded once, or its hook complained and a signed gap counts it."""
    session.end()
    runs = [run.run_id for run in session.reader.runs() if run.agent == "claude-code"]
    recorded = Counter(
        call["call_id"] for run in runs for call in session.reader.events(run, "tool.call")
    )
    missed = sum(gap["missed"] for run in runs for gap in session.reader.events(run, "capture.gap"))
    assert max(recorded.values()) == 1, "something was recorded twice"
    assert {call_id for call_id, said in complaints.items() if not said} <= set(recorded)
    assert missed == sum(map(bool, complaints.values()))
    assert session.reader.verify(*runs).exit_code == (3 if missed else 0)
    session.box.cli("verify", "--ledger", code=3 if missed else 0)
