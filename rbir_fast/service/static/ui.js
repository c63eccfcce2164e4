// Small parts that every view uses. Text enters the page only as text nodes, and the server's
// policy forbids any other way.

import htm from "./htm.min.js";
import { ICONS } from "./icons.js";
import { useLayoutEffect, useRef } from "./preact-hooks.min.js";
import { h } from "./preact.min.js";
import { Store, useStore } from "./store.js";

export const html = htm.bind(h);

export const percent = (share) => (share < 0.005 ? "<1%" : `${Math.round(100 * share)}%`);

export const lastPart = (path) => path.split(/[\\/]/).at(-1) || path;

export const folderOf = (path) => path.replace(/(.)[\\/][^\\/]*$/, "$1");

export const breakable = (path) => path.split(/(?<=[\\/])/).map((part) => html`${part}<wbr />`);

export const counted = (count, noun) => `${count.toLocaleString()} ${noun}${count === 1 ? "" : "s"}`;

export const without = (values, unwanted) => values.filter((value) => value !== unwanted);

export const toggled = (values, value) =>
  values.includes(value) ? without(values, value) : [...values, value];

export function fileSize(bytes) {
  const power = Math.min(3, Math.floor(Math.log10(bytes || 1) / 3));
  const amount = (bytes / 1000 ** power).toLocaleString([], { maximumSignificantDigits: 3 });
  return `${amount} ${["bytes", "kB", "MB", "GB"][power]}`;
}

// Shows the time on the photographer's clock, whatever the zone.
export function dateOf(text, style = { dateStyle: "medium" }) {
  const date = new Date(text.length > 10 ? text.slice(0, 19) : `${text}T00:00`);
  return Number.isNaN(date.valueOf()) ? text : date.toLocaleString([], style);
}

export const Icon = ({ name }) =>
  html`<svg class="icon" viewBox="0 0 24 24" aria-hidden="true"><path d=${ICONS[name]} /></svg>`;

export const IconButton = ({ icon, label, class: more = "", ...rest }) =>
  html`<button type="button" class="round ${more}" aria-label=${label} title=${label} ...${rest}>
    <${Icon} name=${icon} />
  </button>`;

export const Button = ({ icon, children, class: more = "", ...rest }) =>
  html`<button type="button" class="button ${more}" ...${rest}>
    ${icon && html`<${Icon} name=${icon} />`}<span>${children}</span>
  </button>`;

export const Notice = ({ icon, title, text, children }) =>
  html`<div class="notice" role="alert">
    <${Icon} name=${icon} />
    <h2>${title}</h2>
    <p>${text}</p>
    <div class="row">${children}</div>
  </div>`;

// A modal dialog, open for as long as it is rendered. Without `onClose` it cannot be dismissed.
export function Dialog({ label, onClose, children, ...rest }) {
  const ref = useRef(null);
  useLayoutEffect(() => {
    const [dialog, opener] = [ref.current, document.activeElement];
    dialog.showModal();
    return () => {
      dialog.close();
      if (document.activeElement === document.body) opener?.focus({ preventScroll: true });
    };
  }, []);
  const cancel = (event) => {
    event.preventDefault();
    onClose?.();
  };
  // A browser does not let a page refuse a second Escape.
  const closed = ({ target }) => onClose || !target.isConnected || target.showModal();
  const outside = ({ target }) => target === ref.current && onClose?.();
  const events = { onCancel: cancel, onClose: closed, onMouseDown: outside };
  return html`<dialog ref=${ref} aria-label=${label} ...${events} ...${rest}>${children}</dialog>`;
}

const message = new Store("");

// It stays until it is dismissed, or the next thing is tried.
export const tell = (text) => message.set(text);

export function Message() {
  const text = useStore(message);
  return html`<div class="messages" role="status">
    ${text &&
    html`<div class="message">
      <p>${text}</p>
      <${IconButton} icon="close" label="Dismiss" onClick=${() => tell("")} />
    </div>`}
  </div>`;
}
