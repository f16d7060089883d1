// The source of a report: a bundle's records, which arrive while the bundle is being checked.

import { standing } from "./analyses.js";
import { isDenial } from "./timeline.js";
import { timeOf } from "./words.js";

const PAGE = 2000;
const COUNTS = new Map([["tool.call", "calls"], ["capture.gap", "gaps"], ["incident", "incidents"]]);
const DECISIONS = new Map([["ask", "asked"], ["flag", "flagged"]]);

export class BundleSource {
  isLive = false;
  erased = new Map(); // the manifest's word on each run's destroyed keys
  #runs = new Map(); // by id: its summary, and its records
  #analyses = new Map(); // by the id of the run that they are of
  #isComplete = false;
  #next = Promise.withResolvers();

  add(records) {
    for (const record of records) {
      const { event } = record;
      if (!this.#runs.has(event.run_id)) this.#runs.set(event.run_id, { info: summaryOf(event, this.erased.get(event.run_id)), records: [], denied: new Set() });
      const run = this.#runs.get(event.run_id);
      run.records.push(record);
      tally(run, event);
    }
    this.#wake();
  }

  complete() {
    this.#isComplete = true;
    this.#analyses = Map.groupBy(this.#runs.values(), ({ info }) => info.analyzes);
    for (const { info, records } of this.#runs.values()) {
      Object.assign(info, { records: records.length, findings: this.#standing(info)?.findings.length });
    }
    this.#wake();
  }

  get summaries() {
    return [...this.#runs.values()].map((run) => run.info);
  }

  #standing({ run_id, erased }) {
    return standing((this.#analyses.get(run_id) ?? []).map((run) => run.records), erased?.length > 0);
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

  /** By its id, or by the start of one. */
  async run(name) {
    await this.#until(() => this.#runs.has(name));
    const info = this.#runs.get(name)?.info ?? this.summaries.find(({ run_id }) => run_id.startsWith(name));
    if (!info) throw new Error("That run is not in this bundle.");
    return info;
  }

  async *runs() {
    await this.#until(() => false);
    yield this.summaries;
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

  async *analysis(id) {
    await this.#until(() => false);
    yield this.#standing(this.#runs.get(id).info);
  }

  erasures = () => []; // a bundle does not change
}

/** In the shape of the signer's own summaries. How many records there are shows only at the end. */
function summaryOf(first, erased) {
  const { agent, origin, cwd, repo, analyzes, replay_of } = first.data;
  const counts = { records: Infinity, calls: 0, gaps: 0, incidents: 0, denied: 0, failed: 0, asked: 0, flagged: 0, scrubbed: 0 };
  return { run_id: first.run_id, started: timeOf(first), agent, origin, cwd, repo, analyzes, replay_of, erased, ...counts };
}

function tally({ info, denied }, event) {
  const { decision, outcome, call_id } = event.data;
  if (isDenial(event)) info.denied = denied.add(call_id).size;
  if (outcome === "failed") info.failed++;
  const name = event.type === "policy.decision" ? DECISIONS.get(decision) : COUNTS.get(event.type);
  if (name) info[name]++;
  if (event.data.redaction?.count) info.scrubbed++;
  if (event.type === "run.final") info.ended = timeOf(event);
}
