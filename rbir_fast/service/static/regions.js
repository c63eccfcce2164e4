// Drawing over a picture. A region of the example keeps its colour and number in every hit.

import { ratioOf } from "./layout.js";
import { preference } from "./store.js";
import { html } from "./ui.js";

// prettier-ignore
const COLOURS = [
  "#ffc933", "#38c6f4", "#ff7aa8", "#6ee06b", "#c39bff",
  "#ff9447", "#45e6cf", "#e3ee5a", "#8fb0ff", "#ffb9a6",
];
const GRID = 14;

export const showMarks = preference("marks", true);

const colourOf = (number) => COLOURS[number % COLOURS.length];

export const Badge = ({ number }) =>
  html`<span class="badge" style=${{ background: colourOf(number) }}>${number + 1}</span>`;

// prettier-ignore
export const ringsOf = ([x, y, width, height]) =>
  [[[x, y], [x + width, y], [x + width, y + height], [x, y + height]]];

// Holds a picture at its own proportions, as large as its container allows.
export const Frame = ({ size, children, class: more = "", ...rest }) =>
  html`<div class="frame ${more}" style=${{ "--ratio": ratioOf(size), "--width": size[0] }} ...${rest}>
    ${children}
  </div>`;

// It is cropped as a thumbnail is. The rest of the picture is dimmed.
export function BoxMark({ box, size }) {
  const [x, y, width, height] = box;
  const round = Math.min(Math.max(...size) / 45, width / 4, height / 4);
  const outside = pathOf([...ringsOf([0, 0, ...size]), ...ringsOf(box)]);
  return html`<svg
    class="box"
    viewBox="0 0 ${size.join(" ")}"
    preserveAspectRatio="xMidYMid slice"
    aria-hidden="true"
  >
    <path d=${outside} />
    <rect ...${{ x, y, width, height }} rx=${round} />
  </svg>`;
}

// Each shape is { rings, numbers, lit, pointed }, and takes the colour of its first number.
export function Outlines({ size, shapes }) {
  const drawn = shapes.filter(({ rings }) => rings?.length);
  const path = ({ rings, numbers, lit, pointed }) =>
    html`<path
      d=${pathOf(rings)}
      color=${colourOf(numbers[0])}
      class="${lit ? "lit" : ""} ${pointed ? "pointed" : ""}"
      data-region=${numbers[0]}
    />`;
  const label = ({ rings, numbers }) => {
    const [left, top] = innerPoint(rings).map((value, axis) => `${(100 * value) / size[axis]}%`);
    return html`<span class="pin" style=${{ left, top }}>
      ${numbers.map((number) => html`<${Badge} number=${number} />`)}
    </span>`;
  };
  return html`<div class="outlines" aria-hidden="true">
    <svg viewBox="0 0 ${size.join(" ")}" preserveAspectRatio="none">${drawn.map(path)}</svg>
    ${drawn.filter(({ lit, pointed }) => lit || pointed).map(label)}
  </div>`;
}

const pathOf = (rings) => rings.map((ring) => `M${ring.join("L")}Z`).join("");

// The centre of a ring-shaped region lies outside it, so look for the point furthest from its edge.
const probe = document.createElement("canvas").getContext("2d");
const innerPoints = new WeakMap();

function innerPoint(rings) {
  if (innerPoints.has(rings)) return innerPoints.get(rings);
  const path = new Path2D(pathOf(rings));
  const corners = rings.flat();
  const [xs, ys] = [0, 1].map((axis) => {
    const values = corners.map((corner) => corner[axis]);
    const [low, high] = [Math.min(...values), Math.max(...values)];
    return Array.from({ length: GRID + 1 }, (_, step) => low + ((high - low) * step) / GRID);
  });
  const [inside, outside] = [[], [...corners]];
  xs.forEach((x, column) =>
    ys.forEach((y, row) => {
      const within = column % GRID && row % GRID && probe.isPointInPath(path, x, y, "evenodd");
      (within ? inside : outside).push([x, y]);
    }),
  );
  const clearances = inside.map(([x, y]) =>
    Math.min(...outside.map(([u, v]) => (x - u) ** 2 + (y - v) ** 2)),
  );
  innerPoints.set(rings, inside[clearances.indexOf(Math.max(...clearances))] ?? corners[0]);
  return innerPoints.get(rings);
}
