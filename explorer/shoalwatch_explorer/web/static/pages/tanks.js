import { api, changed, download, follow, go } from "../api.js";
import { METRICS, band, draw, line } from "../charts.js";
import { choice, empty, field, form, h, sentence, show, simulatedTag, svg, swatch } from "../dom.js";

const AREAS = { home_range: ["#a8d5f0", "home range (95%)"], core_area: ["#0b4f7a", "core area (50%)"] };
const INLET = "#d55e00";
const daysBefore = (day, count) => new Date(Date.parse(day) - count * 864e5).toISOString().slice(0, 10);

async function load(parameters) {
  const tanks = await api("/tanks"),
    tank = tanks.find(({ name }) => name === parameters.get("camera")) ?? tanks[0];
  if (!tank) return {};
  const end = parameters.get("end") ?? tank.last_day,
    start = parameters.get("start") ?? daysBefore(end, 4),
    metric = parameters.get("metric") ?? "speed_bl_s";
  const [maps, series] = await Promise.all(
    ["maps", "series"].map((what) => api(`/tanks/${tank.name}/${what}?${new URLSearchParams({ start, end, metric })}`)),
  );
  return { tanks, tank, start, end, metric, maps, series };
}

function map(areas, { tank, aspect }, label) {
  const path = (points) => `M${points.map(([x, y]) => `${x * aspect},${y}`).join("L")}Z`,
    wall = { fill: "#f3f6f8", stroke: "#53666f", "stroke-width": 0.008 };
  const [left, top, width, height] = tank.rectangle ?? [0, 0, 1, 1];
  const corners = tank.polygon ?? [
    [left, top],
    [left + width, top],
    [left + width, top + height],
    [left, top + height],
  ];
  return svg(
    "svg",
    { viewBox: `-0.02 -0.02 ${aspect + 0.04} 1.04`, role: "img", "aria-label": label },
    tank.circle
      ? svg("circle", { cx: tank.circle[0] * aspect, cy: tank.circle[1], r: tank.circle[2] * aspect, ...wall })
      : svg("path", { d: path(corners), ...wall }),
    Object.entries(AREAS).map(([name, [fill]]) =>
      svg("path", { d: areas[name].map(path).join(""), fill, "fill-rule": "evenodd" }),
    ),
    tank.inlet &&
      svg("circle", {
        cx: tank.inlet[0] * aspect,
        cy: tank.inlet[1],
        r: 0.03,
        fill: INLET,
        stroke: "white",
        "stroke-width": 0.01,
      }),
  );
}

function mapTable(maps) {
  const title = (phase) => (phase === "none" ? "Between meals" : `${sentence(phase)} feeding`);
  return h(
    ".scroll",
    h(
      "table.maps",
      h(
        "tr",
        h("td"),
        maps.days.map((day) => h("th", { scope: "col" }, day)),
      ),
      maps.rows.map(({ phase, maps: row }) =>
        h(
          "tr",
          h("th", { scope: "row" }, title(phase)),
          row.map((areas, day) =>
            h("td", areas ? map(areas, maps, `${title(phase)}, ${maps.days[day]}`) : h("span.soft", "no footage")),
          ),
        ),
      ),
    ),
  );
}

function study(tanks, tank, start, end) {
  const submit = async (chosen, element) => {
    const button = Object.assign(element.querySelector("button"), { disabled: true, textContent: "Working…" });
    await download(
      `/api/v1/study.html?${changed({ start, end }, { camera: Object.keys(chosen).length ? Object.keys(chosen) : tank.name })}`,
      "shoalwatch-study.html",
    ).finally(() => Object.assign(button, { disabled: false, textContent: "Download the report" }));
  };
  return form(
    ".card.stack.tight",
    submit,
    h("h2", "Study"),
    h("p.soft", `A report on how feeding, tank and day changed the use of space from ${start} to ${end}.`),
    h(
      ".row",
      tanks.map(({ name, site }) =>
        h("label.check", h("input", { type: "checkbox", name, checked: site === tank.site }), name),
      ),
      h("button", "Download the report"),
    ),
  );
}

export default (page) => {
  const chart = h(".chart");
  return follow(load, async ({ tanks, tank, start, end, metric, maps, series }) => {
    if (!tank)
      return show(page, h("h1", "Tanks"), empty("No tanks yet", "A camera appears here if its profile is “tank”."));
    const date = (name, title, value) =>
      field(
        title,
        h("input", {
          type: "date",
          value,
          "data-key": name,
          onchange: ({ target }) => target.value > "1900" && go({ start, end, [name]: target.value }),
        }),
      );
    show(
      page,
      h(".row", h("h1", "Tanks"), simulatedTag(tank.simulated), h("span.soft", `Times are ${tank.timezone ?? "UTC"}`)),
      h(
        ".row.ends",
        field(
          "Tank",
          choice(Object.fromEntries(tanks.map(({ name }) => [name, name])), tank.name, (camera) => go({ camera }), {
            "data-key": "tank",
          }),
        ),
        date("start", "From", start),
        date("end", "To", end),
        field(
          "Metric",
          choice(METRICS, metric, (value) => go({ metric: value }), { "data-key": "metric" }),
        ),
      ),
      h(
        ".card.stack.tight",
        h("h2", METRICS[metric]),
        series.value.some((value) => value != null)
          ? [
              chart,
              h(
                "p.soft",
                `Each point is the mean of one ${series.step}. Normal is the mean and two standard deviations for that hour of the day, over the week before.`,
              ),
            ]
          : h("p.empty", "This was not measured on these days."),
      ),
      h(
        ".card.stack.tight",
        h(
          ".row",
          h("h2.grow", "Where the fish were"),
          Object.values(AREAS).map((pair) => swatch(...pair)),
          maps.tank.inlet && swatch(INLET, "inlet"),
        ),
        maps.rows.length ? mapTable(maps) : h("p.empty", "No fish were seen on these days."),
      ),
      study(tanks, tank, start, end),
    );
    if (chart.isConnected) {
      await draw(
        chart,
        [band("Normal", series.normal.x, series.normal.value), line("Measured", series.x, series.value)],
        { xaxis: { type: "date" }, yaxis: { title: METRICS[metric] } },
      );
    }
  });
};
