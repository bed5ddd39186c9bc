// A clip's video, with its boxes and running counts.

/** @import { Behaviour, Clip, VideoBoxes } from "../../api/clips.js" */

import { address } from "../../address.js";
import { clipFileUrl } from "../../api/clips.js";
import { h, show } from "../../dom.js";
import { table } from "../../parts/blocks.js";
import { minutesAndSeconds } from "../../words.js";
import { paintBoxes } from "./boxes.js";

// A frame's time in the video can be a little less than that of its boxes, by rounding.
const ROUNDING_S = 0.01;
// Not every frame is analysed, so boxes stay up until the next ones come, or for this long.
const BOXES_LAST_S = 0.25;

/**
 * @param {Clip} clip
 * @param {VideoBoxes} videoBoxes
 */
export function player(clip, { lead_s: leadSeconds, pixel_aspect: pixelAspect, frames }) {
  const video = h("video", { src: clipFileUrl(clip, "video"), controls: true, playsinline: true, preload: "auto" });
  const canvas = h("canvas");
  const counts = h("div");
  const entries = firstAppearances(frames);

  /** @param {number} videoSeconds */
  function redraw(videoSeconds) {
    const boxes = boxesAt(frames, videoSeconds);
    const behaviours = behavioursAt(clip.behaviour, videoSeconds - leadSeconds);
    paintBoxes(canvas, { boxes, tracks: clip.tracks, size: storedSize(video, pixelAspect), behaviours });
    const inView = boxes.map(([track]) => track);
    const entered = [...entries].filter(([, seconds]) => seconds <= videoSeconds + ROUNDING_S);
    const soFar = entered.map(([track]) => track);
    show(counts, runningCounts(clip, inView, soFar));
  }

  /** @param {number} clipSeconds */
  function seek(clipSeconds) {
    video.currentTime = leadSeconds + clipSeconds;
  }

  onEachFrame(video, redraw);
  if (address().has("at")) {
    video.addEventListener("loadedmetadata", () => seek(Number(address().get("at"))));
  }
  return [
    h(".picture", video, canvas),
    clip.behaviour && eventButtons(clip.behaviour, seek),
    counts,
    h("a", { href: clipFileUrl(clip, "viame.csv") }, "Download the tracks for VIAME"),
  ];
}

/**
 * @param {HTMLVideoElement} video
 * @param {(videoSeconds: number) => void} redraw
 */
function onEachFrame(video, redraw) {
  /** @type {VideoFrameRequestCallback} */
  const onFrame = (_, frame) => {
    redraw(frame.mediaTime);
    video.requestVideoFrameCallback(onFrame);
  };
  const redrawNow = () => redraw(video.currentTime);
  video.addEventListener("loadeddata", redrawNow);
  video.addEventListener("seeked", redrawNow);
  if (typeof video.requestVideoFrameCallback === "function") {
    video.requestVideoFrameCallback(onFrame);
  } else {
    video.addEventListener("timeupdate", redrawNow);
  }
}

/**
 * Boxes are in the pixels of the file, which a browser stretches until they are square.
 * @param {HTMLVideoElement} video
 * @param {number} pixelAspect
 */
function storedSize(video, pixelAspect) {
  return { width: video.videoWidth / Math.max(pixelAspect, 1), height: video.videoHeight * Math.min(pixelAspect, 1) };
}

/**
 * By track, its first time in the video.
 * @param {VideoBoxes["frames"]} frames
 */
function firstAppearances(frames) {
  /** @type {Map<number, number>} */
  const firstSeconds = new Map();
  for (const [seconds, boxes] of frames) {
    for (const [track] of boxes) {
      if (!firstSeconds.has(track)) {
        firstSeconds.set(track, seconds);
      }
    }
  }
  return firstSeconds;
}

/**
 * @param {VideoBoxes["frames"]} frames
 * @param {number} videoSeconds
 */
function boxesAt(frames, videoSeconds) {
  const latest = frames.findLast(([seconds]) => seconds <= videoSeconds + ROUNDING_S);
  if (!latest) {
    return [];
  }
  const [seconds, boxes] = latest;
  return videoSeconds - seconds < BOXES_LAST_S ? boxes : [];
}

/**
 * By track, what it is doing.
 * @param {Behaviour | null} behaviour
 * @param {number} clipSeconds
 * @returns {Map<number, string>}
 */
function behavioursAt(behaviour, clipSeconds) {
  if (!behaviour) {
    return new Map();
  }
  const current = behaviour.events.filter(
    (event) => event.start_s <= clipSeconds + ROUNDING_S && clipSeconds < event.end_s,
  );
  return new Map(current.map((event) => [event.track, behaviour.name]));
}

/**
 * @param {Clip} clip
 * @param {number[]} tracksInView
 * @param {number[]} tracksSoFar
 */
function runningCounts(clip, tracksInView, tracksSoFar) {
  const names = Object.values(clip.tracks).flatMap((track) => track.species ?? []);
  const rows = [...new Set(names)].sort().map((species) => {
    /** @param {number} track */
    const isOfSpecies = (track) => clip.tracks[track]?.species === species;
    return [species, tracksInView.filter(isOfSpecies).length, tracksSoFar.filter(isOfSpecies).length];
  });
  return table(["Species", "In view", "Tracks so far"], rows);
}

/**
 * @param {Behaviour} behaviour
 * @param {(clipSeconds: number) => void} seek
 */
function eventButtons({ name, events }, seek) {
  const buttons = events.map((event) => {
    return h("button.chip", { onclick: () => seek(event.start_s) }, `${name} at ${minutesAndSeconds(event.start_s)}`);
  });
  return buttons.length > 0 && h(".row", buttons);
}
