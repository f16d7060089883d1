// "Periods" in docs/format.md: the proof that a bundle leaves out no run of a span of time.

import { concat, hex, isCount, need, sha256 } from "./bytes.js";
import { renamed } from "./keys.js";
import { isIncluded, openCheckpoint } from "./tree.js";

const TIME = /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z$/;

const latestOf = ({ time, latest = "" }) => (latest > time ? latest : time);

/** `starts` has the seq and hash of each run.start in the bundle. */
export async function checkPeriod({ since, until, checkpoint, entries, start, hashes, later = [], lost = [] }, key, starts) {
  const origin = checkpoint.split("\n")[0];
  const prefix = `${key.name}/registry/`;
  const isRegistry = origin.startsWith(prefix) && /^[0-9a-f]{1,64}$/.test(origin.slice(prefix.length));
  need(isRegistry, "the period rests on no registry of this log");
  const tree = await openCheckpoint(concat([checkpoint]), await renamed(key, origin));
  need(isCount(start) && entries.length > 0 && entries.length === hashes.length && Array.isArray(lost), "the period is malformed");

  const listed = [];
  for (const each of [...entries.map((entry, i) => ({ position: start + i, entry, hashes: hashes[i] })), ...later]) {
    const leaf = hex(await sha256("\0", each.entry));
    need(isCount(each.position) && (await isIncluded(leaf, each.position, each.hashes, tree)), "an entry of the period is not in its registry");
    listed.push({ ...JSON.parse(each.entry), position: each.position });
  }
  need([since, until, ...listed.map(({ time }) => time)].every((time) => TIME.test(time)), "a time of the period is misspelled");
  listed.forEach((entry, i) => checkStep(listed[i - 1], entry, since, until));

  const last = listed.at(-1);
  const neverFalls = last.stretch == null && last.time >= until;
  need(neverFalls || last.position === tree.size - 1, "runs at the end of the period may have been left out");
  const within = new Set(listed.filter(({ time }) => since <= time && time < until).map(({ seq, hash }) => `${seq} ${hash}`));
  need(within.isSubsetOf(starts), "a run of the period was left out");
  return { since, until, runs: within.size, isOpenEnded: latestOf(last) < until, hasLoss: lost.length > 0 };
}

/** Whatever lies between two entries that are shown must be outside the period. */
function checkStep(before, entry, since, until) {
  const [at, stretch] = [before?.position ?? -1, entry.stretch ?? 0];
  need(isCount(stretch) && at < entry.position, "the period is malformed");
  need(stretch > at || before.time <= entry.time, "the times in the period's registry fall");
  const areEarlier = latestOf(entry) < since || (stretch <= at + 1 && entry.time < since);
  const areLater = stretch <= at && before.time >= until;
  need(entry.position === at + 1 || areEarlier || areLater, "runs of the period may have been left out");
}
