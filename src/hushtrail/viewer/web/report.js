// Start a report: check the bundle inside the page, or one that is dropped on it, and show it.

import { BundleSource } from "./bundled.js";
import { parseDisclosure, problemWith, showDisclosure } from "./disclosure.js";
import { empty, fill, h } from "./dom.js";
import { showRun } from "./run.js";
import { showRuns } from "./runs.js";
import { Shell } from "./shell.js";
import { Trust, isEvidence } from "./trust.js";
import { checking, showKeysTaken, showVerdict } from "./verdict.js";
import { verifyBundle } from "./verify/bundle.js";
import { bytesOfBinary } from "./verify/bytes.js";

// Spelled in two parts, since a report must hold the whole tag only once.
const OPENING_TAG = "<" + 'script id="bundle" type="application/octet-stream">';
const MAX_FILE_MIB = 256;
const PAINT_EVERY_MS = 50;

// Read before the shell takes the page over.
const embedded = document.getElementById("bundle");
const trust = new Trust();
for (const { value } of document.querySelectorAll("data.trusted")) trust.origins.set(value, "this machine");
const picker = h("input", { type: "file", hidden: "", onchange: () => openFile(picker.files[0]) });
const shell = new Shell(picker, h("button", { onclick: () => picker.click() }, "Open a bundle…"));
let current = {}; // the file that is shown: its name, its bytes and, once checked, its report

function drawVerdict(trouble) {
  const actions = {
    trouble,
    offer: (text) => offer(text, "what you entered"),
    forget: (key) => (trust.origins.delete(key), drawVerdict()),
    checkDeeply: () => open(current.name, current.bytes, current.disclosure, true),
  };
  if (!current.report) return showKeysTaken(shell.banner, trust, actions);
  showVerdict(shell.banner, current, trust, actions);
  if (current.report.keys && current.disclosed) showDisclosure(shell.banner, current.disclosed);
}

async function offer(text, origin) {
  while (current.bytes && !current.report) await current.checked;
  drawVerdict(trust.offer(text, origin, current.report));
  shell.banner.querySelector("textarea")?.focus();
}

function refuse(report) {
  current.report = report;
  drawVerdict();
  shell.offer({});
  shell.show((main) => fill(main, empty("Nothing to show", "Ask its sender for the bundle again, or drop another one here.")));
}

/** `disclosure` is the text of one, if the bundle comes with one. */
function open(name, bytes, disclosure, deep = false) {
  current = { name, bytes, disclosure };
  current.checked = check(current, deep);
}

async function check(opened, deep) {
  const { bytes, disclosure } = opened;
  const source = new BundleSource();
  const showCount = checking(shell.banner);
  let [count, paintedAt] = [0, -Infinity];
  const onManifest = ({ runs }) => {
    if (current !== opened) return;
    source.erased = new Map(runs.map((run) => [run.run_id, run.erased]));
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
  Object.assign(opened, { report, runs: source.summaries });
  drawVerdict();
}

function openEncoded(name, text) {
  try {
    const [bundle, disclosure] = text.split(".").map((base64) => Uint8Array.fromBase64?.(base64) ?? bytesOfBinary(atob(base64)));
    open(name, bundle, disclosure && new TextDecoder().decode(disclosure));
  } catch {
    unreadable(name, "The bundle inside the page is damaged.");
  }
}

function unreadable(name, why) {
  current = { name };
  refuse({ unreadable: why });
}

/** A bundle, a report, of which only the evidence is taken, a disclosure, or a text with a key in it. */
async function openFile(file) {
  if (!file) return;
  const { name } = file;
  if (file.size > MAX_FILE_MIB * 2 ** 20) return unreadable(name, `The file is over ${MAX_FILE_MIB} MiB. Use \`hushtrail verify\`.`);
  picker.value = "";
  if (/\.disclosure$/i.test(name)) {
    return current.bytes ? open(current.name, current.bytes, await file.text()) : unreadable(name, "That is a disclosure. Drop its bundle first.");
  }
  if (!(await isEvidence(file))) return offer(await file.text(), name);
  const isPage = (await file.slice(0, 1024).text()).trimStart().startsWith("<");
  history.replaceState(null, "", "#/");
  if (!isPage) return open(name, new Uint8Array(await file.arrayBuffer()));
  const [, rest, ...others] = (await file.text()).split(OPENING_TAG);
  if (!rest?.includes("<") || others.length) return unreadable(name, "That page does not hold exactly one whole bundle.");
  return openEncoded(name, rest.slice(0, rest.indexOf("<")));
}

/** A served page has no name. Unlike decodeURIComponent, this bears a stray percent sign. */
function ownName() {
  const name = location.pathname.split("/").pop().replace(/[+&]/g, encodeURIComponent);
  return (location.protocol === "file:" && new URLSearchParams(`name=${name}`).get("name")) || "the bundle in this page";
}

addEventListener("beforeprint", () => document.querySelector(".disclosure")?.setAttribute("open", ""));
addEventListener("dragover", (event) => event.preventDefault());
addEventListener("drop", (event) => {
  event.preventDefault();
  openFile(event.dataTransfer.files[0]);
});

if (embedded) {
  document.body.append(embedded); // so that a saved copy still holds it
  openEncoded(ownName(), embedded.textContent);
} else {
  const advice = "A .trail file, or a report that someone sent you. It is checked in this browser, and goes nowhere.";
  const choose = h("button.primary", { onclick: () => picker.click() }, "Choose a file…");
  shell.show((main) => fill(main, h("div.dropzone", empty("Drop a bundle here", advice), choose)));
}
