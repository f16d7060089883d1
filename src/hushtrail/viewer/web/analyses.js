// What a run's analyses add up to. Each is the list of its own run's records.

import { list, words } from "./words.js";

const identity = ({ rule, severity, cites }) => JSON.stringify([rule, severity, list(cites).map((cite) => cite?.run_seq)]);
const findingsIn = (records) =>
  records.filter(({ event }) => event.type === "finding").map(({ event }) => ({ ...event.data, analysis: event.run_id }));
const endOf = (records) => records.findLast(({ event }) => event.type === "run.final")?.event.data;

/** Null if none ran to its end. Erasing a run's content clears it of nothing, so earlier findings stand. */
export function standing(analyses, isErased) {
  const whole = analyses.filter((records) => endOf(records)?.reason === "ended");
  if (!whole.length) return null;
  const latest = whole.pop();
  const unchecked = list(endOf(latest).unchecked).map(words);
  const findings = findingsIn(latest);
  const known = new Set(findings.map(identity));
  for (const finding of whole.toReversed().flatMap(findingsIn)) {
    if (known.has(identity(finding)) || !(isErased || unchecked.includes(finding.rule))) continue;
    known.add(identity(finding));
    findings.push({ ...finding, isEarlier: true });
  }
  return { findings, unchecked };
}
