// An error that stays, until it is dismissed or until the action that failed succeeds.

import { h, landmark } from "../dom.js";

/** A failure that is no fault in these pages. Its message is a sentence for the user. */
export class Problem extends Error {}

/** @type {Map<string, { element: HTMLElement, text: string }>} */
const shownByAction = new Map();

/**
 * Does some work, and shows why if it fails.
 * @param {string} aim It completes "Could not ...", as does "save the comment".
 * @param {() => unknown} work
 * @param {string} [action] What tells this action from others that have the same aim.
 * @returns {Promise<boolean>} Whether it succeeded.
 */
export async function attempt(aim, work, action = aim) {
  try {
    await work();
  } catch (error) {
    showProblem(aim, error, action);
    return false;
  }
  clearProblem(action);
  return true;
}

/**
 * @param {string} aim
 * @param {unknown} error
 * @param {string} [action]
 */
export function showProblem(aim, error, action = aim) {
  if (!(error instanceof Problem)) {
    reportError(error);
  }
  const text = `Could not ${aim}. ${error instanceof Error ? error.message : error}`;
  // A screen reader would read it out again at each poll.
  if (shownByAction.get(action)?.text === text) {
    return;
  }
  clearProblem(action);
  const dismiss = h("button.chip", { onclick: () => clearProblem(action) }, "Dismiss");
  const element = h(".problem", { role: "alert" }, h("p.grow", text), dismiss);
  shownByAction.set(action, { element, text });
  landmark("problems").prepend(element);
}

/** @param {string} action */
export function clearProblem(action) {
  shownByAction.get(action)?.element.remove();
  shownByAction.delete(action);
}
