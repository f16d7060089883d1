"""Keep what a release stores, for later ones to open: python tests/promises/freeze.py NAME PYTHON

PYTHON has the release installed, and only its command, SDK and hook are used. Signed records
cannot be edited, so they are made in namespaces with an invented host, user and folder.
The keys are throwaway ones. A frozen release is never written again.
"""

import hashlib
import json
import os
import socket
import subprocess
import sys
import zipfile
from pathlib import Path

FROZEN = Path(__file__).with_name("frozen")
SCRATCH = Path("/srv/scratch")
AGENTS = ("claude-code", "codex", "gemini", "cursor", "opencode", "hermes", "pi")
OWN_SETTINGS = '{\n  "model": "opus"\n}\n'
SECRET = "ghp_" + hashlib.sha256(b"frozen").hexdigest()[:36]

_ENV = {
    "HOME": f"{SCRATCH}/user",
    "HUSHTRAIL_HOME": f"{SCRATCH}/state",
    "PATH": "/usr/bin:/bin",
    "LANG": "C.UTF-8",
    "USER": "ada",
}
_SETTINGS = "policy: policy.yaml\ncontent: {retention_days: 100000}\nidle_timeout_s: 9000000000\n"
_POLICY = """extends: default
rules:
  - {id: deploy, decision: ask, reason: Deploys need a look., command: deploy}
"""
_BUNDLES = {
    "plain.trail": ["{ended}"],
    "chain.trail": ["{ended}", "--chain"],
    "otel.trail": ["{ended}", "--otel"],
    "oversight.trail": ["{oversight}"],
    "hooked.trail": ["{hooked}"],
    "period.trail": ["--since", "2001-01-01"],
    "report.html": ["{oversight}", "--html"],
}


def cli(*args):
    command = [sys.executable, "-m", "hushtrail", *args]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def printed(*args):
    return [json.loads(line) for line in cli(*args, "--json").splitlines()]


def claude_command(user_home):
    settings = json.loads((user_home / ".claude/settings.json").read_text())
    return settings["hooks"]["PreToolUse"][0]["hooks"][0]["command"]


def hook(session, event, **fields):
    payload = {"session_id": session, "cwd": os.getcwd(), "hook_event_name": event, **fields}
    command = claude_command(SCRATCH / "user")
    subprocess.run(command, shell=True, input=json.dumps(payload).encode(), check=True)


def bash(call_id, command):
    return {"tool_use_id": call_id, "tool_name": "Bash", "tool_input": {"command": command}}


def record_through_sdk():
    import hushtrail

    with hushtrail.Client() as client:
        with client.run("ended") as ended:
            ended.prompt("Fix the test")
            ended.decide("c1", "Bash", {"command": "pytest"})
            ended.complete("c1", "1 passed", ok=True)
            ended.message("The tests pass.")
        with client.run("erased") as erased:
            erased.prompt("Forget this")
        cli("signer", "content", "erase", "--run", erased.id, "--reason", "request")
        cli("signer", "rotate-key")
        with client.run("oversight") as oversight:
            held = oversight.decide("c1", "Bash", {"command": "deploy prod"})
            cli("approvals", "approve", held.approval_id, "--reason", "Looked at it.")
            oversight.wait(held)
            oversight.complete("c1", "deployed", ok=True)
            oversight.decide("c2", "Bash", {"command": "hushtrail down"})  # only decided on
    return {"ended": ended.id, "erased": erased.id, "oversight": oversight.id}


def record_through_hook():
    hook("hooked", "UserPromptSubmit", prompt="Why does the push fail?")
    hook("hooked", "PreToolUse", **bash("c1", "git remote -v"))
    output = {"stdout": f"origin https://ada:{SECRET}@example.com/shop.git", "stderr": ""}
    hook("hooked", "PostToolUse", **bash("c1", "git remote -v"), tool_response=output)
    hook("hooked", "SessionEnd", reason="other")
    return newest_run()


def leave_a_run_open():
    hook("open", "UserPromptSubmit", prompt="Don't touch config.yml")
    hook("open", "PreToolUse", **bash("c1", "pytest"))
    return newest_run()


def newest_run():
    return printed("show", "last")[0]["event"]["run_id"]


def use_the_release():
    for folder in ("user/.claude", "project", "state", "bundles"):
        (SCRATCH / folder).mkdir(0o700, parents=True)
    os.chdir(SCRATCH / "project")
    (SCRATCH / "user/.claude/settings.json").write_text(OWN_SETTINGS)
    (SCRATCH / "state/signer.yaml").write_text(_SETTINGS)
    (SCRATCH / "state/policy.yaml").write_text(_POLICY)
    cli("setup", "--tell-agent", *(f"--agent={agent}" for agent in AGENTS))
    runs = record_through_sdk() | {"hooked": record_through_hook()}
    for name, args in _BUNDLES.items():
        cli("export", *(arg.format(**runs) for arg in args), "-o", SCRATCH / "bundles" / name)
    (SCRATCH / "bundles/log.vkey").write_text(cli("key"))
    runs["open"] = leave_a_run_open()
    said = {
        "runs": runs,
        "show": {name: printed("show", run_id) for name, run_id in runs.items()},
        "exposure": printed("exposure"),
        "verify": {name: printed("verify", SCRATCH / "bundles" / name) for name in _BUNDLES},
    }
    (SCRATCH / "said.json").write_text(json.dumps(said))


def pack(target):
    """Paths in the hooks and the agents' settings become placeholders, which `thaw` fills in."""
    placeholders = {
        sys.executable: "@PYTHON@",
        os.path.realpath(sys.executable): "@BASE_PYTHON@",
        str(SCRATCH): "@SCRATCH@",
    }
    with zipfile.ZipFile(target, "x") as archive:
        for path in sorted(SCRATCH.rglob("*")):
            name = str(path.relative_to(SCRATCH))
            if path.is_file() and not name.startswith("state/run/") and path.suffix != ".pyc":
                data = path.read_bytes()
                if has_paths(name):
                    for value in sorted(placeholders, key=len, reverse=True):
                        data = data.replace(value.encode(), placeholders[value].encode())
                archive.writestr(zipfile.ZipInfo.from_file(path, name), data, zipfile.ZIP_DEFLATED)


def has_paths(name):
    return name.startswith(("user/", "state/hook/"))


def freeze(name):
    socket.sethostname("laptop")
    subprocess.run(["mount", "-t", "tmpfs", "scratch", SCRATCH.parent], check=True)
    try:
        use_the_release()
    finally:
        cli("down")
    pack(FROZEN / f"{name}.zip")


if __name__ == "__main__":
    if len(sys.argv) == 2:
        freeze(sys.argv[1])
    else:
        name, python = sys.argv[1:]
        unshare = ["unshare", "--map-root-user", "--mount", "--uts", "--net"]
        inside = [os.path.abspath(python), "-P", os.path.abspath(__file__), name]
        os.execvpe("unshare", unshare + inside, _ENV)
