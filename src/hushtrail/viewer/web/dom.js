// The one way in which text reaches the page: as text nodes, with invisible characters spelled out.

// All but tabs, line ends and the two selectors that everyday emoji have.
const INVISIBLE =
  /((?![\t\n\ufe0e\ufe0f])[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}])/u;

function spelled(character) {
  const digits = character.codePointAt(0).toString(16);
  return digits.length > 4 ? `\\u{${digits}}` : `\\u${digits.padStart(4, "0")}`;
}

function nodesOf(child) {
  if (child instanceof Node) return [child];
  if (child == null || child === false || child === "") return [];
  const parts = String(child).split(INVISIBLE);
  return parts.map((part, i) => (i % 2 ? h("span.invisible", spelled(part)) : part));
}

export function escaped(text) {
  const parts = String(text).split(INVISIBLE);
  return parts.map((part, i) => (i % 2 ? spelled(part) : part)).join("");
}

/** Make an element, as in `h("a.link", { href }, "text")`. Empty children are left out. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.className = classes.join(" ");
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value != null && value !== false) element.setAttribute(name, escaped(value));
  }
  return fill(element, ...children);
}

export function fill(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat(Infinity)) {
    for (const node of nodesOf(child)) element.append(node);
  }
  return element;
}

/** Fill an element anew, and keep the keyboard's place within it. */
export function refill(element, ...children) {
  const stops = () => [...element.querySelectorAll("a, button, pre")];
  const place = stops().indexOf(document.activeElement);
  fill(element, ...children);
  if (place >= 0) stops()[place]?.focus({ preventScroll: true });
}

export function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

/** `tone` is one of good, warn, bad, secret and quiet. */
export const chip = (tone, text) => h(`span.chip.${tone}`, text);

/** A message of ours, with what it has in backticks as code. */
export const withCode = (text) => text.split(/`([^`]+)`/).map((part, i) => (i % 2 ? h("code.command", part) : part));

export const empty = (title, ...advice) => h("div.empty", h("h2", title), h("p", ...advice));

export function facts(pairs) {
  const known = Object.entries(pairs).filter(([, value]) => value);
  return h("dl.facts", known.map(([name, value]) => [h("dt", name), h("dd", value)]));
}
