// Each camera's picture with its boxes, beside the latest people and matches.

import { call, poll, status } from "../api.js";
import { h, show } from "../dom.js";
import { count, duration } from "../format.js";
import { heading, nothing, personLink, placeBox, tint } from "../parts.js";
import { matchCard, noMatches } from "./matches.js";
import { nobody, personCard } from "./people.js";

const FILTER_FROM = 7; // Cameras.
// Boxes come by way of the tracker and the matcher, later and less often than pictures, so pictures wait for them.
const HELD_MILLISECONDS = 800;
const WAITING = "Waiting for a picture";

export function livePage({ signal }) {
  const [cameras, people, matches, summary] = [h(".cameras"), h(".grid.narrow"), h(".stack"), h("span")];
  const filter = h("input", {
    type: "search",
    placeholder: "Find a camera",
    "aria-label": "Find a camera",
    oninput: refresh,
  });
  const tiles = new WeakMap();
  // A worker makes previews only while they are asked for, so only tiles on the screen ask.
  const screen = new IntersectionObserver((changes) => {
    for (const { target, isIntersecting } of changes) tiles.get(target).watch(isIntersecting);
  });
  signal.addEventListener("abort", () => screen.disconnect());

  function draw(name) {
    const tile = new Tile(name, signal);
    tiles.set(tile.element, tile);
    screen.observe(tile.element);
    return tile.element;
  }

  function refresh() {
    const wanted = status.cameras.filter(({ name }) => name.toLowerCase().includes(filter.value.toLowerCase()));
    show(
      cameras,
      wanted.map(({ name }) => name),
      draw,
      nothing("live", "No cameras", "A camera shows here once it is set up."),
    );
    wanted.forEach((camera, index) => tiles.get(cameras.children[index]).showHealth(camera));
    filter.hidden = status.cameras.length < FILTER_FROM;
    summary.textContent = `${count(status.cameras.length, "camera")}. Choose a box to follow that person.`;
  }

  poll(signal, 500, refresh);
  poll(signal, 700, async () => show(matches, await call("matches", { limit: 4 }), matchCard, noMatches));
  poll(signal, 1500, async () => show(people, await call("people", { limit: 6 }), personCard, nobody));
  const titled = (title, href) => h(".heading", h("h2", title), h("a", { href }, "See all"));
  const left = h("section", heading("Live", summary, filter), cameras, titled("Latest people", "#/people"), people);
  return [h(".live", left, h("aside", titled("Latest matches", "#/matches"), matches))];
}

class Tile {
  #picture = h("img", { alt: "", hidden: true });
  #notice = h(".notice");
  #view = h(".view", this.#picture, this.#notice);
  #facts = h("span.muted");
  #state = h("span.pill");
  #boxes = new Map();
  #held = [];
  #watching = new AbortController();

  constructor(name, signal) {
    this.name = name;
    this.element = h(
      "article.card.camera",
      this.#view,
      h("footer", h("h3", { title: name }, name), this.#facts, this.#state),
    );
    signal.addEventListener("abort", () => this.watch(false));
  }

  watch(visible) {
    this.#watching.abort();
    this.#watching = new AbortController();
    this.#held = [];
    if (visible) poll(this.#watching.signal, 200, () => this.#refresh());
  }

  async #refresh() {
    const held = this.#held;
    while (held[1]?.came <= performance.now() - HELD_MILLISECONDS) held.shift();
    const { picture, time, size, people } = await call("view", { camera: this.name, at: held[0]?.time });
    if (picture) held.push({ picture, time, came: performance.now() });
    if (held.length) this.#showView(held[0].picture, size, people);
  }

  showHealth({ up, reason, fps, lag_seconds, people }) {
    const idle = { ended: "Ended", starting: "Starting" }[reason];
    const late = lag_seconds >= 1;
    this.#state.className = `pill ${up ? (late ? "warning" : "good") : idle ? "idle" : "bad"}`;
    this.#state.textContent = up ? (late ? `${duration(lag_seconds)} behind` : "Up") : (idle ?? "Down");
    this.#facts.textContent = up ? `${people} in view${fps ? ` · ${fps.toFixed(0)} fps` : ""}` : "";
    this.#notice.textContent = !up ? reason : this.#picture.hidden ? WAITING : "";
  }

  #showView(picture, size, people) {
    Object.assign(this.#picture, { src: `data:image/jpeg;base64,${picture}`, hidden: false });
    if (this.#notice.textContent === WAITING) this.#notice.replaceChildren();
    if (size) this.#view.style.aspectRatio = size.join("/");
    const old = this.#boxes;
    this.#boxes = new Map();
    for (const { person, track, box } of size ? people : []) {
      const key = `${person}/${track}`;
      const element = old.get(key) ?? this.#addBox(person);
      Object.assign(element.style, placeBox(box, size));
      element.classList.toggle("high", box[1] < 0.08 * size[1]);
      this.#boxes.set(key, element);
    }
    for (const [key, element] of old) if (!this.#boxes.has(key)) element.remove();
  }

  #addBox(person) {
    const attributes = { href: personLink(person), style: tint(person), "aria-label": `Person ${person}` };
    return this.#view.appendChild(h("a.box", attributes, h("span", person)));
  }
}
