// Alerts. Their times come ready to print, by the site's clock.

/** @import { Series } from "./tanks.js" */

import { get, request } from "./request.js";

/**
 * @typedef {object} Alert
 * @property {string} reference
 * @property {string} device
 * @property {string | null} site
 * @property {string | null} camera Null if it concerns the whole device.
 * @property {string} type
 * @property {"warning" | "critical"} severity
 * @property {"raised" | "escalated" | "acknowledged" | "shelved" | "cleared"} state
 * @property {string} message
 * @property {string} raised
 * @property {number} age_s
 * @property {string | null} cleared
 * @property {string | null} acknowledged
 * @property {string | null} acknowledged_by
 * @property {string | null} shelved_until
 * @property {string | null} metric
 * @property {number | null} normal_low
 * @property {number | null} normal_high
 * @property {string | null} timezone
 * @property {boolean} time_in_doubt
 * @property {boolean} simulated
 * @property {number} undelivered How many targets have not been reached.
 */

/**
 * @typedef {object} Board
 * @property {Alert[]} open Unanswered and critical ones first.
 * @property {Alert[]} cleared
 */

/** @typedef {{ at: string, by: string, action: string, text: string }} Note */
/** @typedef {{ target: string, title: string, sent: string | null, failures: number }} Notice */

/**
 * @typedef {object} AlertEvidence
 * @property {string | null} snapshot A JPEG, in base64.
 * @property {{ clip: string, analysis: string } | null} clip
 * @property {Series | null} series Null unless it concerns a metric.
 * @property {[raised: string, until: string]} span On the axis of the series.
 * @property {Note[]} notes
 * @property {Notice[]} notices
 */

/** @typedef {Alert & AlertEvidence} AlertDetail */

/**
 * @typedef {{ action: "acknowledge" }
 *   | { action: "shelve", hours: number }
 *   | { action: "comment", text: string }} Answer
 */

/** @returns {Promise<Board>} */
export function fetchBoard() {
  return get("/alerts");
}

/**
 * @param {string} reference
 * @returns {Promise<AlertDetail>}
 */
export function fetchAlert(reference) {
  return get(`/alerts/${reference}`);
}

/**
 * @param {string} reference
 * @param {Answer} answer
 * @param {string | null} by Who is answering, where nobody signs in.
 */
export function answerAlert(reference, answer, by) {
  return request("POST", `/alerts/${reference}`, { ...answer, by });
}
