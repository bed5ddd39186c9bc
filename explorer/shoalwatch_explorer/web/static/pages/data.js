// Data: tables and archives to download, and the routes of the API.

/** @import { ApiDescription } from "../api/data.js" */

import { address, changed, watchAddress } from "../address.js";
import { downloadArchive, exportUrl, fetchApiDescription, OPENAPI_URL } from "../api/data.js";
import { h, show } from "../dom.js";
import { filterChips, filtersOf, hasTable } from "../filters.js";
import { card, note, table } from "../parts/blocks.js";
import { addressTick, field, select } from "../parts/controls.js";
import { saveButton } from "../parts/saving.js";

// The server has a few more, which concern only those who run it.
const OFFERED_TABLES = {
  counts: "MaxN, MeanCount and tracks for each clip and species",
  clips: "Each clip, with its effort and the state of its view",
  tracks: "Each track, with the machine's answer and any verdict",
  windows: "Each 10 s, with the metrics of a tank or a dense school",
  events: "Each behaviour event, with its clip's rate per fish-minute",
  "event-rates": "Each clip in which a behaviour was looked for, with its events and fish-minutes",
  skipped: "Each file of a watched folder that could not be analysed",
  verdicts: "What people said that tracks were",
  alerts: "Each alert, and who answered",
  outages: "When cameras gave no frames",
};
const FORMATS = { csv: "CSV", parquet: "Parquet" };
const ARCHIVES = { dwca: "Darwin Core Archive, for OBIS and GBIF", "camtrap-dp": "Camera Trap Data Package" };
const LICENCES = { "": "Not stated", "CC0-1.0": "CC0", "CC-BY-4.0": "CC BY", "CC-BY-NC-4.0": "CC BY-NC" };

/** @param {HTMLElement} page */
export default async function showData(page) {
  const description = await fetchApiDescription();
  const tables = h("div");
  watchAddress((parameters) => show(tables, tableList(filtersOf(parameters))));
  show(
    page,
    h(
      ".row",
      h("h1", "Data"),
      h("span.soft.grow", "Filters chosen under Explore apply here."),
      addressTick("Apply verdicts", "reviewed"),
    ),
    filterChips(),
    card("Tables", tables),
    archiveCard(),
    apiCard(description),
  );
}

/** @param {URLSearchParams} filters */
function tableList(filters) {
  const offered = Object.entries(OFFERED_TABLES).filter(([name]) => hasTable(name));
  const rows = offered.map(([name, contents]) => tableRow(name, contents, filters));
  return table(["Table", "A row for", "Download"], rows);
}

/**
 * @param {string} name
 * @param {string} contents
 * @param {URLSearchParams} filters
 */
function tableRow(name, contents, filters) {
  const applied = filtersOf(filters, name);
  const ignored = [...new Set(filters.keys())].filter((filter) => !applied.has(filter));
  const links = Object.entries(FORMATS).map(([extension, format]) => {
    return h("a", { href: exportUrl(`${name}.${extension}`, applied), "aria-label": `${name} as ${format}` }, format);
  });
  const caveat = ignored.length > 0 && note(`Not filtered by ${ignored.join(", ")}`);
  return [h("strong", name), [contents, caveat], h(".row", links)];
}

function archiveCard() {
  const title = h("input");
  const creator = h("input");
  const latitude = h("input", { type: "number", step: "any" });
  const longitude = h("input", { type: "number", step: "any" });
  const bait = h("input");
  const licence = select(LICENCES, "");

  /** @param {string} name */
  function save(name) {
    const inputs = Object.entries({ title, creator, latitude, longitude, bait, licence });
    const about = Object.fromEntries(inputs.map(([parameter, input]) => [parameter, input.value]));
    return downloadArchive(name, changed(filtersOf(address()), about));
  }

  const buttons = Object.entries(ARCHIVES).map(([name, label]) => {
    return saveButton({ label, aim: `make the ${label}`, save: () => save(name) });
  });
  return card(
    "Archives",
    note(
      "They hold real reef clips only, with verdicts applied. A position is needed only for cameras that have none.",
    ),
    h(
      ".row",
      field("Title", title),
      field("Organisation", creator),
      field("Latitude", latitude),
      field("Longitude", longitude),
      field("Bait, or “none”", bait),
      field("Licence", licence),
    ),
    h(".row", buttons),
  );
}

/** @param {ApiDescription} description */
function apiCard({ paths }) {
  const rows = [];
  for (const [path, methods] of Object.entries(paths)) {
    for (const [method, route] of Object.entries(methods)) {
      rows.push([h("code", `${method.toUpperCase()} ${path}`), route.description.replaceAll("`", "")]);
    }
  }
  const header = h("code", "Authorization: Bearer TOKEN");
  const link = h("a", { href: OPENAPI_URL }, "OpenAPI description");
  return card(
    "API",
    note("Send a token as ", header, ". The ", link, " has every parameter."),
    h(".routes", table(["Route", "What it does"], rows)),
  );
}
