// Fleet: every camera as it is now, by site.

/** @import { Camera } from "../api/fleet.js" */
/** @import { Tone } from "../parts/blocks.js" */

import { query } from "../address.js";
import { clipPageUrl, thumbnailUrl } from "../api/clips.js";
import { fetchFleet, modelsOf } from "../api/fleet.js";
import { h, show } from "../dom.js";
import { emptyCard, facts, note, simulatedTag, tag, viewTag } from "../parts/blocks.js";
import { poll } from "../updates.js";
import { ago, number, plural } from "../words.js";
import { timeline, timelineLegend } from "./fleet/timeline.js";

const POLL_EVERY_S = 20;
const MB_IN_A_GB = 1000;
/** @type {Record<string, { words: string, tone: Tone }>} */
const STATES = {
  analysing: { words: "watching", tone: "good" },
  idle: { words: "waiting for files", tone: "good" },
  "off-hours": { words: "outside its hours", tone: "" },
  down: { words: "camera down", tone: "bad" },
  silent: { words: "device silent", tone: "bad" },
  finished: { words: "not running", tone: "" },
};

/** @param {HTMLElement} page */
export default function showFleet(page) {
  /** @param {Camera[]} cameras */
  function draw(cameras) {
    const bySite = Map.groupBy(cameras, (camera) => camera.site ?? camera.device);
    show(
      page,
      h(".row", h("h1.grow", "Fleet"), h(".row", timelineLegend())),
      cameras.length === 0 &&
        emptyCard("No cameras yet", "A camera appears here once its device has reached the collector."),
      [...bySite].map(([site, own]) => siteSection(site, own)),
    );
  }

  poll({ everySeconds: POLL_EVERY_S, load: fetchFleet, draw });
}

/**
 * @param {string} site
 * @param {Camera[]} cameras
 */
function siteSection(site, cameras) {
  return h(
    "section.stack.tight",
    h("h2", site, " ", h("span.soft", cameras[0].timezone ?? "UTC")),
    h(".grid.wide", cameras.map(cameraCard)),
  );
}

/** @param {Camera} camera */
function cameraCard(camera) {
  const path = camera.profile === "tank" ? "/tanks" : "/explore";
  const link = h("a", { href: `${path}?${query({ camera: camera.name })}`, "data-key": camera.name }, camera.name);
  return h(
    "article.card.stack.tight",
    lastPicture(camera),
    h("h2", link),
    cameraTags(camera),
    timeline(camera.timeline),
    health(camera),
    note(versions(camera)),
  );
}

/** @param {Camera} camera */
function lastPicture({ picture, device, name }) {
  if (!picture) {
    return h(".picture.fixed", "No picture yet");
  }
  return h(
    "a.picture.fixed",
    { href: clipPageUrl({ device, ...picture }), title: picture.taken },
    h("img", { src: thumbnailUrl(device, picture.id), alt: `The last picture from ${name}`, loading: "lazy" }),
    h("span.age", ago(picture.age_s)),
  );
}

/** @param {Camera} camera */
function cameraTags(camera) {
  const state = STATES[camera.state] ?? { words: camera.state, tone: "" };
  return h(
    ".row",
    tag(state.words, state.tone),
    viewTag(camera.view),
    simulatedTag(camera.simulated),
    camera.alerts > 0 && h("a", { href: "/alerts" }, plural(camera.alerts, "open alert")),
  );
}

/** @param {Camera} camera */
function health(camera) {
  return facts({
    Heard: camera.heard_s === null ? null : ago(camera.heard_s),
    Rate: camera.state === "analysing" ? `${number(camera.fps)} fps` : null,
    Backlog: camera.backlog === null ? null : `${number(camera.backlog)} records`,
    "Disk free": camera.disk_free_mb === null ? null : `${number(camera.disk_free_mb / MB_IN_A_GB)} GB`,
  });
}

/** @param {Camera} camera */
function versions(camera) {
  const software = camera.software ? [`Version ${camera.software}`] : [];
  const models = Object.entries(modelsOf(camera)).map(([task, model]) => `${task} ${model.version}`);
  return [...software, ...models].join(" · ");
}
