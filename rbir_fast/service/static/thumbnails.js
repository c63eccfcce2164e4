// Pictures are fetched by script, since an <img> cannot send the token.

import * as api from "./api.js";
import { collection } from "./collection.js";
import { useFetched } from "./store.js";
import { html, Icon } from "./ui.js";

export const TILE_SIDE = 480;
const AT_ONCE = 5; // Of the browser's six connections, one stays free for searches.
const TRIES = 3;
const BYTES_KEPT = 48_000_000;
const kept = new Map();
const queue = [];
let [running, bytesKept] = [0, 0];

// Without a file's stamp, only the collection's version shows that a picture is the same.
const keyOf = ({ id, upload, stamp }, side) =>
  JSON.stringify([id, upload, upload ?? stamp ?? collection.value.version, side]);

// Returns a URL. Larger pictures go first, since someone is waiting to look at each.
export async function thumbnail(subject, side, signal) {
  const key = keyOf(subject, side);
  const entry = kept.get(key) ?? (await fetched(subject, side, signal));
  if (!kept.delete(key)) bytesKept += entry.size;
  kept.set(key, entry);
  for (const [oldest, { url, size }] of kept) {
    if (bytesKept <= BYTES_KEPT) break;
    URL.revokeObjectURL(url);
    kept.delete(oldest);
    bytesKept -= size;
  }
  return entry.url;
}

async function fetched({ id, upload, stamp }, side, signal) {
  const request = () => api.blob("thumbnail", { id, upload, side, stamp }, { signal });
  for (let tries = 1; ; tries++) {
    try {
      const content = await inTurn(request, side > TILE_SIDE);
      return { url: URL.createObjectURL(content), size: content.size };
    } catch (error) {
      if (!error.passing || tries === TRIES) throw error;
      await api.pause(tries / 2);
    }
  }
}

async function inTurn(work, urgent) {
  if (running < AT_ONCE) running++;
  else await new Promise((resolve) => queue[urgent ? "unshift" : "push"](resolve));
  try {
    return await work();
  } finally {
    if (queue.length) queue.shift()();
    else running--;
  }
}

// Returns { url, error, retry }. A subject of null is not wanted yet.
export function useThumbnail(subject, side = TILE_SIDE) {
  const key = subject && keyOf(subject, side);
  const fetcher = (signal) => subject && thumbnail(subject, side, signal);
  const { value, ...rest } = useFetched(fetcher, [subject?.id, subject?.upload, side], key);
  return { url: kept.get(key)?.url ?? value, ...rest };
}

export function Picture({ url, error, alt = "" }) {
  if (url) return html`<img src=${url} alt=${alt} draggable=${false} />`;
  if (!error) return null;
  return html`<span class="missing" title=${error.message}>
    <${Icon} name=${error.passing ? "warning" : "picture"} />
    <span>${error.passing ? "Did not load" : "No picture"}</span>
  </span>`;
}

export const Thumbnail = ({ subject, side, alt }) =>
  html`<${Picture} ...${useThumbnail(subject, side)} alt=${alt} />`;
