// A button that saves. It waits for the answer, cannot be pressed twice, keeps its size, and says if it failed.

/** @import { Child } from "../dom.js" */

import { h } from "../dom.js";
import { pause } from "./finger.js";
import { attempt } from "./problems.js";

// A server can answer between the two taps of a double tap, so a button stays busy for at least this long.
const DOUBLE_TAP_MS = 500;

/**
 * These outlive the buttons, since a page may be redrawn while it waits.
 * @type {Set<string>}
 */
const aimsUnderWay = new Set();

/**
 * @typedef {object} ButtonLook
 * @property {string} label
 * @property {string} aim It completes "Could not ...", and must differ from that of every other button on the page.
 * @property {"main" | "chip" | ""} [kind]
 * @property {boolean} [disabled] Disable a button that has done its job. If it went away, another would take its place.
 */

/** @param {ButtonLook & { save: () => unknown }} options */
export function saveButton({ save, ...look }) {
  const button = waitingButton(look, "button");
  button.addEventListener("click", () => saveOnce(look.aim, save));
  return button;
}

/**
 * A form whose button saves.
 * @param {ButtonLook & { save: () => unknown, layOut: (button: HTMLElement) => Child }} options
 */
export function saveForm({ save, layOut, ...look }) {
  const form = h("form.stack", layOut(waitingButton(look, "submit")));
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    saveOnce(look.aim, save);
  });
  return form;
}

/**
 * @param {ButtonLook} look
 * @param {"button" | "submit"} type
 */
function waitingButton({ label, aim, kind = "", disabled = false }, type) {
  const button = h(`button.${kind}`, { type, disabled, "data-key": aim }, label);
  markBusy(button, aimsUnderWay.has(aim));
  return button;
}

/**
 * @param {string} aim
 * @param {() => unknown} save
 */
async function saveOnce(aim, save) {
  if (aimsUnderWay.has(aim)) {
    return;
  }
  aimsUnderWay.add(aim);
  markButtons(aim);
  await Promise.all([attempt(aim, save), pause(DOUBLE_TAP_MS)]);
  aimsUnderWay.delete(aim);
  markButtons(aim);
}

/** @param {string} aim */
function markButtons(aim) {
  for (const button of document.querySelectorAll(`button[data-key="${CSS.escape(aim)}"]`)) {
    markBusy(button, aimsUnderWay.has(aim));
  }
}

/**
 * It does not use `disabled`, which would take the keyboard off the button.
 * @param {Element} button
 * @param {boolean} isBusy
 */
export function markBusy(button, isBusy) {
  button.setAttribute("aria-busy", String(isBusy));
  button.setAttribute("aria-disabled", String(isBusy));
}
