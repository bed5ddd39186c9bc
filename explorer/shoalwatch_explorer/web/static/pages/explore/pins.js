// Pinned curves stay on the chart for comparison. Each is a `pin` in the address, whose value is its filters.

import { address, go, valuesWithout, watchAddress } from "../../address.js";
import { h, show } from "../../dom.js";
import { filtersInWords, filtersOf } from "../../filters.js";

// The chart has seven colours, and one is for the curve that is not pinned.
const MOST_PINS = 6;
// The address drops an empty value, so a pin without filters needs one that lets everything through.
const PIN_OF_EVERYTHING = "certainty=0";

/** @param {URLSearchParams} parameters */
export function pinnedFilters(parameters) {
  return parameters.getAll("pin").map((pin) => filtersOf(new URLSearchParams(pin)));
}

/** @param {URLSearchParams} parameters */
function pinFor(parameters) {
  return String(filtersOf(parameters)) || PIN_OF_EVERYTHING;
}

export function pinButton() {
  const onclick = () => go({ pin: [...address().getAll("pin"), pinFor(address())] });
  const button = h("button", { onclick }, "Pin this curve");
  watchAddress((parameters) => {
    const pins = parameters.getAll("pin");
    button.disabled = pins.includes(pinFor(parameters)) || pins.length >= MOST_PINS;
  });
  return button;
}

export function pinChips() {
  const row = h(".row");
  watchAddress((parameters) => {
    const pins = parameters.getAll("pin");
    row.hidden = pins.length === 0;
    show(row, h("span.soft", "Pinned:"), pins.map(unpinChip));
  });
  return row;
}

/** @param {string} pin */
function unpinChip(pin) {
  const onclick = () => go({ pin: valuesWithout("pin", pin) });
  return h("button.chip", { onclick }, `${filtersInWords(new URLSearchParams(pin))} ×`);
}
