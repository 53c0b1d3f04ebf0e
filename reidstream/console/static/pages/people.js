// Everyone in the history, most recent first.

import { call, poll, query } from "../api.js";
import { h, show } from "../dom.js";
import { heading, nothing, pager, personLink, portrait, route, tint, whereabouts } from "../parts.js";

const PAGE = 24;

export const nobody = nothing("people", "Nobody yet", "People show here as the cameras see them.");

export function peoplePage({ signal, parameters: { before, before_person } }) {
  const [cards, paging] = [h(".grid.narrow"), h("")];
  poll(signal, 1500, async () => {
    const people = await call("people", { before, before_person, limit: PAGE });
    show(cards, people, personCard, nobody);
    const last = people[PAGE - 1];
    const older = last && `#/people?${query({ before: last.visits.at(-1).since, before_person: last.person })}`;
    show(paging, [[before && "#/people", older]], pager);
  });
  const id = h("input", { type: "number", min: 0, required: true, placeholder: "Id", "aria-label": "A person's id" });
  const onsubmit = (event) => {
    event.preventDefault();
    location.hash = personLink(id.valueAsNumber);
  };
  return [
    heading("People", "The latest to arrive come first.", h("form.buttons.go", { onsubmit }, id, h("button", "Open"))),
    cards,
    paging,
  ];
}

export function personCard(journey, picture = portrait(journey), ...more) {
  const name = h("span.chip", { style: tint(journey.person) }, `Person ${journey.person}`);
  return h(
    "a.card.person",
    { href: personLink(journey.person) },
    picture,
    h(".about", name, more, whereabouts(journey), route(journey)),
  );
}
