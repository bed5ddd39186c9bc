// Fields, lists and tick boxes.

/** @import { Attributes, Child } from "../dom.js" */

import { address, go, watchAddress } from "../address.js";
import { h } from "../dom.js";

/**
 * @param {string} title
 * @param {HTMLElement} control
 */
export function field(title, control) {
  return h("label", title, control);
}

/**
 * @param {Record<string, string>} titles By value.
 * @param {string} chosen
 * @param {Attributes} [attributes]
 */
export function select(titles, chosen, attributes = {}) {
  const options = Object.entries(titles).map(([value, title]) => {
    return h("option", { value, selected: value === chosen }, title);
  });
  return h("select", attributes, options);
}

/**
 * For a `select` whose values are their own titles.
 * @param {string[]} names
 */
export function titledAsThemselves(names) {
  return Object.fromEntries(names.map((name) => [name, name]));
}

/**
 * @param {Child} title
 * @param {HTMLInputElement} box
 */
export function tickField(title, box) {
  return h("label.check", box, title);
}

/**
 * A list that shows and sets one parameter of the address. Make it once for a page.
 * @param {object} options
 * @param {string} options.title
 * @param {string} options.parameter
 * @param {Record<string, string>} options.titles By value.
 * @param {(parameters: URLSearchParams) => string} options.chosenIn
 */
export function addressChoice({ title, parameter, titles, chosenIn }) {
  const list = select(titles, "");
  list.addEventListener("change", () => go({ [parameter]: list.value, skip: null }));
  watchAddress((parameters) => {
    list.value = chosenIn(parameters);
  });
  return field(title, list);
}

/**
 * A tick box that shows and sets one parameter of the address. Make it once for a page.
 * @param {string} title
 * @param {string} parameter
 * @param {string} [valueIfTicked]
 */
export function addressTick(title, parameter, valueIfTicked = "true") {
  const box = h("input", { type: "checkbox" });
  box.addEventListener("change", () => go({ [parameter]: box.checked ? valueIfTicked : null, skip: null }));
  watchAddress((parameters) => {
    box.checked = parameters.get(parameter) === valueIfTicked;
  });
  return tickField(title, box);
}

/**
 * How many rows of a long list come before those that are shown.
 * @param {URLSearchParams} parameters
 */
export function skipIn(parameters) {
  return Number(parameters.get("skip"));
}

/**
 * Buttons that turn the pages of a list whose newest row is first.
 * @param {number} total
 * @param {number} pageSize
 */
export function pageTurners(total, pageSize) {
  /** @param {number} step */
  function turn(step) {
    const skip = skipIn(address()) + step;
    if (skip < total) {
      go({ skip: skip > 0 ? skip : null });
    }
  }

  const skipped = skipIn(address());
  const isFirst = skipped <= 0;
  const isLast = skipped + pageSize >= total;
  return h(
    ".row",
    h("button", { disabled: isFirst, "data-key": "newer", onclick: () => turn(-pageSize) }, "Newer"),
    h("button", { disabled: isLast, "data-key": "older", onclick: () => turn(pageSize) }, "Older"),
  );
}
