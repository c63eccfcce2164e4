// The bearer token: from the link that the server prints, or typed when the server asks for it.

import { Store, useStore } from "./store.js";
import { Dialog, html } from "./ui.js";

const asking = new Store(null);

export const currentToken = () => sessionStorage.getItem("token") ?? localStorage.getItem("token");

// A printed token ends with its server, so other tabs may share it. A typed one ends with its tab.
export function takeLinkedToken(token) {
  sessionStorage.removeItem("token");
  localStorage.setItem("token", token);
  asking.value?.resolve();
}

export async function replaceToken(refused) {
  if (refused !== currentToken()) return;
  if (!asking.value) asking.set({ refused, ...Promise.withResolvers() });
  await asking.value.promise;
  asking.set(null);
}

export function Login() {
  const request = useStore(asking);
  if (!request) return null;
  const submit = (event) => {
    event.preventDefault();
    const typed = event.target.elements.token.value.trim();
    sessionStorage.setItem("token", typed.replace(/^.*#token=/, ""));
    request.resolve();
  };
  return html`<${Dialog} label="This collection needs a token" class="sheet">
    <form onSubmit=${submit}>
      <h2>This collection needs a token</h2>
      <p class="hint">
        Paste the link that <code>rbir serve</code> printed, or your own token. It is kept until you
        close this tab.
      </p>
      <label class="field">
        Token
        <input name="token" type="password" pattern="\\s*[!-~]+\\s*" autocomplete="off" required />
      </label>
      ${request.refused && html`<p class="error" role="alert">The last token was not accepted.</p>`}
      <footer><button class="button primary">Open</button></footer>
    </form>
  <//>`;
}
