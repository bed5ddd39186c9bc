// Clips: those that pass the filters, newest first.

/** @import { ClipList, ListedClip } from "../api/clips.js" */

import { changed } from "../address.js";
import { CLIPS_ON_A_PAGE, clipPageUrl, fetchClips, thumbnailUrl } from "../api/clips.js";
import { h, show } from "../dom.js";
import { filterChips, filtersOf } from "../filters.js";
import { emptyCard, facts, note } from "../parts/blocks.js";
import { pageTurners, skipIn } from "../parts/controls.js";
import { follow } from "../updates.js";
import { counted, minutesAndSeconds, number } from "../words.js";
import { clipTags } from "./clip/tags.js";

/** @param {HTMLElement} page */
export default function showClips(page) {
  const paging = h(".row.grow");
  const results = h(".results");

  /**
   * @param {ClipList} list
   * @param {URLSearchParams} parameters
   */
  function draw({ total, clips }, parameters) {
    const skipped = skipIn(parameters);
    const range = clips.length > 0 && `${skipped + 1} to ${skipped + clips.length} of ${number(total)}`;
    show(paging, h("span.soft.grow", range), pageTurners(total, CLIPS_ON_A_PAGE));
    if (clips.length > 0) {
      show(results, h(".grid.close", clips.map(clipCard)));
    } else {
      show(results, emptyCard("No clips here", "Remove a filter, or choose a point under Explore."));
    }
  }

  show(page, h(".row", h("h1", "Clips"), paging), filterChips(), results);
  follow(load, draw);
}

/** @param {URLSearchParams} parameters */
function load(parameters) {
  return fetchClips(changed(filtersOf(parameters), { skip: parameters.get("skip") }));
}

/** @param {ListedClip} clip */
function clipCard(clip) {
  const picture =
    clip.thumbnail && h("img", { src: thumbnailUrl(clip.device, clip.thumbnail), alt: "", loading: "lazy" });
  return h(
    "a.card.stack.tight",
    { href: clipPageUrl(clip) },
    h(".picture.fixed", picture ?? "No thumbnail"),
    h("h2", clip.start),
    note(`${clip.device}/${clip.camera}`),
    clipTags(clip),
    facts({
      MaxN: counted(clip.max_n, clip.lower_bound),
      MeanCount: counted(clip.mean_count, clip.lower_bound),
      Observed: `${minutesAndSeconds(clip.observed_s)} min`,
    }),
  );
}
