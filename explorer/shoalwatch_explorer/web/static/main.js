// Where every page starts.

import { landmark } from "./dom.js";
import { learnFilters } from "./filters.js";
import { showAccount, showTabs } from "./header.js";
import { attempt } from "./parts/problems.js";
import { currentRoute } from "./routes.js";
import { learnSession } from "./session.js";

async function openPage() {
  const session = await learnSession();
  if (!session.account) {
    const signIn = await import("./pages/sign-in.js");
    signIn.default(landmark("page"));
    return;
  }
  const route = currentRoute();
  document.title = `${route.title} · Shoalwatch`;
  showTabs(route);
  if (session.signed_in) {
    showAccount(session.account.name);
  }
  const [module] = await Promise.all([route.load(), route.hasFilters && learnFilters()]);
  await module.default(landmark("page"));
}

attempt("open this page", openPage);
