// What an alert rests on: the camera's view, and the metric against its normal range.

/** @import { Shape } from "plotly.js" */
/** @import { AlertDetail } from "../../api/alerts.js" */
/** @import { Series } from "../../api/tanks.js" */

import { clipPageUrl } from "../../api/clips.js";
import { axis, band, drawChart, line } from "../../charts.js";
import { RED } from "../../colours.js";
import { h, show } from "../../dom.js";
import { metricTitle } from "../../metrics.js";
import { card, note } from "../../parts/blocks.js";

const CHART_TITLE = "Against its normal range";

/**
 * @param {HTMLElement} container
 * @param {HTMLElement} chart
 * @param {AlertDetail} alert
 */
export async function showEvidence(container, chart, alert) {
  if (!alert.series) {
    show(container, viewCard(alert));
  } else if (alert.series.x.length === 0) {
    show(container, viewCard(alert), card(CHART_TITLE, note("The measurements come with the clip, when it ends.")));
  } else {
    show(container, viewCard(alert), card(CHART_TITLE, chart));
    await drawSeries(chart, alert, alert.series);
  }
}

/** @param {AlertDetail} alert */
function viewCard({ snapshot, clip, device }) {
  if (!(snapshot || clip)) {
    return null;
  }
  return card(
    "When it was raised",
    snapshot && h(".picture.fixed", h("img", { src: `data:image/jpeg;base64,${snapshot}`, alt: "The camera's view" })),
    clip && h("a", { href: clipPageUrl({ device, ...clip }) }, "See the clip and its video"),
  );
}

/**
 * @param {HTMLElement} chart
 * @param {AlertDetail} alert
 * @param {Series} series
 */
function drawSeries(chart, alert, series) {
  const [raised] = alert.span;
  const traces = [...normalBand(alert, series), line("Measured", series.x, series.value)];
  return drawChart(chart, traces, {
    xaxis: axis(alert.timezone ?? "UTC"),
    yaxis: axis(metricTitle(alert.metric ?? ""), { rangemode: "tozero" }),
    shapes: [raisedMark(raised)],
  });
}

/**
 * @param {AlertDetail} alert
 * @param {Series} series
 */
function normalBand({ normal_low: low, normal_high: high }, { x: times }) {
  if (low === null || high === null) {
    return [];
  }
  const ends = [times[0], times[times.length - 1]];
  /** @type {[number, number]} */
  const limits = [low, high];
  return [band("Normal", ends, [limits, limits])];
}

/**
 * @param {string} time
 * @returns {Partial<Shape>}
 */
function raisedMark(time) {
  return {
    name: "Raised",
    type: "line",
    x0: time,
    x1: time,
    yref: "paper",
    y0: 0,
    y1: 1,
    line: { dash: "dot", color: RED },
    showlegend: true,
  };
}
