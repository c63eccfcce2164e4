// Values that components follow.

import { useEffect, useLayoutEffect, useReducer, useState } from "./preact-hooks.min.js";

export class Store {
  #listeners = new Set();

  constructor(value) {
    this.value = value;
  }

  set(value) {
    this.value = value;
    for (const listener of this.#listeners) listener();
  }

  update(changes) {
    this.set({ ...this.value, ...changes });
  }

  subscribe(listener) {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }
}

export function useStore(store) {
  const [, redraw] = useReducer((count) => count + 1, 0);
  const { value } = store;
  useLayoutEffect(() => {
    if (store.value !== value) redraw();
    return store.subscribe(redraw);
  }, [store]);
  return value;
}

// Returns { value, error, retry } for `key`, and never those of an earlier key. When only
// `version` changes, the last value stays until the new one comes.
export function useFetched(fetcher, key, version = 0) {
  const name = JSON.stringify(key);
  const [outcome, setOutcome] = useState({});
  const [attempt, setAttempt] = useState(0);
  useEffect(() => {
    const controller = new AbortController();
    const settle = (fields) => controller.signal.aborted || setOutcome({ name, ...fields });
    Promise.resolve(fetcher(controller.signal)).then(
      (value) => settle({ value }),
      (error) => settle({ error }),
    );
    return () => controller.abort();
  }, [name, version, attempt]);
  const retry = () => {
    setOutcome({});
    setAttempt(attempt + 1);
  };
  return { ...(outcome.name === name && outcome), retry };
}

// A choice that this browser remembers.
export function preference(name, usual) {
  const store = new Store(JSON.parse(localStorage.getItem(name)) ?? usual);
  store.subscribe(() => localStorage.setItem(name, JSON.stringify(store.value)));
  return store;
}
