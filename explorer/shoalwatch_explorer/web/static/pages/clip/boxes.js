// Painting boxes on a canvas that lies over a picture or a video.

/** @import { Box, Clip } from "../../api/clips.js" */

import { ORANGE, PINK, SKY, YELLOW } from "../../colours.js";

// Light ones, which show against water and under black text.
const BOX_COLOURS = [YELLOW, SKY, ORANGE, PINK, "white", "#2fd0a2"];
const LINE_WIDTH = 2;
const LABEL_HEIGHT = 15;
const LABEL_PADDING = 3;

/**
 * @param {HTMLCanvasElement} canvas
 * @param {object} scene
 * @param {Box[]} scene.boxes
 * @param {Clip["tracks"]} scene.tracks
 * @param {{ width: number, height: number }} scene.size Of the whole picture, in the units of the boxes.
 * @param {Map<number, string>} [scene.behaviours] By track, what it is doing.
 */
export function paintBoxes(canvas, { boxes, tracks, size, behaviours }) {
  // Setting the size also clears it.
  canvas.width = canvas.clientWidth;
  canvas.height = canvas.clientHeight;
  const pen = canvas.getContext("2d");
  if (!pen) {
    return;
  }
  const scaleX = canvas.width / size.width;
  const scaleY = canvas.height / size.height;
  const allSpecies = [...new Set(Object.values(tracks).map((track) => track.species))];
  for (const [track, left, top, width, height] of boxes) {
    const species = tracks[track]?.species;
    if (species) {
      const name = species.startsWith("unidentified") ? track : species;
      const label = `${name} ${behaviours?.get(track) ?? ""}`.trim();
      const colour = BOX_COLOURS[allSpecies.indexOf(species) % BOX_COLOURS.length];
      paintBox(pen, new DOMRect(left * scaleX, top * scaleY, width * scaleX, height * scaleY), label, colour);
    }
  }
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {DOMRect} box
 * @param {string} label
 * @param {string} colour
 */
function paintBox(pen, box, label, colour) {
  pen.lineWidth = LINE_WIDTH;
  pen.strokeStyle = colour;
  pen.strokeRect(box.left, box.top, box.width, box.height);

  pen.font = "12px system-ui";
  const labelLeft = box.left - LINE_WIDTH / 2;
  const labelTop = Math.max(box.top - LABEL_HEIGHT, 0);
  const labelWidth = pen.measureText(label).width + 2 * LABEL_PADDING;
  pen.fillStyle = colour;
  pen.fillRect(labelLeft, labelTop, labelWidth, LABEL_HEIGHT);
  pen.fillStyle = "black";
  pen.fillText(label, labelLeft + LABEL_PADDING, labelTop + LABEL_HEIGHT - LABEL_PADDING);
}
