// A list of any length, of which only the rows in sight are in the page.

import { h } from "./dom.js";

const SPARE_ROWS = 10;

export class Scroller {
  rows = [];
  selected = null;
  isGrowing = false;
  #height = 0;
  #rowHeight = 30; // run.css decides, by the list's width
  #drawn = new Map(); // by index
  #canvas = h("div.canvas", { role: "presentation" });

  constructor(draw, onSelect) {
    Object.assign(this, { draw, onSelect });
    const attributes = { role: "listbox", tabindex: 0, "aria-label": "Timeline" };
    const events = { onscroll: () => this.#paint(), onkeydown: (event) => this.#onKey(event) };
    this.element = h("div.scroller", { ...attributes, ...events }, this.#canvas);
    new ResizeObserver(() => this.#onResize()).observe(this.element);
  }

  get isAtEnd() {
    const { scrollTop, clientHeight, scrollHeight } = this.element;
    return scrollHeight - scrollTop - clientHeight < this.#rowHeight;
  }

  scrollToEnd() {
    this.element.scrollTop = this.element.scrollHeight;
  }

  /** Take these rows, any of which may have changed. */
  show(rows) {
    this.rows = rows;
    this.#rowHeight = this.#measured();
    this.#canvas.style.height = `${rows.length * this.#rowHeight}px`;
    this.#canvas.replaceChildren();
    this.#drawn.clear();
    this.#paint();
  }

  select(row) {
    if (this.#measured() !== this.#rowHeight) this.show(this.rows);
    this.selected = row;
    const top = this.rows.indexOf(row) * this.#rowHeight;
    const { scrollTop, clientHeight } = this.element;
    if (top >= 0) {
      const nearest = Math.min(top, Math.max(scrollTop, top + this.#rowHeight - clientHeight));
      const isFar = Math.abs(nearest - scrollTop) > 2 * this.#rowHeight;
      this.element.scrollTop = isFar ? top - clientHeight / 3 : nearest;
    }
    this.#paint();
  }

  /** A held call takes room above the list. Whoever was following its end still is. */
  #onResize() {
    const { scrollTop, clientHeight, scrollHeight } = this.element;
    if (this.isGrowing && !this.selected && scrollHeight - scrollTop - this.#height < this.#rowHeight) this.scrollToEnd();
    this.#height = clientHeight;
    if (this.#measured() === this.#rowHeight) return this.#paint();
    const first = this.element.scrollTop / this.#rowHeight;
    this.show(this.rows);
    this.element.scrollTop = first * this.#rowHeight;
  }

  #measured() {
    return parseInt(getComputedStyle(this.element).getPropertyValue("--row"), 10) || this.#rowHeight;
  }

  #paint() {
    const { scrollTop, clientHeight } = this.element;
    const first = Math.max(0, Math.floor(scrollTop / this.#rowHeight) - SPARE_ROWS);
    const end = Math.min(this.rows.length, Math.ceil((scrollTop + clientHeight) / this.#rowHeight) + SPARE_ROWS);
    for (const [index, element] of this.#drawn) {
      if (index >= first && index < end) continue;
      element.remove();
      this.#drawn.delete(index);
    }
    this.element.removeAttribute("aria-activedescendant");
    // From the end, so that the page's order stays that of the list.
    for (let index = end - 1; index >= first; index--) {
      if (!this.#drawn.has(index)) this.#insert(index);
      const isSelected = this.rows[index] === this.selected;
      this.#drawn.get(index).ariaSelected = isSelected;
      if (isSelected) this.element.setAttribute("aria-activedescendant", `row-${index}`);
    }
  }

  #insert(index) {
    const row = this.rows[index];
    const element = this.draw(row, this.#rowHeight);
    Object.assign(element, { id: `row-${index}`, role: "option", ariaPosInSet: index + 1, ariaSetSize: this.rows.length });
    element.style.top = `${index * this.#rowHeight}px`;
    // On the press, since a live run may draw the row anew before the release.
    element.addEventListener("mousedown", (event) => event.target.closest("a") || this.onSelect(row));
    this.#canvas.insertBefore(element, this.#drawn.get(index + 1) ?? null);
    this.#drawn.set(index, element);
  }

  #onKey(event) {
    const page = Math.floor(this.element.clientHeight / this.#rowHeight) - 1;
    const steps = { ArrowDown: 1, j: 1, ArrowUp: -1, k: -1, PageDown: page, PageUp: -page, End: Infinity, Home: -Infinity };
    if (!(event.key in steps) || event.ctrlKey || event.metaKey || event.altKey || !this.rows.length) return;
    event.preventDefault();
    const selected = this.rows.indexOf(this.selected);
    const from = selected >= 0 ? selected : Math.ceil(this.element.scrollTop / this.#rowHeight) - 1;
    this.onSelect(this.rows[Math.max(0, Math.min(this.rows.length - 1, from + steps[event.key]))]);
  }
}
