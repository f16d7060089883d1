// The words for a row: a label, a subject, a tone, and notes on what was decided.

import { speech } from "./content.js";
import { clock, counted, duration, joined, list, number, plain, shortId, size, words, zoned } from "./words.js";

const TARGETS = ["query", "pattern", "url", "file_path", "notebook_path", "paths", "path", "glob"];
const OUTCOMES = new Map([
  ["failed", ["bad", "failed"]],
  ["denied", ["bad", "denied"]],
  ["despite_denial", ["bad", "ran despite the denial"]],
  ["held", ["warn", "held"]],
  ["pending", ["quiet", "no result yet"]],
]);
const DECISIONS = new Map([
  ["flag", ["warn", "Flagged"]],
  ["ask", ["warn", "Held for approval"]],
  ["deny", ["bad", "Denied"]],
]);
const CHANNELS = new Map([
  ["viewer", "in the viewer"],
  ["tty", "at a terminal"],
  ["cli", "from a script"],
  ["agent_prompt", "at the agent's own prompt"],
  ["agent", "an agent, not a person"],
  ["timeout", "nobody answered in time"],
  ["unasked", "by the agent itself, which asked nobody"],
  ["abandoned", "the call ended unanswered"],
]);
// A refusal that names no person, by its channel.
const REFUSALS = new Map([
  ["timeout", "timed out"],
  ["abandoned", "given up"],
  ["incident", "denied by quarantine"],
  ["unasked", "denied by the agent"],
  ["agent", "denied by an agent"],
  ["agent_prompt", "denied at the prompt"],
]);
// The default policy's. Each is about what the agent did, and must not read as a doubt about the record.
const INCIDENTS = new Map([
  ["tampering", "A call could have harmed the recorder"],
  ["repeated-denials", "Several calls were denied in a short time"],
  ["credential-then-network", "A call used the network soon after credentials were read"],
  ["transcript-tampering", "The agent's own transcript was changed"],
]);
const RESPONSES = new Map([
  ["notify", ""],
  ["hold", "every later call needs approval"],
  ["quarantine", "every later call is denied"],
]);

export function describe(row) {
  row.description ??= row.isCall ? describeCall(row) : describeEvent(row);
  return row.description;
}

function describeCall(row) {
  const call = row.last("tool.call")?.data ?? {};
  const [decision, approval] = [row.last("policy.decision")?.data, row.last("approval")?.data];
  const code = row.last("tool.result")?.data.exit_code;
  const chips = [];
  if (row.decision === "flag") chips.push(["warn", "flagged"]);
  if (approval?.decision === "approve") chips.push(["good", joined(["approved", by(approval)], " ")]);
  if (row.outcome === "ok" && row.last("tool.result").data.background === true) chips.push(["quiet", "started in the background"]);
  if (row.outcome === "failed" && code) chips.push(["bad", `exit ${words(code)}`]);
  else if (row.outcome !== "despite_denial" && [row.decision, approval?.decision].includes("deny")) chips.push(refusal(approval));
  else if (!["ok", "done"].includes(row.outcome)) {
    chips.push(OUTCOMES.get(row.outcome) ?? ["warn", plain(row.outcome)]);
  }
  const notes = [...verdictNotes(decision), ...(approval ? [answerNote(approval)] : [])];
  if (list(call.programs).length) notes.push(["warn", "Also runs", joined(call.programs.map(words), ", ")]);
  if (call.late) notes.push(["quiet", "Seen afterwards", "so policy did not decide on it"]);
  return {
    label: words(call.tool) || "Result",
    subject: subjectOf(call),
    aside: joined(list(decision?.reasons).map(words), " "),
    isCode: !call.subagent_type,
    tone: chips.at(-1)?.[0] ?? "",
    chips,
    notes,
  };
}

function subjectOf(call) {
  const targets = TARGETS.map((name) => joined(list(call[name]).map(words)));
  const task = joined([words(call.subagent_type), words(call.description)], ": ");
  const inputs = list(call.inputs).map((input) => joined([words(input?.name), size(input?.size)], ": "));
  return words(call.command) || joined(targets, " in ") || task || joined(inputs);
}

function verdictNotes(decision) {
  if (!decision) return [];
  if (decision.decision === "allow") return [["good", "Allowed", "No rule objects."]];
  const [tone, said] = DECISIONS.get(decision.decision) ?? ["warn", words(decision.decision)];
  const reasons = list(decision.reasons).map(words);
  const rules = list(decision.rule_ids).map((rule, i) => [tone, said, reasons[i], words(rule)]);
  const taints = list(decision.provenance).map((taint) => {
    const [kind, field, source] = [taint?.kind, taint?.field, taint?.source].map(words);
    return ["warn", "Untrusted", `The ${kind} in ${field} came only from record #${source}.`, "", true];
  });
  return [...(rules.length ? rules : [[tone, said, joined(reasons, " ")]]), ...taints];
}

const by = (approval) => approval.approver?.user && `by ${words(approval.approver.user)}`;

function refusal(approval) {
  if (!approval) return ["bad", "denied by policy"];
  const person = approval.channel !== "agent" && by(approval);
  const isUnanswered = ["timeout", "abandoned"].includes(approval.channel);
  return [isUnanswered ? "warn" : "bad", person ? `denied ${person}` : (REFUSALS.get(approval.channel) ?? "denied")];
}

function answerNote(approval) {
  if (approval.decision === "unknown") return ["warn", "Answer unknown", "The agent does not show whether anyone answered its prompt."];
  const isApproved = approval.decision === "approve";
  const waited = duration(approval.wait_ms);
  const how = joined([CHANNELS.get(approval.channel) ?? words(approval.channel), waited && `after ${waited}`]);
  const title = joined([isApproved ? "Approved" : "Refused", by(approval)], " ");
  return [isApproved ? "good" : "bad", title, joined([how, words(approval.note)], ": ")];
}

