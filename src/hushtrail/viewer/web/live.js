// Start the live viewer.

import { showBlame } from "./blame.js";
import { fill, h, withCode } from "./dom.js";
import { showExposure } from "./exposure.js";
import { showHeld } from "./held.js";
import { showRun } from "./run.js";
import { showRuns } from "./runs.js";
import { Shell } from "./shell.js";
import { SignerSource } from "./signer.js";

const shell = new Shell();
const trouble = h("p.trouble.notice", { role: "alert" });
const held = h("section", { "aria-label": "Held calls", "aria-live": "polite" });
let said = "";
const source = new SignerSource((message) => {
  if (message !== said) fill(trouble, (said = message) && h("span", withCode(message)));
});

shell.offer({ Runs: "#/", Exposure: "#/exposure", Blame: "#/blame" });
fill(shell.banner, trouble, held);
showHeld(held, source);
shell.show((main, signal, page, run, seq) => {
  if (page === "run") return showRun(main, source, signal, run, parseInt(seq, 10));
  if (page === "blame") return showBlame(main, source, run);
  return page === "exposure" ? showExposure(main, source) : showRuns(main, source, signal);
});
