// The filters that Explore, Clips, Events, Review and Data share. The server says which exist, and what takes them.

/** @import { Changes } from "./address.js" */

import { address, changed, go, valuesWithout, watchAddress } from "./address.js";
import { fetchFiltersByTable } from "./api/data.js";
import { h, show } from "./dom.js";
import { weekday } from "./words.js";

/**
 * Only the wording. A filter that is missing here still works, and is shown by its name and value.
 * @type {Record<string, (value: string) => string>}
 */
const WORDING = {
  species: (name) => name,
  camera: (name) => name,
  year: (year) => year,
  day: weekday,
  hour: (hour) => `${hour.padStart(2, "0")}:00`,
  start: (day) => `from ${day}`,
  end: (day) => `to ${day}`,
  certainty: (least) => (Number(least) ? `at least ${least}% certain` : "any certainty"),
  reviewed: () => "with verdicts",
  time_in_doubt: (only) => (only === "true" ? "time in doubt" : "time not in doubt"),
  profile: (profile) => `${profile} cameras`,
  simulated: (only) => (only === "true" ? "simulated" : "real"),
};

/** @type {Record<string, string[]>} */
let filtersByTable = {};
/** @type {Changes} */
let impliedFilters = {};
/** @type {(() => void)[]} */
const linkUpdates = [];

/** A page that has filters calls this first. */
export async function learnFilters() {
  filtersByTable = await fetchFiltersByTable();
  updateLinks();
}

/** @param {string} table */
export function hasTable(table) {
  return Object.hasOwn(filtersByTable, table);
}

/**
 * Those of some parameters that are filters of a table. The pages share the filters of clips.
 * @param {URLSearchParams} parameters
 * @param {string} [table]
 */
export function filtersOf(parameters, table = "clips") {
  const names = filtersByTable[table] ?? [];
  return new URLSearchParams([...parameters].filter(([name]) => names.includes(name)));
}

/**
 * Notes the filters that the server applied to this page without being asked, so that links can carry them.
 * @param {Changes} filters
 */
export function setImpliedFilters(filters) {
  impliedFilters = filters;
  updateLinks();
}

function updateLinks() {
  for (const update of linkUpdates) {
    update();
  }
}

/**
 * Keeps a link pointing at another page, with the filters of this one. Call it once for a link.
 * @param {HTMLAnchorElement} link
 * @param {string} path
 */
export function carryFilters(link, path) {
  function update() {
    const filters = changed(filtersOf(address()), impliedFilters);
    link.href = filters.size > 0 ? `${path}?${filters}` : path;
  }

  linkUpdates.push(update);
  watchAddress(update);
}

/**
 * @param {string} name
 * @param {string} value
 */
export function filterInWords(name, value) {
  return Object.hasOwn(WORDING, name) ? WORDING[name](value) : `${name.replaceAll("_", " ")} ${value}`;
}

/** @param {URLSearchParams} parameters */
export function filtersInWords(parameters) {
  const phrases = [...filtersOf(parameters)].map(([name, value]) => filterInWords(name, value));
  return phrases.join(", ") || "all fish";
}

/** A row with a button that removes each filter of the address. Make it once for a page. */
export function filterChips() {
  const row = h(".row.chips");
  watchAddress((parameters) => {
    const filters = filtersOf(parameters);
    const chips = [...filters].map(([name, value]) => removalChip(name, value));
    show(row, chips, chips.length > 1 && clearingChip(filters));
  });
  return row;
}

/**
 * @param {string} name
 * @param {string} value
 */
function removalChip(name, value) {
  const words = filterInWords(name, value);
  const onclick = () => go({ [name]: valuesWithout(name, value), skip: null });
  return h("button.chip", { onclick, "aria-label": `Remove the filter ${words}` }, `${words} ×`);
}

/** @param {URLSearchParams} filters */
function clearingChip(filters) {
  const removals = Object.fromEntries([...filters.keys()].map((name) => [name, null]));
  return h("button.chip", { onclick: () => go({ ...removals, skip: null }) }, "Clear all");
}
