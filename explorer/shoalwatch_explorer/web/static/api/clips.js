// Clips, and the evidence that their devices keep.

import { query } from "../address.js";
import { API, get, request } from "./request.js";

export const CLIPS_ON_A_PAGE = 24;

/** @typedef {{ device: string, clip: string, analysis: string }} ClipKey */

/**
 * @typedef {object} ClipFacts
 * @property {string} camera
 * @property {string} start Ready to print, by the site's clock.
 * @property {string} view
 * @property {number} duration_s
 * @property {number} observed_s
 * @property {number} night_s
 * @property {boolean} time_in_doubt
 * @property {boolean} simulated
 * @property {boolean} lower_bound More fish were in view than could be counted.
 */

/**
 * @typedef {object} ClipFigures
 * @property {number | null} max_n
 * @property {number | null} mean_count
 * @property {string | null} thumbnail Its id.
 */

/** @typedef {ClipKey & ClipFacts & ClipFigures} ListedClip */
/** @typedef {{ total: number, clips: ListedClip[] }} ClipList */

/** @typedef {{ species: string, reviewed: boolean, max_n: number, fish_s: number, tracks: number }} SpeciesCount */
/** @typedef {[track: number, left: number, top: number, width: number, height: number]} Box */

/**
 * @typedef {object} Thumbnail
 * @property {string} id
 * @property {number} at_s
 * @property {Box[]} boxes In shares of the picture.
 */

/**
 * @typedef {object} School
 * @property {number | null} speed_bl_s
 * @property {number | null} alignment
 * @property {number | null} school_cover
 * @property {number | null} school_height
 * @property {number | null} direction_deg Anticlockwise from the right.
 */

/** @typedef {{ start_s: number, fish: number | null, lower_bound?: boolean, school?: School }} ClipWindow */

/**
 * @typedef {object} Behaviour
 * @property {string} name
 * @property {{ track: number, start_s: number, end_s: number }[]} events
 * @property {number | null} per_fish_minute
 */

/**
 * @typedef {object} ClipContents
 * @property {string} file
 * @property {number} frames_analysed
 * @property {number} frames_dropped
 * @property {string[]} losses
 * @property {Behaviour | null} behaviour
 * @property {SpeciesCount[]} counts
 * @property {ClipWindow[]} windows
 * @property {Record<string, { species: string | null }>} tracks By number. A rejected track has no species.
 * @property {Thumbnail[]} thumbnails
 */

/** @typedef {ClipKey & ClipFacts & ClipContents} Clip */

/**
 * A request to a device for a file.
 * @typedef {object} Order
 * @property {"waiting" | "sending" | "fetched" | "unavailable"} state
 * @property {number} moved In bytes, as is the size.
 * @property {number | null} size
 * @property {string | null} detail Why it is unavailable.
 */

/** @typedef {Record<"video" | "boxes" | "crops", Order | null>} Evidence */

/**
 * @typedef {object} VideoBoxes
 * @property {number} lead_s How far into the video the clip begins.
 * @property {number} pixel_aspect A pixel's width over its height.
 * @property {[time_s: number, boxes: Box[]][]} frames By the video's time, with boxes in its pixels.
 */

/**
 * @param {URLSearchParams} parameters Filters and `skip`.
 * @returns {Promise<ClipList>}
 */
export function fetchClips(parameters) {
  return get(`/clips?${parameters}`);
}

/** @param {ClipKey} key @returns {Promise<Clip>} */
export function fetchClip(key) {
  return get(pathOf(key));
}

/** @param {ClipKey} key @returns {Promise<Evidence>} */
export function fetchEvidence(key) {
  return get(`${pathOf(key)}/evidence`);
}

/** @param {ClipKey} key */
export function orderEvidence(key) {
  return request("POST", `${pathOf(key)}/evidence`, ["video", "boxes", "crops"]);
}

/** @param {ClipKey} key @returns {Promise<VideoBoxes>} */
export function fetchBoxes(key) {
  return get(`${pathOf(key)}/boxes`);
}

/**
 * @param {ClipKey} key
 * @param {"video" | "viame.csv"} file
 */
export function clipFileUrl(key, file) {
  return `${API}${pathOf(key)}/${file}`;
}

/**
 * @param {string} device
 * @param {string} id
 */
export function thumbnailUrl(device, id) {
  return `${API}/thumbnails/${device}/${id}`;
}

/**
 * @param {ClipKey} key
 * @param {number} [atSeconds] Where its video should start.
 */
export function clipPageUrl({ device, clip, analysis }, atSeconds) {
  return `/clip?${query({ device, clip, analysis, at: atSeconds })}`;
}

/** @param {ClipKey} key */
function pathOf({ device, clip, analysis }) {
  return `/clips/${device}/${clip}/${analysis}`;
}
