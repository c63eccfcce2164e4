// Taking a file as the example, and letting go of examples that no longer work.

import { address, go, listKey } from "./address.js";
import * as api from "./api.js";
import { collection } from "./collection.js";
import { EXAMPLE_SIDE } from "./example.js";
import { NEW_SEARCH, tidied } from "./search.js";
import { Store } from "./store.js";
import { thumbnail } from "./thumbnails.js";
import { fileSize, lastPart, tell } from "./ui.js";
import { dropUpload, keepUpload } from "./uploads.js";

export const dropping = new Store(false);

// The server tries the file first, so that a bad one never becomes part of the search.
export async function searchByFile(file, isFolder = false) {
  const [name, limit] = [`“${file.name}”`, collection.value.max_upload_bytes];
  if (isFolder) {
    return tell(`${name} is a folder. Drop one picture to search by, or add the folder with “rbir index”.`);
  }
  if (file.size > limit) return tell(`${name} is above this server's limit of ${fileSize(limit)}.`);
  tell(`Reading ${name}…`);
  const content = await file.arrayBuffer().catch(() => null);
  if (!content) return tell(`${name} cannot be read. Is it a folder, or has it been moved?`);
  const upload = await keepUpload(new File([content], file.name));
  try {
    await thumbnail({ upload }, EXAMPLE_SIDE);
    tell("");
    go({ ...NEW_SEARCH, upload });
  } catch ({ status, message }) {
    dropUpload(upload);
    const undecodable = status === 422 && !message.includes("rbir_fast["); // That names an extra.
    const plain = `${name} is not a picture, or it is damaged. Try a JPEG, PNG, WebP or HEIC file.`;
    tell(undecodable ? plain : `${name} could not be used. ${message}`);
  }
}

export function acceptFiles() {
  document.addEventListener("paste", ({ clipboardData: { files } }) => {
    if (files.length) searchByFile(files[0]);
  });
  for (const type of ["dragover", "dragleave", "drop"]) {
    document.addEventListener(type, (event) => {
      const { types, files, items } = event.dataTransfer;
      if (!types.includes("Files")) return;
      event.preventDefault();
      dropping.set(type === "dragover" || Boolean(event.relatedTarget));
      if (type !== "drop" || !files.length) return;
      const item = [...items].find(({ kind }) => kind === "file");
      searchByFile(files[0], item.webkitGetAsEntry()?.isDirectory);
    });
  }
}

// After a search has failed with "not found".
export async function dropMissingExamples(state) {
  const isGone = (path, subject) => api.blob(path, subject).then(() => false, (e) => e.status === 404);
  const ids = [...state.like, ...state.unlike];
  const verdicts = await Promise.all(ids.map((id) => isGone("image", { id })));
  const gone = ids.filter((_, at) => verdicts[at]);
  const lost = state.upload && (await isGone("thumbnail", { upload: state.upload, side: 1 }));
  if (!(lost || gone.length) || listKey(state) !== listKey(address.value)) return;
  const left = (some) => some.filter((id) => !gone.includes(id));
  const changes = { like: left(state.like), unlike: left(state.unlike), ...(lost && { upload: "" }) };
  go(tidied(state, changes), { replace: true });
  const names = gone.map((id) => `“${lastPart(id)}”`).join(", ");
  tell(
    gone.length
      ? `No longer in the collection, so dropped from the search: ${names}.`
      : "The uploaded picture was dropped from the search: it stays only in the browser that sent it, for a day.",
  );
}
