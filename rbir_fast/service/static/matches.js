// Where and why the picture in the large view matched, and what its regions are.

import { go } from "./address.js";
import * as api from "./api.js";
import { boxOf, EXAMPLE_SIDE, pointing, useRegions } from "./example.js";
import { Badge, BoxMark, Frame, Outlines, ringsOf, showMarks } from "./regions.js";
import { examplesOf, similarTo } from "./search.js";
import { useFetched, useStore } from "./store.js";
import { Thumbnail } from "./thumbnails.js";
import { html, percent } from "./ui.js";

const LEAST_MASS = 0.04; // Lighter matches would only clutter the picture.
const MOST_MATCHES = 6;
const PLACES = { top: "at the top", middle: "in the middle", bottom: "at the bottom" };

// Returns the open picture as a hit, with the weightier matches from the example that is nearest.
export function useMatch(state, request) {
  const parameters = request?.path === "search" && { ...request.parameters, only_id: state.open };
  const fetcher = async (signal) => {
    const [hit] = (await api.json("search", { ...parameters, matches: true }, { signal })).hits;
    if (!hit) return null;
    const flows = hit.matches.filter(({ query_box }) => query_box);
    const cost = (own) => own.reduce((sum, { mass, distance }) => sum + mass * distance, 0);
    const groups = [...Map.groupBy(flows, ({ example }) => example).values()];
    const [nearest = []] = groups.sort((a, b) => cost(a) - cost(b));
    const matches = nearest.filter(({ mass }, rank) => !rank || mass >= LEAST_MASS);
    return { ...hit, matches: matches.slice(0, MOST_MATCHES) };
  };
  return useFetched((signal) => parameters && fetcher(signal), parameters).value || null;
}

// Matched regions take the numbers of the example's, unless a box says where. With `all`, every
// region takes its own.
export function shapesOf({ outlines, regions }, state, match, all, pointed) {
  const matches = match && !match.box && !all ? match.matches : [];
  const sources = Map.groupBy(matches, ({ region }) => region);
  const shapes = outlines.map((rings, label) => {
    const numbers = sources.get(label)?.map(({ query_region }) => query_region);
    const asked = match && !match.box && !sources.size && state.word.includes(regions[label].concept);
    const lit = Boolean(all || numbers || asked);
    return { rings, numbers: numbers ?? [label], lit, pointed: label === pointed };
  });
  return shapes.filter(({ lit, pointed }) => lit || pointed);
}

export function Why({ state, match, found, setPointed }) {
  const marked = useStore(showMarks);
  const example = examplesOf(state)[match?.matches[0]?.example ?? 0];
  const own = useRegions(example);
  if (!match) return null;
  const { matches, distance, score, box } = match;
  if (distance === null && score === null) return null;
  // A box may be segmented anew, and then its pieces are known only by their own boxes.
  const part = boxOf(state);
  const shapes = [...new Map(matches.map((one) => [one.query_region, one])).values()].map(
    ({ query_region, query_box }) => ({
      rings: part ? ringsOf(query_box) : own?.outlines[query_region],
      numbers: [query_region],
      lit: true,
    }),
  );
  const line = ({ query_region, region, mass }) => {
    const { concept, place } = found?.regions[region] ?? {};
    return html`<li ...${pointing(setPointed, region)}>
      <${Badge} number=${query_region} />
      <span>matches ${concept ?? "a region"} <span class="hint">${PLACES[place]}</span></span>
      <span class="hint">${percent(mass)}</span>
    </li>`;
  };
  const reasons = [
    state.text && `It fits “${state.text}”${box ? " best inside the box" : ""}.`,
    (state.colour.length > 0 || state.palette) && "Its main colours are close to those asked for.",
    state.word.length > 0 && `It has ${wordSources(state.word, match).join(", ")}.`,
  ];
  return html`<section class="why">
    <h3>
      Why it matched
      <small>${distance === null ? `score ${score.toFixed(2)}` : `distance ${distance.toFixed(2)}`}</small>
    </h3>
    ${reasons.filter(Boolean).map((reason) => html`<p>${reason}</p>`)}
    ${matches.length > 0 &&
    html`<div class="holder">
        ${own &&
        html`<${Frame} size=${own.size}>
          <${Thumbnail} subject=${example} side=${EXAMPLE_SIDE} alt="The example" />
          ${part && html`<${BoxMark} box=${part} size=${own.size} />`}
          <${Outlines} size=${own.size} shapes=${shapes} />
        <//>`}
      </div>
      <ul class="flows">${matches.map(line)}</ul>`}
    ${(box || matches.length > 0 || state.word.some((word) => match.concepts.includes(word))) &&
    html`<label class="switch">
      <input type="checkbox" checked=${marked} onChange=${() => showMarks.set(!marked)} />
      Mark it on the picture
    </label>`}
  </section>`;
}

function wordSources(words, { tags, concepts, predicted }) {
  const kinds = [[tags, "the tag"], [concepts, "a region of"], [predicted, "the prediction"]];
  return words.flatMap((word) => {
    const kind = kinds.find(([own]) => own.includes(word) || own.includes(word.split(":")[0]));
    return kind ? [`${kind[1]} “${word}”`] : [];
  });
}

export function Regions({ id, found, setPointed }) {
  if (!found) return null;
  const chip = ({ label, concept, area }) =>
    html`<button
      class="chip concept"
      title="Find pictures with a region like this"
      onClick=${() => go({ ...similarTo(id), region: [String(label)] })}
      ...${pointing(setPointed, label)}
    >
      <${Badge} number=${label} /> ${concept} <small>${percent(area)}</small>
    </button>`;
  return html`<section>
    <h3>Regions <small>pick one to search by it</small></h3>
    <div class="row regions">${found.regions.map(chip)}</div>
  </section>`;
}
