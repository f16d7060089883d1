// Check a disclosure against a bundle's records, as docs/format.md says, and show its texts.

import { cleanBlock, value } from "./content.js";
import { h } from "./dom.js";
import { runLink } from "./links.js";
import { canonical, concat, digest, fromHex, hex, isObject } from "./verify/bytes.js";
import { counted, list } from "./words.js";

const FORMAT = "hushtrail-disclosure/1";
const MEMBERS = "content,field,run_id,run_seq,salt,type";
const FIELDS = ["content", "output", "request", "response"];
const OPEN_UP_TO = 20;

/** Its items, or undefined if the text is no disclosure. */
export function parseDisclosure(text) {
  try {
    const { format, items, ...others } = JSON.parse(text);
    const isItem = (item) => isObject(item) && Object.keys(item).sort().join() === MEMBERS;
    return format === FORMAT && items.every(isItem) && !Object.keys(others).length ? items : undefined;
  } catch {
    return undefined;
  }
}

async function published({ salt, content }) {
  const plain = await digest(canonical(content));
  if (salt === "") return plain;
  const key = await crypto.subtle.importKey("raw", fromHex(salt, 32), { name: "HMAC", hash: "SHA-256" }, false, ["sign"]);
  return `hmac-sha256:${hex(new Uint8Array(await crypto.subtle.sign("HMAC", key, concat([plain]))))}`;
}

async function commitsTo(event, item) {
  if (!event || event.type !== item.type) return false;
  const { data } = event;
  const inputs = list(data.inputs).filter((input) => input?.name === item.field);
  const contents = event.type === "tool.call" ? inputs : FIELDS.includes(item.field) ? [data[item.field]] : [];
  const hash = await published(item).catch(() => null);
  return hash !== null && contents.some((content) => content?.hash === hash);
}

/** Why the disclosure does not hold, or null. `eventAt` takes a run's id and a run_seq. */
export async function problemWith(items, eventAt) {
  if (!items) return "The disclosure is damaged.";
  for (const item of items) {
    if (!(await commitsTo(eventAt(item.run_id, item.run_seq), item))) {
      return `The disclosed text of record ${item.run_seq} is not what the bundle commits to.`;
    }
  }
  return null;
}

/** Only for items that hold. */
export function showDisclosure(element, items) {
  const entry = ({ run_id, run_seq, type, field, content }) =>
    h("section", h("h3", h("a", { href: runLink(run_id, run_seq) }, `#${run_seq}`), ` ${type}`, h("small", field)), value(content, cleanBlock));
  const summary = h("summary", `The bundle commits to ${counted(items.length, "disclosed text")}. Its owner chose which.`);
  element.append(h("details.disclosure", { open: items.length <= OPEN_UP_TO && "" }, summary, items.map(entry)));
}
