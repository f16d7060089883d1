// The side panel while no row is selected: findings, files, hosts and the run's facts.

import { marked } from "./content.js";
import { facts, h } from "./dom.js";
import { findingLine } from "./findings.js";
import { shortened } from "./row.js";
import { runLink } from "./links.js";
import { counted, joined, list, number, plain, shortId, words } from "./words.js";

const FIRST_PLACES = 8;
const MORE_PLACES = 500;
const VERBS = new Map([["read", "read"], ["write", "written"], ["edit", "edited"], ["search", "searched"], ["fetch", "fetched"]]);
const NEVER_RAN = ["denied", "rejected", "held"];

/** `analysis` is null for a run that has not been analysed. `limits` remembers "show more". */
export function overview(timeline, analysis, limits, actions) {
  const { files, hosts } = timeline.touched;
  const places = (title, all, none) => {
    const limit = limits.get(title) ?? FIRST_PLACES;
    const onclick = () => (limits.set(title, limit + MORE_PLACES), actions.redraw());
    const shown = [...all].slice(0, limit);
    return h(
      `section.${title.toLowerCase()}`,
      h("h3", title, h("small", all.size > 0 && number(all.size))),
      shown.map(([name, rows]) => place(shortened(name, timeline.start.cwd), rows, actions)),
      all.size > limit && h("button.link", { onclick }, `${number(all.size - limit)} more`),
      all.size === 0 && h("p.muted", none),
    );
  };
  return [
    findingsSection(timeline, analysis, actions),
    places("Files", files, "No call names a file."),
    places("Hosts", hosts, "No call names a host."),
    h("section", h("h3", "Run"), runFacts(timeline)),
  ];
}

function findingsSection(timeline, analysis, actions) {
  const isAnalysable = actions.fetchItem && timeline.start.origin !== "signer" && !timeline.start.analyzes;
  if (!analysis && !isAnalysable) return null;
  const { findings = [], unchecked = [] } = analysis ?? {};
  const runId = timeline.latest?.run_id;
  const command = h("code.command", `hushtrail analyze ${shortId(runId)}`);
  return h(
    "section.findings",
    h("h3", "Findings", h("small", findings.length > 0 && number(findings.length))),
    findings.map((finding) => findingLine(finding, runId)),
    !analysis && h("p.muted", "Not analysed yet. Run ", command),
    analysis && !findings.length && h("p.muted", unchecked.length ? "The rules that could run have no finding." : "The analysis found nothing."),
    unchecked.length > 0 && h("div.note.warn", h("b", `${counted(unchecked.length, "rule")} could not run in full`), h("p.muted", joined(unchecked))),
  );
}

function place(name, rows, { narrowTo }) {
  const verbOf = (row) => {
    if (!row.isCall) return "changed";
    return NEVER_RAN.includes(row.outcome) ? row.outcome : (VERBS.get(row.event.data.kind) ?? "named");
  };
  const verbs = new Set([...rows].map(verbOf));
  const attributes = { onclick: () => narrowTo(name, rows), title: `${name}: ${counted(rows.size, "call")}` };
  return h("button.place", attributes, h("code", marked(name)), h("span.muted", joined([...verbs])));
}

function runFacts({ start, latest, length }) {
  const link = (id) => id && h("a", { href: runLink(id) }, shortId(id));
  const capture = [
    start.content_capture === "full" && "full text",
    start.reasoning_capture === true && "reasoning",
    start.digests === "plain" && "unsalted hashes",
  ];
  return facts({
    Directory: words(start.cwd),
    Repository: words(start.repo),
    Commit: shortId(start.commit),
    Principal: words(start.principal),
    User: joined([words(start.os_user), words(start.host)], " on "),
    Origin: plain(start.origin),
    Policy: words(start.policy),
    Capture: joined(capture),
    Continues: link(start.continues),
    "Replay of": link(start.replay_of),
    Analyzes: link(list(start.analyzes)[0]),
    Records: number(length),
    Id: words(latest?.run_id),
  });
}
