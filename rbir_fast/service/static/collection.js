// What the server says of the collection. It is asked again and again, since others write to it.

import * as api from "./api.js";
import { Store } from "./store.js";

const POLL_MILLISECONDS = 4000;

// Once loaded, it has the fields of /info and /vocabulary. `problem` is from the last try.
export const collection = new Store({});

let running = null;

// With `fresh`, an answer that was asked for earlier will not do.
export async function follow({ fresh = false } = {}) {
  if (fresh) await running;
  await (running ??= read().finally(() => (running = null)));
}

async function read() {
  const known = collection.value;
  try {
    const info = await api.json("info");
    if (!known.problem && Object.keys(info).every((key) => `${info[key]}` === `${known[key]}`)) return;
    const { words, fields } = await api.json("vocabulary");
    collection.set({ ...info, fields, words: new Set(words) });
  } catch (problem) {
    collection.update({ problem });
  }
}

export function keepFollowing() {
  const check = () => document.hidden || follow();
  setInterval(check, POLL_MILLISECONDS);
  addEventListener("focus", check);
  document.addEventListener("visibilitychange", check);
  follow();
}
