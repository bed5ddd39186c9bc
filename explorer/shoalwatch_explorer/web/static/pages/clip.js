// One clip: its counts, its thumbnails and its video.

/** @import { Clip, Thumbnail } from "../api/clips.js" */

import { address } from "../address.js";
import { fetchClip, thumbnailUrl } from "../api/clips.js";
import { axis, drawChart, line, withLowerBounds } from "../charts.js";
import { h, show } from "../dom.js";
import { card, facts, note, table } from "../parts/blocks.js";
import { attempt } from "../parts/problems.js";
import { ABOUT_LOWER_BOUNDS, counted, minutesAndSeconds, number } from "../words.js";
import { paintBoxes } from "./clip/boxes.js";
import { schoolCard } from "./clip/school.js";
import { clipTags } from "./clip/tags.js";
import { showVideo } from "./clip/video.js";

const WHOLE_PICTURE = { width: 1, height: 1 };
const NONE_COUNTED = { max_n: 0, fish_s: 0, tracks: 0 };

/** @param {HTMLElement} page */
export default async function showClip(page) {
  const { device, clip: id, analysis } = Object.fromEntries(address());
  const clip = await fetchClip({ device, clip: id, analysis });
  const video = h(".stack");
  const chart = h(".chart.low");
  const hasChart = clip.windows.length > 1;
  const pictures = h(".stack", card("Video", video), thumbnailCard(clip));
  const figures = h(".stack", countsCard(clip), schoolCard(clip), hasChart && card("Through the clip", chart));
  show(
    page,
    h(".row", h("h1", `${clip.device}/${clip.camera}`), h("span", clip.start), clipTags(clip)),
    h(".card", clipFacts(clip)),
    h(".split", pictures, figures),
  );
  if (hasChart) {
    attempt("draw the chart", () => drawFishInView(chart, clip));
  }
  await showVideo(video, clip);
}

/** @param {Clip} clip */
function clipFacts(clip) {
  const { behaviour } = clip;
  const rate = behaviour ? { [`${behaviour.name} per fish-minute`]: number(behaviour.per_fish_minute) } : {};
  return facts({
    Observed: `${minutesAndSeconds(clip.observed_s)} of ${minutesAndSeconds(clip.duration_s)} min`,
    "In night mode": clip.night_s ? `${minutesAndSeconds(clip.night_s)} min` : null,
    "Frames analysed": number(clip.frames_analysed),
    Dropped: number(clip.frames_dropped),
    ...rate,
    Analysis: clip.analysis,
    File: clip.file || null,
    Clip: clip.clip,
    Lost: clip.losses.join("; ") || null,
  });
}

/** @param {Clip} clip */
function thumbnailCard(clip) {
  const pictures = clip.thumbnails.map((thumbnail) => boxedThumbnail(clip, thumbnail));
  return pictures.length > 0 && card("Thumbnails", h(".grid", pictures));
}

/**
 * @param {Clip} clip
 * @param {Thumbnail} thumbnail
 */
function boxedThumbnail(clip, { id, at_s: atSeconds, boxes }) {
  const canvas = h("canvas");
  const repainter = new ResizeObserver(() => paintBoxes(canvas, { boxes, tracks: clip.tracks, size: WHOLE_PICTURE }));
  repainter.observe(canvas);
  const picture = h("img", { src: thumbnailUrl(clip.device, id), alt: `${boxes.length} fish` });
  return h(".picture", picture, canvas, h("span.age", minutesAndSeconds(atSeconds)));
}

/** @param {Clip} clip */
function countsCard(clip) {
  const counts = clip.counts.length > 0 ? countsTable(clip) : note("The camera could not see, so nothing was counted.");
  return card("Counts", counts, clip.lower_bound && note(ABOUT_LOWER_BOUNDS));
}

/** @param {Clip} clip */
function countsTable(clip) {
  const isJudged = clip.counts.some((count) => count.reviewed);
  const bySpecies = Map.groupBy(clip.counts, (count) => count.species);
  const rows = [...bySpecies].map(([species, counts]) => {
    const byMachine = counts.find((count) => !count.reviewed) ?? NONE_COUNTED;
    const withVerdicts = counts.find((count) => count.reviewed) ?? NONE_COUNTED;
    const figures = [byMachine.max_n, byMachine.fish_s / clip.observed_s, byMachine.tracks];
    if (isJudged) {
      figures.push(withVerdicts.max_n);
    }
    return [species, ...figures.map((figure) => counted(figure, clip.lower_bound))];
  });
  const header = ["Species", "MaxN", "MeanCount", "Tracks"];
  return table(isJudged ? [...header, "MaxN with verdicts"] : header, rows);
}

/**
 * @param {HTMLElement} chart
 * @param {Clip} clip
 */
function drawFishInView(chart, { windows }) {
  const seconds = windows.map((window) => window.start_s);
  const fish = windows.map((window) => window.fish);
  const areLowerBounds = windows.map((window) => window.lower_bound ?? false);
  return drawChart(chart, [withLowerBounds(line("Fish", seconds, fish), areLowerBounds)], {
    showlegend: false,
    xaxis: axis("Seconds"),
    yaxis: axis("Fish in view", { rangemode: "tozero" }),
  });
}
