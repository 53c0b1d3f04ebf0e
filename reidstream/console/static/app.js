// The frame around the pages: navigation, health and signing in.

import { call, poll, status } from "./api.js";
import { h } from "./dom.js";
import { count } from "./format.js";
import { dataPage } from "./pages/data.js";
import { journeyPage } from "./pages/journey.js";
import { livePage } from "./pages/live.js";
import { matchesPage } from "./pages/matches.js";
import { peoplePage } from "./pages/people.js";
import { searchPage } from "./pages/search.js";
import { sitePage } from "./pages/site.js";
import { field, icon } from "./parts.js";

// A page takes {signal, id, parameters} and returns its elements. The signal aborts when it is left.
const PAGES = {
  live: ["Live", livePage],
  matches: ["Matches", matchesPage],
  people: ["People", (place) => (place.id ? journeyPage(place) : peoplePage(place))],
  search: ["Search", searchPage],
  site: ["Site", sitePage],
  data: ["Data", dataPage],
};

const [main, nav, health, signOut] = ["main", "nav", "#health", "#sign-out"].map((name) =>
  document.querySelector(name),
);
let leaving = new AbortController();
let signedIn; // Undefined until the daemon has answered.

function navigate() {
  leaving.abort();
  leaving = new AbortController();
  document.querySelector("dialog")?.close();
  if (!signedIn) {
    nav.replaceChildren();
    main.replaceChildren(signInForm());
    return;
  }
  const [, named, id, parameters] = location.hash.match(/^#\/(\w+)(?:\/(\d+))?(?:\?(.*))?$/) ?? [];
  const current = Object.hasOwn(PAGES, named) ? named : "live";
  const link = ([name, [title]]) =>
    h("a", { href: `#/${name}`, "aria-current": name === current && "page" }, icon(name), title);
  nav.replaceChildren(...Object.entries(PAGES).map(link));
  const [title, page] = PAGES[current];
  document.title = `${id ? `Person ${id}` : title} · reidstream`;
  main.replaceChildren(
    ...page({ signal: leaving.signal, id, parameters: Object.fromEntries(new URLSearchParams(parameters)) }),
  );
  scrollTo(0, 0);
}

function signInForm() {
  const token = h("input", { type: "password", required: true, autofocus: true, autocomplete: "current-password" });
  const problem = h("p.problem", { role: "alert" });
  const onsubmit = async (event) => {
    event.preventDefault();
    try {
      await call("session", {}, { method: "POST", headers: { Authorization: `Bearer ${token.value.trim()}` } });
      await checkStatus();
    } catch (error) {
      problem.textContent = error.status === 401 ? "That is not the token." : error.message;
    }
  };
  const text = h("p.muted", "This console needs the token from reidstream's settings.");
  return h(
    "form.card.sign-in",
    { onsubmit },
    h("h1", "Sign in"),
    text,
    field("Token", token),
    problem,
    h("button.primary", "Sign in"),
  );
}

function showHealth(mood, text) {
  health.className = `pill ${mood}`;
  if (health.textContent !== text) health.textContent = text;
}

async function checkStatus() {
  const before = signedIn;
  try {
    Object.assign(status, await call("status"));
    signedIn = true;
    const down = status.cameras.filter((camera) => !camera.up).length;
    if (!status.healthy) showHealth("bad", "Matcher stalled");
    else if (down && status.cameras.every((camera) => camera.reason === "ended")) showHealth("idle", "Ended");
    else if (down) showHealth("warning", `${count(down, "camera")} down`);
    else showHealth("good", `${count(status.cameras.length, "camera")} up`);
  } catch (error) {
    if (error.status === 401) signedIn = false;
    else showHealth("bad", "Not connected");
  }
  health.hidden = signedIn === false;
  signOut.hidden = !(signedIn && status.token);
  if (signedIn !== before) navigate();
}

addEventListener("hashchange", () => signedIn && navigate());
signOut.addEventListener("click", () => call("session", {}, { method: "DELETE" }).then(checkStatus, checkStatus));
poll(new AbortController().signal, 1000, checkStatus);
