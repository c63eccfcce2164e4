// What a state asks of the server, and the changes that lead from one search to another.

import { BLANK } from "./address.js";
import { isKnown } from "./words.js";

const TAKEN = "photo.taken";
const MOST_EXAMPLES = 16;
const blank = (...names) => Object.fromEntries(names.map((name) => [name, BLANK[name]]));

export const WHOLE = blank("region", "box", "palette");
const UNRANKED = { ...WHOLE, ...blank("view", "text", "like", "upload", "unlike", "colour", "open") };
// Filters by folder, date and metadata carry over to a new search.
export const NEW_SEARCH = { ...UNRANKED, ...blank("word", "not") };

export const examplesOf = ({ upload, like }) => [
  ...(upload ? [{ upload }] : []),
  ...like.map((id) => ({ id })),
];

// Whether "more like this" and "less like this" have something to add to.
export const takesFeedback = (state) => Boolean(state.text || examplesOf(state).length);

export const similarTo = (id) => ({ ...NEW_SEARCH, like: [id] });

export const moreLike = (id, { like }) => ({
  ...WHOLE,
  like: [...new Set([...like, id])].slice(-MOST_EXAMPLES),
  open: "",
});

export const lessLike = (id, { unlike }) => ({
  unlike: [...new Set([...unlike, id])],
  palette: "",
  open: "",
});

// Colours rank on their own, so they take the place of text and examples.
export const byColours = (colour) => (colour.length ? { ...UNRANKED, colour } : { colour });

export const byText = (text) => (text ? { text, colour: [], palette: "" } : { text });

// What depended on an example or on text goes with it.
export function tidied(state, changes) {
  const after = { ...state, ...changes };
  const sameExamples = JSON.stringify(examplesOf(after)) === JSON.stringify(examplesOf(state));
  return { ...changes, ...(!sameExamples && WHOLE), ...(!takesFeedback(after) && { unlike: [] }) };
}

export function colourOf(text) {
  const [hex, share = 100] = text.split(":");
  return { hex: `#${hex}`, share: Number(share) };
}

export function filtersOf(state, words) {
  // Any time of the last day sorts before that day with a "~" after it.
  const taken = { ...(state.from && { gte: state.from }), ...(state.to && { lt: `${state.to}~` }) };
  const dates = state.from || state.to ? [JSON.stringify({ [TAKEN]: taken })] : [];
  return {
    keyword: state.word.filter((word) => isKnown(word, words)),
    exclude: state.not.filter((word) => isKnown(word, words)),
    folder: state.folder,
    where: [...state.where, ...dates],
    lenient: true,
  };
}

// Returns { path, parameters }, or null if all that was asked for is unknown words.
export function requestOf(state, words) {
  const filters = filtersOf(state, words);
  const ranked = takesFeedback(state) || state.colour.length || filters.keyword.length;
  if (!ranked && state.word.length) return null;
  if (!ranked && !state.group) return { path: "images", parameters: filters };
  const shares = state.colour.map(colourOf).map(({ hex, share }) => `${share}% ${hex}`);
  const parameters = {
    ...filters,
    where: ranked ? filters.where : ["{}", ...filters.where], // A search needs at least a filter.
    text: state.text,
    id: state.like,
    upload: state.upload,
    unlike: state.unlike,
    region: state.region,
    box: state.box,
    by_colour: state.palette && true,
    colours: shares.join(", "),
    group_by: state.group,
  };
  return { path: "search", parameters };
}
