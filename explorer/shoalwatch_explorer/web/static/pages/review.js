// Review: crops of tracks to confirm, correct or reject.

/** @import { Precision, Review } from "../api/review.js" */

import { address, changed } from "../address.js";
import { exportUrl } from "../api/data.js";
import { fetchReview, orderCrops } from "../api/review.js";
import { h, show } from "../dom.js";
import { filterChips, filtersOf } from "../filters.js";
import { card, emptyCard, note, table } from "../parts/blocks.js";
import { addressTick } from "../parts/controls.js";
import { Problem } from "../parts/problems.js";
import { saveButton } from "../parts/saving.js";
import { isStaff } from "../session.js";
import { follow } from "../updates.js";
import { percent, plural } from "../words.js";
import { CropGrid } from "./review/crop-grid.js";
import { verdictBar } from "./review/verdicts.js";

const LOOK_AGAIN_MS = 2000;
const NO_MORE_CROPS =
  "The newest clips that pass these filters have all been asked for. Choose earlier dates under Explore.";
const ABOUT_PRECISION =
  "The share of the machine's sure names that people confirmed. " +
  "It reads low until all of a clip's tracks are judged, since the least certain come first.";

/** @param {HTMLElement} page */
export default function showReview(page) {
  const refresh = follow(load, draw);
  const summary = h("span.soft");
  const knownSpecies = h("datalist", { id: "known-species" });
  const grid = new CropGrid();
  const bar = isStaff() && verdictBar(grid, knownSpecies, refresh);
  const work = h(".stack", { hidden: true }, bar, grid.element);
  const afterword = h(".stack");
  let timer = 0;

  /**
   * @param {Review} review
   * @param {URLSearchParams} parameters
   */
  function draw(review, parameters) {
    const isEmpty = review.waiting === 0;
    summary.textContent = summaryOf(review);
    show(knownSpecies, speciesOptions(review.known));
    grid.draw(review.species);
    work.hidden = isEmpty;
    show(afterword, isEmpty && nothingToReview(parameters), precisionCard(review.precision, parameters));
    clearTimeout(timer);
    if (isEmpty && review.clips_coming > 0) {
      timer = setTimeout(refresh, LOOK_AGAIN_MS);
    }
  }

  const actions = h(".row", addressTick("Show judged tracks", "judged"), isStaff() && moreCropsButton(refresh));
  show(page, h(".row", h("h1.grow", "Review"), actions), summary, filterChips(), h(".stack.results", work, afterword));
}

/** @param {URLSearchParams} parameters */
function load(parameters) {
  return fetchReview(changed(filtersOf(parameters), { judged: parameters.get("judged") }));
}

/** @param {Review} review */
function summaryOf({ waiting, clips_coming: clipsComing }) {
  const here = `${plural(waiting, "track")}, least certain first`;
  return clipsComing > 0 ? `${here}; the crops of ${plural(clipsComing, "clip")} are on their way` : here;
}

/** @param {string[]} names */
function speciesOptions(names) {
  return names.filter((name) => name !== "all fish").map((name) => h("option", { value: name }));
}

/** @param {URLSearchParams} parameters */
function nothingToReview(parameters) {
  const title = parameters.has("judged") ? "No verdicts here" : "Nothing to review";
  return emptyCard(title, "Crops stay on the devices until they are fetched.");
}

/** @param {() => Promise<void>} refresh */
function moreCropsButton(refresh) {
  async function save() {
    const { asked } = await orderCrops(filtersOf(address()));
    if (asked === 0) {
      throw new Problem(NO_MORE_CROPS);
    }
    await refresh();
  }

  return saveButton({ label: "Fetch more crops", aim: "fetch more crops", save });
}

/**
 * @param {Precision[]} precisions
 * @param {URLSearchParams} parameters
 */
function precisionCard(precisions, parameters) {
  if (precisions.length === 0) {
    return null;
  }
  const rows = precisions.map(({ species, judged, precision, low, high }) => {
    return [species, judged, percent(precision), `${percent(low)} to ${percent(high)}`];
  });
  return card(
    "Measured precision",
    note(ABOUT_PRECISION),
    table(["Species", "Judged", "Precision", "95% interval"], rows),
    h("a", { href: exportUrl("training.zip", filtersOf(parameters)) }, "Download the judged crops for training"),
  );
}
