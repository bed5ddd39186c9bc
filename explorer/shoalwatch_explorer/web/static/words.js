// Figures and names as people read them.

const MINUTE_S = 60;
const HOUR_S = 60 * MINUTE_S;
const DAY_S = 24 * HOUR_S;
const UNITS_OF_AGE = [
  { name: "days", seconds: DAY_S },
  { name: "h", seconds: HOUR_S },
  { name: "min", seconds: MINUTE_S },
];

const WHOLE_FROM = 100;
const WHOLE = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const THREE_DIGITS = new Intl.NumberFormat("en", {
  maximumSignificantDigits: 3,
  maximumFractionDigits: 3,
  roundingPriority: "lessPrecision",
});

export const NO_FIGURE = "–";
export const WEEKDAYS = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"];
export const ABOUT_LOWER_BOUNDS =
  "More fish were in view than could be counted, so a figure marked ≥ is a lower bound.";

/** @param {number | null | undefined} value */
export function number(value) {
  if (value == null) {
    return NO_FIGURE;
  }
  const format = Math.abs(value) >= WHOLE_FROM ? WHOLE : THREE_DIGITS;
  return format.format(value);
}

/**
 * @param {number | null} value
 * @param {boolean} isLowerBound
 */
export function counted(value, isLowerBound) {
  return isLowerBound && value != null ? `≥\u00a0${number(value)}` : number(value);
}

/** @param {number} share From 0 to 1. */
export function percent(share) {
  return `${Math.round(100 * share)}%`;
}

/**
 * As in "1 target" and "2 targets".
 * @param {number} count
 * @param {string} noun
 */
export function plural(count, noun) {
  return count === 1 ? `1 ${noun}` : `${number(count)} ${noun}s`;
}

/**
 * In the largest unit of which there are at least two.
 * @param {number} seconds
 */
export function ago(seconds) {
  const unit = UNITS_OF_AGE.find((candidate) => seconds >= 2 * candidate.seconds);
  return unit ? `${Math.round(seconds / unit.seconds)} ${unit.name} ago` : "just now";
}

/**
 * As in "2:05".
 * @param {number} seconds
 */
export function minutesAndSeconds(seconds) {
  const leftOver = String(Math.floor(seconds % MINUTE_S));
  return `${Math.floor(seconds / MINUTE_S)}:${leftOver.padStart(2, "0")}`;
}

/**
 * Makes "Cannot see" of "cannot-see".
 * @param {string} name
 */
export function asTitle(name) {
  return name.charAt(0).toUpperCase() + name.slice(1).replaceAll(/[-_]/g, " ");
}

/** @param {number | string} day From 1 for Monday. */
export function weekday(day) {
  return WEEKDAYS[Number(day) - 1] ?? String(day);
}
