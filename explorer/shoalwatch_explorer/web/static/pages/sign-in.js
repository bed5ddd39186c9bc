// Shown in place of any page to a visitor who must sign in.

import { signIn } from "../api/access.js";
import { h, show } from "../dom.js";
import { note } from "../parts/blocks.js";
import { field } from "../parts/controls.js";
import { saveForm } from "../parts/saving.js";

/** @param {HTMLElement} page */
export default function showSignIn(page) {
  const name = h("input", { name: "name", autocomplete: "username", autocapitalize: "none", required: true });
  const password = h("input", { name: "password", type: "password", autocomplete: "current-password", required: true });
  const form = saveForm({
    label: "Sign in",
    aim: "sign in",
    kind: "main",
    async save() {
      await signIn({ name: name.value, password: password.value });
      location.reload();
    },
    layOut: (button) => [field("Name", name), field("Password", password), button],
  });
  const advice = note(
    "An admin can make you an account. The first is made with ",
    h("code", "shoalwatch users add"),
    ".",
  );
  show(page, h(".card.narrow.stack", h("h1", "Sign in"), form, advice));
}
