// The filters that Explore, Clips, Review and Data share.

import { go } from "./api.js";
import { h } from "./dom.js";

export const DAYS = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"];
const WORDS = {
  species: (name) => name,
  camera: (name) => name,
  year: (year) => year,
  week: (week) => `week ${week}`,
  day: (day) => DAYS[day - 1] ?? day,
  hour: (hour) => `${String(hour).padStart(2, "0")}:00`,
  view: (view) => `view ${view}`,
  start: (day) => `from ${day}`,
  end: (day) => `to ${day}`,
  analysis: (id) => `analysis ${id}`,
  certainty: (least) => (+least ? `at least ${least}% certain` : "any certainty"),
  reviewed: () => "with verdicts",
  time_in_doubt: (only) => (only === "true" ? "time in doubt" : "time not in doubt"),
  profile: (profile) => `${profile} cameras`,
  simulated: (only) => (only === "true" ? "simulated" : "real"),
};

export const filtersOf = (parameters) =>
  new URLSearchParams([...parameters].filter(([name]) => Object.hasOwn(WORDS, name)));
export const inWords = (name, value) => String(WORDS[name](value));
export const described = (parameters) =>
  [...filtersOf(parameters)].map((pair) => inWords(...pair)).join(", ") || "all fish";

export function chips(parameters) {
  const filters = [...filtersOf(parameters)];
  const remove = (name, value) =>
    go({ [name]: parameters.getAll(name).filter((other) => other !== value), skip: null });
  const clear = () => go(Object.fromEntries([...Object.keys(WORDS), "skip"].map((name) => [name, null])));
  return (
    filters.length > 0 &&
    h(
      ".row",
      filters.map(([name, value]) =>
        h(
          "button.chip",
          { onclick: () => remove(name, value), "aria-label": `Remove the filter ${inWords(name, value)}` },
          `${inWords(name, value)} ×`,
        ),
      ),
      filters.length > 1 && h("button.chip", { onclick: clear }, "Clear all"),
    )
  );
}
