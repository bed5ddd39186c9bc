// Talking to the server. The other modules here give each route a function, and each answer a type.

import { h } from "../dom.js";
import { Problem } from "../parts/problems.js";

export const API = "/api/v1";
const UNAUTHORISED = 401;

/**
 * @template Answer
 * @param {string} path
 * @returns {Promise<Answer>}
 */
export async function get(path) {
  const response = await request("GET", path);
  return response.json().catch(() => {
    throw new Problem("The server's answer was cut off.");
  });
}

/**
 * @param {"GET" | "POST" | "DELETE"} method
 * @param {string} path
 * @param {object} [body]
 */
export async function request(method, path, body) {
  const options = { method, headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(API + path, options).catch(() => {
    throw new Problem("The server cannot be reached.");
  });
  const hasSessionEnded = response.status === UNAUTHORISED && path !== "/session";
  if (hasSessionEnded) {
    location.reload();
  }
  if (!response.ok) {
    throw new Problem(await reasonForRefusal(response));
  }
  return response;
}

/**
 * A proxy's refusal is not JSON.
 * @param {Response} response
 */
async function reasonForRefusal(response) {
  /** @type {{ detail?: string }} */
  const refusal = await response.json().catch(() => ({}));
  return refusal.detail ?? `The server answered ${response.status}.`;
}

/**
 * It fetches the file before saving it, so that a refusal can be shown on the page.
 * @param {string} path
 * @param {string} fileName
 */
export async function download(path, fileName) {
  const response = await request("GET", path);
  const file = await response.blob();
  h("a", { href: URL.createObjectURL(file), download: fileName }).click();
}
