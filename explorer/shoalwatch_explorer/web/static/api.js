// Talking to the server, and keeping a page's state in its address.

import { field, h } from "./dom.js";

export const session = { account: null, signed_in: false };

/** The filters that this page applies without being asked, which links to other pages must carry. */
export const implied = {};
export const isStaff = () => session.account.role !== "viewer";

export async function api(path, body, method = body === undefined ? "GET" : "POST") {
  const options = { method, headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(`/api/v1${path}`, options).catch(() => {
    throw new Error("The server cannot be reached, so what is shown may be out of date.");
  });
  if (response.status === 401 && session.account) location.reload();
  if (!response.ok)
    throw new Error((await response.json().catch(() => ({}))).detail ?? `The server answered ${response.status}.`);
  document.getElementById("problem").hidden = true;
  return response.status === 204 ? null : response.json();
}

/** Fetched and then saved, so that a refusal can be shown here. */
export async function download(address, name) {
  const response = await fetch(address);
  if (!response.ok) throw new Error((await response.json()).detail);
  h("a", { href: URL.createObjectURL(await response.blob()), download: name }).click();
}

/** Run now, and again at intervals while the page is in sight. */
export function every(seconds, work) {
  const again = () => document.hidden || work();
  setInterval(again, seconds * 1000);
  document.addEventListener("visibilitychange", again);
  return work();
}

export const state = () => new URLSearchParams(location.search);

export function changed(parameters, changes) {
  const next = new URLSearchParams(parameters);
  for (const [name, value] of Object.entries(changes)) {
    next.delete(name);
    for (const one of [value].flat()) if (one != null && one !== "") next.append(name, one);
  }
  return next;
}

export function go(changes) {
  history.pushState(null, "", `?${changed(state(), changes)}`);
  dispatchEvent(new PopStateEvent("popstate"));
}

/** Load and draw, now and whenever the address changes. An answer that has been overtaken is dropped. */
export function follow(load, draw) {
  let latest = 0;
  const run = async () => {
    const mine = ++latest,
      page = document.getElementById("page");
    page.setAttribute("aria-busy", true);
    const loaded = await load(state());
    if (mine !== latest) return;
    await draw(loaded, state());
    page.removeAttribute("aria-busy");
  };
  addEventListener("popstate", run);
  return run();
}

export const clipPath = ({ device, clip, analysis }) => `/clips/${device}/${clip}/${analysis}`;
export const clipLink = ({ device, clip, analysis }) => `/clip?${new URLSearchParams({ device, clip, analysis })}`;
export const thumbnail = (device, id) => `/api/v1/thumbnails/${device}/${id}`;

/** Where nobody signs in, people type the name that goes on record. */
export const typedName = () => localStorage.getItem("name")?.trim() || null;

/** For what may be published under a person's name. The browser remembers it, so it is asked for once. */
export function requireName() {
  if (session.signed_in || typedName()) return;
  document.getElementById("your-name").focus();
  throw new Error("Type your name first. It goes on record with your verdicts, and this browser will remember it.");
}
export const nameField = () =>
  !session.signed_in &&
  field(
    "Your name",
    h("input", {
      id: "your-name",
      value: typedName(),
      maxlength: 64,
      size: 14,
      oninput: (event) => localStorage.setItem("name", event.target.value),
    }),
  );
