// Filters by folder, date and metadata.

import { go } from "./address.js";
import * as api from "./api.js";
import { useState } from "./preact-hooks.min.js";
import { useFetched } from "./store.js";
import { Button, Dialog, folderOf, html } from "./ui.js";

const OPERATORS = {
  in: "is",
  ne: "is not",
  gte: "is at least",
  lte: "is at most",
  gt: "is above",
  lt: "is below",
  exists: "has any value",
};

export const condition = (field, operator, value) => JSON.stringify({ [field]: { [operator]: value } });

// One that was written into the address by hand is shown as it is.
export function describeCondition(json) {
  try {
    const [[field, tests]] = Object.entries(JSON.parse(json));
    const [[operator, value]] = Object.entries(tests);
    if (!OPERATORS[operator] || condition(field, operator, value) !== json) return json;
    if (operator === "exists") return `${value ? "Has" : "Has no"} ${field}`;
    return `${field} ${OPERATORS[operator]} ${[...new Set([value].flat().map(String))].join(" or ")}`;
  } catch {
    return json;
  }
}

// "5" may be stored as a number or as text, so equality asks for both.
function operandOf(operator, text) {
  if (operator === "exists") return true;
  const isLiteral = /^(true|false|-?(0|[1-9]\d{0,14})(\.\d+)?)$/.test(text);
  if (!isLiteral) return text;
  return operator === "in" || operator === "ne" ? [JSON.parse(text), text] : JSON.parse(text);
}

// With the folders above them, up to the one that holds them all.
function withParents(folders) {
  const all = new Set(folders);
  const holdsAll = (folder) => folders.every((one) => `${one}/`.startsWith(`${folder}/`));
  for (const folder of all) if (!holdsAll(folder)) all.add(folderOf(folder));
  return [...all].sort();
}

export function FilterDialog({ state, fields, onClose }) {
  const [operator, setOperator] = useState("in");
  const [field, setField] = useState("");
  const folders = useFetched(
    async (signal) => withParents((await api.json("folders", {}, { signal })).folders),
    "folders",
  );
  const submit = (event) => {
    event.preventDefault();
    const { folder, from, to, value = "", group = "" } = Object.fromEntries(new FormData(event.target));
    const added = field ? [condition(field, operator, operandOf(operator, value.trim()))] : [];
    onClose();
    go({ folder: folder.trim(), from, to, group, where: [...new Set([...state.where, ...added])] });
  };
  const fieldOptions = (chosen) =>
    fields.map((name) => html`<option value=${name} defaultSelected=${name === chosen}>${name}</option>`);
  const day = (name, label) =>
    html`<label class="field">${label}<input type="date" name=${name} defaultValue=${state[name]} /></label>`;
  const metadata = html`<div class="fields">
      <label class="field">
        Metadata
        <select onChange=${({ target }) => setField(target.value)}>
          <option value="">Any</option>
          ${fieldOptions()}
        </select>
      </label>
      <label class="field">
        Condition
        <select disabled=${!field} onChange=${({ target }) => setOperator(target.value)}>
          ${Object.entries(OPERATORS).map(([name, words]) => html`<option value=${name}>${words}</option>`)}
        </select>
      </label>
      <label class="field">
        Value<input name="value" required disabled=${!field || operator === "exists"} />
      </label>
    </div>
    ${!state.view &&
    html`<label class="field">
      Show one picture per
      <select name="group">
        <option value="">Picture (show all)</option>
        ${fieldOptions(state.group)}
      </select>
    </label>`}`;
  return html`<${Dialog} label="Filters" class="sheet" onClose=${onClose}>
    <form onSubmit=${submit}>
      <h2 tabIndex="-1" autofocus>Filters</h2>
      <label class="field">
        Folder
        <input name="folder" list="folders" defaultValue=${state.folder} placeholder="Any" autocomplete="off" />
      </label>
      <datalist id="folders">${folders.value?.map((one) => html`<option value=${one} />`)}</datalist>
      <div class="fields">${day("from", "Taken from")}${day("to", "Until")}</div>
      ${!fields.includes("photo.taken") && html`<p class="hint">No picture here has a date.</p>`}
      ${fields.length > 0 && metadata}
      <footer>
        <${Button} class="plain" onClick=${onClose}>Cancel<//>
        <button class="button primary">Apply</button>
      </footer>
    </form>
  <//>`;
}
