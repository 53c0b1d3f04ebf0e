// Matches as they happen: both crops, and the evidence.

import { call, poll } from "../api.js";
import { askNotSame } from "../corrections.js";
import { h, show } from "../dom.js";
import { clock, duration, percent } from "../format.js";
import { chip, heading, nothing, pager, thumbnail } from "../parts.js";

const PAGE = 24;
const FULL_BAR = 8; // Log-odds.

export const noMatches = nothing(
  "matches",
  "No matches yet",
  "One shows here when a camera sees someone who was seen before.",
);

export function matchesPage({ signal, parameters: { before } }) {
  const [cards, paging] = [h(".grid"), h("")];
  poll(signal, 700, async () => {
    const matches = await call("matches", { before, limit: PAGE });
    show(cards, matches, matchCard, noMatches);
    const older = matches.length === PAGE && `#/matches?before=${matches.at(-1).event.seq}`;
    show(paging, [[before && "#/matches", older]], pager);
  });
  return [
    heading("Matches", "Why each person was recognised. Green evidence speaks for a match, and red against."),
    cards,
    paging,
  ];
}

export function matchCard({ event, visit, counterpart }) {
  const undone = visit && counterpart && visit.person !== counterpart.person;
  const earlier = crop(counterpart, counterpart?.camera ?? event.last_camera, event.last_seen ?? counterpart?.since);
  return h(
    "article.card.match",
    h("header", chip(counterpart?.person ?? event.into ?? event.person), h("span.muted", story(event))),
    h(
      ".pair",
      earlier,
      crop(visit, event.camera, event.since),
      h(".verdict", verdict(event), correction(visit, undone)),
    ),
  );
}

function story(event) {
  if (event.type === "merge") return `was also person ${event.person}`;
  const gap = event.since - event.last_seen;
  if (event.last_camera === event.camera) return `back after ${duration(gap)}`;
  return gap > 0 ? `arrived after ${duration(gap)}` : "in both cameras at once";
}

function crop(visit, camera = "Erased", time = null) {
  return h(
    "figure",
    thumbnail(visit),
    h("figcaption", h("b", { title: camera }, camera), time !== null && h("span.muted", clock(time))),
  );
}

function verdict({ why, confidence }) {
  if (!why) return [h("p.muted", "An operator said that these are the same person.")];
  const sure = h("p", h("strong", `${Math.min(99, Math.round(100 * confidence))}%`), h("span.muted", " confidence"));
  return [sure, evidence("Looks", why.appearance), evidence("Time", why.time), evidence("Place", why.place)];
}

function evidence(name, odds) {
  const bar = h(odds < 0 ? "i.against" : "i", { style: { width: percent(Math.min(Math.abs(odds) / FULL_BAR, 1)) } });
  const figure = Math.abs(odds) < 0.05 ? "0" : `${odds < 0 ? "−" : "+"}${Math.abs(odds).toFixed(1)}`;
  return h(
    ".evidence",
    { title: `${name} added ${figure} to the log-odds` },
    h("span", name),
    h(".meter", bar),
    h("span", figure),
  );
}

function correction(visit, undone) {
  if (undone) return h("p.corrected", "Corrected to ", chip(visit.person));
  return visit && h("button.small", { onclick: () => askNotSame(visit) }, "Not the same");
}
