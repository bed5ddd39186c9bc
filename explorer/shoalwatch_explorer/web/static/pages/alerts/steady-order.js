// The server lists unanswered alerts first, so acknowledging one would slide the next under the same finger.

/** @import { Alert, Board } from "../../api/alerts.js" */

import { pause } from "../../parts/finger.js";

// Long enough to work down a list of alerts.
const HOLD_MS = 10_000;
// A press this soon after the cards have moved was aimed at what was there before.
const REACTION_MS = 500;

/** Keeps the cards of open alerts in their places while someone is using them. */
export class SteadyOrder {
  /** @type {string[]} */
  #shownReferences = [];
  #heldUntil = 0;
  #list;

  /** @param {HTMLElement} list */
  constructor(list) {
    this.#list = list;
    list.addEventListener("click", () => {
      this.#heldUntil = Date.now() + HOLD_MS;
    });
  }

  /**
   * @param {Board} board
   * @returns {Board}
   */
  arrange(board) {
    const arranged = Date.now() < this.#heldUntil ? this.#inShownOrder(board) : board;
    const references = arranged.open.map((alert) => alert.reference);
    const haveMoved = this.#shownReferences.some((reference, place) => references[place] !== reference);
    if (haveMoved) {
      this.#ignorePressesBriefly();
    }
    this.#shownReferences = references;
    return arranged;
  }

  /**
   * An alert that has just cleared keeps its place too, and new ones come last.
   * @param {Board} board
   */
  #inShownOrder({ open, cleared }) {
    /** @param {Alert} alert */
    const placeOf = (alert) => this.#shownReferences.indexOf(alert.reference);
    /** @param {Alert} alert */
    const isNew = (alert) => placeOf(alert) < 0;
    const shown = [...open, ...cleared].filter((alert) => !isNew(alert));
    shown.sort((first, second) => placeOf(first) - placeOf(second));
    return { open: [...shown, ...open.filter(isNew)], cleared: cleared.filter(isNew) };
  }

  async #ignorePressesBriefly() {
    this.#list.classList.add("just-moved");
    await pause(REACTION_MS);
    this.#list.classList.remove("just-moved");
  }
}
