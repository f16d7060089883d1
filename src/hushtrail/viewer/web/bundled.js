// The source of a report: a bundle's records, which arrive while the bundle is being checked.

import { timeOf } from "./words.js";

const PAGE = 2000;
const COUNTS = new Map([["tool.call", "calls"], ["capture.gap", "gaps"], ["incident", "incidents"]]);
const DECISIONS = new Map([["deny", "denied"], ["ask", "asked"], ["flag", "flagged"]]);

export class BundleSource {
  isLive = false;
  #runs = new Map(); // by id: its summary, and its records
  #isComplete = false;
  #next = Promise.withResolvers();

  add(records) {
    for (const record of records) {
      const { event } = record;
      if (!this.#runs.has(event.run_id)) this.#runs.set(event.run_id, { info: summaryOf(event), records: [] });
      const run = this.#runs.get(event.run_id);
      run.records.push(record);
      tally(run.info, event);
    }
    this.#wake();
  }

  complete() {
    this.#isComplete = true;
    for (const { info, records } of this.#runs.values()) info.records = records.length;
    this.#wake();
  }

  eventAt(id, seq) {
    return Number.isInteger(seq) ? this.#runs.get(id)?.records[seq]?.event : undefined;
  }

  #wake() {
    this.#next.resolve();
    this.#next = Promise.withResolvers();
  }

  async #until(condition) {
    while (!this.#isComplete && !condition()) await this.#next.promise;
  }

  async run(name) {
    await this.#until(() => this.#runs.has(name));
    if (!this.#runs.has(name)) throw new Error("That run is not in this bundle.");
    return this.#runs.get(name).info;
  }

  async *runs() {
    await this.#until(() => false);
    yield [...this.#runs.values()].map((run) => run.info);
  }

  async *records(id, signal) {
    const { records } = this.#runs.get(id);
    for (let start = 0; !signal.aborted; ) {
      await this.#until(() => records.length > start);
      const page = records.slice(start, start + PAGE);
      yield page;
      start += page.length;
      if (!page.length) return;
      await new Promise((resolve) => setTimeout(resolve)); // let the browser paint
    }
  }

  async *findings(id) {
    await this.#until(() => false);
    const latest = [...this.#runs.values()].findLast(({ info }) => info.analyzes === id);
    if (latest) yield latest.records.filter(({ event }) => event.type === "finding");
  }
}

/** In the shape of the signer's own summaries. How many records there are shows only at the end. */
function summaryOf(first) {
  const { agent, origin, cwd, repo, analyzes, replay_of } = first.data;
  const counts = { records: Infinity, calls: 0, gaps: 0, incidents: 0, denied: 0, asked: 0, flagged: 0, scrubbed: 0 };
  return { run_id: first.run_id, started: timeOf(first), agent, origin, cwd, repo, analyzes, replay_of, ...counts };
}

function tally(info, event) {
  const name = event.type === "policy.decision" ? DECISIONS.get(event.data.decision) : COUNTS.get(event.type);
  if (name) info[name]++;
  if (event.data.redaction?.count) info.scrubbed++;
  if (event.type === "run.final") info.ended = timeOf(event);
}
