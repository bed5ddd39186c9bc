// What the list of alerts and an alert's own page both show.

/** @import { Alert } from "../../api/alerts.js" */

import { answerAlert } from "../../api/alerts.js";
import { h } from "../../dom.js";
import { simulatedTag, tag } from "../../parts/blocks.js";
import { saveButton } from "../../parts/saving.js";
import { isStaff, typedName } from "../../session.js";
import { asTitle, plural } from "../../words.js";

/** @param {Alert} alert */
export function alertTitle(alert) {
  return `${asTitle(alert.type)} at ${alert.site ?? alert.device}, ${alert.camera ?? alert.device}`;
}

/**
 * The class that colours its edge.
 * @param {Alert} alert
 */
export function alertTone(alert) {
  return alert.cleared ? "over" : alert.severity;
}

/** @param {Alert} alert */
export function alertTags(alert) {
  return h(
    ".row",
    !alert.cleared && tag(alert.severity, alert.severity === "critical" ? "bad" : "warn"),
    simulatedTag(alert.simulated),
    alert.undelivered > 0 && tag(`not delivered to ${plural(alert.undelivered, "target")}`, "bad"),
  );
}

/**
 * Its length changes with each answer, so it goes after the buttons.
 * @param {Alert} alert
 */
export function alertState(alert) {
  return h("span", { "data-state": alert.state }, stateInWords(alert));
}

/** @param {Alert} alert */
function stateInWords(alert) {
  switch (alert.state) {
    case "acknowledged":
      return `acknowledged by ${alert.acknowledged_by}`;
    case "shelved":
      return `shelved until ${alert.shelved_until}`;
    default:
      return alert.state;
  }
}

/** @param {Alert} alert */
export function canBeAnswered(alert) {
  return isStaff() && !alert.cleared;
}

/**
 * @param {Alert} alert
 * @param {() => Promise<unknown>} refresh
 */
export function acknowledgeButton(alert, refresh) {
  return saveButton({
    label: "Acknowledge",
    aim: `acknowledge “${alertTitle(alert)}” (${alert.reference})`,
    kind: "main",
    disabled: alert.acknowledged !== null,
    async save() {
      await answerAlert(alert.reference, { action: "acknowledge" }, typedName());
      await refresh();
    },
  });
}
