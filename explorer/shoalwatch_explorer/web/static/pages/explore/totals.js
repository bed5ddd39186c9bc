// Every measure over all of the chosen clips, with what to keep in mind when reading them.

/** @import { Exploration } from "../../api/explore.js" */

import { h } from "../../dom.js";
import { facts, note, tag } from "../../parts/blocks.js";
import { ABOUT_LOWER_BOUNDS, counted, number } from "../../words.js";
import { hasNightMode } from "./curves.js";
import { isLowerBound, MEASURES } from "./measures.js";

const ABOUT_NIGHT_MODE =
  "Some of these clips were filmed in night mode, which shows fish differently. " +
  "Choose a state of the view to keep them apart.";

/**
 * @param {Exploration} exploration
 * @param {URLSearchParams} parameters
 */
export function totals({ total, curve }, parameters) {
  const lowerBoundClips = total.lower_bound_clips;
  const measures = MEASURES.map(({ name, short }) => [
    short,
    counted(total[name], isLowerBound(name, lowerBoundClips)),
  ]);
  const effort = { Observed: `${number(total.observed_h)} h`, Clips: number(total.clips) };
  return [
    facts({ ...Object.fromEntries(measures), ...effort }, "large"),
    lowerBoundClips > 0 && note(`${ABOUT_LOWER_BOUNDS} That was so in ${number(lowerBoundClips)} of these clips.`),
    total.in_doubt > 0 && doubtWarning(total.in_doubt),
    hasNightMode(curve) && !parameters.has("view") && note(ABOUT_NIGHT_MODE),
  ];
}

/** @param {number} clips */
function doubtWarning(clips) {
  return h(
    "p",
    tag("time in doubt", "warn"),
    ` The time of ${number(clips)} of these clips was guessed, or has no time zone.`,
    " They may be on the wrong day or hour, and their points are ringed.",
  );
}
