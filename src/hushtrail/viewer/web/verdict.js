// What the check of a bundle came to, above its timeline.

import { facts, fill, h, withCode } from "./dom.js";
import { linked } from "./links.js";
import { namesKey, verdictOf } from "./verify/bundle.js";
import { counted, joined, minute, number, titleOf, words } from "./words.js";

const HEADLINES = {
  verified: ["good", "Verified", "It is intact, complete, and signed by a key that you trust."],
  qualified: ["warn", "Intact, with reservations", "It is signed by a key that you trust."],
  untrusted: ["warn", "Intact. Now check whose key signed it", "Anyone can make an intact bundle under a key of their own."],
  altered: ["bad", "Altered", "This is not what was signed, so its records are not shown."],
  unreadable: ["bad", "This cannot be checked", ""],
};
const MOST_REMARKS = 5;
const ASSURANCES = {
  dev: "dev: the key was within the agent's reach",
  local: "local: a separate signer, whose operator could have rewritten it",
};

export function checking(element) {
  const count = h("span.muted", "Nothing below is vouched for yet.");
  fill(element, h("section.verdict.quiet", { "data-verdict": "checking" }, h("p", h("b", "Checking… "), count)));
  return (records) => fill(count, `${counted(records, "record")} so far. Nothing below is vouched for yet.`);
}

/** Before there is a bundle. */
export function showKeysTaken(element, trust, actions) {
  const said = h("div.said", h("p", h("b", `You trust ${counted(trust.keys.length, "key")}. `), "Drop the bundle next."));
  fill(element, h("section.verdict.quiet", { "data-verdict": "none", role: "status" }, said, h("div.key", trustedKeys(trust, {}, actions))));
}

/** `actions` has `offer(text)` and `forget(key)`, the `trouble` with the last offer, and `checkDeeply()`. */
export function showVerdict(element, { report, name, runs }, trust, actions) {
  const verdict = verdictOf(report, trust.keys);
  const [tone, title, meaning] = HEADLINES[verdict];
  const isTrusted = ["verified", "qualified"].includes(verdict);
  const remarks = [...fewOf(report.reservations ?? []), ...(report.notes ?? [])].map((remark) => linked(remark, null, withCode));
  const problem = report.problem ?? report.unreadable;
  const said = h(
    "div.said",
    h("p", h("b.title", title), " ", meaning),
    report.keys && h("p.subject", subjectOf(runs)),
    h("ul", problem && h("li", withCode(problem)), remarks.map((remark) => h("li", remark))),
    h("p.muted", "File: ", h("span.file", name)),
    report.keys && details(report, isTrusted, actions),
  );
  const keys = h("div.key", verdict === "untrusted" && keyForm(actions), trustedKeys(trust, report, actions));
  fill(element, h(`section.verdict.${tone}`, { "data-verdict": verdict, role: "status" }, said, keys));
}

/** For someone who has never heard of Hushtrail. */
function subjectOf(all) {
  const runs = all.filter((run) => run.origin !== "signer" && !run.analyzes);
  if (!runs.length) return "This is a signed record of what Hushtrail, a recorder of AI agents, did itself.";
  const calls = counted(runs.reduce((sum, run) => sum + run.calls, 0), "tool call");
  if (runs.length > 1) return `This is a signed record of what AI agents did in ${counted(runs.length, "session")}: ${calls}, such as commands and edits.`;
  const [run] = runs;
  const where = joined([(run.repo || run.cwd) && ` in ${titleOf(run)}`, minute(run.started) && ` on ${minute(run.started)}`], "");
  return `This is a signed record of what the AI agent ${words(run.agent)} did${where}: ${calls}, such as commands and edits.`;
}

function fewOf(remarks) {
  const more = remarks.length - MOST_REMARKS;
  return more > 0 ? [...remarks.slice(0, MOST_REMARKS), `And ${number(more)} more.`] : remarks;
}

/** The page shows neither the key nor its fingerprint until then: a copy of its own would prove nothing. */
function keyForm({ offer }) {
  const input = h("textarea", { rows: 1, placeholder: "Its owner's key, or the fingerprint", "aria-label": "Public key or fingerprint", spellcheck: "false" });
  input.addEventListener("keydown", (event) => event.key === "Enter" && (event.preventDefault(), offer(input.value)));
  return [
    h("p.muted", "Ask its owner for the fingerprint by another way than this file came, such as a call."),
    h("div.controls", input, h("button", { onclick: () => offer(input.value) }, "Compare")),
  ];
}

function trustedKeys(trust, report, { forget, trouble }) {
  const line = ([key, origin]) => {
    const fits = report.keys && namesKey(report, key);
    const shown = fits ? report.fingerprint : key.includes("+") ? `key ${key.split("+")[1]}` : key;
    const role = report.keys && h("span.muted", fits ? ", signed this" : ", did not sign this");
    return h("p.trusted", "Trusted: ", h("code.fingerprint", shown), h("span.muted", ` from ${origin}`), role, " ", h("button.link", { onclick: () => forget(key) }, "Forget"));
  };
  return [trouble && h("p.trouble", { role: "alert" }, withCode(trouble)), [...trust.origins].map(line)];
}

function period({ since, until, runs, isOpenEnded }) {
  const asOf = isOpenEnded ? ", as of the time when its registry was signed" : "";
  return `No run from ${since} until ${until} is left out${asOf}. There ${runs === 1 ? "was" : "were"} ${runs}.`;
}

function details(report, isTrusted, { checkDeeply }) {
  const what = report.deep ? "every signature" : "hashes, chains, proofs and the checkpoint's signature";
  return h(
    "details",
    h("summary", `Checked in this browser: ${counted(report.records, "record")}; ${what}`),
    facts({
      Key: isTrusted && h("code", report.keys.at(-1)),
      Assurance: ASSURANCES[report.assurance],
      Period: report.period && period(report.period),
      Elided: report.elided > 0 && `${counted(report.elided, "record")} of other runs`,
      "This page": withCode("Whoever sent it could have changed it. If in doubt, drop the file on a copy of your own: `hushtrail export --html -o verifier.html`"),
    }),
    !report.deep && h("button", { onclick: checkDeeply }, "Also check each record's own signature"),
  );
}
