// Figures over a choice of clips. A figure is null where nothing was observed, which is not a zero.

import { changed } from "../address.js";
import { get } from "./request.js";

/** @typedef {"mean_count" | "max_n" | "tracks" | "tracks_per_hour" | "richness" | "diversity"} Measure */

/**
 * @typedef {object} Effort
 * @property {number} clips
 * @property {number} lower_bound_clips Those in which more fish were in view than could be counted.
 * @property {number} observed_h
 * @property {number} blind_h
 */

/** @typedef {Record<Measure, number | null> & Effort & { in_doubt: number }} Total */
/** @typedef {Effort & { key: string | number, value: number | null }} Bar */

/**
 * Each list has an entry for each step along the axis.
 * @typedef {object} Curve
 * @property {(string | number)[]} x
 * @property {(number | null)[]} value
 * @property {number[]} clips
 * @property {number[]} lower_bound_clips
 * @property {number[]} in_doubt How many clips have their time in doubt.
 * @property {number[]} observed_h
 * @property {number[]} murky_h Part of those observed, as are the hours of night mode.
 * @property {number[]} night_h
 * @property {number[]} blind_h
 */

/**
 * @typedef {object} CurveAnswer
 * @property {Curve} curve
 * @property {boolean} simulated
 * @property {{ profile?: "reef", simulated?: false }} implied The filters that were applied without being asked for.
 */

/**
 * @typedef {object} Breakdown
 * @property {Total} total
 * @property {Record<string, Bar[]>} facets By filter, a bar for each of its values.
 * @property {string[]} one_at_a_time The filters of which only one value can be chosen.
 * @property {Record<string, string>} analyses By id, the versions of its software and models.
 * @property {Record<string, string>} zones By camera.
 */

/** @typedef {CurveAnswer & Breakdown} Exploration */

/**
 * @param {URLSearchParams} parameters Filters, `metric` and `by`.
 * @returns {Promise<Exploration>}
 */
export function fetchExploration(parameters) {
  return get(`/explore?${parameters}`);
}

/**
 * @param {URLSearchParams} parameters Filters, `metric` and `by`.
 * @returns {Promise<CurveAnswer>}
 */
export function fetchCurve(parameters) {
  return get(`/explore?${changed(parameters, { facets: false })}`);
}
