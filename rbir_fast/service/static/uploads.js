// The last few uploads stay in this browser, by key, so that they outlast Back, Forward and reload.

const KEPT = 10;
const MILLISECONDS_KEPT = 24 * 60 * 60 * 1000;
const files = new Map();

const result = (request) =>
  new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });

const opening = indexedDB.open("rbir");
opening.onupgradeneeded = () => opening.result.createObjectStore("uploads");
const database = result(opening);

// Storage can be full or forbidden. Then an upload lasts until the page is reloaded.
const stored = (work) =>
  database
    .then((open) => result(work(open.transaction("uploads", "readwrite").objectStore("uploads"))))
    .catch(() => undefined);

export async function keepUpload(file) {
  const key = Date.now().toString(36); // So that keys sort by age.
  files.set(key, file);
  await stored((store) => store.put(file, key));
  await prune();
  return key;
}

export function dropUpload(key) {
  files.delete(key);
  return stored((store) => store.delete(key));
}

export const uploaded = async (key) => files.get(key) ?? stored((store) => store.get(key));

async function prune() {
  const keys = (await stored((store) => store.getAllKeys())) ?? [];
  const isOld = (key) => Date.now() - parseInt(key, 36) > MILLISECONDS_KEPT;
  keys.filter((key, rank) => rank < keys.length - KEPT || isOld(key)).forEach(dropUpload);
}

prune();
