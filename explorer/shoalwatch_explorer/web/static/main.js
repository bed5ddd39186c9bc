// The frame around every page, and signing in.

import { api, changed, every, implied, session, state } from "./api.js";
import { field, form, h, show } from "./dom.js";
import { filtersOf } from "./filters.js";

const PAGES = {
  "": "Fleet",
  alerts: "Alerts",
  explore: "Explore",
  clips: "Clips",
  events: "Events",
  review: "Review",
  tanks: "Tanks",
  data: "Data",
};
const SHARING_FILTERS = ["explore", "clips", "events", "review", "data"];
const page = document.getElementById("page");
const [, name, rest] = location.pathname.split("/");

addEventListener("unhandledrejection", ({ reason }) => {
  Object.assign(document.getElementById("problem"), {
    textContent: reason.message ?? "Something failed to load.",
    hidden: false,
  });
});

function navigation(openAlerts) {
  const pages = session.account.role === "admin" ? { ...PAGES, accounts: "Accounts" } : PAGES;
  const filters = SHARING_FILTERS.includes(name) ? String(changed(filtersOf(state()), implied)) : "";
  document.title = `${pages[name] ?? "Clip"} · Shoalwatch`;
  show(
    document.querySelector("nav"),
    Object.entries(pages).map(([path, title]) =>
      h(
        "a",
        {
          href: `/${path}${filters && path !== name && SHARING_FILTERS.includes(path) ? `?${filters}` : ""}`,
          "aria-current": path === name && "page",
          "data-key": title,
        },
        title,
        path === "alerts" && openAlerts > 0 && h("span.count", { "aria-label": `${openAlerts} open` }, openAlerts),
      ),
    ),
  );
}

Object.assign(session, await api("/session"));
if (session.account) {
  let openAlerts = 0;
  navigation(0);
  every(15, async () => navigation((openAlerts = (await api("/alerts")).open.length)));
  for (const event of ["popstate", "implied"]) addEventListener(event, () => navigation(openAlerts));
  if (session.signed_in) {
    const onclick = () => api("/session", undefined, "DELETE").then(() => location.assign("/"));
    show(document.getElementById("account"), session.account.name, h("button.chip", { onclick }, "Sign out"));
  }
  (await import(`./pages/${rest ? "alert" : name || "fleet"}.js`)).default(page, rest);
} else {
  show(
    page,
    form(
      ".card.narrow.stack",
      (given) => api("/session", given).then(() => location.reload()),
      h("h1", "Sign in"),
      field("Name", h("input", { name: "name", autocomplete: "username", autocapitalize: "none", required: true })),
      field(
        "Password",
        h("input", { name: "password", type: "password", autocomplete: "current-password", required: true }),
      ),
      h("button.main", "Sign in"),
      h("p.soft", "An admin can make you an account. The first is made with ", h("code", "shoalwatch users add"), "."),
    ),
  );
}
