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

  // Pi announces what the user runs with `!`, but its result is only put in the session.
  const running = [];
  const settled = new Set();
  const settle = (ctx) => {
    for (const { id, message } of running.length ? ctx.sessionManager.getEntries() : []) {
      if (message?.role !== "bashExecution" || settled.has(id)) continue;
      const isIts = ({ command, at }) => command === message.command && at <= message.timestamp;
      if (!running.some(isIts)) continue;
      const [call] = running.splice(running.findIndex(isIts), 1);
      settled.add(id);
      tell(payload("user_bash", { ...message, id: call.id }, ctx), screenOf(ctx));
    }
  };
  const begin = ({ command }) => {
    running.push({ id: `user-${crypto.randomUUID()}`, command, at: Date.now() });
    return running.at(-1);
  };

  const record = (name, pick = (event) => event, heed = () => {}) =>
    pi.on(name, (event, ctx) => {
      try {
        settle(ctx);
      } catch {} // an error here would keep the user's command from running
      const picked = pick(event);
      if (picked) return heed(tell(payload(name, picked, ctx), screenOf(ctx)) ?? {}, ctx);
    });

  record("session_start");
  record("input", undefined, ({ decision, reason }, ctx) => {
    if (!decision) return;
    screenOf(ctx)(reason);
    return { action: "handled" };
  });
  record("user_bash", begin);
  record("message_end", (event) => event.message?.role === "assistant" && event);
  record("tool_result", undefined, ({ result }) => {
    if (typeof result === "string") return { content: [{ type: "text", text: result }] };
    return result && { content: result.content, structuredContent: result.structuredContent };
  });
  record("session_compact", ({ reason }) => ({ reason }));
  record("agent_end", () => ({}));
  record("session_shutdown", (event) => event.reason !== "reload" && event);

  pi.on("tool_call", async (event, ctx) => {
    const verdict = await ask(payload("tool_call", event, ctx), screenOf(ctx));
    if (verdict?.command) event.input.command = verdict.command; // a search, with its trace
    const call = verdict?.decision && `${event.toolName} ${JSON.stringify(event.input)}`;
    if (verdict?.args) Object.assign(event.input, verdict.args); // values in place of markers
    if (!verdict?.decision) return;
    if (verdict.decision === "ask") {
      const answer = await answerTo(ctx, `${verdict.reason}\n${call}`);
      if (answer === true) return;
      if (answer === false) tell(payload("tool_refused", event, ctx), screenOf(ctx));
    }
    return { block: true, reason: verdict.reason };
  });
}

function screenOf(ctx) {
  return (message) => (ctx.hasUI ? ctx.ui.notify(message, "error") : console.error(message));
}

// Undefined if nobody answered, for which the dialog too gives a no.
async function answerTo(ctx, question) {
  try {
    const { signal } = ctx;
    const isYes = (await ctx.ui.confirm("Run this call?", question, { signal })) === true;
    return isYes || (signal?.aborted ? undefined : false);
  } catch {}
}
