// The source of the live viewer: the signer, through the server that `hushtrail view` runs.

import { standing } from "./analyses.js";

const TITLES_AT_ONCE = 256;
const QUICK_MS = 700;
const SLOW_MS = 3000;
const GONE = "The viewer has stopped. Run `hushtrail view` again, and open the address that it prints.";

const pause = (ms) => new Promise((resolve) => setTimeout(resolve, document.hidden ? 5 * ms : ms));

export class SignerSource {
  isLive = true;
  #analyses = new Map(); // the records of those that have ended, by run id
  #titles = new Map(); // by run id: its title, and what the run was like when it was asked for
  #token = new URLSearchParams(location.search).get("token");

  /** `onTrouble` hears why the signer cannot be followed, and "" once it can again. */
  constructor(onTrouble) {
    this.onTrouble = onTrouble;
  }

  run = (run) => this.#ask({ ask: "run", run });
  content = (run, seq, call) => this.#ask({ ask: "content", run, seq, call });
  find = (where) => this.#ask({ ask: "find", ...where });
  answer = (id, approve, note) => this.#ask({ ask: "answer", id, approve, note });
  blame = (path) => this.#ask({ ask: "blame", path });
  exposure = () => this.#ask({ ask: "exposure" });
  held = () => this.#changes({ ask: "held" }, QUICK_MS);

  /** Yield a run's records page by page, and go on following it until it ends. */
  async *records(run, signal) {
    for (let start = 0; !signal.aborted; ) {
      const page = (await this.#try({ ask: "records", run, start })) ?? [];
      start += page.length;
      if (page.length) yield page;
      else await pause(QUICK_MS);
      if (page.at(-1)?.event.type === "run.final") return;
    }
  }

  /** Yield the runs after each change, at first without the titles and findings that are new. */
  async *runs(signal) {
    for await (const runs of this.#changes({ ask: "runs" }, SLOW_MS, signal)) {
      yield this.#annotated(runs);
      await Promise.all([this.#readTitles(runs), this.#readAnalyses(runs, signal)]);
      yield this.#annotated(runs);
    }
  }

  #annotated(runs) {
    const analyses = Map.groupBy(runs, (run) => run.analyzes);
    return runs.map((run) => {
      const known = this.#titles.get(run.run_id);
      const title = known?.erased === String(run.erased) ? known.title : undefined;
      return { ...run, title, findings: this.#standing(run, analyses.get(run.run_id) ?? [])?.findings.length };
    });
  }

  async #readTitles(runs) {
    const isDue = ({ run_id, records, erased }) => {
      const known = this.#titles.get(run_id);
      return known?.erased !== String(erased) || (!known.title && known.records !== records);
    };
    const due = runs.filter(isDue);
    while (due.length) {
      const batch = due.splice(-TITLES_AT_ONCE);
      // A list is still worth having where that read cannot be signed.
      const titles = await this.#ask({ ask: "titles", runs: batch.map((run) => run.run_id) }).catch(() => ({}));
      for (const { run_id, records, erased } of batch) this.#titles.set(run_id, { title: titles[run_id], records, erased: String(erased) });
    }
  }

  /** Yield what the run's analyses add up to, and again after each new one. */
  async *analysis(id, signal) {
    for await (const analyses of this.#changes({ ask: "runs", analyzes: id }, SLOW_MS, signal)) {
      if (!analyses.length) continue;
      await this.#readAnalyses(analyses, signal);
      yield this.#standing((await this.#try({ ask: "run", run: id })) ?? {}, analyses);
    }
  }

  #standing(run, analyses) {
    return standing(analyses.map(({ run_id }) => this.#analyses.get(run_id) ?? []), run.erased?.length > 0);
  }

  async #readAnalyses(runs, signal) {
    for (const { run_id, analyzes, ended } of runs) {
      if (!analyzes || !ended || this.#analyses.has(run_id)) continue;
      const pages = await Array.fromAsync(this.records(run_id, signal));
      if (!signal.aborted) this.#analyses.set(run_id, pages.flat());
    }
  }

  /** Yield which of the run's keys have been destroyed, whenever the run changes. */
  async *erasures(run, signal) {
    for await (const info of this.#changes({ ask: "run", run }, QUICK_MS, signal)) yield info.erased;
  }

  async *#changes(question, everyMs, signal) {
    for (let last; !signal?.aborted; await pause(everyMs)) {
      const answer = await this.#try(question);
      if (!answer || JSON.stringify(answer) === last) continue;
      last = JSON.stringify(answer);
      yield answer;
    }
  }

  async #try(question) {
    try {
      const answer = await this.#ask(question);
      this.onTrouble("");
      return answer;
    } catch (error) {
      this.onTrouble(error.message);
      return null;
    }
  }

  async #ask(question) {
    // A page that `view` opened itself has a cookie in place of the token.
    const headers = { ...(this.#token && { Authorization: `Bearer ${this.#token}` }), "Content-Type": "application/json" };
    // Under the page's "no-referrer", some browsers would send no Origin for the server to check.
    const request = { method: "POST", headers, body: JSON.stringify(question), referrerPolicy: "strict-origin" };
    const response = await fetch("api", request).catch(() => Promise.reject(new Error(GONE)));
    const answer = await response.json();
    if (!response.ok) throw new Error(answer.error[0].toUpperCase() + answer.error.slice(1));
    return answer;
  }
}