function gap({ missed, since, until, reason }) {
  const what = Number.isFinite(missed) ? `${counted(missed, "event")} not recorded` : "Events may be missing";
  const period = [clock(since) && `from ${zoned(clock(since), since)}`, clock(until) && `until ${zoned(clock(until), until)}`];
  return joined([what, ...period, reason && `(${plain(reason)})`], " ");
}

function exchange({ model, usage, status, cut, tool_uses }) {
  const tokens = ["in", "out"].map((way) => [usage?.[`${way}put_tokens`], way]);
  const spent = tokens.filter(([count]) => Number.isFinite(count)).map(([n, way]) => `${number(n)} ${way}`);
  const asked = joined(list(tool_uses).map((use) => words(use?.name)));
  const trouble = Number(words(status)) >= 300 ? `HTTP ${words(status)}` : cut && `cut by the ${words(cut)}`;
  const subject = joined([words(model), joined(spent, " / "), asked && `asks for ${asked}`, trouble]);
  return ["Model", subject, trouble ? "bad" : "quiet"];
}

const numbered = (seqs) => joined(list(seqs).map((seq) => `#${words(seq)}`));
const textOrSize = ({ content }) => speech(content) || words(content?.text) || size(content?.size);
const named = (id) => id && `run ${shortId(id)}`;

function incident({ rule, records, action }, { causes }) {
  const wasStopped = rule === "tampering" && causes.length > 0 && causes.every((row) => row?.isDenied && row.outcome !== "despite_denial");
  const what = (INCIDENTS.get(rule) ?? words(rule)) + (wasStopped ? ", and was denied" : "");
  return ["Incident", joined([what, numbered(records), RESPONSES.get(action) ?? words(action)], " · "), "warn", true];
}

// Those whose subjects cite runs or records.
const CITING = ["incident", "finding", "constraint.lifted", "content.accessed", "content.erased"];
// For each type of event: its label, its subject and its tone.
const EVENTS = new Map(
  Object.entries({
    "run.start": (d) => ["Started", joined([words(d.agent), words(d.model)]), "quiet"],
    "run.final": (d) => ["Ended", d.reason === "ended" ? "" : plain(d.reason), "quiet"],
    "user.prompt": (d) => ["Prompt", textOrSize(d), "accent"],
    "model.message": (d) => ["Reply", textOrSize(d), "quiet"],
    "model.exchange": exchange,
    "input.observed": (d) => ["Input", joined([words(d.source), d.trusted === false && "untrusted", textOrSize(d)]), "quiet"],
    "state.write": (d) => ["State", joined([words(d.name), textOrSize(d)]), "quiet"],
    "subagent.start": () => ["Subagent", "started", "quiet"],
    "subagent.stop": () => ["Subagent", "finished", "quiet"],
    "context.compacted": (d) => ["Compacted", words(d.trigger), "quiet"],
    "turn.end": (d) => ["Turn ended", plain(d.status), "quiet"],
    "input.opaque": (d) => ["Hook", joined(["not understood", words(d.event), plain(d.reason)]), "warn"],
    "capture.gap": (d) => ["Gap", gap(d), "warn", true],
    error: (d) => ["Error", joined([words(d.message), words(d.code)], " · "), "bad", true],
    "trace.tamper": (d) => ["Tampering", `The transcript changed after it was marked: ${words(d.path)}`, "bad", true],
    incident,
    "transcript.rewritten": (d) => ["Transcript", `rewritten by the agent: ${words(d.path)}`, "quiet"],
    "scrub.forgot": () => ["Scrub", "Secrets seen earlier may not be recognised on their own from here on", "warn"],
    "constraint.set": () => ["Constraint", "The prompt puts a file off limits", "quiet"],
    "constraint.lifted": (d) => ["Constraint", `The prompt lifts the one in run ${shortId(d.run_id)}, #${words(d.run_seq)}`, "quiet"],
    "effects.observed": (d) => ["Changes", joined([words(d.observer), d.baseline && "before the agent began", ...list(d.paths).map(words)]), "quiet"],
    "file.changed": (d) => ["File", joined([words(d.path), words(d.status), words(d.no_text) || `+${words(d.added ?? 0)} -${words(d.removed ?? 0)}`]), "quiet"],
    "secret.withheld": (d) => ["Withheld", joined([words(d.source), ...list(d.redaction?.removed).map((r) => words(r?.name ?? r?.kind))]), "quiet"],
    finding: (d) => ["Finding", joined([words(d.rule), words(d.severity), numbered(list(d.cites).map((c) => c?.run_seq))], " · "), "warn"],
    "content.accessed": (d) => ["Read", `${joined([...[d.run_id, ...list(d.runs)].map(named), numbered(d.seqs), `by ${words(d.principal)}`])}, for: ${words(d.purpose)}`, ""],
    "content.erased": (d) => ["Erased", `${named(d.run_id)}, by ${words(d.by)}: ${words(d.reason)}`, "warn"],
    "loss.acknowledged": (d) => ["Loss", `Acknowledged by ${words(d.by)}: ${words(d.reason)}`, "warn"],
    "key.rotated": () => ["Key", "The signing key was rotated", "warn"],
  }),
);

function describeEvent(row) {
  const { type, data, run_id } = row.event;
  const [label, subject, tone, isAlarm] = EVENTS.get(type)?.(data, row) ?? ["Event", type, "quiet"];
  const linksTo = CITING.includes(type) && (row.analyzes || run_id); // whose records its numbers are
  return { label, subject, aside: "", tone, isAlarm, linksTo, chips: [], notes: [] };
}
