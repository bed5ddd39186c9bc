import { api, changed, clipLink, follow, go } from "../api.js";
import { draw, line } from "../charts.js";
import { checkbox, choice, empty, facts, field, h, number, sentence, show, simulatedTag, table } from "../dom.js";
import { chips, filtersOf } from "../filters.js";

const OWN = ["behaviour", "sure", "by", "skip"],
  PAGE = 50;

const row = (event) => [
  h("a", { href: `${clipLink(event)}&at=${event.start_s}` }, event.start),
  `${event.device}/${event.camera}`,
  event.species,
  number(event.end_s - event.start_s),
  `${Math.round(100 * event.certainty)}%${event.sure ? "" : ", unsure"}`,
];

export default (page) => {
  const chart = h(".chart");
  const load = (parameters) =>
    api(
      `/events?${changed(filtersOf(parameters), Object.fromEntries(OWN.map((name) => [name, parameters.get(name)])))}`,
    );
  return follow(load, async ({ behaviours, behaviour, simulated, total, curve, events }, parameters) => {
    if (!behaviours.length)
      return show(
        page,
        h("h1", "Events"),
        empty("No behaviour is being looked for", "Train a behaviour model, and give it to a camera."),
      );
    const skip = +parameters.get("skip"),
      minutes = curve.fish_minutes.reduce((sum, one) => sum + one, 0),
      by = parameters.get("by") ?? "date";
    const turn = (name, to) =>
      h(
        "button",
        { disabled: to <= -PAGE || to >= total, "data-key": name, onclick: () => go({ skip: to > 0 ? to : null }) },
        name,
      );
    const asShown = changed(filtersOf(parameters), { behaviour, simulated, sure: parameters.get("sure") });
    const exports = Object.entries({ events: "Export the events", "event-rates": "Export the rates" }).map(
      ([name, title]) => h("a", { href: `/api/v1/exports/${name}.csv?${asShown}` }, title),
    );
    show(
      page,
      h(".row", h("h1", "Events"), simulatedTag(simulated), h("span.soft", "Filters chosen under Explore apply here.")),
      h(
        ".row.ends",
        field(
          "Behaviour",
          choice(
            Object.fromEntries(behaviours.map((name) => [name, name])),
            behaviour,
            (value) => go({ behaviour: value, skip: null }),
            { "data-key": "behaviour" },
          ),
        ),
        field(
          "Along",
          choice({ date: "Date", hour: "Hour of the day" }, by, (value) => go({ by: value }), { "data-key": "by" }),
        ),
        checkbox("Only sure events", parameters.has("sure"), (on) => go({ sure: on ? "true" : null, skip: null })),
      ),
      chips(parameters),
      h(
        ".card.stack",
        facts(
          [
            ["Events", number(total)],
            ["Fish-minutes", number(minutes)],
            ["Per fish-minute", number(minutes ? total / minutes : null)],
          ],
          "large",
        ),
        chart,
      ),
      h(
        ".card.stack",
        h(
          ".row",
          h("h2.grow", `${sentence(behaviour)}, newest first`),
          exports,
          turn("Newer", skip - PAGE),
          turn("Older", skip + PAGE),
        ),
        events.length
          ? table(["When, with its video", "Camera", "Species", "Seconds", "Certainty"], events.map(row))
          : h("p.soft", "None in these clips."),
      ),
    );
    await draw(
      chart,
      [
        line("Events per fish-minute", curve.x, curve.per_fish_minute),
        {
          name: "Fish-minutes",
          x: curve.x,
          y: curve.fish_minutes,
          type: "bar",
          yaxis: "y2",
          marker: { color: "#8a9aa2" },
        },
      ],
      {
        xaxis: { anchor: "y2", type: by === "date" ? "date" : "linear" },
        yaxis: { title: "Events per fish-minute", domain: [0.29, 1], rangemode: "tozero" },
        yaxis2: { title: "Effort", domain: [0, 0.22] },
      },
    );
  });
};
