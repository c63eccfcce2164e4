// The frame of the page. All that it shows follows from the address and the collection.

import { address, BLANK, linking } from "./address.js";
import { Chips } from "./chips.js";
import { collection, follow, keepFollowing } from "./collection.js";
import { ColourDialog } from "./colours.js";
import { Duplicates } from "./duplicates.js";
import { acceptFiles, dropping } from "./examples.js";
import { FilterDialog } from "./filters.js";
import { Pictures } from "./pictures.js";
import { useLayoutEffect, useState } from "./preact-hooks.min.js";
import { render } from "./preact.min.js";
import { NEW_SEARCH } from "./search.js";
import { SearchBox } from "./searchbox.js";
import { preference, useStore } from "./store.js";
import { Login } from "./token.js";
import { Button, html, Icon, IconButton, lastPart, Message, Notice } from "./ui.js";
import { writeWords } from "./words.js";

const theme = preference("theme", ""); // Empty for the system's.

function App() {
  const state = useStore(address);
  const known = useStore(collection);
  const { words, problem } = known;
  const View = state.view === "duplicates" ? Duplicates : Pictures;
  const subject = lastPart(state.open) || state.text || writeWords(state) || state.view;
  useLayoutEffect(() => void (document.title = subject ? `${subject} – rbir` : "rbir"), [subject]);
  return html`<${Header} state=${state} known=${known} />
    <main>
      ${words && problem && html`<p class="offline" role="alert">${problem.message}</p>`}
      ${words && html`<${Tools} state=${state} ...${known} /><${View} state=${state} ...${known} />`}
      ${!words && !problem && html`<div class="progress" />`}
      ${!words &&
      problem &&
      html`<${Notice} icon="warning" title="The collection did not load" text=${problem.message}>
        <${Button} icon="retry" class="primary" onClick=${() => follow()}>Try again<//>
      <//>`}
      <${Message} />
    </main>
    <${DropZone} />
    <${Login} />`;
}

function Header({ state, known }) {
  const chosen = useStore(theme);
  useLayoutEffect(() => void (document.documentElement.style.colorScheme = chosen), [chosen]);
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const flip = () => theme.set(chosen && chosen !== system ? "" : system === "dark" ? "light" : "dark");
  const tab = (view, icon, label) =>
    html`<a
      class="button plain ${view ? "" : "with-room"}"
      aria-current=${view === state.view ? "page" : undefined}
      ...${linking({ ...NEW_SEARCH, view, group: "", likeness: "" })}
    >
      <${Icon} name=${icon} /><span>${label}</span>
    </a>`;
  return html`<header>
    <h1>
      <a title="All pictures" ...${linking(BLANK)}>
        <img src="static/icon.svg" alt="" width="30" height="30" /><span>rbir</span>
      </a>
    </h1>
    <${SearchBox} state=${state} sentences=${known.text} words=${known.words} />
    <nav aria-label="Views">
      ${tab("", "picture", "Pictures")}${tab("duplicates", "copies", "Duplicates")}
      <${IconButton} icon="theme" label="Switch between light and dark" class="with-room" onClick=${flip} />
    </nav>
  </header>`;
}

function Tools({ state, words, fields }) {
  const [Shown, setShown] = useState(null);
  const opener = (icon, label, dialog) =>
    html`<${Button} icon=${icon} aria-haspopup="dialog" onClick=${() => setShown(() => dialog)}>${label}<//>`;
  return html`<div class="tools row" role="group" aria-label="The search" tabIndex="-1">
      ${opener("filters", "Filters", FilterDialog)}
      ${!state.view && opener("colours", "Colours", ColourDialog)}
      <${Chips} state=${state} words=${words} />
    </div>
    ${Shown && html`<${Shown} state=${state} fields=${fields} onClose=${() => setShown(null)} />`}`;
}

const DropZone = () =>
  useStore(dropping) &&
  html`<div class="drop"><${Icon} name="similar" /> Drop a picture to find others like it</div>`;

keepFollowing();
acceptFiles();
render(html`<${App} />`, document.getElementById("app"));
