// The card that asks for a study of several tanks. Its ticks are kept in the address, as `study`.

/** @import { Tank } from "../../api/tanks.js" */

import { address, go, query, watchAddress } from "../../address.js";
import { downloadStudy } from "../../api/tanks.js";
import { h } from "../../dom.js";
import { card, note } from "../../parts/blocks.js";
import { tickField } from "../../parts/controls.js";
import { Problem } from "../../parts/problems.js";
import { saveButton } from "../../parts/saving.js";
import { chosenDays, chosenTank } from "./choice.js";

// An address without `study` means the tanks of the same site. No tank can have this name, which lacks a slash.
const NO_TANKS = "none";

/** @param {Tank[]} tanks */
export function studyCard(tanks) {
  function save() {
    const cameras = tickedNames(tanks, address());
    if (cameras.length === 0) {
      throw new Problem("Tick at least one tank.");
    }
    return downloadStudy(query({ ...chosenDays(tanks, address()), camera: cameras }));
  }

  const description = note();
  watchAddress((parameters) => {
    const { start, end } = chosenDays(tanks, parameters);
    description.textContent = `A report on how feeding, tank and day changed the use of space from ${start} to ${end}.`;
  });
  const ticks = tanks.map((tank) => tankTick(tank.name, tanks));
  const button = saveButton({ label: "Download the report", aim: "make the report", save });
  return card("Study", description, h(".row", ticks, button));
}

/**
 * @param {Tank[]} tanks
 * @param {URLSearchParams} parameters
 */
function tickedNames(tanks, parameters) {
  if (parameters.has("study")) {
    return parameters.getAll("study").filter((name) => name !== NO_TANKS);
  }
  const { site } = chosenTank(tanks, parameters);
  return tanks.filter((tank) => tank.site === site).map((tank) => tank.name);
}

/**
 * @param {string} name
 * @param {Tank[]} tanks
 */
function tankTick(name, tanks) {
  const box = h("input", { type: "checkbox" });
  box.addEventListener("change", () => {
    const others = tickedNames(tanks, address()).filter((other) => other !== name);
    const ticked = box.checked ? [...others, name] : others;
    go({ study: ticked.length > 0 ? ticked : NO_TANKS });
  });
  watchAddress((parameters) => {
    box.checked = tickedNames(tanks, parameters).includes(name);
  });
  return tickField(name, box);
}
