// Pieces that several pages share.

import { status } from "./api.js";
import { h, svg } from "./dom.js";
import { clock, count, isRecording, percent } from "./format.js";

const ICONS = {
  live: "M3 7h12v10H3zM15 11l6-3v8l-6-3",
  matches: "M4 8h14l-3-3M20 16H6l3 3",
  people: "M12 11a3.5 3.5 0 1 0 0-7 3.5 3.5 0 0 0 0 7zM5 20a7 6 0 0 1 14 0",
  search: "M10.5 17a6.5 6.5 0 1 0 0-13 6.5 6.5 0 0 0 0 13zM15.5 15.5 20 20",
  site: "M4 4h5v5H4zM15 7h5v5h-5zM7 16h5v5H7zM9 7l6 2M7 9l2 7M16 12l-4 5",
  data: "M12 4v11l-4-4M12 15l4-4M5 16v4h14v-4",
  photo: "M4 5h16v14H4zM4 16l5-5 4 4 2-2 5 5M15.5 9h.01",
};

export const icon = (name) =>
  svg("svg.icon", { viewBox: "0 0 24 24", "aria-hidden": "true" }, svg("path", { d: ICONS[name] }));

/** Steps of the golden angle keep neighbouring ids far apart in colour. */
export const tint = (person) => ({ "--hue": (person * 137.508) % 360 });
export const personLink = (person) => `#/people/${person}`;
export const chip = (person) => h("a.chip", { href: personLink(person), style: tint(person) }, `Person ${person}`);

export function thumbnail(visit) {
  if (!visit?.thumbnail) return h(".thumbnail.blank", icon("people"));
  return h("img.thumbnail", { src: `api/thumbnails/${visit.track}`, alt: `Seen in ${visit.camera}`, loading: "lazy" });
}

export const portrait = (journey) => thumbnail(journey.visits.findLast((visit) => visit.thumbnail));

export function placeBox([left, top, width, height], [across, down]) {
  const shares = { left: left / across, top: top / down, width: width / across, height: height / down };
  return Object.fromEntries(Object.entries(shares).map(([side, share]) => [side, percent(share)]));
}

/** The last few cameras of a journey. */
export function route({ visits, total }) {
  const cameras = visits.map((visit) => visit.camera).filter((camera, index, all) => camera !== all[index - 1]);
  const stops = cameras.slice(-3).map((camera) => h("span", camera));
  return h(".route", (cameras.length > 3 || total > visits.length) && h("span.more", "…"), stops);
}

export function whereabouts({ visits, total }) {
  const last = Math.max(...visits.map((visit) => visit.until));
  const inView = visits.some((visit) => visit.in_view);
  return h(
    "p.muted",
    `${count(total, "visit")} · `,
    inView ? h("span.present", "in view") : `last seen ${clock(last)}`,
  );
}

export const heading = (title, text, ...tools) =>
  h(".heading", h("", h("h1", title), text && h("p.muted", text)), h(".buttons", tools));

export const nothing = (name, title, text) => () => h(".nothing", icon(name), h("h3", title), h("p.muted", text));

export const field = (label, control) => h("label.field", h("span", label), control);

/** An input with a `seconds()` method that gives its time as the API takes it, or "" when it is blank. */
export function timeInput(attributes = {}) {
  if (isRecording(status.now)) {
    const input = h("input", { type: "number", min: 0, step: "any", placeholder: "Seconds", ...attributes });
    return Object.assign(input, { seconds: () => input.value && input.valueAsNumber.toFixed(3) });
  }
  const input = h("input", { type: "datetime-local", ...attributes });
  return Object.assign(input, { seconds: () => input.value && (new Date(input.value) / 1000).toFixed(3) });
}

/** Links to the newest page, when this is not it, and to the next older one, when there may be one. */
export function pager([newest, older]) {
  return h(
    ".buttons.pager",
    newest && h("a.button", { href: newest }, "Newest"),
    older && h("a.button", { href: older }, "Older"),
  );
}
