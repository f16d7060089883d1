// One run as rows: a call's records are joined, and each subagent works in a lane of its own.

import { Touched } from "./touched.js";
import { list, millisecondsOf, timeOf, words } from "./words.js";

export const LAST_LANE = 6; // which subagents share once the others are taken
const CALL_TYPES = ["tool.call", "policy.decision", "approval.requested", "approval", "approval.used", "tool.result"];
const ALARMS = ["capture.gap", "incident", "trace.tamper", "error"];
const USUAL_TURN_ENDS = ["", "ok", "completed", "ended"];

/** By the policy, by whoever was asked, or by the agent itself. */
export const isDenial = ({ data }) => data.decision === "deny" || ["denied", "rejected"].includes(data.outcome);

class Row {
  records = [];
  findings = [];
  fetched = new Map(); // what the vault gave, by run_seq

  constructor(isCall, place) {
    Object.assign(this, { isCall }, place);
  }

  get event() {
    return this.records[0].event;
  }

  /** The latest event of this type. */
  last(type) {
    return this.records.findLast((record) => record.event.type === type)?.event;
  }

  get decision() {
    return this.last("policy.decision")?.data.decision;
  }

  get isDenied() {
    return this.records.some(({ event }) => isDenial(event));
  }

  get outcome() {
    if (this.records.some(({ event }) => event.data.despite_denial)) return "despite_denial";
    const result = this.last("tool.result")?.data;
    if (result) return words(result.outcome) || (result.ok === false ? "failed" : "done");
    if (this.records.some(({ event }) => event.data.decision === "deny")) return "denied";
    return this.records.at(-1).event.type === "approval.requested" ? "held" : "pending";
  }

  /** The agent's own measure if it gave one, or else the time from the call to its result. */
  get ms() {
    const end = this.isCall ? this.last("tool.result") : this.event;
    if (Number.isFinite(end?.data.duration_ms)) return end.data.duration_ms;
    const ran = ["ok", "done", "failed"].includes(this.outcome) && !this.event.data.late;
    if (!this.isCall || !end || !ran) return NaN;
    const start = this.last("approval.used") ?? this.event;
    return millisecondsOf(timeOf(end)) - millisecondsOf(timeOf(start));
  }

  /** A decision repeats its call's arguments, so its secrets would be counted twice. */
  get scrubbed() {
    const events = this.records.map(({ event }) => event).filter((e) => e.type !== "policy.decision");
    return events.reduce((sum, { data }) => sum + (Number(words(data.redaction?.count)) || 0), 0);
  }
}

export class Timeline {
  rows = [];
  rowOf = []; // by run_seq
  calls = 0;
  width = 1; // the most lanes in use at once
  start = {};
  final = null;
  latest = null;
  touched = new Touched();
  marked = new Map(); // from a decision, an alarm's type, "failed" or "scrubbed" to its rows
  #calls = new Map();
  #messages = new Map(); // by the ids of the calls that they ask for
  #subagents = new Map();
  #lanes = [null]; // each lane's subagent; replaced on change, since rows keep it

  get length() {
    return this.rowOf.length;
  }

  add(record) {
    const event = (this.latest = record.event);
    const { type, data } = event;
    if (type === "run.start") this.start = data;
    if (type === "run.final") this.final = event;
    const row = CALL_TYPES.includes(type) ? this.#callRow(event) : this.#eventRow(event);
    row.records.push(record);
    row.description = null;
    this.rowOf.push(row);
    this.touched.add(event, row);
    if (ALARMS.includes(type)) this.#mark(type, row);
    if (type === "policy.decision" && data.decision !== "allow") this.#mark(data.decision, row);
    if (row.isCall && row.isDenied) this.#mark("deny", row);
    if (type === "tool.result" && row.outcome === "failed") this.#mark("failed", row);
    if (type === "model.message") for (const id of list(data.call_ids)) this.#messages.set(words(id), event);
    if (type === "tool.call") row.askedIn = this.#messages.get(words(data.call_id));
    if (type === "incident") row.causes = list(data.records).filter(Number.isInteger).map((seq) => this.rowOf[seq]);
    if (type === "finding") row.analyzes = words(this.start.analyzes);
    if (data.redaction?.count) this.#mark("scrubbed", row);
  }

  #mark(name, row) {
    if (!this.marked.has(name)) this.marked.set(name, new Set());
    this.marked.get(name).add(row);
  }

  #callRow(event) {
    const id = words(event.data.call_id);
    if (event.type === "tool.call" || !this.#calls.has(id)) {
      this.#calls.set(id, this.#show(new Row(true, this.#place(event))));
      this.calls++;
    }
    return this.#calls.get(id);
  }

  #eventRow(event) {
    const { type, data } = event;
    // Claude Code reports a subagent's stop, with no start, whenever it compacts.
    const isQuiet =
      type === "model.usage" ||
      (type === "subagent.stop" && !this.#subagents.has(words(data.agent_id))) ||
      (type === "turn.end" && USUAL_TURN_ENDS.includes(words(data.status))) ||
      (type === "input.observed" && data.source === "transcript");
    if (isQuiet && !data.redaction?.count) return new Row(false, {});
    const row = new Row(false, this.#place(event));
    if (type === "subagent.stop" && row.subagent) {
      row.closes = true;
      this.#lanes = this.#lanes.map((each) => (each === row.subagent ? null : each));
    }
    return this.#show(row);
  }

  #show(row) {
    this.rows.push(row);
    return row;
  }

  #place({ data }) {
    const id = words(data.agent_id);
    if (!id) return { lane: 0, lanes: this.#lanes };
    if (!this.#subagents.has(id)) {
      const number = this.#subagents.size + 1;
      this.#subagents.set(id, { number, name: `${words(data.agent_type) || "subagent"} ${number}` });
    }
    const subagent = this.#subagents.get(id);
    let lane = this.#lanes.indexOf(subagent);
    const opens = lane < 0;
    if (opens) {
      lane = 1;
      while (this.#lanes[lane] && lane < LAST_LANE) lane++;
      this.#lanes = Object.assign([...this.#lanes], { [lane]: subagent });
      this.width = Math.max(this.width, lane + 1);
    }
    const from = this.#calls.get(words(data.parent_call_id))?.lane ?? 0;
    return { lane, lanes: this.#lanes, subagent, opens, from };
  }
}
