// Placing a graph so that distances on the page follow the number of steps between nodes (stress majorisation).

const ROUNDS = 200;

/** Each name's [x, y] in the unit square. The graph's longer side runs across, or down when `upright`. */
export function layOut(names, edges, upright) {
  const steps = stepsBetween(names, edges);
  const points = names.map((_, index) =>
    [Math.cos, Math.sin].map((wave) => wave((2 * Math.PI * index) / names.length)),
  );
  for (let round = 0; round < ROUNDS; round++)
    points.forEach((_, index) => (points[index] = relaxed(index, points, steps[index])));
  const [long, short] = alongAxes(points).map(stretched);
  return new Map(
    names.map((name, index) => [name, upright ? [short[index], long[index]] : [long[index], short[index]]]),
  );
}

function stepsBetween(names, edges) {
  const steps = names.map((a) => names.map((b) => (a === b ? 0 : Infinity)));
  for (const [a, b] of edges.map((edge) => edge.map((name) => names.indexOf(name)))) steps[a][b] = steps[b][a] = 1;
  for (const via of names.keys()) {
    for (const row of steps) for (const to of names.keys()) row[to] = Math.min(row[to], row[via] + steps[via][to]);
  }
  const apart = Math.max(...steps.flat().filter(Number.isFinite)) + 1;
  return steps.map((row) => row.map((step) => Math.min(step, apart)));
}

/** The weighted mean of where each other point would have this one. */
function relaxed(index, points, steps) {
  const [x, y] = points[index];
  let [sumX, sumY, total] = [0, 0, 0];
  points.forEach(([otherX, otherY], other) => {
    if (other === index) return;
    const weight = steps[other] ** -2;
    const reach = steps[other] / (Math.hypot(x - otherX, y - otherY) || 1);
    sumX += weight * (otherX + reach * (x - otherX));
    sumY += weight * (otherY + reach * (y - otherY));
    total += weight;
  });
  return [sumX / total, sumY / total];
}

function alongAxes(points) {
  const mean = (value) => points.reduce((sum, point) => sum + value(...point), 0) / points.length;
  const [midX, midY] = [mean((x) => x), mean((_, y) => y)];
  const angle =
    Math.atan2(
      mean((x, y) => 2 * (x - midX) * (y - midY)),
      mean((x, y) => (x - midX) ** 2 - (y - midY) ** 2),
    ) / 2;
  const [cos, sin] = [Math.cos(angle), Math.sin(angle)];
  return [points.map(([x, y]) => x * cos + y * sin), points.map(([x, y]) => y * cos - x * sin)];
}

/** A straight chain stays straight: less than one step of spread is not blown up to fill the square. */
function stretched(values) {
  const [least, most] = [Math.min(...values), Math.max(...values)];
  return values.map((value) => 0.5 + (value - (least + most) / 2) / Math.max(most - least, 1));
}
