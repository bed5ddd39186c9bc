import { api, clipPath, isStaff, state, thumbnail } from "../api.js";
import { METRICS, draw, line, withLowerBounds } from "../charts.js";
import { LOWER_BOUND, counted, facts, h, minutes, number, show, table } from "../dom.js";
import { clipTags } from "./clips.js";

const INKS = ["#f0e442", "#56b4e9", "#e69f00", "#cc79a7", "#ffffff", "#2fd0a2"];
const SCHOOL_METRICS = ["speed_bl_s", "alignment", "school_cover", "school_height"];
const HEADINGS = ["right", "up and right", "up", "up and left", "left", "down and left", "down", "down and right"];
const WANTED = ["video", "boxes"];

/** Boxes are track, left, top, width and height, in units of which the picture has `across` by `down`. */
function paint(canvas, boxes, tracks, across, down, doing = new Map()) {
  [canvas.width, canvas.height] = [canvas.clientWidth, canvas.clientHeight];
  const pen = canvas.getContext("2d"),
    [x, y] = [canvas.width / across, canvas.height / down];
  const names = [...new Set(Object.values(tracks).map((track) => track.species))];
  Object.assign(pen, { lineWidth: 2, font: "12px system-ui" });
  for (const [track, left, top, width, height] of boxes) {
    const species = tracks[track]?.species;
    if (!species) continue;
    pen.strokeStyle = pen.fillStyle = INKS[names.indexOf(species) % INKS.length];
    pen.strokeRect(left * x, top * y, width * x, height * y);
    const label = `${species.startsWith("unidentified") ? track : species} ${doing.get(track) ?? ""}`.trim(),
      above = Math.max(top * y, 15);
    pen.fillRect(left * x - 1, above - 15, pen.measureText(label).width + 6, 15);
    pen.fillStyle = "black";
    pen.fillText(label, left * x + 2, above - 3);
  }
}

function player(path, { lead_s: lead, frames, pixel_aspect: aspect = 1 }, { tracks, behaviour }) {
  const video = h("video", { src: `/api/v1${path}/video`, controls: true, playsinline: true, preload: "auto" });
  const [canvas, running] = [h("canvas"), h("div")];
  const species = [
      ...new Set(
        Object.values(tracks)
          .map((track) => track.species)
          .filter(Boolean),
      ),
    ].sort(),
    firstSeen = new Map();
  for (const [time, boxes] of frames) for (const [track] of boxes) firstSeen.has(track) || firstSeen.set(track, time);
  function redraw(time) {
    const frame = frames.findLast(([at]) => at <= time + 0.01),
      boxes = frame && time - frame[0] < 0.25 ? frame[1] : [];
    const begun = [...firstSeen].filter(([, at]) => at <= time + 0.01);
    const count = (rows, name) => rows.filter(([track]) => tracks[track]?.species === name).length;
    const doing =
      behaviour?.events.filter((event) => event.start_s <= time - lead + 0.01 && time - lead < event.end_s) ?? [];
    paint(
      canvas,
      boxes,
      tracks,
      video.videoWidth / Math.max(aspect, 1),
      video.videoHeight * Math.min(aspect, 1),
      new Map(doing.map((event) => [event.track, behaviour.name])),
    );
    show(
      running,
      table(
        ["Species", "In view", "Tracks so far"],
        species.map((name) => [name, count(boxes, name), count(begun, name)]),
      ),
    );
  }
  const each = (_, { mediaTime }) => (redraw(mediaTime), video.requestVideoFrameCallback(each));
  video.requestVideoFrameCallback?.(each);
  for (const event of ["loadeddata", "seeked", ...(video.requestVideoFrameCallback ? [] : ["timeupdate"])])
    video.addEventListener(event, () => redraw(video.currentTime));
  const seek = (at) => (video.currentTime = lead + at);
  video.addEventListener("loadedmetadata", () => state().has("at") && seek(+state().get("at")));
  const jumps = behaviour?.events.map((event) =>
    h("button.chip", { onclick: () => seek(event.start_s) }, `${behaviour.name} at ${minutes(event.start_s)}`),
  );
  return [
    h(".picture", video, canvas),
    jumps?.length > 0 && h(".row", jumps),
    running,
    h("a", { href: `/api/v1${path}/viame.csv` }, "Download the tracks for VIAME"),
  ];
}

async function evidence(element, path, clip) {
  const progress = await api(`${path}/evidence`),
    orders = WANTED.map((what) => progress[what]);
  const [video, boxes] = orders.map((order) => order?.state === "fetched"),
    coming = orders.some((order) => ["waiting", "sending"].includes(order?.state));
  const onclick = () => api(`${path}/evidence`, [...WANTED, "crops"]).then(() => evidence(element, path, clip));
  if (coming) {
    const { moved, size } = orders[0] ?? {};
    show(
      element,
      h("progress", { value: size && moved, max: size, style: "width:100%" }),
      h(
        "p.soft",
        size
          ? `${number(moved / 1e6)} of ${number(size / 1e6)} MB have come.`
          : "Waiting for the device. You can leave this page; the request stands.",
      ),
    );
    setTimeout(() => evidence(element, path, clip), 1000);
  } else if (video) {
    show(element, player(path, boxes ? await api(`${path}/boxes`) : { lead_s: 0, frames: [] }, clip));
  } else {
    show(
      element,
      h(
        "p.soft",
        orders[0]
          ? `It could not be had: ${orders[0].detail}.`
          : "The video stays on the device until someone asks for it.",
      ),
      isStaff() && h(".row", h("button.main", { onclick }, "Fetch the video")),
    );
  }
}

