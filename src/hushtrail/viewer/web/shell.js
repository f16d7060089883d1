// What is around every page: the top bar, the keys that work everywhere, and the address.

import { empty, escaped, fill, h, svg, withCode } from "./dom.js";
import { joined } from "./words.js";

const title = { name: document.title, alert: "" };

/** The tab's title: the page's `name`, after an `alert` that outlasts the page. */
export function setTitle(parts) {
  const { name, alert } = Object.assign(title, parts);
  document.title = escaped(joined([alert, name], " · "));
}

export const nameTab = (name) => setTitle({ name: `${name} · Hushtrail` });

export class Shell {
  banner = h("div.banner");
  main = h("main");
  #leaving = new AbortController();
  #nav = h("nav");

  constructor(...extras) {
    const theme = h("button.plain", { onclick: switchTheme, "aria-label": "Switch between light and dark" }, h("span.half"));
    // A page that a browser has saved holds what it showed then, such as an old verdict.
    document.body.replaceChildren(h("header.top", h("a.brand", { href: "#/" }, logo(), "Hushtrail"), this.#nav, extras, theme), this.banner, this.main);
    addEventListener("hashchange", () => this.show(this.route));
    addEventListener("keydown", onKey);
  }

  /** Put these addresses into the top bar, by name. */
  offer(links) {
    fill(this.#nav, Object.entries(links).map(([name, href]) => h("a", { href }, name)));
  }

  /** `route(main, signal, ...the parts of the address)` draws a page, until the signal aborts. */
  async show(route) {
    this.route = route;
    this.#leaving.abort();
    const { signal } = (this.#leaving = new AbortController());
    try {
      const parts = location.hash.split("?")[0].split("/").slice(1).map(decodeURIComponent);
      const current = ["exposure", "blame"].includes(parts[0]) ? `#/${parts[0]}` : "#/";
      for (const link of this.#nav.children) link.ariaCurrent = link.hash === current ? "page" : null;
      await route(this.main, signal, ...parts);
    } catch (error) {
      if (!signal.aborted) fill(this.main, empty("This cannot be shown", withCode(error.message), " ", h("a", { href: "#/" }, "Back to the runs")));
    }
  }
}

function logo() {
  const trail = svg("path", { d: "M5 2v16M5 6c0 4 10 1 10 6" });
  return svg("svg", { viewBox: "0 0 20 20", "aria-hidden": true }, trail, svg("circle", { cx: 15, cy: 14, r: 2 }));
}

function switchTheme() {
  const { style } = document.documentElement;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
}

/** From a search box, the arrow goes on to what was found, and Enter opens the first run of it. */
function leaveSearch(event) {
  const found = document.querySelector("a.line, [role=listbox]");
  event.preventDefault();
  found?.focus();
  if (event.key === "Enter") found?.click();
}

function onKey(event) {
  if (event.target.type === "search" && ["Enter", "ArrowDown"].includes(event.key) && !event.isComposing) return leaveSearch(event);
  if (event.target.matches("input, select, textarea") || event.ctrlKey || event.metaKey || event.altKey) return;
  const step = { j: 1, ArrowDown: 1, k: -1, ArrowUp: -1 }[event.key];
  const lines = [...document.querySelectorAll("a.line")];
  const next = event.key === "/" ? document.querySelector("[type=search]") : lines[lines.indexOf(event.target) + step];
  if (next) {
    event.preventDefault();
    next.focus();
  }
}
