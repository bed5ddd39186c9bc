import { api, changed, download, follow, go } from "../api.js";
import { checkbox, choice, field, h, show, table } from "../dom.js";
import { chips, filtersOf } from "../filters.js";

const TABLES = {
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
const ARCHIVES = { dwca: "Darwin Core Archive, for OBIS and GBIF", "camtrap-dp": "Camera Trap Data Package" };
const LICENCES = { "": "Not stated", "CC0-1.0": "CC0", "CC-BY-4.0": "CC BY", "CC-BY-NC-4.0": "CC BY-NC" };

export default (page) =>
  follow(
    () => Promise.all([api("/openapi.json"), api("/tables")]),
    ([specification, takes], parameters) => {
      const filters = filtersOf(parameters),
        about = {};
      const row = (name) => {
        const applies = (key) => takes[name].includes(key);
        const own = new URLSearchParams([...filters].filter(([key]) => applies(key))),
          others = [...new Set(filters.keys())].filter((key) => !applies(key));
        return [
          h("strong", name),
          [TABLES[name], others.length > 0 && h("p.soft", `Not filtered by ${others.join(", ")}`)],
          ...Object.entries({ csv: "CSV", parquet: "Parquet" }).map(([form, title]) =>
            h("a", { href: `/api/v1/exports/${name}.${form}?${own}`, "aria-label": `${name} as ${title}` }, title),
          ),
        ];
      };
      const input = (name, title, attributes) =>
        field(title, h("input", { ...attributes, oninput: ({ target }) => (about[name] = target.value) }));
      const routes = Object.entries(specification.paths).flatMap(([path, methods]) =>
        Object.entries(methods).map(([method, { description }]) => [
          h("code", `${method.toUpperCase()} ${path}`),
          description.replaceAll("`", ""),
        ]),
      );
      show(
        page,
        h(
          ".row",
          h("h1", "Data"),
          h("span.soft.grow", "Filters chosen under Explore apply here."),
          checkbox("Apply verdicts", filters.has("reviewed"), (on) => go({ reviewed: on ? "true" : null })),
        ),
        chips(parameters),
        h(".card.stack", h("h2", "Tables"), table(["Table", "A row for", "", ""], Object.keys(TABLES).map(row))),
        h(
          ".card.stack",
          h("h2", "Archives"),
          h(
            "p.soft",
            "They hold real reef clips only, with verdicts applied. A position is needed only for cameras that have none.",
          ),
          h(
            ".row",
            input("title", "Title"),
            input("creator", "Organisation"),
            input("latitude", "Latitude", { type: "number", step: "any" }),
            input("longitude", "Longitude", { type: "number", step: "any" }),
            input("bait", "Bait, or “none”"),
            field(
              "Licence",
              choice(LICENCES, "", (licence) => (about.licence = licence)),
            ),
          ),
          h(
            ".row",
            Object.entries(ARCHIVES).map(([name, title]) =>
              h(
                "button",
                {
                  onclick: () =>
                    download(`/api/v1/exports/${name}.zip?${changed(filters, about)}`, `shoalwatch-${name}.zip`),
                },
                title,
              ),
            ),
          ),
        ),
        h(
          ".card.stack",
          h("h2", "API"),
          h(
            "p.soft",
            "Send a token as ",
            h("code", "Authorization: Bearer TOKEN"),
            ". The ",
            h("a", { href: "/api/v1/openapi.json" }, "OpenAPI description"),
            " has every parameter.",
          ),
          table(["Route", "What it does"], routes),
        ),
      );
    },
  );
