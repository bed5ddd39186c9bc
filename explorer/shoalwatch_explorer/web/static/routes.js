// Which page each path shows.

/**
 * @typedef {object} Route
 * @property {string} path
 * @property {string} title
 * @property {() => Promise<{ default: (page: HTMLElement) => unknown }>} load
 * @property {boolean} [hasFilters] The filters are carried from one such page to another.
 * @property {boolean} [isForAdmins]
 * @property {string} [under] The path of the tab that is marked while it is shown, if it has none of its own.
 */

/** @type {Route[]} */
export const TABS = [
  { path: "/", title: "Fleet", load: () => import("./pages/fleet.js") },
  { path: "/alerts", title: "Alerts", load: () => import("./pages/alerts.js") },
  { path: "/explore", title: "Explore", load: () => import("./pages/explore.js"), hasFilters: true },
  { path: "/clips", title: "Clips", load: () => import("./pages/clips.js"), hasFilters: true },
  { path: "/events", title: "Events", load: () => import("./pages/events.js"), hasFilters: true },
  { path: "/review", title: "Review", load: () => import("./pages/review.js"), hasFilters: true },
  { path: "/tanks", title: "Tanks", load: () => import("./pages/tanks.js") },
  { path: "/data", title: "Data", load: () => import("./pages/data.js"), hasFilters: true },
  { path: "/accounts", title: "Accounts", load: () => import("./pages/accounts.js"), isForAdmins: true },
];

/** @type {Route} */
const ONE_ALERT = { path: "/alerts/", title: "Alerts", load: () => import("./pages/alert.js"), under: "/alerts" };
/** @type {Route} */
const ONE_CLIP = { path: "/clip", title: "Clip", load: () => import("./pages/clip.js") };

export function currentRoute() {
  if (location.pathname.startsWith(ONE_ALERT.path)) {
    return ONE_ALERT;
  }
  return [...TABS, ONE_CLIP].find((route) => route.path === location.pathname) ?? TABS[0];
}
