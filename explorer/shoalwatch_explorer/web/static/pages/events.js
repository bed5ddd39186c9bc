// Events: how often a behaviour was seen, and each time that it was.

/** @import { BehaviourEvent, Events } from "../api/events.js" */

import { changed, go } from "../address.js";
import { clipPageUrl } from "../api/clips.js";
import { exportUrl } from "../api/data.js";
import { EVENTS_ON_A_PAGE, fetchEvents } from "../api/events.js";
import { aboveEffort, drawChart, effortBars, line } from "../charts.js";
import { GREY } from "../colours.js";
import { h, show } from "../dom.js";
import { filterChips, filtersOf } from "../filters.js";
import { emptyCard, facts, note, simulatedTag, table } from "../parts/blocks.js";
import { addressChoice, addressTick, field, pageTurners, select, titledAsThemselves } from "../parts/controls.js";
import { follow } from "../updates.js";
import { asTitle, number, percent } from "../words.js";

const AXES = { date: "Date", hour: "Hour of the day" };
const RATE = "Events per fish-minute";

/** @param {HTMLElement} page */
export default function showEvents(page) {
  const heading = h(".row", h("h1", "Events"));
  const behaviourSlot = h("div");
  const controls = h(
    ".row.ends",
    { hidden: true },
    behaviourSlot,
    addressChoice({ title: "Along", parameter: "by", titles: AXES, chosenIn: axisIn }),
    addressTick("Only sure events", "sure"),
  );
  const chart = h(".chart");
  const results = h(".stack.results");

  /**
   * @param {Events} answer
   * @param {URLSearchParams} parameters
   */
  async function draw(answer, parameters) {
    const { behaviour, behaviours } = answer;
    if (!behaviour || behaviours.length === 0) {
      show(results, emptyCard("No behaviour is being looked for", "Train a behaviour model, and give it to a camera."));
      return;
    }
    const hint = h("span.soft", "Filters chosen under Explore apply here.");
    show(heading, h("h1", "Events"), simulatedTag(answer.simulated), hint);
    show(behaviourSlot, behaviourChoice(behaviours, behaviour));
    controls.hidden = false;
    show(results, h(".card.stack", totals(answer), chart), listCard(answer, behaviour, parameters));
    await drawRates(chart, answer, axisIn(parameters));
  }

  show(page, heading, controls, filterChips(), results);
  follow(load, draw);
}

/** @param {URLSearchParams} parameters */
function axisIn(parameters) {
  return parameters.get("by") ?? "date";
}

/** @param {URLSearchParams} parameters */
function load(parameters) {
  return fetchEvents(
    changed(filtersOf(parameters, "events"), { by: axisIn(parameters), skip: parameters.get("skip") }),
  );
}

/**
 * @param {string[]} behaviours
 * @param {string} chosen
 */
function behaviourChoice(behaviours, chosen) {
  const list = select(titledAsThemselves(behaviours), chosen, { "data-key": "behaviour" });
  list.addEventListener("change", () => go({ behaviour: list.value, skip: null }));
  return field("Behaviour", list);
}

/** @param {Events} answer */
function totals({ total, curve }) {
  const fishMinutes = curve.fish_minutes.reduce((sum, minutes) => sum + minutes, 0);
  const rate = fishMinutes > 0 ? total / fishMinutes : null;
  return facts(
    { Events: number(total), "Fish-minutes": number(fishMinutes), "Per fish-minute": number(rate) },
    "large",
  );
}

/**
 * @param {HTMLElement} chart
 * @param {Events} answer
 * @param {string} along
 */
function drawRates(chart, { curve }, along) {
  const traces = [
    line(RATE, curve.x, curve.per_fish_minute),
    effortBars("Fish-minutes", curve.x, curve.fish_minutes, GREY),
  ];
  const type = along === "date" ? "date" : "linear";
  return drawChart(chart, traces, aboveEffort({ measure: RATE, effort: "Effort", steps: { type } }));
}

/**
 * @param {Events} answer
 * @param {string} behaviour
 * @param {URLSearchParams} parameters
 */
function listCard({ events, total, simulated }, behaviour, parameters) {
  const asShown = changed(filtersOf(parameters, "events"), { behaviour, simulated });
  const header = ["When, with its video", "Camera", "Species", "Seconds", "Certainty"];
  return h(
    ".card.stack",
    h(
      ".row",
      h("h2.grow", `${asTitle(behaviour)}, newest first`),
      h("a", { href: exportUrl("events.csv", asShown) }, "Export the events"),
      h("a", { href: exportUrl("event-rates.csv", asShown) }, "Export the rates"),
      pageTurners(total, EVENTS_ON_A_PAGE),
    ),
    events.length > 0 ? h(".one-line-rows", table(header, events.map(eventRow))) : note("None in these clips."),
  );
}

/** @param {BehaviourEvent} event */
function eventRow(event) {
  return [
    h("a", { href: clipPageUrl(event, event.start_s) }, event.start),
    `${event.device}/${event.camera}`,
    event.species,
    number(event.end_s - event.start_s),
    event.sure ? percent(event.certainty) : `${percent(event.certainty)}, unsure`,
  ];
}
