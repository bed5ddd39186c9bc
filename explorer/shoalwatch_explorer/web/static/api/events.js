// Behaviour events, and how often they happen.

import { get } from "./request.js";

export const EVENTS_ON_A_PAGE = 50;

/**
 * @typedef {object} BehaviourEvent
 * @property {string} device
 * @property {string} camera
 * @property {string} clip
 * @property {string} analysis
 * @property {string} species
 * @property {string} start Ready to print, by the site's clock.
 * @property {number} start_s Since the start of the clip.
 * @property {number} end_s
 * @property {number} certainty
 * @property {boolean} sure
 */

/**
 * @typedef {object} Events
 * @property {string[]} behaviours All that have been looked for.
 * @property {string | null} behaviour The one that this answer is about.
 * @property {boolean} simulated
 * @property {number} total
 * @property {{ x: (string | number)[], fish_minutes: number[], per_fish_minute: (number | null)[] }} curve
 * @property {BehaviourEvent[]} events
 */

/**
 * @param {URLSearchParams} parameters Filters, `by` and `skip`.
 * @returns {Promise<Events>}
 */
export function fetchEvents(parameters) {
  return get(`/events?${parameters}`);
}
