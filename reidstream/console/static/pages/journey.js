// One person: a timeline with a lane for each camera, and their visits.

import { call, poll, status } from "../api.js";
import { askForget, askNotSame, askSame } from "../corrections.js";
import { h, show } from "../dom.js";
import { clock, duration, percent } from "../format.js";
import { nothing, pager, personLink, portrait, thumbnail, tint, whereabouts } from "../parts.js";

const PAGE = 100;
const TICKS = [0, 0.25, 0.5, 0.75, 1];

const end = (visit) => (visit.in_view ? Math.max(status.now, visit.until) : visit.until);

export function journeyPage({ signal, id, parameters: { before } }) {
  const [top, lanes, visits, paging] = [h(""), h(""), h(".grid.narrow"), h("")];
  const body = h("", { hidden: true }, lanes, h(".heading", h("h2", "Visits")), visits, paging);
  poll(signal, 1000, async () => {
    const journey = await call(`people/${id}`, { before, limit: PAGE }).catch((error) => {
      if (error.status === 404 || error.status === 400) return { visits: [] };
      throw error;
    });
    body.hidden = !journey.visits.length;
    const gone = nothing(
      "people",
      `There is no person ${id}`,
      "They may have been forgotten, or be older than the history.",
    );
    show(top, body.hidden ? [] : [journey], title, gone);
    if (body.hidden) return;
    show(lanes, [journey.visits.map((visit) => ({ ...visit, until: end(visit) }))], timeline);
    show(
      visits,
      journey.visits.map((visit) => ({ ...visit, alone: journey.total === 1 })),
      visitCard,
    );
    const link = personLink(journey.person);
    const older = journey.visits.length === PAGE && `${link}?before=${journey.visits[0].since}`;
    show(paging, [[before && link, older]], pager);
  });
  return [top, body];
}

function title(journey) {
  const { person } = journey;
  const forget = () => askForget(`Forget person ${person}?`, { person }, () => (location.hash = "#/people"));
  return h(
    ".heading",
    h(".beside.title", portrait(journey), h("", h("h1", `Person ${person}`), whereabouts(journey))),
    h(
      ".buttons",
      h("button", { onclick: () => askSame(journey) }, "Same person as…"),
      h("button.risky", { onclick: forget }, "Forget"),
    ),
  );
}

function timeline(visits) {
  const start = visits[0].since;
  const span = Math.max(4, ...visits.map((visit) => visit.until - start));
  const bar = (visit) => {
    const style = { left: percent((visit.since - start) / span), width: percent((visit.until - visit.since) / span) };
    return h(visit.in_view ? "i.bar.open" : "i.bar", {
      style,
      title: `${clock(visit.since)} to ${clock(visit.until)}`,
    });
  };
  const lane = (camera) => [
    h("b", { title: camera }, camera),
    h(".lane", visits.filter((visit) => visit.camera === camera).map(bar)),
  ];
  return h(
    "section.card.timeline",
    { style: tint(visits[0].person), "aria-label": "Timeline" },
    [...new Set(visits.map((visit) => visit.camera))].flatMap(lane),
    h(
      ".axis.muted",
      TICKS.map((share) => h("span", { style: { left: percent(share) } }, clock(start + share * span))),
    ),
  );
}

function visitCard(visit) {
  const stay = visit.in_view ? h("span.present", "in view") : duration(visit.until - visit.since);
  const separate = !visit.alone && h("button.small", { onclick: () => askNotSame(visit) }, "Not the same");
  const about = h(
    ".about",
    h("h3", { title: visit.camera }, visit.camera),
    h("p.muted", `${clock(visit.since)} · `, stay),
    separate,
  );
  return h("article.card.person.visit", thumbnail(visit), about);
}
