// Plotly, loaded only by pages that draw. Times arrive as the site's own, without a zone, and are drawn as they are.

/** @import { Dash, Layout, LayoutAxis, PlotData } from "plotly.js" */

import { BLUE, GREEN, INK, ORANGE, PALE_GREY, PINK, SKY, VERMILION } from "./colours.js";
import { h } from "./dom.js";
import { Problem } from "./parts/problems.js";

/** @typedef {Partial<PlotData>} Trace */
/** @typedef {Partial<LayoutAxis>} Axis */
/** @typedef {(string | number)[]} Steps */
/** @typedef {(number | null)[]} Figures */

const LINE_COLOURS = [BLUE, VERMILION, GREEN, PINK, ORANGE, SKY, "black"];
/** @type {Dash[]} */
const LINE_DASHES = ["solid", "dash", "dot", "dashdot"];
// With more points than this, markers would run together.
const MOST_MARKERS = 400;
const MARKER_SIZE = 5;
const ARROWHEAD_SIZE = 11;
const TRANSLUCENT_SKY = `${SKY}44`;

/** @type {Promise<void> | undefined} */
let plotlyLoaded;

/**
 * @param {HTMLElement} element
 * @param {Trace[]} traces
 * @param {Partial<Layout>} layout
 */
export async function drawChart(element, traces, layout) {
  plotlyLoaded ??= loadPlotly();
  await plotlyLoaded;
  /** @type {Partial<Layout>} */
  const common = {
    margin: { l: 10, r: 10, t: 10, b: 10 },
    font: { family: "system-ui, sans-serif", color: INK },
    hovermode: "x",
    showlegend: true,
    legend: { orientation: "h", x: 0, yref: "container", y: 1, yanchor: "top", traceorder: "normal" },
  };
  return globalThis.Plotly.react(
    element,
    traces,
    { ...common, ...layout },
    { responsive: true, displayModeBar: false },
  );
}

/** @returns {Promise<void>} */
function loadPlotly() {
  return new Promise((resolve, reject) => {
    function giveUp() {
      plotlyLoaded = undefined;
      reject(new Problem("The script that draws charts did not load."));
    }

    document.head.append(h("script", { src: "/plotly.js", onload: resolve, onerror: giveUp }));
  });
}

/**
 * Plotly reads a few HTML tags in labels, links among them.
 * @param {string} text
 */
function escaped(text) {
  return text.replaceAll("&", "&amp;").replaceAll("<", "&lt;");
}

/**
 * @param {string} title
 * @param {Axis} [settings]
 * @returns {Axis}
 */
export function axis(title, settings = {}) {
  return {
    title: { text: escaped(title), standoff: 8, font: { size: 12 } },
    gridcolor: PALE_GREY,
    zeroline: false,
    automargin: true,
    fixedrange: true,
    ...settings,
  };
}

/**
 * The layout of a measure above the effort that it rests on, which `effortBars` draws.
 * @param {object} options
 * @param {string} options.measure
 * @param {string} options.effort
 * @param {Axis} options.steps
 * @returns {Partial<Layout>}
 */
export function aboveEffort({ measure, effort, steps }) {
  return {
    barmode: "stack",
    xaxis: axis("", { ...steps, anchor: "y2" }),
    yaxis: axis(measure, { domain: [0.29, 1], rangemode: "tozero" }),
    yaxis2: axis(effort, { domain: [0, 0.22] }),
  };
}

/**
 * @param {string} name
 * @param {Steps} x
 * @param {Figures} y
 * @param {string} colour
 * @returns {Trace}
 */
export function effortBars(name, x, y, colour) {
  return { name, x, y, type: "bar", yaxis: "y2", marker: { color: colour } };
}

/**
 * @param {string} name
 * @param {Steps} x
 * @param {Figures} y A null leaves a gap.
 * @param {number} [place] Among the chart's lines. Each has its own colour and dashes.
 * @returns {Trace}
 */
export function line(name, x, y, place = 0) {
  const isDense = x.length > MOST_MARKERS;
  return {
    name: escaped(name),
    x,
    y,
    connectgaps: false,
    mode: isDense ? "lines" : "lines+markers",
    marker: { size: MARKER_SIZE },
    line: {
      color: LINE_COLOURS[place % LINE_COLOURS.length],
      dash: LINE_DASHES[place % LINE_DASHES.length],
      width: isDense ? 1.2 : 2,
    },
  };
}

/**
 * Draws the points of a line that are lower bounds as arrowheads, and gives them the text "≥".
 * @param {Trace} trace
 * @param {boolean[]} areLowerBounds
 * @returns {Trace}
 */
export function withLowerBounds(trace, areLowerBounds) {
  if (!areLowerBounds.includes(true)) {
    return { ...trace, text: "" };
  }
  return {
    ...trace,
    mode: "lines+markers",
    text: areLowerBounds.map((isLower) => (isLower ? "≥ " : "")),
    marker: {
      symbol: areLowerBounds.map((isLower) => (isLower ? "triangle-up" : "circle")),
      size: areLowerBounds.map((isLower) => (isLower ? ARROWHEAD_SIZE : MARKER_SIZE)),
    },
  };
}

/**
 * A shaded band. Each unbroken run of limits is a shape of its own, so that a gap stays open.
 * @param {string} name
 * @param {string[]} times
 * @param {([low: number, high: number] | null)[]} limits
 * @returns {Trace}
 */
export function band(name, times, limits) {
  const outline = unbrokenRuns(times, limits).flatMap((run) => {
    const lowerEdge = run.map(({ time, low }) => ({ x: time, y: low }));
    const upperEdge = run.map(({ time, high }) => ({ x: time, y: high }));
    return [...lowerEdge, ...upperEdge.reverse(), { x: null, y: null }];
  });
  return {
    name,
    x: outline.map((point) => point.x),
    y: outline.map((point) => point.y),
    mode: "none",
    fill: "toself",
    fillcolor: TRANSLUCENT_SKY,
    hoverinfo: "skip",
  };
}

/**
 * @param {string[]} times
 * @param {([low: number, high: number] | null)[]} limits
 */
function unbrokenRuns(times, limits) {
  /** @type {{ time: string, low: number, high: number }[][]} */
  const runs = [[]];
  for (const [index, pair] of limits.entries()) {
    if (pair) {
      const [low, high] = pair;
      runs[runs.length - 1].push({ time: times[index], low, high });
    } else {
      runs.push([]);
    }
  }
  return runs;
}
