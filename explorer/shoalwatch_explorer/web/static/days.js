// Arithmetic on days written as YYYY-MM-DD. It is done in UTC, so that the browser's own zone never comes into it.

/**
 * @param {string} day
 * @param {number} count
 */
export function addDays(day, count) {
  const date = new Date(`${day}T00:00Z`);
  date.setUTCDate(date.getUTCDate() + count);
  return dayOf(date);
}

/** @param {string} day */
export function lastDayOfMonth(day) {
  const date = new Date(`${day}T00:00Z`);
  // Day 0 of a month is the last of the month before.
  date.setUTCMonth(date.getUTCMonth() + 1, 0);
  return dayOf(date);
}

/** @param {Date} date */
function dayOf(date) {
  const [day] = date.toISOString().split("T");
  return day;
}
