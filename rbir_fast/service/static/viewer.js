// The large view of one picture, with the way to its neighbours.

import { closeViewer, go } from "./address.js";
import * as api from "./api.js";
import { collection } from "./collection.js";
import { Facts, Words } from "./details.js";
import { useRegions } from "./example.js";
import { Regions, shapesOf, useMatch, Why } from "./matches.js";
import { useEffect, useRef, useState } from "./preact-hooks.min.js";
import { BoxMark, Frame, Outlines, showMarks } from "./regions.js";
import { lessLike, moreLike, similarTo, takesFeedback } from "./search.js";
import { preference, useFetched, useStore } from "./store.js";
import { Picture, thumbnail, useThumbnail } from "./thumbnails.js";
import { Button, Dialog, html, IconButton, lastPart } from "./ui.js";

const SIDE = Math.max(screen.width, screen.height) * devicePixelRatio > 1400 ? 2048 : 1280;
const LEAST_SWIPE = 50; // Screen pixels.
const LOOK_AHEAD = 10;
const showDetails = preference("details", true);

// `items` is the list that it moves through, and `more` makes that longer.
export function Viewer({ state, items, request, more }) {
  const id = state.open;
  const { version } = useStore(collection);
  const detailed = useStore(showDetails);
  const marked = useStore(showMarks);
  const [outlined, setOutlined] = useState(false);
  const [pointed, setPointed] = useState(null);
  const at = items.findIndex((item) => item.id === id);
  const [previous, next] = at < 0 ? [] : [items[at - 1], items[at + 1]];
  const record = useFetched((signal) => api.json("image", { id }, { signal }), id, version);
  const item = record.value ?? items[at];
  const [small, large] = [useThumbnail(item), useThumbnail(item, SIDE)];
  const found = useRegions({ id });
  const match = useMatch(state, request);
  const show = (other) => other && go({ open: other.id }, { replace: true });
  const swiping = useSwipe((step) => show(step > 0 ? next : previous));
  const doubleClick = useSecondClick(() => go(similarTo(id), { replace: true }));

  useEffect(() => {
    if (at >= 0 && at > items.length - LOOK_AHEAD) more?.();
    const controller = new AbortController();
    if (large.url && next) thumbnail(next, SIDE, controller.signal).catch(() => {});
    return () => controller.abort();
  }, [id, at, large.url]);

  // On the window, since a control that goes away takes the focus with it.
  useEffect(() => {
    const onKeyDown = ({ key, target, altKey, metaKey }) => {
      if (!(target.closest("input") || altKey || metaKey)) {
        show({ ArrowLeft: previous, ArrowRight: next }[key]);
      }
    };
    addEventListener("keydown", onKeyDown);
    return () => removeEventListener("keydown", onKeyDown);
  }, [previous, next]);

  const shapes = found && shapesOf(found, state, marked && match, outlined, pointed);
  const action = (icon, label, changes) =>
    html`<${Button} icon=${icon} onClick=${() => go(changes)}>${label}<//>`;
  const step = (icon, label, other) =>
    html`<${IconButton} ...${{ icon, label }} class=${icon} aria-disabled=${!other} onClick=${() => show(other)} />`;
  const failed = record.error ?? (large.error?.passing && large.error);
  return html`<${Dialog}
    label="Large view"
    class="viewer ${detailed ? "detailed" : ""}"
    onClose=${closeViewer}
    ...${doubleClick}
  >
    <div class="stage">
      <div class="bar">
        <${IconButton} icon="back" label="Close" onClick=${closeViewer} />
        <h2>${lastPart(id)}</h2>
        <${IconButton} icon="regions" label="Show all regions" aria-pressed=${outlined} onClick=${() => setOutlined(!outlined)} />
        <${IconButton} icon="info" label="Details" class="with-room" aria-pressed=${detailed} onClick=${() => showDetails.set(!detailed)} />
      </div>
      <div class="holder" ...${swiping}>
        ${item &&
        html`<${Frame} key=${id} size=${item.size}>
          <${Picture} url=${large.url ?? small.url} error=${large.error} alt=${lastPart(id)} />
          ${marked && match?.box && !outlined && html`<${BoxMark} box=${match.box} size=${item.size} />`}
          ${shapes && html`<${Outlines} size=${found.size} shapes=${shapes} />`}
        <//>`}
        ${failed &&
        html`<div class="message" role="alert">
          <p>${failed.status === 404 ? "This picture is no longer in the collection." : failed.message}</p>
          ${failed.passing && html`<${Button} onClick=${() => (record.retry(), large.retry())}>Try again<//>`}
        </div>`}
        ${step("previous", "Previous", previous)}${step("next", "Next", next)}
      </div>
      <div class="row">
        ${action("similar", "Find similar", similarTo(id))}
        ${takesFeedback(state) && [
          action("more", "More like this", moreLike(id, state)),
          action("less", "Less like this", lessLike(id, state)),
        ]}
      </div>
    </div>
    <section class="details" aria-label="Details" tabIndex="0">
      ${record.value &&
      html`<${Why} ...${{ state, match, found, setPointed }} />
        <${Words} key=${id} record=${record.value} found=${found} asked=${state.word} />
        <${Facts} record=${record.value} state=${state} />
        <${Regions} ...${{ id, found, setPointed }} />`}
    </section>
  <//>`;
}

function useSwipe(onSwipe) {
  const start = useRef(null);
  return {
    onPointerDown: (event) => {
      const zoomed = visualViewport.scale > 1.05;
      start.current = event.pointerType !== "mouse" && event.isPrimary && !zoomed ? event : null;
    },
    onPointerUp: ({ clientX, clientY }) => {
      if (!start.current) return;
      const [across, down] = [start.current.clientX - clientX, start.current.clientY - clientY];
      if (Math.abs(across) > Math.max(LEAST_SWIPE, Math.abs(down))) onSwipe(Math.sign(across));
    },
  };
}

// The first click of a double click on a tile opens this view, so the second one arrives here.
function useSecondClick(onSecond) {
  const clicked = useRef(false);
  const isSecond = ({ detail }) => detail === 2 && !clicked.current;
  return {
    onMouseDown: (event) => isSecond(event) && event.preventDefault(),
    onClickCapture: (event) => {
      if (isSecond(event)) {
        event.stopPropagation();
        event.preventDefault();
        onSecond();
      }
      clicked.current = true;
    },
  };
}
