import { api, changed, follow, go, implied } from "../api.js";
import { doubtRings, draw, line, withLowerBounds } from "../charts.js";
import {
  LOWER_BOUND,
  checkbox,
  choice,
  counted,
  empty,
  facts,
  field,
  h,
  number,
  show,
  simulatedTag,
  swatch,
  table,
  tag,
} from "../dom.js";
import { DAYS, chips, described, filtersOf, inWords } from "../filters.js";

const METRICS = {
  mean_count: "MeanCount (fish in view)",
  max_n: "MaxN (most fish at once)",
  tracks: "Tracks",
  tracks_per_hour: "Tracks per observed hour",
  richness: "Richness (named taxa)",
  diversity: "Diversity (Shannon H′)",
};
const AXES = {
  date: "Date",
  week: "Week",
  month: "Month",
  year: "Year",
  hour: "Hour of the day",
  day: "Day of the week",
};
const FACETS = {
  camera: "Camera",
  species: "Species",
  hour: "Hour of the day",
  week: "Week of the year",
  day: "Day of the week",
  year: "Year",
  view: "State of the view",
  certainty: "Certainty that it is a fish",
  analysis: "Analysis version",
};
const UPRIGHT = ["hour", "week", "day", "year"];
const SINGLE = ["species", "certainty", "analysis"]; // Their figures cannot be summed, so compare them by pinning.

// Unseen fish can move diversity either way, so it has no lower bound.
const isLowerBound = (metric, lowerBoundClips) => metric !== "diversity" && lowerBoundClips > 0;
const optionsOf = (parameters) => ({
  metric: parameters.get("metric") ?? "mean_count",
  by: parameters.get("by") ?? "date",
});

const load = (parameters) =>
  Promise.all(
    [parameters, ...parameters.getAll("pin")].map((filters, index) =>
      api(
        `/explore?${changed(filtersOf(new URLSearchParams(filters)), { ...optionsOf(parameters), facets: index === 0 })}`,
      ),
    ),
  );

function facet(name, bars, parameters, analyses) {
  const chosen = parameters.getAll(name),
    upright = UPRIGHT.includes(name);
  const [most, longest] = ["value", "observed_h"].map((key) => Math.max(...bars.map((bar) => bar[key] ?? 0), 1e-9));
  const button = (bar, index) => {
    const key = String(bar.key),
      pressed = chosen.includes(key),
      words = inWords(name, key);
    const next = pressed ? chosen.filter((other) => other !== key) : SINGLE.includes(name) ? key : [...chosen, key];
    const value = counted(bar.value, isLowerBound(optionsOf(parameters).metric, bar.lower_bound_clips));
    const figure =
      bar.value == null
        ? "nothing observed"
        : `${value}, from ${number(bar.observed_h)} h observed in ${number(bar.clips)} clips`;
    const about = `${words}: ${figure}${name === "analysis" && Object.hasOwn(analyses, key) ? `. ${analyses[key]}` : ""}`;
    const label = name === "day" ? DAYS[key - 1] : upright || ["view", "analysis"].includes(name) ? key : words;
    const mark = (kind, share) => h(`span.${kind}`, { style: `--share:${100 * share}%` });
    return h(
      "button.bar",
      {
        "aria-pressed": String(pressed),
        "aria-label": about,
        title: about,
        "data-key": `${name} ${key}`,
        onclick: () => go({ [name]: next }),
      },
      h("span.name", (!upright || index % Math.ceil(bars.length / 12) === 0) && label),
      h(
        "span.marks",
        mark("value", (bar.value ?? 0) / most),
        !["species", "certainty"].includes(name) && mark("effort", bar.observed_h / longest),
      ),
      h("span.figure", value),
    );
  };
  return h(
    "section.card.stack.tight",
    { "aria-label": FACETS[name] },
    h(".row", h("h2.grow", FACETS[name]), upright && h("span.soft", `tallest ${number(most)}`)),
    bars.length
      ? h(`.bars.${upright ? "upright" : ""}.${chosen.length ? "has-choice" : ""}`, bars.map(button))
      : h("p.soft", "None in these clips."),
  );
}

