// "Verifying a bundle" in docs/format.md: a second implementation, with no code of the first.
// It stops at the first problem.

import { Altered, Unreadable, at, canonical, concat, digest, fromBase64 } from "./bytes.js";
import { fromHex, hex, isObject, need, parseCanonical } from "./bytes.js";
import { checkClaims } from "./claims.js";
import { checkPeriod } from "./period.js";
import { remarksOn } from "./remarks.js";
import { Walk, lineBatches } from "./records.js";
import { fingerprint, followHandovers, parseKey } from "./keys.js";
import { isIncluded, openCheckpoint, rootOf } from "./tree.js";
import { Zip } from "./zip.js";

const FORMAT = "hushtrail-bundle/1";
const REQUIRED = ["records.jsonl", "manifest.json", "checkpoint", "proofs.json"];
const [RECORDS, MANIFEST, CHECKPOINT, PROOFS] = REQUIRED;
const POLICY = /^policies\/([0-9a-f]{64})\.json$/;
const MAX_MEMBER_MIB = 96;
const MAX_RECORDS_MIB = 512; // WebCrypto hashes only what is in memory whole

/**
 * Return `{ problem }` for an altered bundle, `{ unreadable }`, or what an intact one says.
 * `onManifest` and `onRecords` are given what is read on the way, before anything vouches for it.
 */
export async function verifyBundle(bytes, options = {}) {
  try {
    if (!globalThis.crypto?.subtle) {
      throw new Unreadable("A browser checks signatures only in a saved file, or over HTTPS.");
    }
    return await check(new Zip(bytes), options);
  } catch (error) {
    if (error instanceof Altered) return { problem: error.message };
    if (error instanceof Unreadable) return { unreadable: error.message };
    throw error;
  }
}

/**
 * Trust passes from a key to its successors, so any of the log's keys will do, or the newest's fingerprint.
 * A key may be given from the end of its name on.
 */
export function namesKey(report, given) {
  return given === report.fingerprint || report.keys.some((key) => key === given || key.slice(key.indexOf("+")) === given);
}

export function verdictOf(report, trustedKeys) {
  if (report.unreadable) return "unreadable";
  if (report.problem) return "altered";
  if (!trustedKeys.some((key) => namesKey(report, key))) return "untrusted";
  return report.reservations.length ? "qualified" : "verified";
}

async function check(zip, { deep = false, onManifest, onRecords }) {
  const members = await listMembers(zip);
  const open = (name, use) => at(name, async () => use(await zip.read(members.get(name))));
  const manifest = await open(MANIFEST, openManifest);
  onManifest?.(manifest);

  const [walk, events, pieces] = [new Walk(manifest, deep), [], []];
  await at(RECORDS, async () => {
    for await (const lines of lineBatches(keeping(pieces, zip.pieces(members.get(RECORDS))))) {
      const records = await walk.add(lines);
      events.push(...records.map((record) => record.event));
      await onRecords?.(records);
    }
  });

  const checkpoint = await open(CHECKPOINT, (bytes) => openCheckpoint(bytes, manifest.keys.at(-1)));
  const isAfterHandovers = manifest.handovers.every(({ seq }) => seq < checkpoint.size);
  await at(CHECKPOINT, () => need(isAfterHandovers, "it is older than the handover to its key"));
  const read = (name) =>
    name === RECORDS ? concat(pieces) : name === CHECKPOINT ? checkpoint.own : zip.read(members.get(name));
  await checkDigests(manifest.members, members, read);
  await at(RECORDS, () => checkHeads(manifest, walk, checkpoint));
  const proofs = await open(PROOFS, (bytes) => checkProofs(parseCanonical(bytes), manifest, checkpoint));
  const period = proofs.period != null && (await at(PROOFS, () => checkPeriod(proofs.period, manifest.keys.at(-1), walk.starts)));
  const runs = [...Map.groupBy(events, (event) => event.run_id).values()];
  await checkClaims(runs, (name) => members.has(name) && read(name));

  return {
    keys: manifest.keys.map((key) => key.vkey),
    fingerprint: await fingerprint(manifest.key),
    records: walk.count - walk.elided,
    elided: walk.elided,
    deep,
    period,
    ...remarksOn(runs, manifest, checkpoint, period),
  };
}

