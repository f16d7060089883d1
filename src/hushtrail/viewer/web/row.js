// Draw one row of the timeline.

import { marked } from "./content.js";
import { describe } from "./describe.js";
import { chip, h, svg } from "./dom.js";
import { linked } from "./links.js";
import { clock, counted, duration, oneLine, timeOf, zoned } from "./words.js";

const LANE_WIDTH = 14;
const COLOURS = 4;
const FULL_BAR_MS = 300_000;

export const laneClass = (subagent) => (subagent ? `lane${subagent.number % COLOURS}` : "main");

/** Without a `height` it is for paper, and takes as many lines as it needs. */
export function drawRow(row, timeline, height) {
  const { label, subject, aside, isCode, tone, isAlarm, linksTo, chips } = describe(row);
  const [time, fitted] = [timeOf(row.event), height ? oneLine : (text) => text];
  const text = fitted(shortened(subject, timeline.start.cwd));
  return h(
    `div.row.${isAlarm ? "alarm" : row.isCall ? "call" : "event"}.${tone || "plain"}`,
    h("time", { title: zoned(clock(time), time) }, clock(time)),
    height && lanes(row, timeline.width, height),
    h("span.label", label),
    h(
      "span.what",
      row.subagent && h(`span.who.${laneClass(row.subagent)}`, row.subagent.name),
      h(isCode ? "code" : "span.subject", linksTo ? linked(text, linksTo, marked) : marked(text)),
      aside && h("span.aside", fitted(aside)),
    ),
    h(
      "span.chips",
      row.findings.length > 0 && chip("warn", counted(row.findings.length, "finding")),
      row.event?.data?.recorded_late === true && chip("warn", "late"),
      row.scrubbed > 0 && chip("secret", `${row.scrubbed} scrubbed`),
      chips.map(([chipTone, text]) => chip(chipTone, text)),
    ),
    h("span.took", duration(row.ms), bar(row.ms)),
  );
}

/** A path within the run's directory, without that directory. */
export function shortened(text, directory) {
  const isWithin = typeof directory === "string" && directory.length > 1 && text.startsWith(`${directory}/`);
  return isWithin ? text.slice(directory.length + 1) : text;
}

/** On a logarithmic scale, since calls take from a millisecond to many minutes. */
function bar(ms) {
  const element = h("i");
  const share = Math.log10(1 + ms / 100) / Math.log10(1 + FULL_BAR_MS / 100);
  element.style.width = ms >= 0 ? `${Math.max(4, Math.min(100, 100 * share))}%` : "0";
  return h("span.bar", element);
}

function lanes(row, width, height) {
  const x = (lane) => LANE_WIDTH * (lane + 0.5);
  const middle = height / 2;
  const paths = row.lanes.flatMap((subagent, lane) => {
    if (lane > 0 && !subagent) return [];
    const [isOwn, here] = [lane === row.lane, x(lane)];
    const above = isOwn && row.opens ? `M${x(row.from)} 0Q${x(row.from)} ${middle} ${here} ${middle}` : `M${here} 0V${middle}`;
    const below = isOwn && row.closes ? `Q${x(0)} ${middle} ${x(0)} ${height}` : `V${height}`;
    return [svg("path", { class: laneClass(subagent), d: above + below })];
  });
  const dot = svg("circle", { class: laneClass(row.subagent), cx: x(row.lane), cy: middle, r: row.isCall ? 3.5 : 2.5 });
  return svg("svg", { class: "lanes", width: LANE_WIDTH * width, height, "aria-hidden": true }, ...paths, dot);
}
