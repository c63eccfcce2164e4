// The main view: the example if there is one, and what the search finds.

import { BLANK, go, listKey, place } from "./address.js";
import { UnknownWords } from "./chips.js";
import { Example } from "./example.js";
import { dropMissingExamples } from "./examples.js";
import { Grid } from "./grid.js";
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "./preact-hooks.min.js";
import { showMarks } from "./regions.js";
import { resultsOf } from "./results.js";
import { examplesOf, requestOf, takesFeedback } from "./search.js";
import { useStore } from "./store.js";
import { Button, counted, html, Notice } from "./ui.js";
import { Viewer } from "./viewer.js";

export function Pictures({ state, words, version, images, text: sentences }) {
  const [key, request] = [listKey(state), requestOf(state, words)];
  const [renewals, setRenewals] = useState(0);
  const results = useMemo(() => resultsOf(request), [key, JSON.stringify(request), renewals]);
  const { items, done, loading, problem } = useStore(results);
  const marked = useStore(showMarks);
  const examples = examplesOf(state);
  const renew = () => setRenewals(renewals + 1);
  const section = useRef(null);

  useLayoutEffect(() => {
    scrollTo(0, place());
    // Whatever led here may have gone, and the keyboard should not have to start from the top.
    queueMicrotask(() => {
      if (document.activeElement === document.body && history.state) {
        section.current?.focus({ preventScroll: true });
      }
    });
  }, [key]);
  useEffect(() => {
    if (problem?.status === 404) dropMissingExamples(state);
  }, [problem]);
  // Pictures never move by themselves, but an empty list has nothing to lose.
  useEffect(() => {
    if (done && !items.length && results.asOf.version !== version) renew();
  }, [version, done]);

  const isAll = key === listKey(BLANK);
  const isRanked = takesFeedback(state) || state.colour.length > 0;
  const isStale = results.asOf.images !== images || (state.word.length > 0 && results.asOf.version !== version);
  const total = isAll ? images : done && !isRanked ? items.length : null;
  const summary = () => {
    if (total !== null) return counted(total, "picture");
    if (!items.length) return done || problem ? "" : "Searching…";
    return isRanked ? "Best matches first" : `Over ${counted(items.length, "picture")}`;
  };
  return html`<div class="pictures">
    ${examples.length === 1 &&
    html`<${Example} key=${JSON.stringify(examples)} subject=${examples[0]} state=${state} />`}
    <section class="results" aria-label="Pictures" aria-busy=${!items.length && !done && !problem} tabIndex="-1" ref=${section}>
      <${UnknownWords} ...${{ state, words, sentences }} />
      <div class="summary">
        <p class="hint" role="status">${total === 0 ? "" : summary()}</p>
        ${isStale &&
        items.length > 0 &&
        html`<${Button} icon="retry" class="plain" onClick=${renew}>Show the changes<//>`}
        ${items[0]?.box &&
        html`<label class="switch">
          <input type="checkbox" checked=${marked} onChange=${() => showMarks.set(!marked)} />
          Mark what matched
        </label>`}
      </div>
      <${Grid} key=${key} results=${results} state=${state} />
      ${loading && html`<div class="progress" />`}
      ${problem &&
      html`<${Notice} icon="warning" title="That did not work" text=${problem.message}>
        <${Button} icon="retry" class="primary" onClick=${() => results.more()}>Try again<//>
        ${!isAll && html`<${Button} onClick=${() => go(BLANK)}>Start over<//>`}
      <//>`}
      ${done && !items.length && request && html`<${Nothing} images=${images} />`}
    </section>
    ${state.open && html`<${Viewer} ...${{ state, items, request }} more=${() => results.more()} />`}
  </div>`;
}

const Nothing = ({ images }) =>
  images
    ? html`<${Notice} icon="search" title="Nothing matches" text="No picture fits all of this. Remove a chip to widen the search.">
        <${Button} onClick=${() => go(BLANK)}>Show all pictures<//>
      <//>`
    : html`<${Notice}
        icon="picture"
        title="This collection is empty"
        text=${html`Add pictures with <code>rbir index DB FOLDER</code>, and they will appear here.`}
      />`;
