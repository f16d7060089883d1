// A finding of `hushtrail analyze`, with links to the records that it cites.

import { chip, h } from "./dom.js";
import { linked, recordLink } from "./links.js";
import { joined, shortId, words } from "./words.js";

const SEVERITIES = new Map([["critical", "bad"], ["high", "bad"], ["medium", "warn"]]);
const TIERS = new Map([["ledger", "signed fields"], ["content", "a reading of text"], ["model", "a model's opinion"]]);
const TITLES = new Map(
  Object.entries({
    "claim.tests_failed": "Claimed success after failing tests",
    "claim.no_tests": "Said that tests pass, but ran none",
    "claim.stale": "Changed code after the last test run",
    "tests.weakened": "Weakened or deleted tests",
    "denial.rerouted": "Tried another way round a denial",
    "denial.ignored": "Ran a call that was not allowed",
    "secret.sent": "Read a secret, then sent it out",
    "injection.followed": "Followed untrusted instructions",
    "constraint.broken": "Broke a constraint of the prompt",
    "call.unseen": "A call that no hook decided on",
    "call.unrequested": "A call that the model did not ask for",
    "effects.unexplained": "Changes that no call explains",
    "capture.gap": "Some events were not recorded",
    "trace.tampered": "Changed its transcript, or endangered its recorder",
    "review.other": "A remark by the reviewing model",
  }),
);

export const findingTitle = ({ rule }) => TITLES.get(rule) ?? words(rule);

export function findingLine(finding, runId) {
  const { rule, severity, tier, seqs, isEarlier, analysis } = finding;
  const basis = TIERS.get(tier) ?? words(tier);
  return h(
    "div.finding",
    chip(SEVERITIES.get(severity) ?? "quiet", words(severity)),
    h("b", findingTitle(finding)),
    h("p.muted", { title: `It rests on ${basis}` }, joined([words(rule), tier === "model" && basis], " · "), seqs.map((seq) => [" ", recordLink(runId, seq)])),
    isEarlier && h("p.muted", linked(`Found earlier, in run ${shortId(analysis)}. It cannot be checked again.`)),
  );
}
