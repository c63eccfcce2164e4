// The page's one state. It lives in the address, after the "#", so it reaches no server's log.

import { readQuery, writeQuery } from "./query.js";
import { Store } from "./store.js";
import { takeLinkedToken } from "./token.js";

export const BLANK = {
  view: "", // Or "duplicates".
  text: "",
  word: [],
  not: [],
  like: [], // The ids of examples.
  upload: "", // A key in this browser's store of uploads.
  unlike: [],
  region: [],
  box: "", // "x,y,width,height"
  palette: "", // Set to match only the example's colours.
  colour: [], // Each as "1e90ff:60", with its share in percent.
  folder: "",
  from: "",
  to: "",
  where: [], // Each as JSON.
  group: "",
  likeness: "",
  open: "", // The id in the large view.
};
const SAVE_MILLISECONDS = 150;

export const address = new Store(read());

export const linkTo = (changes, state = address.value) =>
  `#${writeQuery({ ...state, ...changes })}`;

// The same for all states that show the same list.
export const listKey = (state) => linkTo({ open: "" }, state);

// How far down this entry of the history was scrolled.
export const place = () => history.state?.place ?? 0;

export function go(changes, { replace = false } = {}) {
  const [before, after] = [address.value, { ...address.value, ...changes }];
  if (linkTo(changes) === linkTo({})) return;
  const sameList = listKey(before) === listKey(after);
  const overList = sameList && (replace ? history.state?.overList : !before.open);
  const entry = { place: sameList ? scrollY : 0, overList };
  savePlace();
  history[replace ? "replaceState" : "pushState"](entry, "", linkTo(changes));
  address.set(after);
}

// Closing the large view undoes its opening, so that Back then leaves the search.
export function closeViewer() {
  if (!history.state?.overList) return go({ open: "" }, { replace: true });
  history.replaceState({ ...history.state, overList: false }, "");
  history.back();
}

// The properties of a link to another state, which can also be opened in a new tab.
export const linking = (changes) => ({
  href: linkTo(changes),
  onClick: (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go(changes);
  },
});

function read() {
  const state = structuredClone(BLANK);
  const pairs = readQuery(location.hash.slice(1));
  for (const [name, value] of pairs) {
    if (!value || !Object.hasOwn(BLANK, name)) continue;
    state[name] = Array.isArray(BLANK[name]) ? [...new Set([...state[name], value])] : value;
  }
  const [, token] = pairs.find(([name]) => name === "token") ?? [];
  if (token) {
    takeLinkedToken(token);
    history.replaceState(history.state, "", `#${writeQuery(state)}`);
  }
  return state;
}

let saving = 0;

function savePlace() {
  clearTimeout(saving);
  history.replaceState({ ...history.state, place: scrollY }, "");
}

history.scrollRestoration = "manual";
addEventListener("scroll", () => {
  clearTimeout(saving);
  saving = setTimeout(savePlace, SAVE_MILLISECONDS);
});
addEventListener("popstate", () => {
  clearTimeout(saving);
  address.set(read());
});
