// Show content, with each scrubbed span marked by its kind, and fetch it only when asked to.

import { fill, h } from "./dom.js";
import { counted, joined, list, plain, size, words } from "./words.js";

const MARKER = /\[REDACTED:([a-z0-9_]{1,32})\]/;
const FIRST_CHARACTERS = 50_000;
// As `show --content` leaves them out. Never of a command, in which they could hide something.
const COLOURS = /\x1b\[[0-9;:?]*[mKGhl]/g;
const LINE_END = /\r+\n?/g;
const PATCH = /^(?:\*\*\* Begin Patch|@@ -\d)/m;
const SIGNS = { "+": ".good", "-": ".bad" };
const STATES = new Map([
  ["not_retained", "The vault did not keep this."],
  ["too_large", "This was too large for the vault to keep."],
  ["erased", "This has been erased."],
]);

export function marked(text) {
  const mark = (kind) => h("mark", { "data-kind": kind, title: "Scrubbed before it was recorded" }, plain(kind));
  return text.split(MARKER).map((part, i) => (i % 2 ? mark(part) : part));
}

/** A block of text. Unless it must be `whole`, a long one waits for a click. */
export function block(text, whole = false, draw = marked) {
  const element = h("pre", { tabindex: 0 });
  const show = (length) => {
    const rest = text.length - length;
    const more = rest > 0 && h("button", { onclick: () => show(Infinity) }, `Show ${counted(rest, "more character")}`);
    return fill(element, draw(text.slice(0, length)), more);
  };
  return show(whole ? Infinity : FIRST_CHARACTERS);
}

const clean = (text) => text.replace(COLOURS, "").replace(LINE_END, "\n");
const diffLines = (text) => text.split(/(?<=\n)/).map((line) => h(`span.change${SIGNS[line[0]] ?? ""}`, marked(line)));
const diffBlock = (text) => block(text, false, diffLines);
export const cleanBlock = (text) => (PATCH.test(text) ? diffBlock : block)(clean(text));

/** An object is shown by field, so that its texts keep their lines. `draw` makes a block of each. */
export function value(content, draw) {
  const textOf = (each) => (typeof each === "string" ? each : JSON.stringify(each, null, 2));
  if (typeof content !== "object" || !content || Array.isArray(content)) return draw(textOf(content));
  return Object.entries(content).map(([name, each]) => [h("div.field", marked(name)), draw(textOf(each))]);
}

/** The value that a record holds itself under `content_capture: full`. */
function inClear({ text, json }) {
  try {
    return json === true ? JSON.parse(text) : words(text);
  } catch {
    return words(text);
  }
}

/** What a prompt or a reply says in clear, out of its transcript's envelope. */
export function speech(body) {
  const said = (each, depth) => {
    if (typeof each === "string") return each;
    const within = (part) => said(part?.text ?? part?.thinking ?? part?.message ?? part?.payload ?? part?.content ?? part?.parts, depth - 1);
    return depth ? joined(list(each).map(within), "\n") : "";
  };
  return body?.text == null ? "" : clean(said(inClear(body), 6));
}

/** The sections for one record's contents. `fetchItem` is absent where there is no vault. */
export function contents(event, row, fetchItem) {
  const { type, data } = event;
  const fromVault = (title, body, source, call) => sealed(title, body, row, event.run_seq, fetchItem && (() => fetchItem(source.run_seq, call?.run_seq)));
  if (type === "tool.call") {
    // A call that no policy decided on keeps its arguments itself, or else the message that asked for it does.
    const source = data.content ? event : data.late && row.askedIn;
    return [...inputs(data), fetchItem && source && fromVault("Arguments", {}, source, event)];
  }
  if (type === "policy.decision") return [fetchItem && fromVault("Arguments", {}, event, row.last("tool.call"))];
  const texts = ["request", "response"].filter((name) => data[name]?.text != null);
  if (texts.length) return texts.map((name) => readable(name, data[name]));
  const [title, body] = data.output ? ["Result", data.output] : ["Content", data.content];
  if (!body) return [];
  if (body.text == null) return [fromVault(title, body, event)];
  const said = ["user.prompt", "model.message"].includes(type) && speech(body);
  return [said ? h("section", heading(title, body), block(said)) : readable(title, body)];
}

const heading = (title, body) => h("h3", title, h("small", size(body.size)));
const readable = (title, body) => h("section", heading(title, body), value(inClear(body), cleanBlock));

function inputs(call) {
  const texts = new Map(list(call.inputs).filter((input) => input?.text != null).map((input) => [words(input.name), input]));
  const old = [...texts.keys()].find((name) => name.startsWith("old") && texts.has(`new${name.slice(3)}`));
  const pair = old ? [old, `new${old.slice(3)}`] : [];
  const lines = (name) => (texts.get(name).text === "" ? [] : clean(words(texts.get(name).text)).split("\n"));
  const others = [...texts].filter(([name]) => !pair.includes(name));
  return [old && h("section", h("h3", "Edit"), diffBlock(diff(...pair.map(lines)))), others.map(([name, input]) => readable(name, input))];
}

/** All between the lines that both begin and end with counts as changed. */
function diff(before, after) {
  const most = Math.min(before.length, after.length);
  let [head, tail] = [0, 0];
  while (head < most && before[head] === after[head]) head++;
  while (head + tail < most && before.at(-1 - tail) === after.at(-1 - tail)) tail++;
  const signed = (sign, lines, from, to) => lines.slice(from, to).map((line) => sign + line);
  const end = before.length - tail;
  return [signed(" ", before, 0, head), signed("-", before, head, end), signed("+", after, head, after.length - tail), signed(" ", before, end)].flat().join("\n");
}

/** The viewer's server has made a vault item readable. */
function itemSections({ sections, state }) {
  if (!sections) return h("p.muted", STATES.get(state) ?? words(state));
  if (!sections.length) return h("p.muted", "There is no more to it than the records show.");
  const isTitled = (title) => title && !["result", "arguments"].includes(title);
  return sections.map(({ title, text, form }) => [isTitled(title) && h("div.field", marked(title)), form === "diff" ? diffBlock(text) : block(text)]);
}

function sealed(title, body, row, seq, fetchItem) {
  const section = h("section", { tabindex: -1 });
  const show = (...children) => fill(section, heading(title, body), ...children);
  const { fetched } = row; // an erasure replaces it, so that a late answer is not kept
  const open = async () => {
    section.focus();
    show(h("p.muted", "Reading…"));
    try {
      fetched.set(seq, await fetchItem());
      show(itemSections(fetched.get(seq)));
    } catch (error) {
      show(h("p.trouble", { role: "alert" }, error.message), offer);
    }
  };
  const button = h("button", { onclick: open }, `Show ${title.toLowerCase()}`);
  const offer = h("p.offer", button, h("span.muted", "Each look is signed into the ledger."));
  if (!fetchItem) return show(h("p.muted", "The bundle holds only a commitment to this."));
  return show(fetched.has(seq) ? itemSections(fetched.get(seq)) : offer);
}
