// A dense school's means, over the windows of a clip that have one.

/** @import { Clip, School } from "../../api/clips.js" */

import { metricTitle } from "../../metrics.js";
import { card, facts } from "../../parts/blocks.js";
import { NO_FIGURE, number } from "../../words.js";

/** @type {(keyof School)[]} */
const SHOWN_METRICS = ["speed_bl_s", "alignment", "school_cover", "school_height"];
const HEADINGS = ["right", "up and right", "up", "up and left", "left", "down and left", "down", "down and right"];
const FULL_TURN_DEG = 360;
const FULL_TURN_RAD = 2 * Math.PI;

/** @param {Clip} clip */
export function schoolCard(clip) {
  const schools = clip.windows.flatMap((window) => window.school ?? []);
  if (schools.length === 0) {
    return null;
  }
  /** @param {keyof School} metric */
  const measured = (metric) => schools.flatMap((school) => school[metric] ?? []);
  const means = SHOWN_METRICS.map((metric) => {
    const values = measured(metric);
    return [metricTitle(metric), values.length > 0 ? number(sum(values) / values.length) : NO_FIGURE];
  });
  const heading = meanHeading(measured("direction_deg"));
  return card("Dense school", facts({ ...Object.fromEntries(means), "Heading in the picture": heading }));
}

/** @param {number[]} values */
function sum(values) {
  return values.reduce((total, value) => total + value, 0);
}

/**
 * Directions are added as vectors, since the plain mean of 350° and 10° points the wrong way.
 * @param {number[]} directionsDeg
 */
function meanHeading(directionsDeg) {
  if (directionsDeg.length === 0) {
    return NO_FIGURE;
  }
  const angles = directionsDeg.map((degrees) => (degrees / FULL_TURN_DEG) * FULL_TURN_RAD);
  const meanAngle = Math.atan2(sum(angles.map(Math.sin)), sum(angles.map(Math.cos)));
  // A negative angle counts back from the end of the list.
  return HEADINGS.at(Math.round((meanAngle / FULL_TURN_RAD) * HEADINGS.length)) ?? NO_FIGURE;
}
