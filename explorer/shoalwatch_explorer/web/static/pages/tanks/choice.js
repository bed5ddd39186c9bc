// What the address of Tanks asks for, with the defaults filled in.

/** @import { Tank } from "../../api/tanks.js" */
/** @import { Days } from "../../parts/date-range.js" */

import { addDays } from "../../days.js";

const DEFAULT_DAYS = 5;

/**
 * @param {Tank[]} tanks
 * @param {URLSearchParams} parameters
 */
export function chosenTank(tanks, parameters) {
  return tanks.find((tank) => tank.name === parameters.get("camera")) ?? tanks[0];
}

/**
 * @param {Tank[]} tanks
 * @param {URLSearchParams} parameters
 * @returns {Days}
 */
export function chosenDays(tanks, parameters) {
  const end = parameters.get("end") ?? chosenTank(tanks, parameters).last_day;
  const start = parameters.get("start") ?? addDays(end, 1 - DEFAULT_DAYS);
  return { start, end };
}

/** @param {URLSearchParams} parameters */
export function chosenMetric(parameters) {
  return parameters.get("metric") ?? "speed_bl_s";
}
