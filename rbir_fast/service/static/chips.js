// The parts of the search, each as a chip that can be removed; and help with unknown words.

import { BLANK, go } from "./address.js";
import { colourNamed, describeColour } from "./colours.js";
import { EXAMPLE_SIDE } from "./example.js";
import { describeCondition } from "./filters.js";
import { useMemo } from "./preact-hooks.min.js";
import { byColours, colourOf, tidied } from "./search.js";
import { useFetched } from "./store.js";
import { Thumbnail } from "./thumbnails.js";
import { Button, dateOf, html, Icon, lastPart, without } from "./ui.js";
import { uploaded } from "./uploads.js";
import { isKnown, nearest } from "./words.js";

export function Chips({ state, words }) {
  const file = useFetched(() => state.upload && uploaded(state.upload), state.upload).value;
  const icon = (name) => html`<${Icon} name=${name} />`;
  const picture = (subject, side) =>
    html`<span class="dot"><${Thumbnail} subject=${subject} side=${side} /></span>`;
  const swatch = ({ hex }) => html`<span class="dot" style=${{ background: hex }} />`;
  const known = (word) => (isKnown(word, words) ? "" : "unknown");
  // For each field of the state: a value's label, its mark, and any class.
  const kinds = {
    upload: (upload) => [`Like ${file?.name ?? "your picture"}`, picture({ upload }, EXAMPLE_SIDE)],
    like: (id) => [`Like ${lastPart(id)}`, picture({ id })],
    unlike: (id) => [`Unlike ${lastPart(id)}`, picture({ id }), "negative"],
    text: (text) => [`“${text}”`, icon("search")],
    region: (label) => [`Region ${Number(label) + 1}`, icon("regions")],
    box: () => ["The box", icon("box")],
    palette: () => ["Colours only", icon("colours")],
    word: (word) => [word, icon("tag"), known(word)],
    not: (word) => [`Without ${word}`, icon("less"), `negative ${known(word)}`],
    colour: (text) => [describeColour(colourOf(text)), swatch(colourOf(text))],
    folder: (folder) => [`In ${lastPart(folder)}`, icon("folder")],
    from: (day) => [`From ${dateOf(day)}`, icon("calendar")],
    to: (day) => [`Until ${dateOf(day)}`, icon("calendar")],
    where: (json) => [describeCondition(json), icon("filters")],
    group: (field) => [`One per ${field}`, icon("copies")],
  };
  const parts = Object.keys(kinds).flatMap((field) =>
    [state[field]].flat().filter(Boolean).map((value) => [field, value]),
  );
  const change = (changes) => (event) => {
    event.currentTarget.closest("[tabindex]").focus({ preventScroll: true }); // The chip will go.
    go(changes);
  };
  const chip = ([field, value]) => {
    const [label, mark, more = ""] = kinds[field](value);
    const rest = Array.isArray(state[field]) ? without(state[field], value) : "";
    return html`<button
      key=${`${field} ${value}`}
      class="chip part ${more}"
      title=${field === "folder" ? value : label}
      aria-label="Remove: ${label}"
      onClick=${change(tidied(state, { [field]: rest }))}
    >
      ${mark}<span>${label}</span><${Icon} name="close" />
    </button>`;
  };
  const clear = change({ ...BLANK, view: state.view });
  return [
    ...parts.map(chip),
    parts.length > 1 && html`<${Button} class="plain" onClick=${clear}>Clear all<//>`,
  ];
}

export function UnknownWords({ state, words, sentences }) {
  const unknown = ["word", "not"].flatMap((list) =>
    state[list].filter((word) => !isKnown(word, words)).map((word) => ({ list, word })),
  );
  if (!unknown.length) return null;
  return html`<div class="unknown-words" role="status">
    ${unknown.map((one) => html`<${UnknownWord} key=${one.word} ...${{ ...one, state, words }} />`)}
    ${!sentences &&
    html`<p class="hint">
      This index finds its own tags and concepts. To search by any words, make a semantic one:${" "}
      <code>rbir convert DB NEW --descriptor semantic</code>
    </p>`}
  </div>`;
}

function UnknownWord({ list, word, state, words }) {
  const near = useMemo(() => nearest(word, words), [word, words]);
  const others = without(state[list], word);
  const colour = list === "word" && colourNamed(word);
  const use = (changes) => () => go({ [list]: others, ...changes });
  const instead = (other) =>
    html`<${Button} icon="tag" onClick=${use({ [list]: [...new Set([...others, other])] })}>${other}<//>`;
  return html`<div class="row">
    <p>No picture has the word <strong>“${word}”</strong>.${near.length || colour ? " Try:" : ""}</p>
    ${colour && html`<${Button} icon="colours" onClick=${use(byColours([colour]))}>The colour ${word}<//>`}
    ${near.map(instead)}
    <${Button} class="plain with-room" onClick=${use({})}>Remove it<//>
  </div>`;
}
