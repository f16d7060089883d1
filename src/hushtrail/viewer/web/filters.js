// The filters of the list of runs. They are kept in the address, so they last as long as it does.

import { fill, h } from "./dom.js";
import { day, joined, titleOf, words } from "./words.js";

const OUTCOMES = {
  failed: "With a failed call",
  denied: "With a denied call",
  asked: "With a held call",
  flagged: "With a flagged call",
  findings: "With findings",
  clean: "All calls allowed",
};
// Only the signer can answer these.
const SIGNER_TEXTS = { file: "File or folder", command: "Command contains", grep: "Content contains", rule: "Rule id", principal: "Recorded by" };
const SIGNER_OUTCOMES = ["denied", "flagged"]; // it also knows of refusals at a prompt, and of hindsight

const placeOf = (run) => words(run.repo || run.cwd);

export class Filters {
  #controls = {};

  /** `onChange` is called when a person has changed one. */
  constructor(hasSigner, onChange) {
    this.hasSigner = hasSigner;
    const kept = new URLSearchParams(location.hash.split("?")[1]);
    this.chosen = Object.fromEntries([...kept].filter(([name]) => name !== "grep"));
    const control = (tag, name, label, attributes, event = "input") => {
      const element = h(tag, { "aria-label": label, ...attributes });
      element.addEventListener(event, () => {
        this.chosen[name] = element.type === "checkbox" ? (element.checked ? "yes" : "") : element.value.trim();
        this.#keep();
        onChange();
      });
      const value = this.chosen[name] ?? "";
      return (this.#controls[name] = Object.assign(element, attributes?.type === "checkbox" ? { checked: !!value } : { value }));
    };
    const text = ([name, label]) => control("input", name, label, { type: "text", placeholder: label }, "change");
    const search = control("input", "search", "Search runs", { type: "search", placeholder: "Search runs" });
    const menus = [control("select", "agent", "Agent"), control("select", "place", "Repository"), control("select", "decision", "Decision")];
    const dates = [h("label", "From", control("input", "from", "From", { type: "date" })), h("label", "to", control("input", "to", "To", { type: "date" }))];
    const here = control("input", "here", "Started here", { type: "checkbox" });
    const more = [Object.entries(SIGNER_TEXTS).map(text), h("label", { title: "In or below the folder where the viewer was started" }, here, "Started here")];
    this.element = h("div", { hidden: "" }, h("div.toolbar", search, menus, dates), hasSigner && h("div.toolbar", more));
  }

  /** Not what is sought in the vault: a browser writes its addresses to disk. */
  #keep() {
    const query = new URLSearchParams(Object.entries(this.chosen).filter(([name, value]) => value && name !== "grep"));
    history.replaceState(null, "", query.size ? `#/?${query}` : "#/");
  }

  offer(runs) {
    const distinct = (of) => [...new Set(runs.map(of))].filter(Boolean).sort().map((each) => [each, each]);
    this.#fillMenu("agent", "Any agent", distinct((run) => words(run.agent)));
    this.#fillMenu("place", "Any repository", distinct(placeOf));
    this.#fillMenu("decision", "Any outcome", Object.entries(OUTCOMES));
    this.element.hidden = !runs.length;
  }

  #fillMenu(name, any, options) {
    const [menu, chosen] = [this.#controls[name], this.chosen[name] ?? ""];
    const all = new Map([["", any], [chosen, chosen || any], ...options]); // a filter in force is always in sight
    if (menu.length === all.size) return; // filling it anew would close it
    fill(menu, [...all].map(([value, text]) => Object.assign(h("option", text), { value }))).value = chosen;
  }

  /** What to ask the signer, or null. */
  get where() {
    const { decision, here } = this.chosen;
    const texts = Object.keys(SIGNER_TEXTS).map((name) => [name, this.chosen[name]]);
    const given = [...texts, ["here", !!here], [decision, SIGNER_OUTCOMES.includes(decision)]].filter(([, value]) => value);
    return this.hasSigner && given.length ? Object.fromEntries(given) : null;
  }

  /** By all but `where`. */
  admits(run) {
    const { search = "", agent, place, decision, from, to } = this.chosen;
    const text = joined([run.title, titleOf(run), run.run_id, run.agent, run.origin, run.cwd, run.repo, run.principal].map(words), " ").toLowerCase();
    const isLeftToSigner = this.hasSigner && SIGNER_OUTCOMES.includes(decision);
    const isClean = !run.denied && !run.asked && !run.flagged;
    return (
      search.toLowerCase().split(/\s+/).every((word) => text.includes(word)) &&
      (!agent || words(run.agent) === agent) &&
      (!place || placeOf(run) === place) &&
      (!decision || isLeftToSigner || (decision === "clean" ? isClean : run[decision] > 0)) &&
      (!from || day(run.started) >= from) &&
      (!to || day(run.started) <= to)
    );
  }
}
