import { api, clipLink, every, thumbnail } from "../api.js";
import { ago, empty, facts, h, number, show, simulatedTag, svg, swatch, tag, viewTag } from "../dom.js";

const SHARES = { observed: "#0072b2", blind: "#e69f00", down: "#14262f" };
const STATES = {
  analysing: ["watching", "good"],
  idle: ["waiting for files", "good"],
  "off-hours": ["outside its hours"],
  down: ["camera down", "bad"],
  silent: ["device silent", "bad"],
  finished: ["not running"],
};

function timeline(week) {
  const hours = (name) => Math.round(week[name].reduce((sum, share) => sum + share, 0));
  const summary = Object.keys(SHARES)
    .map((name) => `${hours(name)} h ${name}`)
    .join(", ");
  const columns = week.hours.map((hour, x) => {
    let top = 1;
    const parts = Object.entries(SHARES).filter(([name]) => week[name][x]);
    return svg(
      "g",
      {},
      svg("title", {}, `${hour}: ${parts.map(([name]) => `${Math.round(60 * week[name][x])} min ${name}`).join(", ")}`),
      parts.map(([name, fill]) => svg("rect", { x, y: (top -= week[name][x]), width: 1, height: week[name][x], fill })),
    );
  });
  const box = {
    class: "timeline",
    viewBox: `0 0 ${columns.length} 1`,
    preserveAspectRatio: "none",
    "shape-rendering": "crispEdges",
  };
  return h(
    "div",
    svg("svg", { ...box, role: "img", "aria-label": summary }, columns),
    h("p.soft", `Week to ${week.hours.at(-1).slice(0, -6)}: ${summary}`),
  );
}

function card(camera) {
  const { picture, device } = camera,
    models = Object.entries(JSON.parse(camera.models ?? "{}"));
  const page = camera.profile === "tank" ? "tanks" : "explore";
  return h(
    "article.card.stack.tight",
    picture
      ? h(
          "a.picture.fixed",
          { href: clipLink({ device, ...picture }), title: picture.taken },
          h("img", {
            src: thumbnail(device, picture.id),
            alt: `The last picture from ${camera.name}`,
            loading: "lazy",
          }),
          h("span.age", ago(picture.age_s)),
        )
      : h(".picture.fixed", "No picture yet"),
    h(
      "h2",
      h(
        "a",
        { href: `/${page}?${new URLSearchParams({ camera: camera.name })}`, "data-key": camera.name },
        camera.name,
      ),
    ),
    h(
      ".row",
      tag(...(STATES[camera.state] ?? [camera.state])),
      viewTag(camera.view),
      simulatedTag(camera.simulated),
      camera.alerts > 0 && h("a", { href: "/alerts" }, `${camera.alerts} open alert${camera.alerts > 1 ? "s" : ""}`),
    ),
    timeline(camera.timeline),
    facts([
      ["Heard", camera.heard_s == null ? null : ago(camera.heard_s)],
      ["Rate", camera.state === "analysing" ? `${number(camera.fps)} fps` : null],
      ["Backlog", camera.backlog == null ? null : `${number(camera.backlog)} records`],
      ["Disk free", camera.disk_free_mb == null ? null : `${number(camera.disk_free_mb / 1000)} GB`],
    ]),
    h(
      "p.soft",
      [camera.software && `Version ${camera.software}`, ...models.map(([task, model]) => `${task} ${model.version}`)]
        .filter(Boolean)
        .join(" · "),
    ),
  );
}

export default (page) =>
  every(20, async () => {
    const sites = Map.groupBy(await api("/fleet"), (camera) => camera.site ?? camera.device);
    show(
      page,
      h(
        ".row",
        h("h1.grow", "Fleet"),
        Object.entries({ ...SHARES, "no footage": "#e7ecef" }).map(([name, colour]) => swatch(colour, name)),
      ),
      !sites.size && empty("No cameras yet", "A camera appears here once its device has reached the collector."),
      [...sites].map(([site, cameras]) =>
        h(
          "section.stack.tight",
          h("h2", site, " ", h("span.soft", cameras[0].timezone ?? "UTC")),
          h(".grid", { style: "--least:350px" }, cameras.map(card)),
        ),
      ),
    );
  });
