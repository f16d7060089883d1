// Start a report: check the bundle inside the page, or one that is dropped on it, and show it.

import { BundleSource } from "./bundled.js";
import { parseDisclosure, problemWith, showDisclosure } from "./disclosure.js";
import { empty, fill, h } from "./dom.js";
import { showRun } from "./run.js";
import { showRuns } from "./runs.js";
import { Shell } from "./shell.js";
import { keysInFile, keysInText } from "./trust.js";
import { checking, showKeysTaken, showVerdict } from "./verdict.js";
import { verifyBundle } from "./verify/bundle.js";
import { bytesOfBinary } from "./verify/bytes.js";

// Spelled in two parts, since a report must hold the whole tag only once.
const OPENING_TAG = "<" + 'script id="bundle" type="application/octet-stream">';
const MAX_FILE_MIB = 256;
const PAINT_EVERY_MS = 50;

// Read before the shell takes the page over.
const embedded = document.getElementById("bundle");
const trustedKeys = [...document.querySelectorAll("data.trusted")].map((element) => element.value);
const picker = h("input", { type: "file", hidden: "", onchange: () => openFile(picker.files[0]) });
const shell = new Shell(picker, h("button", { onclick: () => picker.click() }, "Open a bundle…"));
let current = {}; // the bundle that is shown: its bytes and, once checked, its report

function drawVerdict(hasTried = false) {
  const actions = { trust: (text) => trust(keysInText(text)), hasTried, checkDeeply: () => open(current.bytes, current.disclosure, true) };
  showVerdict(shell.banner, current.report, trustedKeys, actions);
  if (current.report.keys && current.disclosed) showDisclosure(shell.banner, current.disclosed);
}

function trust(keys) {
  trustedKeys.push(...keys);
  if (current.report) drawVerdict(true);
  else if (!current.bytes) showKeysTaken(shell.banner, keys);
}

function refuse(report) {
  current.report = report;
  drawVerdict();
  shell.offer({});
  shell.show((main) => fill(main, empty("Nothing to show", "Ask its sender for the bundle again, or drop another one here.")));
}

/** `disclosure` is the text of one, if the bundle comes with one. */
async function open(bytes, disclosure, deep = false) {
  const opened = (current = { bytes, disclosure });
  const source = new BundleSource();
  const showCount = checking(shell.banner);
  let [count, paintedAt] = [0, -Infinity];
  const onManifest = ({ runs }) => {
    if (current !== opened) return;
    shell.offer(runs.length > 1 ? { Runs: "#/" } : {});
    shell.show((main, signal, page, run, seq) => {
      if (page === "run") return showRun(main, source, signal, run, parseInt(seq, 10));
      return runs.length === 1 ? showRun(main, source, signal, runs[0].run_id) : showRuns(main, source, signal);
    });
  };
  const onRecords = async (records) => {
    source.add(records);
    showCount((count += records.length));
    // WebCrypto may answer without ever giving way, which would freeze the page until the end.
    if (document.hidden || performance.now() - paintedAt < PAINT_EVERY_MS) return;
    await new Promise((resolve) => setTimeout(resolve));
    paintedAt = performance.now();
  };
  const report = await verifyBundle(bytes, { deep, onManifest, onRecords });
  opened.disclosed = parseDisclosure(disclosure);
  const isDue = report.keys && disclosure !== undefined;
  const problem = isDue && (await problemWith(opened.disclosed, (id, seq) => source.eventAt(id, seq)));
  if (current !== opened) return;
  if (problem || !report.keys) return refuse(problem ? { problem } : report);
  source.complete();
  opened.report = report;
  drawVerdict();
}

function openEncoded(text) {
  try {
    const [bundle, disclosure] = text.split(".").map((base64) => Uint8Array.fromBase64?.(base64) ?? bytesOfBinary(atob(base64)));
    open(bundle, disclosure && new TextDecoder().decode(disclosure));
  } catch {
    unreadable("The bundle inside the page is damaged.");
  }
}

function unreadable(why) {
  current = {};
  refuse({ unreadable: why });
}

/** A bundle, a report, of which only the evidence is taken, a disclosure, or a file of public keys. */
async function openFile(file) {
  if (!file) return;
  if (file.size > MAX_FILE_MIB * 2 ** 20) return unreadable(`The file is over ${MAX_FILE_MIB} MiB. Use \`hushtrail verify\`.`);
  picker.value = "";
  if (/\.disclosure$/i.test(file.name)) {
    return current.bytes ? open(current.bytes, await file.text()) : unreadable("That is a disclosure. Drop its bundle first.");
  }
  const keys = await keysInFile(file);
  if (keys.length) return trust(keys);
  const isPage = (await file.slice(0, 1024).text()).trimStart().startsWith("<");
  history.replaceState(null, "", "#/");
  if (!isPage) return open(new Uint8Array(await file.arrayBuffer()));
  const [, rest, ...others] = (await file.text()).split(OPENING_TAG);
  if (!rest?.includes("<") || others.length) return unreadable("That page does not hold exactly one whole bundle.");
  return openEncoded(rest.slice(0, rest.indexOf("<")));
}

addEventListener("dragover", (event) => event.preventDefault());
addEventListener("drop", (event) => {
  event.preventDefault();
  openFile(event.dataTransfer.files[0]);
});

if (embedded) {
  document.body.append(embedded); // so that a saved copy still holds it
  openEncoded(embedded.textContent);
} else {
  const advice = "A .trail file, or a report that someone sent you. It is checked in this browser, and goes nowhere.";
  const choose = h("button.primary", { onclick: () => picker.click() }, "Choose a file…");
  shell.show((main) => fill(main, h("div.dropzone", empty("Drop a bundle here", advice), choose)));
}
