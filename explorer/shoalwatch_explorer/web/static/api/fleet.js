// Every camera as it is now.

import { get } from "./request.js";

/**
 * The last week. Each list of numbers has the share of each hour that was spent so.
 * @typedef {object} Timeline
 * @property {string[]} hours As "Tue 15 Jul 09:00".
 * @property {number[]} observed
 * @property {number[]} blind
 * @property {number[]} down
 */

/** @typedef {{ id: string, clip: string, analysis: string, taken: string, age_s: number }} LastPicture */

/**
 * @typedef {object} Camera
 * @property {string} name As DEVICE/CAMERA.
 * @property {string} device
 * @property {string | null} site
 * @property {"reef" | "tank"} profile
 * @property {string | null} timezone
 * @property {boolean} simulated
 * @property {string} state
 * @property {string | null} view
 * @property {number | null} fps
 * @property {number | null} heard_s
 * @property {number | null} backlog
 * @property {string | null} software
 * @property {number | null} disk_free_mb
 * @property {string | null} models JSON, which `modelsOf` reads.
 * @property {number} alerts How many are open.
 * @property {LastPicture | null} picture
 * @property {Timeline} timeline
 */

/** @returns {Promise<Camera[]>} */
export function fetchFleet() {
  return get("/fleet");
}

/**
 * @param {Camera} camera
 * @returns {Record<string, { version: string }>} By task.
 */
export function modelsOf(camera) {
  return JSON.parse(camera.models ?? "{}");
}
