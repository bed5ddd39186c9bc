// Tanks: one metric against its normal band, maps of where the fish were, and the study.

/** @import { Tank, TankSeries } from "../api/tanks.js" */

import { query, watchAddress } from "../address.js";
import { fetchMaps, fetchSeries, fetchTanks } from "../api/tanks.js";
import { axis, band, drawChart, line } from "../charts.js";
import { h, show } from "../dom.js";
import { METRIC_TITLES, metricTitle } from "../metrics.js";
import { card, emptyCard, note, simulatedTag } from "../parts/blocks.js";
import { addressChoice, titledAsThemselves } from "../parts/controls.js";
import { dateRange, isBackwards } from "../parts/date-range.js";
import { follow } from "../updates.js";
import { chosenDays, chosenMetric, chosenTank } from "./tanks/choice.js";
import { mapsCard } from "./tanks/maps.js";
import { studyCard } from "./tanks/study.js";

const ABOUT_NORMAL = "Normal is the mean and two standard deviations for that hour of the day, over the week before.";

/** @param {HTMLElement} page */
export default async function showTanks(page) {
  const tanks = await fetchTanks();
  if (tanks.length === 0) {
    show(page, h("h1", "Tanks"), emptyCard("No tanks yet", "A camera appears here if its profile is “tank”."));
    return;
  }
  const chart = h(".chart");
  const figures = h(".stack.results");
  const body = h(".stack", { hidden: true }, figures, studyCard(tanks));
  show(page, heading(tanks), controls(tanks), body);

  follow(
    (parameters) => load(tanks, parameters),
    async (loaded, parameters) => {
      body.hidden = !loaded;
      if (!loaded) {
        return;
      }
      const title = metricTitle(chosenMetric(parameters));
      show(figures, seriesCard(title, loaded.series, chart), mapsCard(loaded.maps));
      if (chart.isConnected) {
        await drawSeries(chart, title, loaded.series);
      }
    },
  );
}

/**
 * It gives null while To is before From, which the date range explains.
 * @param {Tank[]} tanks
 * @param {URLSearchParams} parameters
 */
async function load(tanks, parameters) {
  const tank = chosenTank(tanks, parameters);
  const days = chosenDays(tanks, parameters);
  if (isBackwards(days)) {
    return null;
  }
  const [series, maps] = await Promise.all([
    fetchSeries(tank, query({ ...days, metric: chosenMetric(parameters) })),
    fetchMaps(tank, query(days)),
  ]);
  return { series, maps };
}

/** @param {Tank[]} tanks */
function heading(tanks) {
  const row = h(".row");
  watchAddress((parameters) => {
    const tank = chosenTank(tanks, parameters);
    show(row, h("h1", "Tanks"), simulatedTag(tank.simulated), h("span.soft", `Times are ${tank.timezone ?? "UTC"}`));
  });
  return row;
}

/** @param {Tank[]} tanks */
function controls(tanks) {
  return h(
    ".row.ends",
    addressChoice({
      title: "Tank",
      parameter: "camera",
      titles: titledAsThemselves(tanks.map((tank) => tank.name)),
      chosenIn: (parameters) => chosenTank(tanks, parameters).name,
    }),
    dateRange((parameters) => chosenDays(tanks, parameters)),
    addressChoice({ title: "Metric", parameter: "metric", titles: METRIC_TITLES, chosenIn: chosenMetric }),
  );
}

/**
 * @param {string} title
 * @param {TankSeries} series
 * @param {HTMLElement} chart
 */
function seriesCard(title, series, chart) {
  if (series.value.every((value) => value === null)) {
    return card(title, h("p.empty", "This was not measured on these days."));
  }
  return card(title, chart, note(`Each point is the mean of one ${series.step}. ${ABOUT_NORMAL}`));
}

/**
 * @param {HTMLElement} chart
 * @param {string} title
 * @param {TankSeries} series
 */
function drawSeries(chart, title, { x, value, normal }) {
  const traces = [band("Normal", normal.x, normal.value), line("Measured", x, value)];
  return drawChart(chart, traces, { xaxis: axis("", { type: "date" }), yaxis: axis(title) });
}
