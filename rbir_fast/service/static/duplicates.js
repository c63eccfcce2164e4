// The review of duplicates. It ends in a list: the page deletes nothing.

import { go, linking } from "./address.js";
import * as api from "./api.js";
import { useEffect, useRef, useState } from "./preact-hooks.min.js";
import { bytesOf } from "./query.js";
import { filtersOf } from "./search.js";
import { useFetched } from "./store.js";
import { Thumbnail } from "./thumbnails.js";
import { breakable, Button, counted, fileSize, folderOf, html, Icon, lastPart, Notice, tell } from "./ui.js";
import { Viewer } from "./viewer.js";

const LEVELS = [
  ["0.99", "Same"],
  ["", "Edited too"],
  ["0.8", "Similar too"],
];
const KINDS = {
  identical: "Identical file",
  same: "Resized or resaved",
  edited: "Edited",
  similar: "Similar, not a copy",
};
const SECONDS = 3600; // The first run compares pixels across the whole collection.
const GROUPS_PER_STEP = 20;
const MEMBERS_AT_FIRST = 12;
let last = {}; // The last review and its choices, for Back.

async function review(parameters, key, signal) {
  if (last.key === key) return last;
  const found = await api.json("duplicates", parameters, { signal, seconds: SECONDS });
  const images = new Map(found.images.map((image) => [image.id, image]));
  const groups = found.groups.map(({ ids, kinds }) =>
    ids.flatMap((id, at) => (images.has(id) ? { ...images.get(id), kind: kinds[at], best: !at } : [])),
  );
  // A picture that is only similar is kept, unless a person says otherwise.
  const spare = groups.flatMap((group) => group.slice(1)).filter(({ kind }) => kind !== "similar");
  last = { key, groups: groups.filter((group) => group.length > 1), spare: new Set(spare) };
  return last;
}

export function Duplicates({ state, words, version }) {
  const parameters = { ...filtersOf(state, words), likeness: state.likeness, details: true };
  const key = JSON.stringify([parameters, version]);
  const { value, error, retry } = useFetched((signal) => review(parameters, key, signal), parameters);
  const [, redraw] = useState(null);
  const [count, setCount] = useState(GROUPS_PER_STEP);
  const [end, atEnd] = useNearScreen();
  useEffect(() => {
    if (atEnd && count < value?.groups.length) setCount(count + GROUPS_PER_STEP);
  }, [atEnd, value]);

  const { groups = [], spare = new Set() } = value ?? {};
  const others = groups.flat().filter((image) => spare.has(image));
  const toggle = (image) => {
    if (!spare.delete(image)) spare.add(image);
    redraw({});
  };
  const level = ([likeness, label]) =>
    html`<${Button} aria-pressed=${likeness === state.likeness} onClick=${() => go({ likeness })}>${label}<//>`;
  const bytes = others.reduce((sum, image) => sum + image.bytes, 0);
  return html`<section class="duplicates" aria-labelledby="title" aria-busy=${!value && !error}>
    <div class="heading">
      <div>
        <h2 id="title">Duplicates</h2>
        <p class="hint" role="status">
          ${groups.length > 0 &&
          `${counted(groups.length, "group")}, with ${counted(others.length, "other")} to let go` +
            `${bytes ? ` (${fileSize(bytes)})` : ""}. This page deletes nothing.`}
        </p>
      </div>
      <div class="segments" role="group" aria-label="What counts as a copy">${LEVELS.map(level)}</div>
      <${Button} icon="download" class="primary" disabled=${!others.length} onClick=${() => save(others)}>
        Export the others
      <//>
    </div>
    ${groups.slice(0, count).map((group) => html`<${Group} key=${group[0].id} ...${{ group, spare, toggle }} />`)}
    <div ref=${end} />
    ${!value && !error && html`<div class="progress" /><${Notice} icon="copies" title="Comparing pictures…" text="The first time, a large collection takes minutes." />`}
    ${value && !groups.length && html`<${Notice} icon="check" title="No duplicates" text="No picture here is a copy of another." />`}
    ${error &&
    html`<${Notice} icon="warning" title="That did not work" text=${error.message}>
      <${Button} icon="retry" onClick=${retry}>Try again<//>
    <//>`}
    ${state.open && html`<${Viewer} state=${state} items=${groups.flat()} />`}
  </section>`;
}

function Group({ group, spare, toggle }) {
  const [count, setCount] = useState(MEMBERS_AT_FIRST);
  const [ref, near] = useNearScreen();
  const kept = group.filter((image) => !spare.has(image));
  const member = (image) => {
    const { id, path, size, bytes, kind, best } = image;
    const keeps = !spare.has(image);
    const isLast = keeps && kept.length === 1;
    return html`<li key=${id} class="copy ${keeps ? "kept" : ""}">
      <a aria-label="Open ${lastPart(id)}" ...${linking({ open: id })}>
        ${near && html`<${Thumbnail} subject=${image} />`}
      </a>
      <label class="keep" title=${isLast ? "One of each group stays" : undefined}>
        <input
          type="checkbox"
          aria-label="Keep ${lastPart(id)}"
          checked=${keeps}
          aria-disabled=${isLast}
          onClick=${(event) => (isLast ? event.preventDefault() : toggle(image))}
        />
        Keep
      </label>
      <strong>${best ? html`<${Icon} name="star" /> Best copy` : KINDS[kind]}</strong>
      <span>${lastPart(id)}</span>
      <span class="hint">${size.join(" × ")}${bytes ? ` · ${fileSize(bytes)}` : ""}</span>
      ${path && html`<span class="hint">${breakable(folderOf(path))}</span>`}
    </li>`;
  };
  const hidden = group.length - count;
  return html`<ul class="copies" ref=${ref} aria-label="Copies of ${lastPart(group[0].id)}">
    ${group.slice(0, count).map(member)}
    ${hidden > 0 &&
    html`<li><${Button} onClick=${() => setCount(4 * count)}>${hidden.toLocaleString()} more<//></li>`}
  </ul>`;
}

function useNearScreen() {
  const [ref, [near, setNear]] = [useRef(null), useState(false)];
  useEffect(() => {
    const observer = new IntersectionObserver((seen) => setNear(seen.at(-1).isIntersecting), {
      rootMargin: "100%",
    });
    observer.observe(ref.current);
    return () => observer.disconnect();
  }, []);
  return [ref, near];
}

// One path to a line. A name with a line break in it would pose as other files, so it is left out.
function save(images) {
  const names = images.map(({ id, path }) => path ?? id);
  const lines = names.filter((name) => !/[\n\r]/.test(name)).map((name) => bytesOf(`${name}\n`));
  const href = URL.createObjectURL(new Blob(lines, { type: "text/plain" }));
  Object.assign(document.createElement("a"), { href, download: "duplicates.txt" }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
  const left = names.length - lines.length;
  if (left) tell(`The list leaves out ${counted(left, "name")} with a line break.`);
}