async function* keeping(kept, pieces) {
  for await (const piece of pieces) {
    kept.push(piece);
    yield piece;
  }
}

/** Step 1. */
async function listMembers(zip) {
  const members = new Map(zip.entries.map((entry) => [entry.name, entry]));
  if (!members.has(RECORDS) && REQUIRED.filter((name) => members.has(name)).length < 2) {
    throw new Unreadable(`It is a zip file without ${RECORDS}.`);
  }
  for (const name of REQUIRED) await at(name, () => need(members.has(name), "it is missing"));
  for (const entry of zip.entries) {
    const { name, size } = entry;
    const isKnown = REQUIRED.includes(name) || ["otel.json", "statement.json"].includes(name) || POLICY.test(name);
    await at(name.slice(0, 100) || "a member", () => {
      need(isKnown, "it was added: a bundle has no such member");
      need(members.get(name) === entry, "it is in the zip more than once");
    });
    const limit = name === RECORDS ? MAX_RECORDS_MIB : MAX_MEMBER_MIB;
    if (size > limit * 2 ** 20) {
      throw new Unreadable(`${name} is past this page's limit of ${limit} MiB. Try \`hushtrail verify\`.`);
    }
  }
  return members;
}

/** Steps 2 and 3. */
async function openManifest(bytes) {
  const { sig, ...fields } = parseCanonical(bytes);
  const key = await parseKey(fields.key);
  const isSigned = await key.signed(fromBase64(sig), "hushtrail/manifest/v1\0", canonical(fields));
  need(isSigned, "it was altered: its signature does not hold");
  need("format" in fields, "it names no format");
  if (fields.format !== FORMAT) {
    throw new Unreadable(`This page reads only ${FORMAT}. Use the page of a newer Hushtrail.`);
  }
  const { chain, members, runs, handovers } = fields;
  const hasLists = Array.isArray(handovers) && Array.isArray(runs) && runs.length > 0;
  need(hasLists && typeof chain === "boolean" && isObject(members), "it is malformed");
  const isTexts = (list) => Array.isArray(list) && list.every((each) => typeof each === "string");
  need(runs.every(({ erased = [] }) => isTexts(erased)), "it is malformed");
  const logId = fromHex(fields.log_id, 16);
  return { ...fields, logId, keys: await followHandovers(handovers, key, logId) };
}

/** Step 4. */
async function checkDigests(listed, members, read) {
  const present = [...members.keys()].filter((name) => name !== MANIFEST);
  for (const name of new Set([...present, ...Object.keys(listed)])) {
    await at(name.slice(0, 100) || "a member", async () => {
      need(members.has(name) && name !== MANIFEST, "it is missing");
      need(Object.hasOwn(listed, name), "it was added: the manifest does not list it");
      const found = await digest(await read(name));
      need(found === listed[name], "it was altered: its digest is not the one in the manifest");
      const named = POLICY.exec(name)?.[1];
      need(!named || found === `sha256:${named}`, "it is not the policy that its name says");
    });
  }
}

/** Steps 8 and 9, but for the proofs. */
async function checkHeads({ runs, chain }, walk, checkpoint) {
  const ids = new Set(runs.map((head) => head.run_id));
  need(ids.size === runs.length && ids.size === walk.runs.size, "its runs are not the manifest's");
  for (const head of runs) {
    const last = walk.runs.get(head.run_id);
    const isHead = last && last.seq === head.seq && last.event.run_seq === head.run_seq;
    need(isHead && hex(last.leaf) === head.leaf, "a run does not end where the manifest says");
    need(await walk.isSigned(last), `the signature of record ${last.seq} does not hold`);
  }
  if (chain) {
    const isWhole = walk.count === checkpoint.size && (await rootOf(walk.leaves)) === checkpoint.root;
    need(isWhole, "the records are not those that the checkpoint covers");
  }
}

async function checkProofs(proofs, { runs }, checkpoint) {
  need(proofs.inclusion.length === runs.length, "it does not hold one proof for each run");
  for (const [i, { leaf, seq }] of runs.entries()) {
    const proof = proofs.inclusion[i];
    const holds = proof.seq === seq && (await isIncluded(leaf, seq, proof.hashes, checkpoint));
    need(holds, "a run's last record is not in the checkpoint's tree");
  }
  return proofs;
}
