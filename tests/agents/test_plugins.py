"""The plugins that `setup` writes for opencode and Pi, driven under Node."""

import json
import shutil
import subprocess

import pytest

from tests.agents.support import NO_TOUCHING, SEAL, of, outcomes, token, vault
from tests.support.programs import need

PLUGINS = {
    "opencode": ".config/opencode/plugins/hushtrail.js",
    "pi": ".pi/agent/extensions/hushtrail.ts",
}
SHOW = 'const show = (text) => console.log(text.includes("is not recording") ? "told" : text);'
PRELUDES = {
    "opencode": """
const hooks = await plugin.Hushtrail({
  directory: process.cwd(),
  client: { tui: { showToast: ({ body }) => show(body.message) } },
});
const before = hooks["tool.execute.before"];
const event = (type, properties) => hooks.event({ event: { type, properties } });
const call = (command) =>
  before({ tool: "bash", sessionID: "s1", callID: command }, { args: { command } })
    .then(() => console.log("runs"), () => console.log("stopped"));
""",
    "pi": """
const on = {};
plugin.default({ on: (name, handler) => (on[name] = handler) });
const ctx = { cwd: process.cwd(), hasUI: false, sessionManager: { getSessionId: () => "s1" } };
console.error = show;
const call = async (command, toolCallId = command) => {
  const reply = await on.tool_call({ toolName: "bash", toolCallId, input: { command } }, ctx);
  console.log(reply?.block ? "stopped" : "runs");
};
""",
}


def drive(box, agent, code):
    """Return the lines that the code prints."""
    shutil.copy(box.user_home / PLUGINS[agent], box.folder / "plugin.mjs")
    driver = box.folder / "driver.mjs"
    driver.write_text('import * as plugin from "./plugin.mjs";' + SHOW + PRELUDES[agent] + code)
    env = box.env | box.policy(NO_TOUCHING)
    done = subprocess.run([need("node"), driver], env=env, cwd=box.project, capture_output=True)
    assert done.returncode == 0 and not done.stderr, done.stderr
    return done.stdout.decode().split()


@pytest.mark.parametrize("agent", PLUGINS)
@pytest.mark.parametrize("fail_mode", ["open", "closed"])
def test_without_a_signer_fail_mode_decides(box, agent, fail_mode):
    box.configure(f"fail_mode: {fail_mode}\n")
    box.cli("setup", "--agent", agent)
    box.env["HUSHTRAIL_SIGNER"] = str(box.folder / "nobody.sock")
    fate = "runs" if fail_mode == "open" else "stopped"
    assert drive(box, agent, 'await call("ls");')[:2] == ["told", fate]


@pytest.mark.parametrize("agent", PLUGINS)
@pytest.mark.parametrize(("fail_mode", "fate"), [("open", "runs"), ("closed", "stopped")])
def test_a_broken_or_missing_hook_is_told_of_and_follows_fail_mode(box, agent, fail_mode, fate):
    box.configure(f"fail_mode: {fail_mode}\n")
    box.cli("setup", "--agent", agent)
    (box.home.hook / "hushtrail-hook.py").write_text("print('not JSON'); raise OSError")
    large = 'await call("ls " + "a".repeat(1 << 20));'
    assert drive(box, agent, large)[:2] == ["told", fate]
    shutil.rmtree(box.home.hook)
    assert drive(box, agent, large)[:2] == ["told", fate]


