// The addresses of runs and records.

import { h } from "./dom.js";
import { words } from "./words.js";

const REFERENCE = /(#\d+|(?<=\b[Rr]un )[0-9a-f]{12}\b)/;

export const runLink = (id, seq) => `#/run/${encodeURIComponent(words(id).toWellFormed())}${seq == null ? "" : `/${seq}`}`;

export const recordLink = (runId, seq) => h("a.link", { href: runLink(runId, seq), "aria-label": `Go to record ${seq}` }, `#${seq}`);

/** A sentence of ours with its links. A record is of the run last named in it, or else of `runId`. */
export function linked(text, runId, draw = (part) => part) {
  return text.split(REFERENCE).map((part, i) => {
    if (i % 2 === 0) return draw(part);
    if (!part.startsWith("#")) return h("a", { href: runLink((runId = part)) }, part);
    return runId ? recordLink(runId, part.slice(1)) : part;
  });
}
