// What an operator can change: "same person", "not the same" and "forget". Each asks first.

import { call, post } from "./api.js";
import { ask, h, show, toast } from "./dom.js";
import { clock, count } from "./format.js";
import { field, personLink, portrait, thumbnail, tint } from "./parts.js";

export function askNotSame(visit) {
  const text = `The visit to ${visit.camera} at ${clock(visit.since)} is taken from person ${visit.person} and gets an id of its own.`;
  ask({
    title: "Not the same person?",
    body: h(".beside", thumbnail(visit), h("p", text)),
    verb: "Separate",
    async act() {
      const events = await post("not-same", { track: visit.track });
      toast(`That visit is now person ${events.findLast((event) => event.type === "reassign").person}.`);
    },
  });
}

export async function askSame(journey) {
  const chosen = h(".portrait");
  const preview = async () => {
    const id = input.value;
    const other = id && (await call(`people/${id}`, { limit: 20 }).catch(() => null));
    if (input.value === id) show(chosen, [other || { visits: [] }], portrait);
  };
  const input = h("input", { type: "number", min: 0, required: true, oninput: preview });
  const option = (other) => {
    const onclick = () => {
      input.value = other.person;
      preview();
    };
    const label = h("span.chip", { style: tint(other.person) }, other.person);
    return h(
      "button.option",
      { type: "button", "aria-label": `Person ${other.person}`, onclick },
      portrait(other),
      label,
    );
  };
  const options = h(".options");
  preview();
  ask({
    title: `Who is person ${journey.person}?`,
    body: [
      h(".beside", portrait(journey), h("span.equals", "="), chosen, field("Their other id", input)),
      h("p.muted", "Or pick someone who was seen around the same time:"),
      options,
    ],
    verb: "Merge",
    async act() {
      const events = await post("same", { person: journey.person, into: input.valueAsNumber });
      const { person, into } = events.findLast((event) => event.type === "merge");
      toast(`Person ${person} is now person ${into}.`);
      location.hash = personLink(into);
    },
  });
  const around = await call("people", { before: journey.visits.at(-1).since + 120, limit: 30 }).catch(() => []);
  show(
    options,
    around.filter((other) => other.person !== journey.person),
    option,
  );
}

/** `order` is {person} or {before}. */
export function askForget(title, order, then = () => {}) {
  ask({
    title,
    body: h(
      "p",
      "Pictures, appearance, visits and events are erased from the gallery and the history. This cannot be undone.",
    ),
    verb: "Forget",
    danger: true,
    async act() {
      const { visits, events, unsearched } = await post("forget", order);
      const left = unsearched.length ? ` Delete the damaged copies too: ${unsearched.join(", ")}` : "";
      toast(`Erased ${count(visits, "visit")} and ${count(events, "event")}.${left}`);
      then();
    },
  });
}
