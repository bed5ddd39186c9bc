// Explore: a measure along an axis, above the effort that it rests on, with a bar chart for each filter.

/** @import { Exploration } from "../api/explore.js" */
/** @import { FilteredCurve } from "./explore/curves.js" */

import { changed } from "../address.js";
import { fetchCurve, fetchExploration } from "../api/explore.js";
import { BLUE, GREY } from "../colours.js";
import { h, show } from "../dom.js";
import { carryFilters, filterChips, filtersOf, setImpliedFilters } from "../filters.js";
import { emptyCard, simulatedTag, swatch } from "../parts/blocks.js";
import { addressChoice, addressTick } from "../parts/controls.js";
import { dateRange, daysIn, isBackwards } from "../parts/date-range.js";
import { follow } from "../updates.js";
import { curveTable, drawCurves } from "./explore/curves.js";
import { facetCards } from "./explore/facets.js";
import { AXIS_TITLES, axisIn, MEASURE_TITLES, measureIn } from "./explore/measures.js";
import { pinButton, pinChips, pinnedFilters } from "./explore/pins.js";
import { totals } from "./explore/totals.js";

/** @typedef {{ exploration: Exploration, curves: FilteredCurve[] }} Loaded */

/** @param {HTMLElement} page */
export default function showExplore(page) {
  const heading = h(".row", h("h1", "Explore"));
  const controls = exploreControls();
  const results = exploreResults();
  const noClips = emptyCard("No clips yet", "Counts appear here when a camera has finished its first clip.");
  noClips.hidden = true;
  show(page, heading, controls.element, pinChips(), noClips, results.element);

  follow(load, async (loaded, parameters) => {
    const { exploration } = loaded;
    const hasClips = exploration.facets.camera.length > 0;
    setImpliedFilters(exploration.implied);
    show(
      heading,
      h("h1", "Explore"),
      simulatedTag(exploration.simulated),
      hasClips && scopeNote(exploration, parameters),
    );
    controls.update(exploration, parameters);
    noClips.hidden = hasClips;
    controls.element.hidden = !hasClips;
    results.element.hidden = !hasClips || isBackwards(daysIn(parameters));
    if (!results.element.hidden) {
      await results.update(loaded, parameters);
    }
  });
}

/**
 * @param {URLSearchParams} parameters
 * @returns {Promise<Loaded>}
 */
async function load(parameters) {
  const options = { metric: measureIn(parameters), by: axisIn(parameters) };
  const ownFilters = filtersOf(parameters);
  const pins = pinnedFilters(parameters);
  const answers = await Promise.all([
    fetchExploration(changed(ownFilters, options)),
    ...pins.map((filters) => fetchCurve(changed(filters, options))),
  ]);
  const curves = [ownFilters, ...pins].map((filters, place) => {
    const { curve, implied } = answers[place];
    return { curve, filters: changed(filters, implied) };
  });
  return { exploration: answers[0], curves };
}

/**
 * @param {Exploration} exploration
 * @param {URLSearchParams} parameters
 */
function scopeNote({ facets, zones, implied }, parameters) {
  const allCameras = facets.camera.map((bar) => bar.key);
  const cameras = parameters.has("camera") ? parameters.getAll("camera") : allCameras;
  const ownZones = new Set(cameras.map((camera) => zones[camera] ?? "UTC"));
  return h(
    "span.soft",
    `Times are each site's own: ${[...ownZones].join(", ")}.`,
    implied.profile && " Tanks are left out unless you choose them.",
  );
}

function exploreControls() {
  const simulated = addressTick("Simulated clips", "simulated");
  const doubtful = addressTick("Leave out doubtful times", "time_in_doubt", "false");
  simulated.hidden = true;
  doubtful.hidden = true;
  const exportLink = h("a.button", "Export");
  carryFilters(exportLink, "/data");
  const settings = h(
    ".row.ends",
    addressChoice({ title: "Measure", parameter: "metric", titles: MEASURE_TITLES, chosenIn: measureIn }),
    addressChoice({ title: "Along", parameter: "by", titles: AXIS_TITLES, chosenIn: axisIn }),
    dateRange(),
    addressTick("Apply verdicts", "reviewed"),
    simulated,
    doubtful,
  );
  // The chips share a row with the buttons, so that the first one does not push the bars down.
  const element = h(".stack", settings, h(".row", filterChips(), h(".row.actions", pinButton(), exportLink)));

  /**
   * These two boxes are offered only where they would make a difference.
   * @param {Exploration} exploration
   * @param {URLSearchParams} parameters
   */
  function update({ implied, total }, parameters) {
    simulated.hidden = !(parameters.has("simulated") || "simulated" in implied);
    doubtful.hidden = !(parameters.has("time_in_doubt") || total.in_doubt > 0);
  }

  return { element, update };
}

function exploreResults() {
  const figures = h(".stack.tight");
  const chart = h(".chart");
  const rows = h("div");
  const asTable = h("details", h("summary.soft", "As a table. Choose a point or a row to see its clips."), rows);
  const facets = h(".grid.wide");
  const legend = h(
    ".row",
    h("span.soft.grow", "Choose bars to filter; each choice redraws the others."),
    swatch(BLUE, "the measure"),
    swatch(GREY, "hours observed"),
  );
  const element = h(".stack.results", { hidden: true }, h(".card.stack", figures, chart, asTable), legend, facets);

  /**
   * @param {Loaded} loaded
   * @param {URLSearchParams} parameters
   */
  async function update({ exploration, curves }, parameters) {
    // It can have thousands of rows, so it is built only while it is open.
    const fillTable = () => show(rows, asTable.open && curveTable(curves[0], parameters));
    asTable.ontoggle = fillTable;
    fillTable();
    show(figures, totals(exploration, parameters));
    show(facets, facetCards(exploration, parameters));
    await drawCurves(chart, curves, parameters);
  }

  return { element, update };
}