/** The address of the clips behind one point of a curve. */
function clipsAt(filters, by, x) {
  if (!["date", "week", "month"].includes(by)) return `/clips?${changed(filters, { [by]: x })}`;
  const end = new Date(`${x}T00:00Z`);
  by === "month"
    ? end.setUTCMonth(end.getUTCMonth() + 1, 0)
    : end.setUTCDate(end.getUTCDate() + (by === "week" ? 6 : 0));
  const within = {
    start: [x, filters.get("start") ?? x].sort()[1],
    end: [end.toISOString().slice(0, 10), filters.get("end") ?? "9"].sort()[0],
  };
  return `/clips?${changed(filters, within)}`;
}

async function plot(element, answers, parameters) {
  const { metric, by } = optionsOf(parameters),
    { curve } = answers[0];
  const sources = [parameters, ...parameters.getAll("pin")].map((filters, index) =>
    changed(filtersOf(new URLSearchParams(filters)), answers[index].implied),
  );
  const effort = (name, y, color) => ({
    name,
    x: curve.x,
    y,
    type: "bar",
    yaxis: "y2",
    marker: { color },
    hovertemplate: `%{y:.1f} h ${name.toLowerCase()}<extra></extra>`,
  });
  const curves = answers.map(({ curve: { x, value, observed_h, lower_bound_clips } }, index) => ({
    ...withLowerBounds(
      line(described(sources[index]), x, value, index),
      lower_bound_clips.map((clips) => isLowerBound(metric, clips)),
    ),
    customdata: observed_h,
    hovertemplate: "%{text}%{y:.3~f} from %{customdata:.1f} h<extra></extra>",
  }));
  const ticks = { day: { tickvals: [1, 2, 3, 4, 5, 6, 7], ticktext: DAYS }, hour: { dtick: 2 }, year: { dtick: 1 } }[
    by
  ] ?? { type: "date" };
  await draw(
    element,
    [
      ...curves,
      effort(
        "Observed",
        curve.observed_h.map((hours, at) => hours - curve.murky_h[at] - curve.night_h[at]),
        "#8a9aa2",
      ),
      effort("Murky", curve.murky_h, "#e69f00"),
      ...(curve.night_h.some(Boolean) ? [effort("Night mode", curve.night_h, "#7b6fb0")] : []),
      effort("Could not see", curve.blind_h, "#14262f"),
      ...(curve.in_doubt.some(Boolean) ? [doubtRings(curve)] : []),
    ],
    {
      barmode: "stack",
      xaxis: { ...ticks, anchor: "y2" },
      yaxis2: { title: "Effort (h)", domain: [0, 0.22] },
      yaxis: { title: METRICS[metric], domain: [0.29, 1], rangemode: "tozero" },
    },
  );
  element.removeAllListeners("plotly_click");
  element.on("plotly_click", ({ points: [point] }) =>
    location.assign(clipsAt(sources[point.curveNumber] ?? sources[0], by, point.data.x[point.pointIndex])),
  );
}

