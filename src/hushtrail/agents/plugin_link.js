// Hushtrail's plugin. `hushtrail setup` writes this file, and `hushtrail uninstall` deletes it.
import { spawn, spawnSync } from "node:child_process";

const COMMAND = "HOOK COMMAND";
const CLOSED = false; // fail_mode, when `hushtrail setup` wrote this
const DENIED = 2; // the hook's exit code when it has failed and fail_mode is closed
const KILLED = "Hushtrail's hook was stopped before it had an answer. Try the call again.";
const FAILED = "Hushtrail is not recording: its hook failed. Run `hushtrail doctor`.";

// An agent loads both the user's copy of this file and the project's. Only the first may act.
function isFirstCopy(project) {
  const copies = (globalThis[Symbol.for("hushtrail.plugins")] ??= new Map());
  const file = import.meta.url.split("?")[0]; // a reload may add a query
  if (!copies.has(project)) copies.set(project, file);
  return copies.get(project) === file;
}

// Record an event. This blocks, so that events keep their order and outlast the agent's exit.
// Neither function throws. Each has `show` tell the person if the event was not recorded.
function tell(payload, show) {
  let hook = {};
  try {
    const input = JSON.stringify(payload);
    hook = spawnSync("/bin/sh", ["-c", COMMAND], { input, encoding: "utf8", maxBuffer: Infinity });
  } catch {}
  return replyOf(hook, show);
}

// Get the verdict on a call: {decision, reason} to stop it, and perhaps a search's trace.
// This does not block, since a call that is held for approval can wait for minutes.
async function ask(payload, show) {
  const ended = new Promise((resolve, reject) => {
    const input = JSON.stringify(payload);
    const hook = spawn("/bin/sh", ["-c", COMMAND]);
    const said = { stdout: "", stderr: "" };
    for (const name of Object.keys(said)) {
      hook[name].setEncoding("utf8").on("data", (text) => (said[name] += text));
    }
    hook.on("error", reject).on("close", (status, signal) => resolve({ status, signal, ...said }));
    hook.stdin.on("error", () => {}).end(input);
  });
  const hook = await ended.catch(() => ({}));
  const reply = replyOf(hook, show);
  if (hook.signal) return { decision: "deny", reason: KILLED }; // it may have been holding the call
  if (hook.status === DENIED) return { decision: "deny", reason: hook.stderr };
  return reply ?? (CLOSED ? { decision: "deny", reason: FAILED } : null);
}

// The hook's reply, or null if it failed.
function replyOf({ status, stdout }, show) {
  let reply = null;
  try {
    if (status === 0) reply = JSON.parse(stdout || "{}");
  } catch {}
  const notice = reply ? reply.notice : FAILED;
  if (notice) (async () => show(notice))().catch(() => {});
  return reply;
}
