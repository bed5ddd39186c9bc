// Who is using the page.

/** @import { Session } from "./api/access.js" */

import { fetchSession } from "./api/access.js";
import { h } from "./dom.js";
import { field } from "./parts/controls.js";
import { Problem } from "./parts/problems.js";

const STORED_NAME = "name";
const NAME_INPUT_ID = "your-name";
const LONGEST_NAME = 64;

/** @type {Session} */
let session = { account: null, signed_in: false };

export async function learnSession() {
  session = await fetchSession();
  return session;
}

export function isStaff() {
  return isAdmin() || session.account?.role === "staff";
}

export function isAdmin() {
  return session.account?.role === "admin";
}

/** Where nobody signs in, people type the name that goes on record. The browser remembers it. */
export function nameField() {
  if (session.signed_in) {
    return null;
  }
  const input = h("input", { id: NAME_INPUT_ID, value: typedName(), maxlength: LONGEST_NAME, size: 14 });
  input.addEventListener("input", () => localStorage.setItem(STORED_NAME, input.value));
  return field("Your name", input);
}

export function typedName() {
  return localStorage.getItem(STORED_NAME)?.trim() || null;
}

/** For what may be published under a person's name. */
export function requireName() {
  if (session.signed_in || typedName()) {
    return;
  }
  document.getElementById(NAME_INPUT_ID)?.focus();
  throw new Problem("Type your name first. It goes on record with your verdicts, and this browser will remember it.");
}
