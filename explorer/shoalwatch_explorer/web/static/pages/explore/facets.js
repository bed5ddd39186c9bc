// A bar chart for each filter that the server breaks the measure down by. Choosing a bar sets that filter.

/** @import { Bar, Exploration } from "../../api/explore.js" */

import { address, go, valuesWithout } from "../../address.js";
import { h } from "../../dom.js";
import { filterInWords } from "../../filters.js";
import { note } from "../../parts/blocks.js";
import { asTitle, counted, number, weekday } from "../../words.js";
import { isLowerBound, measureIn } from "./measures.js";

/**
 * @typedef {object} Look
 * @property {string} title
 * @property {(key: string) => string} [label] Without this, a bar is labelled with its key.
 * @property {boolean} [isUpright]
 * @property {boolean} [sharesEffort] All of its bars rest on the same clips, so their effort is not drawn.
 */

/**
 * In the order of the page. A facet that is missing here comes last, with a plain look.
 * @type {Record<string, Look>}
 */
const LOOKS = {
  camera: { title: "Camera" },
  species: { title: "Species", sharesEffort: true },
  hour: { title: "Hour of the day", isUpright: true },
  week: { title: "Week of the year", isUpright: true },
  day: { title: "Day of the week", isUpright: true, label: weekday },
  year: { title: "Year", isUpright: true },
  view: { title: "State of the view" },
  certainty: {
    title: "Certainty that it is a fish",
    label: (key) => filterInWords("certainty", key),
    sharesEffort: true,
  },
  analysis: { title: "Analysis version" },
};
const MOST_UPRIGHT_LABELS = 12;

/**
 * @typedef {object} Facet
 * @property {string} filter
 * @property {Look} look
 * @property {boolean} isExclusive Its figures cannot be added, so choosing a bar lets go of the last.
 * @property {Bar[]} bars
 * @property {string} measure
 * @property {string[]} chosenKeys
 * @property {number} highestValue
 * @property {number} longestHours
 * @property {Map<string, string>} remarks By key.
 */

/**
 * @param {Exploration} exploration
 * @param {URLSearchParams} parameters
 */
export function facetCards({ facets, analyses, one_at_a_time }, parameters) {
  const inOrder = [...new Set([...Object.keys(LOOKS), ...Object.keys(facets)])];
  const filters = inOrder.filter((filter) => Object.hasOwn(facets, filter));
  return filters.map((filter) => {
    const bars = facets[filter];
    return facetCard({
      filter,
      look: LOOKS[filter] ?? { title: asTitle(filter) },
      isExclusive: one_at_a_time.includes(filter),
      bars,
      measure: measureIn(parameters),
      chosenKeys: parameters.getAll(filter),
      highestValue: Math.max(0, ...bars.map((bar) => bar.value ?? 0)),
      longestHours: Math.max(0, ...bars.map((bar) => bar.observed_h)),
      remarks: new Map(filter === "analysis" ? Object.entries(analyses) : []),
    });
  });
}

/** @param {Facet} facet */
function facetCard(facet) {
  const { title, isUpright = false } = facet.look;
  const buttons = facet.bars.map((bar, place) => barButton(facet, bar, place));
  const chart = h(".bars", buttons);
  chart.classList.toggle("upright", isUpright);
  chart.classList.toggle("has-choice", facet.chosenKeys.length > 0);
  return h(
    "section.card.stack.tight",
    { "aria-label": title },
    h(".row", h("h2.grow", title), isUpright && h("span.soft", `tallest ${number(facet.highestValue)}`)),
    buttons.length > 0 ? chart : note("None in these clips."),
  );
}

/**
 * @param {Facet} facet
 * @param {Bar} bar
 * @param {number} place
 */
function barButton(facet, bar, place) {
  const key = String(bar.key);
  const figure = counted(bar.value, isLowerBound(facet.measure, bar.lower_bound_clips));
  const description = describe(facet, bar, figure);
  const attributes = {
    title: description,
    "aria-label": description,
    "aria-pressed": String(facet.chosenKeys.includes(key)),
    "data-key": `${facet.filter} ${key}`,
    onclick: () => toggle(facet, key),
  };
  const marks = [
    mark("value", bar.value ?? 0, facet.highestValue),
    !facet.look.sharesEffort && mark("effort", bar.observed_h, facet.longestHours),
  ];
  const label = hasRoomForLabel(facet, place) && (facet.look.label?.(key) ?? key);
  return h("button.bar", attributes, h("span.name", label), h("span.marks", marks), h("span.figure", figure));
}

/**
 * @param {Facet} facet
 * @param {number} place
 */
function hasRoomForLabel({ look, bars }, place) {
  const barsToALabel = Math.ceil(bars.length / MOST_UPRIGHT_LABELS);
  return !look.isUpright || place % barsToALabel === 0;
}

/**
 * @param {Facet} facet
 * @param {Bar} bar
 * @param {string} figure
 */
function describe({ filter, remarks }, bar, figure) {
  const key = String(bar.key);
  const effort = `${number(bar.observed_h)} h observed in ${number(bar.clips)} clips`;
  const finding = bar.value === null ? "nothing observed" : `${figure}, from ${effort}`;
  const description = `${filterInWords(filter, key)}: ${finding}`;
  return remarks.has(key) ? `${description}. ${remarks.get(key)}` : description;
}

/**
 * @param {"value" | "effort"} kind
 * @param {number} amount
 * @param {number} greatest
 */
function mark(kind, amount, greatest) {
  const share = greatest > 0 ? amount / greatest : 0;
  return h(`span.${kind}`, { style: `--share:${100 * share}%` });
}

/**
 * It starts from the address, since the bars may still be those from before the last click.
 * @param {Facet} facet
 * @param {string} key
 */
function toggle({ filter, isExclusive }, key) {
  const chosen = address().getAll(filter);
  if (chosen.includes(key)) {
    go({ [filter]: valuesWithout(filter, key) });
  } else if (isExclusive) {
    go({ [filter]: key });
  } else {
    go({ [filter]: [...chosen, key] });
  }
}
