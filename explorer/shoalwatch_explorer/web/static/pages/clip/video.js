// Fetching a clip's video from its device, and playing it once it is here.

/** @import { Clip, Evidence, Order, VideoBoxes } from "../../api/clips.js" */

import { fetchBoxes, fetchEvidence, orderEvidence } from "../../api/clips.js";
import { h, show } from "../../dom.js";
import { note } from "../../parts/blocks.js";
import { pause } from "../../parts/finger.js";
import { attempt } from "../../parts/problems.js";
import { saveButton } from "../../parts/saving.js";
import { isStaff } from "../../session.js";
import { number } from "../../words.js";
import { player } from "./player.js";

const ASK_EVERY_MS = 1000;
const BYTES_IN_A_MB = 1e6;
/** @type {VideoBoxes} */
const NO_BOXES = { lead_s: 0, pixel_aspect: 1, frames: [] };

/**
 * @param {HTMLElement} container
 * @param {Clip} clip
 */
export async function showVideo(container, clip) {
  const { video, boxes } = await waitForDevice(container, clip);
  if (video?.state !== "fetched") {
    show(container, offer(container, clip, video));
    return;
  }
  await attempt("play the video", async () => {
    const videoBoxes = boxes?.state === "fetched" ? await fetchBoxes(clip) : NO_BOXES;
    show(container, player(clip, videoBoxes));
  });
}

/**
 * Shows the progress for as long as anything is on its way. It goes on asking if the server is away for a while.
 * @param {HTMLElement} container
 * @param {Clip} clip
 */
async function waitForDevice(container, clip) {
  /** @type {Evidence | undefined} */
  let settled;

  async function ask() {
    const evidence = await fetchEvidence(clip);
    if (isComing(evidence.video) || isComing(evidence.boxes)) {
      show(container, progress(evidence.video));
    } else {
      settled = evidence;
    }
  }

  await attempt("ask after the video", ask);
  while (!settled) {
    await pause(ASK_EVERY_MS);
    await attempt("ask after the video", ask);
  }
  return settled;
}

/** @param {Order | null} order */
function isComing(order) {
  return order?.state === "waiting" || order?.state === "sending";
}

/** @param {Order | null} order */
function progress(order) {
  if (!order?.size) {
    return [h("progress"), note("Waiting for the device. You can leave this page; the request stands.")];
  }
  return [
    h("progress", { value: order.moved, max: order.size }),
    note(`${number(order.moved / BYTES_IN_A_MB)} of ${number(order.size / BYTES_IN_A_MB)} MB have come.`),
  ];
}

/**
 * @param {HTMLElement} container
 * @param {Clip} clip
 * @param {Order | null} failedOrder
 */
function offer(container, clip, failedOrder) {
  async function save() {
    await orderEvidence(clip);
    // The button must not wait for this, which can take hours.
    showVideo(container, clip);
  }

  const reason = failedOrder
    ? `It could not be had: ${failedOrder.detail}.`
    : "The video stays on the device until someone asks for it.";
  const button = saveButton({ label: "Fetch the video", aim: "ask for the video", kind: "main", save });
  return [note(reason), isStaff() && h(".row", button)];
}
