// Calls to the server. A subject is a stored image, { id }, or an uploaded one, { upload }.

import { writeQuery } from "./query.js";
import { currentToken, replaceToken } from "./token.js";
import { uploaded } from "./uploads.js";

const SECONDS = 30;
const UPLOAD_SECONDS = 90;
const BUSY_TRIES = 3;

// `status` is 0 if no answer came.
export class Problem extends Error {
  constructor(message, status = 0) {
    super(message);
    this.status = status;
  }

  // Whether asking again could help.
  get passing() {
    return this.status === 0 || this.status >= 500;
  }
}

export const pause = (seconds) => new Promise((resolve) => setTimeout(resolve, 1000 * seconds));

export const json = async (...call) => JSON.parse(await (await blob(...call)).text());

export async function blob(path, { upload, ...parameters } = {}, options = {}) {
  const { signal, method = upload ? "POST" : "GET", send } = options;
  const { seconds = upload ? UPLOAD_SECONDS : SECONDS } = options;
  const body = upload ? await formOf(upload) : send && jsonOf(send);
  for (let busy = 1; ; ) {
    const token = currentToken();
    const headers = token ? { Authorization: `Bearer ${token}` } : {};
    const url = `${path}?${writeQuery(parameters)}`;
    const [status, content] = await exchange(url, { method, body, headers }, signal, seconds);
    if (status < 300) return content;
    if (status === 401) await replaceToken(token);
    else if (status === 503 && busy++ < BUSY_TRIES) await pause(1);
    else throw new Problem(await causeIn(content, status), status);
  }
}

async function exchange(url, request, signal, seconds) {
  const timeout = new AbortController();
  const timer = setTimeout(() => timeout.abort(), 1000 * seconds);
  try {
    const either = AbortSignal.any([timeout.signal, signal ?? timeout.signal]);
    const response = await fetch(url, { ...request, signal: either });
    return [response.status, await response.blob()];
  } catch {
    signal?.throwIfAborted();
    throw new Problem(
      timeout.signal.aborted
        ? `The server did not answer within ${seconds} seconds.`
        : "The server cannot be reached. Is “rbir serve” still running?",
    );
  } finally {
    clearTimeout(timer);
  }
}

async function formOf(upload) {
  const file = await uploaded(upload);
  if (!file) throw new Problem("The upload is not in this browser.", 404);
  const form = new FormData();
  form.append("image", file, "image");
  return form;
}

const jsonOf = (value) => new Blob([JSON.stringify(value)], { type: "application/json" });

async function causeIn(content, status) {
  try {
    const { detail } = JSON.parse(await content.text());
    return `${detail[0].toUpperCase()}${detail.slice(1)}.`;
  } catch {
    return `The server answered ${status}.`;
  }
}
