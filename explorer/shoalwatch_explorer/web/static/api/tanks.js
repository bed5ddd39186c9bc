// A tank's metrics over time, and where its fish were.

import { download, get } from "./request.js";

/**
 * @typedef {object} Tank
 * @property {string} name As DEVICE/CAMERA.
 * @property {string | null} site
 * @property {string | null} timezone
 * @property {boolean} simulated
 * @property {string} last_day On which it was filmed.
 */

/** @typedef {{ x: string[], value: (number | null)[] }} Series */

/**
 * @typedef {object} TankSeries
 * @property {string[]} x
 * @property {(number | null)[]} value
 * @property {"clip" | "hour"} step What each value is the mean of.
 * @property {{ x: string[], value: ([low: number, high: number] | null)[] }} normal
 */

/**
 * In shares of the picture's width and height.
 * @typedef {[x: number, y: number]} Point
 */

/**
 * It has one of the three shapes, or else fills the picture.
 * @typedef {object} TankShape
 * @property {[x: number, y: number, radius: number] | null} [circle]
 * @property {[left: number, top: number, width: number, height: number] | null} [rectangle]
 * @property {Point[] | null} [polygon]
 * @property {Point | null} [inlet]
 */

/** @typedef {{ home_range: Point[][], core_area: Point[][] }} Outlines */
/** @typedef {{ phase: "before" | "during" | "after" | "none", maps: (Outlines | null)[] }} PhaseMaps */

/**
 * @typedef {object} TankMaps
 * @property {string[]} days
 * @property {PhaseMaps[]} rows Each has a map for each day.
 * @property {TankShape} tank
 * @property {number} aspect The picture's width over its height.
 */

/** @returns {Promise<Tank[]>} */
export function fetchTanks() {
  return get("/tanks");
}

/**
 * @param {Tank} tank
 * @param {URLSearchParams} parameters `start`, `end` and `metric`.
 * @returns {Promise<TankSeries>}
 */
export function fetchSeries(tank, parameters) {
  return get(`/tanks/${tank.name}/series?${parameters}`);
}

/**
 * @param {Tank} tank
 * @param {URLSearchParams} parameters `start` and `end`.
 * @returns {Promise<TankMaps>}
 */
export function fetchMaps(tank, parameters) {
  return get(`/tanks/${tank.name}/maps?${parameters}`);
}

/** @param {URLSearchParams} filters */
export function downloadStudy(filters) {
  return download(`/study.html?${filters}`, "shoalwatch-study.html");
}
