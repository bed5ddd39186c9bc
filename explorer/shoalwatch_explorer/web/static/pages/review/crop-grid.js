// The crops of tracks, and which of them are chosen.

/** @import { Review, Track, TrackKey } from "../../api/review.js" */

import { h, show } from "../../dom.js";
import { tag } from "../../parts/blocks.js";
import { markBusy } from "../../parts/saving.js";
import { isStaff } from "../../session.js";
import { percent } from "../../words.js";

/** @param {TrackKey} key */
export function trackId({ device, clip, analysis, track }) {
  return `${device}/${clip}/${analysis}/${track}`;
}

/** It sends the event "choice" whenever the chosen tracks may have changed. */
export class CropGrid extends EventTarget {
  element = h(".stack");
  /** @type {Map<string, { track: Track, button: HTMLElement }>} */
  #crops = new Map();
  /** @type {Set<string>} */
  #chosenIds = new Set();
  /** @type {Set<string>} */
  #savingIds = new Set();

  /** @param {Review["species"]} species */
  draw(species) {
    this.#crops.clear();
    const sections = species.map(({ guess, groups }) => {
      const alike = groups.map((tracks) => this.#group(tracks));
      return h("section.card.stack", { "aria-label": guess }, h("h2", guess), alike);
    });
    show(this.element, sections);
    this.#chosenIds = new Set(this.chosen().map(trackId));
    this.#mark();
  }

  chosen() {
    return [...this.#chosenIds].flatMap((id) => this.#crops.get(id)?.track ?? []);
  }

  /**
   * A track whose verdict is being saved cannot be chosen.
   * @param {Track[]} tracks
   */
  choose(tracks) {
    for (const id of tracks.map(trackId)) {
      if (!this.#savingIds.has(id)) {
        this.#chosenIds.add(id);
      }
    }
    this.#mark();
  }

  /**
   * Takes tracks out of the choice at once, so that the next verdict cannot reach them too.
   * @param {Track[]} tracks
   */
  startSaving(tracks) {
    for (const id of tracks.map(trackId)) {
      this.#chosenIds.delete(id);
      this.#savingIds.add(id);
    }
    this.#mark();
  }

  /** @param {Track[]} tracks */
  stopSaving(tracks) {
    for (const id of tracks.map(trackId)) {
      this.#savingIds.delete(id);
    }
    this.#mark();
  }

  /** @param {Track[]} tracks */
  #toggle(tracks) {
    const ids = tracks.map(trackId);
    if (!ids.every((id) => this.#chosenIds.has(id))) {
      this.choose(tracks);
      return;
    }
    for (const id of ids) {
      this.#chosenIds.delete(id);
    }
    this.#mark();
  }

  #mark() {
    for (const [id, { button }] of this.#crops) {
      button.setAttribute("aria-pressed", String(this.#chosenIds.has(id)));
      markBusy(button, this.#savingIds.has(id));
    }
    this.dispatchEvent(new Event("choice"));
  }

  /** @param {Track[]} tracks */
  #group(tracks) {
    const crops = tracks.map((track) => this.#crop(track));
    const label = tracks.length === 1 ? "Choose this one" : `Choose these ${tracks.length}`;
    const chooseAll = h("button.chip", { onclick: () => this.#toggle(tracks) }, label);
    return h(".likeness.stack.tight", h(".crops", crops), isStaff() && h(".row", chooseAll));
  }

  /** @param {Track} track */
  #crop(track) {
    const attributes = {
      title: `${track.device}, track ${track.track}`,
      "data-key": trackId(track),
      onclick: () => this.#toggle([track]),
    };
    const picture = h("img", { src: `data:image/jpeg;base64,${track.jpeg}`, alt: `Track ${track.track}` });
    const button = h("button.crop", attributes, picture, track.disputed && tag("disputed", "warn"), caption(track));
    this.#crops.set(trackId(track), { track, button });
    return button;
  }
}

/** @param {Track} track */
function caption({ opinions, certainty, sure }) {
  if (opinions.length > 0) {
    return opinions.map(({ species, by }) => h("span.opinion", `${species ?? "no fish"}, by ${by}`));
  }
  return sure ? percent(certainty) : `${percent(certainty)}, unsure`;
}
