// The example picture, on which a person picks regions or draws a box.

import { go } from "./address.js";
import * as api from "./api.js";
import { useRef, useState } from "./preact-hooks.min.js";
import { Badge, BoxMark, Frame, Outlines } from "./regions.js";
import { WHOLE } from "./search.js";
import { useFetched } from "./store.js";
import { Thumbnail } from "./thumbnails.js";
import { Button, html, percent, toggled } from "./ui.js";

export const EXAMPLE_SIDE = 800;
const LEAST_DRAG = 8; // Screen pixels. Anything shorter is a click.
const KEY_STEPS = 20; // Presses of an arrow key across the picture.
const ARROWS = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [1, -1], ArrowDown: [1, 1] };

// A plain vector has no regions, and gives null.
export const useRegions = (subject) =>
  useFetched((signal) => subject && api.json("segment", subject, { signal }), subject).value;

export function boxOf(state) {
  const numbers = state.box.split(",").map(Number);
  return numbers.length === 4 && numbers.every((number) => number >= 0) ? numbers : null;
}

export function Example({ subject, state }) {
  const found = useRegions(subject);
  const [drawing, setDrawing] = useState(false);
  const [pointed, setPointed] = useState(null);
  const panel = useRef(null);
  const chosen = state.region.map(Number);
  const pick = (label) => go({ ...WHOLE, region: toggled(state.region, String(label)) });
  const choose = (box) => {
    setDrawing(false);
    if (drawing) panel.current.querySelector(".draw").focus();
    if (box) go({ ...WHOLE, box: box.join(",") });
  };
  const startDrawing = () => {
    setDrawing(!drawing);
    if (!drawing) panel.current.querySelector(".canvas").focus();
  };
  const chip = ({ label, concept, area }) =>
    html`<button
      class="chip concept"
      aria-pressed=${chosen.includes(label)}
      onClick=${() => pick(label)}
      ...${pointing(setPointed, label)}
    >
      <${Badge} number=${label} /> ${concept} <small>${percent(area)}</small>
    </button>`;
  const shapes = found?.outlines.map((rings, label) => ({
    rings,
    numbers: [label],
    lit: chosen.includes(label),
    pointed: label === pointed,
  }));
  const picture = html`<${Thumbnail} subject=${subject} side=${EXAMPLE_SIDE} alt="The example" />`;
  return html`<aside class="example" aria-label="Example" ref=${panel}>
    <div class="holder">
      ${found &&
      html`<${Canvas} size=${found.size} box=${boxOf(state)} ...${{ drawing, choose, pick }}>
        ${picture}<${Outlines} size=${found.size} shapes=${shapes} />
      <//>`}
    </div>
    <p class="hint" aria-live="polite">
      ${drawing
        ? html`Drag over the part to find.<span class="with-mouse">
              ${" "}Or move the box by the arrow keys, size it with Shift, and press Enter.</span
            >`
        : html`<span class="with-mouse">Click a region, or drag a box, to find just that.</span>
            <span class="with-touch">Tap a region to find just that.</span>`}
    </p>
    <div class="row">
      <${Button} icon="box" class="draw" aria-pressed=${drawing} disabled=${!found} onClick=${startDrawing}>
        Draw a box
      <//>
      <${Button}
        icon="colours"
        aria-pressed=${Boolean(state.palette)}
        onClick=${() => go({ ...WHOLE, text: "", unlike: [], palette: state.palette ? "" : "1" })}
      >
        Colours only
      <//>
    </div>
    <div class="row regions" role="group" aria-label="Regions">${found?.regions.map(chip)}</div>
  </aside>`;
}

// Tells which region a control stands for, while it is under the mouse or has the keyboard's focus.
export const pointing = (setPointed, label) => ({
  onPointerEnter: ({ pointerType }) => pointerType === "mouse" && setPointed(label),
  onPointerLeave: () => setPointed(null),
  onFocus: ({ target }) => target.matches(":focus-visible") && setPointed(label),
  onBlur: () => setPointed(null),
});

// A mouse can always draw. A finger scrolls, unless drawing is switched on.
function Canvas({ size, box, drawing, choose, pick, children }) {
  const [draft, setDraft] = useState(null);
  const drag = useRef(null);
  const middle = [0.25, 0.25, 0.5, 0.5].map((share, at) => Math.round(share * size[at % 2]));
  const shown = draft ?? box ?? (drawing ? middle : null);
  const within = (value, most, least = 0) => Math.max(least, Math.min(Math.round(value), most));
  const finish = (chosen) => {
    setDraft(null);
    choose(chosen);
  };

  function pixelAt({ clientX, clientY, currentTarget }) {
    const { x, y, width, height } = currentTarget.getBoundingClientRect();
    const shares = [(clientX - x) / width, (clientY - y) / height];
    return shares.map((share, axis) => within(share * size[axis], size[axis] - 1));
  }

  function onPointerDown(event) {
    if (event.button || !event.isPrimary) return;
    const { clientX, clientY, target, pointerType } = event;
    const draws = drawing || pointerType === "mouse";
    drag.current = { clientX, clientY, draws, start: pixelAt(event), ...target.dataset };
    event.currentTarget.setPointerCapture(event.pointerId);
  }

  function onPointerMove(event) {
    const held = drag.current;
    if (!held || !event.isPrimary) return;
    held.moved ||= Math.hypot(event.clientX - held.clientX, event.clientY - held.clientY) > LEAST_DRAG;
    if (!held.moved || !held.draws) return;
    const [start, end] = [held.start, pixelAt(event)];
    const corner = start.map((value, axis) => Math.min(value, end[axis]));
    held.box = [...corner, ...start.map((value, axis) => Math.abs(value - end[axis]) + 1)];
    setDraft(held.box);
  }

  function onPointerUp({ type }) {
    const { box, moved, region } = drag.current ?? {};
    drag.current = null;
    if (type === "pointercancel") setDraft(null);
    else if (box) finish(box);
    else if (region && !moved && !drawing) pick(region);
  }

  function onKeyDown(event) {
    if (!drawing || !(event.key in ARROWS || ["Enter", "Escape"].includes(event.key))) return;
    event.preventDefault();
    if (!(event.key in ARROWS)) return finish(event.key === "Enter" && shown);
    const [axis, sign] = ARROWS[event.key];
    const [at, other] = event.shiftKey ? [axis + 2, axis] : [axis, axis + 2];
    const step = Math.ceil(size[axis] / KEY_STEPS);
    const value = within(shown[at] + sign * step, size[axis] - shown[other], event.shiftKey ? step : 0);
    setDraft(shown.with(at, value));
  }

  return html`<${Frame}
    size=${size}
    class="canvas ${drawing ? "drawing" : ""}"
    role="group"
    aria-label="The part to find"
    tabIndex="-1"
    ...${{ onPointerDown, onPointerMove, onPointerUp, onPointerCancel: onPointerUp, onKeyDown }}
  >
    ${children} ${shown && html`<${BoxMark} box=${shown} size=${size} />`}
  <//>`;
}
