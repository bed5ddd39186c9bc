// The tabs and the account, above every page.

/** @import { Route } from "./routes.js" */

import { signOut } from "./api/access.js";
import { fetchBoard } from "./api/alerts.js";
import { h, landmark, show } from "./dom.js";
import { carryFilters } from "./filters.js";
import { saveButton } from "./parts/saving.js";
import { TABS } from "./routes.js";
import { isAdmin } from "./session.js";
import { poll } from "./updates.js";

const COUNT_ALERTS_EVERY_S = 15;

/** @param {Route} current */
export function showTabs(current) {
  const allowed = TABS.filter((route) => isAdmin() || !route.isForAdmins);
  const tabs = allowed.map((route) => tab(route, current));
  show(landmark("pages"), tabs);
}

/**
 * @param {Route} route
 * @param {Route} current
 */
function tab(route, current) {
  const isCurrent = route.path === (current.under ?? current.path);
  const link = h("a", { href: route.path, "aria-current": isCurrent && "page" }, route.title);
  if (route.hasFilters && current.hasFilters && !isCurrent) {
    carryFilters(link, route.path);
  }
  if (route.path === "/alerts") {
    link.append(openAlertCount());
  }
  return link;
}

function openAlertCount() {
  const badge = h("span.count", { hidden: true });
  poll({
    everySeconds: COUNT_ALERTS_EVERY_S,
    aim: "count the open alerts",
    load: fetchBoard,
    draw({ open }) {
      badge.hidden = open.length === 0;
      badge.textContent = String(open.length);
      badge.setAttribute("aria-label", `${open.length} open`);
    },
  });
  return badge;
}

/** @param {string} name */
export function showAccount(name) {
  async function save() {
    await signOut();
    location.assign("/");
  }

  show(
    landmark("account"),
    h("span", { title: name }, name),
    saveButton({ label: "Sign out", aim: "sign out", kind: "chip", save }),
  );
}
