// The calls that wait for a person. They stand above every page.

import { block, value } from "./content.js";
import { chip, fill, h } from "./dom.js";
import { runLink } from "./links.js";
import { setTitle } from "./shell.js";
import { clock, counted, shortId, zoned } from "./words.js";

const SETTLE_MS = 600;

export async function showHeld(element, source) {
  const cards = new Map(); // kept, so that a half-written reason survives each update
  const sight = watchSight();
  let timer;
  for await (const calls of source.held()) {
    for (const [id, card] of cards) {
      if (calls.some((call) => call.id === id)) continue;
      sight.forget(card);
      card.remove();
      cards.delete(id);
    }
    for (const call of calls.filter(({ id }) => !cards.has(id))) {
      cards.set(call.id, element.appendChild(heldCard(call, source)));
      sight.watch(cards.get(call.id));
    }
    setTitle({ alert: cards.size ? `(${cards.size}) Held` : "" });
    // A card that has just moved under the pointer must not take a click meant for another.
    const enable = (isOn) => element.querySelectorAll("button").forEach((button) => (button.disabled = !isOn));
    enable(false);
    clearTimeout(timer);
    timer = setTimeout(enable, SETTLE_MS, true);
  }
}

/** While a card is off screen, a button floats above the page and leads to it. */
function watchSight() {
  const unseen = new Set();
  const button = document.body.appendChild(h("button.beckon", { hidden: "", onclick: () => [...unseen][0].scrollIntoView({ block: "nearest" }) }));
  const note = (card, isUnseen) => {
    unseen[isUnseen && card.isConnected ? "add" : "delete"](card);
    fill(button, `Show ${counted(unseen.size, "held call")}`).hidden = !unseen.size;
  };
  const observer = new IntersectionObserver((changes) => changes.forEach((change) => note(change.target, !change.isIntersecting)));
  return { watch: (card) => observer.observe(card), forget: (card) => (observer.unobserve(card), note(card, false)) };
}

/** Nothing is cut or scrolled away: an approver must see all that would run. */
function heldCard(call, source) {
  const note = h("input", { placeholder: "Reason (optional)", "aria-label": "Reason", maxlength: 1000 });
  const trouble = h("p.trouble", { role: "alert" });
  const answer = (approve) => async () => {
    try {
      await source.answer(call.id, approve, note.value);
      fill(controls, chip(approve ? "good" : "bad", approve ? "Approved" : "Denied"));
    } catch (error) {
      fill(trouble, error.message);
    }
  };
  const controls = h("div.controls", note, h("button", { onclick: answer(false) }, "Deny"), h("button.primary", { onclick: answer(true) }, "Approve"));
  const where = [" in ", h("a", { href: runLink(call.run_id) }, call.cwd || shortId(call.run_id))];
  return h(
    "article.held",
    h(
      "div.asking",
      h("p", h("b", `${call.agent} wants to use ${call.tool}`), where, h("span.muted", ` · denied at ${zoned(clock(call.expires_at), call.expires_at)} unless you answer`)),
      h("div.arguments", value(call.arguments ?? "(erased)", (text) => block(text, true))),
      call.rules.map((rule) => h("p.muted", `${rule.reason} ${rule.rationale} `, h("code", rule.id))),
      trouble,
    ),
    controls,
  );
}
