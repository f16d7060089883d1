// The list of runs, with its search and filters.

import { marked } from "./content.js";
import { chip, empty, fill, h, refill, withCode } from "./dom.js";
import { Filters } from "./filters.js";
import { runLink } from "./links.js";
import { nameTab } from "./shell.js";
import { counted, duration, millisecondsOf, minute, number, shortId, titleOf, words } from "./words.js";

const PAGE = 200;
const COLUMNS = ["Started", "Project", "Agent", "Lasted", "Calls", "Notes", "Run"];

export async function showRuns(main, source, signal) {
  let [runs, limit] = [[], PAGE];
  let search = { question: "null" }; // the latest question to the signer, then its `ids` or its `error`
  const [table, count] = [h("div.table.runs"), h("span.muted", { role: "status" })];
  const draw = () => {
    const found = runs.filter((run) => filters.admits(run) && (!filters.where || search.ids?.has(run.run_id)));
    const more = h("button.more", { onclick: () => ((limit += PAGE), draw()) }, "Show more");
    fill(count, found.length < runs.length ? `${number(found.length)} of ${number(runs.length)}` : number(runs.length));
    if (!runs.length) return fill(table, noRuns());
    if (search.error) return fill(table, empty("The search failed", withCode(search.error.message)));
    if (filters.where && !search.ids) return fill(table, empty("Searching…"));
    if (!found.length) return fill(table, empty("No run matches", "Try fewer words, or clear a filter."));
    refill(table, h("div.titles", COLUMNS.map((title) => h("span", title))), found.slice(0, limit).map((run) => line(run, source)), found.length > limit && more);
  };
  // A search of the vault is signed as a read, so only a person repeats one.
  const refresh = async (haveRunsChanged) => {
    const { where } = filters;
    const question = JSON.stringify(where);
    const isNew = question !== search.question;
    if (isNew) search = { question };
    const asked = search;
    draw();
    if (!where || !(isNew || (haveRunsChanged && !where.grep))) return;
    Object.assign(asked, await source.find(where).then((ids) => ({ ids: new Set(ids), error: null }), (error) => ({ error })));
    draw();
  };
  const filters = new Filters(source.isLive, () => refresh(false));
  fill(main, h("div.sheet", h("div.heading", h("h1", "Runs"), count), filters.element, table));
  nameTab("Runs");
  addEventListener("beforeprint", () => ((limit = Infinity), draw()), { signal });

  for await (const all of source.runs(signal)) {
    runs = all.toReversed().sort((a, b) => millisecondsOf(b.started) - millisecondsOf(a.started));
    filters.offer(runs);
    await refresh(true);
  }
}

/** Retention leaves a run's salt. */
export const erasedChip = ({ erased }) => erased?.length > 0 && chip("quiet", erased.includes("salt") ? "content erased" : "erased by retention");

function line(run, { isLive }) {
  const isSigners = run.origin === "signer";
  const open = isSigners ? "" : isLive ? chip("good.live", "live") : chip("warn", "still open");
  const notes = [
    run.findings > 0 && chip("warn", counted(run.findings, "finding")),
    run.incidents > 0 && chip("warn", counted(run.incidents, "incident")),
    run.denied > 0 && chip("bad", `${number(run.denied)} denied`),
    run.failed > 0 && chip("bad", `${number(run.failed)} failed`),
    run.gaps > 0 && chip("warn", counted(run.gaps, "gap")),
    run.asked > 0 && chip("warn", `${number(run.asked)} held`),
    run.flagged > 0 && chip("warn", `${number(run.flagged)} flagged`),
    run.scrubbed > 0 && chip("secret", "secrets"),
    run.late > 0 && chip("warn", `${number(run.late)} late`),
    words(run.principal).startsWith("user:") && chip("quiet", words(run.principal)),
    erasedChip(run),
    run.origin === "import" && chip("quiet", "imported"),
    run.replay_of && chip("quiet", `replay of ${shortId(run.replay_of)}`),
  ];
  return h(
    "a.line",
    { href: runLink(run.run_id) },
    h("time", minute(run.started)),
    h("span.project", h("b", titleOf(run)), h("span.muted", words(run.cwd)), run.title && h("div.title", marked(run.title))),
    h("span", words(run.agent)),
    h("span", run.ended ? duration(millisecondsOf(run.ended) - millisecondsOf(run.started)) : open),
    h("span", number(run.calls)),
    h("span.chips", notes),
    h("code.muted", shortId(run.run_id)),
  );
}

function noRuns() {
  const advice = "Run `hushtrail setup` and use your agent: its runs appear here as they happen. Or record the transcripts that it already has, with `hushtrail import`.";
  return empty("No runs yet", withCode(advice));
}
