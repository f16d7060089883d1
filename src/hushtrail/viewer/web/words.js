// Recorded values as words. In a stranger's bundle any value may be missing, or of any type.

const LONGEST_LINE = 400;
const SCANNED = 10 * LONGEST_LINE;
const ZONE = new Intl.DateTimeFormat("en", { timeZoneName: "short" });

export function words(value) {
  return value == null ? "" : typeof value === "string" ? value : JSON.stringify(value);
}

export const list = (value) => (value == null ? [] : Array.isArray(value) ? value : [value]);
export const joined = (parts, by = ", ") => parts.filter(Boolean).join(by);
export const plain = (value) => words(value).replaceAll("_", " ");
export const number = (count) => count.toLocaleString("en");
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
export const shortId = (id) => (words(id).includes("/") ? words(id) : words(id).slice(0, 12));

/** Spaces shrink in a line anyway, and must not push the rest of a command out of it unseen. */
export function oneLine(text) {
  const line = text.slice(0, SCANNED).replaceAll("\n", " ↵ ").replace(/[ \t]+/g, " ");
  return line.length > LONGEST_LINE || text.length > SCANNED ? `${line.slice(0, LONGEST_LINE)}…` : line;
}

export function duration(ms) {
  if (!Number.isFinite(ms) || ms < 0) return "";
  if (ms < 1000) return `${Math.round(ms)} ms`;
  if (ms < 59_950) return `${(ms / 1000).toFixed(1)} s`;
  const seconds = Math.round(ms / 1000);
  const minutes = Math.floor(seconds / 60);
  if (minutes < 60) return `${minutes} min ${seconds % 60} s`;
  return `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

export function size(bytes) {
  if (!Number.isFinite(bytes)) return "";
  if (bytes < 1000) return counted(bytes, "byte");
  return bytes < 999_950 ? `${(bytes / 1000).toFixed(1)} kB` : `${(bytes / 1e6).toFixed(1)} MB`;
}

export const millisecondsOf = (time) => Date.parse(words(time));
export const timeOf = (event) => words(event.data.occurred_at ?? event.time);

/** Such as "2026-03-01 09:30:05", in the reader's time zone. */
function local(time) {
  const ms = millisecondsOf(time);
  const shifted = new Date(ms - new Date(ms).getTimezoneOffset() * 60_000);
  return Number.isNaN(shifted.getTime()) ? "" : shifted.toISOString().replace("T", " ");
}

export const day = (time) => local(time).slice(0, 10);
export const clock = (time) => local(time).slice(11, 19);
export const minute = (time) => zoned(local(time).slice(0, 16), time);

/** A day or a clock, with the name that the reader's zone had at that time. */
export function zoned(text, time) {
  return text && `${text} ${ZONE.formatToParts(millisecondsOf(time)).find(({ type }) => type === "timeZoneName").value}`;
}

/** What a run is called: its repository's name, or else its directory's. */
export function titleOf(run) {
  if (run.origin === "signer") return "The signer's own log";
  if (run.analyzes) return `Analysis of ${shortId(run.analyzes)}`;
  const place = words(run.repo || run.cwd).slice(-1000).replace(/(\.git)?[/\\]*$/, "");
  return place.split(/[/\\:]/).pop() || words(run.agent) || "Run";
}
