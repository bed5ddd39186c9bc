// The bar of buttons, and the keys, that give a verdict on the chosen tracks.

/** @import { Track, Verdict } from "../../api/review.js" */
/** @import { CropGrid } from "./crop-grid.js" */

import { watchAddress } from "../../address.js";
import { judgeTracks } from "../../api/review.js";
import { h } from "../../dom.js";
import { field } from "../../parts/controls.js";
import { attempt } from "../../parts/problems.js";
import { nameField, requireName, typedName } from "../../session.js";
import { plural } from "../../words.js";
import { trackId } from "./crop-grid.js";

/** @type {Record<string, Verdict>} */
const VERDICTS_BY_KEY = { c: "confirmed", r: "rejected" };
const LONGEST_SPECIES_NAME = 100;

/**
 * @param {CropGrid} grid
 * @param {HTMLDataListElement} knownSpecies
 * @param {() => Promise<void>} refresh
 */
export function verdictBar(grid, knownSpecies, refresh) {
  const species = h("input", { list: knownSpecies.id, maxlength: LONGEST_SPECIES_NAME, size: 22 });
  const count = h("span.soft.grow", { role: "status" });

  /** @param {Verdict} verdict */
  function judge(verdict) {
    const corrected = verdict === "corrected" ? species.value.trim() : "";
    return judgeChosen(grid, { verdict, species: corrected || null }, refresh);
  }

  const confirm = h("button.main", { onclick: () => judge("confirmed") }, "Confirm (C)");
  const reject = h("button", { onclick: () => judge("rejected") }, "Not a fish (R)");
  const correct = h("button", { onclick: () => judge("corrected") }, "Correct");
  const withdraw = h("button", { onclick: () => judge("withdrawn") }, "Withdraw");
  watchAddress((parameters) => {
    withdraw.hidden = !parameters.has("judged");
  });
  grid.addEventListener("choice", () => {
    const chosen = grid.chosen().length;
    count.textContent = `${chosen} chosen`;
    for (const button of [confirm, reject, correct, withdraw]) {
      button.disabled = chosen === 0;
    }
  });
  listenForKeys(judge);
  const correction = [field("It is really", species), knownSpecies, correct];
  return h(".card.tools.row.ends", confirm, reject, correction, withdraw, count, nameField());
}

/** @param {(verdict: Verdict) => unknown} judge */
function listenForKeys(judge) {
  addEventListener("keydown", (event) => {
    const verdict = VERDICTS_BY_KEY[event.key];
    const isTyping = event.target instanceof HTMLInputElement && event.target.type !== "checkbox";
    const isShortcut = event.ctrlKey || event.metaKey || event.altKey;
    if (verdict && !isTyping && !isShortcut) {
      // Without this, the letter would be typed into the field that asks for a name.
      event.preventDefault();
      judge(verdict);
    }
  });
}

/**
 * Reviewers work faster than a slow link answers, so the crops wait for it and the buttons do not.
 * @param {CropGrid} grid
 * @param {{ verdict: Verdict, species: string | null }} judgement
 * @param {() => Promise<void>} refresh
 */
async function judgeChosen(grid, judgement, refresh) {
  const tracks = grid.chosen();
  if (tracks.length === 0 || !(await attempt("give a verdict", requireName))) {
    return;
  }
  grid.startSaving(tracks);
  const aim = `save the verdict on ${plural(tracks.length, "track")}`;
  const save = () => judgeTracks({ ...judgement, tracks: tracks.map(keyOf), by: typedName() });
  // A verdict on other tracks must not clear this one's failure.
  const action = `judge ${tracks.map(trackId).sort()}`;
  const isSaved = await attempt(aim, save, action);
  if (isSaved) {
    await refresh();
  }
  grid.stopSaving(tracks);
  // They are offered for another try, unless that would mix them into a newer choice.
  if (!isSaved && grid.chosen().length === 0) {
    grid.choose(tracks);
  }
}

/** @param {Track} track */
function keyOf({ device, clip, analysis, track }) {
  return { device, clip, analysis, track };
}
