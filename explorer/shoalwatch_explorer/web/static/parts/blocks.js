// Pieces of a page that only show something.

/** @import { Child } from "../dom.js" */

import { h } from "../dom.js";

/** @typedef {"good" | "warn" | "bad" | ""} Tone */

/**
 * @param {string} title
 * @param {...Child} children
 */
export function card(title, ...children) {
  return h(".card.stack", h("h2", title), children);
}

/**
 * In place of a page's content, where it has none.
 * @param {string} title
 * @param {string} advice
 */
export function emptyCard(title, advice) {
  return h(".card.empty.stack.tight", h("h2", title), h("p", advice));
}

/** @param {...Child} children */
export function note(...children) {
  return h("p.soft", children);
}

/**
 * @param {string} text
 * @param {Tone} [tone]
 */
export function tag(text, tone = "") {
  return h(`span.tag.${tone}`, text);
}

/** @param {string | null} view */
export function viewTag(view) {
  /** @type {Record<string, Tone>} */
  const tones = { clear: "good", night: "" };
  return view && tag(`view ${view}`, tones[view] ?? "warn");
}

/** @param {boolean} isSimulated */
export function simulatedTag(isSimulated) {
  return isSimulated && tag("simulated", "warn");
}

/**
 * One entry of a legend.
 * @param {string} colour
 * @param {string} meaning
 */
export function swatch(colour, meaning) {
  return h("span.soft", h("span.swatch", { style: `background:${colour}` }), meaning);
}

/**
 * Named values. One that is null is left out.
 * @param {Record<string, string | null>} values
 * @param {"large" | ""} [size]
 */
export function facts(values, size = "") {
  const known = Object.entries(values).filter(([, value]) => value != null);
  const items = known.map(([name, value]) => h("div", h("dt", name), h("dd", value)));
  return h(`dl.${size}`, items);
}

/**
 * @param {string[]} header
 * @param {Child[][]} rows
 */
export function table(header, rows) {
  const headings = header.map((title) => h("th", { scope: "col" }, title));
  return h(".scroll", h("table", h("thead", h("tr", headings)), h("tbody", rows.map(tableRow))));
}

/** @param {Child[]} row */
function tableRow(row) {
  const cells = row.map((cell) => h("td", cell));
  return h("tr", cells);
}
