// The page of one run. It draws the first records at once, and takes in the rest as they come.

import { describe } from "./describe.js";
import { chip, empty, escaped, fill, h, refill } from "./dom.js";
import { inspector } from "./inspector.js";
import { overview } from "./overview.js";
import { drawRow } from "./row.js";
import { erasedChip } from "./runs.js";
import { Scroller } from "./scroller.js";
import { runLink } from "./shell.js";
import { Timeline } from "./timeline.js";
import { counted, duration, joined, list, millisecondsOf, minute, number, titleOf } from "./words.js";
import { shortId, timeOf, words } from "./words.js";

const DRAW_EVERY_MS = 250; // while a long run loads
// The filters above the timeline: the mark, its tone, and its name for a count.
const FILTERS = [
  ["incident", "bad", (n) => counted(n, "incident")],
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
  const take = async (updates, use) => {
    for await (const update of updates) if (!signal.aborted) use(update);
  };
  await Promise.all([
    take(source.records(info.run_id, signal), (records) => page.add(records)),
    take(source.findings(info.run_id, signal), (findings) => page.setFindings(findings)),
  ]);
}

class RunPage {
  timeline = new Timeline();
  findings = null;
  scope = null; // the chosen filter: a name and its rows
  limits = new Map();
  drawnAt = -Infinity;
  hasCaughtUp = false;

  constructor(main, source, info, wantedSeq) {
    Object.assign(this, { info, wantedSeq, isLive: source.isLive });
    this.actions = {
      goTo: (seq) => this.goTo(seq),
      close: () => this.select(null),
      redraw: () => this.drawPanel(),
      narrowTo: (name, rows) => this.narrowTo(name, rows),
      fetchItem: source.content && ((seq) => source.content(info.run_id, seq)),
    };
    this.scroller = new Scroller((row) => drawRow(row, this.timeline), (row) => this.select(row));
    this.heading = h("div.heading");
    this.filters = h("div.filters", { role: "group", "aria-label": "Show only" });
    this.search = h("input", { type: "search", placeholder: "Search this run", "aria-label": "Search this run", oninput: () => this.drawRows() });
    this.nothing = empty("Nothing matches", "Clear the search or the filter to see the whole run.");
    this.panel = h("aside.panel", { "aria-label": "Details" });
    const onkeydown = (event) => event.key === "Escape" && this.select(null);
    const left = h("div.timeline", h("div.toolbar", this.filters, this.search), this.nothing, this.scroller.element);
    this.nothing.hidden = true;
    fill(main, h("div.run", { onkeydown }, this.heading, h("div.panes", left, this.panel)));
    document.title = `${escaped(titleOf(info))} · Hushtrail`;
    this.scroller.element.focus({ preventScroll: true });
  }

  get isLoaded() {
    return this.timeline.length >= this.info.records;
  }

  add(records) {
    records.forEach((record) => this.timeline.add(record));
    if (this.isLoaded || performance.now() - this.drawnAt > DRAW_EVERY_MS) this.draw();
  }

  setFindings(records) {
    for (const finding of this.findings ?? []) finding.rows.forEach((row) => (row.findings = []));
    this.findings = records.map(({ event: { data } }) => ({ ...data, seqs: [], rows: new Set() }));
    this.draw();
  }

  /** A finding is tied only to records whose hashes are those that it cites. */
  tieFindings() {
    for (const finding of this.findings ?? []) {
      for (const cite of list(finding.cites).filter((each) => Number.isInteger(each?.run_seq))) {
        const row = this.timeline.rowOf[cite.run_seq];
        if (finding.rows.has(row) || !row?.records.some((record) => record.hash === cite.hash)) continue;
        finding.seqs.push(cite.run_seq);
        finding.rows.add(row);
        row.findings.push(finding);
      }
    }
  }

  draw() {
    const { scroller, timeline } = this;
    const hasJustCaughtUp = this.isLoaded && !this.hasCaughtUp;
    const isUnmoved = scroller.element.scrollTop === 0 && !scroller.selected;
    const follows = hasJustCaughtUp ? this.isLive && !timeline.final && isUnmoved : this.hasCaughtUp && scroller.isAtEnd;
    this.hasCaughtUp = this.isLoaded;
    scroller.isGrowing = this.isLive && this.isLoaded && !timeline.final;
    this.tieFindings();
    this.drawHeading();
    this.drawRows();
    this.drawPanel();
    if (follows) scroller.scrollToEnd();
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
    if (sought) rows = rows.filter((row) => searchText(row).includes(sought));
    this.nothing.hidden = rows.length > 0 || timeline.length === 0;
    this.scroller.show(rows);
  }

  drawPanel() {
    const row = this.scroller.selected;
    const size = row && row.records.length + row.findings.length;
    if (row && this.inspected?.row === row && this.inspected.size === size) return;
    if (this.inspected?.row !== row) this.panel.scrollTop = 0;
    this.inspected = { row, size };
    this.panel.classList.toggle("inspecting", !!row);
    refill(this.panel, row ? inspector(row, this.actions) : overview(this.timeline, this.findings, this.limits, this.actions));
  }

  narrowTo(name, rows) {
    this.scope = rows && rows !== this.scope?.rows ? { name, rows } : null;
    this.drawRows();
  }

  select(row) {
    this.scroller.element.focus({ preventScroll: true });
    this.scroller.select(row);
    this.drawPanel();
    // In a narrow window the panel lies over the list.
    this.scroller.element.querySelector("[aria-selected=true]")?.scrollIntoView({ block: "nearest" });
    history.replaceState(null, "", runLink(this.info.run_id) + (row ? `/${row.event.run_seq}` : ""));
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

function searchText(row) {
  const description = describe(row);
  const { label, subject, chips, notes } = description;
  const said = [...chips, ...notes].flatMap(([, ...texts]) => texts);
  description.searchText ??= joined([label, subject, row.subagent?.name, ...said], " ").toLowerCase();
  return description.searchText;
}
