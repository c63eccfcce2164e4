// Drawing regions over a picture. A region of the example keeps its colour and number in every hit.

import { html, svg } from "./dom.js";

const COLOURS = [
  "#ffc933", "#38c6f4", "#ff7aa8", "#6ee06b", "#c39bff",
  "#ff9447", "#45e6cf", "#e3ee5a", "#8fb0ff", "#ffb9a6",
];
const GRID = 14;
const RADIUS = 9; // Screen pixels.

const colourOf = (number) => COLOURS[number % COLOURS.length];

export function badge(number) {
  const element = html("span", { className: "badge" }, number + 1);
  element.style.background = colourOf(number);
  return element;
}

export const boxRings = ([x, y, width, height]) => [
  [[x, y], [x + width, y], [x + width, y + height], [x, y + height]],
];

// Each shape is { rings, numbers }, and takes the colour of its first number. Returns their groups.
export function drawShapes(canvas, size, shapes) {
  canvas.setAttribute("viewBox", `0 0 ${size.join(" ")}`);
  const pixel = Math.max(size[0] / canvas.clientWidth, size[1] / canvas.clientHeight);
  const groups = shapes.map(({ rings, numbers }) => {
    const outline = rings.map((ring) => `M${ring.join("L")}Z`).join("");
    const group = svg("g", { color: colourOf(numbers[0]) }, svg("path", { d: outline }));
    if (rings.length && Number.isFinite(pixel)) {
      const transform = `translate(${innerPoint(rings, outline)}) scale(${pixel})`;
      group.append(svg("g", { transform }, ...numbers.map(marker)));
    }
    return group;
  });
  canvas.replaceChildren(...groups);
  return groups;
}

function marker(number, place, row) {
  const transform = `translate(${(place - (row.length - 1) / 2) * 2 * RADIUS})`;
  const parts = [svg("circle", { r: RADIUS }), svg("text", {}, number + 1)];
  return svg("g", { transform, color: colourOf(number) }, ...parts);
}

// The centre of a ring-shaped region lies outside it, so look for the point furthest from its edge.
const probe = document.createElement("canvas").getContext("2d");

function innerPoint(rings, outline) {
  const path = new Path2D(outline);
  const corners = rings.flat();
  const [xs, ys] = [0, 1].map((axis) => {
    const values = corners.map((corner) => corner[axis]);
    const [low, high] = [Math.min(...values), Math.max(...values)];
    return Array.from({ length: GRID + 1 }, (_, step) => low + ((high - low) * step) / GRID);
  });
  const inside = [];
  const outside = [...corners];
  xs.forEach((x, column) =>
    ys.forEach((y, row) => {
      const within = column % GRID && row % GRID && probe.isPointInPath(path, x, y, "evenodd");
      (within ? inside : outside).push([x, y]);
    }),
  );
  const clearances = inside.map(([x, y]) =>
    Math.min(...outside.map(([u, v]) => (x - u) ** 2 + (y - v) ** 2)),
  );
  return inside[clearances.indexOf(Math.max(...clearances))] ?? corners[0];
}
