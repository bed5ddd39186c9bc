// The measure along its axis, as a chart and as a table. Each point leads to its clips.

/** @import { Curve } from "../../api/explore.js" */
/** @import { Axis, Trace } from "../../charts.js" */

import { changed } from "../../address.js";
import { aboveEffort, drawChart, effortBars, line, withLowerBounds } from "../../charts.js";
import { GREY, INK, ORANGE, RED, VIOLET } from "../../colours.js";
import { addDays, lastDayOfMonth } from "../../days.js";
import { h } from "../../dom.js";
import { filtersInWords } from "../../filters.js";
import { table } from "../../parts/blocks.js";
import { daysIn } from "../../parts/date-range.js";
import { counted, number, WEEKDAYS, weekday } from "../../words.js";
import { AXIS_TITLES, axisIn, isLowerBound, MEASURE_TITLES, measureIn } from "./measures.js";

/**
 * @typedef {object} FilteredCurve
 * @property {Curve} curve
 * @property {URLSearchParams} filters With those that the server implied.
 */

/**
 * The axes whose steps are numbers, and filters too. The steps of the others are dates.
 * @type {Record<string, Axis>}
 */
const NUMBERED_AXES = {
  day: { tickvals: WEEKDAYS.map((_, index) => index + 1), ticktext: WEEKDAYS },
  hour: { dtick: 2 },
  year: { dtick: 1 },
};

/** @type {{ name: Exclude<keyof Curve, "x">, title: string }[]} */
const EFFORT_COLUMNS = [
  { name: "observed_h", title: "Observed (h)" },
  { name: "murky_h", title: "Of that murky (h)" },
  { name: "night_h", title: "In night mode (h)" },
  { name: "blind_h", title: "Could not see (h)" },
  { name: "clips", title: "Clips" },
  { name: "in_doubt", title: "With the time in doubt" },
];

/**
 * @param {HTMLElement} element
 * @param {FilteredCurve[]} curves That of the page's own filters, and then the pinned ones.
 * @param {URLSearchParams} parameters
 */
export async function drawCurves(element, curves, parameters) {
  const measure = measureIn(parameters);
  const along = axisIn(parameters);
  const [own] = curves;
  const traces = [...curves.map((curve, place) => measureLine(curve, measure, place)), ...effortTraces(own.curve)];
  if (own.curve.in_doubt.some((clips) => clips > 0)) {
    traces.push(doubtRings(own.curve));
  }
  const steps = NUMBERED_AXES[along] ?? { type: "date" };
  const layout = aboveEffort({ measure: MEASURE_TITLES[measure], effort: "Effort (h)", steps });
  const chart = await drawChart(element, traces, layout);
  chart.removeAllListeners("plotly_click");
  chart.on("plotly_click", ({ points: [point] }) => {
    // The traces after the curves all belong to the first.
    const { curve, filters } = curves[point.curveNumber] ?? own;
    location.assign(clipsUrl(filters, along, curve.x[point.pointIndex]));
  });
}

/**
 * @param {FilteredCurve} filtered
 * @param {string} measure
 * @param {number} place
 * @returns {Trace}
 */
function measureLine({ curve, filters }, measure, place) {
  const areLowerBounds = curve.lower_bound_clips.map((clips) => isLowerBound(measure, clips));
  return {
    ...withLowerBounds(line(filtersInWords(filters), curve.x, curve.value, place), areLowerBounds),
    customdata: curve.observed_h,
    hovertemplate: "%{text}%{y:.3~f} from %{customdata:.1f} h<extra></extra>",
  };
}

/**
 * @param {Curve} curve
 * @returns {Trace[]}
 */
function effortTraces(curve) {
  const clearHours = curve.observed_h.map((hours, step) => hours - curve.murky_h[step] - curve.night_h[step]);
  const parts = [
    { name: "Observed", hours: clearHours, colour: GREY },
    { name: "Murky", hours: curve.murky_h, colour: ORANGE },
    ...(hasNightMode(curve) ? [{ name: "Night mode", hours: curve.night_h, colour: VIOLET }] : []),
    { name: "Could not see", hours: curve.blind_h, colour: INK },
  ];
  return parts.map(({ name, hours, colour }) => ({
    ...effortBars(name, curve.x, hours, colour),
    hovertemplate: `%{y:.1f} h ${name.toLowerCase()}<extra></extra>`,
  }));
}

/** @param {Curve} curve */
export function hasNightMode(curve) {
  return curve.night_h.some((hours) => hours > 0);
}

/**
 * Rings around the points that rest on clips whose time is in doubt.
 * @param {Curve} curve
 * @returns {Trace}
 */
function doubtRings(curve) {
  return {
    name: "Time in doubt",
    x: curve.x,
    y: curve.value.map((figure, step) => (curve.in_doubt[step] > 0 ? figure : null)),
    mode: "markers",
    hoverinfo: "skip",
    marker: { symbol: "circle-open", size: 14, color: RED, line: { width: 2 } },
  };
}

/**
 * @param {FilteredCurve} filtered
 * @param {URLSearchParams} parameters
 */
export function curveTable({ curve, filters }, parameters) {
  const measure = measureIn(parameters);
  const along = axisIn(parameters);
  const header = [AXIS_TITLES[along], MEASURE_TITLES[measure], ...EFFORT_COLUMNS.map((column) => column.title)];
  const rows = curve.x.map((x, step) => [
    h("a", { href: clipsUrl(filters, along, x) }, along === "day" ? weekday(x) : x),
    counted(curve.value[step], isLowerBound(measure, curve.lower_bound_clips[step])),
    ...EFFORT_COLUMNS.map((column) => number(curve[column.name][step])),
  ]);
  return h(".one-line-rows", table(header, rows));
}

/**
 * The page of the clips behind one point.
 * @param {URLSearchParams} filters
 * @param {string} along
 * @param {string | number} x
 */
function clipsUrl(filters, along, x) {
  if (Object.hasOwn(NUMBERED_AXES, along)) {
    return `/clips?${changed(filters, { [along]: x })}`;
  }
  const firstDay = String(x);
  const lastDay = lastDayOfStep(firstDay, along);
  // A week or a month can reach beyond the chosen days.
  const chosen = daysIn(filters);
  const start = chosen.start !== "" && chosen.start > firstDay ? chosen.start : firstDay;
  const end = chosen.end !== "" && chosen.end < lastDay ? chosen.end : lastDay;
  return `/clips?${changed(filters, { start, end })}`;
}

/**
 * @param {string} firstDay
 * @param {string} along
 */
function lastDayOfStep(firstDay, along) {
  if (along === "month") {
    return lastDayOfMonth(firstDay);
  }
  return along === "week" ? addDays(firstDay, WEEKDAYS.length - 1) : firstDay;
}
