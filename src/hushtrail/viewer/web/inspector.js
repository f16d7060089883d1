// All that is known of the selected row.

import { block, contents, marked } from "./content.js";
import { describe } from "./describe.js";
import { chip, facts, h, refill } from "./dom.js";
import { findingLine } from "./findings.js";
import { linked } from "./links.js";
import { clock, day, duration, joined, list, plain, timeOf, words, zoned } from "./words.js";

/** What a person may have opened, scrolled or focused stays as it is when the row gains a record. */
export class Inspector {
  #title = h("header");
  #about = h("div.stack");
  #contents = h("div.stack");
  #records = h("section", h("h3", "Signed records"));
  #shown = 0;
  #findings = [];

  /** `actions` has `close()` and, where there is a vault, `fetchItem(run_seq, the call's run_seq)`. */
  constructor(row, actions) {
    Object.assign(this, { row, actions });
    const { subject, linksTo } = describe(row);
    const isShownBelow = row.event.data.content?.text != null;
    const said = () => h("p", linksTo ? linked(subject, linksTo, marked) : marked(subject));
    this.elements = [this.#title, subject && !isShownBelow && (row.isCall ? block(subject) : said()), this.#about, this.#contents, this.#records];
  }

  update() {
    const { row, actions } = this;
    const added = row.records.slice(this.#shown);
    if (!added.length && row.findings === this.#findings) return;
    [this.#shown, this.#findings] = [row.records.length, row.findings];
    const { label, chips } = describe(row);
    const close = h("button.close", { onclick: actions.close, "aria-label": "Close", title: "Close (Esc)" }, "×");
    refill(this.#title, h("h2", label), chips.map(([tone, text]) => chip(tone, text)), close);
    refill(this.#about, about(row));
    this.#contents.append(...added.map(({ event }) => contents(event, row, actions.fetchItem)).flat(Infinity).filter(Boolean));
    this.#records.append(...added.map(signedRecord));
  }
}

function about(row) {
  const { event } = row;
  const note = ([tone, title, text, rule, hasLinks]) =>
    h(`div.note.${tone}`, h("b", title), " ", rule && h("code", rule), h("p", hasLinks ? linked(text, event.run_id) : text));
  const time = timeOf(event);
  return [
    describe(row).notes.map(note),
    row.findings.map((finding) => findingLine(finding, event.run_id)),
    facts({
      When: zoned(joined([day(time), clock(time)], " "), time),
      Took: duration(row.ms),
      Outcome: row.isCall && plain(row.outcome),
      Rule: event.type === "incident" && words(event.data.rule),
      Subagent: row.subagent?.name,
      Described: row.isCall && words(event.data.description),
      Inputs: joined(list(event.data.inputs).map((input) => words(input?.name))),
      Scrubbed: scrubbed(row),
    }),
  ];
}

function scrubbed(row) {
  const manifests = row.records.map(({ event }) => event.data.redaction);
  const rules = manifests.flatMap((manifest) => [...list(manifest?.rules), ...list(manifest?.client?.rules)]);
  const kinds = joined([...new Set(rules.map((rule) => plain(rule?.kind)))]);
  const names = joined([...new Set(manifests.flatMap((manifest) => list(manifest?.names).map(words)))]);
  return joined([kinds, names && `(${names})`], " ");
}

function signedRecord(record) {
  const { run_seq, type } = record.event;
  const summary = h("summary", h("span.muted", `#${run_seq} `), type, h("code.muted", record.hash.slice(0, 12)));
  const details = h("details.record", summary);
  details.addEventListener("toggle", () => details.append(block(JSON.stringify(record, null, 2))), { once: true });
  return details;
}
