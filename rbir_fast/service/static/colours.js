// Choosing several colours, and the share of the picture that each should take.

import { go } from "./address.js";
import { useState } from "./preact-hooks.min.js";
import { byColours, colourOf } from "./search.js";
import { Button, Dialog, html, IconButton } from "./ui.js";

// prettier-ignore
const NAMES = {
  "#d32f2f": "Red", "#f07f24": "Orange", "#f5cf3a": "Yellow", "#86b545": "Light green",
  "#2f6b34": "Green", "#2aa9a5": "Teal", "#82b8e8": "Sky blue", "#2453b3": "Blue",
  "#7447a8": "Purple", "#f09ab8": "Pink", "#d6bb92": "Sand", "#74502f": "Brown",
  "#f7f7f7": "White", "#8c8c8c": "Grey", "#111111": "Black",
};
const MOST_COLOURS = 6;
const STEP = 5; // Percent.

const nameOf = (hex) => NAMES[hex] ?? hex;
const written = ({ hex, share }) => `${hex.slice(1)}:${share}`;
const total = (colours) => colours.reduce((sum, { share }) => sum + share, 0);

export const describeColour = ({ hex, share }) => `${nameOf(hex)} ${share}%`;

// Returns the state's form of a colour that a word names, if it names one.
export function colourNamed(word) {
  const probe = document.createElement("canvas").getContext("2d");
  probe.fillStyle = "transparent";
  probe.fillStyle = Object.keys(NAMES).find((hex) => NAMES[hex].toLowerCase() === word) ?? word;
  return probe.fillStyle.startsWith("#") && written({ hex: probe.fillStyle, share: 100 });
}

export function ColourDialog({ state, onClose }) {
  const [colours, setColours] = useState(state.colour.map(colourOf));
  const [own, setOwn] = useState("#1e90ff");
  const has = (hex) => colours.some((one) => one.hex === hex);
  const isFull = colours.length >= MOST_COLOURS;
  const rest = 100 - total(colours);

  // The others give way, in proportion, if the shares would add up to more than the picture.
  function give(hex, wanted) {
    const others = colours.filter((one) => one.hex !== hex);
    const share = Math.min(wanted, 100 - STEP * others.length);
    const spare = (amount) => amount - STEP * others.length;
    const scale = Math.min(1, spare(100 - share) / (spare(total(others)) || 1));
    const shrunk = (one) => ({ ...one, share: STEP + Math.floor((one.share - STEP) * scale) });
    const all = has(hex) ? colours : [...colours, { hex }];
    setColours(all.map((one) => (one.hex === hex ? { hex, share } : shrunk(one))));
  }

  const add = (hex) => give(hex, Math.floor(100 / (colours.length + 1)));
  const remove = (hex) => setColours(colours.filter((one) => one.hex !== hex));
  const submit = (event) => {
    event.preventDefault();
    onClose();
    go(byColours(colours.map(written)));
  };
  const swatch = ([hex, name]) =>
    html`<button
      type="button"
      class="swatch"
      style=${{ background: hex }}
      title=${name}
      aria-label=${name}
      aria-pressed=${has(hex)}
      disabled=${isFull && !has(hex)}
      onClick=${() => (has(hex) ? remove(hex) : add(hex))}
    />`;
  const slider = ({ hex, share }) =>
    html`<li key=${hex}>
      <span class="dot" style=${{ background: hex }} />
      <span>${nameOf(hex)}</span>
      <input
        type="range"
        min=${STEP}
        max="100"
        value=${share}
        aria-label="Share of ${nameOf(hex)}"
        onInput=${({ target }) => give(hex, Number(target.value))}
      />
      <span class="hint">${share}%</span>
      <${IconButton} icon="close" label="Remove ${nameOf(hex)}" onClick=${() => remove(hex)} />
    </li>`;
  const band = ({ hex, share }) => html`<span style=${{ background: hex, width: `${share}%` }} />`;
  return html`<${Dialog} label="Search by colours" class="sheet" onClose=${onClose}>
    <form onSubmit=${submit}>
      <h2>Search by colours</h2>
      <div class="swatches">${Object.entries(NAMES).map(swatch)}</div>
      <div class="row">
        <input type="color" value=${own} aria-label="Another colour" onInput=${({ target }) => setOwn(target.value)} />
        <${Button} class="plain" disabled=${isFull || has(own)} onClick=${() => add(own)}>Add this colour<//>
      </div>
      <div class="mix">${colours.map(band)}</div>
      <ul class="shares">${colours.map(slider)}</ul>
      <p class="hint">
        ${!colours.length
          ? "Pick colours, and then say how much of the picture each takes."
          : rest >= STEP && `The other ${rest}% may be any colour.`}
      </p>
      <footer>
        <${Button} class="plain" onClick=${onClose}>Cancel<//>
        <button class="button primary">Search</button>
      </footer>
    </form>
  <//>`;
}