function still(clip, { id, at_s, boxes }) {
  const canvas = h("canvas"),
    repaint = () => paint(canvas, boxes, clip.tracks, 1, 1);
  new ResizeObserver(repaint).observe(canvas);
  return h(
    ".picture",
    h("img", { src: thumbnail(clip.device, id), alt: `${boxes.length} fish` }),
    canvas,
    h("span.age", minutes(at_s)),
  );
}

function counts(clip) {
  const judged = clip.counts.some((count) => count.reviewed),
    find = (name, reviewed) => clip.counts.find((count) => count.species === name && count.reviewed === reviewed);
  const rows = [...new Set(clip.counts.map((count) => count.species))].map((name) => {
    const own = find(name, false) ?? { max_n: 0, fish_s: 0, tracks: 0 };
    const figures = [
      own.max_n,
      own.fish_s / clip.observed_s,
      own.tracks,
      ...(judged ? [find(name, true)?.max_n ?? 0] : []),
    ];
    return [name, ...figures.map((figure) => counted(figure, clip.lower_bound))];
  });
  return rows.length
    ? table(["Species", "MaxN", "MeanCount", "Tracks", ...(judged ? ["MaxN with verdicts"] : [])], rows)
    : h("p.soft", "The camera could not see, so nothing was counted.");
}

/** The means over the windows that have a dense school. */
function school(clip) {
  const schools = clip.windows.map((window) => window.school).filter(Boolean);
  const valuesOf = (name) => schools.map((metrics) => metrics[name]).filter((value) => value != null);
  const mean = (values) => (values.length ? values.reduce((sum, value) => sum + value) / values.length : null);
  const angles = valuesOf("direction_deg").map((degrees) => (degrees * Math.PI) / 180);
  const eighth = Math.round(Math.atan2(mean(angles.map(Math.sin)), mean(angles.map(Math.cos))) / (Math.PI / 4));
  return (
    schools.length > 0 &&
    h(
      ".card.stack",
      h("h2", "Dense school"),
      facts([
        ...SCHOOL_METRICS.map((name) => [METRICS[name], number(mean(valuesOf(name)))]),
        ["Heading in the picture", angles.length ? HEADINGS.at(eighth) : "–"],
      ]),
    )
  );
}

export default async (page) => {
  const path = clipPath(Object.fromEntries(state())),
    clip = await api(path),
    [film, chart] = [h(".stack"), h(".chart.low")];
  show(
    page,
    h(".row", h("h1", `${clip.device}/${clip.camera}`), h("span", clip.start), clipTags(clip)),
    h(
      ".card",
      facts([
        ["Observed", `${minutes(clip.observed_s)} of ${minutes(clip.duration_s)} min`],
        ["In night mode", clip.night_s ? `${minutes(clip.night_s)} min` : null],
        ["Frames analysed", number(clip.frames_analysed)],
        ["Dropped", number(clip.frames_dropped)],
        [`${clip.behaviour?.name} per fish-minute`, clip.behaviour && number(clip.behaviour.per_fish_minute)],
        ["Analysis", clip.analysis],
        ["File", clip.file || null],
        ["Clip", clip.clip],
        ["Lost", clip.losses.join("; ") || null],
      ]),
    ),
    h(
      ".split",
      h(
        ".stack",
        h(".card.stack", h("h2", "Video"), film),
        clip.thumbnails.length > 0 &&
          h(
            ".card.stack",
            h("h2", "Thumbnails"),
            h(
              ".grid",
              clip.thumbnails.map((picture) => still(clip, picture)),
            ),
          ),
      ),
      h(
        ".stack",
        h(".card.stack", h("h2", "Counts"), counts(clip), clip.lower_bound && h("p.soft", LOWER_BOUND)),
        school(clip),
        clip.windows.length > 1 && h(".card.stack", h("h2", "Through the clip"), chart),
      ),
    ),
  );
  if (clip.windows.length > 1) {
    const fish = line(
      "Fish",
      clip.windows.map((window) => window.start_s),
      clip.windows.map((window) => window.fish),
    );
    draw(
      chart,
      [
        withLowerBounds(
          fish,
          clip.windows.map((window) => window.lower_bound),
        ),
      ],
      { showlegend: false, xaxis: { title: "Seconds" }, yaxis: { title: "Fish in view", rangemode: "tozero" } },
    );
  }
  await evidence(film, path, clip);
};
