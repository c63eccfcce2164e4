// What is known of the picture in the large view: its words, which can be edited, and its facts.

import { BLANK, linking } from "./address.js";
import * as api from "./api.js";
import { collection, follow } from "./collection.js";
import { condition } from "./filters.js";
import { useRef, useState } from "./preact-hooks.min.js";
import { useFetched, useStore } from "./store.js";
import { breakable, dateOf, fileSize, folderOf, html, Icon, IconButton, percent } from "./ui.js";
import { completions } from "./words.js";

const LEAST_SCORE = 0.2;

// `asked` are the words of the search, whose predictions are shown however weak.
export function Words({ record, found, asked }) {
  const { id, tags } = record;
  const { writable, models, version, words } = useStore(collection);
  const [problem, setProblem] = useState(null);
  const [typed, setTyped] = useState("");
  const section = useRef(null);
  // A tag clears the stored predictions, so the annotator is asked too.
  const trained = models.some((model) => model.endsWith("annotator"));
  const live = useFetched((signal) => trained && api.json("annotate", { id }, { signal }), id, version);
  const scores = new Map([
    ...Object.entries(record.predicted),
    ...(live.value?.tags ?? []).map(({ word, score }) => [word, score]),
  ]);
  const predictions = [...scores]
    .filter(([word, score]) => (score >= LEAST_SCORE || asked.includes(word)) && !tags.includes(word))
    .sort((a, b) => b[1] - a[1]);
  const concepts = [...new Set(found?.regions.map(({ concept }) => concept).filter(Boolean))];

  async function write(path, parameters, options) {
    try {
      await api.json(path, { id, ...parameters }, options);
      setProblem(null);
      await follow({ fresh: true });
    } catch (error) {
      setProblem(error);
      if (options.send) setTyped(options.send.join(", "));
    }
  }

  const add = (some) => write("tags", {}, { method: "PUT", send: some });
  const drop = (path, word) => write(path, { word }, { method: "DELETE" });
  const edit = (icon, label, work) => {
    const onClick = () => {
      section.current.focus({ preventScroll: true }); // The button will go.
      work();
    };
    return writable && html`<${IconButton} ...${{ icon, label, onClick }} />`;
  };
  const submit = (event) => {
    event.preventDefault();
    // Enter can come before the last letters have been drawn.
    const [field] = event.target.elements;
    const some = field.value.split(",").map((word) => word.trim()).filter(Boolean);
    setTyped((field.value = ""));
    if (some.length) add(some);
  };
  const link = (word) => html`<a ...${linking({ ...BLANK, word: [word] })}>${word}</a>`;
  const tag = (word) =>
    html`<span key=${word} class="chip tag">
      <${Icon} name="tag" />${link(word)}${edit("close", `Remove the tag ${word}`, () => drop("tags", word))}
    </span>`;
  const concept = (word) => html`<span class="chip concept"><${Icon} name="regions" />${link(word)}</span>`;
  const prediction = ([word, score]) =>
    html`<span key=${word} class="chip predicted">
      ${link(word)}<small>${percent(score)}</small>
      ${edit("check", `Accept ${word}`, () => add([word]))}
      ${edit("close", `Reject ${word}`, () => drop("predictions", word))}
    </span>`;
  const group = (title, note, chips) =>
    chips.length > 0 && html`<h3>${title} <small>${note}</small></h3><div class="row">${chips}</div>`;
  const offered = completions(typed, words).map(({ before, word }) => before + word);
  return html`<section class="words" ref=${section} tabIndex="-1">
    <h3>Tags <small>given by people</small></h3>
    ${tags.length > 0 && html`<div class="row">${tags.map(tag)}</div>`}
    ${writable
      ? html`<form onSubmit=${submit}>
          <input
            aria-label="Add a tag"
            placeholder="Add a tag"
            list="known-words"
            autocomplete="off"
            autocapitalize="none"
            value=${typed}
            onInput=${({ target }) => setTyped(target.value)}
          />
          <datalist id="known-words">${offered.map((text) => html`<option value=${text} />`)}</datalist>
          <button class="button">Add</button>
        </form>`
      : !tags.length && html`<p class="hint">None. Serve with <code>--writable</code> to add some.</p>`}
    ${problem && html`<p class="error" role="alert">That was not saved. ${problem.message}</p>`}
    ${group("Predicted", "guessed from tagged pictures", predictions.map(prediction))}
    ${group("Concepts", "recognised in its regions", concepts.map(concept))}
  </section>`;
}

// Each leaf as [field, value], by the names that filters use.
const leavesOf = (value, name) =>
  value !== null && typeof value === "object"
    ? Object.entries(value).flatMap(([key, inner]) =>
        leavesOf(inner, Array.isArray(value) ? name : name ? `${name}.${key}` : key),
      )
    : [[name, value]];

export function Facts({ record, state }) {
  const { id, path, size, bytes, metadata } = record;
  const leaves = leavesOf(metadata, "");
  const { "photo.taken": taken } = Object.fromEntries(leaves);
  const filter = (text, changes) =>
    html`<a title="Show only such pictures" ...${linking({ ...changes, open: "" })}>${text}</a>`;
  const equal = (field, value) =>
    filter(String(value), { where: [...new Set([...state.where, condition(field, "in", value)])] });
  const [day, folder] = [String(taken).slice(0, 10), path && folderOf(path)];
  const megapixels = (size[0] * size[1]) / 1e6;
  const measures = [
    `${size[0]} × ${size[1]}`,
    megapixels >= 1 && `${megapixels.toFixed(1)} MP`,
    bytes && fileSize(bytes),
  ];
  const when = taken && dateOf(String(taken), { dateStyle: "long", timeStyle: taken.length > 10 ? "short" : undefined });
  const rows = [
    taken && ["Taken", filter(when, { from: day, to: day })],
    size[0] > 0 && ["Size", measures.filter(Boolean).join(" · ")],
    path && ["Path", html`${filter(breakable(folder), { folder })}<wbr />${path.slice(folder.length)}`],
    id !== path && ["Id", id],
    ...leaves
      .filter(([field]) => field !== "photo.taken")
      .map(([field, value]) => [
        field.replace(/^photo\.(.)/, (_, first) => first.toUpperCase()),
        equal(field, value),
      ]),
  ];
  return html`<section>
    <h3>About</h3>
    <dl>${rows.filter(Boolean).map(([name, value]) => html`<dt>${name}</dt><dd>${value}</dd>`)}</dl>
  </section>`;
}
