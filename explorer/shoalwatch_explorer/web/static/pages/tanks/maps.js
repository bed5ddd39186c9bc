// Where the fish were, as a map for each day and each phase of feeding.
//
// A map is one unit high and `aspect` units wide, so a share of the picture's width is multiplied by `aspect`.

/** @import { Outlines, PhaseMaps, Point, TankMaps, TankShape } from "../../api/tanks.js" */

import { VERMILION } from "../../colours.js";
import { h, svg } from "../../dom.js";
import { swatch } from "../../parts/blocks.js";
import { asTitle } from "../../words.js";

/** @type {{ name: keyof Outlines, colour: string, meaning: string }[]} */
const AREAS = [
  { name: "home_range", colour: "#a8d5f0", meaning: "home range (95%)" },
  { name: "core_area", colour: "#0b4f7a", meaning: "core area (50%)" },
];
const WALL_STYLE = { fill: "#f3f6f8", stroke: "#53666f", "stroke-width": 0.008 };
const INLET_STYLE = { r: 0.03, fill: VERMILION, stroke: "white", "stroke-width": 0.01 };
// Room for a wall that lies on the picture's edge.
const MARGIN = 0.02;
const WHOLE_PICTURE = [0, 0, 1, 1];

/** @param {TankMaps} maps */
export function mapsCard(maps) {
  const legend = AREAS.map(({ colour, meaning }) => swatch(colour, meaning));
  return h(
    ".card.stack.tight",
    h(".row", h("h2.grow", "Where the fish were"), legend, maps.tank.inlet && swatch(VERMILION, "inlet")),
    maps.rows.length > 0 ? mapTable(maps) : h("p.empty", "No fish were seen on these days."),
  );
}

/** @param {TankMaps} maps */
function mapTable(maps) {
  const days = maps.days.map((day) => h("th", { scope: "col" }, day));
  const rows = maps.rows.map((row) => phaseRow(row, maps));
  return h(".scroll", h("table.maps", h("tr", h("td"), days), rows));
}

/**
 * @param {PhaseMaps} row
 * @param {TankMaps} maps
 */
function phaseRow(row, maps) {
  const title = row.phase === "none" ? "Between meals" : `${asTitle(row.phase)} feeding`;
  const cells = row.maps.map((outlines, day) => {
    return h("td", outlines ? map(outlines, maps, `${title}, ${maps.days[day]}`) : h("span.soft", "no footage"));
  });
  return h("tr", h("th", { scope: "row" }, title), cells);
}

/**
 * @param {Outlines} outlines
 * @param {TankMaps} maps
 * @param {string} label
 */
function map(outlines, { tank, aspect }, label) {
  const areas = AREAS.map(({ name, colour }) => {
    const paths = outlines[name].map((points) => closedPath(points, aspect));
    return svg("path", { d: paths.join(""), fill: colour, "fill-rule": "evenodd" });
  });
  const viewBox = [-MARGIN, -MARGIN, aspect + 2 * MARGIN, 1 + 2 * MARGIN].join(" ");
  const attributes = { viewBox, role: "img", "aria-label": label };
  return svg("svg", attributes, wall(tank, aspect), areas, tank.inlet && inlet(tank.inlet, aspect));
}

/**
 * @param {TankShape} tank
 * @param {number} aspect
 */
function wall(tank, aspect) {
  if (tank.circle) {
    const [x, y, radius] = tank.circle;
    return svg("circle", { cx: x * aspect, cy: y, r: radius * aspect, ...WALL_STYLE });
  }
  const points = tank.polygon ?? corners(tank.rectangle ?? WHOLE_PICTURE);
  return svg("path", { d: closedPath(points, aspect), ...WALL_STYLE });
}

/**
 * @param {Point} point
 * @param {number} aspect
 */
function inlet([x, y], aspect) {
  return svg("circle", { cx: x * aspect, cy: y, ...INLET_STYLE });
}

/**
 * @param {number[]} rectangle
 * @returns {Point[]}
 */
function corners([left, top, width, height]) {
  return [
    [left, top],
    [left + width, top],
    [left + width, top + height],
    [left, top + height],
  ];
}

/**
 * @param {Point[]} points
 * @param {number} aspect
 */
function closedPath(points, aspect) {
  const pairs = points.map(([x, y]) => `${x * aspect},${y}`);
  return `M${pairs.join("L")}Z`;
}
