// The one search box. It takes a sentence if the index does, and otherwise words.

import { go } from "./address.js";
import { collection, follow } from "./collection.js";
import { searchByFile } from "./examples.js";
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "./preact-hooks.min.js";
import { byText, examplesOf, tidied } from "./search.js";
import { html, Icon, IconButton, tell } from "./ui.js";
import { completions, readWords, writeWords } from "./words.js";

const NO_WORDS = new Set();

export function SearchBox({ state, sentences, words = NO_WORDS }) {
  const asked = sentences ? state.text : writeWords(state);
  const [text, setText] = useState(asked);
  const [open, setOpen] = useState(false);
  const [chosen, setChosen] = useState(-1);
  const [input, picker] = [useRef(null), useRef(null)];
  const options = useMemo(() => (open ? completions(text, words) : []), [open, text, words]);
  useLayoutEffect(() => setText(asked), [asked]);
  useLayoutEffect(() => setChosen(-1), [text, open, words]);
  useEffect(() => {
    const jump = (event) => {
      if (event.key !== "/" || event.target.closest("input, select, dialog")) return;
      event.preventDefault();
      input.current.select();
      input.current.focus();
    };
    addEventListener("keydown", jump);
    return () => removeEventListener("keydown", jump);
  }, []);

  async function search(typed, option) {
    if (!collection.value.words) await follow(); // A quick typist can be ahead of the server.
    const { text: sentences, words = NO_WORDS } = collection.value;
    const changes = option ? changesFor(option) : sentences ? byText(typed.trim()) : readWords(typed, words);
    setText(sentences ? changes.text : writeWords(changes));
    setOpen(false);
    tell("");
    go(tidied(state, { ...changes, view: "", likeness: "" }));
    if (matchMedia("(hover: none)").matches) input.current.blur(); // Put the keyboard away.
  }

  // Beside a sentence, a chosen word becomes a filter.
  function changesFor({ before, word }) {
    if (!sentences) return readWords(before + word, words);
    const list = before.endsWith("-") ? "not" : "word";
    const rest = before.replace(/-$/, "").trim();
    return { ...byText(rest), [list]: [...new Set([...state[list], word])] };
  }

  function onKeyDown(event) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.key === "Escape") setOpen(false);
    if (!step || event.isComposing) return;
    event.preventDefault();
    setOpen(true);
    const places = options.length + 1; // One of them is the text as it was typed.
    setChosen(((chosen + 1 + step + places) % places) - 1);
  }

  const invitation = sentences ? "Describe a picture" : "Search by words";
  const submit = (event) => {
    event.preventDefault();
    search(input.current.value, options[chosen]);
  };
  const takeFile = ({ target }) => {
    if (target.files.length) searchByFile(target.files[0]);
    target.value = "";
  };
  const clear = () => {
    search("");
    input.current.focus();
  };
  const option = (one, at) =>
    html`<li id="option-${at}" role="option" aria-selected=${at === chosen} onClick=${() => search(text, one)}>
      <${Icon} name="tag" />
      <span>${!sentences && html`<span class="hint">${one.before}</span>`}${one.word}</span>
      ${sentences && html`<small>only pictures with this word</small>`}
    </li>`;
  return html`<form class="search" role="search" onSubmit=${submit}>
    <${Icon} name="search" />
    <input
      ref=${input}
      value=${text}
      role="combobox"
      aria-label="Search"
      aria-controls="completions"
      aria-expanded=${options.length > 0}
      aria-autocomplete="list"
      aria-activedescendant=${chosen >= 0 ? `option-${chosen}` : undefined}
      autocomplete="off"
      autocapitalize="none"
      spellcheck=${false}
      enterkeyhint="search"
      placeholder=${examplesOf(state).length ? "Add words" : invitation}
      onInput=${({ target }) => (setText(target.value), setOpen(true))}
      onClick=${() => setOpen(true)}
      onFocus=${() => follow()}
      onBlur=${() => setOpen(false)}
      onKeyDown=${onKeyDown}
    />
    ${text && html`<${IconButton} icon="close" label="Clear the words" onClick=${clear} />`}
    <${IconButton} icon="camera" label="Search by a picture of yours" onClick=${() => picker.current.click()} />
    <input ref=${picker} type="file" accept="image/*,.heic,.heif" hidden onChange=${takeFile} />
    <ul
      id="completions"
      role="listbox"
      aria-label="Known words"
      hidden=${!options.length}
      onMouseDown=${(event) => event.preventDefault()}
    >
      ${options.map(option)}
    </ul>
  </form>`;
}
