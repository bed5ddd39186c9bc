import { api, changed, clipLink, follow, go, thumbnail } from "../api.js";
import { counted, empty, facts, h, minutes, number, show, simulatedTag, tag, viewTag } from "../dom.js";
import { chips, filtersOf } from "../filters.js";

const PAGE = 24;

export const clipTags = (clip) =>
  h(
    ".row",
    viewTag(clip.view),
    clip.lower_bound && tag("lower bound", "warn"),
    simulatedTag(clip.simulated),
    clip.time_in_doubt && tag("time in doubt", "warn"),
  );

const card = (clip) =>
  h(
    "a.card.stack.tight",
    { href: clipLink(clip) },
    h(
      ".picture.fixed",
      clip.thumbnail
        ? h("img", { src: thumbnail(clip.device, clip.thumbnail), alt: "", loading: "lazy" })
        : "No thumbnail",
    ),
    h("h2", clip.start),
    h("p.soft", `${clip.device}/${clip.camera}`),
    clipTags(clip),
    facts([
      ["MaxN", counted(clip.max_n, clip.lower_bound)],
      ["MeanCount", counted(clip.mean_count, clip.lower_bound)],
      ["Observed", `${minutes(clip.observed_s)} min`],
    ]),
  );

export default (page) =>
  follow(
    (parameters) => api(`/clips?${changed(filtersOf(parameters), { skip: parameters.get("skip") })}`),
    ({ total, clips }, parameters) => {
      const skip = +parameters.get("skip");
      const turn = (name, to) =>
        h(
          "button",
          { disabled: to <= -PAGE || to >= total, "data-key": name, onclick: () => go({ skip: to > 0 ? to : null }) },
          name,
        );
      show(
        page,
        h(
          ".row",
          h("h1", "Clips"),
          h("span.soft.grow", clips.length > 0 && `${skip + 1} to ${skip + clips.length} of ${number(total)}`),
          turn("Newer", skip - PAGE),
          turn("Older", skip + PAGE),
        ),
        chips(parameters),
        clips.length
          ? h(".grid", { style: "--least:270px" }, clips.map(card))
          : empty("No clips here", "Remove a filter, or choose a point under Explore."),
      );
    },
  );
