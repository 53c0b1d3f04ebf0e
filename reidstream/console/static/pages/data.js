// Exporting the history, and erasing it.

import { query, status } from "../api.js";
import { askForget } from "../corrections.js";
import { h, toast } from "../dom.js";
import { clock } from "../format.js";
import { field, heading, timeInput } from "../parts.js";

const TABLES = {
  visits: ["Visits", "Each stay in a camera's view, with its dwell time"],
  journeys: ["Journeys", "Each person, with their route"],
  visitors: ["Visitors", "Unique visitors, for the site and for each camera"],
  flows: ["Flows", "Counts and walking times from camera to camera"],
};

export function dataPage() {
  const where = status.stored
    ? "The history is kept in the state folder, within its retention limit."
    : "The history is only in memory, and ends with this run. Start reidstream with --state to keep it.";
  return [heading("Data", where), h(".forms", exportForm(), forgetForm())];
}

function exportForm() {
  const [since, before] = [timeInput(), timeInput()];
  const choice = ([value, [name, text]]) =>
    h(
      "label.choice",
      h("input", { type: "radio", name: "table", value, checked: value === "visits" }),
      h("", h("b", name), h("p.muted", text)),
    );
  const onsubmit = (event) => {
    event.preventDefault();
    const range = { since: since.seconds(), before: before.seconds() };
    if (range.since && range.before && Number(range.since) >= Number(range.before))
      return toast("“From” must be the earlier time.");
    const href = `api/export?${query({ table: event.target.elements.table.value, format: event.submitter.value, ...range })}`;
    h("a", { href, download: true }).click();
  };
  return h(
    "form.card.panel",
    { onsubmit },
    h("h2", "Export"),
    Object.entries(TABLES).map(choice),
    h(".fields", field("From", since), field("Before", before)),
    h(
      ".buttons",
      h("button.primary", { value: "csv" }, "Download CSV"),
      h("button", { value: "json" }, "Download JSON"),
    ),
  );
}

function forgetForm() {
  const input = timeInput({ required: true });
  const onsubmit = (event) => {
    event.preventDefault();
    const before = Number(input.seconds());
    askForget(`Forget everything before ${clock(before)}?`, { before });
  };
  const text = h("p.muted", "Erase all that was seen before a time. To erase one person, open their page.");
  return h(
    "form.card.panel",
    { onsubmit },
    h("h2", "Forget"),
    text,
    field("Everything before", input),
    h(".buttons", h("button.risky", "Forget")),
  );
}
