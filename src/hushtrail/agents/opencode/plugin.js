export const Hushtrail = async ({ directory, client }) => {
  if (!isFirstCopy(directory)) return {};
  const parents = new Map(); // of the sessions that are subagents
  const open = new Set();
  const told = new Set(); // opencode announces a part, and a pause, more than once
  const bridges = new Map(); // the variable for each search that is about to run
  const asWritten = new Map(); // the arguments, with markers, of calls that were given the values
  const shielded = new Set(); // the calls whose results were replaced, until they are stored
  const announced = new Set(); // the calls under way whose parts have come
  const hooked = new Set(); // the commands under way that the model asked for
  const speaking = new Set(); // the sessions with a text that has begun and not ended

  // `opencode run` has no screen for a toast.
  const isHeadless = !client || process.argv.includes("run");
  const show = (message) =>
    isHeadless
      ? console.error(message)
      : client.tui.showToast({ body: { message, variant: "error" } });
  const record = (payload) => tell(payload, show);

  const rootOf = (id) => (parents.has(id) ? rootOf(parents.get(id)) : id);
  const payload = (hook_event_name, id, rest) => {
    open.add(rootOf(id));
    const agent_id = parents.has(id) ? id : undefined;
    return { hook_event_name, session_id: rootOf(id), agent_id, cwd: directory, ...rest };
  };
  const isNews = (key) => !told.has(key) && told.add(key);

  // A tool can start while the text before it is still on its way, and a search's trace needs that.
  const awaitText = async ({ sessionID, callID }) => {
    const isBehind = () => !announced.has(callID) || speaking.has(sessionID);
    for (let tries = 0; tries < 100 && isBehind(); tries++) {
      await new Promise((resolve) => setTimeout(resolve, 10));
    }
  };
  const follow = ({ type, sessionID, callID, state, time }) => {
    if (type === "tool" && ["pending", "running"].includes(state.status)) announced.add(callID);
    else if (type === "tool") announced.delete(callID);
    else if (type === "text" && time && !time.end) speaking.add(sessionID);
    else if (type === "text") speaking.delete(sessionID);
  };

  // opencode has no end of a session, so a run ends with the program, or when it is deleted.
  const end = (id, reason) => {
    if (open.delete(id)) record({ hook_event_name: "end", session_id: id, cwd: directory, reason });
  };
  const endAll = () => [...open].forEach((id) => end(id, "exit"));
  process.once("exit", endAll);

  const hear = ({ type, properties: { sessionID, info, part } }) => {
    if (type === "session.created" || type === "session.updated") {
      if (info.parentID) parents.set(info.id, info.parentID);
      if (info.parentID && type === "session.created") {
        record(payload(type, info.id, { agent_type: info.agent }));
      }
    } else if (type === "message.part.updated") {
      const isSaid = ["text", "reasoning"].includes(part.type) && part.time?.end && !part.synthetic;
      const hasFailed = part.type === "tool" && part.state.status === "error";
      const isStored = part.state?.status === "completed" && shielded.delete(part.callID);
      const isDue = isSaid || hasFailed || isStored || part.type === "step-finish";
      if (isDue && open.has(rootOf(part.sessionID)) && isNews(part.id)) {
        record(payload(type, part.sessionID, { part }));
      }
      // A fork or a pruning announces old parts again, but not as running.
      if (part.tool === "bash" && part.state.status === "completed" && announced.has(part.callID)) {
        if (!hooked.delete(part.callID)) record(payload("shell.typed", part.sessionID, { part }));
      }
      follow(part);
    } else if (type === "session.idle" || type === "session.compacted") {
      const isRepeat = type === "session.idle" && !isNews(sessionID);
      if (open.has(rootOf(sessionID)) && !isRepeat) record(payload(type, sessionID));
    } else if (type === "session.deleted") {
      end(info.id, "deleted");
    }
  };

  return {
    "chat.message": async (input, output) => {
      told.delete(input.sessionID);
      const verdict = record(payload("chat.message", input.sessionID, { input, output }));
      if (verdict?.decision) {
        await show(verdict.reason);
        throw new Error(verdict.reason);
      }
    },
    "command.execute.before": async (input, output) => {
      let template; // its commands have run by now, and only their output is in the parts
      try {
        const { data } = await client.command.list();
        template = String(data.find(({ name }) => name === input.command).template);
      } catch {}
      record(payload("command.execute.before", input.sessionID, { input, output, template }));
    },
    "tool.execute.before": async (input, output) => {
      if (input.tool === "bash") hooked.add(input.callID);
      if (/(hushtrail|jevlin)\S*\s+search/.test(output.args?.command)) await awaitText(input);
      const call = payload("tool.execute.before", input.sessionID, { input, output });
      const verdict = await ask(call, show);
      if (verdict?.decision) throw new Error(verdict.reason);
      if (verdict?.env) bridges.set(input.callID, verdict.env);
      if (verdict?.args) {
        asWritten.set(input.callID, structuredClone(output.args));
        Object.assign(output.args, verdict.args);
      }
    },
    "shell.env": async (input, output) => {
      Object.assign(output.env, bridges.get(input.callID));
      bridges.delete(input.callID);
    },
    "tool.execute.after": async (input, output) => {
      const hushtrailInput = asWritten.get(input.callID);
      if (hushtrailInput) {
        Object.assign(input.args, hushtrailInput);
        output.metadata = { ...output.metadata, hushtrailInput };
      }
      const reply = record(payload("tool.execute.after", input.sessionID, { input, output }));
      if (reply?.output) {
        shielded.add(input.callID);
        if (typeof reply.output === "string") output.output = reply.output;
        else Object.assign(output, reply.output);
      }
      asWritten.delete(input.callID);
    },
    // opencode stores the arguments that an edit ran with, and would show the model those.
    "experimental.chat.messages.transform": async (_, { messages }) => {
      for (const { state, callID } of messages.flatMap((message) => message.parts)) {
        const written = state?.metadata?.hushtrailInput ?? asWritten.get(callID);
        if (written) state.input = written;
      }
    },
    event: async ({ event }) => {
      try {
        hear(event);
      } catch {} // an event of a shape that this version does not know
    },
    dispose: async () => {
      process.off("exit", endAll);
      endAll();
    },
  };
};
