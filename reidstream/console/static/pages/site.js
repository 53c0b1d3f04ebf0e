// The camera graph that the matcher has learned.

import { call, poll, status } from "../api.js";
import { h, show, svg } from "../dom.js";
import { count, duration } from "../format.js";
import { layOut } from "../layout.js";
import { heading, nothing } from "../parts.js";

const MOST_DRAWN = 40; // Links. More would be a tangle.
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
    const down = status.cameras.filter((camera) => !camera.up && camera.reason !== "ended").map((camera) => camera.name);
    const panels = [{ links: busiest.slice(0, MOST_DRAWN), down, narrow: body.clientWidth < 600 }, busiest.slice(0, MOST_LISTED)];
    const empty = nothing("site", "No routes yet", "Routes and walking times show here once people have been matched across cameras.");
    show(body, busiest.length ? panels : [], (panel) => (panel.links ? graph(panel) : table(panel)), empty);
  });
  return [heading("Site", summary), body];
}

function graph({ links, down, narrow }) {
  const names = [...new Set(links.flatMap((link) => [link.source, link.target]))].sort();
  const room = Math.max(1, Math.sqrt(names.length / 5));
  const [width, height] = (narrow ? [360, 460] : [760, 440]).map((side) => side * room);
  const spots = layOut(names, links.map((link) => [link.source, link.target]), narrow);
  const nodes = new Map(
    names.map((name) => {
      const label = [...name].length > LONGEST_LABEL ? `${[...name].slice(0, LONGEST_LABEL - 1).join("")}…` : name;
      const [x, y] = spots.get(name);
      return [name, { name, label, half: 20 + 4 * label.length, x: 90 + x * (width - 180), y: 50 + y * (height - 100) }];
    }),
  );
  const edges = links.map((link) => edge(link, nodes.get(link.source), nodes.get(link.target), links[0].crossings));
  const head = svg("marker", { id: "head", viewBox: "0 0 10 10", refX: 3, refY: 5, markerWidth: 13, markerHeight: 13, markerUnits: "userSpaceOnUse", orient: "auto" }, svg("path", { d: "M0 0 10 5 0 10z" }));
  const picture = svg(
    "svg",
    { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": "The cameras and the routes between them" },
    head,
    edges.map(([line]) => line),
    edges.map(([, plate]) => plate),
    [...nodes.values()].map((spot) => node(spot, down.includes(spot.name))),
  );
  return h("section.card.graph", picture, h("p.muted", "Each arrow shows its crossings and the usual walk. Dashed ones join views that overlap."));
}

function node({ name, label, half, x, y }, down) {
  const shape = svg("rect", { x: x - half, y: y - NODE_HEIGHT / 2, width: 2 * half, height: NODE_HEIGHT, rx: 10 });
  return svg(down ? "g.node.down" : "g.node", svg("title", name), shape, svg("text", { x, y }, label));
}

/** Each arrow bows to its own right, which keeps the two directions apart. */
function edge(link, from, to, most) {
  const [dx, dy] = [to.x - from.x, to.y - from.y];
  const length = Math.hypot(dx, dy);
  const bow = Math.max(0.16, (48 + (28 * Math.abs(dy)) / length) / length); // Labels are wider than tall.
  const bend = { x: from.x + dx / 2 - bow * dy, y: from.y + dy / 2 + bow * dx };
  const [a, b] = [rim(from, bend, 4), rim(to, bend, 13)];
  const style = { "stroke-width": 1.5 + (3.5 * link.crossings) / Math.max(most, 1) };
  const line = svg(link.overlap ? "path.edge.overlap" : "path.edge", { d: `M${a.x} ${a.y}Q${bend.x} ${bend.y} ${b.x} ${b.y}`, style });
  const middle = { x: (a.x + b.x) / 4 + bend.x / 2, y: (a.y + b.y) / 4 + bend.y / 2 };
  return [line, label(middle, link.crossings.toLocaleString(), walk(link))];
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
  const row = (tag, cells) => h("tr", cells.map((cell) => h(tag, cell)));
  const rows = links.map((link) => row("td", [link.source, link.target, link.crossings.toLocaleString(), walk(link)]));
  return h("section.card", h("table", h("thead", row("th", ["From", "To", "Crossings", "Walk"])), h("tbody", rows)));
}
