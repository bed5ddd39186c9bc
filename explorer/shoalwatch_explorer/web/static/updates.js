// The two ways in which a page keeps up to date: by following its address, or by asking at intervals.

import { address, watchAddress } from "./address.js";
import { landmark } from "./dom.js";
import { fingerLifted } from "./parts/finger.js";
import { attempt, clearProblem, showProblem } from "./parts/problems.js";

const UPDATING = "bring this page up to date";

/**
 * Loads and draws, now and whenever the address changes. An answer that has been overtaken is dropped.
 * If loading fails, whatever has the class "results" is faded, because it no longer matches the address.
 * @template Answer
 * @param {(parameters: URLSearchParams) => Promise<Answer>} load
 * @param {(answer: Answer, parameters: URLSearchParams) => unknown} draw
 * @returns {() => Promise<void>} A function that loads and draws again.
 */
export function follow(load, draw) {
  const page = landmark("page");
  let latestTurn = 0;

  async function update() {
    latestTurn += 1;
    const turn = latestTurn;
    const parameters = address();
    page.setAttribute("aria-busy", "true");
    try {
      const answer = await load(parameters);
      await fingerLifted();
      if (turn === latestTurn) {
        page.classList.remove("out-of-date");
        clearProblem(UPDATING);
        await draw(answer, parameters);
      }
    } catch (error) {
      if (turn === latestTurn) {
        page.classList.add("out-of-date");
        showProblem(UPDATING, error);
      }
    }
    if (turn === latestTurn) {
      page.removeAttribute("aria-busy");
    }
  }

  watchAddress(update);
  return update;
}

/**
 * Loads and draws, now and at intervals while the page is in sight.
 * @template Answer
 * @param {object} options
 * @param {number} options.everySeconds
 * @param {() => Promise<Answer>} options.load
 * @param {(answer: Answer) => unknown} options.draw
 * @param {string} [options.aim] What could not be done, if it fails.
 * @returns {() => Promise<unknown>} A function that loads and draws at once.
 */
export function poll({ everySeconds, load, draw, aim = UPDATING }) {
  let latestTurn = 0;
  let drawnTurn = 0;

  async function loadAndDraw() {
    latestTurn += 1;
    const turn = latestTurn;
    const answer = await load();
    await fingerLifted();
    // A slow answer is still drawn, or a slow link would show nothing. It only must not replace a newer one.
    if (turn > drawnTurn) {
      drawnTurn = turn;
      await draw(answer);
    }
  }

  const update = () => attempt(aim, loadAndDraw);
  const updateIfInSight = () => document.hidden || update();
  setInterval(updateIfInSight, everySeconds * 1000);
  document.addEventListener("visibilitychange", updateIfInSight);
  update();
  return update;
}
