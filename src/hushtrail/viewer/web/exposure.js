// The page of the secrets that agents saw or sent. It knows their names and kinds, never values.

import { marked } from "./content.js";
import { chip, empty, fill, h } from "./dom.js";
import { runLink } from "./links.js";
import { nameTab } from "./shell.js";
import { counted, minute, oneLine, plain, shortId } from "./words.js";

const UNNAMED = new Map([
  ["assignment", "A password or token"],
  ["learned", "A secret that stood without its name"],
]);
const PLACES = { prompt: "your prompt", message: "the model's message", tool: "a call" };

export async function showExposure(main, source) {
  const report = h("div", empty("Reading the runs…"));
  const about = "Seen: given to the model. Sent: written by it. Either way its provider has had the value, so rotate it. Then hushtrail exposure --rotated ENTRY takes it off this list.";
  fill(main, h("div.sheet", h("div.heading", h("h1", "Exposure"), h("p.muted", about)), report));
  nameTab("Exposure");
  const { runs, entries } = await source.exposure();
  const nothing = runs
    ? empty("No secret to rotate", `The scrub found none in ${counted(runs, "run")}.`)
    : empty("No runs yet", h("code.command", "hushtrail import"), " records the transcripts that your agents already have.");
  fill(report, entries.length ? entries.map(secret) : nothing);
}

function secret({ entry, kind, names, places, records }) {
  const title = names.length ? names.map(oneLine).join(", ") : (UNNAMED.get(kind) ?? plain(kind));
  return h(
    "section.table.exposure",
    h("h2", title, names.length ? chip("secret", plain(kind)) : [], h("code.muted", `entry ${entry}`)),
    places.map((place, i) => [placeLine(place, records[i][0]), records[i].length > 1 && eachRun(records[i])]),
  );
}

function placeLine(place, latest) {
  return h(
    "a.line",
    { href: runLink(latest.run_id, latest.run_seq), title: `First on ${minute(place.first)}` },
    h("span", chip(place.direction === "sent" ? "warn" : "quiet", place.direction)),
    h("code", marked(oneLine(place.subject ?? PLACES[place.where] ?? place.where))),
    h("span.muted", place.directory),
    h("span", counted(place.runs, "run")),
    h("time", minute(place.last)),
    h("code.muted", shortId(latest.run_id)),
  );
}

function eachRun(records) {
  const item = ({ run_id, run_seq, time }) => h("li", h("a", { href: runLink(run_id, run_seq) }, h("code", shortId(run_id))), " ", h("time", minute(time)));
  return h("details", h("summary.muted", `Each of these ${counted(records.length, "run")}`), h("ul", records.map(item)));
}
