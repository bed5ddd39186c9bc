// Tracks that wait for a verdict, and verdicts.

import { get, request } from "./request.js";

/** @typedef {"confirmed" | "corrected" | "rejected" | "withdrawn"} Verdict */
/** @typedef {{ device: string, clip: string, analysis: string, track: number }} TrackKey */

/**
 * @typedef {object} TrackFacts
 * @property {string} jpeg Its crop, in base64.
 * @property {number} certainty
 * @property {boolean} sure
 * @property {{ species: string | null, by: string }[]} opinions A null species says that it is no fish.
 * @property {boolean} disputed
 */

/** @typedef {TrackKey & TrackFacts} Track */

/**
 * With its 95% interval.
 * @typedef {{ species: string, judged: number, precision: number, low: number, high: number }} Precision
 */

/**
 * @typedef {object} Review
 * @property {number} waiting How many tracks there are, though not all may be shown.
 * @property {number} clips_coming How many clips' crops have been asked for and have not come.
 * @property {{ guess: string, groups: Track[][] }[]} species The tracks of each best guess, in groups that look alike.
 * @property {Precision[]} precision
 * @property {string[]} known The names of species.
 */

/**
 * @param {URLSearchParams} parameters Filters and `judged`.
 * @returns {Promise<Review>}
 */
export function fetchReview(parameters) {
  return get(`/review?${parameters}`);
}

/**
 * @param {URLSearchParams} filters
 * @returns {Promise<{ asked: number }>} How many clips' crops were asked for.
 */
export async function orderCrops(filters) {
  const response = await request("POST", `/review/crops?${filters}`);
  return response.json();
}

/** @param {{ tracks: TrackKey[], verdict: Verdict, species: string | null, by: string | null }} judgement */
export function judgeTracks(judgement) {
  return request("POST", "/verdicts", judgement);
}
