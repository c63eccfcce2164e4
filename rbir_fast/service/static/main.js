// The page's state, kept in the browser's history so that Back returns to the last search.

import * as api from "./api.js";
import { Card } from "./cards.js";
import { byId, html } from "./dom.js";
import { ExamplePanel } from "./example.js";
import { KeywordField } from "./keywords.js";

const PAGE = 36;
const WHOLE = { regions: [], box: null, byColour: false };
const START = { subject: null, colour: null, terms: [], ...WHOLE };

let state = history.state ?? START;
let info = null;
let cards = [];
let lastId = null;
let running = new AbortController();

const keywords = new KeywordField((terms) => change({ terms }));
const example = new ExamplePanel({
  onPart: (part) => change({ ...WHOLE, ...part }),
  onWord: (word) => keywords.add({ word, excluded: false }),
});

function change(changes) {
  state = { ...state, ...changes };
  history.pushState(state, "");
  refresh();
}

function searchBy(subject) {
  change({ ...WHOLE, subject, colour: null });
  scrollTo(0, 0);
  byId("title").focus({ preventScroll: true });
}

function refresh() {
  running.abort();
  running = new AbortController();
  const { signal } = running;
  const { subject, regions, box, terms, byColour } = state;
  [cards, lastId] = [[], null];
  keywords.show(terms);
  byId("title").textContent = title();
  byId("count").textContent = "Loading…";
  byId("by-colour").checked = byColour;
  byId("matches-option").hidden = !subject || byColour;
  byId("details").hidden = true;
  loading(signal, async () => {
    if (!info) await readCollection(signal);
    if (subject?.file?.size > info.max_upload_bytes) {
      await example.show(null, WHOLE, {});
      const limit = info.max_upload_bytes.toLocaleString();
      throw new Error(`The picture is above this server's limit of ${limit} bytes.`);
    }
    const annotated = info.models.some((model) => model.endsWith("annotator"));
    await example.show(subject, { regions, box }, { annotated, signal });
    await addPage(signal);
  });
}

async function readCollection(signal) {
  keywords.vocabulary = (await api.json("vocabulary", {}, signal)).words;
  info = await api.json("info", {}, signal);
}

const isBrowsing = () => !state.subject && !state.colour && !state.terms.length;

function title() {
  const { subject, regions, box, colour, byColour } = state;
  if (isBrowsing()) return "Collection";
  if (colour) return `Closest to ${colour}`;
  if (!subject) return "Keyword results";
  if (byColour) return "Similar colours";
  if (box) return "Similar to the box";
  if (!regions.length) return "Similar pictures";
  const numbers = regions.toSorted((a, b) => a - b).map((label) => label + 1);
  return `Similar to region${regions.length > 1 ? "s" : ""} ${numbers.join(", ")}`;
}

async function nextHits(signal) {
  if (isBrowsing()) {
    const { ids } = await api.json("images", { after: lastId, limit: PAGE }, signal);
    return ids.map((id) => ({ id }));
  }
  const { subject, regions, box, colour, byColour, terms } = state;
  const words = (excluded) => terms.filter((t) => t.excluded === excluded).map((t) => t.word);
  if (!subject && !colour && !words(false).length) {
    throw new Error("Add a keyword, a colour or a picture to leave these words out of.");
  }
  const query = {
    ...subject,
    region: regions,
    box: box?.join(","),
    colours: colour,
    by_colour: byColour,
    keyword: words(false),
    exclude: words(true),
    matches: true,
  };
  return (await api.json("search", { ...query, k: PAGE, offset: cards.length }, signal)).hits;
}

async function addPage(signal) {
  const hits = await nextHits(signal);
  signal.throwIfAborted();
  const options = { onChoose: (id) => searchBy({ id }), onPoint: (m) => example.draw(m), signal };
  const added = hits.map((hit) => new Card(hit, options));
  if (!cards.length) byId("grid").replaceChildren();
  byId("grid").append(...added.map((card) => card.element));
  if (cards.length) added[0]?.element.firstChild.focus({ preventScroll: true });
  cards.push(...added);
  lastId = hits.at(-1)?.id ?? lastId;
  showMatches(added);
  const more = hits.length === PAGE;
  byId("more").hidden = !more;
  byId("count").textContent = count(more);
  if (cards.length) return;
  if (isBrowsing()) notify("This collection is empty", "Add pictures with “rbir index”, then reload.");
  else notify("Nothing matches", "Try fewer keywords.");
}

function count(more) {
  if (more && !isBrowsing()) return `top ${cards.length}`;
  const total = more ? info.images : cards.length;
  return `${total.toLocaleString()} picture${total === 1 ? "" : "s"}`;
}

async function loading(signal, work) {
  byId("results").ariaBusy = true;
  byId("notice").hidden = byId("more").hidden = true;
  try {
    await work();
  } catch (error) {
    if (signal.aborted) return;
    if (!cards.length) byId("grid").replaceChildren();
    byId("count").textContent = "";
    const retry = html("button", { className: "button", onclick: refresh }, "Try again");
    const reset = html("button", { className: "button", onclick: () => change(START) }, "Start over");
    notify("That did not work", error.message, retry, reset);
  }
  if (!signal.aborted) byId("results").ariaBusy = false;
}

function notify(heading, text, ...actions) {
  byId("notice").replaceChildren(html("h3", {}, heading), html("p", {}, text), ...actions);
  byId("notice").hidden = false;
}

function showMatches(some) {
  const { checked } = byId("show-matches");
  byId("grid").classList.toggle("all-matches", checked);
  if (checked) for (const card of some) card.drawMatches();
}

function takeFile(files) {
  if (files.length) searchBy({ file: files[0] });
}

byId("home").onclick = () => {
  info = null;
  change(START);
};
byId("choose").onclick = byId("invitation").onclick = () => byId("file").click();
byId("file").onchange = ({ target }) => {
  takeFile(target.files);
  target.value = "";
};
byId("colour").onchange = ({ target }) => change({ ...WHOLE, subject: null, colour: target.value });
byId("by-colour").onchange = ({ target }) => change({ ...WHOLE, byColour: target.checked });
byId("clear-example").onclick = () => searchBy(null);
byId("show-matches").onchange = () => showMatches(cards);
byId("more").onclick = () => loading(running.signal, () => addPage(running.signal));
document.addEventListener("paste", (event) => takeFile(event.clipboardData.files));
for (const type of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(type, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.toggle("dropping", type === "dragover");
    if (type === "drop") takeFile(event.dataTransfer.files);
  });
}
addEventListener("popstate", () => {
  state = history.state ?? START;
  refresh();
});
refresh();
