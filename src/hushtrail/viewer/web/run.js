// The page of one run. It draws the first records at once, and takes in the rest as they come.

import { describe } from "./describe.js";
import { chip, empty, fill, h, refill } from "./dom.js";
import { findingTitle } from "./findings.js";
import { Inspector } from "./inspector.js";
import { runLink } from "./links.js";
import { overview } from "./overview.js";
import { drawRow } from "./row.js";
import { erasedChip } from "./runs.js";
import { Scroller } from "./scroller.js";
import { nameTab } from "./shell.js";
import { Timeline } from "./timeline.js";
import { counted, duration, joined, list, millisecondsOf, minute, number, titleOf } from "./words.js";
import { shortId, timeOf, words } from "./words.js";

const DRAW_EVERY_MS = 250; // while a long run loads
// The filters above the timeline: the mark, its tone, and its name for a count.
const FILTERS = [
  ["incident", "warn", (n) => counted(n, "incident")],
  ["trace.tamper", "bad", (n) => counted(n, "tampering alert")],
  ["error", "bad", (n) => counted(n, "error")],
  ["deny", "bad", (n) => `${number(n)} denied`],
  ["capture.gap", "warn", (n) => counted(n, "gap")],
  ["ask", "warn", (n) => `${number(n)} held`],
  ["flag", "warn", (n) => `${number(n)} flagged`],
  ["failed", "quiet", (n) => `${number(n)} failed`],
  ["scrubbed", "secret", (n) => `${number(n)} with secrets`],
];

export async function showRun(main, source, signal, name, wantedSeq) {
  const info = await source.run(name);
  if (signal.aborted) return;
  const page = new RunPage(main, source, info, wantedSeq);
  addEventListener("beforeprint", () => page.drawPaper(), { signal });
  addEventListener("afterprint", () => fill(page.paper), { signal });
  const take = async (updates, use) => {
    for await (const update of updates) if (!signal.aborted) use(update);
  };
  await Promise.all([
    take(source.records(info.run_id, signal), (records) => page.add(records)),
    take(source.analysis(info.run_id, signal), (analysis) => page.setAnalysis(analysis)),
    take(source.erasures(info.run_id, signal), (erased) => page.setErased(erased)),
  ]);
}

class RunPage {
  timeline = new Timeline();
  analysis = null;
  inspector = null;
  paper = h("div.paper");
  scope = null; // the chosen filter: a name and its rows
  limits = new Map();
  drawnAt = -Infinity;
  hasCaughtUp = false;

  constructor(main, source, info, wantedSeq) {
    Object.assign(this, { info, wantedSeq, isLive: source.isLive });
    this.actions = {
      close: () => this.select(null),
      redraw: () => this.drawPanel(),
      narrowTo: (name, rows) => this.narrowTo(name, rows),
      fetchItem: source.content && ((seq, call) => source.content(info.run_id, seq, call)),
    };
    this.scroller = new Scroller((row, height) => drawRow(row, this.timeline, height), (row) => this.select(row));
    this.heading = h("div.heading");
    this.filters = h("div.filters", { role: "group", "aria-label": "Show only" });
    this.search = h("input", { type: "search", placeholder: "Search this run", "aria-label": "Search this run", oninput: () => this.refilter() });
    this.nothing = empty("Nothing matches", "Clear the search or the filter to see the whole run.");
    this.panel = h("aside.panel", { "aria-label": "Details" });
    const onkeydown = (event) => event.key === "Escape" && this.select(null);
    const left = h("div.timeline", h("div.toolbar", this.filters, this.search), this.nothing, this.scroller.element, this.paper);
    this.nothing.hidden = true;
    fill(main, h("div.run", { onkeydown, onclick: (event) => this.follow(event) }, this.heading, h("div.panes", left, this.panel)));
    nameTab(titleOf(info));
    this.scroller.element.focus({ preventScroll: true });
  }

  get isLoaded() {
    return this.timeline.length >= this.info.records;
  }

  add(records) {
    records.forEach((record) => this.timeline.add(record));
    if (this.isLoaded || performance.now() - this.drawnAt > DRAW_EVERY_MS) this.draw();
  }

  setAnalysis(analysis) {
    for (const finding of this.analysis?.findings ?? []) finding.rows.forEach((row) => (row.findings = []));
    this.analysis = analysis && { ...analysis, findings: analysis.findings.map((each) => ({ ...each, seqs: [], rows: new Set() })) };
    this.draw();
  }

  /** What was read from the vault leaves the page when it leaves the vault. */
  setErased(erased) {
    if (String(erased) === String(this.info.erased)) return;
    this.info.erased = erased;
    for (const row of this.timeline.rowOf) row.fetched = new Map();
    this.inspector = null;
    this.draw();
  }

  /** A finding is tied only to records whose hashes are those that it cites. */
  tieFindings() {
    for (const finding of this.analysis?.findings ?? []) {
      for (const cite of list(finding.cites).filter((each) => Number.isInteger(each?.run_seq))) {
        const row = this.timeline.rowOf[cite.run_seq];
        if (finding.rows.has(row) || !row?.records.some((record) => record.hash === cite.hash)) continue;
        finding.seqs.push(cite.run_seq);
        finding.rows.add(row);
        row.findings = [...row.findings, finding];
      }
    }
  }

