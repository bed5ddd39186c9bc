// What Explore can measure, and along which axes.

/** @import { Measure } from "../../api/explore.js" */

/** @type {{ name: Measure, short: string, meaning?: string }[]} */
export const MEASURES = [
  { name: "mean_count", short: "MeanCount", meaning: "fish in view" },
  { name: "max_n", short: "MaxN", meaning: "most fish at once" },
  { name: "tracks", short: "Tracks" },
  { name: "tracks_per_hour", short: "Tracks per observed hour" },
  { name: "richness", short: "Richness", meaning: "named taxa" },
  { name: "diversity", short: "Diversity", meaning: "Shannon H′" },
];

/** @type {Record<string, string>} */
export const MEASURE_TITLES = Object.fromEntries(
  MEASURES.map(({ name, short, meaning }) => [name, meaning ? `${short} (${meaning})` : short]),
);

/** @type {Record<string, string>} */
export const AXIS_TITLES = {
  date: "Date",
  week: "Week",
  month: "Month",
  year: "Year",
  hour: "Hour of the day",
  day: "Day of the week",
};

/** @param {URLSearchParams} parameters */
export function measureIn(parameters) {
  return parameters.get("metric") ?? "mean_count";
}

/** @param {URLSearchParams} parameters */
export function axisIn(parameters) {
  return parameters.get("by") ?? "date";
}

/**
 * Unseen fish can move diversity either way, so it has no lower bound.
 * @param {string} measure
 * @param {number} lowerBoundClips
 */
export function isLowerBound(measure, lowerBoundClips) {
  return measure !== "diversity" && lowerBoundClips > 0;
}
