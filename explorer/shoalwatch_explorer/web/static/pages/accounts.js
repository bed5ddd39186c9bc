// Accounts: who may use the explorer.

/** @import { Account } from "../api/access.js" */

import { fetchAccounts, makeToken, putAccount, removeAccount } from "../api/access.js";
import { h, show } from "../dom.js";
import { card, table } from "../parts/blocks.js";
import { field, select } from "../parts/controls.js";
import { saveButton, saveForm } from "../parts/saving.js";
import { follow } from "../updates.js";

const ROLES = {
  viewer: "Viewer: sees and exports",
  staff: "Staff: also answers and reviews",
  admin: "Admin: also manages accounts",
};
const SHORTEST_PASSWORD = 10;
const NO_ACCOUNTS =
  "There are none, so only this computer can use the explorer. Once you add an admin, everyone must sign in.";

/** @param {HTMLElement} page */
export default function showAccounts(page) {
  const refresh = follow(fetchAccounts, (accounts) => {
    const tokenLine = h("p", { role: "status" });
    const rows = accounts.map((account) => accountRow(account, tokenLine, refresh));
    const list = accounts.length > 0 ? table(["Name", "Role", ""], rows) : h("p", NO_ACCOUNTS);
    const form = accountForm(accounts.length > 0 ? "viewer" : "admin", refresh);
    show(page, h("h1", "Accounts"), h(".card.stack", list, tokenLine), card("Add an account, or change one", form));
  });
}

/**
 * @param {Account} account
 * @param {HTMLElement} tokenLine
 * @param {() => Promise<void>} refresh
 */
function accountRow({ name, role }, tokenLine, refresh) {
  async function showNewToken() {
    const { token } = await makeToken(name);
    show(tokenLine, `The token for ${name}, shown only now: `, h("code", token));
  }

  async function remove() {
    if (confirm(`Remove ${name}?`)) {
      await removeAccount(name);
      await refresh();
    }
  }

  const buttons = h(
    ".row",
    saveButton({ label: "New API token", aim: `make a token for ${name}`, save: showNewToken }),
    saveButton({ label: "Remove", aim: `remove ${name}`, save: remove }),
  );
  return [h("p", name), role, buttons];
}

/**
 * @param {Account["role"]} suggestedRole
 * @param {() => Promise<void>} refresh
 */
function accountForm(suggestedRole, refresh) {
  const name = h("input", { required: true, autocomplete: "off" });
  const password = h("input", {
    type: "password",
    minlength: SHORTEST_PASSWORD,
    required: true,
    autocomplete: "new-password",
  });
  const role = select(ROLES, suggestedRole);
  const fields = [
    field("Name", name),
    field(`Password, ${SHORTEST_PASSWORD} characters or more`, password),
    field("Role", role),
  ];
  return saveForm({
    label: "Save",
    aim: "save the account",
    kind: "main",
    async save() {
      await putAccount({ name: name.value, password: password.value, role: role.value });
      await refresh();
    },
    layOut: (button) => h(".row.ends", fields, button),
  });
}
