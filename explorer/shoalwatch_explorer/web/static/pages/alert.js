// One alert, with its evidence, its answers and its notifications.

/** @import { AlertDetail, Note, Notice } from "../api/alerts.js" */

import { answerAlert, fetchAlert } from "../api/alerts.js";
import { h, show } from "../dom.js";
import { card, facts, note, table, tag } from "../parts/blocks.js";
import { field } from "../parts/controls.js";
import { saveButton, saveForm } from "../parts/saving.js";
import { isStaff, nameField, typedName } from "../session.js";
import { poll } from "../updates.js";
import { showEvidence } from "./alerts/evidence.js";
import { acknowledgeButton, alertState, alertTags, alertTitle, alertTone, canBeAnswered } from "./alerts/summary.js";

const POLL_EVERY_S = 5;
const LONGEST_COMMENT = 1000;
const SHELVES = [
  { label: "Shelve 1 h", hours: 1 },
  { label: "Shelve 8 h", hours: 8 },
  { label: "Shelve 1 day", hours: 24 },
];

/** @param {HTMLElement} page */
export default function showAlert(page) {
  const reference = location.pathname.replace("/alerts/", "");
  const heading = h("div");
  const evidence = h(".split");
  const chart = h(".chart.low");
  const answers = h(".stack.tight");
  const notifications = h("div");
  let drawnLook = "";

  /** @param {AlertDetail} alert */
  async function draw(alert) {
    // These two change with the clock alone. A redraw would lose any text that is selected.
    const look = JSON.stringify({ ...alert, age_s: null, span: null });
    if (look === drawnLook) {
      return;
    }
    show(heading, headingCard(alert, refresh));
    show(answers, alert.notes.length > 0 ? alert.notes.map(answerLine) : note("Nobody has answered yet."));
    show(notifications, noticeTable(alert.notices));
    await showEvidence(evidence, chart, alert);
    drawnLook = look;
  }

  const refresh = poll({ everySeconds: POLL_EVERY_S, load: () => fetchAlert(reference), draw });
  // The form is above the answers, so that a new one does not push its button away.
  const form = isStaff() && commentForm(reference, refresh);
  show(page, heading, evidence, card("Answers", form, answers), card("Notifications", notifications));
}

/**
 * @param {AlertDetail} alert
 * @param {() => Promise<unknown>} refresh
 */
function headingCard(alert, refresh) {
  return h(
    `.card.alert.stack.${alertTone(alert)}`,
    h(".row", h("h1", alertTitle(alert)), alertTags(alert)),
    h("p", alert.message),
    facts({
      Raised: alert.time_in_doubt ? `${alert.raised} (clock in doubt)` : alert.raised,
      Cleared: alert.cleared,
      Reference: alert.reference,
    }),
    canBeAnswered(alert) && h(".row", acknowledgeButton(alert, refresh), shelfButtons(alert, refresh)),
    alertState(alert),
  );
}

/**
 * @param {AlertDetail} alert
 * @param {() => Promise<unknown>} refresh
 */
function shelfButtons(alert, refresh) {
  /** @param {number} hours */
  async function shelve(hours) {
    await answerAlert(alert.reference, { action: "shelve", hours }, typedName());
    await refresh();
  }

  const isShelved = alert.state === "shelved";
  const starts = SHELVES.map(({ label, hours }) => {
    return saveButton({
      label,
      aim: `shelve the alert for ${hours} h`,
      disabled: isShelved,
      save: () => shelve(hours),
    });
  });
  const end = saveButton({ label: "End the shelf", aim: "end the shelf", disabled: !isShelved, save: () => shelve(0) });
  return [starts, end];
}

/**
 * @param {string} reference
 * @param {() => Promise<unknown>} refresh
 */
function commentForm(reference, refresh) {
  const comment = h("input", { required: true, maxlength: LONGEST_COMMENT });
  return saveForm({
    label: "Add comment",
    aim: "add the comment",
    async save() {
      const text = comment.value;
      await answerAlert(reference, { action: "comment", text }, typedName());
      // Whatever was typed during the wait stays.
      comment.value = comment.value.replace(text, "");
      await refresh();
    },
    layOut: (button) => h(".row.ends", h(".grow.roomy", field("Comment", comment)), nameField(), button),
  });
}

/** @param {Note} answer */
function answerLine({ by, action, text, at }) {
  const said = action === "commented" ? `${action}: ${text}` : `${action} ${text}`;
  return h("p", h("strong", by), ` ${said} `, h("span.soft", at));
}

/** @param {Notice[]} notices */
function noticeTable(notices) {
  if (notices.length === 0) {
    return note("The collector has told nobody of this alert.");
  }
  const rows = notices.map((notice) => [notice.title, notice.target, outcome(notice)]);
  return table(["Notice", "To", "Sent"], rows);
}

/** @param {Notice} notice */
function outcome({ sent, failures }) {
  if (sent) {
    return sent;
  }
  if (failures === 0) {
    return "on its way";
  }
  return tag(`not delivered, after ${failures} ${failures === 1 ? "try" : "tries"}`, "bad");
}
