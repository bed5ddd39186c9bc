// A camera's last week, as a column for each hour.

/** @import { Timeline } from "../../api/fleet.js" */

import { BLUE, INK, ORANGE, PALE_GREY } from "../../colours.js";
import { h, svg } from "../../dom.js";
import { note, swatch } from "../../parts/blocks.js";

/**
 * From the bottom of a column up.
 * @type {{ name: "observed" | "blind" | "down", colour: string }[]}
 */
const PARTS = [
  { name: "observed", colour: BLUE },
  { name: "blind", colour: ORANGE },
  { name: "down", colour: INK },
];
const MINUTES_IN_AN_HOUR = 60;
const TIME_OF_DAY = / \d\d:\d\d$/;

export function timelineLegend() {
  return [PARTS.map(({ name, colour }) => swatch(colour, name)), swatch(PALE_GREY, "no footage")];
}

/** @param {Timeline} week */
export function timeline(week) {
  const summary = PARTS.map(({ name }) => `${totalHours(week[name])} h ${name}`).join(", ");
  const lastDay = week.hours.at(-1)?.replace(TIME_OF_DAY, "");
  const attributes = {
    class: "timeline",
    viewBox: `0 0 ${week.hours.length} 1`,
    preserveAspectRatio: "none",
    "shape-rendering": "crispEdges",
    role: "img",
    "aria-label": summary,
  };
  const columns = week.hours.map((_, hour) => column(week, hour));
  return h("div", svg("svg", attributes, columns), note(`Week to ${lastDay}: ${summary}`));
}

/** @param {number[]} shares */
function totalHours(shares) {
  return Math.round(shares.reduce((sum, share) => sum + share, 0));
}

/**
 * @param {Timeline} week
 * @param {number} hour Counted from the start of the week.
 */
function column(week, hour) {
  const blocks = [];
  const phrases = [];
  let top = 1;
  for (const { name, colour } of PARTS) {
    const share = week[name][hour];
    if (share > 0) {
      top -= share;
      blocks.push(svg("rect", { x: hour, y: top, width: 1, height: share, fill: colour }));
      phrases.push(`${Math.round(MINUTES_IN_AN_HOUR * share)} min ${name}`);
    }
  }
  return svg("g", {}, svg("title", {}, `${week.hours[hour]}: ${phrases.join(", ")}`), blocks);
}
