// From and To, kept in the address as `start` and `end`.
//
// A date enters the address as soon as it is whole, so whatever is clicked next already knows it. The two inputs are
// made once, and must not be moved or redrawn: that would lose a date that is half typed.

/** @import { Changes } from "../address.js" */

import { address, amend, go, watchAddress } from "../address.js";
import { h } from "../dom.js";
import { field } from "./controls.js";
import { fingerLifted } from "./finger.js";

/**
 * Days as YYYY-MM-DD, so that they compare as text. An end that is open is "".
 * @typedef {{ start: string, end: string }} Days
 */

// The server's limits. They also hold back the years 2, 20 and 202, which a browser reports on the way to 2025.
const EARLIEST_DAY = "1900-01-01";
const LATEST_DAY = "9000-01-01";

/** @param {URLSearchParams} parameters @returns {Days} */
export function daysIn(parameters) {
  return { start: parameters.get("start") ?? "", end: parameters.get("end") ?? "" };
}

/** @param {Days} days */
export function isBackwards({ start, end }) {
  return start !== "" && end !== "" && end < start;
}

/** @param {(parameters: URLSearchParams) => Days} [daysFor] For a page that chooses days where none are given. */
export function dateRange(daysFor = daysIn) {
  const message = h("p.mistake", { role: "status" });
  const from = new DateField("start", "From", daysFor);
  const to = new DateField("end", "To", daysFor);

  async function explain() {
    await fingerLifted();
    message.textContent = mistakeIn([from, to], daysFor(address()));
  }

  for (const dateField of [from, to]) {
    // Both go into the address, or a page's own first day would jump when the last is typed.
    dateField.input.addEventListener("change", () => dateField.record({ ...from.typed(), ...to.typed() }));
    dateField.input.addEventListener("blur", explain);
  }
  watchAddress(explain);
  return [h(".date-range", field(from.title, from.input), field(to.title, to.input)), message];
}

/**
 * @param {DateField[]} fields
 * @param {Days} days
 */
function mistakeIn(fields, days) {
  const unfinished = fields.find((dateField) => !(dateField.isWhole() || dateField.hasKeyboard()));
  if (unfinished) {
    return `${unfinished.title} is not a whole date, so it is not applied.`;
  }
  return isBackwards(days) ? "To is before From. Change one of them." : "";
}

class DateField {
  /** Typing one date passes through others, and the Back button should skip those. */
  #hasMadeStep = false;
  #isRecording = false;

  /**
   * @param {keyof Days} name
   * @param {string} title
   * @param {(parameters: URLSearchParams) => Days} daysFor
   */
  constructor(name, title, daysFor) {
    this.name = name;
    this.title = title;
    this.input = h("input", { type: "date", min: EARLIEST_DAY, max: LATEST_DAY });
    this.dayInUse = "";
    watchAddress((parameters) => this.#follow(daysFor(parameters)[name]));
    this.input.addEventListener("blur", () => this.#leave());
  }

  /** An empty field counts as whole. */
  isWhole() {
    return this.input.validity.valid;
  }

  hasKeyboard() {
    return this.input === document.activeElement;
  }

  /** @returns {Changes} */
  typed() {
    return this.isWhole() ? { [this.name]: this.input.value } : {};
  }

  /** @param {Changes} days */
  record(days) {
    if (!this.isWhole()) {
      return;
    }
    this.#isRecording = true;
    if (this.#hasMadeStep) {
      amend(days);
    } else {
      go(days);
    }
    this.#isRecording = false;
    this.#hasMadeStep = true;
  }

  /** @param {string} day */
  #follow(day) {
    if (!this.#isRecording) {
      this.#hasMadeStep = false;
      if (day !== this.dayInUse) {
        this.input.value = day;
      }
    }
    this.dayInUse = day;
  }

  /** A field that was emptied shows the day that the page chose in its place. */
  #leave() {
    this.#hasMadeStep = false;
    if (this.isWhole()) {
      this.input.value = this.dayInUse;
    }
  }
}
