// Plotly, loaded only by pages that draw. Times arrive as the site's own, without a zone, and are drawn as they are.

export const COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000"];
const DASHES = ["solid", "dash", "dot", "dashdot"];
const AXIS = { gridcolor: "#e7ecef", zeroline: false, automargin: true, fixedrange: true };
let loading;

/** Plotly reads a few HTML tags in labels. */
export const plain = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;");

export const line = (name, x, y, index = 0) => ({
  name: plain(name),
  x,
  y,
  connectgaps: false,
  mode: x.length > 400 ? "lines" : "lines+markers",
  marker: { size: 5 },
  line: {
    color: COLOURS[index % COLOURS.length],
    dash: DASHES[index % DASHES.length],
    width: x.length > 400 ? 1.2 : 2,
  },
});

/** Draws the points of a line that are lower bounds as arrowheads. */
export const withLowerBounds = (trace, isLower) =>
  isLower.some(Boolean)
    ? {
        ...trace,
        mode: "lines+markers",
        text: isLower.map((lower) => (lower ? "≥ " : "")),
        marker: {
          symbol: isLower.map((lower) => (lower ? "triangle-up" : "circle")),
          size: isLower.map((lower) => (lower ? 11 : 5)),
        },
      }
    : { ...trace, text: "" };

/** Rings the points of a curve that rest on clips whose time is in doubt. */
export const doubtRings = ({ x, value, in_doubt: inDoubt }) => ({
  name: "Time in doubt",
  x,
  y: value.map((figure, at) => (inDoubt[at] ? figure : null)),
  mode: "markers",
  hoverinfo: "skip",
  marker: { symbol: "circle-open", size: 14, color: "#b84a00", line: { width: 2 } },
});

/** One shape for each run of [low, high] pairs, so that a gap stays open. */
export function band(name, x, limits) {
  const outline = [];
  for (let start = 0, end = 0; end <= x.length; end++) {
    if (limits[end]) continue;
    const run = x.slice(start, end).map((_, offset) => start + offset);
    outline.push(...run.map((at) => [x[at], limits[at][0]]), ...run.reverse().map((at) => [x[at], limits[at][1]]), [
      null,
      null,
    ]);
    start = end + 1;
  }
  const [across, down] = [0, 1].map((side) => outline.map((point) => point[side]));
  return { name, x: across, y: down, mode: "none", fill: "toself", fillcolor: "#56b4e944", hoverinfo: "skip" };
}

export async function draw(element, traces, layout) {
  await (loading ??= new Promise((onload, onerror) =>
    document.head.append(Object.assign(document.createElement("script"), { src: "/plotly.js", onload, onerror })),
  ));
  const axes = Object.fromEntries(
    Object.entries(layout)
      .filter(([name]) => name.includes("axis"))
      .map(([name, axis]) => [
        name,
        { ...AXIS, ...axis, title: { text: plain(axis.title ?? ""), standoff: 8, font: { size: 12 } } },
      ]),
  );
  const common = {
    margin: { l: 10, r: 10, t: 10, b: 10 },
    font: { family: "system-ui, sans-serif", color: "#14262f" },
    hovermode: "x",
    showlegend: true,
    legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom", traceorder: "normal" },
  };
  return Plotly.react(element, traces, { ...common, ...layout, ...axes }, { responsive: true, displayModeBar: false });
}

export const METRICS = {
  speed_bl_s: "Speed (body lengths/s)",
  fish: "Fish in view",
  activity: "Activity (grey levels)",
  rel_home_range: "Home range (share of the tank)",
  rel_core_area: "Core area (share of the tank)",
  core_ratio: "Core area over home range",
  groups: "Groups in the core area",
  polarisation: "Polarisation (0 to 1)",
  nearest_neighbour_bl: "Nearest neighbour (body lengths)",
  inlet_share: "Share near the inlet",
  wall_share: "Share near the wall",
  surface_share: "Share near the surface",
  height: "Height (0 to 1)",
  motionless: "Motionless fish",
  centre_x: "Centre, across",
  centre_y: "Centre, down",
  adca: "ADCA",
  cac: "CAC",
  circularity: "Circularity",
  length_cm: "Length (cm)",
  speed_cm_s: "Speed (cm/s)",
  home_range_cm2: "Home range (cm²)",
  core_area_cm2: "Core area (cm²)",
  fish_at_least: "Fish in view, at least (dense school)",
  flow_widths_s: "School's flow (picture widths/s)",
  alignment: "School's alignment (0 to 1)",
  school_cover: "School's cover (share of the picture)",
  school_height: "School's height (0 to 1)",
  school_across: "School's centre, across",
};
