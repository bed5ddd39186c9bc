import { api } from "../api.js";
import { choice, field, form, h, show, table } from "../dom.js";

const ROLES = {
  viewer: "Viewer: sees and exports",
  staff: "Staff: also answers and reviews",
  admin: "Admin: also manages accounts",
};

export default async function accounts(page) {
  const listed = await api("/accounts"),
    token = h("p", { role: "status" }),
    again = () => accounts(page);
  const row = ({ name, role }) => {
    const path = `/accounts/${encodeURIComponent(name)}`;
    const makeToken = async () =>
      show(token, `The token for ${name}, shown only now: `, h("code", (await api(`${path}/token`, null)).token));
    return [
      name,
      role,
      h(
        ".row",
        h("button", { onclick: makeToken }, "New API token"),
        h(
          "button",
          { onclick: () => confirm(`Remove ${name}?`) && api(path, undefined, "DELETE").then(again) },
          "Remove",
        ),
      ),
    ];
  };
  show(
    page,
    h("h1", "Accounts"),
    h(
      ".card.stack",
      listed.length
        ? table(["Name", "Role", ""], listed.map(row))
        : h(
            "p",
            "There are none, so only this computer can use the explorer. Once you add an admin, everyone must sign in.",
          ),
      token,
    ),
    form(
      ".card.stack",
      (given) => api("/accounts", given).then(again),
      h("h2", "Add an account, or change one"),
      h(
        ".row.ends",
        field("Name", h("input", { name: "name", required: true, autocomplete: "off" })),
        field(
          "Password, 10 characters or more",
          h("input", {
            name: "password",
            type: "password",
            minlength: 10,
            required: true,
            autocomplete: "new-password",
          }),
        ),
        field(
          "Role",
          choice(ROLES, listed.length ? "viewer" : "admin", () => {}, { name: "role" }),
        ),
        h("button.main", "Save"),
      ),
    ),
  );
}
