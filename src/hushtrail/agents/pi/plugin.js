export default function (pi) {
  if (!isFirstCopy(process.cwd())) return;
  const payload = (hook_event_name, event, ctx) => ({
    hook_event_name,
    session_id: ctx.sessionManager?.getSessionId?.(),
    transcript_path: ctx.sessionManager?.getSessionFile?.(),
    cwd: ctx.cwd,
    model: ctx.model?.id,
    can_prompt: Boolean(ctx.hasUI),
    event,
  });
  const record = (name, pick = (event) => event) =>
    pi.on(name, (event, ctx) => {
      const picked = pick(event);
      if (picked) tell(payload(name, picked, ctx), screenOf(ctx));
    });

  record("session_start");
  record("input");
  record("message_end", (event) => event.message?.role === "assistant" && event);
  record("tool_result");
  record("session_compact", ({ reason }) => ({ reason }));
  record("agent_end", () => ({}));
  record("session_shutdown", (event) => event.reason !== "reload" && event);

  pi.on("tool_call", async (event, ctx) => {
    const verdict = await ask(payload("tool_call", event, ctx), screenOf(ctx));
    if (verdict?.command) event.input.command = verdict.command; // a search, with its trace
    if (!verdict?.decision) return;
    if (verdict.decision === "ask") {
      const call = `${event.toolName} ${JSON.stringify(event.input)}`;
      if (await confirmed(ctx, `${verdict.reason}\n${call}`)) return;
      tell(payload("tool_refused", event, ctx), screenOf(ctx));
    }
    return { block: true, reason: verdict.reason };
  });
}

function screenOf(ctx) {
  return (message) => (ctx.hasUI ? ctx.ui.notify(message, "error") : console.error(message));
}

async function confirmed(ctx, question) {
  try {
    return (await ctx.ui.confirm("Run this call?", question)) === true;
  } catch {
    return false;
  }
}
