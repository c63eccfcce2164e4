// One image in the grid, and what is shown of it while it is pointed at or focused.

import * as api from "./api.js";
import { byId, html, lastPart, percent, showBlob, svg } from "./dom.js";
import { badge, drawShapes } from "./regions.js";

const SIDE = 384;
const LEAST_MASS = 0.04; // Lighter matches would only clutter the picture.
const MOST_ROWS = 5;

// `hit` is a search hit, or only { id } while browsing. `onPoint` gets the matches to show.
export class Card {
  #hit;
  #matches;
  #signal;
  #found = null;
  #overlay = svg("svg", { "aria-hidden": true });
  #pointed = false;
  #onPoint;

  constructor(hit, { onChoose, onPoint, signal }) {
    [this.#hit, this.#onPoint, this.#signal] = [hit, onPoint, signal];
    this.#matches = (hit.matches ?? []).filter(({ mass }, rank) => !rank || mass >= LEAST_MASS);
    const image = html("img", { alt: "", draggable: false });
    const picture = html("span", { className: "picture loading" }, image, this.#overlay);
    const name = html("span", { className: "name" }, lastPart(hit.id));
    const title = hit.distance === null ? "Keyword score" : "Distance";
    const measure = html("small", { title }, (hit.distance ?? hit.score)?.toFixed(2) ?? "");
    const caption = html("span", { className: "caption" }, name, measure);
    const button = html("button", { onclick: () => onChoose(hit.id) }, picture, caption);
    button.onmouseenter = button.onfocus = () => this.#point(true);
    button.onmouseleave = button.onblur = () => this.#point(false);
    this.element = html("li", { className: "card" }, button);
    if (hit.size) this.#shape(...hit.size);
    this.#loadPicture(image, picture);
  }

  // Marks each region of the hit with the example's regions that match it, heaviest first.
  async drawMatches() {
    const { id, size } = this.#hit;
    if (!this.#matches.length) return null;
    this.#found ??= api.json("segment", { id }, this.#signal).catch(() => null);
    const found = await this.#found;
    if (!found) return null;
    const shapes = [...Map.groupBy(this.#matches, ({ region }) => region)].map(([own, matches]) => ({
      rings: found.outlines[own] ?? [],
      numbers: matches.map((match) => match.query_region),
    }));
    for (const group of drawShapes(this.#overlay, size, shapes)) group.classList.add("lit");
    return found;
  }

  #shape(width, height) {
    this.element.style.setProperty("--ratio", Math.min(Math.max(width / height, 0.6), 2.2));
  }

  async #loadPicture(image, picture) {
    try {
      await showBlob(image, await api.thumbnail({ id: this.#hit.id }, SIDE, this.#signal));
      this.#shape(image.naturalWidth, image.naturalHeight);
    } catch (error) {
      image.replaceWith(html("span", { className: "missing", title: error.message }, "No picture"));
    }
    picture.classList.remove("loading");
  }

  async #point(pointed) {
    this.#pointed = pointed;
    if (!pointed) {
      byId("details").hidden = true;
      this.#onPoint([]);
      return;
    }
    const { id, metadata } = this.#hit;
    const [found, facts] = await Promise.all([
      this.drawMatches(),
      metadata ? this.#hit : api.json("image", { id }, this.#signal).catch(() => null),
    ]);
    if (!this.#pointed || !facts || this.#signal.aborted) return;
    byId("details").replaceChildren(...describe(facts, this.#matches, found));
    byId("details").hidden = false;
    this.#onPoint(this.#matches);
  }
}

function describe({ id, size, metadata, tags, keywords = tags }, matches, found) {
  const flowRows = matches.slice(0, MOST_ROWS).map(({ query_region, region, mass }) => {
    const { concept, place } = found?.regions[region] ?? {};
    const where = place ? ` ${place === "middle" ? "in" : "at"} the ${place}` : "";
    const target = html("span", {}, `→ ${concept ?? "a region"}`, html("small", {}, where));
    return html("li", {}, badge(query_region), target, html("small", {}, percent(mass)));
  });
  const facts = [
    ["id", id],
    ["size", size.join(" × ")],
    ...(keywords.length ? [["keywords", keywords.join(", ")]] : []),
    ...Object.entries(metadata).slice(0, MOST_ROWS),
  ];
  const factRows = facts.flatMap(([name, value]) => [
    html("dt", {}, name),
    html("dd", {}, typeof value === "string" ? value : JSON.stringify(value)),
  ]);
  return [html("h2", {}, lastPart(id)), html("ul", {}, ...flowRows), html("dl", {}, ...factRows)];
}
