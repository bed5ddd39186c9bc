// Alerts: those that are open, and those that cleared lately.

/** @import { Alert, Board } from "../api/alerts.js" */

import { fetchBoard } from "../api/alerts.js";
import { h, show } from "../dom.js";
import { emptyCard, note } from "../parts/blocks.js";
import { nameField } from "../session.js";
import { poll } from "../updates.js";
import { ago } from "../words.js";
import { SteadyOrder } from "./alerts/steady-order.js";
import { acknowledgeButton, alertState, alertTags, alertTitle, alertTone, canBeAnswered } from "./alerts/summary.js";

const POLL_EVERY_S = 3;

/** @param {HTMLElement} page */
export default function showAlerts(page) {
  const list = h(".stack");
  const order = new SteadyOrder(list);
  let drawnLook = "";

  /** @param {Board} latest */
  function draw(latest) {
    const board = order.arrange(latest);
    // A redraw would lose any text that is selected.
    if (lookOf(board) !== drawnLook) {
      drawnLook = lookOf(board);
      show(list, boardCards(board, refresh));
    }
  }

  show(page, h(".row.ends", h("h1.grow", "Alerts"), nameField()), list);
  const refresh = poll({ everySeconds: POLL_EVERY_S, load: fetchBoard, draw });
}

/**
 * Text that is the same for two boards that would be drawn alike.
 * @param {Board} board
 */
function lookOf(board) {
  return JSON.stringify(board, (key, value) => (key === "age_s" ? ago(value) : value));
}

/**
 * @param {Board} board
 * @param {() => Promise<unknown>} refresh
 */
function boardCards({ open, cleared }, refresh) {
  return [
    open.length === 0 && emptyCard("No open alerts", "This page keeps itself up to date."),
    open.map((alert) => alertCard(alert, refresh)),
    cleared.length > 0 && h("h2", "Cleared lately"),
    cleared.map((alert) => alertCard(alert, refresh)),
  ];
}

/**
 * @param {Alert} alert
 * @param {() => Promise<unknown>} refresh
 */
function alertCard(alert, refresh) {
  const link = h("a", { href: `/alerts/${alert.reference}`, "data-key": alert.reference }, alertTitle(alert));
  return h(
    `article.card.alert.stack.tight.${alertTone(alert)}`,
    h(".row", h("h2", link), alertTags(alert)),
    h("p", alert.message),
    note(`Raised ${ago(alert.age_s)}: ${alert.raised}`),
    h(".row.unbroken", canBeAnswered(alert) && acknowledgeButton(alert, refresh), alertState(alert)),
  );
}
