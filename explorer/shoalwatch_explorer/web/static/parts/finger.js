// A browser drops a click if its control is replaced or moved between the press and the release.

const CONTROLS = "a, button, label, summary";
// The release is never reported if it happens over a menu that the browser has opened.
const LONGEST_PRESS_MS = 1500;
// On a touch screen the click comes a moment after the release.
const CLICK_DELAY_MS = 50;

let pressEnded = Promise.resolve();

/** @param {number} milliseconds @returns {Promise<void>} */
export function pause(milliseconds) {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}

/** Waits until no control is being pressed. Call it before a redraw that the user did not ask for just now. */
export async function fingerLifted() {
  let awaited;
  while (awaited !== pressEnded) {
    awaited = pressEnded;
    await awaited;
  }
}

async function endOfPress() {
  const listening = new AbortController();
  const released = new Promise((resolve) => {
    addEventListener("pointerup", resolve, { signal: listening.signal });
    addEventListener("pointercancel", resolve, { signal: listening.signal });
  });
  await Promise.race([released, pause(LONGEST_PRESS_MS)]);
  listening.abort();
  await pause(CLICK_DELAY_MS);
}

addEventListener("pointerdown", ({ target }) => {
  if (target instanceof Element && target.closest(CONTROLS)) {
    pressEnded = endOfPress();
  }
});