def test_opencode_keeps_seals_and_ends_its_run_on_exit(box):
    box.cli("setup", "--agent", "opencode")
    secret = token()
    metadata = {"anthropic": {"signature": SEAL}, "openai": {"reasoningEncryptedContent": SEAL}}
    part = {"id": "p1", "sessionID": "s1", "type": "reasoning", "text": f"Use {secret}"}
    part |= {"time": {"end": 1}, "metadata": metadata}
    failed = {"id": "p2", "sessionID": "s1", "type": "tool", "tool": "bash", "callID": "ls"}
    failed["state"] = {"status": "error", "error": "The user rejected permission"}
    code = f"""
await call("ls");
for (const part of {json.dumps([part, part, failed, None])})
  event("message.part.updated", {{ part }});
event("session.idle", {{ sessionID: "s1" }});
await call("touch denied");
process.exit(0);
"""
    assert drive(box, "opencode", code) == ["runs", "stopped"]
    events = box.events()
    assert outcomes(events) == ["rejected", "denied"] and events[-1]["type"] == "run.final"
    kept = json.dumps(vault(box, events, "model.message"))
    assert kept.count(SEAL) == 2 and secret not in kept


def test_opencodes_search_waits_for_the_text_that_is_still_on_its_way(box):
    box.cli("setup", "--agent", "opencode")
    code = """
const command = "hushtrail search q", env = {};
const part = (fields) => event("message.part.updated", { part: { sessionID: "s1", ...fields } });
await hooks["chat.message"]({ sessionID: "s1" }, { parts: [] });
const asked = call(command);
part({ id: "p1", type: "text", text: "", time: { start: 1 } });
part({ id: "p2", type: "tool", callID: command, state: { status: "running" } });
setTimeout(() => part({ id: "p1", type: "text", text: "Late.", time: { end: 2 } }), 400);
await asked;
await hooks["shell.env"]({ callID: command }, { env });
console.log(Buffer.from(env.HUSHTRAIL_TRACE_BRIDGE, "base64url").toString());
"""
    _, trace = drive(box, "opencode", code)
    assert [entry["text"] for entry in json.loads(trace)["history"]] == ["Late."]


def test_pi_puts_an_ask_to_the_person_and_keeps_seals(box):
    box.cli("setup", "--agent", "pi")
    secret = token()
    item = json.dumps({"summary": [{"text": secret}], "encrypted_content": SEAL})
    blocks = [
        {"type": "thinking", "thinking": secret, "thinkingSignature": s} for s in (SEAL, item)
    ]
    code = f"""
await on.session_start({{ reason: "startup" }}, ctx);
await on.input({{ text: "Work." }}, ctx);
await on.message_end({{ message: {{ role: "assistant", content: {json.dumps(blocks)} }} }}, ctx);
await call("make");
const content = [{{ type: "text", text: "no rule\\n\\nCommand exited with code 2" }}];
await on.tool_result({{ toolName: "bash", toolCallId: "make", content, isError: true }}, ctx);
ctx.hasUI = true;
for (const confirm of [async () => true, async () => false, undefined]) {{
  ctx.ui = {{ confirm }};
  await call("touch asked", String(confirm));
}}
await on.session_shutdown({{ reason: "quit" }}, ctx);
"""
    assert drive(box, "pi", code) == ["runs", "runs", "stopped", "stopped"]
    events = box.events()
    assert outcomes(events) == ["failed", "no_result", "rejected", "no_result"]
    assert of(events, "tool.result")[0]["exit_code"] == 2
    kept = json.dumps(vault(box, events))
    assert kept.count(SEAL) == 2 and secret not in kept and '"no rule"' in kept


@pytest.mark.parametrize("agent", PLUGINS)
def test_of_the_users_and_the_projects_copy_only_the_first_acts(box, agent):
    box.cli("setup", "--agent", agent)
    shutil.copy(box.user_home / PLUGINS[agent], box.folder / "second.mjs")
    count_hooks = {
        "opencode": "Object.keys(await copy.Hushtrail({ directory: process.cwd() })).length",
        "pi": "(copy.default({ on: (name) => names.push(name) }), names.length)",
    }
    code = f"""
for (const file of ["./second.mjs", "./plugin.mjs"]) {{
  const [copy, names] = [await import(file), []];
  console.log({count_hooks[agent]} ? "acts" : "rests");
}}
"""
    assert drive(box, agent, code) == ["rests", "acts"]
