// The list of runs, with its search and filters.

import { chip, empty, fill, h, refill, withCode } from "./dom.js";
import { runLink } from "./shell.js";
import { counted, day, duration, joined, millisecondsOf, minute, number, titleOf } from "./words.js";
import { shortId, words } from "./words.js";

const PAGE = 200;
const DECISIONS = { denied: "With a denied call", asked: "With a held call", flagged: "With a flagged call", clean: "All calls allowed" };
const chosen = { search: "", agent: "", place: "", decision: "", from: "", to: "" }; // outlives the page

const placeOf = (run) => words(run.repo || run.cwd);

export async function showRuns(main, source, signal) {
  let [runs, limit] = [[], PAGE];
  const [table, count] = [h("div.table.runs"), h("span.muted", { role: "status" })];
  const draw = () => {
    const found = runs.filter(isChosen);
    const more = h("button.more", { onclick: () => ((limit += PAGE), draw()) }, "Show more");
    fill(count, found.length < runs.length ? `${number(found.length)} of ${number(runs.length)}` : number(runs.length));
    if (!runs.length) return fill(table, noRuns());
    if (!found.length) return fill(table, empty("No run matches", "Try fewer words, or clear a filter."));
    const titles = ["Started", "Project", "Agent", "Lasted", "Calls", "Notes", "Run"];
    refill(table, h("div.titles", titles.map((title) => h("span", title))), found.slice(0, limit).map((run) => line(run, source)), found.length > limit && more);
  };
  const control = (tag, name, label, attributes) => {
    const oninput = () => ((chosen[name] = element.value), draw());
    const element = h(tag, { "aria-label": label, oninput, ...attributes });
    return Object.assign(element, { value: chosen[name] });
  };
  const menus = { agent: control("select", "agent", "Agent"), place: control("select", "place", "Repository"), decision: control("select", "decision", "Decision") };
  const offer = (name, any, options) => {
    if (menus[name].length === options.length + 1) return; // filling it anew would close it
    const items = [["", any], ...options].map(([value, text]) => Object.assign(h("option", text), { value }));
    fill(menus[name], items).value = chosen[name];
  };
  const toolbar = h(
    "div.toolbar",
    control("input", "search", "Search runs", { type: "search", placeholder: "Search runs" }),
    Object.values(menus),
    h("label", "From", control("input", "from", "From", { type: "date" })),
    h("label", "to", control("input", "to", "To", { type: "date" })),
  );
  fill(main, h("div.sheet", h("div.heading", h("h1", "Runs"), count), toolbar, table));
  document.title = "Runs · Hushtrail";

  for await (const all of source.runs(signal)) {
    runs = all.toReversed().sort((a, b) => millisecondsOf(b.started) - millisecondsOf(a.started));
    const distinct = (of) => [...new Set(runs.map(of))].filter(Boolean).sort().map((each) => [each, each]);
    offer("agent", "Any agent", distinct((run) => words(run.agent)));
    offer("place", "Any repository", distinct(placeOf));
    offer("decision", "Any decision", Object.entries(DECISIONS));
    toolbar.hidden = !runs.length;
    draw();
  }
}

function isChosen(run) {
  const { search, agent, place, decision, from, to } = chosen;
  const text = joined([titleOf(run), run.run_id, run.agent, run.origin, run.cwd, run.repo, run.principal].map(words), " ").toLowerCase();
  const isClean = !run.denied && !run.asked && !run.flagged;
  return (
    search.toLowerCase().split(/\s+/).every((word) => text.includes(word)) &&
    (!agent || words(run.agent) === agent) &&
    (!place || placeOf(run) === place) &&
    (!decision || (decision === "clean" ? isClean : run[decision] > 0)) &&
    (!from || day(run.started) >= from) &&
    (!to || day(run.started) <= to)
  );
}

/** Retention leaves a run's salt. */
export const erasedChip = ({ erased }) => erased?.length > 0 && chip("quiet", erased.includes("salt") ? "content erased" : "erased by retention");

function line(run, { isLive }) {
  const isSigners = run.origin === "signer";
  const open = isSigners ? "" : isLive ? chip("good.live", "live") : chip("warn", "still open");
  const notes = [
    run.incidents > 0 && chip("bad", counted(run.incidents, "incident")),
    run.denied > 0 && chip("bad", `${number(run.denied)} denied`),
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
    h("span.project", h("b", titleOf(run)), h("span.muted", words(run.cwd))),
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
