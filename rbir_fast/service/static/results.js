// The pictures that a request finds, fetched a page at a time. Recent lists are kept, for Back.

import * as api from "./api.js";
import { collection } from "./collection.js";
import { Store } from "./store.js";

const LISTS_KEPT = 12;
const IDS_PER_PAGE = 250;
const HITS_PER_PAGE = 80;
const OVERLAP = 10;
const LAST_OFFSET = 10_000; // The server's limit.
const lists = new Map();

class Results extends Store {
  #request;
  #seen = new Set();
  #after = "";
  #offset = 0;

  constructor(request) {
    super({ items: [], done: !request, loading: false, problem: null });
    this.#request = request;
    this.asOf = collection.value;
  }

  // After a failure, this goes on from where it stopped.
  async more() {
    if (this.value.loading || this.value.done) return;
    this.update({ loading: true, problem: null });
    try {
      const [found, done] = await (this.#request.path === "images" ? this.#ids() : this.#hits());
      const fresh = found.filter(({ id }) => !this.#seen.has(id) && this.#seen.add(id));
      this.update({ items: [...this.value.items, ...fresh], done, loading: false });
    } catch (problem) {
      this.update({ problem, loading: false });
    }
  }

  #fetch(page) {
    return api.json(this.#request.path, { ...this.#request.parameters, ...page, details: true });
  }

  async #ids() {
    const { ids, images } = await this.#fetch({ after: this.#after, limit: IDS_PER_PAGE });
    this.#after = ids.at(-1);
    return [images, ids.length < IDS_PER_PAGE];
  }

  // A removal moves later hits forward. So a page starts among those seen, or else further back.
  async #hits() {
    for (let overlap = OVERLAP; ; overlap *= 4) {
      const offset = Math.max(0, this.#offset - overlap);
      const { hits } = await this.#fetch({ offset, k: HITS_PER_PAGE });
      if (offset && !hits.some(({ id }) => this.#seen.has(id))) continue;
      this.#offset = offset + hits.length;
      return [hits, hits.length < HITS_PER_PAGE || this.#offset > LAST_OFFSET];
    }
  }
}

// A list from before the collection's last change is fetched anew.
export function resultsOf(request) {
  const key = JSON.stringify(request);
  const kept = lists.get(key);
  const usable = kept?.asOf.version === collection.value.version && !kept.value.problem;
  const results = usable ? kept : new Results(request);
  lists.delete(key);
  lists.set(key, results);
  if (lists.size > LISTS_KEPT) lists.delete(lists.keys().next().value);
  return results;
}