  draw() {
    const { scroller, timeline } = this;
    const hasJustCaughtUp = this.isLoaded && !this.hasCaughtUp;
    const isUnmoved = scroller.element.scrollTop === 0;
    const follows = hasJustCaughtUp ? this.isLive && !timeline.final && isUnmoved : this.hasCaughtUp && scroller.isAtEnd;
    this.hasCaughtUp = this.isLoaded;
    scroller.isGrowing = this.isLive && this.isLoaded && !timeline.final;
    this.tieFindings();
    this.drawHeading();
    this.drawRows();
    this.drawPanel();
    if (follows && !scroller.selected) scroller.scrollToEnd();
    if (this.wantedSeq < timeline.length) this.goTo(this.wantedSeq);
    this.drawnAt = performance.now();
  }

  drawHeading() {
    const { info, timeline } = this;
    const lasted = timeline.latest && millisecondsOf(timeOf(timeline.latest)) - millisecondsOf(info.started);
    const about = [words(info.agent), words(timeline.start.model), minute(info.started), duration(lasted), counted(timeline.calls, "call")];
    const isSecondHand = ["import", "router"].includes(info.origin);
    fill(
      this.heading,
      h("h1", titleOf(info)),
      h("code.muted", shortId(info.run_id)),
      !this.isLoaded && h("progress", { value: timeline.length / info.records || null, "aria-label": "Records loaded" }),
      this.isLoaded && !timeline.final && info.origin !== "signer" && (this.isLive ? chip("good.live", "live") : chip("warn", "still open")),
      erasedChip(info),
      isSecondHand && chip("warn", "not seen first-hand"),
      h("p.muted", joined(about, "  ·  ")),
    );
  }

  drawRows() {
    const { scope, timeline } = this;
    const button = (tone, name, rows) =>
      h(`button.chip.${tone}`, { "aria-pressed": String(scope?.rows === rows), onclick: () => this.narrowTo("", rows) }, name);
    const present = FILTERS.filter(([mark]) => timeline.marked.has(mark));
    refill(
      this.filters,
      button("quiet", "All", undefined),
      present.map(([mark, tone, name]) => button(tone, name(timeline.marked.get(mark).size), timeline.marked.get(mark))),
      scope?.name && button("quiet", scope.name, scope.rows),
    );
    const sought = this.search.value.trim().toLowerCase();
    let rows = scope ? timeline.rows.filter((row) => scope.rows.has(row)) : timeline.rows;
    if (sought) rows = rows.filter((row) => mentions(row, sought));
    this.nothing.hidden = rows.length > 0 || timeline.length === 0;
    this.scroller.show(rows);
  }

  /** Every row, whatever the filter: it stands under a verdict on the whole run. */
  drawPaper() {
    const { timeline } = this;
    const warning = !this.isLoaded && h("p.trouble", "This printout is not complete: the run was still loading.");
    fill(this.paper, warning, timeline.rows.map((row) => drawRow(row, timeline)));
  }

  drawPanel() {
    const row = this.scroller.selected;
    this.panel.classList.toggle("inspecting", !!row);
    if ((this.inspector?.row ?? null) !== row) {
      this.inspector = row && new Inspector(row, this.actions);
      fill(this.panel, this.inspector?.elements).scrollTop = 0;
    }
    if (row) this.inspector.update();
    else refill(this.panel, overview(this.timeline, this.analysis, this.limits, this.actions));
  }

  refilter() {
    this.drawRows();
    this.scroller.select(this.scroller.selected);
  }

  narrowTo(name, rows) {
    this.scope = rows && rows !== this.scope?.rows ? { name, rows } : null;
    this.refilter();
  }

  /** A link within this run needs no new page. */
  follow(event) {
    const [address, own] = [event.target.closest("a")?.hash ?? "", runLink(this.info.run_id, "")];
    if (!address.startsWith(own) || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    this.goTo(parseInt(address.slice(own.length), 10));
  }

  select(row) {
    this.scroller.element.focus({ preventScroll: true });
    this.scroller.select(row);
    this.drawPanel();
    // In a narrow window the panel lies over the list.
    this.scroller.element.querySelector("[aria-selected=true]")?.scrollIntoView({ block: "nearest" });
    history.replaceState(null, "", runLink(this.info.run_id, row?.event.run_seq));
  }

  goTo(seq) {
    const row = this.timeline.rowOf[seq];
    this.wantedSeq = NaN;
    if (row && !this.scroller.rows.includes(row)) {
      this.search.value = "";
      this.narrowTo();
    }
    if (row) this.select(row);
  }
}

/** By what the row shows, and by the names of the filters that it is in. */
function mentions(row, sought) {
  const description = describe(row);
  const { label, subject, chips, notes } = description;
  const said = [...chips, ...notes].flatMap((parts) => parts.slice(1, 4));
  const marks = [row.isCall && row.outcome === "failed" && "failed", row.isCall && row.isDenied && "denied", row.scrubbed > 0 && "scrubbed secrets"];
  description.searchText ??= joined([label, subject, row.subagent?.name, ...said, ...marks], " ").toLowerCase();
  const findings = row.findings.map((finding) => `findings ${findingTitle(finding)} ${words(finding.rule)}`.toLowerCase());
  return [description.searchText, ...findings].some((text) => text.includes(sought));
}
