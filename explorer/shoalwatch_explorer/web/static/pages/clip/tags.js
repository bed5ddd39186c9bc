// What to keep in mind when reading a clip's figures.

/** @import { ClipFacts } from "../../api/clips.js" */

import { h } from "../../dom.js";
import { simulatedTag, tag, viewTag } from "../../parts/blocks.js";

/** @param {ClipFacts} clip */
export function clipTags(clip) {
  return h(
    ".row",
    viewTag(clip.view),
    clip.lower_bound && tag("lower bound", "warn"),
    simulatedTag(clip.simulated),
    clip.time_in_doubt && tag("time in doubt", "warn"),
  );
}
