import { api, changed, follow, go, isStaff, nameField, requireName, state, typedName } from "../api.js";
import { checkbox, empty, field, h, number, show, table, tag } from "../dom.js";
import { chips, filtersOf } from "../filters.js";

const percent = (share) => `${Math.round(100 * share)}%`;
const keyOf = ({ device, clip, analysis, track }) => JSON.stringify({ device, clip, analysis, track });
const KEYS = { c: "confirmed", r: "rejected" };

export default (page) => {
  const chosen = new Set(),
    [head, tools, grid, precision, note] = [
      h(".stack"),
      h(".card.tools.row.ends"),
      h(".stack"),
      h(".card.stack"),
      h("span.soft", { role: "status" }),
    ];
  const [name, names] = [h("input", { list: "names", maxlength: 100, size: 22 }), h("datalist", { id: "names" })];
  const reload = () => dispatchEvent(new PopStateEvent("popstate"));

  function choose(keys, on) {
    for (const key of keys) on ? chosen.add(key) : chosen.delete(key);
    for (const crop of grid.querySelectorAll(".crop")) crop.setAttribute("aria-pressed", chosen.has(crop.dataset.key));
    for (const button of tools.querySelectorAll("button")) button.disabled = !chosen.size;
    note.textContent = `${chosen.size} chosen`;
  }

  async function judge(verdict) {
    requireName();
    const species = verdict === "corrected" ? name.value.trim() || null : null;
    await api("/verdicts", { tracks: [...chosen].map((key) => JSON.parse(key)), verdict, species, by: typedName() });
    chosen.clear();
    reload();
  }

  const crop = (track) =>
    h(
      "button.crop",
      {
        "data-key": keyOf(track),
        title: `${track.device}, track ${track.track}`,
        onclick: () => choose([keyOf(track)], !chosen.has(keyOf(track))),
      },
      h("img", { src: `data:image/jpeg;base64,${track.jpeg}`, alt: `Track ${track.track}` }),
      track.disputed && tag("disputed", "warn"),
      track.opinions.length
        ? track.opinions.map(({ species, by }) => h("span", `${species ?? "no fish"}, by ${by}`))
        : `${percent(track.certainty)}${track.sure ? "" : ", unsure"}`,
    );

  const group = (tracks) =>
    h(
      ".likeness.stack.tight",
      h(".crops", tracks.map(crop)),
      isStaff() &&
        h(
          ".row",
          h(
            "button.chip",
            { onclick: () => choose(tracks.map(keyOf), !tracks.every((track) => chosen.has(keyOf(track)))) },
            `Choose these ${tracks.length}`,
          ),
        ),
    );

  addEventListener("keydown", (event) => {
    if (
      chosen.size &&
      KEYS[event.key] &&
      !event.target.matches("input") &&
      !event.ctrlKey &&
      !event.metaKey &&
      !event.altKey
    )
      judge(KEYS[event.key]);
  });
  show(page, head, tools, grid, precision);
  let timer;
  return follow(
    (parameters) => api(`/review?${changed(filtersOf(parameters), { judged: parameters.get("judged") })}`),
    (answer, parameters) => {
      const judged = parameters.has("judged"),
        filters = filtersOf(state());
      const fetchMore = async () =>
        (await api(`/review/crops?${filters}`, null)).asked
          ? reload()
          : Promise.reject(
              new Error(
                "The newest clips that pass these filters have all been asked for. Choose earlier dates under Explore.",
              ),
            );
      show(
        head,
        h(
          ".row",
          h("h1", "Review"),
          h(
            "span.soft.grow",
            `${number(answer.waiting)} tracks, least certain first`,
            answer.clips_coming > 0 && `; the crops of ${answer.clips_coming} clips are on their way`,
          ),
          checkbox("Show judged tracks", judged, (on) => go({ judged: on ? "true" : null })),
          isStaff() && h("button", { onclick: fetchMore }, "Fetch more crops"),
        ),
        chips(parameters),
      );
      const button = (title, verdict, kind = "") => h(`button.${kind}`, { onclick: () => judge(verdict) }, title);
      tools.hidden = !isStaff() || !answer.waiting;
      show(
        names,
        answer.known.filter((species) => species !== "all fish").map((value) => h("option", { value })),
      );
      show(
        tools,
        button("Confirm (C)", "confirmed", "main"),
        button("Not a fish (R)", "rejected"),
        field("It is really", name),
        names,
        button("Correct", "corrected"),
        judged && button("Withdraw", "withdrawn"),
        h("span.grow", note),
        nameField(),
      );
      show(
        grid,
        answer.waiting
          ? answer.species.map(({ guess, groups }) =>
              h("section.card.stack", { "aria-label": guess }, h("h2", guess), groups.map(group)),
            )
          : empty(
              judged ? "No verdicts here" : "Nothing to review",
              "Crops stay on the devices until they are fetched.",
            ),
      );
      const present = new Set([...grid.querySelectorAll(".crop")].map((element) => element.dataset.key));
      choose(
        [...chosen].filter((key) => !present.has(key)),
        false,
      );
      precision.hidden = !answer.precision.length;
      show(
        precision,
        h("h2", "Measured precision"),
        h(
          "p.soft",
          "The share of the machine's sure names that people confirmed. It reads low until all of a clip's tracks are judged, since the least certain come first.",
        ),
        table(
          ["Species", "Judged", "Precision", "95% interval"],
          answer.precision.map((row) => [
            row.species,
            row.judged,
            percent(row.precision),
            `${percent(row.low)} to ${percent(row.high)}`,
          ]),
        ),
        h("a", { href: `/api/v1/exports/training.zip?${filters}` }, "Download the judged crops for training"),
      );
      clearTimeout(timer);
      if (answer.clips_coming && !answer.waiting) timer = setTimeout(reload, 2000);
    },
  );
};
