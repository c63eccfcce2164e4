// The example picture, on which a person picks regions or drags a box.

import * as api from "./api.js";
import { byId, html, lastPart, percent, showBlob, svg } from "./dom.js";
import { badge, boxRings, drawShapes } from "./regions.js";

const SIDE = 768;
const LEAST_DRAG = 8; // Screen pixels. Anything shorter is a click.

export class ExamplePanel {
  #canvas = byId("example-regions");
  #subject = null;
  #found = null;
  #part = { regions: [], box: null };
  #onPart;
  #onWord;

  constructor({ onPart, onWord }) {
    [this.#onPart, this.#onWord] = [onPart, onWord];
    this.#canvas.onpointerdown = (event) => this.#startDrag(event);
    byId("clear-part").onclick = () => onPart({ regions: [], box: null });
  }

  async show(subject, part, { annotated, signal }) {
    this.#part = part;
    byId("example").hidden = !subject;
    byId("invitation").hidden = Boolean(subject);
    if (!subject) return;
    if (subject !== this.#subject) {
      try {
        await this.#load(subject, annotated, signal);
      } catch (error) {
        if (!signal.aborted) [byId("example").hidden, byId("invitation").hidden] = [true, false];
        throw error;
      }
    }
    this.draw();
  }

  // With a hit's matches, shows the regions that they start from.
  draw(matches = []) {
    if (!this.#found) return;
    const { size, outlines } = this.#found;
    const { regions, box } = this.#part;
    // A box on an upload is segmented anew, and its pieces are known only by their boxes.
    const pieces = box && this.#subject.file;
    const shapes = pieces
      ? [...new Map(matches.map((match) => [match.query_region, match.query_box]))].map(
          ([number, piece]) => ({ numbers: [number], rings: boxRings(piece) }),
        )
      : outlines.map((rings, number) => ({ numbers: [number], rings }));
    drawShapes(this.#canvas, size, shapes).forEach((group, place) => {
      const [number] = shapes[place].numbers;
      const matched = matches.some((match) => match.query_region === number);
      group.dataset.region = number;
      group.classList.toggle("lit", matched || regions.includes(number));
    });
    byId("example").classList.toggle("boxed", Boolean(box));
    this.#drawBox(box);
    [...byId("regions").children].forEach((chip, number) => {
      chip.ariaPressed = regions.includes(number);
    });
    const partial = Boolean(box || regions.length);
    [byId("part").hidden, byId("clear-part").hidden] = [partial, !partial];
  }

  async #load(subject, annotated, signal) {
    const [image, panel] = [byId("example-image"), byId("example")];
    this.#subject = this.#found = null;
    panel.ariaBusy = true;
    byId("example-name").textContent = subject.file?.name ?? lastPart(subject.id);
    const [found, picture, predicted] = await Promise.all([
      api.json("segment", subject, signal),
      api.thumbnail(subject, SIDE, signal).catch(() => null), // Not every image has a picture.
      annotated ? api.json("annotate", subject, signal).catch(() => null) : null,
    ]);
    if (picture) await showBlob(image, picture);
    signal.throwIfAborted();
    [this.#subject, this.#found] = [subject, found];
    image.hidden = !picture;
    byId("canvas").style.setProperty("--ratio", found.size[0] / found.size[1]);
    byId("regions").replaceChildren(...found.regions.map((region) => this.#regionChip(region)));
    const words = (predicted?.tags ?? []).map(({ word }) =>
      html("button", { className: "chip", onclick: () => this.#onWord(word) }, html("span", {}, word)),
    );
    byId("predicted-words").replaceChildren(...words);
    byId("predicted").hidden = !words.length;
    panel.ariaBusy = false;
  }

  #regionChip({ label, concept, area }) {
    const point = (on) => () =>
      this.#canvas.querySelector(`[data-region="${label}"]`)?.classList.toggle("pointed", on);
    const properties = {
      className: "chip",
      onclick: () => this.#toggle(label),
      onmouseenter: point(true),
      onmouseleave: point(false),
      onfocus: point(true),
      onblur: point(false),
    };
    const name = concept ? [html("span", {}, concept)] : [];
    return html("button", properties, badge(label), ...name, html("small", {}, percent(area)));
  }

  #toggle(label) {
    const chosen = this.#part.regions;
    const regions = chosen.includes(label) ? chosen.filter((n) => n !== label) : [...chosen, label];
    this.#onPart({ regions, box: null });
  }

  #startDrag(down) {
    if (down.button || !this.#found) return;
    const canvas = this.#canvas;
    const region = down.target.closest("[data-region]")?.dataset.region;
    const start = this.#pixelAt(down);
    let box = null;
    canvas.setPointerCapture(down.pointerId);
    canvas.onpointermove = (event) => {
      const moved = Math.hypot(event.clientX - down.clientX, event.clientY - down.clientY);
      if (!box && moved < LEAST_DRAG) return;
      const end = this.#pixelAt(event);
      const corner = start.map((value, axis) => Math.min(value, end[axis]));
      box = [...corner, ...start.map((value, axis) => Math.abs(value - end[axis]) + 1)];
      this.#drawBox(box);
    };
    canvas.onpointerup = canvas.onpointercancel = (event) => {
      canvas.onpointermove = canvas.onpointerup = canvas.onpointercancel = null;
      if (event.type === "pointercancel") this.draw();
      else if (box) this.#onPart({ regions: [], box });
      else if (region) this.#toggle(Number(region));
    };
  }

  #pixelAt({ clientX, clientY }) {
    const toImage = this.#canvas.getScreenCTM().inverse();
    const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(toImage);
    const { size } = this.#found;
    return [x, y].map((value, axis) => Math.max(0, Math.min(Math.floor(value), size[axis] - 1)));
  }

  #drawBox(box) {
    this.#canvas.querySelector(".selection")?.remove();
    if (!box) return;
    const [x, y, width, height] = box;
    this.#canvas.append(svg("rect", { class: "selection", x, y, width, height }));
  }
}
