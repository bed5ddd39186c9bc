// A page keeps all of its state in its address, so that it can be reloaded, bookmarked and sent to someone else.

/**
 * New values by parameter. A list repeats the parameter, and null or "" removes it.
 * @typedef {string | number | boolean | null | undefined} Value
 * @typedef {Record<string, Value | Value[]>} Changes
 */

const changes = new EventTarget();
const announceChange = () => changes.dispatchEvent(new Event("change"));
addEventListener("popstate", announceChange);

/** Read this when a control is used, since the address may have changed since the control was drawn. */
export function address() {
  return new URLSearchParams(location.search);
}

/**
 * A copy of some parameters, with changes.
 * @param {URLSearchParams} parameters
 * @param {Changes} newValues
 */
export function changed(parameters, newValues) {
  const copy = new URLSearchParams(parameters);
  for (const [name, values] of Object.entries(newValues)) {
    copy.delete(name);
    for (const value of [values].flat()) {
      if (value != null && value !== "") {
        copy.append(name, String(value));
      }
    }
  }
  return copy;
}

/** @param {Changes} values */
export function query(values) {
  return changed(new URLSearchParams(), values);
}

/**
 * Changes the address, as a step that the browser's Back button can undo.
 * @param {Changes} newValues
 */
export function go(newValues) {
  history.pushState(null, "", `?${changed(address(), newValues)}`);
  announceChange();
}

/**
 * Changes the address as part of the last step.
 * @param {Changes} newValues
 */
export function amend(newValues) {
  history.replaceState(null, "", `?${changed(address(), newValues)}`);
  announceChange();
}

/**
 * The values that a parameter has now, apart from one.
 * @param {string} name
 * @param {string} unwanted
 */
export function valuesWithout(name, unwanted) {
  const values = address().getAll(name);
  return values.filter((value) => value !== unwanted);
}

/**
 * Calls `update` now, and whenever the address changes.
 * @param {(parameters: URLSearchParams) => unknown} update
 */
export function watchAddress(update) {
  changes.addEventListener("change", () => update(address()));
  update(address());
}
