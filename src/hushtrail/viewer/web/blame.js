// The page that says which run wrote each line of a file. A run's label leads to its prompt.

import { marked } from "./content.js";
import { empty, fill, h, withCode } from "./dom.js";
import { runLink } from "./links.js";
import { nameTab } from "./shell.js";
import { counted, minute, shortId } from "./words.js";

export async function showBlame(main, source, path = "") {
  const report = h("div");
  const input = h("input", { type: "text", value: path, placeholder: "src/app.py", "aria-label": "File" });
  const open = () => (location.hash = `#/blame/${encodeURIComponent(input.value.trim().toWellFormed())}`);
  input.addEventListener("keydown", (event) => event.key === "Enter" && open());
  const about = "Name a file of the repository in which the viewer was started. A run's label leads to its prompt.";
  const heading = h("div.heading", h("h1", "Blame"), h("p.muted", about));
  fill(main, h("div.sheet", heading, h("div.toolbar", input, h("button", { onclick: open }, "Blame")), report));
  nameTab("Blame");
  if (!path) return input.focus();
  try {
    const lines = await source.blame(path);
    const written = lines.filter((line) => line.run_id).length;
    const share = h("p.muted", `Runs wrote ${written.toLocaleString("en")} of ${counted(lines.length, "line")}.`);
    fill(report, h("section.table.blame", share, stretches(lines).map(stretch)));
  } catch (error) {
    fill(report, empty("This file cannot be blamed", withCode(error.message)));
  }
}

/** Neighbouring lines that one prompt led to. */
function stretches(lines) {
  const found = [];
  for (const line of lines) {
    const last = found.at(-1)?.[0];
    if (last && last.run_id === line.run_id && last.prompt_seq === line.prompt_seq) found.at(-1).push(line);
    else found.push([line]);
  }
  return found;
}

function stretch(lines) {
  const [{ run_id, agent, model, time, prompt_seq, run_seq }] = lines;
  const label = run_id
    ? h("a", { href: runLink(run_id, prompt_seq ?? run_seq) }, h("code", shortId(run_id)), " ", agent, h("div.muted", model, " ", minute(time)))
    : h("span.muted", "No run");
  const code = lines.map(({ line, text, inferred }) => h("div", h("span.number", { title: inferred && "Only likely: the run wrote an equal line" }, line, inferred && "~"), marked(text)));
  return h(run_id ? "div.stretch.written" : "div.stretch", label, h("code", code));
}
