// Calls to the server. A subject is a stored image, { id }, or an upload, { file }.

import { byId } from "./dom.js";

let login = null;

// The link that the server prints holds the token. It is taken out of the address at once.
const linked = new URLSearchParams(location.hash.slice(1)).get("token");
if (linked) {
  sessionStorage.setItem("token", linked);
  history.replaceState(null, "", location.pathname + location.search);
}

export const json = async (...call) => (await request(...call)).json();

export const thumbnail = async (subject, side, signal) =>
  (await request("thumbnail", { ...subject, side }, signal)).blob();

async function request(path, { file, ...parameters } = {}, signal = undefined) {
  const body = file ? new FormData() : undefined;
  body?.append("image", file, "image");
  for (let busy = 0; ; ) {
    const token = sessionStorage.getItem("token");
    const headers = token ? { Authorization: `Bearer ${token}` } : {};
    const options = { method: file ? "POST" : "GET", body, headers, signal };
    const response = await fetch(`${path}?${queryString(parameters)}`, options).catch((error) => {
      throw signal?.aborted ? error : new Error("The server cannot be reached.");
    });
    if (response.ok) return response;
    if (response.status === 401) {
      if (token === sessionStorage.getItem("token")) await (login ??= askForToken(token));
    } else if (response.status === 503 && ++busy < 3) {
      await new Promise((resolve) => setTimeout(resolve, 1000));
    } else {
      const problem = await response.json().catch(() => ({}));
      throw new Error(problem.detail ?? `The server answered ${response.status}.`);
    }
  }
}

function queryString(parameters) {
  const pairs = Object.entries(parameters).flatMap(([name, values]) =>
    [values ?? []].flat().map((value) => `${name}=${encode(String(value))}`),
  );
  return pairs.join("&");
}

// A lone surrogate stands for a byte of a file name that is not UTF-8, and goes back as that byte.
function encode(text) {
  return text.replace(/(\p{Surrogate})|\P{Surrogate}+/gu, (piece, lone) =>
    lone ? `%${lone.charCodeAt(0).toString(16).slice(2)}` : encodeURIComponent(piece),
  );
}

function askForToken(rejected) {
  const dialog = byId("login");
  byId("login-error").hidden = !rejected;
  byId("token").value = "";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      if (dialog.open) return;
      login = null;
      resolve();
    };
    dialog.onsubmit = (event) => {
      event.preventDefault();
      sessionStorage.setItem("token", byId("token").value.trim());
      dialog.close();
    };
  });
}
