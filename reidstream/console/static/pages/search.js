// Search by picture.

import { call, status } from "../api.js";
import { h, show } from "../dom.js";
import { clock, percent } from "../format.js";
import { field, heading, icon, nothing, placeBox, thumbnail, timeInput } from "../parts.js";
import { personCard } from "./people.js";

const MOST_BYTES = 20 * 2 ** 20;
const LIKELY = 0.45; // About one stranger in a hundred is this similar.

let photo, box; // They outlast a look at one of the results.

export function searchPage({ signal }) {
  const [preview, results, problem] = [h(".preview"), h(".grid"), h("p.problem", { role: "alert" })];
  const onchange = () => search();
  const camera = h(
    "select",
    { onchange },
    h("option", { value: "" }, "Any"),
    status.cameras.map(({ name }) => h("option", { value: name }, name)),
  );
  const [since, before] = [timeInput({ onchange }), timeInput({ onchange })];
  const file = h("input.unseen", {
    type: "file",
    accept: "image/jpeg,image/png,image/webp,image/bmp",
    onchange: () => take(file.files),
  });
  let searches = 0;

  function take([picked]) {
    if (!picked) return;
    [photo, box] = [picked, undefined];
    preview.replaceChildren();
    search();
  }

  async function search() {
    if (!photo) return;
    const number = ++searches;
    const scope = { camera: camera.value, since: since.seconds(), before: before.seconds(), box, limit: 12 };
    results.ariaBusy = "true";
    const answer = await (photo.size > MOST_BYTES
      ? { message: "The photo is larger than 20 MiB." }
      : call("search", scope, { method: "POST", body: photo }).catch((error) => error));
    if (number !== searches) return;
    results.ariaBusy = "false";
    problem.textContent = answer.message ?? "";
    show(
      results,
      answer.hits ?? [],
      hitCard,
      nothing("search", "Nobody found", "Try another photo, camera or range of times."),
    );
    if (answer.hits) showPhoto(answer);
  }

  function showPhoto({ box: used, people }) {
    const outline = (person) => {
      const style = placeBox(person, [image.naturalWidth, image.naturalHeight]);
      const onclick = () => {
        box = person;
        search();
      };
      return h("button.box", {
        style,
        onclick,
        "aria-label": "Search for this person",
        "aria-pressed": String(`${person}` === `${used}`),
      });
    };
    const onload = () => {
      URL.revokeObjectURL(image.src);
      const hint = people.length > 1 ? [h("p.muted", "Choose the person to look for.")] : [];
      preview.replaceChildren(h(".photo", image, people.map(outline)), ...hint);
    };
    const image = h("img", { src: URL.createObjectURL(photo), alt: "The photo", onload });
  }

  const receive = (event) => {
    const { files } = event.dataTransfer ?? event.clipboardData;
    if (event.type === "drop" || files.length) event.preventDefault();
    take(files);
  };
  addEventListener("dragover", (event) => event.preventDefault(), { signal });
  for (const type of ["drop", "paste"]) addEventListener(type, receive, { signal });

  show(
    results,
    [],
    hitCard,
    nothing("search", "Who are you looking for?", "A photo of the whole body, in today's clothes, works best."),
  );
  if (photo) search();
  else warmUp();
  const drop = h("label.drop", file, icon("photo"), h("b", "Choose a photo"), h("span.muted", "or drop or paste one"));
  const fields = h(".stack", field("Camera", camera), field("From", since), field("Before", before));
  const filters = h("details", { open: innerWidth > 860 }, h("summary", "Camera and times"), fields);
  const panel = h("section.card.panel", h(".picker", preview, drop), problem, filters);
  return [heading("Search", "Find someone by their clothes. The photo is not kept."), h(".search", panel, results)];
}

/** The first search loads the networks and reads the history from disk, so get that done while a photo is chosen. */
function warmUp() {
  const blank = h("canvas", { width: 32, height: 32 });
  blank.toBlob((body) => call("search", { limit: 1 }, { method: "POST", body }).catch(() => {}));
}

function hitCard({ similarity, visit, journey }) {
  const bar = h(similarity < LIKELY ? "i.faint" : "i", { style: { width: percent(Math.max(similarity, 0)) } });
  const likeness = h(".evidence", h("span", "Alike"), h(".meter", bar), h("span", similarity.toFixed(2)));
  return personCard(
    journey,
    thumbnail(visit),
    likeness,
    h("p", `Most alike in ${visit.camera} at ${clock(visit.since)}`),
  );
}
