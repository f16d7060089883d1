// The source of the live viewer: the signer, through the server that `hushtrail view` runs.

const QUICK_MS = 700;
const SLOW_MS = 3000;
const GONE = "The viewer has stopped. Run `hushtrail view` again, and open the address that it prints.";

const pause = (ms) => new Promise((resolve) => setTimeout(resolve, document.hidden ? 5 * ms : ms));

export class SignerSource {
  isLive = true;
  #token = new URLSearchParams(location.search).get("token");

  /** `onTrouble` hears why the signer cannot be followed, and "" once it can again. */
  constructor(onTrouble) {
    this.onTrouble = onTrouble;
  }

  run = (run) => this.#ask({ ask: "run", run });
  content = (run, seq) => this.#ask({ ask: "content", run, seq });
  answer = (id, approve, note) => this.#ask({ ask: "answer", id, approve, note });
  blame = (path) => this.#ask({ ask: "blame", path });
  exposure = () => this.#ask({ ask: "exposure" });
  runs = (signal) => this.#changes({ ask: "runs" }, SLOW_MS, signal);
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

  /** Yield the findings of the run's latest analysis, and again after each new one. */
  async *findings(run, signal) {
    for await (const analyses of this.#changes({ ask: "runs", analyzes: run }, SLOW_MS, signal)) {
      const latest = analyses.findLast((analysis) => analysis.ended);
      if (!latest) continue;
      const found = [];
      for await (const page of this.records(latest.run_id, signal)) {
        found.push(...page.filter(({ event }) => event.type === "finding"));
      }
      yield found;
    }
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