export default (page) => {
  const [head, totals, chart, rows, facets] = [
    h(".stack"),
    h("div"),
    h(".chart"),
    h("div"),
    h(".grid", { style: "--least:340px" }),
  ];
  const asTable = h("details", h("summary.soft", "As a table. Choose a point or a row to see its clips."), rows);
  const results = h(
    ".stack",
    h(".card.stack", totals, chart, asTable),
    h(
      ".row",
      h("span.soft.grow", "Choose bars to filter; each choice redraws the others."),
      swatch("#0072b2", "the measure"),
      swatch("#8a9aa2", "hours observed"),
    ),
    facets,
  );
  show(page, head, results);
  return follow(load, async (answers, parameters) => {
    const [{ total, curve, zones, analyses, ...answer }] = answers,
      { metric, by } = optionsOf(parameters);
    const filters = filtersOf(parameters),
      pins = parameters.getAll("pin"),
      pin = String(filters) || "certainty=0";
    const date = (name, title) =>
      field(
        title,
        h("input", {
          type: "date",
          value: parameters.get(name),
          "data-key": name,
          onblur: ({ target }) => target.value !== (parameters.get(name) ?? "") && go({ [name]: target.value }),
          onkeydown: (event) => event.key === "Enter" && event.target.blur(),
        }),
      );
    const cameras = filters.has("camera") ? filters.getAll("camera") : answer.facets.camera.map((bar) => bar.key);
    for (const name of Object.keys(implied)) delete implied[name];
    Object.assign(implied, answer.implied);
    dispatchEvent(new Event("implied"));
    results.hidden = !answer.facets.camera.length;
    show(
      head,
      h(
        ".row",
        h("h1", "Explore"),
        simulatedTag(answer.simulated),
        h(
          "span.soft",
          `Times are each site's own: ${[...new Set(cameras.map((name) => zones[name] ?? "UTC"))].join(", ")}.`,
          answer.implied.profile && " Tanks are left out unless you choose them.",
        ),
      ),
      results.hidden
        ? empty("No clips yet", "Counts appear here when a camera has finished its first clip.")
        : h(
            ".row.ends",
            field(
              "Measure",
              choice(METRICS, metric, (value) => go({ metric: value }), { "data-key": "metric" }),
            ),
            field(
              "Along",
              choice(AXES, by, (value) => go({ by: value }), { "data-key": "by" }),
            ),
            date("start", "From"),
            date("end", "To"),
            checkbox("Apply verdicts", filters.has("reviewed"), (on) => go({ reviewed: on ? "true" : null })),
            (filters.has("simulated") || "simulated" in answer.implied) &&
              checkbox("Simulated clips", answer.simulated, (on) => go({ simulated: on ? "true" : null })),
            (filters.has("time_in_doubt") || total.in_doubt > 0) &&
              checkbox("Leave out doubtful times", filters.get("time_in_doubt") === "false", (on) =>
                go({ time_in_doubt: on ? "false" : null }),
              ),
            h("span.grow"),
            h(
              "button",
              { disabled: pins.includes(pin) || pins.length >= 6, onclick: () => go({ pin: [...pins, pin] }) },
              "Pin this curve",
            ),
            h("a.button", { href: `/data?${changed(filters, answer.implied)}` }, "Export"),
          ),
      chips(parameters),
      pins.length > 0 &&
        h(
          ".row",
          h("span.soft", "Pinned:"),
          pins.map((one) =>
            h(
              "button.chip",
              { onclick: () => go({ pin: pins.filter((other) => other !== one) }) },
              `${described(new URLSearchParams(one))} ×`,
            ),
          ),
        ),
    );
    if (results.hidden) return;
    show(
      totals,
      facts(
        [
          ...Object.entries(METRICS).map(([name, title]) => [
            title.replace(/ \(.*/, ""),
            counted(total[name], isLowerBound(name, total.lower_bound_clips)),
          ]),
          ["Observed", `${number(total.observed_h)} h`],
          ["Clips", number(total.clips)],
        ],
        "large",
      ),
      total.lower_bound_clips > 0 &&
        h("p.soft", `${LOWER_BOUND} That was so in ${number(total.lower_bound_clips)} of these clips.`),
      total.in_doubt > 0 &&
        h(
          "p",
          tag("time in doubt", "warn"),
          ` The time of ${number(total.in_doubt)} of these clips was guessed, or has no time zone. They may be on the wrong day or hour, and their points are ringed.`,
        ),
      curve.night_h.some(Boolean) &&
        !filters.has("view") &&
        h(
          "p.soft",
          "Some of these clips were filmed in night mode, which shows fish differently. Choose a state of the view to keep them apart.",
        ),
    );
    show(
      facets,
      Object.keys(FACETS).map((name) => facet(name, answer.facets[name], parameters, analyses)),
    );
    asTable.ontoggle = () =>
      show(
        rows,
        asTable.open &&
          table(
            [
              AXES[by],
              METRICS[metric],
              "Observed (h)",
              "Of that murky (h)",
              "In night mode (h)",
              "Could not see (h)",
              "Clips",
              "With the time in doubt",
            ],
            curve.x.map((x, at) => [
              h("a", { href: clipsAt(changed(filters, answer.implied), by, x) }, by === "day" ? DAYS[x - 1] : x),
              counted(curve.value[at], isLowerBound(metric, curve.lower_bound_clips[at])),
              ...["observed_h", "murky_h", "night_h", "blind_h", "clips", "in_doubt"].map((name) =>
                number(curve[name][at]),
              ),
            ]),
          ),
      );
    asTable.ontoggle();
    await plot(chart, answers, parameters);
  });
};
