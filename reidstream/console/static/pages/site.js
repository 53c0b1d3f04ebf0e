// The camera graph that the matcher has learned.

import { call, poll, status } from "../api.js";
import { h, show, svg } from "../dom.js";
import { count, duration } from "../format.js";
import { layOut } from "../layout.js";
import { heading, nothing } from "../parts.js";

const MOST_DRAWN = 30; // Pairs of cameras. More would be a tangle.
const MOST_LISTED = 200;
const LONGEST_LABEL = 16;
const NODE_HEIGHT = 36;

const walk = (link) => (link.overlap ? "overlap" : link.seconds === null ? "not known" : duration(link.seconds));

export function sitePage({ signal }) {
  const [body, summary] = [h(".site"), h("span")];
  poll(signal, 2000, async () => {
    const { links, remembered } = await call("site");
    summary.textContent = `Learned from matches, with no calibration. The gallery holds ${count(remembered, "person", "people")}.`;
    const busiest = links.filter((link) => link.source !== link.target).sort((a, b) => b.crossings - a.crossings);
    const down = status.cameras
      .filter((camera) => !camera.up && camera.reason !== "ended")
      .map((camera) => camera.name);
    const panels = [
      { links: paired(busiest).slice(0, MOST_DRAWN), down, narrow: body.clientWidth < 600 },
      busiest.slice(0, MOST_LISTED),
    ];
    const empty = nothing(
      "site",
      "No routes yet",
      "Routes and walking times show here once people have been matched across cameras.",
    );
    show(body, busiest.length ? panels : [], (panel) => (panel.links ? graph(panel) : table(panel)), empty);
  });
  return [heading("Site", summary), body];
}

function graph({ links, down, narrow }) {
  const names = [...new Set(links.flatMap((link) => [link.source, link.target]))].sort();
  const room = Math.max(1, Math.sqrt(names.length / (narrow ? 3 : 5)));
  const [width, height] = (narrow ? [380, 480] : [760, 440]).map((side) => side * room);
  const spots = layOut(
    names,
    links.map((link) => [link.source, link.target]),
    narrow,
  );
  const nodes = new Map(
    names.map((name) => {
      const label = [...name].length > LONGEST_LABEL ? `${[...name].slice(0, LONGEST_LABEL - 1).join("")}…` : name;
      const [x, y] = spots.get(name);
      return [
        name,
        { name, label, half: 20 + 4 * label.length, x: 90 + x * (width - 180), y: 50 + y * (height - 100) },
      ];
    }),
  );
  const edges = links.map((link) => edge(link, nodes.get(link.source), nodes.get(link.target), links[0].crossings));
  const legible = { "min-width": `${0.7 * width}px`, "min-height": `${0.7 * height}px` }; // Beyond that, it scrolls.
  const picture = svg(
    "svg",
    { viewBox: `0 0 ${width} ${height}`, style: legible, role: "img", "aria-label": "The routes between cameras" },
    arrowhead(),
    edges.map(([line]) => line),
    edges.map(([, plate]) => plate),
    [...nodes.values()].map((spot) => node(spot, down.includes(spot.name))),
  );
  return h(
    "section.card.graph",
    h(".scrolling", picture),
    h("p.muted", "Each line shows its crossings and the usual walk. Dashed ones join views that overlap."),
  );
}

function arrowhead() {
  const size = { markerWidth: 13, markerHeight: 13, markerUnits: "userSpaceOnUse" };
  const shape = { viewBox: "0 0 10 10", refX: 3, refY: 5, orient: "auto-start-reverse" };
  return svg("marker", { id: "head", ...size, ...shape }, svg("path", { d: "M0 0 10 5 0 10z" }));
}

function node({ name, label, half, x, y }, down) {
  const shape = svg("rect", { x: x - half, y: y - NODE_HEIGHT / 2, width: 2 * half, height: NODE_HEIGHT, rx: 10 });
  return svg(down ? "g.node.down" : "g.node", svg("title", name), shape, svg("text", { x, y }, label));
}

/** One line for each pair of cameras, with both directions' crossings. The table tells the directions apart. */
function paired(links) {
  const pairs = new Map();
  for (const link of links) {
    const reverse = pairs.get(JSON.stringify([link.target, link.source]));
    if (reverse) Object.assign(reverse, { both: true, crossings: reverse.crossings + link.crossings });
    else pairs.set(JSON.stringify([link.source, link.target]), { ...link });
  }
  return [...pairs.values()].sort((a, b) => b.crossings - a.crossings);
}

function edge(link, from, to, most) {
  const [a, b] = [rim(from, to, link.both ? 13 : 4), rim(to, from, 13)];
  const style = { "stroke-width": 1.5 + (3 * link.crossings) / Math.max(most, 1) };
  const line = svg("path.edge", { d: `M${a.x} ${a.y}L${b.x} ${b.y}`, style });
  line.classList.toggle("overlap", link.overlap);
  line.classList.toggle("both", link.both === true);
  return [line, label({ x: (a.x + b.x) / 2, y: (a.y + b.y) / 2 }, link.crossings.toLocaleString(), walk(link))];
}

function label({ x, y }, above, below) {
  const half = 8 + 3.2 * Math.max(above.length, below.length);
  const plate = svg("rect", { x: x - half, y: y - 17, width: 2 * half, height: 34, rx: 8 });
  return svg("g.label", plate, svg("text", { x, y: y - 7 }, above), svg("text", { x, y: y + 7 }, below));
}

/** Where the way from a node's centre toward a point is `gap` outside the node. */
function rim({ x, y, half }, toward, gap) {
  const [dx, dy] = [toward.x - x, toward.y - y];
  const share = Math.min((half + gap) / Math.abs(dx), (NODE_HEIGHT / 2 + gap) / Math.abs(dy));
  return { x: x + share * dx, y: y + share * dy };
}

function table(links) {
  const row = (tag, cells) =>
    h(
      "tr",
      cells.map((cell) => h(tag, cell)),
    );
  const rows = links.map((link) => row("td", [link.source, link.target, link.crossings.toLocaleString(), walk(link)]));
  return h("section.card", h("table", h("thead", row("th", ["From", "To", "Crossings", "Walk"])), h("tbody", rows)));
}
