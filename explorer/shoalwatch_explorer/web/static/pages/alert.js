import { api, clipLink, every, isStaff, nameField } from "../api.js";
import { METRICS, band, draw, line } from "../charts.js";
import { facts, field, form, h, sentence, show, table, tag } from "../dom.js";
import { answer, isUnanswered, placeOf, tags } from "./alerts.js";

const SHELVES = { 1: "Shelve 1 h", 8: "Shelve 8 h", 24: "Shelve 1 day" };

function plot(element, { series, span, metric, normal_low: low, normal_high: high, timezone }) {
  const ends = [series.x[0], series.x.at(-1)],
    name = METRICS[metric] ?? metric;
  const normal =
    low != null && high != null
      ? [
          band("Normal", ends, [
            [low, high],
            [low, high],
          ]),
        ]
      : [];
  const began = {
    type: "line",
    x0: span[0],
    x1: span[0],
    yref: "paper",
    y0: 0,
    y1: 1,
    line: { dash: "dot", color: "#b84a00" },
    name: "Raised",
    showlegend: true,
  };
  draw(element, [...normal, line("Measured", series.x, series.value)], {
    xaxis: { title: timezone ?? "UTC" },
    yaxis: { title: name, rangemode: "tozero" },
    shapes: [began],
  });
}

function deliveries(notices) {
  const outcome = ({ sent, failures }) =>
    sent ?? (failures ? tag(`not delivered, after ${failures} tries`, "bad") : "on its way");
  return notices.length
    ? table(
        ["Notice", "To", "Sent"],
        notices.map((notice) => [notice.title, notice.target, outcome(notice)]),
      )
    : h("p.soft", "The collector has told nobody of this alert.");
}

export default (page, reference) => {
  const [head, evidence, history, chart] = [h(".stack"), h(".split"), h(".stack.tight"), h(".chart.low")];
  const send = (given) => answer({ reference }, given).then(refresh);
  const told = h("div");
  let drawn;
  async function refresh() {
    const alert = await api(`/alerts/${reference}`),
      hasSeries = alert.series?.x.length > 0;
    if (drawn === (drawn = JSON.stringify({ ...alert, age_s: 0, span: 0 }))) return;
    const shelve = (hours, name) =>
      h("button", { "data-key": name, onclick: () => send({ action: "shelve", hours: +hours }) }, name);
    show(
      head,
      h(
        `.card.alert.stack.${alert.cleared ? "over" : alert.severity}`,
        h("h1", `${sentence(alert.type)} at ${placeOf(alert)}`),
        tags(alert),
        h("p", alert.message),
        facts([
          ["Raised", alert.raised + (alert.time_in_doubt ? " (clock in doubt)" : "")],
          ["Cleared", alert.cleared],
          ["Reference", reference],
        ]),
        isStaff() &&
          !alert.cleared &&
          h(
            ".row",
            isUnanswered(alert) &&
              h("button.main", { "data-key": "ack", onclick: () => send({ action: "acknowledge" }) }, "Acknowledge"),
            alert.state === "shelved"
              ? shelve(0, "End the shelf")
              : Object.entries(SHELVES).map((pair) => shelve(...pair)),
          ),
      ),
    );
    show(
      evidence,
      (alert.snapshot || alert.clip) &&
        h(
          ".card.stack.tight",
          h("h2", "When it was raised"),
          alert.snapshot &&
            h(
              ".picture.fixed",
              h("img", { src: `data:image/jpeg;base64,${alert.snapshot}`, alt: "The camera's view" }),
            ),
          alert.clip &&
            h("a", { href: clipLink({ device: alert.device, ...alert.clip }) }, "See the clip and its video"),
        ),
      alert.series &&
        h(
          ".card.stack.tight",
          h("h2", "Against its normal range"),
          hasSeries ? chart : h("p.soft", "The measurements come with the clip, when it ends."),
        ),
    );
    if (hasSeries) plot(chart, alert);
    show(told, deliveries(alert.notices));
    show(
      history,
      alert.notes.length
        ? alert.notes.map((note) =>
            h(
              "p",
              h("strong", note.by),
              ` ${note.action}${note.action === "commented" ? ":" : ""} ${note.text} `,
              h("span.soft", note.at),
            ),
          )
        : h("p.soft", "Nobody has answered yet."),
    );
  }
  show(
    page,
    head,
    evidence,
    h(
      ".card.stack",
      h("h2", "Answers"),
      history,
      isStaff() &&
        form(
          ".row.ends",
          ({ text }, element) => send({ action: "comment", text }).then(() => (element.text.value = "")),
          h(
            ".grow",
            { style: "flex-basis:240px" },
            field("Comment", h("input", { name: "text", required: true, maxlength: 1000 })),
          ),
          nameField(),
          h("button", "Add comment"),
        ),
    ),
    h(".card.stack", h("h2", "Notifications"), told),
  );
  return every(5, refresh);
};
