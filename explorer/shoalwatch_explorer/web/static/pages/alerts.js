import { api, every, isStaff, nameField, typedName } from "../api.js";
import { ago, empty, h, sentence, show, simulatedTag, tag } from "../dom.js";

export const placeOf = (alert) => `${alert.site ?? alert.device}, ${alert.camera ?? alert.device}`;
export const answer = (alert, given) => api(`/alerts/${alert.reference}`, { ...given, by: typedName() });
export const isUnanswered = (alert) => isStaff() && !alert.acknowledged && !alert.cleared;

export function tags(alert) {
  const state = {
    acknowledged: `acknowledged by ${alert.acknowledged_by}`,
    shelved: `shelved until ${alert.shelved_until}`,
  };
  return h(
    ".row",
    !alert.cleared && tag(alert.severity, alert.severity === "critical" ? "bad" : "warn"),
    h("span", { "data-state": alert.state }, state[alert.state] ?? alert.state),
    simulatedTag(alert.simulated),
    alert.undelivered > 0 &&
      tag(`not delivered to ${alert.undelivered} target${alert.undelivered > 1 ? "s" : ""}`, "bad"),
  );
}

export default (page) => {
  const list = h(".stack");
  const card = (alert) =>
    h(
      `article.card.alert.row.${alert.cleared ? "over" : alert.severity}`,
      h(
        ".stack.tight.grow",
        { style: "flex-basis:260px" },
        h(
          "h2",
          h(
            "a",
            { href: `/alerts/${alert.reference}`, "data-key": alert.reference },
            `${sentence(alert.type)} at ${placeOf(alert)}`,
          ),
        ),
        h("p", alert.message),
        h("p.soft", `Raised ${ago(alert.age_s)}: ${alert.raised}`),
        tags(alert),
      ),
      isUnanswered(alert) &&
        h(
          "button.main",
          {
            "data-key": `ack ${alert.reference}`,
            onclick: () => answer(alert, { action: "acknowledge" }).then(refresh),
          },
          "Acknowledge",
        ),
    );
  let drawn;
  async function refresh() {
    const board = await api("/alerts");
    // Redrawing what has not changed would take a button from under a finger.
    if (drawn === (drawn = JSON.stringify(board, (key, value) => (key === "age_s" ? ago(value) : value)))) return;
    show(
      list,
      board.open.length ? board.open.map(card) : empty("No open alerts", "This page keeps itself up to date."),
      board.cleared.length > 0 && [h("h2", "Cleared lately"), board.cleared.map(card)],
    );
  }
  show(page, h(".row.ends", h("h1.grow", "Alerts"), nameField()), list);
  return every(3, refresh);
};
