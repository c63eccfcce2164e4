// The grid of results. Only the rows near the screen exist, so a list can be of any length.

import { go, linkTo, place } from "./address.js";
import { justify, lastRow } from "./layout.js";
import { useLayoutEffect, useMemo, useRef, useState } from "./preact-hooks.min.js";
import { BoxMark, showMarks } from "./regions.js";
import { lessLike, moreLike, similarTo, takesFeedback } from "./search.js";
import { useStore } from "./store.js";
import { Picture, useThumbnail } from "./thumbnails.js";
import { html, IconButton, lastPart } from "./ui.js";

const STEP = 200; // Pixels of scrolling between one drawing and the next.
const SCREENS_AHEAD = 2.5;
const LEAST_MARKED = 0.1; // A text always has a best region, even where the thing is not.

export function Grid({ results, state }) {
  const { items, done, loading, problem } = useStore(results);
  const list = useRef(null);
  const { width, top, height } = useWindowOn(list);
  const rows = useMemo(() => (width ? justify(items, width, done) : []), [items, width, done]);
  const end = rows.length ? rows.at(-1).top + rows.at(-1).height : 0;
  // Room for the place that the history remembers, while the pictures down to it are fetched.
  const [awaited] = useState(() => place() && place() + innerHeight);
  const [current, setCurrent] = useFocus(list, items, state.open);

  useLayoutEffect(() => {
    if (width && !problem && end < top + SCREENS_AHEAD * height) results.more();
  }, [results, loading, end, top, height, width]);

  const rowAt = (y) => lastRow(rows, (row) => row.top <= y);
  const rowOf = (number) => lastRow(rows, (row) => row.first <= number);
  const near = rows.slice(rowAt(top - height / 2), rowAt(top + 1.5 * height + STEP) + 1);
  // The tile that has the focus has to stay, or the keyboard would lose its place.
  const shown = new Set([...near, ...rows.slice(rowOf(current), rowOf(current) + 1)]);

  function onKeyDown(event) {
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    const own = rows[rowOf(current)];
    const tile = own.tiles[current - own.first];
    const across = (row) =>
      row && row.first + row.tiles.findLastIndex(({ left }) => left <= tile.left + tile.width / 2);
    const targets = {
      ArrowLeft: current - 1,
      ArrowRight: current + 1,
      ArrowUp: across(rows[rowOf(current) - 1]),
      ArrowDown: across(rows[rowOf(current) + 1]),
      Home: 0,
    };
    if (!(event.key in targets)) return;
    event.preventDefault();
    const [target, last] = [targets[event.key], rows.at(-1)];
    if (target >= 0 && target < last.first + last.tiles.length) setCurrent(target, true);
  }

  const tilesOf = (row) =>
    row.tiles.map(({ left, width }, column) => {
      const number = row.first + column;
      const [x, y, w, h] = [left, row.top, width, row.height].map((pixels) => `${pixels}px`);
      return html`<${Tile}
        key=${items[number].id}
        item=${items[number]}
        state=${state}
        isCurrent=${number === current}
        style=${{ left: x, top: y, width: w, height: h }}
        aria-posinset=${number + 1}
        aria-setsize=${done ? items.length : -1}
        onFocusIn=${() => setCurrent(number)}
      />`;
    });
  const tiles = [...shown].sort((a, b) => a.top - b.top).flatMap(tilesOf);
  // The page must not shrink under the reader: before it is measured, or as a notice goes.
  const room = Math.max(end + (loading && end ? height : 0), awaited);
  const style = { height: `${width && (done || (problem && !end)) ? end : room}px` };
  return html`<ul class="grid" ref=${list} style=${style} onKeyDown=${onKeyDown}>
    ${tiles}
  </ul>`;
}

function Tile({ item, state, isCurrent, ...rest }) {
  const { id, box, size } = item;
  const picture = useThumbnail(item);
  const marked = useStore(showMarks) && box && picture.url && !(state.text && item.score < LEAST_MARKED);
  const tabIndex = isCurrent ? 0 : -1;
  const open = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go({ open: id });
  };
  // A second click would land on whatever has taken this tile's place.
  const action = (icon, label, changes) =>
    html`<${IconButton}
      ...${{ icon, label, tabIndex }}
      onClick=${({ detail }) => detail < 2 && go(changes())}
    />`;
  return html`<li class="tile ${isCurrent ? "current" : ""}" ...${rest}>
    <a href=${linkTo({ open: id }, state)} tabIndex=${tabIndex} onClick=${open}>
      <${Picture} ...${picture} />
      ${marked && html`<${BoxMark} box=${box} size=${size} />`}
      <span class="name">${lastPart(id)}</span>
    </a>
    <div class="actions">
      ${takesFeedback(state) && [
        action("more", "More like this", () => moreLike(id, state)),
        action("less", "Less like this", () => lessLike(id, state)),
      ]}
      ${action("similar", "Find similar", () => similarTo(id))}
    </div>
    ${picture.error?.passing &&
    html`<${IconButton}
      icon="retry"
      label="Load this picture again"
      class="again"
      tabIndex=${tabIndex}
      onClick=${picture.retry}
    />`}
  </li>`;
}

// The element's width, and the part of it that the window shows.
function useWindowOn(ref) {
  const [view, setView] = useState({ width: 0, top: 0, height: 0 });
  useLayoutEffect(() => {
    const element = ref.current;
    const measure = () => {
      const { top, width } = element.getBoundingClientRect();
      const now = { width, top: STEP * Math.floor(-top / STEP), height: innerHeight };
      // The large view hides the scroll bar, which is no reason to move the pictures behind it.
      const covered = document.querySelector(".viewer");
      setView((last) => {
        if (covered && last.width) now.width = last.width;
        return JSON.stringify(now) === JSON.stringify(last) ? last : now;
      });
    };
    const observer = new ResizeObserver(measure);
    const events = new AbortController();
    observer.observe(element);
    for (const type of ["scroll", "resize"]) addEventListener(type, measure, events);
    measure();
    return () => {
      observer.disconnect();
      events.abort();
    };
  }, []);
  return view;
}

// Which tile Tab leads to. After the large view, it is the picture that was shown there last.
function useFocus(list, items, open) {
  const [{ number, wanted }, set] = useState({ number: 0, wanted: false });
  useLayoutEffect(() => {
    const shown = open ? items.findIndex(({ id }) => id === open) : -1;
    if (shown >= 0) set({ number: shown, wanted: true });
  }, [open]);
  useLayoutEffect(() => {
    if (!wanted || open) return;
    // A closing dialog has to go first, as all else is inert until then.
    queueMicrotask(() => list.current?.querySelector(".current a")?.focus());
    set({ number, wanted: false });
  }, [number, wanted, open]);
  // A closing dialog hands the focus back to its opener, which must not undo the wish.
  const move = (number, wanted = false) => set((last) => (last.wanted && !wanted ? last : { number, wanted }));
  return [number < items.length ? number : 0, move];
}
