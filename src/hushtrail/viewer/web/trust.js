// The keys that a person has given the page to trust, and how they are read from what was sent.

import { namesKey } from "./verify/bundle.js";

// Mail programs wrap lines and quote them. A key's id covers its name, so the name is not needed.
const WRAPPING = /=\r?\n|[\s>\p{Cf}]/gu;
const KEY = /\+[0-9a-f]{8}\+[A-Za-z0-9+/]{44}/g;
// From each word on, since the one before a fingerprint may be hexadecimal too. A key's name is none.
const FINGERPRINT = /(?<![\w/])(?=((?:[0-9a-f][\s:>\p{Cf}-]*){31}[0-9a-f])(?![\w+]))/gu;
const COMMENT = /^[ \t\ufeff]*#.*/gm;
const EVIDENCE_NAME = /\.(trail|zip|html?)$/i;
const MAX_KEY_FILE_BYTES = 2 ** 20;

/** What is sent as evidence must never vouch for itself, so no key is read from it. */
export async function isEvidence(file) {
  return EVIDENCE_NAME.test(file.name) || file.size > MAX_KEY_FILE_BYTES || /^(\s*<(!|html)|PK)/i.test(await file.slice(0, 1024).text());
}

/** The ends of keys, or else fingerprints. */
function keysIn(given) {
  const text = given.replace(COMMENT, "");
  const fingerprints = () => [...text.toLowerCase().matchAll(FINGERPRINT)].map((found) => found[1].replace(/[^0-9a-f]/g, "").match(/..../g).join(" "));
  return text.replace(WRAPPING, "").match(KEY) ?? fingerprints();
}

export class Trust {
  origins = new Map(); // from each trusted key to where it came from

  get keys() {
    return [...this.origins.keys()];
  }

  /** Return why nothing was taken, if so. With an intact bundle's `report`, only its own keys are. */
  offer(text, origin, report) {
    const given = keysIn(text);
    if (!given.length) return `Could not read a key or a fingerprint in ${origin}. Give all of it, as plain UTF-8 text: a line of \`hushtrail key\`, or the fingerprint's 32 digits.`;
    const taken = report?.keys ? given.filter((key) => namesKey(report, key)) : given;
    for (const key of taken) this.origins.set(key, origin);
    return taken.length ? "" : `The key in ${origin} does not match the key that signed this, and is not kept.`;
  }
}
